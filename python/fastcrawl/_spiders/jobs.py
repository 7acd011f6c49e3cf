"""Chooses the folder of a spider's job, and keeps one spider's job from being run as another's."""

import contextlib
import hashlib
import json
import os
import re
import secrets
import shlex
import time
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, Self

from fastcrawl._catalog import FILE
from fastcrawl._files import locks
from fastcrawl._files.folder import SPIDER_FILE, Folder
from fastcrawl._jobs import opening, trust
from fastcrawl._model.times import iso_time
from fastcrawl._secrets import names
from fastcrawl._secrets.redactor import secret_in_url
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import JobError, UsageError

VERSION = 1
PARENT = "crawls"
"""The folder in which a spider's jobs are made, unless --job names one."""


class Identity(NamedTuple):
    """What makes two runs the same crawl. It is held in memory only."""

    name: str
    class_name: str
    arguments: dict[str, str]
    code: str
    """A digest of the user's source files."""
    settings: dict[str, str]
    """The settings and options from the command line that may change the items."""
    has_only_text_arguments: bool
    """From Python they may be anything, and can then not be given again from the job."""


class SpiderRecord(NamedTuple):
    """The content of spider.json. It names no file or module, so it can make nothing run."""

    name: str
    class_name: str
    arguments: dict[str, str | None]
    """The value of one that may be a secret is None."""
    code: str
    salt: str
    arguments_digest: str
    settings_digest: str
    began_at: str
    close_reason: str | None = None
    """It is set once the spider has closed by itself, and all its feeds are written."""

    @classmethod
    def of(cls, identity: Identity, salt: str) -> Self:
        arguments = identity.arguments
        return cls(
            identity.name,
            identity.class_name,
            _without_secrets(arguments),
            identity.code,
            salt,
            _digest(arguments, salt),
            _digest(identity.settings, salt),
            iso_time(time.time()),
        )

    @classmethod
    def read(cls, folder: Folder) -> Self | None:
        with folder.translating_errors():
            if not folder.exists(SPIDER_FILE):
                return None
            text = folder.read(SPIDER_FILE) or b""
        with contextlib.suppress(ValueError, TypeError, KeyError, AttributeError):
            fields = json.loads(text)
            if fields.pop("version") == VERSION and isinstance(fields["arguments"], dict):
                return cls(**fields)
        raise JobError(f"{folder.path / SPIDER_FILE} is damaged, or is from a newer fastcrawl.")

    def write(self, folder: Folder) -> None:
        with folder.translating_errors():
            folder.replace(SPIDER_FILE, json.dumps({"version": VERSION, **self._asdict()}, indent=2).encode())

    @property
    def typed_arguments(self) -> str:
        """The arguments as they are typed, with dots for a secret."""
        pairs = (f"{name}={'...' if value is None else value}" for name, value in self.arguments.items())
        return " ".join(f"-a {shlex.quote(pair)}" for pair in pairs) or "no -a"

    @property
    def are_arguments_users_own(self) -> bool:
        """Whether this user has run a spider with these arguments, as opposed to having been sent the job."""
        return self._consent.covers("", ())

    def remember_arguments(self) -> None:
        with contextlib.suppress(OSError):
            self._consent.renew("", ())

    @property
    def _consent(self) -> trust.Consent:
        return trust.Consent.read(f"give the spider {self.name} the arguments {self.typed_arguments}")


class SpiderJob(NamedTuple):
    folder: Folder
    record: SpiderRecord
    is_new: bool

    def note_ending(self, close_reason: str | None) -> None:
        if close_reason != self.record.close_reason:
            self.record._replace(close_reason=close_reason).write(self.folder)


def may_be_secret(name: str, value: str) -> bool:
    """Whether the value of an argument or a setting must not be stored."""
    is_url_with_secret = "://" in value and bool(secret_in_url(value)[1] or names.has_secret_in_query(value))
    return is_secret(name) or is_url_with_secret or names.is_credential(name, value)


def is_secret(name: str) -> bool:
    """Whether it is named as a password, a token or a key is. Such a value does not say what is crawled."""
    is_key = re.search(r"(?:^|[_-])(?:token|cookies?)$|(?:secret|api|auth).*key$", name.lower())
    return names.names_secret_field(name) or bool(is_key)


@contextlib.contextmanager
def claimed(identity: Identity, given: GivenOptions, warn: Callable[[str], None]) -> Iterator[SpiderJob]:
    """Chooses the job and marks it as this spider's. If the block fails before the job exists, it is gone."""
    is_named = "job" in given
    folder = Folder(given["job"]) if is_named else _default_folder(identity, warn)
    was_there = is_named and folder.path.exists()
    trust.check_links(folder, given)
    with opening.locked(folder):
        is_new = not folder.exists(FILE)
        if is_new and folder.exists("requests.queue"):
            raise UsageError(
                f"{folder} holds Scrapy's own saved queue, which fastcrawl cannot read. Finish that crawl "
                "with Scrapy, or begin a new one in another folder with --job."
            )
        earlier = SpiderRecord.read(folder)
        record = SpiderRecord.of(identity, earlier.salt if earlier else secrets.token_hex(16))
        if not is_new:
            check_is_same_spider(folder, earlier, record)
            assert earlier
            _warn_of_changes(earlier, record, warn)
            record = record._replace(began_at=earlier.began_at, close_reason=earlier.close_reason)
        if record != earlier:
            record.write(folder)
        if record.arguments and identity.has_only_text_arguments:
            record.remember_arguments()
    try:
        yield SpiderJob(folder, record, is_new)
    except BaseException:
        if not folder.exists(FILE):
            _remove_unused(folder, keeps_folder=was_there, is_named=is_named)
        raise


def check_is_same_spider(folder: Folder, earlier: SpiderRecord | None, record: SpiderRecord) -> None:
    """Raises UsageError unless the job was made by this spider, with these arguments."""
    if not earlier:
        raise UsageError(f"the job in {folder} is not a spider's; choose another folder with --job.")
    if (earlier.name, earlier.class_name) != (record.name, record.class_name):
        raise UsageError(
            f"the job in {folder} belongs to the spider {earlier.name} ({earlier.class_name}), not to "
            f"{record.name} ({record.class_name}); choose another folder with --job."
        )
    if earlier.arguments_digest != record.arguments_digest:
        hidden = [name for name, value in earlier.arguments.items() if value is None]
        has_only_new_secrets = earlier.arguments == record.arguments and all(map(is_secret, hidden))
        if not has_only_new_secrets:
            raise UsageError(
                f"the job in {folder} was begun with {earlier.typed_arguments}, and these arguments differ. "
                "Give those, or choose another folder with --job."
            )


def _warn_of_changes(earlier: SpiderRecord, record: SpiderRecord, warn: Callable[[str], None]) -> None:
    if change := _change_between(earlier, record):
        warn(f"{change} since the job's last run. The items from before stay as they are.")


def _change_between(earlier: SpiderRecord, record: SpiderRecord) -> str | None:
    if earlier.code != record.code:
        return "the spider's code has changed"
    if earlier.settings_digest != record.settings_digest:
        return "settings or options have changed"
    if earlier.arguments_digest != record.arguments_digest:
        return "a secret argument has changed"
    return None


def _default_folder(identity: Identity, warn: Callable[[str], None]) -> Folder:
    """The unfinished job of this very command, or else a new folder such as crawls/shop-3."""
    prefix = re.sub(r"[^\w.-]+", "_", identity.name).strip("._-")[:80] or "spider"
    try:
        os.makedirs(PARENT, exist_ok=True)
        matches = (re.fullmatch(rf"{re.escape(prefix)}-([1-9][0-9]*)", name) for name in os.listdir(PARENT))
        numbers = sorted((int(match[1]) for match in matches if match), reverse=True)
        folders = (Folder(os.path.join(PARENT, f"{prefix}-{number}")) for number in numbers)
        if unfinished := _job_to_resume(folders, identity, warn):
            return unfinished
        number = max(numbers, default=0)
        while True:
            number += 1
            # Another run may take a number at the same moment.
            with contextlib.suppress(FileExistsError):
                os.mkdir(path := os.path.join(PARENT, f"{prefix}-{number}"))
                return Folder(path)
    except OSError as error:
        raise UsageError(f"cannot make a job in ./{PARENT}: {error.strerror}; give --job DIR.") from None


def _job_to_resume(
    folders: Iterator[Folder], identity: Identity, warn: Callable[[str], None]
) -> Folder | None:
    """Searches the folders, from the newest, for the last job of the same command, if that is unfinished."""
    similar: list[tuple[Folder, SpiderRecord, str]] = []
    for folder, earlier in _records_in(folders, warn):
        if (earlier.name, earlier.class_name) != (identity.name, identity.class_name):
            continue
        if earlier.arguments != _without_secrets(identity.arguments):
            continue
        change = _change_between(earlier, SpiderRecord.of(identity, earlier.salt))
        if not change and not earlier.close_reason:
            return folder
        if not change:
            break
        similar.append((folder, earlier, change))
    for folder, earlier, change in similar[:1]:
        if not earlier.close_reason:
            warn(
                f"{change} since {folder} was interrupted, so a new job begins. "
                f"To resume that one instead, add --job {shlex.quote(str(folder))}"
            )
    return None


def _records_in(
    folders: Iterator[Folder], warn: Callable[[str], None]
) -> Iterator[tuple[Folder, SpiderRecord]]:
    for folder in folders:
        try:
            if record := SpiderRecord.read(folder):
                yield folder, record
        except JobError as error:
            warn(str(error))


def _without_secrets(arguments: Mapping[str, str]) -> dict[str, str | None]:
    return {name: None if may_be_secret(name, value) else value for name, value in arguments.items()}


def _remove_unused(folder: Folder, *, keeps_folder: bool, is_named: bool) -> None:
    with contextlib.suppress(OSError):
        folder.remove(SPIDER_FILE)
        folder.remove(locks.RUN)
        if not keeps_folder:
            folder.path.rmdir()
        if not is_named:
            os.rmdir(PARENT)


def _digest(values: Mapping[str, str], salt: str) -> str:
    """A digest of some values. If one may be a secret, it is slow to compute, as a password's must be."""
    text = json.dumps(values, sort_keys=True).encode()
    if any(may_be_secret(name, value) for name, value in values.items()):
        return hashlib.scrypt(text, salt=str(salt).encode(), n=2**14, r=8, p=1).hex()
    return hashlib.sha256(text).hexdigest()
