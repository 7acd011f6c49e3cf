"""Works out what an audit could not check, because the crawl did not see it, and how to get that."""

from collections.abc import Iterator

from fastcrawl._audit.checks.findings import Unchecked
from fastcrawl._audit.facts.database import Facts
from fastcrawl._audit.facts.schema import State
from fastcrawl._export.links import Verdict
from fastcrawl._model.reasons import Placeholder, SkipReason
from fastcrawl._model.text import counted

_WAS_NOT_REQUESTED = f"state IN ('{State.SKIPPED}', '{State.UNSEEN}')"
_REFUSED = f"""
    FROM unsuccessful JOIN records USING (id) WHERE id = final_id AND verdict = '{Verdict.UNVERIFIED}'"""
_XML_SEEDS = """
    SELECT url FROM pages WHERE click_depth = 0 AND NOT is_html AND status < 300
        AND (content_type LIKE '%xml' AND content_type NOT LIKE '%html%' OR url LIKE '%.xml.gz')
        AND url NOT IN (SELECT url FROM sitemaps)"""
"""A crawl keeps such a seed as a file, and does not follow its entries."""
_DEAD_ENDS = """
    FROM records JOIN urls USING (id)
    WHERE click_depth = 0 AND (placeholder IS NOT NULL OR nofollow OR NOT hops AND error IS NOT NULL
        OR status >= 400 AND status NOT IN (404, 410))"""
"""The start pages whose links the crawl may not have seen or followed."""


def knows_all_links(facts: Facts) -> bool:
    """Whether the crawl has followed the site's links to their end."""
    return facts.is_complete and not _count(facts, _DEAD_ENDS)


def unchecked(facts: Facts) -> Iterator[Unchecked]:
    yield from _in_pages(facts)
    yield from _in_targets(facts)
    if xml_seed := facts.db.execute(_XML_SEEDS).fetchone():
        yield Unchecked(
            f"the entries of the seed {xml_seed[0]}", "If it is a sitemap, give it with --sitemap."
        )
    elif not _count(facts, "FROM sitemaps WHERE failed OR urls"):
        yield Unchecked("sitemaps and orphans", "Crawl with --follow-sitemaps or --sitemap URL.")
    elif not facts.has_sitemap:
        yield Unchecked("the entries of some sitemaps", "Crawl anew, once every sitemap can be read.")
    if not knows_all_links(facts):
        remedy = "Crawl to the end, with no limit, from a start page whose links can be followed."
        yield Unchecked("orphans, deep pages and pages that the sitemap lacks", remedy)


def _in_pages(facts: Facts) -> Iterator[Unchecked]:
    """The pages of the site whose content is not known."""
    causes = {
        f"FROM records WHERE placeholder = '{Placeholder.SHELL}'": (
            "that scripts fill",
            "Crawl with --render.",
        ),
        f"FROM records WHERE placeholder = '{Placeholder.LOGIN}'": ("behind a login", "Crawl with --login."),
        _REFUSED: (
            "that refused the crawler",
            "Crawl with --login or a lower --rate, or ask the site's owner for access.",
        ),
        "FROM readable WHERE NOT is_html": ("with no stored body", "Crawl without --no-bodies."),
        f"FROM urls WHERE is_internal AND reason = '{SkipReason.ROBOTS}'": (
            "that robots.txt forbids",
            "If the site is yours, crawl with --ignore-robots.",
        ),
        f"FROM urls WHERE is_internal AND reason = '{SkipReason.OPTED_OUT}'": (
            "that the site refuses for the crawl's purpose",
            "Only its owner can change that.",
        ),
    }
    for source, (cause, remedy) in causes.items():
        if count := _count(facts, source):
            yield Unchecked(f"{counted(count, 'page')} {cause}", remedy)


def _in_targets(facts: Facts) -> Iterator[Unchecked]:
    """What the pages refer to, and the crawl has not requested."""
    if not facts.checks_links:
        named = "SELECT target_id FROM canonicals UNION SELECT target_id FROM hreflangs"
        sources = {
            "canonical or hreflang target": f"FROM urls WHERE {_WAS_NOT_REQUESTED} AND id IN ({named})",
            "link target": f"""FROM urls WHERE state = '{State.SKIPPED}' AND inlinks
                AND reason NOT IN ('{SkipReason.ROBOTS}', '{SkipReason.EXCLUDED}')
                AND reason != '{SkipReason.OPTED_OUT}'""",
        }
        for noun, source in sources.items():
            if count := _count(facts, source):
                what = f"{counted(count, noun)} that the crawl did not request"
                yield Unchecked(what, "Crawl with --check-links.")
    if not facts.has_assets:
        yield Unchecked("whether images, scripts and stylesheets exist", "Crawl with --assets.")


def _count(facts: Facts, source: str) -> int:
    return int(facts.db.execute(f"SELECT count(*) {source}").fetchone()[0])
