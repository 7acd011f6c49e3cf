"""Runs the checks on the facts of a job, and stores their findings beside those."""

import difflib
import zlib
from collections.abc import Iterable

from fastcrawl._audit.checks import content, coverage, indexing, links
from fastcrawl._audit.checks.findings import Findings, Unchecked
from fastcrawl._audit.checks.query import SHARED_TABLES, QueryCheck, prepare
from fastcrawl._audit.facts.database import Facts
from fastcrawl.errors import UsageError

CHECKS: tuple[QueryCheck, ...] = tuple(
    check() for check in (*links.CHECKS, *indexing.CHECKS, *content.CHECKS)
)
_TABLES = (
    "CREATE TABLE IF NOT EXISTS unchecked (what TEXT NOT NULL, remedy TEXT NOT NULL)",
    "CREATE TABLE IF NOT EXISTS audit (queries INTEGER NOT NULL, site TEXT)",
)
_QUERIES_HASH = zlib.crc32("".join([*SHARED_TABLES.values(), *(check.query for check in CHECKS)]).encode())
"""Stored findings that other queries have made are replaced."""


def checks_without(ignored: Iterable[str]) -> list[QueryCheck]:
    """The checks but those that are named. Each text may have several names, with commas between them."""
    names = {name.strip() for text in ignored for name in text.split(",")}
    known = [check.name for check in CHECKS]
    for name in sorted(names.difference(known)):
        close = difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {close[0]}?" if close else "`fastcrawl audit --list-checks` lists them."
        raise UsageError(f"there is no check {name!r}; {hint}")
    return [check for check in CHECKS if check.name not in names]


def run_checks(facts: Facts) -> Findings:
    """Gives the findings of every check that the crawl allows. They are stored, and last as the facts do."""
    db = facts.db
    findings = Findings(db, CHECKS)
    for statement in _TABLES:
        db.execute(statement)
    if db.execute("SELECT queries FROM audit").fetchone() != (_QUERIES_HASH,):
        _replace_findings(facts)
    findings.unchecked = [Unchecked._make(row) for row in db.execute("SELECT what, remedy FROM unchecked")]
    (findings.site,) = db.execute("SELECT site FROM audit").fetchone()
    return findings


def _replace_findings(facts: Facts) -> None:
    db = facts.db
    prepare(db)
    knows_all_links = coverage.knows_all_links(facts)
    with db:
        db.execute("BEGIN IMMEDIATE")
        for table in ("findings", "unchecked", "audit"):
            db.execute(f"DELETE FROM {table}")
        for check in CHECKS:
            if knows_all_links or not check.needs_all_links:
                db.execute(_insertion(check))
        db.executemany("INSERT INTO unchecked VALUES (?, ?)", list(coverage.unchecked(facts)))
        db.execute("INSERT INTO audit VALUES (?, ?)", (_QUERIES_HASH, _site_of(facts)))


def _site_of(facts: Facts) -> str | None:
    """The origin of the shortest seed at the end of its redirects, or else that of the shortest page."""
    query = """
        SELECT origin_of(final.url) FROM urls JOIN urls AS final ON final.id = urls.final_id
        WHERE urls.is_seed OR urls.id IN (SELECT id FROM readable)
        ORDER BY NOT urls.is_seed, length(urls.url), urls.url LIMIT 1"""
    row = facts.db.execute(query).fetchone()
    return row[0] if row else None


def _insertion(check: QueryCheck) -> str:
    earlier = ", ".join(f"'{each.name}'" for each in check.unless)
    return f"""
        INSERT INTO findings ("check", severity, url, detail, target, url_id)
        WITH found (page, detail, target) AS ({check.query})
        SELECT '{check.name}', '{check.severity}', ifnull(urls.url, page), detail, target, urls.id
        FROM found LEFT JOIN urls ON urls.id = page
        WHERE page NOT IN (SELECT url_id FROM findings WHERE "check" IN ({earlier}))"""
