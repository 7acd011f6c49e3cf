"""Collects the links that are not known to be good, and writes them by target as text, JSON or JUnit XML."""

import itertools
import json
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from xml.sax.saxutils import escape, quoteattr

from fastcrawl._catalog.exports import Row
from fastcrawl._export.links import Verdict, is_worth_telling
from fastcrawl._files.temporary import Scratch
from fastcrawl._model.text import one_line, valid_xml

_SCHEMA = """
    CREATE TABLE links (verdict TEXT, target BLOB, source BLOB, text TEXT, status INTEGER, error TEXT,
        UNIQUE (verdict, target, source, text))"""
FORMATS = ("text", "json", "junit")
SOURCES_SHOWN = 5


class Source(NamedTuple):
    page: str
    text: str


class Fault(NamedTuple):
    """A target that is broken or could not be checked, with the links to it."""

    target: str
    status: int | None
    error: str | None
    source_count: int
    sources: Iterator[Source]
    """These can be read only until the next Fault is taken."""

    @property
    def outcome(self) -> str:
        return outcome(self.status, self.error)


def outcome(status: int | None, error: str | None) -> str:
    """Describes the result of a request, as in "404" or "200, too large"."""
    return ", ".join(str(part).replace("_", " ") for part in (status, error) if part)


class LinkFaults(Scratch):
    """What a check has found."""

    def __init__(self) -> None:
        super().__init__(_SCHEMA)
        self.links = 0
        """The number of links that were looked at."""
        self.shortfall: str | None = None
        """Why a part of the site was not checked, if one was not."""

    def add(self, rows: Iterable[Row]) -> int:
        """Keeps the rows that are worth telling, and returns the number of all."""
        count = 0
        for row in rows:
            count += 1
            if is_worth_telling(row):
                link = row["verdict"], _encoded(row["target"]), _encoded(row["source"]), row["text"]
                self.db.execute(
                    "INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?, ?, ?)",
                    (*link, row["status"], row["error"]),
                )
        return count

    def count(self, verdict: Verdict) -> int:
        """The number of targets with this verdict."""
        return int(self.value("SELECT count(DISTINCT target) FROM links WHERE verdict = ?", verdict))

    def with_verdict(self, verdict: Verdict) -> Iterator[Fault]:
        """The targets with this verdict, in alphabetical order."""
        query = """
            SELECT target, count(*) OVER (PARTITION BY target) AS sources, status, error, source, text
            FROM links WHERE verdict = ?
            ORDER BY target, source, rowid"""
        for _, rows in itertools.groupby(self.db.execute(query, (verdict,)), key=lambda row: row[0]):
            yield _fault_of(rows)


def _fault_of(rows: Iterator[tuple[bytes, int, int | None, str | None, bytes, str]]) -> Fault:
    first = next(rows)
    target, count, status, error, _, _ = first
    sources = (Source(_decoded(page), text) for *_, page, text in itertools.chain([first], rows))
    return Fault(_decoded(target), status, error, count, sources)


def _encoded(name: str) -> bytes:
    """Encodes a name for SQLite, which does not take the surrogates in a file's name as text."""
    return name.encode(errors="surrogatepass")


def _decoded(name: bytes) -> str:
    return name.decode(errors="surrogatepass")


def pieces(faults: LinkFaults, format: str, seconds: float) -> Iterator[str]:
    """The output in one of `FORMATS`. `seconds` is how long the check took."""
    if format == "junit":
        return map(valid_xml, _as_junit(faults, seconds))
    return as_json(faults) if format == "json" else _as_text(faults)


def summary(faults: LinkFaults) -> str:
    broken, unverified = faults.count(Verdict.BROKEN), faults.count(Verdict.UNVERIFIED)
    return f"Links: {faults.links:,}. Broken targets: {broken:,}. Could not be checked: {unverified:,}."


def _as_text(faults: LinkFaults) -> Iterator[str]:
    for label, verdict in (("Could not check", Verdict.UNVERIFIED), ("Broken", Verdict.BROKEN)):
        for fault in faults.with_verdict(verdict):
            yield one_line(f"{label}: {fault.target} ({fault.outcome})")
            for line in _some_sources(fault):
                yield one_line(f"  {line}")
    if faults.shortfall:
        yield one_line(f"Incomplete: {faults.shortfall}")


def as_json(faults: LinkFaults) -> Iterator[str]:
    """Writes the fields of a `CheckResult`, with a line for each target and for each of its sources."""
    yield f'{{\n  "links": {faults.links},\n  "complete": {json.dumps(not faults.shortfall)}'
    for verdict in (Verdict.BROKEN, Verdict.UNVERIFIED):
        yield f',\n  "{verdict}": ['
        for number, fault in enumerate(faults.with_verdict(verdict)):
            fields = json.dumps({"target": fault.target, "status": fault.status, "error": fault.error})
            yield f'{"," if number else ""}\n    {fields.removesuffix("}")}, "sources": ['
            for position, source in enumerate(fault.sources):
                yield f"{',' if position else ''}\n      {json.dumps(source._asdict())}"
            yield "\n    ]}"
        yield "\n  ]"
    yield "\n}\n"


def _as_junit(faults: LinkFaults, seconds: float) -> Iterator[str]:
    """Writes JUnit XML. A broken target is a failed test, and one that was not checked a skipped one."""
    failures, skipped = faults.count(Verdict.BROKEN), faults.count(Verdict.UNVERIFIED)
    began_at = datetime.now(UTC) - timedelta(seconds=seconds)
    yield (
        f'<testsuite name="fastcrawl check" tests="{1 + failures + skipped}" '
        f'failures="{failures + bool(faults.shortfall)}" errors="0" skipped="{skipped}" '
        f'time="{seconds:.3f}" timestamp="{began_at:%Y-%m-%dT%H:%M:%S}">\n'
    )
    yield f'<testcase classname="links" name="the links were read" time="{seconds:.3f}">'
    if faults.shortfall:
        yield f'<failure type="incomplete" message={quoteattr(faults.shortfall)}/>'
    yield "</testcase>\n"
    for tag, verdict in (("failure", Verdict.BROKEN), ("skipped", Verdict.UNVERIFIED)):
        for fault in faults.with_verdict(verdict):
            yield f'<testcase classname="links" name={quoteattr(fault.target)} time="0">'
            yield f'<{tag} type="{verdict}" message={quoteattr(fault.outcome)}>'
            yield escape("\n".join(_some_sources(fault)))
            yield f"</{tag}></testcase>\n"
    yield "</testsuite>\n"


def _some_sources(fault: Fault) -> Iterator[str]:
    yield from map(_described, itertools.islice(fault.sources, SOURCES_SHOWN))
    if (others := fault.source_count - SOURCES_SHOWN) > 0:
        yield f"and {others:,} more, {fault.source_count:,} in all; --format json lists them"


def _described(source: Source) -> str:
    return f'on {source.page}: "{source.text}"' if source.text else f"on {source.page}"
