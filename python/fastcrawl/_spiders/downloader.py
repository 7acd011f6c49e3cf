"""Scrapy's Downloader with all its middlewares, which sends HTTP requests through the Network."""

import base64
import logging
import math
from typing import Any
from urllib.parse import quote

import scrapy
from scrapy.core.downloader import Downloader
from scrapy.exceptions import IgnoreRequest, NotSupported
from scrapy.http import Response
from scrapy.utils._download_handlers import check_stop_download, get_warnsize_msg
from scrapy.utils.defer import deferred_from_coro

from fastcrawl._catalog import Catalog
from fastcrawl._fetcher.pipeline import ANY_SIZE
from fastcrawl._inputs.addresses import Server
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.result import Skip
from fastcrawl._spiders import exchanges
from fastcrawl._spiders.ledger import Ledger
from fastcrawl._spiders.network import Limits, Network
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.state import Cookies
from fastcrawl._spiders.units import Flag, Unit, running_unit

NO_TIMEOUT = 86_400.0


class JobDownloader(Downloader):
    def begin(
        self, network: Network, catalog: Catalog, ledger: Ledger, secrets: Secrets, cookies: Cookies
    ) -> None:
        self._network = network
        self._catalog = catalog
        self._ledger = ledger
        self._secrets = secrets
        self._cookies = cookies
        self._max_bytes = self.settings.getint("DOWNLOAD_MAXSIZE")
        self._warn_bytes = self.settings.getint("DOWNLOAD_WARNSIZE")
        self._timeout = self.settings.getfloat("DOWNLOAD_TIMEOUT")
        self._fails_on_dataloss = self.settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._may_have_new_cookies: set[scrapy.Request] = set()

    def fetch(self, request: scrapy.Request, spider: scrapy.Spider | None = None) -> Any:
        """Downloads for `engine.download`."""
        return deferred_from_coro(self.fetch_async(request))

    async def fetch_async(self, request: scrapy.Request) -> Response | scrapy.Request:
        self.active.add(request)
        try:
            return await self.middleware.download_async(self._enqueue_request, request)
        finally:
            self.active.discard(request)
            if request.cookies or request in self._may_have_new_cookies:
                self._may_have_new_cookies.discard(request)
                if self._cookies.note_change(request) and (unit := running_unit()):
                    unit.flags |= Flag.OPENS_SESSION

    async def _enqueue_request(self, request: scrapy.Request) -> Response:
        """Downloads what has passed the middlewares. The slot shows the queue which sites are busy."""
        key, slot = self._get_slot(request)
        request.meta[self.DOWNLOAD_SLOT] = key
        spider, send, signals = self.crawler.spider, self.signals.send_catch_log, scrapy.signals
        slot.active.add(request)
        send(signals.request_reached_downloader, request=request, spider=spider)
        try:
            if request.url.startswith(("http://", "https://")):
                response = await self._download_http(request)
            else:
                response = await self.handlers.download_request_async(request)
            send(signals.response_downloaded, response=response, request=request, spider=spider)
            return response
        finally:
            slot.active.discard(request)
            send(signals.request_left_downloader, request=request, spider=spider)

    async def _download_http(self, request: scrapy.Request) -> Response:
        unit = running_unit()
        own = unit if unit and unit.request is request else None
        if own and own.is_from_archive and (archived := self._from_archive(own, request)):
            return archived
        concealed = self._secrets.conceal(request)
        self._secrets.are_in_headers(
            {name: each for name, each in request.headers.items() if name != b"Cookie"}
        )
        if unit and concealed.has_password:
            unit.flags |= Flag.OPENS_SESSION
        if unit and unit.makes_seeds:
            self._network.add_seed(request.url)
        download = await self._network.download(request, concealed, self._limits_of(request), own)
        if own:
            own.downloads.append(download)
        elif not (unit and unit.is_replay):
            self._ledger.add_download(download)
        if isinstance(download, Skip):
            raise IgnoreRequest(_refusal(download))
        response = download.for_spider
        keeps_part = not request.meta.get("download_fail_on_dataloss", self._fails_on_dataloss)
        if response.error and not (response.error == "truncated" and keeps_part):
            raise exchanges.exception_for(download.result.request.url, response.error, response.cause)
        self._warn_if_large(request, len(response.body or b""))
        request.meta["download_latency"] = download.received.latency
        if "set-cookie" in response.headers:
            self._may_have_new_cookies.add(request)
        return self._unless_stopped(request, exchanges.response_for(request, response))

    def _warn_if_large(self, request: scrapy.Request, size: int) -> None:
        if 0 < (limit := request.meta.get("download_warnsize", self._warn_bytes)) < size:
            logging.getLogger("scrapy.core.downloader").warning(
                get_warnsize_msg(size, limit, request, expected=False)
            )

    def _unless_stopped(self, request: scrapy.Request, response: Response) -> Response:
        """Sends the signals by which a spider can stop a download. Here they come when it has ended."""
        crawler, body = self.crawler, response.body
        stop = check_stop_download(
            scrapy.signals.headers_received, crawler, request, headers=response.headers, body_length=len(body)
        )
        if stop:
            response = response.replace(body=b"")
        elif body:
            stop = check_stop_download(scrapy.signals.bytes_received, crawler, request, data=body)
        if stop:
            response.flags.append("download_stopped")
            if stop.fail:
                stop.response = response
                raise stop
        return response

    def _from_archive(self, unit: Unit, request: scrapy.Request) -> Response | None:
        """Answers a replay. It gives None if the request must be sent, since the archive lacks something."""
        response = exchanges.stored_response(self._catalog, unit.pages[0]) if unit.pages else None
        if response is None or exchanges.lacks_secrets(response):
            return None
        if response.status is None:
            raise exchanges.exception_for(request.url, response.error, response.cause)
        return exchanges.decompressed_response_for(request, response.without_headers("set-cookie"))

    def _limits_of(self, request: scrapy.Request) -> Limits:
        meta = request.meta
        if meta.get("bindaddress"):
            raise NotSupported(
                "fastcrawl cannot bind to an address; take bindaddress out of the request's meta"
            )
        seconds = float(meta.get("download_timeout") or self._timeout or math.inf)
        usual_bytes = getattr(self.crawler.spider, "download_maxsize", self._max_bytes)
        nbytes = int(meta.get("download_maxsize", usual_bytes)) or ANY_SIZE
        _, slot = self._get_slot(request)
        delay = slot.delay if slot.delay > self._delay else 0.0
        return Limits(min(seconds, NO_TIMEOUT), nbytes, _proxy_of(request), delay)


def _proxy_of(request: scrapy.Request) -> str | None:
    """The proxy that the spider has chosen, with the password that Scrapy has moved to a header."""
    if not (proxy := request.meta.get("proxy")) or request.meta.get("_scheme_proxy"):
        return None
    scheme, _, server = str(proxy).rpartition("://")
    if "@" not in server and (header := request.headers.get("Proxy-Authorization")):
        server = f"{quote(base64.b64decode(header.split()[-1]), safe=':')}@{server}"
    return f"{scheme or 'http'}://{server}"


def _refusal(skip: Skip) -> str:
    if skip.reason is SkipReason.ROBOTS:
        return "Forbidden by robots.txt"
    if skip.reason is SkipReason.PRIVATE_ADDRESS:
        return f"The address is not public; {Server.of(skip.request.url).flag} allows it"
    return f"Skipped as {skip.reason}"
