"""Decides by its name, and by the look of its value, whether a header, a cookie or a field is a secret."""

import functools
import re

MIN_LENGTH = 8
"""A shorter value is not searched for in pages, since it may be there by chance."""

_HARMLESS_HEADERS = {"host", "user-agent", "from", "dnt", "accept", "accept-encoding", "accept-language"}
_HARMLESS_HEADERS |= {"cache-control", "if-none-match", "if-modified-since", "referer"}
_HARMLESS_HEADERS |= {"content-type", "origin", "x-requested-with"}
_CREDENTIAL = re.compile(
    r"auth(?!or\b|ors\b)|token|secret|passw|pwd|sess|sid$|jwt|cookie|credential|signature|bearer|remember|logged.?in"
    r"|(?:api|access|private|customer|subscription|license|app|functions).?key|^(?:x-)?key$"
)
_NOT_CREDENTIAL = re.compile(
    r"[cx]srf|-authenticate$|^access-control-|(?:next|page|continuation|paging|sync).?token|test.?cookie"
    r"|(?:limit|remaining|reset|expires?|expiry|type|user|name)(?:-tokens)?$"
)
_PASSWORD = r"pass(?:word|wd|phrase)?\d?|pwd?"
_PASSWORD_FIELD = re.compile(rf"(?:^|[^a-z])(?:{_PASSWORD})\W*$|password")
_SECRET_FIELD = re.compile(
    r"(?:secret|(?:api|private|access).?key|(?:access|refresh|auth|api|id).?token)\W*$"
)
_NAMES_SOMETHING = re.compile(
    r"(?:id|user|name|login|mail|account|domain|realm|tenant|lang|locale)\W*$|^(?:u|log)$"
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-zA-Z])(?![\da-f]{8}(?:-[\da-f]{4}){3}-)[^\s]{16,}")
_WORD = re.compile(r"[A-Za-z][a-z]{0,11}")
USERINFO = "login"
"""The name of the password in a URL. It is part of its placeholder, which jobs store."""


def may_hold_credential(header: str) -> bool:
    """Whether a header that the user adds may be secret. Any may that is not known to be harmless."""
    return header.lower() not in _HARMLESS_HEADERS


@functools.lru_cache(4096)
def names_credential(name: str) -> bool:
    """Whether a header or a cookie is named like `Authorization`, `X-Auth-Token` or `PHPSESSID`."""
    name = name.lower()
    return bool(_CREDENTIAL.search(name)) and not _NOT_CREDENTIAL.search(name)


def names_password(field: str) -> bool:
    return bool(_PASSWORD_FIELD.search(field.lower()))


def names_secret_field(field: str) -> bool:
    return names_password(field) or bool(_SECRET_FIELD.search(field.lower()))


def has_secret_in_query(url: str) -> bool:
    """Whether it has a parameter such as `api_key` or `token`."""
    fields = (pair.partition("=")[0] for pair in url.partition("?")[2].split("&"))
    return any(names_secret_field(field) or field in ("token", "auth") for field in fields)


def is_credential(name: str, value: str) -> bool:
    """Whether a cookie or a header is secret, by its name or by a random value that is not an id."""
    if names_credential(name):
        return True
    is_explained = _NAMES_SOMETHING.search(name.lower()) or _NOT_CREDENTIAL.search(name.lower())
    return not is_explained and bool(_RANDOM.fullmatch(value))


def is_secret_login_field(name: str) -> bool:
    """Whether a field's value is secret. A user's name is not, since it is on many pages."""
    return names_password(name) or not _NAMES_SOMETHING.search(name.lower())


def is_distinctive(value: str) -> bool:
    """Whether a text that has this value must have it as the secret. One that has "password" need not."""
    return len(value) >= MIN_LENGTH and not _WORD.fullmatch(value) and not value.isdigit()
