"""The transport that is written in Rust. One thread there runs all downloads and DNS lookups.

Its TLS library has only modern ciphers. A site with which it cannot shake hands goes to the requests
transport, so that both reach the same sites.
"""

import contextlib
import functools
import itertools
import socket
from collections.abc import Callable
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._fetcher.http.cancellation import CANCELLED
from fastcrawl._fetcher.http.failures import PROXY_WANTS_CREDENTIALS, failed
from fastcrawl._fetcher.http.guard import AddressRefused
from fastcrawl._fetcher.http.resolver import DnsAnswer, Resolver, Route, bare_host, dns_failure_kind
from fastcrawl._inputs.access import basic_authorization, certificates_in, default_ca_bundle
from fastcrawl._inputs.proxies import userinfo_of
from fastcrawl._model.http import HttpRequest, HttpResponse, Payload, Transport
from fastcrawl._settings import Settings
from fastcrawl._settings.open_files import max_idle_connections
from fastcrawl._settings.values import without_userinfo
from fastcrawl.errors import UsageError

RESPONSES_PER_BATCH = 8
"""The batch is small because no new download starts until all of it has been read."""
MAX_OLD_ORIGINS = 10_000
_UNSENT = HttpResponse(was_sent=False)


class _Pending(NamedTuple):
    request: HttpRequest
    route: Route
    callback: Callable[[HttpResponse], None]


class NativeTransport:
    """A `Transport` that passes requests to the core's client, with the addresses that the guard allows."""

    name_server: str | None = None
    """An address and port to ask in place of the system's name servers."""

    def __init__(
        self, settings: Settings, workers: int, resolver: Resolver, certificates: str | None = None
    ) -> None:
        self._lookup_timeout = settings.max_silence
        self._allows_old_tls = settings.legacy_tls
        self._resolver = resolver
        trusted = None if settings.insecure else (certificates or _default_certificates()).encode()
        max_idle = max_idle_connections(workers, min(workers, settings.max_connections_per_domain))
        self._client = _core.HttpClient(trusted, max_idle, self.name_server)
        self._ids = itertools.count()
        self._downloads: dict[int, _Pending] = {}
        self._lookups: dict[int, str] = {}
        self._dns_callbacks: dict[str, list[Callable[[DnsAnswer], None]]] = {}
        self._new_fallback = functools.partial(
            _new_fallback, settings, workers, resolver, certificates, self._client.wake
        )
        self._fallback: Transport | None = None
        self._old_origins: set[str] = set()
        """The sites that only the fallback has reached."""
        self._at_once: list[Callable[[], None]] = []
        """The callbacks of what has ended before it reached the core."""

    def start(self, request: HttpRequest, callback: Callable[[HttpResponse], None]) -> None:
        try:
            route = self._resolver.route_of(request)
        except AddressRefused as refusal:
            self._refuse(callback, refusal)
            return
        pending = _Pending(request, route, callback)
        if route.origin in self._old_origins:
            self._start_fallback(pending)
        elif route.addresses:
            self._send(pending, route.addresses)
        else:
            self.look_up(
                bare_host(route.proxy or request.url), functools.partial(self._on_host_found, pending)
            )

    def look_up(self, host: str, callback: Callable[[DnsAnswer], None]) -> None:
        """Passes a host's addresses to the callback. Callers that want the same host share one lookup."""
        if answer := self._resolver.cached(host):
            self._at_once.append(functools.partial(callback, answer))
            return
        if host not in self._dns_callbacks:
            lookup_id = next(self._ids)
            self._lookups[lookup_id] = host
            self._client.look_up(lookup_id, host, self._lookup_timeout)
        self._dns_callbacks.setdefault(host, []).append(callback)

    def run_callbacks(self, timeout: float) -> None:
        for event, event_id, parts in self._client.wait(
            RESPONSES_PER_BATCH, 0.0 if self._at_once else timeout
        ):
            if event != "addresses" and event_id not in self._downloads:
                # The download has been cancelled since.
                continue
            if event == "response":
                pending = self._downloads.pop(event_id)
                response = _response(pending, *parts)
                if response.error == "tls" and self._needs_fallback(response):
                    self._start_fallback(pending)
                elif pending.route.proxy:
                    self._finish(pending, response)
                else:
                    pending.callback(response)
            elif event == "head":
                self._on_head(event_id, *parts)
            else:
                self._on_addresses(self._lookups.pop(event_id), *parts)
        while self._at_once:
            self._at_once.pop(0)()
        if self._fallback:
            self._fallback.run_callbacks(0.0)

    def wake(self) -> None:
        self._client.wake()

    def close(self) -> None:
        self._client.close()
        if self._fallback:
            self._fallback.close()

    def join(self, timeout: float) -> None:
        self._client.join()
        if self._fallback:
            self._fallback.join(timeout)

    def _cancel(self, download_id: int) -> None:
        if pending := self._downloads.pop(download_id, None):
            self._client.cancel(download_id)
            self._at_once.append(functools.partial(pending.callback, CANCELLED))

    def _on_head(
        self, download_id: int, status: int, headers: dict[str, list[str]], lines: list[bytes]
    ) -> None:
        """Tells a download that waits after its headers whether to read the body."""
        head = HttpResponse(status, headers, head_lines=lines)
        request = self._downloads[download_id].request
        wants_body = request.wants_body(head)
        file = request.partial.file_for(head) if wants_body and request.partial else None
        self._client.set_wants_body(download_id, wants_body, file)

    def _refuse(self, callback: Callable[[HttpResponse], None], refusal: AddressRefused) -> None:
        response = failed(_UNSENT, "private_address", str(refusal), is_proxied=False)
        self._at_once.append(functools.partial(callback, response))

    def _finish(self, pending: _Pending, response: HttpResponse) -> None:
        final = self._resolver.proxy_pool.report(pending.request.url, pending.route.proxy, response)
        if final is None:
            self.start(pending.request, pending.callback)
        else:
            pending.callback(final)

    def _needs_fallback(self, response: HttpResponse) -> bool:
        """Whether TLS has failed in a way that may not recur with OpenSSL, which --legacy-tls also needs."""
        return not response.was_sent and (not response.is_permanent or self._allows_old_tls)

    def _start_fallback(self, pending: _Pending) -> None:
        self._fallback = self._fallback or self._new_fallback()
        self._fallback.start(pending.request, functools.partial(self._on_fallback_response, pending))

    def _on_fallback_response(self, pending: _Pending, response: HttpResponse) -> None:
        if len(self._old_origins) >= MAX_OLD_ORIGINS:
            self._old_origins.clear()
        if response.was_sent and response is not CANCELLED:
            self._old_origins.add(pending.route.origin)
        pending.callback(response)

    def _on_addresses(self, host: str, addresses: list[str], no_such_name: bool) -> None:
        error = socket.gaierror(socket.EAI_NONAME if no_such_name else socket.EAI_AGAIN, host)
        answer = self._resolver.remember(host, addresses or error)
        for callback in self._dns_callbacks.pop(host):
            callback(answer)

    def _on_host_found(self, pending: _Pending, answer: DnsAnswer) -> None:
        route = pending.route
        if isinstance(answer, Exception):
            self._finish(pending, failed(_UNSENT, dns_failure_kind(answer), "", is_proxied=bool(route.proxy)))
            return
        try:
            # The user chose the proxy, so the guard does not judge its address.
            addresses = answer if route.proxy else self._resolver.judge(route.origin, answer)
        except AddressRefused as refusal:
            self._refuse(pending.callback, refusal)
        else:
            self._send(pending, addresses)

    def _send(self, pending: _Pending, addresses: list[str]) -> None:
        request, route, callback = pending
        download_id = next(self._ids)
        if request.cancellation:
            request.cancellation.on_cancel(functools.partial(self._cancel, download_id))
            if request.cancellation.is_cancelled:
                self._at_once.append(functools.partial(callback, CANCELLED))
                return
        try:
            self._client.send(
                download_id,
                method=request.method,
                origin=route.origin,
                target=route.target,
                headers=route.headers,
                body=request.body,
                addresses=addresses,
                proxy=_for_the_core(route.proxy) if route.proxy else None,
                max_bytes=request.max_bytes,
                timeouts=request.timeouts,
                new_connection=request.new_connection,
                pool=route.pool,
                is_cancellable=request.cancellation is not None,
                spooling=request.spooling,
                reading=request.reading,
            )
        except ValueError as error:
            response = failed(HttpResponse(), "connection", str(error), is_proxied=bool(route.proxy))
            self._at_once.append(functools.partial(callback, response))
        else:
            self._downloads[download_id] = pending


def _new_fallback(
    settings: Settings, workers: int, resolver: Resolver, certificates: str | None, wake: Callable[[], None]
) -> Transport:
    """Makes the requests transport. It is imported only now, since that takes a while."""
    from fastcrawl._fetcher.http.requests_transport import RequestsTransport

    return RequestsTransport(settings, workers, resolver, certificates, wake)


def _for_the_core(proxy: str) -> tuple[str, str | None, tuple[str, str] | None]:
    return without_userinfo(proxy), basic_authorization(proxy), userinfo_of(proxy)


def _response(
    pending: _Pending,
    head: Any,
    body: Payload | None,
    failure: tuple[str, str] | None,
    connection: tuple[bool, bool, bool, str | None],
    latency: float,
    page: _core.Page | None,
) -> HttpResponse:
    """Builds the response from the parts of the core's event. `head` is None if no headers arrived."""
    is_proxied = bool(pending.route.proxy)
    was_sent, was_reused, is_http2, address = connection
    if head:
        status, headers, lines = head
        response = HttpResponse(
            status,
            headers,
            body,
            latency=latency,
            head_lines=lines,
            is_http2=is_http2,
            address=None if is_proxied else address,
            page=page,
        )
        if status == 407 and pending.route.target.startswith("http:"):
            return PROXY_WANTS_CREDENTIALS
        if not page and not pending.request.wants_body(response):
            return response._replace(body=None, drained=body or b"")
    else:
        response = HttpResponse(was_sent=was_sent, was_reused=was_reused, latency=latency)
    return failed(response, *failure, is_proxied=is_proxied) if failure else response


def _default_certificates() -> str:
    """Reads the system's bundle. Without one, every certificate is refused, but plain HTTP still works."""
    with contextlib.suppress(UsageError, OSError):
        return certificates_in(default_ca_bundle())
    return ""
