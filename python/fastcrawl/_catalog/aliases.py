"""The tables `aliases`, with each further spelling of a key, and `guesses`, with what each site has shown.

An alias's URL is in `skipped_urls`, for as long as it is not fetched.
"""

from collections.abc import Iterator
from enum import IntFlag, StrEnum, auto
from typing import Any, NamedTuple

from fastcrawl._catalog.sql import Tables


class Guess(IntFlag):
    """The rules by which a key may wrongly join two pages. Jobs store these values."""

    SLASH = 1
    SESSION = 2


class AliasState(StrEnum):
    WAITING = auto()
    """Its twin has no result yet."""
    MERGED = auto()
    """It is taken for its twin, until its site refutes a guess on which that rests."""
    SAMPLE = auto()
    """It is queued, to be compared with its twin."""
    SETTLED = auto()
    """It is fetched apart from its twin, or is the URL at which its twin was found."""


class Alias(NamedTuple):
    mark: bytes
    """The key under which the Scheduler has queued it."""
    key: bytes
    """The key of its row in `skipped_urls`, and of its record if it is fetched."""
    twin: bytes
    origin: str
    guesses: Guess
    """Those by which it differs from its twin. A sample that has shown the same page rests on none."""


class Tally(NamedTuple):
    """What is known of one guess on one site."""

    aliases: int = 0
    samples: int = 0
    is_refuted: bool = False


_COLUMNS = ", ".join(f"aliases.{name}" for name in Alias._fields)


class Aliases(Tables):
    def add(self, mark: bytes, key: bytes, twin: bytes, origin: str) -> bool:
        """Gives False if the job already has it."""
        statement = "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?, ?, 0)"
        return self._write(statement, mark, key, twin, origin, AliasState.WAITING)

    def get(self, key: bytes) -> Alias | None:
        row = self._row(f"SELECT {_COLUMNS} FROM aliases WHERE key = ?", key)
        return _from_row(row) if row else None

    def update(self, alias: Alias, state: AliasState) -> None:
        self._write(
            "UPDATE aliases SET state = ?, guesses = ? WHERE mark = ?", state, alias.guesses, alias.mark
        )

    def is_merged(self, key: bytes) -> bool:
        return bool(self._row("SELECT 1 FROM aliases WHERE key = ? AND +state = ?", key, AliasState.MERGED))

    def has_any(self, state: AliasState) -> bool:
        return bool(self._row("SELECT 1 FROM aliases WHERE state = ?", state))

    def in_state(self, state: AliasState) -> list[Alias]:
        query = f"SELECT {_COLUMNS} FROM aliases WHERE state = ? ORDER BY rowid"
        return list(map(_from_row, self._rows(query, state)))

    def merged_on(self, origin: str, guesses: Guess) -> Iterator[Alias]:
        """A site's aliases that rest on any of the guesses. They are read some at a time."""
        query = f"""
            SELECT rowid, {_COLUMNS} FROM aliases
            WHERE rowid > ? AND state = ? AND origin = ? AND guesses & ?"""
        for rows in self._chunks(query, AliasState.MERGED, origin, guesses):
            yield from (_from_row(row[1:]) for row in rows)

    def shortest_merged(self, origin: str, guess: Guess) -> Iterator[Alias]:
        """A site's aliases that rest on a guess, by the length of their URLs."""
        query = f"""
            SELECT {_COLUMNS} FROM aliases JOIN skipped_urls USING (key)
            WHERE state = ? AND origin = ? AND guesses & ? ORDER BY length(url) LIMIT 100"""
        return map(_from_row, self._rows(query, AliasState.MERGED, origin, guess))

    def tally(self, origin: str, guess: Guess) -> Tally:
        query = "SELECT aliases, samples, is_refuted FROM guesses WHERE origin = ? AND guess = ?"
        return Tally(*self._row(query, origin, guess) or ())

    def count(self, origin: str, guesses: Guess, *, aliases: int = 0, samples: int = 0) -> None:
        statement = """
            INSERT INTO guesses VALUES (?1, ?2, ?3, ?4, 0)
            ON CONFLICT DO UPDATE SET aliases = aliases + ?3, samples = samples + ?4"""
        for guess in guesses:
            self._write(statement, origin, guess, aliases, samples)

    def refute(self, origin: str, guesses: Guess) -> None:
        self._write("UPDATE guesses SET is_refuted = 1 WHERE origin = ? AND guess & ?", origin, guesses)

    def with_fewer_samples(self, than: int) -> list[tuple[str, Guess]]:
        """The origins and guesses that have had few samples, and have aliases left to take one from."""
        query = "SELECT origin, guess FROM guesses WHERE samples < min(?, aliases) AND NOT is_refuted"
        return [(origin, Guess(guess)) for origin, guess in self._rows(query, than)]


def _from_row(row: tuple[Any, ...]) -> Alias:
    mark, key, twin, origin, guesses = row
    return Alias(mark, key, twin, origin, Guess(guesses))
