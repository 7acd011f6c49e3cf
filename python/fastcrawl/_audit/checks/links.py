"""The checks of failed pages, links, redirects and the paths through a site."""

from fastcrawl._audit.checks.findings import Severity
from fastcrawl._audit.checks.query import QueryCheck
from fastcrawl._audit.facts.schema import Relation, State
from fastcrawl._export.links import Verdict
from fastcrawl._model.reasons import Placeholder

MAX_CLICK_DEPTH = 5

_WITH_OUTCOME = "broken.url || ' (' || outcome || ')'"
_LINKS_TO_BROKEN = f"""
    SELECT source_id, {_WITH_OUTCOME}, url FROM broken CROSS JOIN sources ON target_id = id
    WHERE NOT is_server_fault"""
_IS_ONLY_LINKED = f"""
    final_id NOT IN (
        SELECT final_id FROM broken WHERE sitemap IS NOT NULL
            OR id IN (SELECT target_id FROM canonicals UNION SELECT target_id FROM hreflangs)
            OR id IN (SELECT target_id FROM refs WHERE relation = '{Relation.ASSET}')
            OR id IN (SELECT id FROM records WHERE kind = 'asset'))"""
"""Whether no sitemap, canonical, hreflang or asset names a broken URL. Their checks would report it."""


class PageFailed(QueryCheck):
    name = "page_failed"
    title = "Pages that fail"
    severity = Severity.ERROR
    advice = "Restore the page. The server's log may show the cause."
    # A page that does not exist is the fault of the links to it, unless those are not known. If nothing links
    # to it any more, as after a recrawl, it is no fault.
    query = f"""
        SELECT id, outcome, '' FROM broken JOIN (SELECT id, inlinks, is_internal FROM urls) USING (id)
        WHERE id = final_id AND NOT is_loop AND {_IS_ONLY_LINKED} AND (is_server_fault OR NOT inlinks AND (
            id IN (SELECT final_id FROM urls WHERE is_seed)
            OR is_internal AND EXISTS (SELECT 1 FROM readable WHERE NOT is_html)))"""


class PageUnreadable(QueryCheck):
    name = "page_unreadable"
    title = "Pages that could not be read to the end"
    severity = Severity.WARNING
    advice = "See whether the page is too large, or the server cuts it off."
    query = """
        SELECT id, outcome(status, error), '' FROM urls JOIN records USING (id)
        WHERE status < 300 AND error IS NOT NULL AND content_type LIKE '%html%'
            AND id NOT IN (SELECT id FROM unsuccessful)"""


class LinkBroken(QueryCheck):
    name = "link_broken"
    title = "Broken links"
    severity = Severity.ERROR
    advice = "Correct or remove the link, or redirect its target to a page that exists."
    query = f"""
        {_LINKS_TO_BROKEN}
        UNION
        SELECT page_id, {_WITH_OUTCOME}, broken.url FROM broken JOIN refs ON target_id = id
        WHERE relation = '{Relation.REFRESH}' AND NOT is_server_fault
        UNION
        SELECT page_id, href || ' (not a URL)', href FROM refs
        WHERE relation = '{Relation.INVALID}'"""


class LinkUnverified(QueryCheck):
    name = "link_unverified"
    title = "Links whose target refused the crawler"
    severity = Severity.NOTICE
    advice = "Open the link in a browser, since the target may only need a login or bar crawlers."
    query = f"""
        SELECT source_id, url || ' (' || outcome || ')', url
        FROM unsuccessful CROSS JOIN sources ON target_id = id
        WHERE verdict = '{Verdict.UNVERIFIED}'"""


class AnchorBroken(QueryCheck):
    name = "anchor_broken"
    title = "Links to a missing anchor"
    severity = Severity.WARNING
    advice = "Correct the part after #, or give that id to an element of the target."
    query = f"SELECT DISTINCT page_id, url, url FROM refs WHERE relation = '{Relation.MISSING_ANCHOR}'"


class AssetBroken(QueryCheck):
    name = "asset_broken"
    title = "Broken images, scripts and stylesheets"
    severity = Severity.ERROR
    advice = "Restore the file, or correct its address in the page."
    # A job without bodies knows only the first page that named a file.
    query = f"""
        SELECT page_id, {_WITH_OUTCOME}, broken.url FROM broken JOIN refs ON target_id = id
        WHERE relation = '{Relation.ASSET}'
        UNION
        SELECT readable.id, {_WITH_OUTCOME}, broken.url
        FROM broken JOIN records USING (id) JOIN readable ON readable.url = referrer
        WHERE kind = 'asset' AND NOT readable.is_html
        EXCEPT {_LINKS_TO_BROKEN}"""


class RedirectLoop(QueryCheck):
    name = "redirect_loop"
    title = "Redirect loops"
    severity = Severity.ERROR
    advice = "Change the redirect so that it ends at a page."
    query = f"""
        SELECT id, 'redirects to ' || location, '' FROM urls
        WHERE id IN (SELECT id FROM broken WHERE is_loop AND is_server_fault) AND {_IS_ONLY_LINKED}
            AND (is_seed OR id IN (SELECT target_id FROM packed_sources))"""


class RedirectChain(QueryCheck):
    name = "redirect_chain"
    title = "Redirect chains"
    severity = Severity.WARNING
    advice = "Redirect straight to the last address."
    query = """
        SELECT urls.id, urls.hops || ' redirects, by ' || urls.location || ' to ' || final.url, ''
        FROM urls JOIN urls AS final ON final.id = urls.final_id
        WHERE urls.hops > 1 AND final.id != urls.id AND urls.is_internal AND final.is_internal
            AND urls.id NOT IN (SELECT location_id FROM urls WHERE hops AND is_internal AND location_id)"""


class LinkToRedirect(QueryCheck):
    name = "link_to_redirect"
    title = "Links to redirects"
    severity = Severity.NOTICE
    advice = "Link to the address at the end, unless the redirect is meant to change."
    # A redirect to another site or to a login form is what such a link is for.
    query = f"""
        SELECT source_id, urls.url || ' redirects (' || urls.status || ') to ' || final.url, urls.url
        FROM urls JOIN urls AS final ON final.id = urls.final_id CROSS JOIN sources ON target_id = urls.id
        WHERE final.id != urls.id AND urls.is_internal AND final.is_internal
            AND final.state != '{State.SKIPPED}' AND urls.id NOT IN (SELECT id FROM unsuccessful)
            AND NOT EXISTS (
                SELECT 1 FROM records
                WHERE id IN (urls.id, final.id) AND placeholder = '{Placeholder.LOGIN}')"""


class Orphan(QueryCheck):
    name = "orphan"
    title = "Pages that no path of links leads to"
    severity = Severity.WARNING
    advice = "Link to the page from a related one, or take it down."
    needs_all_links = True
    # A crawl from a sitemap may have no start page. Then only a page with no links to it is surely an orphan.
    # The canonical of a linked page is none, since visitors reach its content.
    query = """
        SELECT id, iif(inlinks, 'only other orphans link to it', 'no page links to it'), ''
        FROM candidates JOIN urls USING (id)
        WHERE click_depth IS NULL
            AND (NOT inlinks OR EXISTS (SELECT 1 FROM urls WHERE click_depth = 0 AND status < 300))
            AND id NOT IN (
                SELECT canonical.final_id FROM records JOIN urls USING (id)
                    JOIN urls AS canonical ON canonical.id = canonical_id
                WHERE canonical.final_id != records.id
                    AND (urls.inlinks OR urls.click_depth IS NOT NULL))"""


class PageDeep(QueryCheck):
    name = "page_deep"
    title = f"Pages over {MAX_CLICK_DEPTH} clicks from the start"
    severity = Severity.NOTICE
    advice = "If the page matters, link to it from a page nearer the start."
    needs_all_links = True
    query = f"""
        SELECT id, click_depth || ' clicks', '' FROM listable JOIN urls USING (id)
        WHERE click_depth > {MAX_CLICK_DEPTH}"""


CHECKS = (
    PageFailed, PageUnreadable, LinkBroken, LinkUnverified, AnchorBroken, AssetBroken, RedirectLoop,
    RedirectChain, LinkToRedirect, Orphan, PageDeep,
)  # fmt: skip
