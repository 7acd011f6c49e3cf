"""The batches that the Scheduler may still have to apply, kept in the same commits as their records."""

import contextlib
import sqlite3

import msgpack

from fastcrawl._model import Batch, Done, Found, Task
from fastcrawl._store.catalog.catalog import count_records, get_meta, set_meta

FEED_BYTES = 2 * 1024 * 1024
TRIM_BYTES = 16 * 1024 * 1024


def unpack_batch(sequence: int, packed: bytes) -> Batch:
    records, found, done, requeued, unrecorded, pauses = msgpack.unpackb(packed)
    found, done = [Found(*each) for each in found], [Done(*each) for each in done]
    return Batch(sequence, records, found, done, [Task(*each) for each in requeued], unrecorded, pauses)


class Journal:
    """Invariant: it holds exactly the batches after `trimmed`, up to `head`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        self.trimmed: int = get_meta(database, "trimmed", 0)
        self.head: int = database.execute("SELECT max(sequence) FROM journal").fetchone()[0] or self.trimmed

    def append(self, batch: Batch, *, always: bool = False) -> bool:
        """Numbers and adds a batch, unless it has nothing to say."""
        parts = [batch.found, batch.done, batch.requeued, batch.unrecorded, batch.pauses]
        if not always and not any(parts):
            return False
        self.head += 1
        batch.sequence, batch.records = self.head, count_records(self._db)
        self._db.execute(
            "INSERT INTO journal VALUES (?, ?)", (self.head, msgpack.packb([batch.records, *parts]))
        )
        return True

    def after(self, cursor: int) -> list[Batch]:
        """The next batches, as many as make one message."""
        batches, size = [], 0
        rows = self._db.execute(
            "SELECT sequence, batch FROM journal WHERE sequence > ? ORDER BY 1", (cursor,)
        )
        for sequence, packed in rows:
            batches.append(unpack_batch(sequence, packed))
            if (size := size + len(packed)) >= FEED_BYTES:
                break
        rows.close()
        return batches

    def trim(self, up_to: int) -> None:
        """Goes part of the way if that is long: millions of seeds take seconds to remove."""
        size, query = 0, "SELECT sequence, length(batch) FROM journal WHERE sequence <= ? ORDER BY 1"
        with contextlib.closing(self._db.execute(query, (up_to,))) as rows:
            for sequence, length in rows:
                self.trimmed = sequence
                if (size := size + length) >= TRIM_BYTES:
                    break
        self._db.execute("DELETE FROM journal WHERE sequence <= ?", (self.trimmed,))
        set_meta(self._db, "trimmed", self.trimmed)
