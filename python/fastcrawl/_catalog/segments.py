"""The committed length of each of the archive's segments, and the last write to it that was committed.

A segment that has no row in `writes` has been closed, as by a repair. Its length is then
only the least that it must have.
"""

from collections.abc import Iterator, Sequence

from fastcrawl._catalog.sql import Meta, Tables
from fastcrawl._model.capture import SegmentWrite


class Segments(Tables):
    def exact_lengths(self) -> dict[int, int]:
        return dict(self._rows("SELECT number, length FROM segments JOIN writes USING (number)"))

    def in_order(self) -> Iterator[tuple[int, int]]:
        """Yields the number and the length of each segment, without holding them all."""
        for rows in self._chunks("SELECT number, length FROM segments WHERE number > ?", after=-1):
            yield from rows

    def length(self, segment: int) -> int | None:
        length: int | None = self._value("SELECT length FROM segments WHERE number = ?", segment)
        return length

    def exact_length(self, segment: int) -> int | None:
        query = "SELECT length FROM segments JOIN writes USING (number) WHERE number = ?"
        length: int | None = self._value(query, segment)
        return length

    def next_number(self) -> int:
        return int(self._value("SELECT ifnull(max(number) + 1, 0) FROM segments"))

    def set_length(self, segment: int, length: int) -> None:
        self._write("INSERT OR REPLACE INTO segments VALUES (?, ?)", segment, length)
        self._write("INSERT OR IGNORE INTO writes VALUES (?, 0)", segment)

    def close_at(self, segment: int, length: int) -> None:
        """Ends a segment at a length, for a repair. A longer file that is put back later is not cut."""
        self.set_length(segment, length)
        self._write("DELETE FROM writes WHERE number = ?", segment)

    def advance(self, write: SegmentWrite) -> bool:
        """Notes a write as the last. Returns False if it, or a later one, has been noted before."""
        self._write("INSERT OR IGNORE INTO segments VALUES (?, 0)", write.segment)
        statement = (
            "INSERT INTO writes VALUES (?1, ?2) ON CONFLICT DO UPDATE SET serial = ?2 WHERE serial < ?2"
        )
        return self._write(statement, write.segment, write.serial)

    def length_after(self, write: SegmentWrite) -> int | None:
        """Returns the segment's length once a write has been committed, and None until then."""
        query = "SELECT length FROM segments JOIN writes USING (number) WHERE number = ? AND serial >= ?"
        length: int | None = self._value(query, write.segment, write.serial)
        return length

    def note_partly_committed(self, segment: int, stand_in: int | None = None) -> None:
        """Notes an object that holds refused captures. A stand-in is a row that one of those has got."""
        self._write("INSERT INTO partly_committed VALUES (?, ?)", segment, stand_in)

    def partly_committed(self) -> tuple[set[int], list[int]]:
        """Returns the segments, and the ids of the stand-ins."""
        rows = self._rows("SELECT segment, stand_in FROM partly_committed")
        return {segment for segment, _ in rows}, [stand_in for _, stand_in in rows if stand_in]

    def forget_partly_committed(self) -> None:
        """Forgets those that have been rewritten."""
        self._write(
            "DELETE FROM partly_committed WHERE NOT (SELECT length FROM segments WHERE number = segment)"
        )

    def keep_superseded(self, segments: Sequence[int]) -> None:
        """Spares objects that have been rewritten, because another copy of the folder may still read them."""
        for segment in segments:
            self.close_at(segment, 0)
        if segments:
            Meta(self._db).set("superseded", [*Meta(self._db).get("superseded", []), *segments])

    def release_superseded(self) -> bool:
        """Lets superseded objects be deleted after all, for a removal. Returns False if there are none."""
        segments = Meta(self._db).get("superseded", [])
        for segment in segments:
            self.set_length(segment, 0)
        Meta(self._db).set("superseded", [])
        return bool(segments)
