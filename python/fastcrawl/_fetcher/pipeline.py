"""The Pipeline: turns a request into what is sent, and a response into what comes of it.

A page is parsed and then goes through the stages. Nothing here needs Ray, a job or a thread.
"""

import functools
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fastcrawl import _core
from fastcrawl._archive.exchanges import as_site_file, exchange_of
from fastcrawl._fetcher.http import response_headers, timeouts
from fastcrawl._fetcher.http.history_cookies import HistoryCookies
from fastcrawl._fetcher.http.request_headers import RequestHeaders, SharedJar
from fastcrawl._fetcher.http.responses import decompress, response_from_head
from fastcrawl._fetcher.http.resuming import RANGE_HEADERS, PartialBody
from fastcrawl._fetcher.outcome import (
    OVERLOAD_STATUSES,
    DownloadOutcome,
    Unfinished,
    is_temporary_failure,
    outcome_without_attempt,
    retry_for,
    unless_in_doubt,
)
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.parser import Parser
from fastcrawl._fetcher.secret_filter import SecretFilter, redacted_exchange, redacted_response
from fastcrawl._fetcher.stage import Later, Page, Stage, Verdict
from fastcrawl._fetcher.wanted_bodies import WantedBodies
from fastcrawl._files import partial
from fastcrawl._inputs.access import Access
from fastcrawl._model.http import LARGE_BODY_BYTES, HttpRequest, HttpResponse, Spooling
from fastcrawl._model.lease import ArchivedPage, Lease, Reachability
from fastcrawl._model.payment import PAYMENT_REQUIRED, PAYMENT_STATUS, payment_cause
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import NewCookies, Result, SiteCheck
from fastcrawl._model.signals import SiteFile
from fastcrawl._settings import Settings, media_types

if TYPE_CHECKING:
    from fastcrawl._fetcher.extraction.items import Extraction

BYTES_IN_FLIGHT = 64_000_000
"""A node's workers share this much memory for the bodies that they download, and spool the rest."""
MIN_BYTES_PER_WORKER = 128_000
ANY_SIZE = 2**62
MAX_EXPANSION = 100
"""With --files, a compressed body may grow to this many times its size, or to --max-size."""

MakeStage = Callable[["Pipeline"], Stage]
_Processed = tuple[object, tuple[object, ...]]
"""The `result` and the `reports` of a `DownloadOutcome`."""


class Pipeline:
    """The steps of one download. The stages are made from it, and use its public attributes."""

    def __init__(
        self,
        settings: Settings,
        access: Access,
        stages: Iterable[MakeStage] = (),
        spool_folder: str | None = None,
        *,
        is_recrawl: bool = False,
        fingerprint_version: int = _core.FINGERPRINT_VERSION,
        jar: SharedJar | None = None,
    ) -> None:
        """The stage that extracts items follows the given `stages`, if the settings ask for any items.

        A client gives its own `jar`, which also keeps the cookies that list the pages it has seen.
        """
        self.settings = settings
        self.access = access
        self.headers = RequestHeaders(settings, access, jar)
        self.secrets = SecretFilter(settings, access, self.headers)
        self.parser = Parser(settings, self.headers, fingerprint_version, reads_sitemap_dates=is_recrawl)
        self.rules = self.parser.rules
        self.robots = functools.lru_cache(64)(
            lambda robots_txt: _core.Robots(robots_txt, settings.user_agent) if robots_txt else None
        )
        """Parses the robots.txt of a lease."""
        self._histories = HistoryCookies()
        self._keeps_histories = jar is not None

        share = max(MIN_BYTES_PER_WORKER, BYTES_IN_FLIGHT // settings.workers)
        self._spooling = Spooling(min(share, LARGE_BODY_BYTES), spool_folder)
        self._spooling_when_decompressed = Spooling(LARGE_BODY_BYTES, spool_folder)
        self._job = job = Path(spool_folder) if spool_folder else None
        # The folder is listed once for each lease.
        self._partial_keys = functools.lru_cache(64)(lambda lease: partial.keys_in(job) if job else set())
        self._max_bytes = {kind: _max_bytes(settings, kind) for kind in Kind}
        self._usual_timeouts = timeouts.usual(settings)
        self._first_timeouts = timeouts.for_first_contact(self._usual_timeouts)
        self._quick_timeouts = timeouts.for_quick_try(self._usual_timeouts)

        self.stages = [make(self) for make in stages]
        self.extraction: Extraction | None = None
        if settings.extracts_items:
            from fastcrawl._fetcher.extraction.stage import ExtractStage

            self.stages.append(stage := ExtractStage(self))
            self.extraction = stage.extraction
        self._wanted_bodies = WantedBodies(settings, self.extraction)
        # A stage needs the decompressed body, so nothing would be saved.
        self._reads_ahead = not self.stages and media_types.is_wanted(settings, "text/html")
        self._stage_of_kind = {stage.kind: stage for stage in self.stages}

    def prepare(self, lease: Lease, request: Request, *, is_quick_try: bool = False) -> HttpRequest:
        """Builds what is sent for a request."""
        stored_url = url = request.current_url
        if lease.cookies:
            self.headers.remember_cookies(url, lease.cookies)
        if lease.secrets is not None:
            self.rules.note_credentials()
            self.parser.offsite_rules.note_credentials()
        reading = None
        if self.secrets.has_credentials or lease.secrets is not None:
            request = self.secrets.revealed(lease, request)
            url = request.current_url
        elif self._reads_ahead and request.kind.has_record:
            reading = self.parser.reader, url, self.robots(lease.robots_txt), self.settings.max_size
        headers = self.headers.for_request(request, url, time.time())
        max_bytes, is_repeatable = self._max_bytes[request.kind], request.is_repeatable
        partial_body = None
        if self._job and request.kind.has_record and is_repeatable and "Range" not in headers:
            partial_body = PartialBody(self._job, request.key, stored_url, max_bytes)
            if request.key in self._partial_keys(lease.id):
                headers |= partial_body.resume()
        limits = self._usual_timeouts
        if lease.reachability is not Reachability.ANSWERED:
            limits = (is_quick_try and is_repeatable and self._quick_timeouts) or self._first_timeouts
        is_check = request.kind is Kind.CONNECTIVITY_CHECK
        return HttpRequest(
            url=url.partition("#")[0],
            headers=headers,
            max_bytes=max_bytes,
            wants_body=functools.partial(self._wanted_bodies.wants, request),
            timeouts=limits,
            spooling=self._spooling,
            method=request.method,
            body=request.body,
            # A connection that the server has closed meanwhile would waste a request's only attempt.
            new_connection=request.uncounted_failures > 0 or is_check or not request.retry,
            new_lookup=is_check,
            partial=partial_body,
            reading=reading,
        )

    def decompress(self, request: Request, sent: HttpRequest, received: HttpResponse) -> HttpResponse:
        """Decompresses a body, unless it has been read already or is a sitemap, which is streamed."""
        if received.page or request.kind is Kind.SITEMAP:
            return received
        max_bytes = sent.max_bytes
        if max_bytes == ANY_SIZE:
            max_bytes = max(self.settings.max_size, MAX_EXPANSION * len(received.body or b""))
        return decompress(received, max_bytes, self._spooling_when_decompressed)

    def process(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
    ) -> DownloadOutcome:
        """Works out what comes of a download. `response` is `received` once it is decompressed."""
        if sent.partial and sent.partial.file:
            if (whole := sent.partial.conclude(received)) is None:
                self._partial_keys.cache_clear()
                return DownloadOutcome(request, latency=None)
            if whole is not received:
                received = response = whole
                headers = {name: value for name, value in sent.headers.items() if name not in RANGE_HEADERS}
                sent = sent._replace(headers=headers)
        if not response.page and self._wanted_bodies.is_mistake(request, response):
            received = response = received._replace(body=None, error=None, cause="")
        if response.status == 304 and _has_gone_back(request, response):
            return DownloadOutcome(request._replace(validators=(None, None)), latency=response.latency)
        is_quick_try = sent.timeouts is self._quick_timeouts
        if received.error and (outcome := outcome_without_attempt(lease.id, request, received, is_quick_try)):
            return outcome
        now = time.time()
        cookies: tuple[NewCookies, ...] = ()
        if "set-cookie" in response.headers:
            cookies = self._keep_cookies(lease, request, sent, response, now)
        if "Cookie" in sent.headers and self._was_sent_with_history(request, sent, response, now):
            return DownloadOutcome(request, cookies, latency=response.latency)

        is_usual = response.status == 200 and not response.error
        result: object
        reports: tuple[object, ...] = ()
        if not is_usual and (retry := retry_for(lease.id, request, response, self.settings.retries)):
            result = retry
        elif stage := self._stage_of_kind.get(request.kind):
            result = stage.answer(lease, request, sent, received, response)
        elif request.kind.is_site_check:
            result = self.site_check(lease, request, sent, response, sets_cookies=bool(cookies))
        else:
            result, reports = self._process_page(lease, request, sent, received, response, now, bool(cookies))
        if request.kind.is_site_file and isinstance(result, SiteCheck):
            if response.body and not result.body:
                # A body that a stage has not taken for the file may be a page that refuses to be kept.
                received = response = response._replace(body=None, drained=b"")
            reports = self._site_file_exchanges(lease, request, sent, received, response, now)
        overloaded = response.status in OVERLOAD_STATUSES
        return DownloadOutcome(
            result,
            cookies + reports,
            healthy=is_usual or (response.was_sent and not is_temporary_failure(response)),
            overloaded=overloaded,
            retry_after=response_headers.retry_after(response, now) if overloaded else None,
            latency=response.latency,
            was_answered=response.status is not None,
        )

    def site_check(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        response: HttpResponse,
        *,
        sets_cookies: bool = False,
    ) -> SiteCheck:
        """Reads the answer to a gate's request. A missing file counts as empty (RFC 9309, section 2.3.1)."""
        redactor = self.secrets.redactor_for(lease, request, sent.headers)
        redacted = redacted_response(redactor, response)
        try:
            target = response_headers.location(redacted, request.url)
        except ValueError:
            target = None
        if target or not request.kind.is_site_file:
            return SiteCheck(lease.id, location=target, sets_cookies=sets_cookies)
        return SiteCheck(
            lease.id,
            bytes(redacted.body or b""),
            robots_of=request.referrer,
            sets_cookies=sets_cookies,
            file=SiteFile.TDMREP if request.kind is Kind.TDMREP else SiteFile.ROBOTS_TXT,
            fetched_at=time.time(),
        )

    def replay(self, lease: Lease, request: Request, archived: ArchivedPage) -> DownloadOutcome:
        """Gives a handler the archived response of a request that must not be sent again.

        The Store takes only the items and the requests from the result, and keeps the rest of the record.
        """
        response = response_from_head(archived.head)
        if archived.is_dom:
            response = response.with_dom(archived.payload)
        else:
            response = decompress(response._replace(body=archived.payload), archived.size, Spooling())
        if archived.url != request.url:
            request = request._replace(redirected_to=archived.url)
        page = Page(lease, Result(request, time.time(), response.status), response, None)
        try:
            page.body = Body(archived.url, response)
        except Exception as error:
            page.set_unreadable(error)
        result, reports = self.run_stages(page, self.stages[-1:] if self.extraction else ())
        return DownloadOutcome(result, reports, latency=None, was_answered=False)

    def process_known_failure(self, lease: Lease, request: Request) -> DownloadOutcome:
        """Takes a request that has already failed to the stage that calls its errback."""
        result = Result.of_known_failure(request, time.time())
        page = Page(lease, result, HttpResponse(result.status), body=None)
        return DownloadOutcome(*self.run_stages(page, self.stages[-1:] if self.extraction else ()))

    def _keep_cookies(
        self, lease: Lease, request: Request, sent: HttpRequest, response: HttpResponse, now: float
    ) -> tuple[NewCookies, ...]:
        """Puts a response's cookies into the jar, and gives the report that takes them to other Fetchers."""
        cookies = response_headers.cookies(response, sent.url, now) if self.settings.accept_cookies else ()
        if not cookies or not all(stage.accepts_cookies(lease, request, response) for stage in self.stages):
            return ()
        if response.is_success and not self._keeps_histories:
            cookies = self._histories.expire(request, sent.headers.get("Cookie", ""), cookies)
        self.headers.remember_cookies(sent.url, cookies)
        return (NewCookies(lease.domain, cookies),)

    def _was_sent_with_history(
        self, request: Request, sent: HttpRequest, response: HttpResponse, now: float
    ) -> bool:
        """Whether a page may list the pages that were crawled before it, and would not if asked again."""
        if not response.is_success or not self._histories.names_in(request, sent.headers["Cookie"]):
            return False
        headers = self.headers.for_request(request, request.current_url, now)
        return not self._histories.names_in(request, headers.get("Cookie", ""))

    def _site_file_exchanges(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
        now: float,
    ) -> tuple[_core.Exchange, ...]:
        """Gives the exchange of robots.txt or another SiteFile, also if it says that there is none."""
        if not self.settings.bodies:
            return ()
        redactor = self.secrets.redactor_for(lease, request, sent.headers)
        archived = as_queued(request, sent) if self.secrets.is_on(lease) else sent
        exchange = exchange_of(archived, received, now, even_without_body=True)
        exchange = redacted_exchange(redactor, exchange, response)
        return (as_site_file(exchange, redacted_response(redactor, response)),) if exchange else ()

    def _process_page(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
        now: float,
        sets_cookies: bool,
    ) -> _Processed:
        is_archived = self.settings.bodies and request.kind.has_record
        if self.secrets.has_credentials or lease.secrets is not None:
            redactor = self.secrets.redactor_for(lease, request, sent.headers)
            redacted = redacted_response(redactor, response)
            exchange = exchange_of(as_queued(request, sent), received, now) if is_archived else None
            exchange = redacted_exchange(redactor, exchange, response)
        else:
            redacted = response
            exchange = exchange_of(sent, received, now) if is_archived else None
        robots = self.robots(lease.robots_txt)
        parsed, body = self.parser.parse(
            request, redacted, redacted.page, robots, now, sets_cookies=sets_cookies, exchange=exchange
        )
        if isinstance(parsed, Request):
            skips = (stage.screen_redirect(lease, parsed) for stage in self.stages)
            return next(filter(None, skips), parsed), (exchange,) if exchange else ()
        if response.status == PAYMENT_STATUS:
            parsed = parsed._replace(error=PAYMENT_REQUIRED, cause=payment_cause(redacted))
        if not self.stages and not response.error:
            return parsed, ()
        return self.run_stages(Page(lease, parsed, response, body), self.stages)

    def run_stages(self, page: Page, stages: Sequence[Stage], verdict: Verdict = None) -> _Processed:
        """Takes a page through `stages`, unless the `verdict` of the stage before them ends that."""
        while verdict is None and stages:
            verdict, stages = stages[0].process(page), stages[1:]
        reports, page.reports = tuple(page.reports), []
        if not isinstance(verdict, Later):
            return verdict or unless_in_doubt(page.lease.id, page.result, page.response), reports
        later = verdict

        def start(on_outcome: Callable[[DownloadOutcome], None]) -> None:
            later.start(lambda last: on_outcome(DownloadOutcome(*self.run_stages(page, stages, last))))

        return Unfinished(page, start, later.held_bytes), reports


def as_queued(request: Request, sent: HttpRequest) -> HttpRequest:
    """What the archive keeps of a request with secrets, since a short password cannot be searched for."""
    return sent._replace(url=request.current_url.partition("#")[0], body=request.body)


def _max_bytes(settings: Settings, kind: Kind) -> int:
    if kind is Kind.SITEMAP:
        return _core.MAX_SITEMAP_BYTES
    if kind.is_site_file:
        return _core.MAX_ROBOTS_BYTES + 1
    return ANY_SIZE if settings.files and kind.has_record else settings.max_size


def _has_gone_back(request: Request, response: HttpResponse) -> bool:
    """Whether a 304 is for an older version than ours, as when a site has been rolled back."""
    if not request.validators:
        return False
    ours = _core.http_date(request.validators[1] or "")
    theirs = _core.http_date(response.header("last-modified") or "")
    return ours is not None and theirs is not None and theirs < ours
