"""A job folder in memory that can lose power before or after any step."""

import sqlite3

from fastcrawl._files.folder import Folder


class Crash(BaseException):
    pass


class _Connection(sqlite3.Connection):
    """Stays open, since it is the file. Closing it ends its transaction."""

    def close(self):
        if self.in_transaction:
            self.execute("ROLLBACK")


class _File:
    def __init__(self):
        self.content = self.durable = b""


class MemoryFolder(Folder):
    def __init__(self, chance, crashes_now=lambda step: False):
        super().__init__("memory")
        self.chance = chance
        self.crashes_now = crashes_now
        self.files = {}
        self.databases = {}
        self._namings = [{}]
        """The folder's names as last synced, and after each later change."""

    def lose_power(self):
        """What was not synced survives in part or not at all."""
        self.files = dict(self.chance.choice(self._namings))
        self._namings = [dict(self.files)]
        for file in self.files.values():
            if file.content != file.durable:
                kept = self.chance.randint(0, len(file.content))
                appended = file.content.startswith(file.durable)
                torn = file.content[: max(kept, len(file.durable)) if appended else kept]
                file.content = file.durable = self.chance.choice([file.content, file.durable, torn])
        self.kill()

    def kill(self):
        for database in self.databases.values():
            database.close()

    def _step(self, name):
        if self.crashes_now(name.partition("/")[0]):
            raise Crash(name)

    def _file(self, name):
        if name not in self.files:
            self.files[name] = _File()
            self._namings.append(dict(self.files))
        return self.files[name]

    def exists(self, name):
        return name in self.files or name in self.databases

    def read(self, name):
        return self.files[name].content if name in self.files else None

    def size(self, name):
        return len(self.files[name].content)

    def names(self, subfolder):
        return [name.partition("/")[2] for name in self.files if name.startswith(f"{subfolder}/")]

    def read_range(self, name, offset, length):
        return self.files[name].content[offset : offset + length]

    def create(self, name):
        if name in self.files:
            raise FileExistsError(name)
        self._step(f"create {name}")
        self._file(name)

    def make_folder(self, name):
        pass

    def blocks(self, name, length):
        if block := (self.read(name) or b"")[:length]:
            yield block

    def write(self, name, data, *, append=False):
        self._step(f"write {name}")
        file = self._file(name)
        file.content = (file.content if append else b"") + data

    def truncate(self, name, length):
        self._step(f"truncate {name}")
        file = self._file(name)
        file.content = file.content[:length]
        file.durable = file.durable[:length]

    def sync(self, name="."):
        self._step(f"sync {name}")
        if name in (".", "warc"):
            self._namings = [dict(self.files)]
        else:
            self.files[name].durable = self.files[name].content

    def rename(self, old, new):
        self._step(f"rename {old}")
        place = self.databases if old in self.databases else self.files
        place[new] = place.pop(old)
        self._namings.append(dict(self.files))

    def remove(self, name):
        self._step(f"remove {name}")
        self.databases.pop(name, None)
        self.files.pop(name, None)
        self._namings.append(dict(self.files))

    def connect(self, name):
        if name not in self.databases:
            self.databases[name] = sqlite3.connect(":memory:", isolation_level=None, factory=_Connection)
        return self.databases[name]

    def commit(self, database):
        name = next(name for name, each in self.databases.items() if each is database)
        self._step(f"commit {name}")
        database.execute("COMMIT")
        self._step(f"committed {name}")
