"""The table `skipped_urls`: the URLs that were met and not fetched, each with its reason.

The links of pages that are out of scope are in `out_of_scope` instead. The public view `skipped` has both.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._catalog.out_of_scope import OutOfScope
from fastcrawl._catalog.sql import OPTION_COLUMNS, ResultTable, Tables, request_from_row
from fastcrawl._model.batch import Links
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Skip

RefusedLink = tuple[bytes, str, str, int, str | None]
"""The key, the URL, the reason, the depth and the referrer."""

_SELECT = f"""
    SELECT id, reason, queued, detail, key, url, depth, referrer, kind, {OPTION_COLUMNS}
    FROM skipped_urls LEFT JOIN handovers USING (key)"""
_UPSERT = """
    INSERT INTO skipped_urls (key, url, reason, depth, referrer, kind, queued, detail)
    SELECT ?1, ?2, ?3, ?4, ?5, ?6, {queued}, {detail}
    WHERE NOT EXISTS (SELECT 1 FROM {results} WHERE key = ?1)
    ON CONFLICT DO UPDATE SET url = ?2, reason = ?3, depth = ?4, referrer = ?5, kind = ?6, queued = {queued},
        detail = {detail}
    WHERE NOT queued"""
# Of several refused links to one key, the one nearest to a seed is kept. A link that --paginate has picked
# comes before all others, and then one that only --max-depth stops.
_RANK = f"(ifnull({{}}, '') NOT IN ('{Kind.NEXT_PAGE}', '{Kind.ITEM}'), {{}} != 'max_depth', {{}})"
_ADD_LINK = (
    _UPSERT.format(queued=0, results="pages", detail="NULL")
    + f" AND {_RANK.format('?6', '?3', '?4')} < {_RANK.format('kind', 'reason', 'depth')}"
)


class SkippedUrl(NamedTuple):
    """A row of the table."""

    request: Request
    reason: str
    was_queued: bool
    """Whether it was refused only when its turn came. If so, its key is in the Scheduler's seen set."""
    detail: str | None = None
    """The line of the site's that decided, quoted."""


class Skipped(Tables):
    def get(self, key: bytes) -> SkippedUrl | None:
        row = self._row(f"{_SELECT} WHERE key = ?", key)
        return _from_row(row) if row else None

    def add_links(self, refused: list[RefusedLink], kind: Kind = Kind.PAGE) -> None:
        stored_kind = kind or None
        self._db.executemany(_ADD_LINK, [(*link, stored_kind) for link in refused])

    def add_queued(self, skip: Skip, results: ResultTable, *, was_queued: bool = True) -> bool:
        """Notes a request that the Scheduler has refused. Gives False if it has a result or such a note.

        An alias was not queued under the key that it has here.
        """
        request = skip.request
        values = request.key, request.url, skip.reason, request.depth, request.referrer, request.kind or None
        statement = _UPSERT.format(queued=int(was_queued), results=results.name, detail="?7")
        return self._write(statement, *values, skip.detail)

    def urls_with_account(self, keys: Sequence[bytes]) -> dict[bytes, tuple[str | None, ...]]:
        """For each key that has a record or a reason: its URL, and the one at which its page was found."""
        query = """
            SELECT key, url, NULL FROM skipped_urls WHERE key IN {} AND url != ''
            UNION ALL SELECT key, url, iif(status < 300, location, NULL) FROM pages WHERE key IN {}"""
        return {key: (url, location) for key, url, location in self._select_many(query, keys)}

    def move(self, key: bytes, new_key: bytes) -> None:
        """Gives a row another key, or drops it if that key already has an account."""
        statement = (
            "UPDATE OR IGNORE skipped_urls SET key = ?2 WHERE key = ?1 AND ?2 NOT IN (SELECT key FROM pages)"
        )
        self._write(statement, key, new_key)
        self.delete(key)

    def set_reason(self, key: bytes, reason: SkipReason) -> None:
        self._write("UPDATE skipped_urls SET reason = ?, detail = NULL WHERE key = ?", reason, key)

    def delete(self, key: bytes) -> None:
        self._write("DELETE FROM skipped_urls WHERE key = ?", key)

    def reversible(self, *, only_out_of_scope: bool) -> Iterator[list[SkippedUrl]]:
        """The URLs that other settings might allow, some at a time. Rows added meanwhile are left out."""
        which = "reason NOT IN ('invalid_url', 'not_http', 'too_nested', 'no_https', 'removed', 'alias')"
        if only_out_of_scope:
            which = "reason = 'out_of_scope' AND NOT queued"
        for rows in self._chunks(
            f"{_SELECT} WHERE id > ? AND id <= ? AND {which}", self._last_id("skipped_urls")
        ):
            yield [_from_row(row) for row in rows]

    def delete_as_down(self) -> Iterator[list[Request]]:
        """Deletes the URLs that were skipped because their site was down, and gives their requests."""
        for rows in self._chunks(f"{_SELECT} WHERE id > ? AND reason = 'site_down'"):
            requests = [_from_row(row).request for row in rows]
            for request in requests:
                self.delete(request.key)
            yield requests

    def first(self) -> SkippedUrl | None:
        """The first that is a valid URL, and was not replaced by its plain HTTP form."""
        row = self._row(
            f"{_SELECT} WHERE reason NOT IN ('invalid_url', 'no_https', 'removed') ORDER BY id LIMIT 1"
        )
        return _from_row(row) if row else None

    def least_out_of_scope_in(self, file_name: str) -> str | None:
        """The least URL that a file of this name links to and that is out of scope. It reads all of those."""
        query = "SELECT min(url) FROM skipped WHERE reason = 'out_of_scope' AND referrer GLOB '*/' || ?"
        url: str | None = self._value(query, file_name)
        return url

    def first_sitemaps(self, count: int) -> list[SkippedUrl]:
        return [
            _from_row(row) for row in self._rows(f"{_SELECT} WHERE kind = ? LIMIT ?", Kind.SITEMAP, count)
        ]

    def counts(self) -> dict[str, int]:
        """The number of URLs for each reason, the largest first."""
        counts = Counter(dict(self._rows("SELECT reason, urls FROM reasons")))
        counts[SkipReason.OUT_OF_SCOPE.value] += OutOfScope(self._db).count()
        return dict((+counts).most_common())


def all_refused(links: Links, reason: SkipReason) -> list[RefusedLink]:
    return [
        (key, url, reason.value, links.depth, links.referrer) for key, url in _core.unpack_links(links.packed)
    ]


def _from_row(row: tuple[Any, ...]) -> SkippedUrl:
    _, reason, queued, detail, *request = row
    return SkippedUrl(request_from_row(*request), reason, bool(queued), detail)
