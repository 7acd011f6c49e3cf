"""The Network: downloads a spider's requests under the rules of any crawl, and makes their records.

It follows no redirect and repeats no request, since Scrapy's middlewares do that.
"""

import dataclasses
import math
import time
from typing import NamedTuple

import scrapy

from fastcrawl import _core
from fastcrawl._fetcher.http import timeouts
from fastcrawl._fetcher.http.request_headers import RequestHeaders, common_headers
from fastcrawl._fetcher.pipeline import Pipeline
from fastcrawl._model.http import HttpRequest, HttpResponse, Spooling, Timeouts
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Skip
from fastcrawl._model.robots import crawl_delay_of
from fastcrawl._spiders.exchanges import Download, fetch_url_of, usual_key
from fastcrawl._spiders.records import RecordMaker
from fastcrawl._spiders.secrets import Concealed
from fastcrawl._spiders.sending import RobotsTxt, Sender
from fastcrawl._spiders.units import Unit

_OF_THE_TRANSPORT = ("Content-Length", "Connection", "Transfer-Encoding", "Proxy-Authorization")
_LINE_BREAKS = bytes.maketrans(b"\r\n", b"  ")


class Limits(NamedTuple):
    """What the spider's settings and a request's `meta` allow one download."""

    seconds: float
    nbytes: int
    proxy: str | None
    delay: float
    """The delay of its downloader slot, if the spider's code has raised that."""


class Network:
    def __init__(self, pipeline: Pipeline, sender: Sender, records: RecordMaker, spool_folder: str) -> None:
        self._pipeline = pipeline
        self._settings, self._access = pipeline.settings, pipeline.access
        self._sender = sender
        self._records = records
        self._spooling = Spooling(folder=spool_folder)
        self._headers = RequestHeaders(self._settings, self._access)
        self._usual_headers = common_headers(self._settings)
        """A crawl would send these. A spider's settings decide on them instead."""
        self.seed_origins: dict[str, None] = {}

    def add_seed(self, url: str) -> None:
        """Treats the origin of a start request as that of a seed: it may be local, and gets --header."""
        try:
            origin = _core.origin_of(url := fetch_url_of(url))
        except ValueError:
            return
        if origin in self.seed_origins:
            return
        self.seed_origins[origin] = None
        self._sender.add_seed(origin)
        access = self._access
        in_clear = access.plain_http_domains
        if in_clear is not None and url.startswith("http:"):
            in_clear |= {_core.domain_of(url)}
        if self._settings.header or in_clear != access.plain_http_domains:
            origins = access.header_origins | {origin}
            self._access = dataclasses.replace(access, header_origins=origins, plain_http_domains=in_clear)
            self._headers = RequestHeaders(self._settings, self._access)

    async def download(
        self, request: scrapy.Request, concealed: Concealed, limits: Limits, unit: Unit | None
    ) -> Download | Skip:
        """Sends a request, unless a rule refuses it. Raises ValueError if its URL is not valid."""
        url = fetch_url_of(request.url)
        record = self._request_to_record(request, concealed, url)
        if reason := self._filtered(request, url):
            return Skip(record, reason)
        sender, origin = self._sender, _core.origin_of(url)
        connections, sent = sender.connections_for(limits.proxy), self._to_send(request, url, limits)
        sender.turns.set_spider_delay(_core.domain_of(url), limits.delay)
        await sender.allow_if_seed(origin)
        robots_txt = RobotsTxt()
        if not self._settings.ignore_robots and not request.meta.get("dont_obey_robotstxt"):
            robots_txt = await sender.robots_txt(origin, connections, sent.timeouts)
        robots = self._pipeline.robots(robots_txt.body)
        if robots and robots.disallowing_rule(url):
            return Skip(record, SkipReason.ROBOTS)
        delay = crawl_delay_of(robots) if robots else 0.0
        received = robots_txt.failure or await sender.send(connections, record, sent, delay, unit)
        if received.error == SkipReason.PRIVATE_ADDRESS:
            return Skip(record, SkipReason.PRIVATE_ADDRESS)
        archived = sent._replace(url=record.url, body=concealed.body) if concealed.has_secret else sent
        return await self._records.make(record, archived, received, robots_txt.body)

    def _request_to_record(self, request: scrapy.Request, concealed: Concealed, url: str) -> Request:
        if concealed.has_secret:
            url = fetch_url_of(concealed.url)
        depth, referrer = request.meta.get("depth"), request.headers.get("Referer")
        return Request(
            key=usual_key(self._pipeline.rules, request.method, url, concealed),
            url=url,
            depth=depth if isinstance(depth, int) and 0 < depth < 2**31 else 0,
            referrer=referrer.decode("latin-1") if referrer else None,
            kind=Kind.FOLLOWED,
            method=request.method,
        )

    def _to_send(self, request: scrapy.Request, url: str, limits: Limits) -> HttpRequest:
        pipeline = self._pipeline
        # Scrapy has one timeout, for the whole of a download.
        silence = min(limits.seconds, self._settings.stall_timeout or math.inf)
        return HttpRequest(
            url=url,
            headers=self._headers_of(request, url),
            max_bytes=limits.nbytes,
            wants_body=_always,
            timeouts=Timeouts(silence, silence, silence, limits.seconds, timeouts.MIN_SPEED, limits.seconds),
            spooling=self._spooling,
            method=request.method,
            body=request.body or (b"" if request.method in ("POST", "PUT", "PATCH") else None),
            reading=None if pipeline.stages else (pipeline.parser.reader, url, None, self._settings.max_size),
        )

    def _filtered(self, request: scrapy.Request, url: str) -> SkipReason | None:
        """Applies --include and --exclude, which like any filter leave the seeds alone."""
        if not (self._settings.include or self._settings.exclude) or request.meta.get("is_start_request"):
            return None
        reason = self._pipeline.rules.refusal(url, is_requested=True)
        return SkipReason(reason) if reason in (SkipReason.EXCLUDED, SkipReason.NOT_INCLUDED) else None

    def _headers_of(self, request: scrapy.Request, url: str) -> dict[str, str]:
        """The request's own headers, with those of --header and --cookies."""
        ours = self._headers.for_url(url, time.time())
        headers = {"Host": ours.pop("Host")}
        for raw_name, values in dict.items(request.headers):
            if values and (name := raw_name.decode("latin-1")) not in _OF_THE_TRANSPORT:
                headers[name] = (
                    (b"; " if name == "Cookie" else b", ")
                    .join(values)
                    .translate(_LINE_BREAKS)
                    .decode("latin-1")
                )
        if ours != self._usual_headers:
            added = {name: value for name, value in ours.items() if value != self._usual_headers.get(name)}
            if "Cookie" in added and "Cookie" in headers:
                added["Cookie"] = f"{headers['Cookie']}; {added['Cookie']}"
            headers |= added
        return headers


def _always(_: HttpResponse) -> bool:
    return True
