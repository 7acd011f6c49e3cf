"""Makes a staged capture into the Result that a Fetcher would have sent for it."""

import dataclasses
import hashlib
import pickle
import re
from collections.abc import Iterator

from fastcrawl import _core
from fastcrawl._archive.archive import archive_of
from fastcrawl._archive.exchanges import SITE_FILE_TYPE, as_site_file
from fastcrawl._catalog import Catalog
from fastcrawl._core import Exchange
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.http.responses import decompress, response_from_head
from fastcrawl._fetcher.outcome import RETRY_STATUSES
from fastcrawl._fetcher.parse.parser import Parser
from fastcrawl._fetcher.parse.placeholders import placeholder_of_redirect
from fastcrawl._fetcher.parse.redirects import Redirects
from fastcrawl._fetcher.pipeline import MAX_EXPANSION
from fastcrawl._importer import messages
from fastcrawl._importer.linking import IS_EXCHANGE, SITE
from fastcrawl._importer.messages import BadMessage, RequestMessage
from fastcrawl._importer.sources import Sources
from fastcrawl._importer.staging import Capture, Staging, fetch_url_of, moment_of
from fastcrawl._inputs.access import Access
from fastcrawl._model.capture import DOM_PREFIX, SCREENSHOT_PREFIX
from fastcrawl._model.http import DOM_TYPE, HttpResponse, Payload, Spooling
from fastcrawl._model.lease import LeaseId
from fastcrawl._model.reasons import Placeholder
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.result import Result, SiteCheck
from fastcrawl._model.robots import MAX_ROBOTS_REDIRECTS
from fastcrawl._model.routes import without_route
from fastcrawl._model.signals import SiteFile
from fastcrawl._render.records import Rendering, RenderReason
from fastcrawl._secrets.names import may_hold_credential, names_credential
from fastcrawl._secrets.request_secrets import Concealer
from fastcrawl._settings import Settings
from fastcrawl.errors import FastcrawlError

_MADE_TYPES = {DOM_PREFIX: DOM_TYPE, SCREENSHOT_PREFIX: "image/png"}
_PLAIN_GET = RequestMessage("GET", {}, None)
_NO_LEASE: LeaseId = (0, 0)
_FRAMING = ("Content-Length", "Transfer-Encoding")


class _ArchivedRedirects(Redirects):
    """Makes a record of every redirect, since none can be followed at once."""

    def follow_to(
        self, target: str, result: Result, response: HttpResponse, robots: _core.Robots | None
    ) -> Result:
        url = result.request.current_url
        # The target of a POST might be a POST too, which must never get into the queue.
        links = self._rules.links(url, [target])[0] if result.request.method == "GET" else b""
        placeholder = placeholder_of_redirect(url, target)
        return result._replace(location=target, placeholder=placeholder, links=links, is_redirect=True)


class ResultMaker:
    """Reads the captures of one import again, and parses them."""

    def __init__(
        self, staging: Staging, sources: Sources, catalog: Catalog, settings: Settings, spooling: Spooling
    ) -> None:
        self._staging = staging
        self._sources = sources
        self._catalog = catalog
        self._archive = archive_of(catalog)
        self._spooling = spooling
        self._max_size = settings.max_size
        # The assets that the archive has are captures of their own, so no page is searched for any.
        settings = dataclasses.replace(settings, assets=False)
        headers = RequestHeaders(settings, Access())
        self._parser = parser = Parser(settings, headers, catalog.meta.get("fingerprint_version", 1))
        parser.redirects = _ArchivedRedirects(settings, parser.rules, parser.offsite_rules, headers)
        staging.db.execute("CREATE TABLE depths (url TEXT PRIMARY KEY, depth INTEGER) WITHOUT ROWID")

    def make(self, capture: Capture) -> Iterator[Result | Exchange | SiteCheck]:
        """Yields what a batch gets for a capture: a site's file, any redirects of its own, and its result."""
        sent, received = self._sent(capture), self._received(capture)
        response = self._decompressed(received)
        exchange = self._exchange(capture, sent, received)
        if check := self._site_check(capture):
            yield check
        if check or capture.owner == SITE:
            exchange.identify_as(SITE_FILE_TYPE)
        if capture.owner == SITE:
            yield as_site_file(exchange, response)
            return
        request = self._request(capture, sent)
        result, _ = self._parser.parse(
            request, response, None, None, moment_of(capture.date), exchange=exchange
        )
        assert isinstance(result, Result)
        result = result._replace(latency=None)
        for part in self._staging.captures("owner = ? ORDER BY id", capture.id).fetchall():
            if part.location and self._parser.rules.key(part.url) == self._parser.rules.key(capture.url):
                yield self._exchange(part, self._sent(part), self._received(part))
            else:
                result = self._with_part(result, response, part)
        yield result

    def _site_check(self, capture: Capture) -> SiteCheck | None:
        """Reports what a capture shows a site's file to have been. A failure shows nothing."""
        file = SiteFile.at(capture.url)
        if not file or capture.key_space or not (last := self._end_of_redirects(capture)):
            return None
        response = self._decompressed(self._received(last))
        status = response.status or 0
        if 200 <= status < 300:
            body = (response.body or b"")[: _core.MAX_ROBOTS_BYTES]
        elif 400 <= status < 500 and status not in RETRY_STATUSES:
            body = b""
        else:
            return None
        origin, fetched_at = _core.origin_of(capture.url), moment_of(capture.date)
        return SiteCheck(_NO_LEASE, body, robots_of=origin, file=file, fetched_at=fetched_at)

    def _end_of_redirects(self, capture: Capture) -> Capture | None:
        """Follows redirects, each to the capture of its target that is nearest in time."""
        nearest = f"url = ? AND key_space = '' AND {IS_EXCHANGE} ORDER BY abs(julianday(date) - julianday(?))"
        hop: Capture | None = capture
        for _ in range(MAX_ROBOTS_REDIRECTS):
            if hop and hop.location:
                hop = self._staging.capture(nearest, hop.location, hop.date)
        return hop

    def _decompressed(self, received: HttpResponse) -> HttpResponse:
        max_size = max(self._max_size, MAX_EXPANSION * len(received.body or b""))
        return decompress(received, max_size, self._spooling)

    def _request(self, capture: Capture, sent: RequestMessage) -> Request:
        """Makes the request of a record. It is never a seed, and has none of the archive's headers."""
        assert capture.key and capture.page_url
        db = self._staging.db
        referrer = fetch_url_of(sent.headers.get("Referer", ""))
        depth = self._staging.value("SELECT depth + 1 FROM depths WHERE url = ?", referrer) or 0
        if not depth:
            referrer = None
        if earlier := self._catalog.pages.get(capture.key):
            depth, referrer = earlier.depth, earlier.referrer
        db.execute("INSERT OR IGNORE INTO depths VALUES (?, ?)", (capture.url, depth))
        kind = Kind.PAGE if depth else Kind.LISTED
        return Request(
            key=capture.key,
            url=capture.page_url,
            depth=depth,
            referrer=referrer,
            redirected_to=None if without_route(capture.page_url) == capture.url else capture.url,
            kind=Kind.ASSET if capture.is_asset else kind,
            method=sent.method,
            body=sent.body if sent.method != "GET" else None,
            retry=sent.method == "GET",
        )

    def _sent(self, capture: Capture) -> RequestMessage:
        """Reads a capture's request. Placeholders take the place of the passwords and tokens in its body."""
        if not (address := self._staging.value("SELECT address FROM requests WHERE id = ?", capture.request)):
            return _PLAIN_GET
        with self._sources.block_at(pickle.loads(address)) as block:
            sent = messages.read_request(block)
        headers = {name: value for name, value in sent.headers.items() if name not in _FRAMING}
        if not sent.body:
            return sent._replace(headers=headers)
        options = RequestOptions(method=sent.method, headers=tuple(headers.items()), body=sent.body)
        _, options = Concealer(self._catalog.job_id()).conceal(capture.url, options, ())
        return RequestMessage(sent.method, dict(options.headers), options.body)

    def _received(self, capture: Capture) -> HttpResponse:
        """Reads a capture's response, with the payload of its original if it is a revisit."""
        try:
            response = self._with_payload(capture.original or capture.id)
            if capture.original and (own := self._head_of_revisit(capture)):
                # The payload is compressed as the original's head says, whatever this one does.
                response = messages.with_encoding_of(own, response)._replace(body=response.body)
        except BadMessage:
            response = HttpResponse()
        if _core.warc_digest(response.body or b"") != capture.digest or response.status is None:
            fault = self._staging.fault(capture, "the record has changed since it was first read")
            raise FastcrawlError(f"{fault}. Run the import again, once nothing writes to the file.")
        response = messages.with_true_encoding(response)
        if (capture.truncation and not response.is_redirect) or _is_part_of_a_file(response):
            return response._replace(
                error="truncated", cause="the imported archive has only a part of the body"
            )
        return response

    def _with_payload(self, original: int) -> HttpResponse:
        if original < 0:
            own = self._catalog.captures.get(-original)
            assert own
            head, payload = self._archive.read_record(own.place)
            if first := own.original and self._catalog.captures.get(own.original):
                _, payload = self._archive.read_record(first.place)
            return response_from_head(head)._replace(body=payload)
        capture = self._staging.capture("id = ?", original)
        assert capture
        if capture.kind == "resource":
            return messages.head_of_resource(capture.content_type or "")._replace(body=self._content(capture))
        with self._sources.block_at(pickle.loads(capture.address)) as block:
            return messages.read_response(block, self._spooling).response

    def _head_of_revisit(self, capture: Capture) -> HttpResponse | None:
        with self._sources.block_at(pickle.loads(capture.address)) as block:
            try:
                response = messages.read_response(block, self._spooling).response
            except BadMessage:
                return None
        return None if response.status == 304 else response

    def _content(self, resource: Capture) -> Payload:
        with self._sources.block_at(pickle.loads(resource.address)) as block:
            return messages.collect(block.pieces(), self._spooling)

    def _exchange(self, capture: Capture, sent: RequestMessage, response: HttpResponse) -> Exchange:
        assert response.status
        payload = response.body or b""
        return Exchange(
            url=capture.url,
            now=moment_of(capture.date),
            request=_core.archived_request(
                sent.method, capture.url, sent.headers, sent.body, may_hold_credential
            ),
            status=response.status,
            head=_core.archived_head(response.head_lines, len(payload), names_credential),
            media_type=_core.content_type(response.headers)[0],
            payload=payload,
            truncation=capture.truncation,
            is_redirect=response.is_redirect,
            address=capture.ip_address,
            is_http2=response.is_http2,
        )

    def _with_part(self, result: Result, response: HttpResponse, part: Capture) -> Result:
        """Adds a sub-request, a screenshot or a DOM to its page's result."""
        if part.kind in _MADE_TYPES:
            content = bytes(self._content(part))
            extra = Exchange.of_resource(
                part.kind + part.url, moment_of(part.date), _MADE_TYPES[part.kind], content
            )
            if part.kind == DOM_PREFIX:
                result = self._as_rendered(result, response.with_dom(content))
        else:
            identity = hashlib.blake2b(repr((part.url, part.date, part.key_space, part.digest)).encode())
            extra = self._exchange(part, self._sent(part), self._received(part))
            extra = extra.replace(identity=identity.digest()[:16])
        return result._replace(extra_exchanges=(*result.extra_exchanges, extra))

    def _as_rendered(self, plain: Result, with_dom: HttpResponse) -> Result:
        result = plain._replace(status=with_dom.status)
        result, _ = self._parser.parse_again(result, with_dom, None, encoding=plain.encoding)
        if result.placeholder is Placeholder.SHELL and result.fingerprint != plain.fingerprint:
            result = result._replace(placeholder=None)
        return result._replace(note=Rendering(RenderReason.IMPORTED, is_rendered=True))


def _is_part_of_a_file(response: HttpResponse) -> bool:
    if response.status != 206:
        return False
    whole = re.fullmatch(r"bytes 0-([0-9]{1,18})/([0-9]{1,18})", response.header("content-range") or "")
    return not whole or int(whole[1]) + 1 != int(whole[2])
