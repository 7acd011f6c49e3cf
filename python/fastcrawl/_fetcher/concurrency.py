"""Shares a Fetcher's workers among domains, and limits its connections to each server address."""

import math
from collections import Counter
from collections.abc import Iterator

from fastcrawl._fetcher.slots import DomainSlot, Download
from fastcrawl._model.reasons import WaitReason

WORKERS_PER_SLOW_DOWNLOAD = 4
"""While fast domains have work, the slow ones together hold at most one worker in this many."""
FAST_WORK_WINDOW = 2.0
"""Fast domains count as having work for this long after one of them asked for a worker."""
_SLOW_DOMAINS = "slow"


class ConcurrencyLimits:
    """Downloads are counted in groups: one for each server address, and one for all slow domains."""

    def __init__(self, workers: int, per_address: int) -> None:
        self.workers = workers
        self._per_address = per_address
        self._in_group: Counter[str] = Counter()
        self._waiting: dict[str, dict[DomainSlot, None]] = {}
        """For each group that is full, the slots that wait for it, in order."""
        self._fast_work_at = -math.inf
        self.in_flight = 0
        self._measured_at = self._counted_at = -math.inf
        self._busy_seconds = 0.0

    def utilization(self, now: float) -> float:
        """The share of the workers' time that went to downloads since the last call."""
        self._count(0, now)
        share = self._busy_seconds / self.workers / max(now - self._measured_at, 1e-3)
        self._measured_at = now
        self._busy_seconds = 0.0
        return share

    def wait_reason(self, slot: DomainSlot, address: str, slot_count: int, now: float) -> WaitReason | None:
        """What a slot must still wait for when its token bucket allows a request."""
        # Any domain may stall next. So one gets more than its fair share of the workers only while half of
        # them are free, and only if it is too slow to reach its rate without them.
        if slot.in_flight * slot_count >= self.workers:
            needed = slot.bucket.throttle.latency * slot.leases[0].lease.limits.rate
            if 2 * self.in_flight >= self.workers or 2 * needed < slot.in_flight:
                return WaitReason.WORKER
        if not slot.bucket.throttle.is_slow:
            self._fast_work_at = now
        elif now - self._fast_work_at < FAST_WORK_WINDOW and self._slow_share_is_full():
            self._waiting.setdefault(_SLOW_DOMAINS, {})[slot] = None
            return WaitReason.WORKER
        # A domain that has an address to itself is limited only by its own number of connections.
        if address and self._in_group[address] >= max(self._per_address, slot.in_flight + 1):
            self._waiting.setdefault(address, {})[slot] = None
            return WaitReason.ADDRESS
        return None

    def acquire(self, download: Download, now: float) -> None:
        self._count(1, now)
        for group in _groups(download):
            self._in_group[group] += 1

    def release(self, download: Download, now: float) -> list[DomainSlot]:
        """Gives the slots that were waiting for what the download held."""
        self._count(-1, now)
        woken = []
        for group in _groups(download):
            self._in_group[group] -= 1
            waiting = self._waiting.get(group, {})
            while waiting:
                slot = next(iter(waiting))
                del waiting[slot]
                woken.append(slot)
                if slot.leases and self._in_group[group]:
                    break
            if not self._in_group[group]:
                del self._in_group[group]
                self._waiting.pop(group, None)
        return woken

    def _slow_share_is_full(self) -> bool:
        return self._in_group[_SLOW_DOMAINS] >= max(1, self.workers // WORKERS_PER_SLOW_DOWNLOAD)

    def _count(self, change: int, now: float) -> None:
        if self.in_flight:
            self._busy_seconds += self.in_flight * (now - self._counted_at)
        self.in_flight += change
        self._counted_at = now


def _groups(download: Download) -> Iterator[str]:
    if download.active.address:
        yield download.active.address
    if download.is_slow:
        yield _SLOW_DOMAINS
