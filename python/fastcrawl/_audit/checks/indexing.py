"""The checks of what a site tells search engines: canonicals, hreflang, sitemaps and noindex."""

from fastcrawl._audit.checks.findings import Severity
from fastcrawl._audit.checks.query import QueryCheck
from fastcrawl._audit.facts.schema import NotIndexable, Origin, Relation
from fastcrawl._export.links import Verdict

_NOT_BROKEN = "NOT IN (SELECT id FROM broken)"


class CanonicalMultiple(QueryCheck):
    name = "canonical_multiple"
    title = "Pages with different canonicals"
    severity = Severity.ERROR
    advice = "Keep one canonical, since search engines ignore those that disagree."
    query = """
        SELECT id, min(url) || ' and ' || max(url), '' FROM canonicals
        GROUP BY id HAVING count(DISTINCT url) > 1"""


class CanonicalBroken(QueryCheck):
    name = "canonical_broken"
    title = "Broken canonicals"
    severity = Severity.ERROR
    advice = "Point the canonical at a page that exists."
    query = """
        SELECT canonicals.id, canonicals.url || ' (' || ifnull(outcome, 'not a web address') || ')',
            canonicals.url
        FROM canonicals LEFT JOIN broken ON broken.id = target_id
        WHERE broken.id IS NOT NULL OR target_id IS NULL"""


class CanonicalToNoindex(QueryCheck):
    name = "canonical_to_noindex"
    title = "Canonicals to noindex pages"
    severity = Severity.ERROR
    advice = "Point the canonical at an indexable page, or neither of the two is indexed."
    query = """
        SELECT canonicals.id, canonicals.url, canonicals.url
        FROM canonicals JOIN records ON records.id = target_id WHERE noindex AND is_html"""


class CanonicalToRedirect(QueryCheck):
    name = "canonical_to_redirect"
    title = "Canonicals to redirects"
    severity = Severity.WARNING
    advice = "Point the canonical at the address where the redirect ends."
    query = f"""
        SELECT canonicals.id, canonicals.url || ' redirects to ' || location, canonicals.url
        FROM canonicals JOIN urls ON urls.id = target_id WHERE hops AND target_id {_NOT_BROKEN}"""


class CanonicalChain(QueryCheck):
    name = "canonical_chain"
    title = "Canonicals to pages with another canonical"
    severity = Severity.WARNING
    advice = "Point the canonical at a page that is its own canonical."
    query = f"""
        SELECT canonicals.id, canonicals.url || ' has the canonical ' || canonical, canonicals.url
        FROM canonicals JOIN records ON records.id = target_id
        WHERE target_id != canonicals.id AND not_indexable = '{NotIndexable.CANONICAL}'"""


class CanonicalInBody(QueryCheck):
    name = "canonical_in_body"
    title = "Canonicals outside the head"
    severity = Severity.WARNING
    advice = "Move the canonical into the head, before any element that belongs in the body."
    query = f"""
        SELECT page_id, min(href), '' FROM refs JOIN records ON records.id = page_id
        WHERE relation = '{Relation.CANONICAL}' AND origin = '{Origin.BODY}' AND NOT noindex
            AND page_id NOT IN (SELECT id FROM canonicals)
        GROUP BY page_id"""


class HreflangBroken(QueryCheck):
    name = "hreflang_broken"
    title = "Broken hreflang links"
    severity = Severity.ERROR
    advice = "Point the hreflang at a page that exists, or remove it."
    query = """
        SELECT DISTINCT hreflangs.id, hreflangs.url || ' (' || ifnull(outcome, 'not a web address') || ')',
            hreflangs.url
        FROM hreflangs LEFT JOIN broken ON broken.id = target_id
        WHERE broken.id IS NOT NULL OR target_id IS NULL"""


class HreflangInvalid(QueryCheck):
    name = "hreflang_invalid"
    title = "Invalid hreflang codes"
    severity = Severity.WARNING
    advice = "Give a language and at most a script and a region, as in de, en-GB or zh-Hant."
    query = """
        WITH codes AS MATERIALIZED (
            SELECT code, hreflang_mistake(code) AS mistake FROM hreflangs GROUP BY code)
        SELECT DISTINCT id, '"' || code || '": ' || mistake, code FROM hreflangs JOIN codes USING (code)
        WHERE mistake IS NOT NULL"""


class HreflangNotCanonical(QueryCheck):
    name = "hreflang_not_canonical"
    title = "Hreflang links to pages that are not indexed"
    severity = Severity.WARNING
    advice = "Point the hreflang at the canonical, indexable address of that version."
    query = f"""
        SELECT DISTINCT hreflangs.id, hreflangs.url || CASE WHEN hops THEN ' redirects to ' || location
            WHEN noindex THEN ' is noindex' ELSE ' has the canonical ' || canonical END, hreflangs.url
        FROM hreflangs JOIN urls ON urls.id = target_id LEFT JOIN records ON records.id = target_id
        WHERE target_id {_NOT_BROKEN}
            AND (hops AND lower(code) != 'x-default'
                OR not_indexable IN ('{NotIndexable.NOINDEX}', '{NotIndexable.CANONICAL}'))"""


class HreflangNoReturn(QueryCheck):
    name = "hreflang_no_return"
    title = "Pages without a return hreflang"
    severity = Severity.ERROR
    advice = "Add an hreflang back to the other page, or search engines ignore the pair."
    unless = (HreflangBroken,)
    # A link back that goes by a redirect or a canonical is left to `hreflang_not_canonical`. The link
    # back for a sitemap's entry may be in a sitemap that was not read.
    query = f"""
        WITH unreturned (source_id, target_id) AS (
            SELECT id, target_id FROM hreflangs
            WHERE target_id != id AND (origin != '{Origin.SITEMAP}' OR (SELECT has_sitemap FROM crawl))
            EXCEPT SELECT final_id, hreflangs.id FROM hreflangs JOIN urls ON urls.id = target_id
            EXCEPT SELECT canonical_id, hreflangs.id FROM hreflangs JOIN records ON records.id = target_id)
        SELECT target_id, 'it has no hreflang back to ' || urls.url, urls.url
        FROM unreturned JOIN urls ON urls.id = source_id JOIN readable ON readable.id = target_id
        WHERE is_html AND not_indexable IS NULL"""


class SitemapFailed(QueryCheck):
    name = "sitemap_failed"
    title = "Sitemaps that cannot be read"
    severity = Severity.ERROR
    advice = "Restore the sitemap, or stop naming it in robots.txt or the sitemap index."
    query = f"""
        SELECT url, outcome(status, error), '' FROM sitemaps
        WHERE failed AND (verdict(status, error) = '{Verdict.BROKEN}' OR error = 'not_a_sitemap')"""


class SitemapBroken(QueryCheck):
    name = "sitemap_broken"
    title = "Broken pages in the sitemap"
    severity = Severity.ERROR
    advice = "Restore the page, or take it out of the sitemap."
    query = "SELECT id, outcome || ', listed in ' || sitemap, '' FROM broken WHERE sitemap IS NOT NULL"


class SitemapNoindex(QueryCheck):
    name = "sitemap_noindex"
    title = "Noindex pages in the sitemap"
    severity = Severity.ERROR
    advice = "Remove the noindex, or take the page out of the sitemap."
    query = f"""
        SELECT id, 'listed in ' || sitemap, '' FROM urls JOIN records USING (id)
        WHERE sitemap IS NOT NULL AND not_indexable = '{NotIndexable.NOINDEX}'"""


class SitemapRedirect(QueryCheck):
    name = "sitemap_redirect"
    title = "Redirects in the sitemap"
    severity = Severity.WARNING
    advice = "List the address where the redirect ends."
    query = f"""
        SELECT id, 'it redirects to ' || location, '' FROM urls
        WHERE sitemap IS NOT NULL AND hops AND id {_NOT_BROKEN}"""


class SitemapNotCanonical(QueryCheck):
    name = "sitemap_not_canonical"
    title = "Pages in the sitemap with another canonical"
    severity = Severity.WARNING
    advice = "List the canonical address instead, or correct the canonical."
    unless = (CanonicalMultiple, CanonicalBroken, CanonicalToNoindex, CanonicalToRedirect)
    query = f"""
        SELECT id, 'its canonical is ' || canonical, '' FROM urls JOIN records USING (id)
        WHERE sitemap IS NOT NULL AND not_indexable = '{NotIndexable.CANONICAL}'"""


class SitemapLacksPage(QueryCheck):
    name = "sitemap_lacks_page"
    title = "Indexable pages that no sitemap lists"
    severity = Severity.NOTICE
    advice = "Add the page to the sitemap, or mark it noindex if it is not meant for search."
    needs_all_links = True
    # A page that is listed by a redirect or a copy is left to the two checks above. A job may hold several
    # sites, of which only some have a sitemap.
    query = """
        SELECT id, '', '' FROM listable JOIN urls USING (id)
        WHERE sitemap IS NULL AND (SELECT has_sitemap FROM crawl)
            AND origin_of(url) IN (SELECT origin_of(url) FROM urls WHERE sitemap IS NOT NULL)
            AND id NOT IN (
                SELECT ifnull(canonical_id, final_id) FROM urls LEFT JOIN records USING (id)
                WHERE sitemap IS NOT NULL)"""


class Noindex(QueryCheck):
    name = "noindex"
    title = "Pages that are marked noindex"
    severity = Severity.NOTICE
    advice = "Remove the noindex from any page that should be found by search."
    unless = (SitemapNoindex,)
    # A variant of another page, such as ?replytocom=3, is not meant to be found.
    query = f"""
        SELECT id, iif(robots_header LIKE '%noindex%', 'by the X-Robots-Tag header', ''), '' FROM records
        WHERE is_html AND not_indexable = '{NotIndexable.NOINDEX}' AND ifnull(canonical_id, id) = id"""


CHECKS = (
    CanonicalMultiple, CanonicalBroken, CanonicalToNoindex, CanonicalToRedirect, CanonicalChain,
    CanonicalInBody, HreflangBroken, HreflangInvalid, HreflangNotCanonical, HreflangNoReturn, SitemapFailed,
    SitemapBroken, SitemapNoindex, SitemapRedirect, SitemapNotCanonical, SitemapLacksPage, Noindex,
)  # fmt: skip
