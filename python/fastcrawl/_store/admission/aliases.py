"""Judges aliases. An alias is a link that has the key of an earlier one, its twin, but another spelling.

A key leaves out a trailing slash and parameters such as `session`. Those are guesses, which each site can
refute. A few aliases of each site and guess are fetched as samples. If one differs from its twin, all are
fetched. What the user has asked for by name is always fetched. The Scheduler finds the aliases, since it has
the seen set.
"""

import re
from collections.abc import Iterable
from functools import cached_property

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.aliases import Alias, AliasState, Guess, Tally
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.skipped import RefusedLink, SkippedUrl
from fastcrawl._model.batch import Batch, Done, Links, Outcome
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result, Skip
from fastcrawl._model.spelling import is_spelt_as, own_key
from fastcrawl._settings import Settings

MIN_SAMPLES = 2
"""One is the first alias. The other is taken when nothing else is queued, so that there is a choice."""
ALIASES_PER_SAMPLE = 100
"""Beyond those, one in so many aliases is a sample."""

_TWIN_IS_ELSEWHERE = (SkipReason.CLAIMED, SkipReason.REMOVED)
"""A twin that was skipped for one of these reasons must not be fetched in another spelling either."""
_RANDOM_VALUE = re.compile(r"=[^&]{16}")


class AliasJudge:
    """Judges aliases within the caller's transaction, and adds those to fetch to the given batch."""

    def __init__(self, catalog: Catalog, settings: Settings, rules: _core.Rules) -> None:
        self._catalog = catalog
        self._aliases = catalog.aliases
        self._settings = settings
        self._rules = rules

    @cached_property
    def sample_keys(self) -> set[bytes]:
        """The keys of the samples. It keeps those that have been compared, since a result may come twice."""
        return {alias.key for alias in self._aliases.in_state(AliasState.SAMPLE)}

    def note(self, request: Request, batch: Batch) -> None:
        """Takes an alias from the Scheduler."""
        assert request.alias_of
        key = own_key(self._rules, request.alias_of, request.url)
        if self._aliases.add(request.key, key, request.alias_of, _core.origin_of(request.url)):
            batch.done.append(Done.of(request, Outcome.SKIPPED))
            skip = Skip(request._replace(key=key), SkipReason.ALIAS)
            self._catalog.skipped.add_queued(skip, self._catalog.results_of(request.kind), was_queued=False)

    def needs_review(self, *, is_drained: bool) -> bool:
        if self._aliases.has_any(AliasState.WAITING):
            return True
        return is_drained and bool(self._aliases.with_fewer_samples(MIN_SAMPLES))

    def review(self, batch: Batch, *, is_drained: bool) -> None:
        """Judges the aliases whose twins have ended. `is_drained` says that no more results will come."""
        for alias in self._aliases.in_state(AliasState.WAITING):
            self._judge(alias, batch, is_drained)
        if is_drained and not batch.links and not batch.requeued:
            for origin, guess in self._aliases.with_fewer_samples(MIN_SAMPLES):
                self._take_last_sample(origin, guess, batch)

    def set_apart(self, key: bytes, batch: Batch) -> None:
        """Fetches the alias with this key, if there is one, since the user has now asked for it by name."""
        if alias := self._aliases.get(key):
            self.sample_keys.discard(key)
            self._fetch(alias, AliasState.SETTLED, batch)

    def set_seeds_apart(self, urls: list[str], batch: Batch) -> None:
        """Fetches those seeds that an earlier run has met as aliases."""
        if self._aliases.has_any(AliasState.MERGED):
            for url in urls:
                if self._aliases.is_merged(key := own_key(self._rules, self._rules.key(url), url)):
                    self.set_apart(key, batch)

    def is_repeat(self, result: Result, batch: Batch) -> bool:
        """Whether a result is a sample that only repeats its twin. One that differs refutes a guess."""
        request = result.request
        if request.key not in self.sample_keys or not (alias := self._aliases.get(request.key)):
            return False
        if self._catalog.pages.has_failed(request.key) is not None:
            return False
        if (twin := self._catalog.pages.get(alias.twin)) and self._is_same_page(result, twin):
            self._aliases.update(alias._replace(guesses=Guess(0)), AliasState.MERGED)
            return True
        self._aliases.update(alias, AliasState.SETTLED)
        self._aliases.refute(alias.origin, alias.guesses)
        for other in self._aliases.merged_on(alias.origin, alias.guesses):
            self._fetch_unless_endless(other, batch)
        return False

    def on_skip(self, skip: Skip) -> None:
        """Gives up a sample that a rule has kept from being fetched, so that another is taken."""
        if skip.request.key in self.sample_keys and (alias := self._aliases.get(skip.request.key)):
            self.sample_keys.remove(alias.key)
            self._aliases.update(alias, AliasState.SETTLED)
            self._aliases.count(alias.origin, alias.guesses, aliases=-1, samples=-1)

    def _judge(self, alias: Alias, batch: Batch, is_drained: bool) -> None:
        catalog = self._catalog
        if not (skipped := self._skipped(alias)):
            self._aliases.update(alias, AliasState.SETTLED)
            return
        request = skipped.request
        twin_url = catalog.results_of(request.kind).url_of(alias.twin)
        twin = catalog.pages.get(alias.twin)
        if twin_url is None:
            skipped_twin = catalog.skipped.get(alias.twin)
            if skipped_twin and skipped_twin.was_queued:
                self._judge_by_skipped_twin(alias, request, skipped_twin, batch)
            elif is_drained:
                self._fetch(alias, AliasState.SETTLED, batch)
        elif is_spelt_as(self._rules, request.url, twin_url):
            # The seen set of a job from before format 8 does not know in which spelling it has met a key.
            self._forget(alias)
        elif twin and twin.is_success and is_spelt_as(self._rules, request.url, twin.location):
            self._aliases.update(alias, AliasState.SETTLED)
        elif not twin or self._is_asked_for(request):
            self._fetch(alias, AliasState.SETTLED, batch)
        else:
            alias = alias._replace(guesses=self._guesses(request.url, twin_url))
            tallies = [self._aliases.tally(alias.origin, guess) for guess in alias.guesses]
            if not twin.is_success or any(tally.is_refuted for tally in tallies):
                self._fetch_unless_endless(alias, batch)
                return
            self._aliases.update(alias, AliasState.MERGED)
            if not self._is_respelt_for_campaign(alias, request.url, twin_url):
                self._count_and_sample(alias, tallies, batch)

    def _judge_by_skipped_twin(self, alias: Alias, request: Request, twin: SkippedUrl, batch: Batch) -> None:
        if is_spelt_as(self._rules, request.url, twin.request.url):
            self._forget(alias)
        elif twin.reason in _TWIN_IS_ELSEWHERE and not self._is_asked_for(request):
            self._aliases.update(alias, AliasState.SETTLED)
        else:
            self._fetch(alias, AliasState.SETTLED, batch)

    def _count_and_sample(self, alias: Alias, tallies: list[Tally], batch: Batch) -> None:
        self._aliases.count(alias.origin, alias.guesses, aliases=1)
        if any(tally.aliases % ALIASES_PER_SAMPLE == 0 or not tally.samples for tally in tallies):
            self._sample(alias, batch)

    def _take_last_sample(self, origin: str, guess: Guess, batch: Batch) -> None:
        """Samples a short URL, the likeliest to differ: it is a section's, or has a small `session`."""
        if self._aliases.tally(origin, guess).samples >= MIN_SAMPLES:
            return
        for alias in self._aliases.shortest_merged(origin, guess):
            skipped, twin_url = self._skipped(alias), self._catalog.pages.url_of(alias.twin)
            if (
                skipped
                and twin_url
                and not self._is_respelt_for_campaign(alias, skipped.request.url, twin_url)
            ):
                self._sample(alias, batch)
                return

    def _sample(self, alias: Alias, batch: Batch) -> None:
        self._aliases.count(alias.origin, alias.guesses, samples=1)
        self.sample_keys.add(alias.key)
        self._fetch(alias, AliasState.SAMPLE, batch)

    def _fetch_unless_endless(self, alias: Alias, batch: Batch) -> None:
        """Fetches an alias, up to a limit for a site that puts a new session id into each response."""
        skipped = self._skipped(alias)
        if skipped and Guess.SESSION in alias.guesses and self._settings.max_variants:
            is_random = _RANDOM_VALUE.search(self._rules.spelling(skipped.request.url))
            family = f"sessions of {alias.origin if is_random else alias.twin.hex()}"
            if not self._catalog.scope.spend_allowance(family, self._settings.max_variants):
                self._aliases.update(alias, AliasState.SETTLED)
                self._catalog.skipped.set_reason(alias.key, SkipReason.TRAP_SESSION)
                return
        self._fetch(alias, AliasState.SETTLED, batch)

    def _fetch(self, alias: Alias, state: AliasState, batch: Batch) -> None:
        self._aliases.update(alias, state)
        if not (skipped := self._skipped(alias)):
            return
        request = skipped.request
        self._catalog.skipped.delete(alias.key)
        if skipped.was_queued:
            batch.requeued.append(request)
        else:
            packed = _core.with_key(self._rules.pack([request.url]), alias.key)
            batch.links.append(Links.like(request, packed))

    def _forget(self, alias: Alias) -> None:
        self._aliases.update(alias, AliasState.SETTLED)
        self._catalog.skipped.delete(alias.key)

    def _skipped(self, alias: Alias) -> SkippedUrl | None:
        skipped = self._catalog.skipped.get(alias.key)
        return skipped if skipped and skipped.reason == SkipReason.ALIAS else None

    def _is_asked_for(self, request: Request) -> bool:
        """Whether it is a seed, a link to check, or a request of the user's code."""
        return (
            request.is_seed
            or self._settings.check_links
            or self._catalog.request_options.get(request.key) is not None
            or request.kind is Kind.FOLLOWED
        )

    def _guesses(self, url: str, twin_url: str) -> Guess:
        slashes, _, sessions = self._rules.spelling(url).partition("?")
        twin_slashes, _, twin_sessions = self._rules.spelling(twin_url).partition("?")
        by_slash = Guess.SLASH if slashes != twin_slashes else Guess(0)
        return by_slash | Guess.SESSION if sessions != twin_sessions else by_slash

    def _is_respelt_for_campaign(self, alias: Alias, url: str, twin_url: str) -> bool:
        """Whether only a campaign's link differs in its slash. It is made by hand, and so is no sample."""
        return alias.guesses == Guess.SLASH and (_core.has_campaign(url) or _core.has_campaign(twin_url))

    def _is_same_page(self, sample: Result, twin: StoredPage) -> bool:
        if sample.is_redirect and sample.location:
            return is_spelt_as(self._rules, sample.location, twin.url, twin.location)
        if not sample.is_success or sample.title != twin.title:
            return False
        if twin.links_hash not in (None, _core.links_hash(sample.links)):
            return False
        if sample.fingerprint and twin.fingerprint:
            return sample.fingerprint[:16] == twin.fingerprint[:16]
        return any(sample.validators) and sample.validators == (twin.etag, twin.modified)


class Spellings:
    """Keeps the spellings of one key apart in the job's tables, such as `/a` and `/a/`."""

    def __init__(self, catalog: Catalog, rules: _core.Rules) -> None:
        self._catalog = catalog
        self._rules = rules

    def key_of_request(self, key: bytes, url: str) -> bytes:
        """The key for a request of the user's code, as far as the job knows which spelling has come first."""
        catalog, own = self._catalog, own_key(self._rules, key, url)
        if catalog.request_options.get(own):
            return own
        first_urls = catalog.skipped.urls_with_account([key]).get(key)
        if not first_urls and (stored_options := catalog.request_options.earlier(key)) and stored_options.url:
            first_urls = (stored_options.url,)
        return own if first_urls and not is_spelt_as(self._rules, url, *first_urls) else key

    def move_foreign_options(self, requests: Iterable[Request]) -> None:
        """Moves options that wait under the key of an ended request, but are for another spelling."""
        request_options = self._catalog.request_options
        by_key = {request.key: request for request in requests}
        for key, url in request_options.urls(list(by_key)):
            if not is_spelt_as(self._rules, url, by_key[key].url, by_key[key].redirected_to):
                request_options.move(key, own_key(self._rules, key, url))

    def with_own_keys(self, refused: list[RefusedLink]) -> list[RefusedLink]:
        """Gives its own key to each refused link whose key has a record or a reason in another spelling."""
        first_urls = self._catalog.skipped.urls_with_account([link[0] for link in refused])
        keyed = []
        for link in refused:
            key, url = link[:2]
            first = first_urls.setdefault(key, (url,))
            is_first = url in first or is_spelt_as(self._rules, url, *first)
            keyed.append(link if is_first else (own_key(self._rules, key, url), *link[1:]))
        return keyed

    def clear_refusal(self, request: Request) -> None:
        """Deletes the refusal of a request that now has a result. That of another spelling is kept."""
        skipped = self._catalog.skipped
        refused = skipped.get(request.key)
        if refused and refused.request.url and not is_spelt_as(self._rules, refused.request.url, request.url):
            skipped.move(request.key, own_key(self._rules, request.key, refused.request.url))
            skipped.delete(own_key(self._rules, request.key, request.url))
        else:
            skipped.delete(request.key)
