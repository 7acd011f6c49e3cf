"""The base class of the audit's checks, and the temporary tables that their queries share."""

import sqlite3
from typing import ClassVar

from fastcrawl import _core
from fastcrawl._audit.checks.findings import Check
from fastcrawl._audit.checks.languages import hreflang_mistake
from fastcrawl._audit.checks.not_found import MAX_ERROR_PAGE_WORDS, says_not_found
from fastcrawl._audit.facts.schema import NotIndexable, Origin, Relation, State
from fastcrawl._audit.link_check.faults import outcome
from fastcrawl._export.links import Verdict, verdict
from fastcrawl._model.reasons import Placeholder

MIN_COPY_WORDS = 10
"""Pages with less text, such as those of a gallery, may have the same text without being copies."""
_IS_HTML_PAGE = """
    kind = 'page' AND status BETWEEN 200 AND 299 AND error IS NULL AND size IS NOT NULL
    AND (is_html OR content_type IN ('text/html', 'application/xhtml+xml'))"""
"""It also holds for a page whose body the job has not kept, of which little but the title is known."""


class QueryCheck(Check):
    """A check that is one query of `audit.sqlite`, in which the tables of `SHARED_TABLES` exist too."""

    query: ClassVar[str]
    """Its rows are the URL to mend, the detail and the target. A URL that is in `urls` is given by its id."""
    unless: ClassVar[tuple[type[Check], ...]] = ()
    """Earlier checks that may report the same fault. A page that one of them names is left out."""
    needs_all_links: ClassVar[bool] = False
    """Whether a page that the crawl has not read could make a finding false."""


SHARED_TABLES = {
    # The URLs that were requested and did not give a good answer at the end of their redirects.
    # A server fault is one of the site itself, which no change to a link would mend.
    "unsuccessful": f"""
        SELECT urls.id, urls.url, urls.final_id, urls.is_loop, urls.sitemap,
            iif(urls.is_loop, '{Verdict.BROKEN}', verdict(final.status, final.error)) AS verdict,
            iif(urls.is_loop, 'redirect loop', outcome(final.status, final.error)) AS outcome,
            final.is_internal AND (urls.is_loop OR ifnull(final.status, 0) NOT BETWEEN 400 AND 499)
                AS is_server_fault
        FROM urls JOIN urls AS final ON final.id = urls.final_id
        WHERE final.state IN ('{State.FETCHED}', '{State.CHECKED}') AND (urls.is_loop
            OR (final.status >= 400 OR final.error IS NOT NULL)
                AND verdict(final.status, final.error) != '{Verdict.OK}')""",
    "broken": f"SELECT * FROM unsuccessful WHERE verdict = '{Verdict.BROKEN}'",
    # The canonical links that a search engine would heed.
    "canonicals": f"""
        SELECT DISTINCT page_id AS id, ifnull(url, href) AS url, target_id
        FROM refs JOIN records ON records.id = page_id
        WHERE relation = '{Relation.CANONICAL}' AND origin != '{Origin.BODY}' AND NOT noindex""",
    # The hreflang links of indexable pages, but for those to a mobile app.
    "hreflangs": f"""
        SELECT DISTINCT page_id AS id, value AS code, origin, ifnull(url, href) AS url, target_id
        FROM refs JOIN records ON records.id = page_id
        WHERE relation = '{Relation.HREFLANG}' AND not_indexable IS NULL AND href NOT LIKE '%-app://%'""",
    # The pages of the site whose HTML the crawl has seen as a visitor does.
    "readable": f"""
        SELECT id, url, is_html, not_indexable, duplicate_of, text_hash, words,
            iif(words <= {MAX_ERROR_PAGE_WORDS}, says_not_found(title) OR says_not_found(h1), 0)
                AS is_soft_404
        FROM records JOIN urls USING (id)
        WHERE {_IS_HTML_PAGE} AND not_indexable IS NOT '{NotIndexable.TYPE}'
            AND ifnull(placeholder, '') NOT IN ('{Placeholder.SHELL}', '{Placeholder.LOGIN}')
            AND id NOT IN (
                SELECT page_id FROM refs WHERE relation = '{Relation.REFRESH}' AND target_id != page_id)""",
    # Of pages with the same text, the one with the shortest URL is the original, whichever was fetched first.
    # Pages that are declared to be for different languages or regions may well be the same.
    "candidates": f"""
        SELECT id, url, locale, first_value(url) OVER (PARTITION BY text, locale ORDER BY length(url), url)
            AS original
        FROM (
            SELECT page.id, page.url,
                (SELECT ifnull(min(code), '') FROM hreflangs WHERE id = page.id AND target_id = id) AS locale,
                iif(page.words < {MIN_COPY_WORDS}, page.id, coalesce((
                    SELECT ifnull(text_hash, id) FROM urls JOIN records USING (id)
                    WHERE urls.url = page.duplicate_of
                ), page.text_hash, page.id)) AS text
            FROM readable AS page
            WHERE not_indexable IS NULL AND NOT is_soft_404)""",
    # The pages that a search engine would list. Only their titles, descriptions and headings matter.
    "listable": """
        SELECT id, is_html, locale, title, description, h1_count, words
        FROM candidates JOIN records USING (id) WHERE url = original""",
}
"""The query of each table. Each has an index on `id`, and may use those before it."""


def prepare(db: sqlite3.Connection) -> None:
    """Makes the shared tables, and the SQL functions that the checks call."""
    db.create_function("origin_of", 1, _core.origin_of, deterministic=True)
    db.create_function("verdict", 2, verdict, deterministic=True)
    db.create_function("outcome", 2, outcome, deterministic=True)
    db.create_function("says_not_found", 1, says_not_found, deterministic=True)
    db.create_function("hreflang_mistake", 1, hreflang_mistake, deterministic=True)
    for name, query in SHARED_TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS temp.{name}")
        db.execute(f"CREATE TEMP TABLE {name} AS {query}")
        db.execute(f"CREATE INDEX temp.{name}_by_id ON {name} (id)")
