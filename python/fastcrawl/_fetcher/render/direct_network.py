"""Sends the sub-requests of a single page, for `fetch`, which has no ring to lend it token buckets."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from fastcrawl import _core
from fastcrawl._fetcher.render.resources import TokenWaits
from fastcrawl._model.rendering import Resource
from fastcrawl._model.request import Request
from fastcrawl._politeness.politeness import Politeness
from fastcrawl._politeness.token_bucket import TokenBucket
from fastcrawl._settings import Settings

_POLL_INTERVAL = 0.01


@dataclass
class _Domain:
    bucket: TokenBucket = field(default_factory=lambda: TokenBucket.empty_since(-math.inf))
    in_flight: int = 0


class DirectNetwork:
    def __init__(self, settings: Settings, download: Callable[[Request], Resource]) -> None:
        self._politeness = Politeness(settings)
        self._download = download
        self._domains: defaultdict[str, _Domain] = defaultdict(_Domain)

    async def send(self, request: Request, crawl_delay: float, waits: TokenWaits) -> Resource:
        name = _core.domain_of(request.url)
        domain, (limits,) = self._domains[name], self._politeness.limits(name, crawl_delay)
        with waits.waiting():
            while domain.bucket.ready_at(limits, domain.in_flight)[0] > time.monotonic():
                await asyncio.sleep(_POLL_INTERVAL)
        domain.in_flight += 1
        try:
            return await asyncio.to_thread(self._download, request)
        finally:
            domain.in_flight -= 1
            domain.bucket.on_request_ended(time.monotonic(), limits)
