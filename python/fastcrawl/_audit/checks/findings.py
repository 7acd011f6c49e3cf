"""What a check finds, and the table that holds the findings of an audit or a comparison."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum, auto
from typing import ClassVar, NamedTuple

TABLES = (
    """CREATE TABLE IF NOT EXISTS findings (
        "check" TEXT NOT NULL, severity TEXT NOT NULL, url TEXT NOT NULL, detail TEXT NOT NULL,
        target TEXT NOT NULL, url_id INTEGER)""",
    'CREATE INDEX IF NOT EXISTS findings_by_check ON findings ("check")',
)


class Severity(StrEnum):
    """How much a finding matters, from most to least. Only an error changes the exit status."""

    ERROR = auto()
    WARNING = auto()
    NOTICE = auto()


class Check:
    """One kind of finding. A subclass sets these four."""

    name: ClassVar[str]
    title: ClassVar[str]
    severity: ClassVar[Severity]
    advice: ClassVar[str]
    """A sentence on what to do."""


class Finding(NamedTuple):
    """One fault of one page."""

    check: str
    """The name of the check, such as "canonical_broken"."""
    severity: str
    """Either "error", "warning" or "notice"."""
    url: str
    """The page to mend."""
    detail: str
    target: str = ""
    """What the fault concerns, such as the URL of a broken link. It tells a page's findings apart."""


class Unchecked(NamedTuple):
    """Something that an audit could not check."""

    what: str
    remedy: str


class Group(NamedTuple):
    """A check that has found something."""

    check: Check
    findings: int
    pages: int


class Example(NamedTuple):
    """A finding that stands for all those of its check with the same target."""

    url: str
    detail: str
    pages: int


class Findings:
    """The table `findings` of a database, which is made if it is missing. Nothing is held in memory."""

    def __init__(self, db: sqlite3.Connection, checks: Sequence[Check]) -> None:
        self._db = db
        self.checks = checks
        """The checks that were run. The findings of any other are not shown."""
        self.unchecked: list[Unchecked] = []
        self.site: str | None = None
        """The origin of the start page. With it, a saved audit can be matched to one of another host."""
        for statement in TABLES:
            db.execute(statement)

    def add(self, check: Check, rows: Iterable[tuple[str, str, str]]) -> None:
        """Adds findings, each given as its URL, detail and target."""
        insert = 'INSERT INTO findings ("check", severity, url, detail, target) VALUES (?, ?, ?, ?, ?)'
        self._db.executemany(insert, ((check.name, check.severity, *row) for row in rows))

    def keep_only(self, condition: str) -> None:
        """Shows only the findings that meet an SQL condition. A temporary table hides the stored one."""
        self._db.execute(f"CREATE TEMP TABLE findings AS SELECT * FROM main.findings WHERE {condition}")
        self._db.execute('CREATE INDEX temp.kept_by_check ON findings ("check")')

    def groups(self) -> list[Group]:
        """The checks that have findings, ranked by severity and then by the number of pages."""
        query = 'SELECT count(*), count(DISTINCT url) FROM findings WHERE "check" = ?'
        groups = [Group(check, *self._db.execute(query, (check.name,)).fetchone()) for check in self.checks]
        found = (group for group in groups if group.findings)
        return sorted(found, key=lambda group: (list(Severity).index(group.check.severity), -group.pages))

    def of(self, check: Check) -> Iterator[Finding]:
        query = """SELECT "check", severity, url, detail, target FROM findings WHERE "check" = ?
            ORDER BY url, target"""
        return map(Finding._make, self._db.execute(query, (check.name,)))

    def examples(self, check: Check, count: int) -> list[Example]:
        """Some findings with different targets. The targets that concern the most pages come first."""
        query = """
            SELECT min(url), detail, count(*) FROM findings WHERE "check" = ?
            GROUP BY iif(target = '', url, target) ORDER BY 3 DESC, 1, 2 LIMIT ?"""
        return [Example._make(row) for row in self._db.execute(query, (check.name, count))]

    def has_errors(self) -> bool:
        query = 'SELECT 1 FROM findings WHERE "check" = ?'
        errors = (check for check in self.checks if check.severity is Severity.ERROR)
        return any(self._db.execute(query, (check.name,)).fetchone() for check in errors)

    def __iter__(self) -> Iterator[Finding]:
        for group in self.groups():
            yield from self.of(group.check)
