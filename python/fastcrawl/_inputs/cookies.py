"""Reads `--cookies`: the Netscape format of curl and wget, or the JSON of browser extensions and drivers."""

import json
import math
import re
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._inputs.lines import numbered_lines
from fastcrawl._model.cookies import Cookie
from fastcrawl._model.text import first_few
from fastcrawl._model.times import unix_time
from fastcrawl._settings.text_files import encoding_error, has_undecoded
from fastcrawl.errors import UsageError

_NOT_IN_COOKIE = re.compile(r"[\x00-\x1f\x7f;]")
# The pattern is lenient, since editors turn tabs into spaces, and trim the tab before an empty value.
_LINE = re.compile(
    r"\s*(?:#HttpOnly_)?([^\s#]+)\s+(true|false)\s+(/[^\t]*?)\s+(true|false)"
    r"(?:\s+(-?[\d.]+(?:e\+?\d+)?)\s|\t\t)[ ]*([^\x00-\x20\x7f;=]*)(?:\s+([^\x00-\x1f\x7f]*))?\s*",
    re.IGNORECASE,
)


class BrowserState(NamedTuple):
    cookies: tuple[Cookie, ...] = ()
    local_storage: Mapping[str, Mapping[str, str]] = {}
    """The items of each origin, from Playwright's state file."""


def read_browser_state(path: str, warn: Callable[[str], None]) -> BrowserState:
    """Reads a cookie file, less what has expired. No message repeats a line, which may hold a secret."""
    lines = list(numbered_lines(path))
    if lines and lines[0][1].lstrip().startswith(("[", "{")):
        content = _parse_json(path, lines)
        cookies, storage = _from_json(path, content, warn), _local_storage(path, content, warn)
    else:
        cookies, storage = _from_netscape(path, lines, warn), {}
    fresh = tuple(cookie for cookie in cookies if cookie.expires_at > time.time())
    if not cookies and not storage:
        warn(f"{path} holds no cookie.")
    elif cookies and not fresh:
        warn(f"every cookie in {path} has expired; export them again.")
    return BrowserState(fresh, storage)


def _from_netscape(path: str, lines: list[tuple[int, str]], warn: Callable[[str], None]) -> list[Cookie]:
    cookies: list[Cookie] = []
    bad_lines: list[int] = []
    for number, line in lines:
        if line.startswith('"'):  # A spreadsheet has quoted the fields.
            line = line.removeprefix('"').removesuffix('"').replace('"\t"', "\t").replace('""', '"')
        if cookie := _parse_line(line.encode(errors="surrogateescape").decode("latin-1")):
            cookies.append(cookie)
        elif line.lstrip().startswith("#HttpOnly_") or not line.lstrip().startswith("#"):
            bad_lines.append(number)
    if bad_lines and not cookies:
        raise UsageError(
            f"{path} is not a cookie file in Netscape format, with seven fields a line "
            f"(see line {bad_lines[0]}), and does not begin as JSON does; export it again."
        )
    if bad_lines:
        warn(f"{path} has no cookie on line {first_few(bad_lines)}; the others are used.")
    return cookies


def _parse_json(path: str, lines: list[tuple[int, str]]) -> object:
    for number, line in lines:
        if has_undecoded(line):
            raise encoding_error(path, number)
    try:
        return json.loads("\n".join(line for _, line in lines), object_hook=_with_lower_case_keys)
    except json.JSONDecodeError as error:
        number = lines[error.lineno - 1][0]
        raise UsageError(f"{path} is not valid JSON: {error.msg.lower()}, on line {number}.") from None


def _local_storage(path: str, content: object, warn: Callable[[str], None]) -> dict[str, dict[str, str]]:
    storage: dict[str, dict[str, str]] = {}
    try:
        for entry in content.get("origins", ()) if isinstance(content, dict) else ():
            items = {str(item["name"]): str(item["value"]) for item in entry.get("localstorage", ())}
            if items:
                storage.setdefault(_core.origin_of(_core.resolve(entry["origin"])), {}).update(items)
            if entry.get("indexeddb"):
                warn(f"the IndexedDB in {path} is not used, but only its cookies and its localStorage.")
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UsageError(
            f"the origins in {path} are not as Playwright writes them, each with an origin and a "
            "localStorage of names and values; export it again."
        ) from None
    return storage


def _from_json(path: str, content: object, warn: Callable[[str], None]) -> list[Cookie]:
    """Reads a list of cookies, or an object that has one as its `cookies`."""
    entries = content
    if isinstance(content, dict):
        entries = content.get("cookies", [] if "origins" in content else [content])
    parsed = list(map(_parse_entry, entries if isinstance(entries, list) else [entries]))
    if parsed and not any(parsed):
        raise UsageError(f"{path} holds no cookie that has a name, a value and a domain.")
    if bad_entries := [number for number, cookie in enumerate(parsed, 1) if not cookie]:
        warn(f"{path} has no cookie in entry {first_few(bad_entries)}; the others are used.")
    return list(filter(None, parsed))


def _with_lower_case_keys(entry: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in entry.items()}


def _parse_entry(entry: Any) -> Cookie | None:
    try:
        name, value, domain = (
            entry[key].encode(errors="surrogateescape").decode("latin-1")
            for key in ("name", "value", "domain")
        )
        expires = next(filter(None, map(entry.get, ("expirationdate", "expires", "expiry"))), 0)
        expires_at = unix_time(expires) if isinstance(expires, str) and "T" in expires else float(expires)
        host = _host(domain)
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    if _NOT_IN_COOKIE.search(name + value) or "=" in name:
        return None
    return Cookie(
        host=host,
        path=str(entry.get("path") or "/"),
        name=name,
        value=value,
        for_subdomains=not entry["hostonly"] if "hostonly" in entry else domain.startswith("."),
        secure=entry.get("secure") is True,
        is_http_only=entry.get("httponly") is True,
        expires_at=expires_at if expires_at > 0 else math.inf,
    )


def _host(domain: str) -> str:
    return _core.host_of(_core.resolve(f"http://{domain.encode('latin-1').decode().lstrip('.')}/"))


def _parse_line(line: str) -> Cookie | None:
    if not (match := _LINE.fullmatch(line)):
        return None
    domain, for_subdomains, path, secure, expires, name, value = match.groups("")
    try:
        host = _host(domain)
        expires_at = float(expires or 0)
    except ValueError:
        return None
    return Cookie(
        host=host,
        path=path,
        name=name,
        value=value,
        for_subdomains=for_subdomains.lower() == "true",
        secure=secure.lower() == "true",
        is_http_only=line.lstrip().startswith("#HttpOnly_"),
        expires_at=expires_at if expires_at > 0 else math.inf,
    )
