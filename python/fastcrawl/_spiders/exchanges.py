"""Converts between Scrapy's responses and exceptions, and those of the transports and the archive."""

import ipaddress
from typing import NamedTuple

import scrapy
from scrapy import exceptions
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from fastcrawl import _core
from fastcrawl._archive.archive import ArchiveDamage
from fastcrawl._catalog import Catalog
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._model.result import Result
from fastcrawl._secrets.redactor import MARK
from fastcrawl._settings.values import without_userinfo
from fastcrawl._spiders.secrets import Concealed

_EXCEPTIONS: dict[str | None, type[Exception]] = {
    "dns": exceptions.CannotResolveHostError,
    "timeout": exceptions.DownloadTimeoutError,
    "truncated": exceptions.ResponseDataLossError,
    "too_large": exceptions.DownloadCancelledError,
    "private_address": exceptions.IgnoreRequest,
}


class Download(NamedTuple):
    """A response or a failure, and its record. The record has not yet its final key, and may have secrets."""

    result: Result
    received: HttpResponse
    """The response as it came, which may be compressed."""
    for_spider: HttpResponse
    """The same, unless a browser has rendered the page."""


def fetch_url_of(url: str) -> str:
    """The URL by which a request is judged and recorded. Raises ValueError if it is not valid."""
    resolved = _core.resolve(url)
    return without_userinfo(resolved) if "@" in resolved else resolved


def usual_key(rules: _core.Rules, method: str, url: str, concealed: Concealed) -> bytes:
    """The key of the first record of a request. Other spellings and repetitions have variants of it."""
    return rules.key(url, RequestOptions(method=method, body=concealed.body).key_space)


def response_for(request: scrapy.Request, response: HttpResponse) -> Response:
    headers = Headers()
    for name, values in response.headers.items():
        if name != "transfer-encoding":
            headers[name] = [value.strip(" \t").encode("latin-1") for value in values]
    url, body = request.url.partition("#")[0], bytes(response.body or b"")
    return responsetypes.from_args(headers=headers, url=url, body=body)(
        url=url,
        status=response.status or 0,
        headers=headers,
        body=body,
        flags=["dataloss"] if response.error else None,
        ip_address=ipaddress.ip_address(response.address) if response.address else None,
        protocol="h2" if response.is_http2 else "HTTP/1.1",
    )


def decompressed_response_for(request: scrapy.Request, response: HttpResponse) -> Response:
    """Like `response_for`, for a body that is not the one that its headers describe."""
    return response_for(request, response.without_headers("content-encoding", "content-length"))


def exception_for(url: str, error: str | None, cause: str | None) -> Exception:
    """The exception that Scrapy raises for a failure."""
    is_refused = error == "connection" and "refused" in (cause or "")
    usual = exceptions.DownloadConnectionRefusedError if is_refused else exceptions.DownloadFailedError
    return _EXCEPTIONS.get(error, usual)(f"{url}: {cause or error}")


def stored_response(catalog: Catalog, key: bytes) -> HttpResponse | None:
    """The decompressed response of a record, or its failure. It is None if the job has neither."""
    if (page := catalog.pages.get(key)) and page.status is None and page.error:
        return HttpResponse(error=page.error, cause=page.cause or "")
    try:
        archived = catalog.exports.response_of(key)
        return ArchivedPages(catalog).response(archived) if archived else None
    except ArchiveDamage:
        return None


def lacks_secrets(response: HttpResponse) -> bool:
    """Whether secrets were taken out of an archived response, other than the cookies that it set."""
    values = (value for name, each in response.headers.items() if name != "set-cookie" for value in each)
    return MARK.encode() in bytes(response.body or b"") or any(MARK in value for value in values)
