"""Gives each failure of a request its error name and its message, the same for both transports."""

from fastcrawl import _core
from fastcrawl._model.http import HttpResponse

_PROXY_LOGIN = "the proxy wants a user name and password (407)"
PROXY_WANTS_LOGIN = HttpResponse(error="proxy", cause=_PROXY_LOGIN, was_sent=False)

# For each kind of failure: the record's error name, the message, and whether it is permanent.
_KINDS = {
    "connection": ("connection", "{}", False),
    "timeout": ("timeout", "timed out", False),
    "no_such_name": ("dns", "the host name was not found", True),
    "no_answer": ("dns", "the host name was not found", False),
    "certificate": ("tls", "its TLS certificate was refused ({})", True),
    "tls": ("tls", "TLS failed ({})", False),
    "protocol": ("protocol", "the answer was not valid HTTP", False),
    "headers_too_large": ("headers_too_large", f"its headers pass {_core.MAX_HEAD_BYTES:,} bytes", True),
    "too_large": ("too_large", "", True),
    "private_address": ("private_address", "{}", True),
}


def failed(partial: HttpResponse, kind: str, details: str, *, is_proxied: bool) -> HttpResponse:
    """Adds a failure to as much of a response as had arrived."""
    error, template, is_permanent = _KINDS[kind]
    cause = template.format(details[:1].lower() + details[1:] if kind == "connection" else details)
    if partial.status and error not in ("timeout", "too_large"):
        error, cause = "truncated", "the body was cut short"
    if is_proxied and not partial.was_sent and error not in ("tls", "private_address"):
        cause = _PROXY_LOGIN if "failed: 407" in cause else f"the proxy failed: {cause}"
        error, is_permanent = "proxy", False
    return partial._replace(error=error, cause=cause, is_permanent=is_permanent)
