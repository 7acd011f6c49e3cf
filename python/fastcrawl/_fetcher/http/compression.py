"""Undoes Content-Encoding, within a bound on the decoded size."""

from fastcrawl import _core
from fastcrawl._model.http import Reply

_CAUSES = {"too_large": "the body is too large", "truncated": "the compressed body was cut short"}


def codings(reply: Reply) -> str:
    return ",".join(reply.headers.get("content-encoding", ()))


def decompress(reply: Reply, most_bytes: int) -> Reply:
    """Whatever could be decoded is kept. A failure of the download outranks one of the decoding."""
    if not reply.body or "content-encoding" not in reply.headers:
        return reply
    body, error = reply.decoded or _core.decompress(reply.body, codings(reply), most_bytes)
    if reply.error or not error:
        return reply._replace(body=body)
    cause = _CAUSES.get(error, "the body could not be decompressed")
    return reply._replace(body=body, error=error, cause=cause, lasting=True)
