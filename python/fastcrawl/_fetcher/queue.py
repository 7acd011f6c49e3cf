"""The FetchQueue: decides which of a Fetcher's leased requests may be sent next, and when.

A domain that must wait stays in this queue, so it never holds a worker.
"""

import functools
import heapq
import itertools
import logging
import math
import random
from collections import deque
from collections.abc import Callable

from fastcrawl._fetcher.address_connections import AddressConnections
from fastcrawl._fetcher.concurrency import ConcurrencyLimits
from fastcrawl._fetcher.outbox import Outbox
from fastcrawl._fetcher.outcome import DownloadOutcome, Unfinished, charge_bucket
from fastcrawl._fetcher.slots import ActiveLease, DnsLookup, DomainSlot, Download, SendOnceLeases
from fastcrawl._model import SCHEDULER
from fastcrawl._model.lease import (
    MAX_WAIT_IN_FETCHER,
    Heartbeat,
    Pause,
    Reachability,
    SubrequestDelayed,
    SubrequestWanted,
    with_their_one_attempt,
)
from fastcrawl._model.reasons import SkipReason, WaitReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Failure, LeaseEnd, Retry, Skip
from fastcrawl._model.steering import Steering
from fastcrawl._politeness.address_limiter import AddressGrant
from fastcrawl._politeness.politeness import address_limit
from fastcrawl._politeness.rate_limiter import Permit
from fastcrawl._settings import Settings

REDIS_RETRY_DELAY = 2 * MAX_WAIT_IN_FETCHER
MAX_HELD_BYTES = 32_000_000
"""While the stages hold pages of this size, only their sub-requests are downloaded."""
HELD_RETRY_DELAY = MAX_WAIT_IN_FETCHER + 1

log = logging.getLogger("fastcrawl.fetcher")


class FetchQueue:
    """The leases of one Fetcher, by domain. It has no threads, and is given the time."""

    def __init__(
        self,
        name: str,
        number: int,
        settings: Settings,
        cached_address: Callable[[str], str | None],
        rng: random.Random,
    ) -> None:
        """`cached_address` gives the address of a URL's server, if that is known without a DNS lookup."""
        # `settings.fetchers` counts the Fetchers on this node, and their numbers are consecutive.
        workers = settings.workers_per_fetcher()
        place = number % len(workers)
        self.concurrency = ConcurrencyLimits(workers[place])
        self.addresses = AddressConnections(name, functools.partial(address_limit, settings))
        self.outbox = Outbox(name, len(workers), uploads=bool(settings.archive))
        self._name = name
        self._number = number
        self._backoff = settings.backoff
        self._cached_address = cached_address
        self._rng = rng
        self._slots: dict[str, DomainSlot] = {}
        self._due: list[list[tuple[float, int, DomainSlot]]] = [[] for _ in Reachability]
        """For each reachability, a heap of the slots by the time of their next request."""
        self._busy_leases: dict[ActiveLease, None] = {}
        self._in_stages = 0
        self._tie_breaker = itertools.count()
        self._halted = False
        self._steering = Steering()
        self.is_paused = False
        """While it is set no job starts. The leases wait, and are given back when they expire."""
        self._unsent = 0
        self._held_bytes = 0
        self.on_subrequest_delayed: Callable[[SubrequestDelayed], None] = lambda _: None
        self._leases_to_send_once = SendOnceLeases()

    @property
    def next_job_at(self) -> float:
        if self.is_paused or self.outbox.is_full or self._in_stages >= self.concurrency.workers:
            return math.inf
        moment = math.inf
        for heap in self._due:
            if heap and heap[0][0] < moment:
                moment = heap[0][0]
        return moment

    @property
    def unfinished(self) -> int:
        """The number of requests that have been sent and have no result yet."""
        return self.concurrency.in_flight + self._in_stages

    @property
    def next_flush_at(self) -> float:
        return self.outbox.due_at(self._unsent, self.unfinished)

    @property
    def next_message_at(self) -> float:
        """When results or claims of connections should next be sent."""
        return min(self.next_flush_at, self.addresses.claims_due_at)

    def heartbeat(self, now: float) -> Heartbeat:
        utilization = self.concurrency.utilization(now)
        overdue = tuple(each.lease.id for each in self._busy_leases if now >= each.lease.good_until)
        workers = self.concurrency.workers
        return Heartbeat(self._number, self._name, now, utilization, workers, overdue_leases=overdue)

    def receive(self, messages: list[object], now: float) -> None:
        for message in messages:
            match message:
                case Permit():
                    self._accept(message, now)
                case AddressGrant():
                    self._wake(self.addresses.on_grant(message), now)
                case SubrequestDelayed():
                    self.on_subrequest_delayed(message)
                case Pause() if slot := self._slots.get(message.domain):
                    slot.bucket.pause_until(now + message.seconds)
                    self._give_back(slot, now)

    def accept_shared(self, permit: Permit, claimed: list[Request] | None, now: float) -> None:
        """Accepts a permit without the requests that other jobs have claimed in Redis.

        `claimed` is None if Redis did not answer, and then the whole lease goes back to the Scheduler.
        """
        lease = permit.lease
        if claimed is None:
            end = LeaseEnd(lease.id, wait=REDIS_RETRY_DELAY, wait_reason=WaitReason.REDIS)
            self.outbox.add(end._replace(never_sent=with_their_one_attempt(lease.requests)), now)
        for request in claimed or ():
            self.outbox.add(Skip(request, SkipReason.CLAIMED), now)
        left_out = {request.key for request in (lease.requests if claimed is None else claimed)}
        own = tuple(request for request in lease.requests if request.key not in left_out)
        self._accept(permit._replace(lease=lease._replace(requests=own)), now)

    def ask_for_subrequest(self, request: Request, crawl_delay: float, now: float) -> None:
        self.outbox.add_urgent(SCHEDULER, SubrequestWanted(self._name, now, request, crawl_delay))

    def take(self, now: float, room: int) -> list[Download | DnsLookup]:
        """Gives the jobs that are due, but no more than `room`. They must be started at once."""
        jobs: list[Download | DnsLookup] = []
        while len(jobs) < room and self.next_job_at <= now:
            answered, new, silent = self._due
            due_at, _, slot = heapq.heappop(self._first_due_heap(now) if new or silent else answered)
            if slot.due_at == due_at:
                slot.due_at = None
                if job := self._job_for(slot, now):
                    self.concurrency.acquire(job, now)
                    jobs.append(job)
        return jobs

    def resolved(self, lookup: DnsLookup, address: str, now: float) -> None:
        lookup.active.address = address
        lookup.slot.is_resolving = False
        self._wake([lookup.slot, *self.concurrency.release(lookup, now)], now)

    def finish(self, download: Download, outcome: DownloadOutcome, now: float) -> None:
        """Takes the outcome of a download, and frees its worker and its connection."""
        slot, active, result = download.slot, download.active, outcome.result
        woken = self.concurrency.release(download, now)
        if active.address:
            woken += self.addresses.release(active.address)
        if woken:
            self._wake(woken, now)
        slot.in_flight -= 1
        active.in_flight -= 1
        active.finished += 1
        active.was_answered |= outcome.was_answered
        self._pass_on(download, outcome, now)
        charge_bucket(
            slot.bucket, active.lease.limits, download.request, outcome, now, self._backoff, self._rng
        )
        if outcome.overloaded:
            pause = Pause(slot.domain, slot.bucket.paused_until - now)
            self.outbox.add_pause(slot.rate_limiter, pause, now)
            log.debug("backing off from %s for %.1fs: it asked us to slow down", pause.domain, pause.seconds)
        if not active.unsent:
            self._end_lease_if_done(slot, active, now)
        failure = result.failure if isinstance(result, Retry) else None
        if outcome.overloaded or (failure and (failure is Failure.DOUBTED or not failure.was_sent)):
            self._give_back(slot, now)
        self._schedule(slot, now)

    def resume(self, download: Download, held_bytes: int, outcome: DownloadOutcome, now: float) -> None:
        """Takes the next outcome of a download whose last one was `Unfinished`, with those `held_bytes`."""
        self._count_unfinished(download.active, held_bytes, -1)
        self._pass_on(download, outcome, now)
        self._end_lease_if_done(download.slot, download.active, now)

    def tick(self, now: float) -> None:
        """Gives back the leases that expired while every worker was busy, and forgets old slots."""
        self.concurrency.forget_empty_groups()
        self.addresses.tick()
        self._leases_to_send_once.forget_expired(now)
        for domain, slot in list(self._slots.items()):
            if slot.in_flight and now > slot.good_until:
                self.outbox.renew_loan(slot)
            if slot.leases:
                self._schedule(slot, now)
            elif not slot.in_flight and now > slot.good_until:
                del self._slots[domain]

    def halt(self, now: float) -> None:
        """Gives all unsent requests back. No download starts after this call."""
        self._halted = True
        for slot in self._slots.values():
            self._give_back(slot, now)

    def steer(self, steering: Steering, now: float) -> None:
        """Gives back each lease from before that Steering, also one that is still on its way here."""
        if steering.rate != self._steering.rate:
            for slot in self._slots.values():
                slot.bucket.drop_saved_tokens(now)
        self._steering = steering
        self._wake(list(self._slots.values()), now)

    def _pass_on(self, download: Download, outcome: DownloadOutcome, now: float) -> None:
        slot, active, result = download.slot, download.active, outcome.result
        for report in outcome.reports:
            self.outbox.add(report, now)
        if isinstance(result, Unfinished):
            self._count_unfinished(active, result.held_bytes, 1)
        elif isinstance(result, Request):
            if not active.unsent:
                slot.leases.appendleft(active)
            active.unsent.appendleft(result)
            self._unsent += 1
        elif download.request.kind is not Kind.RESOURCE:
            self.outbox.add(result, now)

    def _count_unfinished(self, active: ActiveLease, held_bytes: int, change: int) -> None:
        if held_bytes:
            active.held += change
            self._held_bytes += change * held_bytes
        else:
            active.in_stages += change
            self._in_stages += change

    def _accept(self, permit: Permit, now: float) -> None:
        lease = permit.lease
        slot = self._slots.get(lease.domain)
        if slot is None or slot.loan < permit.loan:
            if slot:
                self._give_back(slot, now)
            bucket = permit.bucket.shifted(now)
            if permit.serial > 1 or now >= lease.good_until:
                # A slot that is now forgotten may already have spent tokens of this loan.
                bucket.tokens = 0.0
                bucket.counted_at = bucket.last_ended_at = now
            slot = self._slots[lease.domain] = DomainSlot(
                lease.domain, permit.rate_limiter, permit.loan, bucket
            )
        elif (permit.loan, permit.serial) <= (slot.loan, slot.serial):
            return
        slot.serial = permit.serial
        slot.good_until = max(slot.good_until, lease.good_until)
        if not lease.requests:
            self.outbox.add(LeaseEnd(lease.id), now)
        elif lease.is_for_subrequest:
            # A stage is waiting for it, so it goes before the domain's pages.
            place = sum(each.lease.is_for_subrequest for each in slot.leases)
            slot.leases.insert(place, ActiveLease(lease, deque(lease.requests), now))
            self._unsent += 1
        elif lease.requests[0].retry or self._leases_to_send_once.is_first_arrival(lease, now):
            slot.leases.append(ActiveLease(lease, deque(lease.requests), now))
            self._unsent += len(lease.requests)
        self.outbox.keep_loan(slot)
        self._schedule(slot, now)

    def _first_due_heap(self, now: float) -> list[tuple[float, int, DomainSlot]]:
        heaps = map(self._due.__getitem__, self.concurrency.serving_order())
        return next(heap for heap in heaps if heap and heap[0][0] <= now)

    def _wake(self, slots: list[DomainSlot], now: float) -> None:
        for slot in slots:
            if slot.leases:
                self._schedule(slot, now)

    def _job_for(self, slot: DomainSlot, now: float) -> Download | DnsLookup | None:
        """Gives the next job of a slot that is due, or None if the slot must wait after all."""
        if self._ready_at(slot, now) > now:
            self._schedule(slot, now)
            return None
        active = slot.leases[0]
        reachability = active.lease.reachability
        # A slot that must wait here or below is scheduled again when a job ends, and at every tick.
        if reachability is not Reachability.ANSWERED and self.concurrency.exceeds_share(
            slot, reachability, now
        ):
            slot.wait_reason = WaitReason.WORKER
            return None
        if active.address is None:
            active.address = self._cached_address(active.unsent[0].url)
        if active.address is None:
            slot.is_resolving = True
            return DnsLookup(slot, active, active.unsent[0].url)
        if reason := self.concurrency.wait_reason(slot, len(self._slots), now):
            slot.wait_reason = reason
            return None
        if active.address and not self.addresses.try_to_acquire(active.address, slot, now):
            slot.wait_reason = WaitReason.ADDRESS
            return None
        return self._start(slot, active, now)

    def _start(self, slot: DomainSlot, active: ActiveLease, now: float) -> Download:
        is_first_contact = active.lease.reachability is Reachability.NEW and not active.was_answered
        is_quick_try = is_first_contact and len(self._slots) > self.concurrency.workers
        request = active.unsent.popleft()
        if request.kind is not Kind.RESOURCE:
            self._busy_leases[active] = None
        if not active.unsent:
            slot.leases.popleft()
        self._unsent -= 1
        slot.in_flight += 1
        active.in_flight += 1
        slot.bucket.last_sent_at = now
        if active.unsent and slot.in_flight >= active.lease.limits.share:
            slot.wait_reason = WaitReason.CONNECTIONS
        else:
            self._schedule(slot, now)
        return Download(slot, active, request, is_quick_try)

    def _ready_at(self, slot: DomainSlot, now: float) -> float:
        """When a slot may send its next request. Leases that cannot wait for that are given back."""
        while slot.leases and (self._halted or slot.leases[0].lease.is_void(now, self._steering.serial)):
            self._drop_first_lease(slot, now)
        while (
            self._held_bytes >= MAX_HELD_BYTES and slot.leases and not slot.leases[0].lease.is_for_subrequest
        ):
            self._drop_first_lease(slot, now)
        if not slot.leases or slot.is_resolving:
            return math.inf
        moment, reason = slot.bucket.ready_at(slot.leases[0].lease.limits, slot.in_flight)
        if moment > now:
            slot.wait_reason = reason
        if now + MAX_WAIT_IN_FETCHER < moment < math.inf:
            while slot.leases:
                self._drop_first_lease(slot, now)
            return math.inf
        return moment

    def _schedule(self, slot: DomainSlot, now: float) -> None:
        moment = max(now, self._ready_at(slot, now))
        if moment < (math.inf if slot.due_at is None else slot.due_at):
            slot.due_at = moment
            heapq.heappush(
                self._due[slot.leases[0].lease.reachability], (moment, next(self._tie_breaker), slot)
            )
        if not slot.leases and not slot.in_flight:
            self.outbox.return_loan(slot, now, is_missed=len(self._slots) < self.concurrency.workers)

    def _give_back(self, slot: DomainSlot, now: float) -> None:
        """Returns a slot's unsent requests to the Scheduler."""
        if slot.leases:
            while slot.leases:
                self._drop_first_lease(slot, now)
            self._schedule(slot, now)

    def _drop_first_lease(self, slot: DomainSlot, now: float) -> None:
        active = slot.leases.popleft()
        if active.lease.is_for_subrequest:
            moment, _ = slot.bucket.ready_at(active.lease.limits, in_flight=0)
            wait = max(0.0, moment - now - MAX_WAIT_IN_FETCHER / 2)
            self.on_subrequest_delayed(SubrequestDelayed(active.unsent[0].key, wait))
        self._unsent -= len(active.unsent)
        active.give_back_unsent()
        self._end_lease_if_done(slot, active, now)

    def _end_lease_if_done(self, slot: DomainSlot, active: ActiveLease, now: float) -> None:
        if active.unsent or active.in_flight or active.in_stages or active.lease.is_for_subrequest:
            return
        # A few pages that a stage holds must not keep the Scheduler from sending the next lease.
        if active.held and (active.has_reported_held or 2 * active.held > active.finished):
            return
        pages_per_second = None
        if not active.has_reported_held:
            elapsed = now - max(active.began_at, slot.last_lease_ended_at)
            slot.last_lease_ended_at = now
            pages_per_second = active.finished / max(elapsed, 1e-3) or None
        if active.held:
            active.has_reported_held = True
        else:
            self._busy_leases.pop(active, None)
        moment, reason = slot.bucket.ready_at(active.lease.limits, in_flight=0)
        if self._held_bytes >= MAX_HELD_BYTES:
            moment, reason = max((moment, reason), (now + HELD_RETRY_DELAY, WaitReason.BROWSER))
        end = active.end(
            pages_per_second, max(0.0, moment - now), reason if moment > now else slot.wait_reason
        )
        self.outbox.add(end, now)
