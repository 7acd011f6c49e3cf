"""Finds in a job's archive the answers to a spider's requests."""

import contextlib
import functools
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from weakref import WeakKeyDictionary

import scrapy
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import Settings as ScrapySettings
from scrapy.spidermiddlewares.base import BaseSpiderMiddleware

from fastcrawl import _core
from fastcrawl._archive.archive import ArchiveDamage, archive_of, inflate, split_record
from fastcrawl._catalog.spiders import SpiderTables
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._jobs import saved_settings
from fastcrawl._model.capture import Place
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.spelling import verbatim_key
from fastcrawl._secrets.redactor import MARK, Redactor, restored
from fastcrawl._spiders import exchanges
from fastcrawl._spiders.ledger import MAX_URL_CHARS
from fastcrawl._spiders.resuming import unit_of
from fastcrawl._spiders.secrets import Secrets

MAX_REUSES = 100
"""A request that is made more often than in the crawl gets its last answer again, up to so many times."""
_MAX_VARIANTS = 64
"""Of the sets of headers with which a request was sent, so many are compared with the spider's."""
_MAX_REQUEST_BYTES = 1 << 16
_ORIGIN = "_fastcrawl_record"
_RENAMED = "x-archive-orig-"

HeaderParts = frozenset[bytes]


class NotArchived(IgnoreRequest):
    """The job has no answer to a request."""


class Refused(IgnoreRequest):
    """The answer to a request refuses the export's purpose."""


class OriginMiddleware(BaseSpiderMiddleware):
    """Notes in each request the record of the page whose callback has made it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._records: WeakKeyDictionary[Response, bytes | None] = WeakKeyDictionary()

    def process_spider_input(self, response: Response) -> None:
        """Takes the note out of the meta, which the spider may put into an item."""
        self._records[response] = response.meta.pop(_ORIGIN, None)

    def get_processed_request(self, request: scrapy.Request, response: Response | None) -> scrapy.Request:
        request.meta[_ORIGIN] = self._records.get(response) if response else None
        return request


class _Answers:
    """The keys of the records of one method, URL and body, that have not been given yet.

    They are grouped by the page that led to each, which tells sessions apart, and then by their headers.
    """

    __slots__ = ("last", "reuses", "unused")

    def __init__(self) -> None:
        self.unused: dict[bytes | None, dict[HeaderParts, deque[bytes]]] = {}
        self.last: bytes | None = None
        self.reuses = 0

    def add(self, key: bytes, origin: bytes | None = None, headers: HeaderParts = frozenset()) -> None:
        self.unused.setdefault(origin, {}).setdefault(headers, deque()).append(key)

    def take(self, request: scrapy.Request) -> bytes | None:
        if not self.unused:
            self.reuses += 1
            return self.last if self.reuses <= MAX_REUSES else None
        origin = request.meta.get(_ORIGIN)
        if origin not in self.unused:
            origin = next(iter(self.unused))
        group = self.unused[origin]
        headers = _parts_of(name + b": " + value for name, each in request.headers.items() for value in each)
        best = max(itertools.islice(group, _MAX_VARIANTS), key=lambda each: len(each & headers))
        self.last = group[best].popleft()
        if not group[best]:
            del group[best]
        if not group:
            del self.unused[origin]
        return self.last


class ArchivedResponses:
    """The answers of one job. A request that was sent several times gets each of its answers in turn."""

    def __init__(self, usage: UsageFilter, settings: ScrapySettings, secrets: Mapping[str, str]) -> None:
        self._usage = usage
        self._catalog = catalog = usage.catalog
        self._archive = archive_of(catalog)
        self._rules = saved_settings.settings_of(catalog).rules()
        self._secrets = Secrets(catalog.job_id())
        self._secret_values = Redactor(secrets.items()).values
        self._retried_statuses = {None, *map(int, settings.getlist("RETRY_HTTP_CODES"))}
        self._fails_on_dataloss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._answers: dict[tuple[bytes, str], _Answers] = {}

    def answer(self, request: scrapy.Request) -> Response:
        """Gives the response, or raises what the download raised in the crawl, NotArchived or Refused."""
        concealed = self._secrets.conceal(request)
        url = exchanges.fetch_url_of(concealed.url)
        usual = exchanges.usual_key(self._rules, request.method, url, concealed)
        key = self._next_key(request, usual, url)
        if key is None and (skipped := self._catalog.skipped.get(usual)):
            raise IgnoreRequest(f"Skipped as {skipped.reason}")
        if key is None or not (page := self._catalog.pages.get(key)):
            raise NotArchived(url)
        # A redirect is followed all the same, since its target may be allowed.
        is_redirect = page.location and not page.is_success
        if not is_redirect and self._is_refused(key):
            raise Refused(url)
        # A redirect inherits the meta, and with it this record as its origin.
        request.meta[_ORIGIN] = key
        may_be_partial = not request.meta.get("download_fail_on_dataloss", self._fails_on_dataloss)
        if page.error in ("too_large", "timeout") or (page.error == "truncated" and not may_be_partial):
            raise exchanges.exception_for(url, page.error, page.cause)
        response = HttpResponse(304) if page.status == 304 else exchanges.stored_response(self._catalog, key)
        if not response:
            raise NotArchived(url)
        if response.status is None:
            raise exchanges.exception_for(url, response.error, response.cause)
        return exchanges.response_for(request, self._as_received(response, page.error == "truncated"))

    def _is_refused(self, key: bytes) -> bool:
        found = self._usage.exports.record_of(key) if self._usage.purpose else None
        return bool(found and self._usage.refuses(found[0]))

    def _as_received(self, response: HttpResponse, is_partial: bool) -> HttpResponse:
        """Undoes what can be undone of the archive's changes. The body stays decompressed."""
        headers = dict(response.headers)
        if length := headers.get(f"{_RENAMED}content-length"):
            headers["content-length"] = length
        headers = {name: values for name, values in headers.items() if not name.startswith(_RENAMED)}
        if headers.pop("content-encoding", None):
            headers.pop("content-length", None)
        body = bytes(response.body or b"")
        if self._secret_values:
            body = restored(body.decode("latin-1"), self._secret_values).encode("latin-1", errors="replace")
        return response._replace(headers=headers, body=body, error="truncated" if is_partial else None)

    def url_of(self, request: scrapy.Request) -> str:
        """The request's URL as its record has it, with no password or key."""
        url = self._secrets.conceal(request).url
        with contextlib.suppress(ValueError):
            return exchanges.fetch_url_of(url)
        return url[:MAX_URL_CHARS]

    def _next_key(self, request: scrapy.Request, usual: bytes, url: str) -> bytes | None:
        if not (answers := self._answers.get((usual, url))):
            answers = self._answers[usual, url] = self._answers_to(usual, url)
        # Of a request that was retried, only the last attempt has a record.
        if answers.last and request.meta.get("retry_times"):
            page = self._catalog.pages.get(answers.last)
            if page and (page.error or page.status in self._retried_statuses):
                return answers.last
        return answers.take(request)

    def _answers_to(self, usual: bytes, url: str) -> _Answers:
        answers, keys = _Answers(), list(self._keys_of(usual, url))
        if len(keys) == 1:
            answers.add(keys[0])
            return answers
        for key in keys:
            answers.add(key, self._origins.get(key), self._headers_of(key))
        return answers

    @functools.cached_property
    def _origins(self) -> dict[bytes, bytes | None]:
        """For each record, the one that led to it by a redirect or a callback."""
        origins: dict[bytes, bytes | None] = {}
        last_pages: dict[int, bytes | None] = {}
        tables = SpiderTables.of(self._catalog)
        for unit in map(unit_of, tables.requests() if tables.exist() else ()):
            origin = last_pages.get(unit.parent)
            for key in unit.pages:
                origins[key], origin = origin, key
            last_pages[unit.id] = origin
        return origins

    def _keys_of(self, usual: bytes, url: str) -> Iterator[bytes]:
        """The keys of a request's records, in the order in which the Ledger has given them."""
        page = self._catalog.pages.get(usual)
        if page and (page.url == url or MARK in page.url):
            yield usual
        first = verbatim_key(usual, url)
        later = itertools.chain([first], (_core.variant_key(first, str(each)) for each in itertools.count(1)))
        yield from itertools.takewhile(self._catalog.pages.get, later)

    def _headers_of(self, key: bytes) -> HeaderParts:
        """Reads the request's record, which follows that of its response."""
        if archived := self._catalog.exports.response_of(key):
            segment, offset, length = archived.place
            with contextlib.suppress(ArchiveDamage), self._archive.reporting_damage(archived.place):
                stored = self._archive.read(Place(segment, offset + length, _MAX_REQUEST_BYTES))
                return _parts_of(split_record(next(inflate([stored])))[1].splitlines()[1:])
        return frozenset()


def _parts_of(lines: Iterable[bytes]) -> HeaderParts:
    """Splits headers into what can be compared. Each cookie is a part of its own."""
    parts = set()
    for line in lines:
        name, _, value = line.partition(b": ")
        parts |= {name.lower() + b": " + each for each in value.split(b"; ")}
    return frozenset(parts)
