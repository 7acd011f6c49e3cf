"""The Scheduler: applies what the Store has committed to the frontier, and leases what is next."""

import logging
import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import msgpack

from fastcrawl import _core
from fastcrawl._inputs.access import Access
from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.batch import Batch, Commits, Outcome, Poll
from fastcrawl._model.lease import FetcherLost, Heartbeat, SubrequestWanted
from fastcrawl._model.reasons import StopReason, WaitReason
from fastcrawl._model.request import Request
from fastcrawl._model.result import NewCookies, NewSecrets, Report
from fastcrawl._model.spelling import alias_key
from fastcrawl._model.steering import Steering
from fastcrawl._politeness.politeness import Politeness
from fastcrawl._scheduler import errbacks
from fastcrawl._scheduler.dispatcher import Dispatcher
from fastcrawl._scheduler.failing_sites import FailingSites
from fastcrawl._scheduler.frontier import Frontier, pack, unpack
from fastcrawl._scheduler.gates import GateContext, MakeGate
from fastcrawl._scheduler.leases import Leases, PageLimits
from fastcrawl._scheduler.network import NetworkWatch
from fastcrawl._scheduler.picker import RESULT_GRACE
from fastcrawl._scheduler.progress import DomainProgress, Outage, Progress, SeenStats, survey
from fastcrawl._scheduler.retries import RetryPolicy
from fastcrawl._scheduler.site import Site
from fastcrawl._scheduler.user_requests import LinkedFirst
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._scheduler.disk.storage import DiskStorage

POLL_INTERVAL = 1.0
MIN_ACTIVE_DOMAINS = 2048
ACTIVE_DOMAINS_PER_WORKER = 8
DOMAINS_SURVEYED_PER_SECOND = 5000
"""The progress of single domains is renewed less often if there are many, since that looks at each."""
_SERVED = (Outcome.FETCHED, Outcome.REDIRECTED)

log = logging.getLogger("fastcrawl.scheduler")


class Scheduler:
    """The owner of the seen set and the frontier. It takes messages and the time, and gives messages."""

    def __init__(
        self,
        settings: Settings,
        storage: "DiskStorage",
        rules: _core.Rules,
        *,
        epoch: int,
        now: float,
        recrawling: bool,
        gates: Sequence[MakeGate] = (),
        access: Access | None = None,
        min_lease_size: int = 1,
        poll_interval: float | None = None,
        max_active_domains: int | None = None,
    ) -> None:
        """Loads the state.

        `poll_interval` is given if the Store has work of its own to do at each poll. Unless
        `max_active_domains` is given, that number grows with the number of workers.
        """
        state = storage.state
        self._settings = settings
        self._storage = storage
        self._rules = rules
        self._grows_with_workers = max_active_domains is None
        usual_max = max(MIN_ACTIVE_DOMAINS, ACTIVE_DOMAINS_PER_WORKER * settings.workers)
        self._frontier = Frontier(storage.spill, max_active_domains or usual_max, state["frontier"])
        self._frontier.unpark_all()
        for origin, requests in reversed(state["leased"]):
            self._frontier.put_back(origin, map(unpack, requests))
        for domain in self._frontier.active.values():
            domain.active_since = now
        self._leases = Leases(epoch)
        self._limits = PageLimits(settings, self._leases, recrawling, state["records"])
        self._politeness = Politeness(settings)
        self._network = NetworkWatch(settings.give_up_after, self._free_at, state["reference_sites"])
        rng = random.Random(epoch)
        context = GateContext(settings, self._leases, FailingSites(settings, self._network, rng), rng)
        own_gates = [make_gate(context) for make_gate in gates]
        self._linked_first = LinkedFirst(self._leases, state["linked_first"])
        self._dispatcher = Dispatcher(
            context,
            own_gates,
            rules,
            self._frontier,
            self._limits,
            self._linked_first,
            access or Access(),
            min_lease_size,
        )
        self._fetchers = self._dispatcher.fetchers
        self._retries = RetryPolicy(context, self._frontier, own_gates)
        self._cursor: int = state["cursor"]
        """The number of the last batch that was applied."""
        self._known_head = 0
        self._earlier_seen_errors: float = state["errors"] - storage.seen.stats()[2]
        self._saved_at = now
        self._saved_records = self._limits.records
        self._is_saved = False
        """Whether nothing has happened since the last checkpoint."""
        self._revisits = 0
        self._survey: tuple[list[DomainProgress], Outage | None] = [], None
        self._next_survey_at = now
        self._seed_lines_left = 0
        self._last_poll: Poll | None = None
        self._polled_at = now
        self._poll_interval = poll_interval or POLL_INTERVAL
        self._always_polls = poll_interval is not None
        self._notice: str | None = None
        self._store_drained_at: int | None = None
        self.caught_up = False
        """Nothing is leased until the journal has been replayed, or finished pages would be fetched again."""
        self.halted = False

    @property
    def rate_limiters(self) -> list[str]:
        """The names of the RateLimiters that are in use."""
        return list(self._dispatcher.placement.own_rate_limiters.values())

    def receive(self, messages: list[object], now: float) -> Outgoing:
        outgoing = [each for message in messages for each in self._handle(message, now)]
        outgoing += self._linked_first.take_notes()
        if self._may_lease():
            outgoing += self._dispatcher.dispatch(now)
        is_behind = not self.caught_up or self._cursor < self._known_head
        poll = Poll(self._cursor, self._storage.oldest_cursor, self._is_idle(), self._must_stop(), is_behind)
        is_due = self._last_poll is None or now - self._polled_at >= self._poll_interval
        if is_due or (poll.idle and poll != self._last_poll):
            outgoing += self._send_poll(poll, now)
        return outgoing

    def tick(self, messages: list[object], now: float) -> Outgoing:
        """Takes back the leases that have expired, and then does what `receive` does."""
        for lease in self._leases.expired(now):
            log.debug("a lease of %s to %s has expired", lease.site.origin, lease.holder)
            self._retries.close(lease)
        return self.receive(messages, now)

    def next_tick_at(self, now: float) -> float:
        """When a `tick` next has something to do, unless a message comes first. It may be infinity.

        It leaves out what only makes up for a lost message, for which a tick every few seconds is enough.
        """
        moment = math.inf if self._is_saved else self._saved_at + self._settings.checkpoint_every
        if self._always_polls or self._seed_lines_left or not self.caught_up or self._is_idle():
            moment = min(moment, self._polled_at + self._poll_interval)
        if self._may_lease():
            moment = min(moment, self._dispatcher.next_dispatch_at(now))
        return moment

    def is_checkpoint_due(self, now: float) -> bool:
        return not self._is_saved and (
            now - self._saved_at >= self._settings.checkpoint_every
            or self._limits.records - self._saved_records >= self._settings.checkpoint_pages
        )

    def checkpoint(self, now: float) -> None:
        leased = [(lease.site.origin, list(map(pack, lease.requests.values()))) for lease in self._leases]
        self._storage.save(
            {
                "cursor": self._cursor,
                "records": self._limits.records,
                "leased": leased,
                "errors": self._seen_stats().expected_errors,
                "frontier": self._frontier.state(),
                "reference_sites": self._network.state(),
                "linked_first": self._linked_first.state(),
            }
        )
        self._is_saved = True
        self._saved_at = now
        self._saved_records = self._limits.records
        log.debug("wrote a checkpoint at %d records", self._saved_records)

    def close(self) -> None:
        self._storage.close()

    @property
    def stop_reason(self) -> StopReason | None:
        """Why the crawl is over. It is None until then."""
        if self._store_drained_at != max(self._cursor, self._known_head) or not self._is_idle():
            return None
        if not len(self._frontier) and not self._seed_lines_left:
            return StopReason.FINISHED
        if self._limits.is_job_full():
            return StopReason.MAX_PAGES
        if self._frontier.parked_urls[StopReason.PARKED] or self._network.has_given_up:
            return StopReason.PARKED
        return StopReason.MAX_PAGES_PER_DOMAIN

    def progress(self, now: float) -> Progress:
        if now >= self._next_survey_at or self.halted:
            self._survey = survey(self._frontier, self._network, now)
            self._next_survey_at = now + len(self._frontier.active) / DOMAINS_SURVEYED_PER_SECOND
        domains, outage = self._survey
        return Progress(
            records=self._limits.records,
            queued=len(self._frontier) + self._leases.request_count + self._seed_lines_left,
            seen=len(self._storage.seen),
            seen_stats=self._seen_stats(),
            parked_urls={reason: urls for reason, urls in self._frontier.parked_urls.items() if urls > 0},
            failed_sites=list(self._frontier.failed_sites),
            domains=domains,
            revisits=self._revisits,
            short_of_cpu="fetchers" if self._fetchers.is_cpu_bound else None,
            outage=outage,
            notice=self._notice,
        )

    def _free_at(self, domain: str, now: float) -> float:
        opens_at, _ = self._politeness.window(domain, now)
        return max(opens_at, self._frontier.domain(domain).not_before)

    def _seen_stats(self) -> SeenStats:
        nbytes, fill, errors = self._storage.seen.stats()
        kind = "exact" if fill is None else "bloom"
        return SeenStats(kind, nbytes, fill, max(0.0, self._earlier_seen_errors + errors))

    def _may_lease(self) -> bool:
        return self.caught_up and not self.halted and not self._network.has_given_up

    def _must_stop(self) -> bool:
        return self._limits.is_job_full() or self._network.has_given_up

    def _is_idle(self) -> bool:
        can_lease = self._frontier.has_work and not self._must_stop()
        return self.caught_up and not self._leases and not can_lease

    def _send_poll(self, poll: Poll, now: float) -> Outgoing:
        self._last_poll = poll
        self._polled_at = now
        return [(STORE, poll)]

    def _handle(self, message: object, now: float) -> Outgoing:
        match message:
            case Commits():
                return self._on_commits(message, now)
            case Heartbeat():
                self._fetchers.on_heartbeat(message)
                for lease in filter(None, map(self._leases.get, message.overdue_leases)):
                    lease.expires_at = max(lease.expires_at, now + RESULT_GRACE)
                if self._grows_with_workers:
                    wanted = ACTIVE_DOMAINS_PER_WORKER * message.workers * len(self._fetchers)
                    self._frontier.max_active = max(self._frontier.max_active, wanted)
            case SubrequestWanted():
                return [self._dispatcher.lease_subrequest(message, now)]
            case Steering():
                self._retries.steered_at = now
                return self._dispatcher.steer(message)
            case FetcherLost():
                self._is_saved = False
                self._fetchers.on_lost(message.fetcher)
                self._dispatcher.isolates_extractor |= message.had_hung
                for lease in reversed(list(self._leases)):
                    if lease.holder == message.fetcher:
                        self._retries.close(lease, crashed=message.is_dead)
                return [(name, message) for name in self.rate_limiters]
        return []

    def _on_commits(self, commits: Commits, now: float) -> Outgoing:
        if commits.head >= self._cursor:
            self._seed_lines_left = commits.seed_lines_left
        self._known_head = max(self._known_head, commits.head)
        if commits.notice is not None:
            self._notice = commits.notice or None
        if commits.batches or commits.reports:
            self._is_saved = False
        for batch in commits.batches:
            if batch.sequence == self._cursor + 1:
                self._apply(batch)
        for report in commits.reports:
            self._on_report(report, now)
        if self._cursor < commits.head:
            # The Store is asked only once for each cursor, or every repeated answer would cause another poll.
            if self._last_poll and self._last_poll.is_behind and self._last_poll.cursor == self._cursor:
                return []
            return self._send_poll(Poll(self._cursor, self._storage.oldest_cursor, idle=False), now)
        self.caught_up = True
        if commits.drained:
            self._store_drained_at = commits.head
        return []

    def _on_report(self, report: Report, now: float) -> None:
        if isinstance(report, NewCookies):
            self._dispatcher.cookies.add(report.domain, report.cookies)
        elif isinstance(report, NewSecrets):
            self._dispatcher.secrets.add(report.values)
            self._rules.note_credentials()
        elif lease := self._leases.get(report.lease):
            # Leases are fenced: a report about one that is closed, or is from an earlier run, is ignored.
            self._linked_first.on_report(lease, report)
            self._retries.on_report(lease, report, now)

    def _apply(self, batch: Batch) -> None:
        self._finish_requests(batch)
        for name in batch.removed:
            self._frontier.domain(name).records -= 1
        if self.caught_up:
            self._revisits += len(batch.removed)
        for origin, name, value in batch.notes:
            with self._frontier.site(origin) as site:
                site.notes = site.notes | {name: value}
        self._queue_requests(batch)
        for name, until in batch.pauses:
            domain = self._frontier.domain(name)
            domain.not_before = max(domain.not_before, until)
            domain.wait_reason = WaitReason.PAUSE
        self._cursor = batch.sequence
        self._limits.records = batch.records

    def _finish_requests(self, batch: Batch) -> None:
        """Takes the requests that a batch has results for out of their leases or queues."""
        keys = [key for key, _, _ in batch.done]
        self._linked_first.discard(keys)
        leased = self._leases.remove_requests(keys)
        served: defaultdict[Site, list[Request]] = defaultdict(list)
        for key, _, outcome in batch.done:
            if key not in leased:
                self._frontier.cancel(key)
                continue
            site, request = leased.pop(key)
            if outcome in _SERVED:
                served[site].append(request)
                if request.is_submission:
                    site.submissions.on_answer(request, outcome == Outcome.REDIRECTED)
        for site, requests in served.items():
            self._retries.on_pages_served(site, requests)
        records = Counter([domain for _, domain, outcome in batch.done if outcome != Outcome.SKIPPED])
        for domain, count in records.items():
            self._frontier.domain(domain).records += count

    def _queue_requests(self, batch: Batch) -> None:
        """Adds a batch's requeued requests, and those of its links that are new, to the frontier."""
        by_priority: defaultdict[int, defaultdict[str, list[bytes]]] = defaultdict(lambda: defaultdict(list))
        for request in batch.requeued:
            if request.is_seed and not request.hops and request.validators is None:
                # Someone who tries a seed again may just have changed the site's robots.txt.
                with self._frontier.site(_core.origin_of(request.url)) as site:
                    site.robots.expire()
            if not self._frontier.uncancel(request.key):
                if request.errback and self._is_for_errback(request):
                    continue
                by_priority[request.priority][_core.origin_of(request.url)].append(pack(request))
            elif not request.retry:
                # The request that has stayed in the queue may be that of a plain link.
                self._linked_first.add(request.key)
        packer = msgpack.Packer()
        for links in batch.links:
            if links.are_seeds:
                # A seed widens the scope, and so does a URL that it redirects to.
                for _, url in _core.unpack_links(links.packed):
                    self._rules.add_root(url)
                    if links.referrer:
                        self._dispatcher.local_seeds.add_redirect(links.referrer, url)
                    else:
                        self._dispatcher.local_seeds.add_seed(url)
            new, aliases, marks = self._storage.seen.admit(links.packed, self._rules)
            if marks:
                self._storage.log_seen(marks)
            priority = self._dispatcher.queue_priority(links)
            if new and links.options and links.options.errback:
                for origin, key, url in new:
                    if not self._is_for_errback(request := links.request(key, url)):
                        by_priority[priority][origin].append(pack(request))
            elif new:
                # These requests differ only in key and URL, so the other fields are prepared once.
                common = links.request(b"", "").to_stored()[2:]
                by_origin = by_priority[priority]
                for origin, key, url in new:
                    by_origin[origin].append(packer.pack((key, url, *common)))
            elif links.options and not links.options.retry and links.options.method == "GET" and not aliases:
                for key, _ in _core.unpack_links(links.packed):
                    self._linked_first.add(key)
            for twin, url in aliases:
                alias = links.request(alias_key(self._rules, twin, url), url)._replace(alias_of=twin)
                by_priority[priority][_core.origin_of(url)].append(pack(alias))
        for priority, by_origin in by_priority.items():
            for origin, requests in by_origin.items():
                self._frontier.add(origin, requests, priority)

    def _is_for_errback(self, request: Request) -> bool:
        """Queues a request for its errback, and gives True, if it has failed or its site is dead."""
        if request.known_failure:
            errbacks.queue(self._frontier, request)
            return True
        return errbacks.take_over_if_site_is_dead(self._frontier, _core.origin_of(request.url), request)
