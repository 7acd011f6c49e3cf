"""Undoes a response's Content-Encoding, up to a limit on the decompressed size."""

from fastcrawl import _core
from fastcrawl._model.http import HttpResponse

_CAUSES = {"too_large": "the body is too large", "truncated": "the compressed body was cut short"}


def content_codings(response: HttpResponse) -> str:
    return ",".join(response.headers.get("content-encoding", ()))


def decompress(response: HttpResponse, max_bytes: int) -> HttpResponse:
    """Keeps as much as could be decompressed. If the download itself failed, that stays the error."""
    if not response.body or "content-encoding" not in response.headers:
        return response
    body, error = response.decompressed or _core.decompress(
        response.body, content_codings(response), max_bytes
    )
    if response.error or not error:
        return response._replace(body=body)
    cause = _CAUSES.get(error, "the body could not be decompressed")
    return response._replace(body=body, error=error, cause=cause, is_permanent=True)
