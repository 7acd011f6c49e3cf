"""Link admission: each link that is found is either passed on to the Scheduler or recorded as skipped."""

import itertools
from collections import deque
from collections.abc import Iterable, Sequence
from typing import Protocol

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.skipped import RefusedLink, SkippedUrl, all_refused
from fastcrawl._model.batch import Batch, Links, PageLinks
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import MAX_REDIRECTS, Kind
from fastcrawl._model.request_options import PLAIN
from fastcrawl._model.result import Result
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import distance_refusal, refusal
from fastcrawl._store.admission.aliases import AliasJudge, Spellings
from fastcrawl._store.admission.removed import RemovedUrls
from fastcrawl._store.admission.traps import Traps
from fastcrawl._store.budgets import USUAL

CHECKED_REASONS = (
    SkipReason.OUT_OF_SCOPE,
    SkipReason.NOT_INCLUDED,
    SkipReason.MAX_DEPTH,
    SkipReason.NO_FOLLOW,
    SkipReason.NOT_IN_LIST,
    SkipReason.NOFOLLOW,
)
"""--check-links requests the target of a link that was skipped for one of these reasons."""
_PLAIN_LINKS = Links(packed=b"", depth=1, referrer=None)


def rules_with_scope(catalog: Catalog, settings: Settings) -> _core.Rules:
    """The job's rules, with the scope that its seeds have opened."""
    rules = settings.rules()
    for url in catalog.scope.root_urls(one_per_host=settings.scope != "prefix"):
        rules.add_root(url)
    return rules


class LinkRouter(Protocol):
    """Decides where admitted links go, in a job that is one of several which share a crawl."""

    def route(self, links: Links, batch: Batch) -> tuple[bytes, list[RefusedLink]]:
        """Forwards the links of other jobs. Returns this job's own, and those that cannot be forwarded."""

    def share_root(self, url: str, batch: Batch) -> None:
        """Tells the other jobs of a URL that has widened the scope."""


class LinkAdmission:
    """Judges links within the caller's transaction, and adds those that it admits to the given batch."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        recent_links: int = USUAL.recent_links,
        router: LinkRouter | None = None,
    ) -> None:
        self._catalog = catalog
        self._settings = settings
        self.router = router
        self._cache_size = recent_links
        self.clear_caches()
        self.rules = rules_with_scope(catalog, settings)
        self._offsite_rules = settings.offsite_rules()
        self.removed = RemovedUrls.of(catalog)
        self.spellings = Spellings(catalog, self.rules)
        self.aliases = AliasJudge(catalog, settings, self.rules)
        self._traps = Traps(catalog, settings, self.rules)
        self._counter = catalog.out_of_scope.counter(self.rules, max_marks=3 * recent_links)
        has_sitemaps = settings.sitemap or settings.follow_sitemaps or catalog.meta.get("has_sitemaps", False)
        self.tracks_depths = bool(settings.max_depth is not None or has_sitemaps)
        """A sitemap may list a page that links have already led to, which lowers its depth to 0."""

    def widen_scope(self, urls: Iterable[str]) -> bool:
        """Takes seeds, or the URLs that they redirect to, into the scope. Gives whether it has grown."""
        distinct = {_core.root_of(url): url for url in urls if not self.removed.matches(url)}.values()
        self._catalog.scope.add_roots(distinct)
        if has_grown := sum(map(self.rules.add_root, distinct)) > 0:
            self._catalog.meta.set("scope_grew", True)
        return has_grown

    def follow_seed(self, url: str, batch: Batch) -> None:
        """Takes a URL that a seed has led to into the scope of the whole crawl."""
        if self.widen_scope([url]) and self.router:
            self.router.share_root(url, batch)

    def pass_on(self, links: Links, batch: Batch) -> None:
        """Queues links that need no more judging."""
        self._queue([self.removed.refuse_links(links)], batch)

    def admit_pages(self, pages: Sequence[PageLinks], batch: Batch) -> None:
        """Judges the plain links of many pages together."""
        if self.removed.patterns:
            pages = [
                (self.removed.refuse(packed), depth, url, referrer) for packed, depth, url, referrer in pages
            ]
        self._admit(pages, _PLAIN_LINKS, batch)

    def admit(self, links: Links, batch: Batch, *, is_growing: bool = False) -> None:
        """Judges links of any kind. `is_growing` says that their page is in a suspected trap."""
        links = self.removed.refuse_links(links)
        if links.kind.ignores_scope:
            self._admit_offsite(links, batch)
        else:
            self._admit([_as_page(links)], links, batch, is_growing)

    def before_commit(self) -> None:
        self._counter.update()

    def close(self) -> None:
        """Makes the count of skipped links exact. It makes a transaction of its own."""
        if self._counter.needs_merge:
            with self._catalog.transaction():
                self._counter.merge()

    def least_depth(self, result: Result) -> int:
        """Returns a page's depth. If depths are tracked it keeps its links, as theirs may yet be lowered."""
        if not self.tracks_depths:
            return result.request.depth
        return self._catalog.scope.keep_links(result.request, result.links, result.is_redirect)

    def reconsider(self, *, only_out_of_scope: bool) -> None:
        """Admits the skipped URLs that a wider scope or new settings now allow, and journals them."""
        catalog = self._catalog
        self.clear_caches()
        has_moved = self._move_links_now_in_scope()
        for chunk in catalog.skipped.reversible(only_out_of_scope=only_out_of_scope):
            batch = Batch()
            for skipped in chunk:
                request = skipped.request
                if reason := self._present_reason(skipped):
                    if reason != skipped.reason:
                        catalog.skipped.set_reason(request.key, reason)
                    continue
                catalog.skipped.delete(request.key)
                if skipped.was_queued:
                    batch.requeued.append(request)
                elif request.kind is Kind.SITEMAP:
                    packed = self.rules.pack([request.url], Kind.SITEMAP)
                    self.pass_on(Links(packed, 0, request.referrer, kind=Kind.SITEMAP), batch)
                else:
                    packed = self.rules.pack([request.url])
                    if catalog.request_options.get(request.key) or catalog.aliases.get(request.key):
                        packed = _core.with_key(packed, request.key)
                    is_growing = skipped.reason == SkipReason.TRAP_GROWTH
                    self.admit(Links.like(request, packed), batch, is_growing=is_growing)
            catalog.journal.append(batch)
        if catalog.request_options.has_errbacks():
            self._reconsider_recorded_refusals(only_out_of_scope)
        catalog.meta.set("scope_grew", False)
        if has_moved:
            self._counter.start_again()
        self._counter.update()

    def _reconsider_recorded_refusals(self, only_out_of_scope: bool) -> None:
        """Deletes the records of refused requests that may now be allowed, and queues those again."""
        for chunk in self._catalog.errbacks.recorded_refusals():
            batch = Batch()
            for refused in chunk:
                is_asked = refused.reason == SkipReason.OUT_OF_SCOPE or not only_out_of_scope
                if is_asked and not self._present_reason(refused):
                    self._catalog.pages.delete(refused.request.key)
                    batch.requeued.append(refused.request._replace(had_record=True))
                    batch.removed.append(_core.domain_of(refused.request.url))
            self._catalog.journal.append(batch)

    def _move_links_now_in_scope(self) -> bool:
        """Gives a row of its own to each link in `out_of_scope` that no longer has that reason."""

        def has_changed(url: str) -> bool:
            return not self._settings.follow or self.rules.refusal(url) != SkipReason.OUT_OF_SCOPE

        has_moved = False
        for links in self._catalog.out_of_scope.take(has_changed):
            has_moved, reason = True, SkipReason.OUT_OF_SCOPE.value
            self._refuse([(self.rules.key(url), url, reason, depth, page) for url, depth, page in links])
        return has_moved

    def clear_caches(self) -> None:
        """Forgets the recent links, so that each is judged again when it is next met."""
        self._filter = _core.LinkFilter(self._cache_size)
        self._offsite_filters = {
            kind: _core.LinkFilter(self._cache_size // 16) for kind in Kind if kind.ignores_scope
        }

    def _admit(self, pages: Sequence[PageLinks], like: Links, batch: Batch, is_growing: bool = False) -> None:
        """Judges links that have the kind, hops and options of `like`, and all that they bring nearer."""
        queued = self._judge(pages, like, batch, is_growing)
        if not self.tracks_depths:
            return
        waiting = deque(queued)
        while waiting:
            for nearer in self._links_now_nearer(waiting.popleft()):
                waiting += self._judge([_as_page(nearer)], nearer, batch, is_growing)

    def _judge(self, pages: Sequence[PageLinks], like: Links, batch: Batch, is_growing: bool) -> list[Links]:
        """Returns the links that this job queues."""
        settings = self._settings
        passed, refused = self._apply_rules(pages, like, is_growing)
        if not settings.follow or settings.paginate or settings.max_depth is not None:
            reasons = [(links, distance_refusal(settings, links.depth, links.kind)) for links in passed]
            passed = [links for links, reason in reasons if not reason]
            refused += [each for links, reason in reasons if reason for each in all_refused(links, reason)]
        refused = self._refuse(refused, like.kind)
        queued = self._queue(passed, batch)
        if settings.check_links and like.kind is not Kind.LISTED and (like.options or PLAIN).method == "GET":
            for (depth, page), group in itertools.groupby(refused, lambda link: link[3:]):
                urls = [url for key, url, reason, *_ in group if self._needs_check(key, url, reason)]
                self._queue_checks(urls, Links(b"", depth, page, like.hops), batch)
        return queued

    def _apply_rules(
        self, pages: Sequence[PageLinks], like: Links, is_growing: bool
    ) -> tuple[list[Links], list[RefusedLink]]:
        """Applies scope, filters and trap detection. Only a page's own links can be taken for a trap."""
        if like.kind is Kind.FOLLOWED or like.options:
            # An empty cache is used, because a plain link to the same page may just have passed.
            followed, refused, _ = _core.LinkFilter(1).judge(pages, self.rules)
        else:
            # Problems name the seeds that were skipped, and a link check looks up each target.
            packs = like.kind is Kind.PAGE and like.depth > 0 and not self._settings.check_links
            growing = range(len(pages)) if is_growing else self._traps.growing(pages)
            link_filter = self._filter
            if like.kind.is_in_list:
                # The shared cache learns of these links, but must not drop one that it has seen as plain.
                link_filter.judge(pages, self.rules)
                link_filter = _core.LinkFilter(1)
            followed, refused, out_of_scope = link_filter.judge(
                pages, self.rules, self._traps.detector, growing, packs
            )
            self._catalog.out_of_scope.add(out_of_scope)
            refused = self._traps.allow_suspects(pages, followed, refused)
            refused += self._traps.refuse_sessions(pages, followed)
        hops, kind, options = like.hops, like.kind, like.options
        passed = [
            Links(packed, depth, url, hops, kind, options)
            for packed, (_, depth, url, _) in zip(followed, pages, strict=True)
            if packed
        ]
        return passed, refused

    def _refuse(self, refused: list[RefusedLink], kind: Kind = Kind.PAGE) -> list[RefusedLink]:
        """Records links as skipped. Gives them with the keys that they have there."""
        if refused:
            refused = self.spellings.with_own_keys(refused)
            self._catalog.skipped.add_links(refused, kind)
        return refused

    def _queue(self, admitted: list[Links], batch: Batch) -> list[Links]:
        """Adds links to the batch, unless the router sends them elsewhere. Returns those that it adds."""
        if self.router:
            routes = [(links, *self.router.route(links, batch)) for links in admitted]
            for links, _, refused in routes:
                self._refuse(refused, links.kind)
            admitted = [links._replace(packed=own) for links, own, _ in routes]
        queued = [links for links in admitted if links.packed]
        batch.links += queued
        return queued

    def _admit_offsite(self, links: Links, batch: Batch) -> None:
        page = (links.packed, 0, None, None)
        (packed,), refused, _ = self._offsite_filters[links.kind].judge([page], self._offsite_rules)
        refused = [(key, url, reason, links.depth, links.referrer) for key, url, reason, *_ in refused]
        links = links._replace(packed=packed)
        if links.hops > MAX_REDIRECTS:
            refused += all_refused(links, SkipReason.TOO_NESTED)
        elif links.kind is Kind.CHECK:
            self._queue_checks([url for _, url in _core.unpack_links(packed)], links, batch)
        else:
            self._queue([links], batch)
        self._refuse(refused, links.kind)

    def _needs_check(self, key: bytes, url: str, reason: str) -> bool:
        return (
            reason in CHECKED_REASONS
            and (bool(self.rules.spelling(url)) or not self._catalog.scope.is_recorded_or_admitted(key))
            and self._offsite_rules.refusal(url) is None
        )

    def _queue_checks(self, urls: list[str], source: Links, batch: Batch) -> None:
        if urls:
            packed = self.rules.pack(urls, Kind.CHECK)
            batch.links.append(source._replace(packed=packed, kind=Kind.CHECK, options=None))

    def _links_now_nearer(self, links: Links) -> list[Links]:
        """The links of those recorded pages that have just turned out to be nearer to a seed."""
        keys, depth = [key for key, _ in _core.unpack_links(links.packed)], links.depth
        has_final_depths = self._settings.max_depth is None and not self._settings.check_links
        if links.kind is Kind.LISTED and not depth and has_final_depths:
            # Sitemaps list millions of URLs. One that no link has led to needs no row.
            keys = self._catalog.scope.met_below_seeds(keys)
        nearer = []
        for key in keys:
            if kept := self._catalog.scope.note_depth(key, depth):
                its_links, is_redirect = kept
                if (url := self._catalog.pages.lower_depth(key, depth)) and its_links:
                    nearer.append(Links(its_links, depth if is_redirect else depth + 1, url))
        return nearer

    def _present_reason(self, skipped: SkippedUrl) -> SkipReason | None:
        """robots.txt is not judged here, since the Scheduler does that before every request."""
        settings, reason = self._settings, skipped.reason
        if (
            (reason == SkipReason.NOFOLLOW and settings.obeys_nofollow)
            or (reason == SkipReason.TRAP_SESSION and settings.max_variants)
            or (reason == SkipReason.LOGOUT and settings.skip_logout is not False)
            or (reason == SkipReason.ACTION and not settings.follow_actions)
            or (reason == SkipReason.EXCLUDED and self.rules.is_excluded(skipped.request.url))
        ):
            return SkipReason(reason)
        return refusal(settings, self.rules, skipped.request)


def _as_page(links: Links) -> PageLinks:
    return links.packed, links.depth, links.referrer, ""
