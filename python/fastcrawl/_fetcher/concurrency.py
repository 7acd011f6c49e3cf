"""Shares a Fetcher's workers among domains."""

import math
from collections import Counter

from fastcrawl._fetcher.slots import DnsLookup, DomainSlot, Download
from fastcrawl._model.lease import Reachability
from fastcrawl._model.reasons import WaitReason
from fastcrawl._politeness.token_bucket import SLOW_LATENCY

WORKERS_PER_SLOW_DOWNLOAD = 4
"""While fast domains have work, the slow ones together hold at most one worker in this many."""
FAST_WORK_WINDOW = 2.0
"""Fast domains count as having work for this long after one of them asked for a worker."""
WORKERS_PER_FIRST_CONTACT = 8
"""New domains go first until they hold one worker in this many. Silent ones hold no more than that."""
MAX_UNANSWERED_SHARE = 0.75
"""Domains that have never answered leave the rest of the workers to those that have."""
_SLOW_DOMAINS = "slow"
_UNANSWERED_DOMAINS = "unanswered"
_SILENT_DOMAINS = "silent"
_NEW_FIRST = (Reachability.NEW, Reachability.ANSWERED, Reachability.SILENT)
_ANSWERED_FIRST = tuple(Reachability)
_GROUPS = {
    Reachability.ANSWERED: (),
    Reachability.NEW: (_UNANSWERED_DOMAINS,),
    Reachability.SILENT: (_UNANSWERED_DOMAINS, _SILENT_DOMAINS),
}


class ConcurrencyLimits:
    """Limits the workers that three groups of jobs may hold: those of slow, unanswered and silent domains."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self._in_group: Counter[str] = Counter()
        self._waiting: dict[str, dict[DomainSlot, None]] = {}
        """For each group that is full, the slots that wait for it, in order."""
        self._fast_work_at = self._answered_work_at = self._all_busy_at = -math.inf
        self.in_flight = 0
        self._measured_at = -math.inf
        self._busy_seconds = 0.0
        """The sum of the downloads' ends minus the sum of their starts, since the last measurement."""

    def utilization(self, now: float) -> float:
        """The share of the workers' time that went to downloads since the last call."""
        busy_seconds = self._busy_seconds + self.in_flight * now
        share = busy_seconds / self.workers / max(now - self._measured_at, 1e-3)
        self._measured_at = now
        self._busy_seconds = -self.in_flight * now
        return share

    def serving_order(self) -> tuple[Reachability, ...]:
        new = self._in_group[_UNANSWERED_DOMAINS] - self._in_group[_SILENT_DOMAINS]
        return _NEW_FIRST if new * WORKERS_PER_FIRST_CONTACT < self.workers else _ANSWERED_FIRST

    def exceeds_share(self, slot: DomainSlot, reachability: Reachability, now: float) -> bool:
        """Whether a domain that has never answered must wait, because others like it hold enough workers."""
        most = max(1, int(self.workers * MAX_UNANSWERED_SHARE))
        if now - self._answered_work_at < FAST_WORK_WINDOW and self._in_group[_UNANSWERED_DOMAINS] >= most:
            self._waiting.setdefault(_UNANSWERED_DOMAINS, {})[slot] = None
            return True
        if reachability is Reachability.NEW:
            return False
        if now - self._all_busy_at < FAST_WORK_WINDOW:
            return True
        if now - self._fast_work_at < FAST_WORK_WINDOW:
            most = max(1, self.workers // WORKERS_PER_FIRST_CONTACT)
        if self._in_group[_SILENT_DOMAINS] >= most:
            self._waiting.setdefault(_SILENT_DOMAINS, {})[slot] = None
            return True
        return False

    def wait_reason(self, slot: DomainSlot, slot_count: int, now: float) -> WaitReason | None:
        """What a slot must still wait for when its token bucket allows a request."""
        lease, latency = slot.leases[0].lease, slot.bucket.throttle.latency
        if lease.reachability is Reachability.ANSWERED:
            self._answered_work_at = now
        # Any domain may stall next. So one gets more than its fair share of the workers only while half of
        # them are free, and only if it is too slow to reach its rate without them.
        has_its_share = slot.in_flight * slot_count >= self.workers
        if has_its_share and (
            2 * self.in_flight >= self.workers or 2 * latency * lease.limits.rate < slot.in_flight
        ):
            return WaitReason.WORKER
        if latency > SLOW_LATENCY:
            if now - self._fast_work_at < FAST_WORK_WINDOW and self._slow_share_is_full():
                self._waiting.setdefault(_SLOW_DOMAINS, {})[slot] = None
                return WaitReason.WORKER
        elif lease.reachability is not Reachability.SILENT:
            self._fast_work_at = now
        return None

    def acquire(self, job: Download | DnsLookup, now: float) -> None:
        reachability = job.active.lease.reachability
        job.groups = _GROUPS[reachability]
        if isinstance(job, Download):
            self.in_flight += 1
            self._busy_seconds -= now
            if job.slot.bucket.throttle.latency > SLOW_LATENCY:
                job.groups += (_SLOW_DOMAINS,)
        if self.in_flight >= self.workers and reachability is not Reachability.SILENT:
            self._all_busy_at = now
        for group in job.groups:
            self._in_group[group] += 1

    def release(self, job: Download | DnsLookup, now: float) -> list[DomainSlot]:
        """Gives the slots that were waiting for what the job held."""
        if isinstance(job, Download):
            self.in_flight -= 1
            self._busy_seconds += now
        woken = []
        for group in job.groups:
            self._in_group[group] -= 1
            waiting = self._waiting.get(group, {})
            # A slot that is woken may not be able to start, so an empty group wakes more than one.
            wanted = 1 if self._in_group[group] else self.workers
            while waiting and wanted:
                slot = next(iter(waiting))
                del waiting[slot]
                woken.append(slot)
                wanted -= 1 if slot.leases else 0
            if not self._in_group[group]:
                del self._in_group[group]
        return woken

    def forget_empty_groups(self) -> None:
        """Forgets who waits for a group with no job left. The caller must schedule all its slots again."""
        self._waiting = {group: slots for group, slots in self._waiting.items() if group in self._in_group}

    def _slow_share_is_full(self) -> bool:
        return self._in_group[_SLOW_DOMAINS] >= max(1, self.workers // WORKERS_PER_SLOW_DOWNLOAD)
