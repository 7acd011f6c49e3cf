"""Makes a spider's requests wait for their turn, under the same limits as those of any crawl."""

import asyncio
import math
import random
import time
from collections import deque
from dataclasses import dataclass, field

from fastcrawl._fetcher.outcome import DownloadOutcome, charge_bucket
from fastcrawl._model.lease import DomainLimits
from fastcrawl._model.reasons import WaitReason
from fastcrawl._model.request import Request
from fastcrawl._politeness.politeness import Politeness, address_limit
from fastcrawl._politeness.token_bucket import TokenBucket
from fastcrawl._scheduler.progress import DomainProgress
from fastcrawl._settings import Settings


@dataclass(slots=True, eq=False)
class Domain:
    name: str
    bucket: TokenBucket
    limits: DomainLimits
    crawl_delay: float = 0.0
    """The longest delay that a robots.txt of the domain has asked for."""
    spider_delay: float = 0.0
    in_flight: int = 0
    pages: int = 0
    waiting: "deque[asyncio.Future[None]]" = field(default_factory=deque)
    wait_reason: WaitReason = WaitReason.NONE
    timer: asyncio.TimerHandle | None = None


class Turns:
    """The token buckets and the connections of all domains. It is used only on the spider's event loop."""

    def __init__(self, settings: Settings, quiet_since: float, pauses: dict[str, float]) -> None:
        """`quiet_since` is the last Unix time at which an earlier run can have sent a request."""
        self._settings = settings
        self._politeness = Politeness(settings)
        self._quiet_since = max(quiet_since, 0.0) - time.time() + time.monotonic()
        self._domains: dict[str, Domain] = {}
        self._addresses: dict[str, asyncio.Semaphore] = {}
        self._rng = random.Random()
        self.pauses = {name: until for name, until in pauses.items() if until > time.time()}
        """The Unix time until which each domain has asked to be left alone."""
        self.has_new_pause = False

    async def take(self, name: str, crawl_delay: float) -> Domain:
        """Waits until a domain may get a request. The caller must then call `give_back`."""
        domain = self._domains.get(name) or self._add_domain(name)
        if crawl_delay > domain.crawl_delay:
            domain.crawl_delay = crawl_delay
            self._apply_delays(domain)
        turn = asyncio.get_running_loop().create_future()
        domain.waiting.append(turn)
        self._serve(domain)
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():
                self.give_back(domain)
            raise
        return domain

    def set_spider_delay(self, name: str, delay: float) -> None:
        """Takes the delay that the spider's code has chosen for a domain while it runs. 0 ends that."""
        domain = self._domains.get(name) or self._add_domain(name)
        if delay != domain.spider_delay:
            domain.spider_delay = delay
            self._apply_delays(domain)

    def connections_to(self, address: str) -> asyncio.Semaphore:
        if address not in self._addresses:
            limit = address_limit(self._settings, self._settings.max_connections_per_domain)
            self._addresses[address] = asyncio.Semaphore(limit)
        return self._addresses[address]

    def give_back(self, domain: Domain, sent: tuple[Request, DownloadOutcome] | None = None) -> None:
        """Ends a turn, with the request and its outcome if those are known."""
        now = time.monotonic()
        domain.in_flight -= 1
        if sent:
            domain.pages += 1
            charge_bucket(domain.bucket, domain.limits, *sent, now, self._settings.backoff, self._rng)
        else:
            domain.bucket.on_request_ended(now, domain.limits)
        if sent and sent[1].overloaded:
            self.has_new_pause = True
            self.pauses[domain.name] = domain.bucket.paused_until - now + time.time()
        self._serve(domain)

    def progress(self, limit: int) -> list[DomainProgress]:
        busy = [each for each in self._domains.values() if each.waiting][:limit]
        return [
            DomainProgress(
                each.name, each.pages, len(each.waiting), each.wait_reason, self._paused_until(each)
            )
            for each in busy
        ]

    def _apply_delays(self, domain: Domain) -> None:
        (domain.limits,) = self._politeness.limits(domain.name, max(domain.crawl_delay, domain.spider_delay))

    def _paused_until(self, domain: Domain) -> float | None:
        return self.pauses.get(domain.name) if domain.wait_reason is WaitReason.PAUSE else None

    def _add_domain(self, name: str) -> Domain:
        bucket = TokenBucket.empty_since(self._quiet_since)
        if name in self.pauses:
            bucket.pause_until(self.pauses[name] - time.time() + time.monotonic())
        domain = self._domains[name] = Domain(name, bucket, self._politeness.limits(name)[0])
        return domain

    def _serve(self, domain: Domain) -> None:
        """Gives turns to as many waiting requests as the limits allow, and sets a timer for the next."""
        if domain.timer:
            domain.timer.cancel()
            domain.timer = None
        while domain.waiting:
            if domain.waiting[0].cancelled():
                domain.waiting.popleft()
                continue
            now = time.monotonic()
            moment, domain.wait_reason = domain.bucket.ready_at(domain.limits, domain.in_flight)
            if opens_at := self._politeness.window(domain.name, time.time())[0]:
                moment, domain.wait_reason = max(moment, opens_at - time.time() + now), WaitReason.HOURS
            if moment > now:
                if moment < math.inf:
                    domain.timer = asyncio.get_running_loop().call_later(moment - now, self._serve, domain)
                return
            domain.in_flight += 1
            domain.bucket.last_sent_at = now
            domain.waiting.popleft().set_result(None)
