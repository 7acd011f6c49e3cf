"""The Sender: sends a spider's requests within their domains' limits, and reads each site's robots.txt."""

import asyncio
import math
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http import guard, response_headers
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._fetcher.outcome import OVERLOAD_STATUSES, DownloadOutcome, is_temporary_failure
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._inputs.addresses import range_without_lookup
from fastcrawl._inputs.proxies import Proxies
from fastcrawl._model.http import HttpRequest, HttpResponse, Timeouts
from fastcrawl._model.lease import SUBREQUEST_LEASE, DomainLimits, Lease
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import SiteCheck
from fastcrawl._model.robots import ROBOTS_LIFETIME, RobotsFetch
from fastcrawl._settings import values
from fastcrawl._spiders.connections import Connections
from fastcrawl._spiders.outages import Outages
from fastcrawl._spiders.turns import Turns
from fastcrawl._spiders.units import Unit

MAX_PROXIES = 64
"""Each proxy that a spider names has connections of its own. The oldest are closed beyond this many."""
ROBOTS_ERROR_LIFETIME = 30.0
"""A site whose robots.txt keeps giving an error gets no request for this long."""
NO_LEASE = Lease(SUBREQUEST_LEASE, "", "spider", math.inf, DomainLimits(math.inf, 1, 0.0, 1, 1), ())
"""What the pipeline is given in place of a Scheduler's lease."""


class RobotsTxt(NamedTuple):
    body: bytes = b""
    expires_at: float = math.inf
    failure: HttpResponse | None = None
    """Why it could not be read."""


class Sender:
    """It is used only on the spider's event loop."""

    def __init__(
        self,
        pipeline: Pipeline,
        turns: Turns,
        answered: Iterable[str],
        warn: Callable[[str], None],
        on_error: Callable[[Exception], None],
    ) -> None:
        """`answered` are origins that have answered in an earlier run."""
        self._pipeline = pipeline
        self._settings, self._access = pipeline.settings, pipeline.access
        self.turns = turns
        self._on_error = on_error
        self.outages = Outages(self._settings, answered, self._answers, warn)
        self.direct = self._connect(self._access.proxies)
        self._guard = self.direct.resolver.guard
        self._by_proxy: dict[str, Connections] = {}
        self._robots: dict[str, asyncio.Future[RobotsTxt]] = {}
        self._seeds: dict[str, asyncio.Future[None] | None] = {}
        """The origins of start requests, each with the task that lets it pass the guard."""
        self._names_looked_up = 0
        self.robots_read: list[object] = []
        """The files that the job has yet to store, as SiteChecks, and the exchanges to archive."""

    def close(self) -> None:
        for connections in (self.direct, *self._by_proxy.values()):
            connections.close()

    def add_seed(self, origin: str) -> None:
        self._seeds.setdefault(origin)

    def connections_for(self, proxy: str | None) -> Connections:
        """Raises ValueError if the proxy is not valid."""
        if proxy is None:
            return self.direct
        if (connections := self._by_proxy.pop(proxy, None)) is None:
            connections = self._connect(Proxies.read([values.proxy(proxy)]))
            connections.resolver.guard = self._guard
        self._by_proxy[proxy] = connections
        if len(self._by_proxy) > max(MAX_PROXIES, self._settings.workers):
            self._by_proxy.pop(next(iter(self._by_proxy))).close_when_idle()
        return connections

    async def allow_if_seed(self, origin: str) -> None:
        """Lets the server of a start request be reached even if it is local, as that of any seed."""
        if origin in self._seeds:
            task = self._seeds[origin] = self._seeds[origin] or asyncio.create_task(self._allow(f"{origin}/"))
            if not task.done():
                await asyncio.shield(task)

    async def robots_txt(self, origin: str, connections: Connections, limits: Timeouts) -> RobotsTxt:
        """Gives a site's robots.txt. All the requests that need it wait for one download."""
        known = self._robots.get(origin)
        if known and known.done() and time.monotonic() < known.result().expires_at:
            return known.result()
        if not known or known.done():
            known = self._robots[origin] = asyncio.create_task(self._read_robots(origin, connections, limits))
        return await asyncio.shield(known)

    async def send(
        self,
        connections: Connections,
        request: Request,
        sent: HttpRequest,
        delay: float,
        unit: Unit | None = None,
    ) -> HttpResponse:
        """Sends a request when its turn has come. It tries again after an outage or a stale connection."""
        origin = _core.origin_of(sent.url)
        while True:
            response = await self._send_once(connections, request, sent, delay, unit)
            if response.status is not None:
                self.outages.on_answer(origin)
                if response.is_redirect and (target := location_of(response, sent.url)):
                    self._guard.follow_seed(sent.url, target)
                return response
            # The server may have closed the connection while it was idle.
            is_stale = response.was_reused and response.error in ("connection", "tls")
            if is_stale and sent.method in ("GET", "HEAD") and not sent.new_connection:
                sent = sent._replace(new_connection=True)
            elif (
                response.was_sent
                or request.kind is Kind.RESOURCE
                or not await self.outages.wait(origin, response)
            ):
                return response

    async def _send_once(
        self, connections: Connections, request: Request, sent: HttpRequest, delay: float, unit: Unit | None
    ) -> HttpResponse:
        if unit:
            unit.is_waiting = True
        domain = await self.turns.take(_core.domain_of(sent.url), delay)
        if unit:
            unit.is_waiting = False
        charged = None
        try:
            if address := await connections.address_of(sent.url):
                async with self.turns.connections_to(address):
                    response = await connections.send(sent)
            else:
                response = await connections.send(sent)
            charged = request, _outcome_of(response)
        finally:
            self.turns.give_back(domain, charged)
        return response

    def _connect(self, proxies: Proxies) -> Connections:
        resolver = Resolver(self._access.allowed_addresses, proxies)
        return Connections(
            self._settings, resolver, self._access.certificates, self._on_error, self._access.identity
        )

    async def _allow(self, seed: str) -> None:
        if not range_without_lookup(_core.host_of(seed)):
            self._names_looked_up += 1
            if self._names_looked_up > guard.MAX_SEED_LOOKUPS:
                return
        allowed = await asyncio.to_thread(
            guard.allowed_addresses, self._settings, [seed], self._access.proxies
        )
        if allowed.seeds:
            self._guard.add_seed(seed)

    async def _answers(self, origin: str) -> bool:
        """Sends a connectivity check."""
        request = RobotsFetch(origin).request._replace(kind=Kind.CONNECTIVITY_CHECK)
        sent = self._pipeline.prepare(NO_LEASE, request)
        return (await self._send_once(self.direct, request, sent, 0.0, None)).status is not None

    async def _read_robots(self, origin: str, connections: Connections, limits: Timeouts) -> RobotsTxt:
        pipeline, fetch, attempts = self._pipeline, RobotsFetch(origin), 0
        while True:
            request = fetch.request
            sent = pipeline.prepare(NO_LEASE, request)._replace(timeouts=limits)
            received = await self.send(connections, request, sent, 0.0)
            if received.status is None:
                # The request fails as it would have itself, and Scrapy's retry asks for the file again.
                cause = f"{received.cause}, for robots.txt" if received.was_sent else received.cause
                return RobotsTxt(expires_at=0.0, failure=received._replace(cause=cause))
            response = pipeline.decompress(request, sent, received)
            outcome = pipeline.process(NO_LEASE, request, sent, received, response)
            answer = outcome.result
            self.robots_read += (each for each in outcome.reports if isinstance(each, _core.Exchange))
            if isinstance(answer, SiteCheck):
                if (body := fetch.on_answer(answer.location, answer.body)) is not None:
                    self.robots_read.append(answer._replace(body=body, robots_of=origin))
                    return RobotsTxt(body, time.monotonic() + ROBOTS_LIFETIME)
            elif (attempts := attempts + 1) > self._settings.retries:
                cause = f"its robots.txt cannot be read ({response.cause or f'status {response.status}'})"
                failure = HttpResponse(error="connection", cause=cause)
                return RobotsTxt(b"", time.monotonic() + ROBOTS_ERROR_LIFETIME, failure)
            else:
                await asyncio.sleep(self._settings.backoff)


def location_of(response: HttpResponse, url: str) -> str | None:
    """The target of a redirect, if it is a valid one."""
    try:
        return response_headers.location(response, url)
    except ValueError:
        return None


def _outcome_of(response: HttpResponse) -> DownloadOutcome:
    """What a response says about how its server is doing."""
    overloaded = response.status in OVERLOAD_STATUSES
    return DownloadOutcome(
        None,
        healthy=not is_temporary_failure(response),
        overloaded=overloaded,
        retry_after=response_headers.retry_after(response, time.time()) if overloaded else None,
        latency=response.latency if response.was_sent else None,
        was_answered=response.status is not None,
    )
