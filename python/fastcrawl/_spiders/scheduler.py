"""Scrapy's scheduler, with a queue and a filter of duplicates that outlast the process."""

import hashlib
import heapq
import itertools

import scrapy
from scrapy.core.scheduler import Scheduler
from scrapy.dupefilters import RFPDupeFilter

from fastcrawl._spiders.ledger import Ledger
from fastcrawl._spiders.resuming import History
from fastcrawl._spiders.secrets import Concealed, Secrets
from fastcrawl._spiders.units import NO_PARENT, START, Unit, running_unit


class JobScheduler(Scheduler):
    """Replays go first, one at a time, so that a login is through before any other request is sent."""

    def begin(self, history: History, ledger: Ledger, secrets: Secrets) -> None:
        """Queues what earlier runs have left. It follows `open`."""
        self._history = history
        self._ledger = ledger
        self._secrets = secrets
        self._no_parent = Unit(NO_PARENT, NO_PARENT)
        self._units: dict[scrapy.Request, list[Unit]] = {}
        self._replays: list[tuple[int, int, Unit]] = []
        """A heap, in the order in which the requests were once finished."""
        self._order = itertools.count()
        self._replay: Unit | None = None
        self._has_dropped_known = False
        self.awaits_start = not history.is_empty
        """Whether the queue is held until `start` has made again what it made in an earlier run."""
        for unit in history.queue:
            self._push(unit)
        history.queue = []

    def enqueue_request(self, request: scrapy.Request) -> bool:
        parent, history = running_unit() or self._no_parent, self._history
        if parent.request is request and parent.goes_on:
            return self._enqueue_hop(parent, request)
        concealed = self._secrets.conceal(request)
        fingerprint = self._fingerprint(request, concealed)
        row = history.claim(parent, fingerprint)
        if not row and (parent.is_replay or concealed.has_password) and fingerprint not in history.seen:
            row = history.claim_similar(parent, request.method, concealed.url)
        if row:
            if unit := history.unit_to_run(row, parent, request):
                if not unit.is_replay:
                    self._ledger.queue(unit, request)
                self._push(unit)
            self._has_dropped_known |= parent is self._no_parent
            return unit is not None
        if parent.is_replay or self._is_duplicate(request, fingerprint):
            return False
        unit = self._ledger.new_unit(parent.id, fingerprint)
        if not request.dont_filter:
            unit.seen.append(fingerprint)
        self._ledger.queue(unit, request)
        self._push(unit)
        return True

    def next_unit(self) -> Unit | None:
        self._has_dropped_known = False
        if self._replay and not self._replay.has_ended:
            return None
        if self._replays:
            _, _, self._replay = heapq.heappop(self._replays)
            return self._replay
        if self.awaits_start or (request := self.next_request()) is None:
            return None
        units = self._units[request]
        if len(units) == 1:
            del self._units[request]
        return units.pop(0)

    @property
    def is_replaying(self) -> bool:
        return self.awaits_start or bool(self._replays) or bool(self._replay and not self._replay.has_ended)

    def stop_awaiting_start(self) -> None:
        if self.awaits_start:
            self.awaits_start = False
            for unit in (
                *self._history.take_stored_replays(START),
                *self._history.take_stored_replays(NO_PARENT),
            ):
                self._push(unit)

    def has_pending_requests(self) -> bool:
        # A handler of `spider_idle` that has only repeated what it did in an earlier run is called again.
        return bool(self._replays) or self._has_dropped_known or super().has_pending_requests()

    def _enqueue_hop(self, unit: Unit, request: scrapy.Request) -> bool:
        """Queues a unit again with the redirect or the retry that a middleware has made."""
        if unit.is_replay:
            self._replay = None
        elif not request.dont_filter:
            fingerprint = self._fingerprint(request, self._secrets.conceal(request))
            if self._is_duplicate(request, fingerprint):
                return False
            unit.seen_in_hops.append(fingerprint)
        unit.goes_on = False
        self._push(unit)
        return True

    def _push(self, unit: Unit) -> None:
        assert unit.request
        assert self.stats is not None
        if unit.is_replay:
            heapq.heappush(self._replays, (self._ledger.place_of(unit), next(self._order), unit))
            return
        self._units.setdefault(unit.request, []).append(unit)
        self._mqpush(unit.request)
        self.stats.inc_value("scheduler/enqueued/memory")
        self.stats.inc_value("scheduler/enqueued")

    def _is_duplicate(self, request: scrapy.Request, fingerprint: bytes) -> bool:
        if request.dont_filter:
            return False
        is_from_earlier_run = fingerprint in self._history.seen and isinstance(self.df, RFPDupeFilter)
        if not self.df.request_seen(request) and not is_from_earlier_run:
            return False
        self.df.log(request, self.spider)
        return True

    def _fingerprint(self, request: scrapy.Request, concealed: Concealed) -> bytes:
        """Scrapy's fingerprint, unless a password could be guessed from that."""
        if concealed.has_secret:
            return hashlib.sha256(f"{request.method} {concealed.url} ".encode() + concealed.body).digest()
        if isinstance(self.df, RFPDupeFilter):
            return self.df._fingerprint(request)
        assert self.crawler
        return self.crawler.request_fingerprinter.fingerprint(request)
