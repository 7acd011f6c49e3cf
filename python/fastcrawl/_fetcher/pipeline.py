"""The pipeline that each request goes through: download, archive, parse, extract.

Each stage takes the result of the one before. Nothing here needs Ray, a job or a thread.
"""

import fnmatch
import functools
import re
import time

from fastcrawl import _core
from fastcrawl._fetcher.archive import capture
from fastcrawl._fetcher.extract import Extraction
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.http.compression import decompress
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.parse.parser import Parser
from fastcrawl._fetcher.parse.redirects import Redirects
from fastcrawl._fetcher.queue import DownloadOutcome
from fastcrawl._inputs.access import Access
from fastcrawl._model.http import HttpRequest, HttpResponse, Transport
from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Failure, Result, Retry, SiteCheck
from fastcrawl._settings import Settings

OVERLOAD_STATUSES = frozenset((429, 503))
RETRY_STATUSES = OVERLOAD_STATUSES | {408, 500, 502, 504, 520, 521, 522, 523, 524}
_ASSET_TYPES = re.compile(r"(image|font|audio|video)/.*|text/css|.*(javascript|ecmascript|font|wasm).*")


class Pipeline:
    def __init__(self, settings: Settings, access: Access) -> None:
        self._settings = settings
        self._headers = RequestHeaders(settings, access)
        # The Store judges the scope, because only it knows where the seeds have redirected.
        self._rules = settings.rules("any")
        offsite_rules = settings.offsite_rules()
        self._redirects = Redirects(self._rules, offsite_rules, self._headers)
        self._parser = Parser(settings, self._rules, offsite_rules)
        self._extraction = Extraction(settings)
        self._wanted_types = [glob for globs in settings.content_type for glob in globs.split(",")]
        self._parse_robots = functools.lru_cache(64)(lambda body: _core.Robots(body, settings.user_agent))

    def run(self, lease: Lease, request: Request, transport: Transport) -> DownloadOutcome:
        sent = self.prepare(lease, request)
        return self.process(lease, request, sent, transport.send(sent))

    def prepare(self, lease: Lease, request: Request) -> HttpRequest:
        """The first half of `run`, for a caller that does not wait for the download."""
        self._headers.remember_cookies(request.current_url, lease.cookies)
        max_bytes = self._settings.max_size
        if request.kind is Kind.SITEMAP:
            max_bytes = _core.MAX_SITEMAP_BYTES
        elif request.kind is Kind.ROBOTS:
            max_bytes = _core.MAX_ROBOTS_BYTES + 1
        return HttpRequest(
            url=request.current_url,
            headers=self._headers.for_request(request, time.time()),
            max_bytes=max_bytes,
            wants_body=functools.partial(self._wants_body, request.kind),
            # A sitemap is decompressed as a stream while it is parsed.
            decompress=request.kind is not Kind.SITEMAP,
            method=request.method,
            body=request.body,
        )

    def process(
        self, lease: Lease, request: Request, sent: HttpRequest, received: HttpResponse
    ) -> DownloadOutcome:
        """The second half of `run`: all that follows the download."""
        now = time.time()
        response = decompress(received, sent.max_bytes) if sent.decompress else received
        cookies = response_headers.cookies(response, sent.url, now)
        self._headers.remember_cookies(sent.url, cookies)
        redirect_capture = None
        result: Result | Retry | SiteCheck | Request
        if retry := self._retry(lease, request, response):
            result = retry
        elif request.kind.is_site_check:
            result = _site_check(lease, request, response)
        else:
            downloaded = _new_result(request, response, now)
            if self._settings.bodies and request.kind.has_record:
                downloaded = downloaded._replace(capture=capture(sent, received, now))
            result = self._parse_and_extract(lease, downloaded, response)
            if isinstance(result, Request):
                redirect_capture = downloaded.capture
        overloaded = response.status in OVERLOAD_STATUSES
        return DownloadOutcome(
            result=result,
            healthy=response.was_sent and not _is_temporary_failure(response),
            overloaded=overloaded,
            retry_after=response_headers.retry_after(response, now) if overloaded else None,
            latency=response.latency,
            cookies=cookies,
            redirect_capture=redirect_capture,
        )

    def _wants_body(self, kind: Kind, response: HttpResponse) -> bool:
        if kind is Kind.SITEMAP or kind is Kind.ROBOTS:
            return response.is_success
        if kind is Kind.CHECK or response.is_redirect:
            return False
        media_type, _ = response_headers.content_type(response)
        if media_type is None or kind is Kind.ASSET:
            return True
        if self._settings.assets and _ASSET_TYPES.fullmatch(media_type):
            # A link may lead to an asset before the page that displays it has been fetched.
            return True
        if self._wanted_types:
            return any(fnmatch.fnmatchcase(media_type, glob) for glob in self._wanted_types)
        return response_headers.is_text(media_type)

    def _retry(self, lease: Lease, request: Request, response: HttpResponse) -> Retry | None:
        """The report to the Scheduler, if the request has failed and should be tried again."""
        status = response.status or 0
        if not response.was_sent:
            failure = Failure.PERMANENT if response.is_permanent else Failure.UNREACHABLE
            return Retry(lease.id, request, response.cause, failure, response.error)
        should_retry = _is_temporary_failure(response)
        if request.kind.is_site_check:
            should_retry = should_retry or not 0 < status < 500 or response.error == "compression"
        elif should_retry:
            # A site that is only linked to is not asked again once it says that it has had enough.
            is_unwelcome = request.kind is Kind.CHECK and status == 429
            should_retry = request.attempts < self._settings.retries and not is_unwelcome
        if not should_retry:
            return None
        failure = Failure.OVERLOAD if status in OVERLOAD_STATUSES else Failure.TEMPORARY
        return Retry(lease.id, request, response.cause or f"status {status}", failure, response.error)

    def _parse_and_extract(self, lease: Lease, result: Result, response: HttpResponse) -> Result | Request:
        request = result.request
        if response.status == 304 and any(request.validators or ()):
            return result
        robots = self._parse_robots(lease.robots_txt) if lease.robots_txt else None
        if redirected := self._redirects.follow(result, response, robots):
            return redirected
        try:
            if request.kind is Kind.SITEMAP:
                return self._parser.parse_sitemap(result, response, robots)
            parsed, body = self._parser.parse_page(result, response, robots)
            return self._extraction.add_items(parsed, body, self._rules, robots) if body else parsed
        except Exception as error:
            return result._replace(error="unreadable", cause=repr(error), failed=True)


def _is_temporary_failure(response: HttpResponse) -> bool:
    return response.status in RETRY_STATUSES or (response.error is not None and not response.is_permanent)


def _new_result(request: Request, response: HttpResponse, now: float) -> Result:
    """The result as far as it follows from the status and the headers."""
    return Result(
        request=request,
        fetched_at=now,
        status=response.status,
        error=response.error,
        location=request.redirected_to,
        content_type=response_headers.content_type(response)[0],
        size=None if response.body is None else len(response.body),
        failed=response.error is not None
        or response.status in RETRY_STATUSES
        or (response.status or 0) >= 500,
        cause=response.cause or None,
        latency=response.latency,
        validators=response_headers.validators(response),
        age=response_headers.age(response, now),
    )


def _site_check(lease: Lease, request: Request, response: HttpResponse) -> SiteCheck:
    """A missing robots.txt counts as empty, and so allows everything (RFC 9309, section 2.3.1)."""
    try:
        target = response_headers.location(response, request.url)
    except ValueError:
        target = None
    if request.kind is Kind.PROBE or target:
        return SiteCheck(lease.id, location=target)
    return SiteCheck(lease.id, body=response.body or b"", robots_of=request.referrer)
