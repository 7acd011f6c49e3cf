"""Undoes a response's Content-Encoding and Transfer-Encoding, up to a limit on the decompressed size."""

from fastcrawl import _core
from fastcrawl._model.http import HttpResponse, Spooling

_CAUSES = {"too_large": "the body is too large", "truncated": "the compressed body was cut short"}


def transfer_codings(response: HttpResponse) -> list[str]:
    """Those that the transport has not undone, which is all but the chunk framing."""
    values = response.headers.get("transfer-encoding")
    if not values or values == ["chunked"]:
        return []
    codings = (coding.strip().lower() for value in values for coding in value.split(","))
    return [coding for coding in codings if coding in ("gzip", "x-gzip", "deflate")]


def content_codings(response: HttpResponse) -> str:
    """All the compressions of the body, in the order in which they were applied."""
    return ",".join([*response.headers.get("content-encoding", ()), *transfer_codings(response)])


def decompress(response: HttpResponse, max_bytes: int, spooling: Spooling) -> HttpResponse:
    """Keeps as much as could be decompressed. If the download itself failed, that stays the error."""
    if not response.body or not (codings := content_codings(response)):
        return response
    body, error = _core.decompress(response.body, codings, max_bytes, spooling)
    if response.error or not error:
        return response._replace(body=body)
    cause = _CAUSES.get(error, "the body could not be decompressed")
    return response._replace(body=body, error=error, cause=cause, is_permanent=True)
