"""Gives each failure of a request its error name and its message, the same for both transports."""

import errno
import os
import re

from fastcrawl import _core
from fastcrawl._model.http import HttpResponse

_PROXY_CREDENTIALS = "the proxy wants a user name and password (407)"
PROXY_WANTS_CREDENTIALS = HttpResponse(error="proxy", cause=_PROXY_CREDENTIALS, was_sent=False, is_local=True)
LEGACY_TLS_ADVICE = "--legacy-tls allows old servers"

# For each kind of failure: the record's error name, the message, and whether it is permanent.
_KINDS = {
    "connection": ("connection", "{}", False),
    "timeout": ("timeout", "timed out", False),
    "no_such_name": ("dns", "the host name was not found", True),
    "no_answer": ("dns", "the name server gave no answer", False),
    "certificate": ("tls", "its TLS certificate was refused ({})", True),
    "tls": ("tls", "TLS failed ({})", False),
    "old_tls": ("tls", f"TLS failed ({{}}); {LEGACY_TLS_ADVICE}", True),
    "protocol": ("protocol", "the answer was not valid HTTP", False),
    "headers_too_large": ("headers_too_large", f"its headers pass {_core.MAX_HEAD_BYTES:,} bytes", True),
    "too_large": ("too_large", "", True),
    "private_address": ("private_address", "{}", True),
}
_LOCAL_ERRNOS = (
    errno.ENETUNREACH,
    errno.ENETDOWN,
    errno.EADDRNOTAVAIL,
    errno.EAFNOSUPPORT,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOBUFS,
    errno.ENOMEM,
    errno.EACCES,
    errno.EPERM,
    errno.EINVAL,  # Linux gives this for a blackhole route.
)
_LOCAL_DETAILS = frozenset(map(os.strerror, _LOCAL_ERRNOS))
_OLD_TLS = re.compile(
    "HANDSHAKE_FAILURE|PROTOCOL_VERSION|UNSUPPORTED_PROTOCOL|INSUFFICIENT_SECURITY|KEY_TOO_SMALL|LEGACY"
    "|WRONG_SIGNATURE_TYPE|too weak"
)
"""OpenSSL gives these reasons for a server whose versions, ciphers or keys are too old."""


def failed(
    partial: HttpResponse, kind: str, details: str, *, is_proxied: bool, may_be_old_tls: bool = False
) -> HttpResponse:
    """Adds a failure to as much of a response as had arrived."""
    if may_be_old_tls and kind in ("tls", "certificate") and _OLD_TLS.search(details):
        kind = "old_tls"
    error, template, is_permanent = _KINDS[kind]
    cause = template.format(details[:1].lower() + details[1:] if kind == "connection" else details)
    is_local = kind == "no_answer" or details in _LOCAL_DETAILS
    if partial.status and error not in ("timeout", "too_large"):
        error, cause = "truncated", "the body was cut short"
    if is_proxied and not partial.was_sent and error not in ("tls", "private_address"):
        if "failed: 407" in cause:
            return PROXY_WANTS_CREDENTIALS
        # A tunnel that fails or times out may be the site's fault.
        is_local = error != "timeout" and "tunnel" not in cause
        error, cause, is_permanent = "proxy", f"the proxy failed: {cause}", False
    return partial._replace(error=error, cause=cause, is_permanent=is_permanent, is_local=is_local)
