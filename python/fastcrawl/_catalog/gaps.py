"""The read-only queries for what a job lacks. Partial indexes keep them quick in a job of any size."""

from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.schema import LOST_CAPTURE
from fastcrawl._catalog.sql import WAS_REFUSED, Tables
from fastcrawl._model.reasons import FOR_ANOTHER_JOB

LEADS_TO_LOGIN = "location IN (SELECT url FROM pages WHERE placeholder = 'login')"
NEEDS_LOGIN = "status IN (401, 403) OR placeholder = 'login'"
"""These are conditions for `Pages.delete_all`."""
MIN_SAME_LOGIN = 3
"""Short pages may each have a form to log in. They count as a login page only if so many read the same."""
MIN_LOST_FIELDS = 2

_IS_SPENT = "EXISTS (SELECT 1 FROM handovers WHERE handovers.key = pages.key AND sent_in IS NOT NULL)"
_FAILED = f"pages WHERE failed AND NOT {_IS_SPENT} AND NOT {WAS_REFUSED}"
_IS_CUT = "status IS NOT NULL AND ifnull(error, '') IN ('truncated', 'timeout')"
_IS_CERTIFICATE = "error IS 'tls' AND ifnull(cause, '') LIKE '%certificate%'"
_IS_OLD_TLS = "error IS 'tls' AND ifnull(cause, '') LIKE '%--legacy-tls%'"
_IS_PAGE = "kind IS NOT 'asset'"
_HAS_OWN_ITEM = """ifnull(extracted AND EXISTS (
        SELECT 1 FROM json_tree(data) WHERE type IN ('text', 'integer', 'real')
            AND atom NOT IN ('', 0, pages.url, ifnull(title, ''), status, ifnull(size, 0)))
    AND NOT EXISTS (SELECT 1 FROM json_tree(data) WHERE type = 'null' OR value IN ('', '[]')), 0)"""
"""The user's function has given an item with no empty value, and with more than any response has."""
HAS_FIELD = """data IS NOT NULL AND EXISTS (
    SELECT 1 FROM json_each(iif(data LIKE '[%', data, '[' || data || ']')) AS item,
        json_each(iif(item.type = 'object', item.value, '{}')) AS field
    WHERE field.key = ? AND field.type != 'null' AND NOT (field.type = 'array' AND field.value = '[]'))"""
_IS_SEED = "depth = 0 AND ifnull(kind, 'bare') = 'bare'"


class Gap(NamedTuple):
    urls: int
    example: str | None


class Failures(NamedTuple):
    """The failed requests that have one cause."""

    gap: Gap
    error: str | None = None
    is_certificate: bool = False
    is_asset: bool = False


class Lack(Enum):
    """The sets of URLs that `Gaps.of` counts. A request is spent if it may be sent only once, and was."""

    FAILED_AND_SPENT = f"pages WHERE failed AND {_IS_SPENT}"
    NOT_LOGGED_IN = f"{_FAILED} AND error = 'not_logged_in'"
    TOO_LARGE = f"{_FAILED} AND error IN ('too_large', 'page_too_large')"
    OLD_TLS = f"{_FAILED} AND {_IS_OLD_TLS}"
    REFUSED = f"pages WHERE status IN (401, 403) AND {_IS_PAGE}"
    PAYMENT_REQUIRED = "pages WHERE status = 402"
    EXTRACTOR_ERROR = f"pages WHERE extract_error IS NOT NULL AND NOT {_IS_SPENT}"
    EXTRACTOR_ERROR_AND_SPENT = f"pages WHERE extract_error IS NOT NULL AND {_IS_SPENT}"
    LOST_BODY = f"pages WHERE capture = {LOST_CAPTURE} AND NOT {_IS_SPENT}"
    LOST_BODY_AND_SPENT = f"pages WHERE capture = {LOST_CAPTURE} AND {_IS_SPENT}"
    SHELL = f"pages WHERE placeholder = 'shell' AND error IS NULL AND {_IS_PAGE} AND NOT {_HAS_OWN_ITEM}"
    """The pages that are empty without scripts. Those with an error or an item do not count."""
    PARTIAL = "pages WHERE placeholder = 'partial'"
    PRIVATE_ADDRESS = "skipped_urls WHERE reason = 'private_address'"
    SITE_DOWN = "skipped_urls WHERE reason = 'site_down' AND kind IS NOT 'check'"


class Gaps(Tables):
    def of(self, lack: Lack) -> Gap:
        return self._gap(lack.value)

    def failed(self) -> list[Failures]:
        """The failures that no `Lack` counts, apart from bodies that were cut short."""
        return self._failures(
            f"ifnull(error, '') NOT IN ('too_large', 'page_too_large', 'not_logged_in') "
            f"AND NOT ({_IS_CUT}) AND NOT ({_IS_OLD_TLS})"
        )

    def cut_bodies(self) -> list[Failures]:
        return self._failures(_IS_CUT)

    def left_out(self) -> dict[str, Gap]:
        """The records whose bodies were not downloaded, by media type."""
        query = (
            "SELECT content_type, count(*), url FROM pages "
            "WHERE body = 'content_type' AND content_type IS NOT NULL GROUP BY 1"
        )
        return {media_type: Gap(count, url) for media_type, count, url in self._rows(query)}

    def left_out_of_type(self, media_type: str) -> Iterator[tuple[bytes, str]]:
        """The key and the URL of each record of a media type whose body was not downloaded."""
        query = "SELECT id, key, url FROM pages WHERE id > ? AND body = 'content_type' AND content_type = ?"
        for rows in self._chunks(query, media_type):
            yield from ((key, url) for _, key, url in rows)

    def left_out_for_handlers(self) -> list[bytes]:
        """The keys of the records whose handlers have not been called, for lack of the body."""
        query = (
            "SELECT key FROM pages CROSS JOIN handovers USING (key) "
            "WHERE body = 'content_type' AND content_type IS NOT NULL AND handler IS NOT NULL"
        )
        return [key for (key,) in self._rows(query)]

    def logins(self, *, only_seeds: bool = False) -> Gap:
        """The URLs that gave the same login page as others did, or that redirect to a login."""
        forms = "pages WHERE placeholder = 'login' AND status < 300"
        repeated = f"SELECT substr(fingerprint, 1, 16) FROM {forms} GROUP BY 1 HAVING count(*) >= ?"
        found = f"""
            SELECT url, depth, kind FROM pages WHERE placeholder = 'login'
                AND (status >= 300 OR substr(fingerprint, 1, 16) IN ({repeated}))
            UNION SELECT url, depth, kind FROM pages WHERE location IN (SELECT url FROM {forms})"""
        return self._gap(f"({found}) WHERE {_IS_SEED if only_seeds else 1}", MIN_SAME_LOGIN)

    def skipped_seeds(self, reason: str) -> Gap:
        """The seeds that were skipped for a reason. A URL that a seed redirects to counts as a seed."""
        return self._gap(f"skipped_urls WHERE {_IS_SEED} AND reason = ?", reason)

    def nofollow_links(self, *, of_whole_pages: bool) -> Iterator[tuple[str, str]]:
        """The seed and the URL of each link of a seed that was skipped as nofollow."""
        query = "SELECT referrer, url FROM skipped_urls WHERE reason = 'nofollow' AND depth = 1"
        if not self._row(query):
            return iter(())
        if of_whole_pages:
            query += f" AND referrer IN (SELECT url FROM pages WHERE nofollow AND {_IS_SEED})"
        return self._db.execute(query)

    def has_followed_a_link(self) -> bool:
        return bool(self._row(f"SELECT 1 FROM pages WHERE (depth > 0 OR kind = 'listed') AND {_IS_PAGE}"))

    def failed_sitemaps(self) -> list[Failures]:
        """The sitemaps that have failed. One that the site does not have gets the error `not_a_sitemap`."""
        query = (
            f"SELECT count(*), min(url), iif(status IN (404, 410), 'not_a_sitemap', error), "
            f"{_IS_CERTIFICATE} FROM sitemaps WHERE failed GROUP BY 3, 4"
        )
        return [Failures(Gap(count, url), *cause) for count, url, *cause in self._rows(query)]

    def skipped_sitemaps(self) -> dict[str, Gap]:
        """The skipped sitemaps, by reason. One that another job fetches is not missing from this one."""
        query = (
            "SELECT reason, count(*), min(url) FROM skipped_urls WHERE depth = 0 AND kind = 'sitemap' "
            "AND reason NOT IN ('site_down', ?) GROUP BY 1"
        )
        return {reason: Gap(count, url) for reason, count, url in self._rows(query, FOR_ANOTHER_JOB)}

    def out_of_scope_redirects(self) -> list[tuple[str, str]]:
        """Each seed that redirected out of its prefix, and the target, unless that has become a seed."""
        is_root = "SELECT 1 FROM roots WHERE site = ? AND folder = ?"
        rows = self._rows("SELECT seed, target FROM strays")
        return [(seed, target) for seed, target in rows if not self._row(is_root, *_core.root_of(target))]

    def visits(self, outcome: str) -> Gap:
        """The visits of the last recrawl that left a page's earlier record as it was."""
        is_kept = "url NOT IN (SELECT url FROM pages WHERE failed)"
        return self._gap(f"visits WHERE outcome = ? AND {is_kept}", outcome)

    def has_field(self, name: str) -> bool:
        """Whether any item has a value of this name. The search ends at the first."""
        return bool(self._row(f"SELECT 1 FROM pages WHERE {HAS_FIELD} LIMIT 1", name))

    def lost_fields(self, since: str) -> dict[str, Gap]:
        """The fields that one recrawl has not found on at least half of the pages that had them.

        Losses before `since`, when the extraction last changed, do not count.
        """
        losses = """
            SELECT name, at, count(*), min(url) FROM lost_fields CROSS JOIN pages USING (key)
            WHERE at >= ? AND status BETWEEN 200 AND 299 GROUP BY 1, 2 HAVING count(*) >= ? ORDER BY 3"""
        kept = f"SELECT count(*) FROM (SELECT 1 FROM pages WHERE fetched_at >= ? AND {HAS_FIELD} LIMIT ?)"
        return {
            name: Gap(count, url)
            for name, at, count, url in self._rows(losses, since, MIN_LOST_FIELDS)
            if self._value(kept, at, name, count + 1) <= count
        }

    def _failures(self, condition: str) -> list[Failures]:
        query = (
            f"SELECT count(*), min(url), error, {_IS_CERTIFICATE}, kind IS 'asset' "
            f"FROM {_FAILED} AND {condition} GROUP BY 3, 4, 5"
        )
        return [Failures(Gap(count, url), *cause) for count, url, *cause in self._rows(query)]

    def _gap(self, source: str, *values: object) -> Gap:
        return Gap(*self._row(f"SELECT count(*), min(url) FROM {source}", *values))
