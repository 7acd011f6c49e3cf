"""Collects what a Fetcher has to send and decides when it leaves. A Ray call costs as much as a page."""

import math

from fastcrawl._fetcher.slots import DomainSlot
from fastcrawl._model import Outgoing
from fastcrawl._model.lease import UPLOAD_DELAY, Pause
from fastcrawl._model.result import ResultBatch
from fastcrawl._politeness.rate_limiter import LoanRenewal, LoanReturn

FLUSH_DELAY = 0.25
IDLE_FLUSH_DELAY = 0.02
"""A Fetcher that has no request left to send flushes sooner, since its results may bring it new ones."""
FLUSH_ITEMS = 512
FLUSH_BYTES = 4_000_000
UPLOAD_BYTES = 8_000_000
UNSENT_BYTES_OF_A_NODE = 48_000_000
"""No download starts while a Fetcher's share of this has yet to be archived and sent."""
MIN_UNSENT_BYTES = 12_000_000
"""The least share, and the share with a bucket, whose outage should soon stop the downloads."""


class Outbox:
    def __init__(self, fetcher: str, fetchers_on_node: int, *, uploads: bool) -> None:
        share = max(MIN_UNSENT_BYTES, UNSENT_BYTES_OF_A_NODE // fetchers_on_node)
        self._max_unsent_bytes = MIN_UNSENT_BYTES if uploads else share
        self._flush_bytes = UPLOAD_BYTES if uploads else FLUSH_BYTES
        self._flush_delay = UPLOAD_DELAY if uploads else FLUSH_DELAY
        self._fetcher = fetcher
        self._batch = ResultBatch()
        self._urgent: Outgoing = []
        self._loans_to_return: dict[DomainSlot, None] = {}
        self._oldest_at = math.inf
        self._is_awaited = False
        self._flushed_bytes = 0
        """The size of the results that have been flushed and not yet sent."""
        self.is_full = False

    def add(self, item: object, now: float) -> None:
        self._batch.add(item)
        self._oldest_at = min(self._oldest_at, now)
        self.is_full = self._batch.nbytes + self._flushed_bytes >= self._max_unsent_bytes

    def add_pause(self, rate_limiter: str, pause: Pause, now: float) -> None:
        """Reports a pause to the RateLimiter, which tells other Fetchers, and to the Store, to keep it."""
        self._urgent.append((rate_limiter, pause))
        self.add(pause, now)

    def add_urgent(self, receiver: str, message: object) -> None:
        self._urgent.append((receiver, message))

    def return_loan(self, slot: DomainSlot, now: float, *, is_missed: bool) -> None:
        """`is_missed` says that no other domain can use the workers, so that its results should go soon."""
        self._loans_to_return[slot] = None
        self._is_awaited |= is_missed and self._flush_delay == FLUSH_DELAY
        self._oldest_at = min(self._oldest_at, now)

    def renew_loan(self, slot: DomainSlot) -> None:
        self._urgent.append((slot.rate_limiter, LoanRenewal(slot.domain, self._fetcher, slot.loan)))

    def keep_loan(self, slot: DomainSlot) -> None:
        self._loans_to_return.pop(slot, None)

    def due_at(self, unsent: int, unfinished: int) -> float:
        """When to flush, given the numbers of requests that the Fetcher still has."""
        items = len(self._batch)
        is_last = items and not unsent and not unfinished
        if self._urgent or is_last or items >= FLUSH_ITEMS or self._batch.nbytes >= self._flush_bytes:
            return -math.inf
        return self._oldest_at + (self._flush_delay if unsent and not self._is_awaited else IDLE_FLUSH_DELAY)

    def flush(self, now: float) -> tuple[Outgoing, ResultBatch]:
        """Gives the messages for RateLimiters, and the results. Those count until `on_sent` is called."""
        outgoing, self._urgent = self._urgent, []
        for slot in self._loans_to_return:
            returned = LoanReturn(
                slot.domain, self._fetcher, slot.loan, slot.serial, slot.bucket.shifted(-now)
            )
            outgoing.append((slot.rate_limiter, returned))
        batch, self._batch = self._batch, ResultBatch()
        self._flushed_bytes += batch.nbytes
        self._loans_to_return = {}
        self._oldest_at, self._is_awaited = math.inf, False
        return outgoing, batch

    def on_sent(self, batch: ResultBatch) -> None:
        self._flushed_bytes -= batch.nbytes
        self.is_full = self._batch.nbytes + self._flushed_bytes >= self._max_unsent_bytes
