"""The pipeline's filter for secrets: it puts them into a request, and takes them out of all that comes back.

Only the transport, the browser and the user's code see a secret. So no writer needs to know of any.
"""

import functools
import itertools
import threading
import time
from collections.abc import Callable, Mapping

from fastcrawl import _core
from fastcrawl._core import Exchange
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.http.responses import decompress, response_from_head
from fastcrawl._inputs.access import Access
from fastcrawl._model import file_types
from fastcrawl._model.http import HttpResponse, Spooling, is_text
from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result
from fastcrawl._secrets import names
from fastcrawl._secrets.redactor import Redactor, Secret, secrets_in_headers
from fastcrawl._secrets.request_secrets import Concealer, revealed
from fastcrawl._settings import Settings

RECENT_SECRETS = 32
"""So many of the secrets from the user's code are looked for in every response, besides its request's own."""
_CODING_HEADERS = (b"content-encoding", b"transfer-encoding", b"content-length")


class SecretFilter:
    """A thread-safe filter of one Fetcher's secrets. Until a crawl has a credential, it does nothing."""

    def __init__(self, settings: Settings, access: Access, headers: RequestHeaders) -> None:
        self._salt = access.job_id
        self._of_run = frozenset(access.secrets_for_sites(settings))
        self._headers = headers
        self.has_credentials = bool(self._salt) and access.has_credentials(settings)
        """It is False for `fetch`, which has no job and gives its caller the page as it is."""
        self._recent: dict[str, str] = {}
        self._lock = threading.Lock()

    def is_on(self, lease: Lease) -> bool:
        return self.has_credentials or lease.secrets is not None

    def revealed(self, lease: Lease, request: Request) -> Request:
        """Replaces the placeholders in a request by their secrets.

        One of the crawl's credentials is put back only into a request whose headers have it anyway.
        """
        if not self.is_on(lease):
            return request
        headers = self._headers.for_request(request, request.current_url, time.time())
        credentials = _redactor(frozenset(secrets_in_headers(headers.items())), ()).values
        return revealed(request, lease.secrets or {}, credentials)

    def redactor_for(self, lease: Lease, request: Request, sent: Mapping[str, str] | None = None) -> Redactor:
        """Gives a redactor of all that the request's site could repeat. `sent` are the request's headers."""
        if not self.is_on(lease):
            return _redactor(frozenset(), ())
        own = lease.secrets or {}
        secrets = set(self._of_run)
        secrets.update(secrets_in_headers([("Cookie", (sent or {}).get("Cookie", ""))]))
        for url in filter(None, (request.url, request.referrer)):
            secrets.update(
                (cookie.name, cookie.value)
                for cookie in self._headers.cookies_of(_core.domain_of(url))
                if names.is_credential(cookie.name, cookie.value)
            )
        return _redactor(frozenset(secrets), tuple(sorted((self._remember(own) | dict(own)).items())))

    def with_items(self, lease: Lease, request: Request, add_items: Callable[[Concealer], Result]) -> Result:
        """Takes the secrets out of what the user's function has given, which `add_items` adds to a result."""
        known = self.redactor_for(lease, request)
        result = add_items(Concealer(self._salt, known))
        if result.secrets:
            # The page may have given the token that its extractor now sends.
            known = self.redactor_for(
                lease._replace(secrets={**(lease.secrets or {}), **result.secrets}), request
            )
            result = _redacted_result(known, result)
        return _redacted_items(known, result)

    def _remember(self, values: Mapping[str, str]) -> dict[str, str]:
        with self._lock:
            merged = {**values, **self._recent}
            self._recent = dict(itertools.islice(merged.items(), RECENT_SECRETS))
            return self._recent


@functools.lru_cache(64)
def _redactor(secrets: frozenset[Secret], by_placeholder: tuple[tuple[str, str], ...]) -> Redactor:
    return Redactor(sorted(secrets), dict(by_placeholder))


def redacted_response(redactor: Redactor, response: HttpResponse) -> HttpResponse:
    """Takes the secrets out of a decompressed response. Gives the very same object if it holds none."""
    if not redactor or not response.head_lines:
        return response
    head = b"".join(line.rstrip(b"\r\n") + b"\r\n" for line in response.head_lines if line.strip())
    if (redacted := redactor.redact(head)) is not head:
        parsed = response_from_head(redacted + b"\r\n")
        response = response._replace(headers=parsed.headers, head_lines=parsed.head_lines)
    if (
        response.body
        and _is_searched(response)
        and (body := redactor.redact(raw := bytes(response.body))) is not raw
    ):
        return response._replace(body=body)
    return response


def redacted_exchange(
    redactor: Redactor, exchange: Exchange | None, response: HttpResponse
) -> Exchange | None:
    """Takes the secrets out of an exchange. A payload that had one is archived uncompressed.

    `response` is the exchange's own, decompressed.
    """
    if not redactor or not exchange:
        return exchange
    lines = redactor.redact(exchange.head)
    payload = exchange.payload
    raw = bytes(response.body or response.drained) if _is_searched(response) else b""
    if (redacted := redactor.redact(raw)) is not raw:
        payload = redacted
        kept = [line for line in lines.splitlines() if line and not line.lower().startswith(_CODING_HEADERS)]
        lines = b"\r\n".join([*kept, b"Content-Length: %d" % len(redacted), b"", b""])
    return exchange.replace(
        url=redactor.redact(exchange.url),
        head=lines,
        payload=payload,
        request=_redacted_request(redactor, exchange.request),
    )


def _redacted_result(redactor: Redactor, result: Result) -> Result:
    """Takes out the secrets that became known after the result was made."""
    extras = tuple(with_payload_redacted(redactor, each) for each in result.extra_exchanges)
    result = result._replace(extra_exchanges=extras)
    if result.exchange:
        exchange = with_payload_redacted(redactor, result.exchange)
        size = result.size if exchange.payload is result.exchange.payload else len(exchange.payload)
        result = result._replace(exchange=exchange, size=size)
    return result._replace(title=result.title and redactor.redact(result.title))


def with_payload_redacted(redactor: Redactor, exchange: Exchange) -> Exchange:
    if not exchange.head:
        is_dom = is_text(exchange.media_type)
        return exchange.replace(payload=redactor.redact(bytes(exchange.payload))) if is_dom else exchange
    stored = response_from_head(exchange.head)._replace(body=exchange.payload)
    return (
        redacted_exchange(redactor, exchange, decompress(stored, _core.MAX_DECODED_BYTES, Spooling()))
        or exchange
    )


def _redacted_items(redactor: Redactor, result: Result) -> Result:
    """Takes the secrets out of the items, and out of the text of the extractor's exception."""
    if not redactor:
        return result
    return result._replace(
        data=result.data and redactor.redact(result.data),
        extract_error=result.extract_error and redactor.redact(result.extract_error),
        cause=result.cause and redactor.redact(result.cause),
    )


def _redacted_request(redactor: Redactor, content: bytes) -> bytes:
    head, gap, body = content.partition(b"\r\n\r\n")
    redacted = redactor.redact(body)
    head = head.replace(b"Content-Length: %d" % len(body), b"Content-Length: %d" % len(redacted))
    return redactor.redact(head) + gap + redacted


def _is_searched(response: HttpResponse) -> bool:
    """Whether a body is text. An image or an archive would break if its length changed."""
    media_type, _ = _core.content_type(response.headers)
    is_textual = media_type is None or is_text(media_type) or "javascript" in media_type
    if media_type in (*file_types.GENERIC_TYPES, "application/markdown"):
        # Servers give these types to Markdown and other text too.
        start = (response.body or b"")[: _core.SNIFFED_BYTES]
        is_textual = b"\0" not in start and not _core.is_binary(start)
    return is_textual and len(response.body or b"") <= _core.MAX_DECODED_BYTES
