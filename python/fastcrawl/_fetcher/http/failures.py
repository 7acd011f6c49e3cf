"""The names and words for what can go wrong with a request, whichever transport made it."""

from fastcrawl._fetcher.http.head import MAX_HEAD_BYTES
from fastcrawl._model.http import Reply
from fastcrawl._settings.refusal import PRIVATE

_PROXY_LOGIN = "the proxy wants a user name and password (407)"
PROXY_WANTS_LOGIN = Reply(error="proxy", cause=_PROXY_LOGIN, sent=False)

# For each kind: the record's error, the cause, and whether waiting is of no use.
_KINDS = {
    "connection": ("connection", "{}", False),
    "timeout": ("timeout", "timed out", False),
    "no_such_name": ("dns", "the host name was not found", True),
    "no_answer": ("dns", "the host name was not found", False),
    "certificate": ("tls", "its TLS certificate was refused ({})", True),
    "tls": ("tls", "TLS failed ({})", False),
    "protocol": ("protocol", "the answer was not valid HTTP", False),
    "headers_too_large": ("headers_too_large", f"its headers pass {MAX_HEAD_BYTES:,} bytes", True),
    "too_large": ("too_large", "", True),
    PRIVATE: (PRIVATE, "{}", True),
}


def failed(reply: Reply, kind: str, details: str, *, is_proxied: bool) -> Reply:
    """`reply` is as much as there is."""
    name, words, lasting = _KINDS[kind]
    words = words.format(details[:1].lower() + details[1:] if kind == "connection" else details)
    if reply.status and name not in ("timeout", "too_large"):
        name, words = "truncated", "the body was cut short"
    if is_proxied and not reply.sent and name not in ("tls", PRIVATE):
        words = _PROXY_LOGIN if "failed: 407" in words else f"the proxy failed: {words}"
        name, lasting = "proxy", False
    return reply._replace(error=name, cause=words, lasting=lasting)
