"""The plan for rewriting segments of the archive. It is in temporary tables, since it can be large."""

from collections.abc import Iterable, Iterator

from fastcrawl._catalog.captures import CAPTURE_COLUMNS, CaptureRow
from fastcrawl._catalog.sql import Tables
from fastcrawl._model.capture import Place

_TABLES = {
    "dropped": f"(id INTEGER PRIMARY KEY, {CAPTURE_COLUMNS.removeprefix('id, ')}, heir INTEGER)",
    "rewritten": "(number INTEGER PRIMARY KEY)",
    "moving": "(position INTEGER PRIMARY KEY, capture INTEGER)",
}
DROP_CAPTURES = (
    f"INSERT OR IGNORE INTO dropped ({CAPTURE_COLUMNS}) SELECT {CAPTURE_COLUMNS} FROM captures WHERE"
)
"""The start of a statement that adds captures to those which are left out."""


class Rewrites(Tables):
    def begin(self) -> None:
        """Starts an empty plan. No transaction may be open."""
        # A new setting would drop the temporary views through which an older job is read.
        if not self._row("SELECT 1 FROM sqlite_temp_master"):
            self._write("PRAGMA temp_store = FILE")
        for name, columns in _TABLES.items():
            self._write(f"DROP TABLE IF EXISTS temp.{name}")
            self._write(f"CREATE TEMP TABLE {name} {columns}")

    def drop_captures(self, ids: Iterable[int]) -> None:
        for capture in ids:
            self._write(f"{DROP_CAPTURES} id = ?", capture)

    def add_segments(self, numbers: Iterable[int]) -> None:
        """Has segments rewritten even if they hold no dropped capture."""
        for number in numbers:
            self._write("INSERT OR IGNORE INTO rewritten VALUES (?)", number)

    def is_empty(self) -> bool:
        return not self._row("SELECT 1 FROM dropped UNION ALL SELECT 1 FROM rewritten")

    def delete_dropped(self) -> Iterator[CaptureRow]:
        """Deletes the dropped captures, and gives those that must move, by segment and offset."""
        self._write(
            "INSERT OR IGNORE INTO rewritten SELECT file FROM dropped "
            "UNION ALL SELECT file FROM captures WHERE original IN (SELECT id FROM dropped)"
        )
        self._write("DELETE FROM captures WHERE id IN (SELECT id FROM dropped)")
        self._write(
            "INSERT INTO moving (capture) "
            "SELECT id FROM captures WHERE file IN rewritten ORDER BY file, offset"
        )
        query = (
            f"SELECT position, {CAPTURE_COLUMNS} FROM moving JOIN captures ON id = capture WHERE position > ?"
        )
        return (CaptureRow(*row[1:]) for rows in self._chunks(query) for row in rows)

    def segments(self) -> Iterator[int]:
        for rows in self._chunks("SELECT number FROM rewritten WHERE number > ?", after=-1):
            yield from (number for (number,) in rows)

    def dropped_capture(self, capture: int) -> CaptureRow | None:
        row = self._row(f"SELECT {CAPTURE_COLUMNS} FROM dropped WHERE id = ?", capture)
        return CaptureRow._make(row) if row else None

    def heir_of(self, dropped: int, revisit: int) -> int:
        """Returns the capture that takes over a dropped one's payload, which is the first revisit to ask."""
        statement = "UPDATE dropped SET heir = ifnull(heir, ?) WHERE id = ? RETURNING heir"
        return int(self._rows(statement, revisit, dropped)[0][0])

    def move_capture(
        self,
        capture: int,
        place: Place,
        request_length: int,
        original: int | None,
        payload_hash: bytes | None,
    ) -> None:
        self._write(
            "UPDATE captures SET file = ?, offset = ?, length = ?, "
            "request_length = iif(request_length, ?, NULL), original = ?, print = ? WHERE id = ?",
            *place, request_length, original, payload_hash, capture,
        )  # fmt: skip
