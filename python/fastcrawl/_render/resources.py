"""Answers the sub-requests of a browser's pages: by the filters, robots.txt, the cache and the network."""

import asyncio
import contextlib
import functools
import secrets
import time
import weakref
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import NamedTuple, Protocol

from fastcrawl import _core
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.outcome import is_temporary_failure
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.robots import ROBOTS_LIFETIME, RobotsFetch, crawl_delay_of
from fastcrawl._render.cache import HttpCache, revalidated
from fastcrawl._render.lacks import LackKind
from fastcrawl._render.mutations import is_mutation
from fastcrawl._render.records import RenderInput, Resource
from fastcrawl._settings import Settings

UNREADABLE_ROBOTS_LIFETIME = 60.0
MAX_ROBOTS = 256


class Unavailable(Exception):
    """A sub-request gets no response. The argument completes a sentence that begins with its URL."""

    def __init__(self, cause: str, kind: LackKind = LackKind.FAILED, *, may_pass: bool = False) -> None:
        super().__init__(cause)
        self.kind = kind
        self.may_pass = may_pass


class TokenWaits:
    """Counts the sub-requests that wait for their domain's rate. A page's clock stands still meanwhile."""

    def __init__(self) -> None:
        self.count = 0

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        self.count += 1
        try:
            yield
        finally:
            self.count -= 1


class Network(Protocol):
    async def send(self, request: Request, crawl_delay: float, waits: TokenWaits) -> Resource:
        """Sends a request when its domain's limits allow. It may raise Unavailable."""


class SubRequest(NamedTuple):
    page: str
    url: str
    method: str
    headers: Mapping[str, str]
    """The names are in lower case."""
    body: bytes | None = None
    is_from_script: bool = False
    is_reload: bool = False


class _KnownRobots(NamedTuple):
    expires_at: float
    rules: _core.Robots | Unavailable


class LoaderCache:
    """What the loaders of one browser share."""

    def __init__(self) -> None:
        self.responses = HttpCache()
        self.turns: weakref.WeakValueDictionary[object, asyncio.Lock] = weakref.WeakValueDictionary()


class ResourceLoader:
    def __init__(
        self, settings: Settings, network: Network, cache: LoaderCache | None = None, partition: object = None
    ) -> None:
        """Loaders that share a `cache` get each other's responses only if they have the same `partition`."""
        cache = cache or LoaderCache()
        self._settings = settings
        self._network = network
        self.rules = settings.offsite_rules()
        self._cache = cache.responses
        self._partition = partition
        self._robots: OrderedDict[str, _KnownRobots] = OrderedDict()
        self._parse_robots = functools.lru_cache(64)(lambda body: _core.Robots(body, settings.user_agent))
        self._turns = cache.turns

    def begin_page(self, page: RenderInput) -> None:
        """Takes what comes with a page's lease: its site's robots.txt, and whether there are secrets."""
        self._set_robots(_core.origin_of(page.url), page.lease.robots_txt)
        if page.lease.secrets is not None:
            self.rules.note_credentials()

    async def load(self, request: SubRequest, waits: TokenWaits) -> Resource:
        """Gives a whole response of any status, or raises Unavailable."""
        if reason := self._refusal(request):
            kind = LackKind.UNSAFE if reason == SkipReason.ACTION else LackKind.REFUSED
            raise Unavailable(f"is skipped as {reason}", kind)
        delay = 0.0
        if not self._settings.ignore_robots:
            robots = await self._robots_of(_core.origin_of(request.url), request.page, waits)
            if robots.disallowing_rule(request.url):
                raise Unavailable("is forbidden by robots.txt", LackKind.REFUSED)
            delay = crawl_delay_of(robots)
        if request.method != "GET" or "range" in request.headers or request.is_reload:
            return await self._send(request, delay, waits)
        # What was fetched with a domain's cookies is not given to the pages of another.
        key = self._partition, request.url, _core.domain_of(request.url) == _core.domain_of(request.page)
        async with self._turn(key, waits):
            return await self._through_cache(key, request, delay, waits)

    def _refusal(self, request: SubRequest) -> str | None:
        if not request.is_from_script:
            return self.rules.refusal(request.url)
        may_act = self.rules.skips_all_actions or self.rules.action(request.url)
        if may_act and is_mutation(request.url, request.headers, request.body):
            return SkipReason.ACTION
        return self.rules.refusal(request.url, is_requested=True)

    async def _through_cache(
        self, key: object, request: SubRequest, delay: float, waits: TokenWaits
    ) -> Resource:
        entry = self._cache.get(key, request.headers)
        if entry and time.time() < entry.fresh_until:
            return entry.resource
        conditions = entry.conditional_headers() if entry else {}
        resource = await self._send(request._replace(headers={**request.headers, **conditions}), delay, waits)
        if entry and resource.response.status == 304:
            resource = revalidated(entry, resource.response)
        self._cache.put(key, request.headers, resource, time.time())
        return resource

    async def _send(self, request: SubRequest, delay: float, waits: TokenWaits) -> Resource:
        own = Request(
            key=secrets.token_bytes(16),
            url=request.url,
            depth=0,
            referrer=request.page,
            kind=Kind.RESOURCE,
            method=request.method,
            headers=tuple(request.headers.items()),
            body=request.body,
        )
        resource = await self._network.send(own, delay, waits)
        response = resource.response
        if response.error:
            raise Unavailable(
                f"failed: {response.cause or response.error}", may_pass=is_temporary_failure(response)
            )
        return resource

    async def _robots_of(self, origin: str, page: str, waits: TokenWaits) -> _core.Robots:
        async with self._turn(origin, waits):
            known = self._robots.get(origin)
            if known is None or time.time() >= known.expires_at:
                try:
                    self._set_robots(origin, await self._fetch_robots(origin, page, waits))
                except Unavailable as failure:
                    cause = Unavailable(f"is on a site whose robots.txt {failure}", may_pass=failure.may_pass)
                    is_own = _core.domain_of(origin) == _core.domain_of(page)
                    lifetime = 0.0 if is_own else UNREADABLE_ROBOTS_LIFETIME
                    self._keep_robots(origin, _KnownRobots(time.time() + lifetime, cause))
            rules = self._robots[origin].rules
        if isinstance(rules, Unavailable):
            raise Unavailable(str(rules), may_pass=rules.may_pass)
        return rules

    async def _fetch_robots(self, origin: str, page: str, waits: TokenWaits) -> bytes:
        fetch, robots_txt = RobotsFetch(origin), None
        while robots_txt is None:
            response = (await self._send(SubRequest(page, fetch.url, "GET", {}), 0.0, waits)).response
            if is_temporary_failure(response) or (response.status or 0) >= 500:
                raise Unavailable(f"gave status {response.status}", may_pass=True)
            try:
                target = response_headers.location(response, fetch.url)
            except ValueError:
                target = None
            robots_txt = fetch.on_answer(target, bytes(response.body or b"") if response.is_success else b"")
        return robots_txt

    def _set_robots(self, origin: str, body: bytes) -> None:
        self._keep_robots(origin, _KnownRobots(time.time() + ROBOTS_LIFETIME, self._parse_robots(body)))

    def _keep_robots(self, origin: str, known: _KnownRobots) -> None:
        self._robots[origin] = known
        self._robots.move_to_end(origin)
        if len(self._robots) > MAX_ROBOTS:
            self._robots.popitem(last=False)

    @contextlib.asynccontextmanager
    async def _turn(self, key: object, waits: TokenWaits) -> AsyncIterator[None]:
        """Tabs that want the same thing take turns, so that only the first has to fetch it."""
        lock = self._turns.setdefault(key, asyncio.Lock())
        with waits.waiting():
            await lock.acquire()
        try:
            yield
        finally:
            lock.release()
