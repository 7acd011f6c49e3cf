"""Puts a request and its response in the form that the archive keeps.

They are recorded as they were on the wire, but without chunk framing and without secrets.
"""

import functools
import hashlib

from fastcrawl import _core
from fastcrawl._core import Exchange
from fastcrawl._model import site_captures
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._secrets.names import may_hold_credential, names_credential
from fastcrawl._settings.values import without_userinfo

MAX_BROKEN_OFF_BYTES = 10_000_000
"""So much is kept of a body that broke off, since it waits in the Scheduler until the fault is known."""

SITE_FILE_TYPE = "text/plain"
"""The identified type of a SiteFile. Many sites answer with a page, which must not get into a corpus."""

_TRUNCATION_BY_ERROR = {None: None, "too_large": "length", "timeout": "time"}
_is_secret_in_request = functools.lru_cache(256)(may_hold_credential)


def exchange_of(
    request: HttpRequest, response: HttpResponse, now: float, *, even_without_body: bool = False
) -> Exchange | None:
    """Returns the exchange to archive, or None if nothing could be replayed. Give it the body as it came."""
    status = response.status
    if status is None or status == 304:
        return None
    is_redirect = status >= 300 and response.is_redirect
    if response.body is None and not is_redirect and not even_without_body:
        return None
    payload = response.body or response.drained
    truncation = _TRUNCATION_BY_ERROR.get(response.error, "disconnect")
    if truncation in ("time", "disconnect") and len(payload) > MAX_BROKEN_OFF_BYTES:
        payload = payload[:MAX_BROKEN_OFF_BYTES]
    if response.body is None and response.header("content-length") != str(len(payload)):
        truncation = "unspecified"
    url = without_userinfo(request.url) if "@" in request.url else request.url
    return Exchange(
        url=url,
        now=now,
        request=_core.archived_request(
            request.method, url, request.headers, request.body, _is_secret_in_request
        ),
        status=status,
        head=_core.archived_head(response.head_lines, len(payload), names_credential),
        media_type=_core.content_type(response.headers)[0],
        payload=payload,
        truncation=truncation,
        is_redirect=is_redirect,
        address=response.address,
        is_http2=response.is_http2,
    )


def shared_exchange_of(request: HttpRequest, response: HttpResponse, now: float) -> Exchange | None:
    """Returns the exchange of a sub-request, which is archived once however often it gets the same answer."""
    if not (exchange := exchange_of(request, response, now)):
        return None
    answer = response.status, response.header("location"), exchange.hash_of_payload()
    parts = (request.method, request.url, request.body, *answer)
    return exchange.replace(identity=hashlib.blake2b(repr(parts).encode(), digest_size=16).digest())


def as_site_file(exchange: Exchange, response: HttpResponse) -> Exchange:
    """Marks the exchange of a SiteFile, which is archived only if it says something new.

    `response` is its own, decompressed and redacted. An error page says no more than its status.
    """
    exchange.identify_as(SITE_FILE_TYPE)
    location = response.header("location") if response.is_redirect else None
    body = bytes(response.body or b"") if response.is_success else b""
    answer = repr((response.status, location)).encode() + body
    return exchange.replace(identity=site_captures.identity_of(exchange.url, exchange.date, answer))
