"""What a job keeps of its imports, and the queries that only an import needs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fastcrawl._catalog.sql import Meta, Tables


class ImportState(NamedTuple):
    """The state of a job that an import has made. Jobs store it by the names of its fields."""

    unfinished: Sequence[str] = ()
    """The files of an import that is running, or was stopped."""
    changes_since: str | None = None
    last_recrawl: int = 0
    """The number under which the last changes were logged. They count from `changes_since`."""
    damaged: Mapping[str, Sequence[Any]] = {}
    """By the path of each file: the number of its damaged records, and where the first is."""
    unresolved: Mapping[str, Sequence[Any]] = {}
    """The same for the revisit records that have no original."""


class Imports(Tables):
    def state(self) -> ImportState | None:
        """Returns None unless an import has made the job."""
        stored = Meta(self._db).get("import", None)
        return ImportState(**stored) if stored else None

    def save(self, state: ImportState) -> None:
        Meta(self._db).set("import", state._asdict())

    def change(self, **fields: Any) -> None:
        self.save((self.state() or ImportState())._replace(**fields))

    def note_digests(self, digests: Iterable[tuple[str, str]]) -> None:
        """Notes the digests by which later revisit records will name payloads that have another digest here.

        wget's digest, for one, covers the chunk framing, which the job does not keep.
        """
        self._db.executemany("INSERT OR REPLACE INTO meta VALUES ('digest ' || ?, json_quote(?))", digests)

    def stored_digest(self, declared: str) -> str | None:
        digest: str | None = Meta(self._db).get(f"digest {declared}", None)
        return digest

    def newest_fetch(self) -> str | None:
        newest: str | None = self._value("SELECT max(fetched_at) FROM pages")
        return newest

    def has_rendered_pages(self) -> bool:
        return bool(self._row("SELECT 1 FROM pages WHERE rendered"))

    def note_sent(self, key: bytes) -> None:
        """Notes that a request which may be sent only once has been sent, by the archive's maker."""
        self._write("UPDATE handovers SET sent_in = '\"import\"' WHERE key = ?", key)

    def note_versions(self, captures: Iterable[tuple[int | None, bytes]]) -> None:
        """Makes captures, given by their ids, versions of the pages with these keys."""
        self._db.executemany("UPDATE captures SET version_of = ?2 WHERE id = ?1", captures)

    def last_earlier_record(self) -> int:
        return self._last_id("earlier_records")

    def backdate_earlier_records(self, after: int) -> int:
        """Gives the later rows the archive's times, and not the clock's. Returns the id of the last."""
        self._write(
            "UPDATE earlier_records SET at = ifnull((SELECT fetched_at FROM pages "
            "WHERE key = earlier_records.key), at) WHERE id > ?",
            after,
        )
        return self.last_earlier_record()

    def keys_and_urls(self) -> Iterator[list[tuple[bytes, str]]]:
        """Yields the key and the URL of each record, some at a time."""
        for rows in self._chunks("SELECT id, key, url FROM pages WHERE id > ?"):
            yield [(key, url) for _, key, url in rows]
