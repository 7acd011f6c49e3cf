"""Readers, which parse and check the value of an option.

Each takes what a flag, a file or a keyword gives, and also its own result. It refuses a value with a
ValueError whose text completes the sentence "--option ...".
"""

import contextlib
import ipaddress
import math
import os
import re
from collections.abc import Callable, Mapping
from urllib.parse import urlsplit

from fastcrawl import _core
from fastcrawl._model.http import check_header
from fastcrawl._model.routes import route_in
from fastcrawl._model.user_request import Request

Reader = Callable[[object], object]

MAX_SHARDS = 256
_TIME_UNITS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_COUNT_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "b": 10**9}
_SIZE_UNITS = {"": 1, "b": 1}
for _power, _prefix in enumerate("kmg", 1):
    _SIZE_UNITS |= {_prefix: 1000**_power, f"{_prefix}b": 1000**_power, f"{_prefix}ib": 1024**_power}
_QUANTITY = re.compile(r"([-+]?(?:\d[\d_]*\.?\d*|\.\d+)(?:e[-+]?\d+)?) *([a-z]*)", re.ASCII)
_LOGIN = re.compile(r"(?<=//)[^/\s]*@")
_TIME_SPAN = re.compile(r"\s*(\d\d?):([0-5]\d)\s*[-–]\s*(\d\d?):([0-5]\d)\s*", re.ASCII)
ENCODE_PASSWORD = "percent-encode its special characters, such as / as %2F, # as %23 and ? as %3F"
_MAX_PORT = 65535
_MINUTES_A_DAY = 24 * 60
_MAX_NUMBER = 2**62
_CENTURY = 100 * 365 * 86400


def _quantity(value: object, units: Mapping[str, float], example: str) -> float:
    """Reads a number followed by one of `units`, and multiplies it by that unit."""
    match = None if isinstance(value, bool) else _QUANTITY.fullmatch(str(value).strip().lower())
    if not match or match[2] not in units:
        raise ValueError(f"must be {example}, not {value!r}")
    number = float(match[1].replace("_", "")) * units[match[2]]
    if abs(number) > _MAX_NUMBER:
        raise ValueError(f"is too large: {value}")
    return number


def count(minimum: int, maximum: int = _MAX_NUMBER) -> Callable[[object], int]:
    def read(value: object) -> int:
        number = _quantity(value, _COUNT_UNITS, "a whole number such as 500 or 10M")
        if not math.isclose(number, round(number), rel_tol=1e-12):
            raise ValueError(f"must be a whole number, not {value}")
        if not minimum <= number <= maximum:
            bound = f"at least {minimum}" if number < minimum else f"at most {maximum}"
            raise ValueError(f"must be {bound}, not {value}")
        return round(number)

    return read


def size(value: object) -> int:
    number = _quantity(value, _SIZE_UNITS, "a size such as 500kB or 10MB")
    if number < 1:
        raise ValueError(f"must be at least 1 byte, not {value}")
    return round(number)


def duration(value: object) -> float:
    seconds = _quantity(value, _TIME_UNITS, "a duration such as 30s, 5m, 2h or 7d")
    if not 0 <= seconds <= _CENTURY:
        raise ValueError(f"must be between 0 and a century, not {value}")
    return seconds


def positive_duration(value: object) -> float:
    if not (seconds := duration(value)):
        raise ValueError("must be longer than 0 seconds")
    return seconds


def rate(value: object) -> float:
    if str(value).strip().lower() == "inf":
        return math.inf
    number = _quantity(value, {"": 1}, "a number of requests per second, or inf")
    if number < 1e-6:
        raise ValueError(f"must be above 0 (or inf for no limit), not {value}")
    return number


def probability(value: object) -> float:
    number = _quantity(value, {"": 1}, "a number such as 0.01 or 1e-6")
    if not 0 < number < 1:
        raise ValueError(f"must be above 0 and below 1, not {value}")
    return number


def switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"must be true or false, not {value!r}")
    return value


def text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"must be text that is not empty, not {value!r}")
    if re.search("[\ud800-\udfff]", value):
        raise ValueError(f"must be valid UTF-8, not {value!r}")
    return value


def header_text(value: object) -> str:
    line = text(value).strip()
    if not (line.isascii() and line.isprintable()):
        raise ValueError(f"goes in an HTTP header, so it must be one line of ASCII, not {value!r}")
    return line


def header(value: object) -> str:
    """Reads "Name: value". An error never repeats the value, which may be a password."""
    name, colon, content = (part.strip() for part in str(value).partition(":"))
    check_header(name if colon else "", content)
    return f"{name.title()}: {content}"


def login_url(value: object) -> str:
    address = url(value)
    if address != without_userinfo(address):
        raise ValueError("must have no password in it; give that with --login-field, or in the seed")
    return address


def login_field(value: object) -> str:
    """Reads NAME=VALUE. An error never repeats the value, and its spaces are kept."""
    name, equals, content = str(value).partition("=")
    if not isinstance(value, str) or not equals or not name.strip():
        raise ValueError("must be NAME=VALUE or NAME=env:VARIABLE")
    return f"{name.strip()}={content}"


def media_types(value: object) -> str:
    globs = [glob.strip().lower() for glob in text(value).split(",")]
    if not all(re.fullmatch(r"\*|[^\s/;]+/[^\s/;]+", glob) for glob in globs):
        raise ValueError(f"must be a media type or a pattern, such as text/html or image/*, not {value!r}")
    return ",".join(globs)


def address(value: object) -> str:
    """A server as HOST:PORT or as a URL, a host with all its ports, or a network such as 10.1.0.0/16."""
    given = text(value).strip()
    with contextlib.suppress(ValueError):
        return str(ipaddress.ip_network(given, strict=False))
    with contextlib.suppress(ValueError):
        url = _core.resolve(given if "://" in given else f"http://{given}")
        if "://" in given or re.fullmatch(r"[^/@*]+:\d+", given):
            return f"{_core.host_of(url)}:{urlsplit(url).port or (443 if url.startswith('https:') else 80)}"
        if not re.search("[/@*]", given):
            return _core.host_of(url).strip("[]")
    raise ValueError(
        "must be a server such as localhost:3000, a host, or a network such as 10.1.0.0/16, "
        f"not {given.rpartition('@')[2]}"
    )


def proxy(value: object) -> str:
    """Reads a proxy's URL. A SOCKS proxy is always written as socks5://, with its port."""
    address = text(value).strip()
    if address == "none":
        return address
    socks = re.match(r"(?i)socks5h?://", address)
    rest = address[socks.end() :] if socks else address
    try:
        resolved = _core.resolve(rest if "://" in rest else f"http://{rest}")
    except ValueError:
        resolved = ""
    if resolved.count("/") != 3 or not resolved.endswith("/") or advice_on_password(address):
        raise ValueError(
            "must be an HTTP, HTTPS or SOCKS5 proxy, such as http://proxy.example:3128, "
            f"not {hiding_userinfo(address)}{advice_on_password(address)}"
        )
    resolved = resolved.removesuffix("/")
    if not socks:
        return resolved
    port = re.search(r":(\d+)/?$", rest)
    server = re.sub(r":\d+$", "", resolved.partition("://")[2])
    return f"socks5://{server}:{int(port[1]) if port else 1080}"


def cpus(value: object) -> float:
    number = _quantity(value, {"": 1}, "a number of CPUs, such as 0.5")
    if not 0 <= number <= 1:
        raise ValueError(f"must be between 0 and 1, since a Fetcher uses one core at most, not {value}")
    return round(number, 3)


def ray_address(value: object) -> str:
    address = text(value).strip()
    if "://" in address:
        raise ValueError("must be auto or HOST:PORT; to reach a cluster from outside, use `fastcrawl submit`")
    if not re.fullmatch(r"auto|(\[[\da-f:]+\]|[\w.-]+):\d{1,5}", address, re.IGNORECASE):
        raise ValueError(
            f"must be auto or the head's HOST:PORT, such as 10.0.0.1:6379, not {hiding_userinfo(address)!r}"
        )
    return address


def redis_url(value: object) -> str:
    """Reads the URL of Redis. An error never repeats the value, which may hold a password."""
    address = str(value).strip()
    match = re.fullmatch(r"rediss?://(.*@)?(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?(/\d*)?", address, re.ASCII)
    if not match or int(match[3] or 0) > _MAX_PORT:
        raise ValueError("must be like redis://[:PASSWORD@]HOST:6379/0")
    if re.search(r"[/?#\[\]]|[^!-~]", match[1] or ""):
        raise ValueError(f"has a password that cannot be read; {ENCODE_PASSWORD}")
    return address


def shard(value: object) -> str:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(value), re.ASCII)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise ValueError(
            f"must be K/N such as 1/4, with K from 1 to N and N up to {MAX_SHARDS}, not {value!r}"
        )
    return f"{int(match[1])}/{int(match[2])}"


def bucket_url(value: object) -> str:
    """Reads a bucket's URL, and drops a closing slash. An error never repeats a password."""
    match = re.fullmatch(r"(?i:s3)://([\w.-]+(?:/[^/\x00-\x1f\x7f]+)*)/?", text(value).strip())
    if not match or {".", ".."} & set(match[1].split("/")):
        raise ValueError(f"must be like s3://BUCKET/PREFIX, not {hiding_userinfo(str(value))}")
    return f"s3://{match[1]}"


def column(value: object) -> str:
    """Reads a column's name, or its number counted from 1."""
    return str(count(1)(value)) if isinstance(value, int) or str(value).isdecimal() else text(value).strip()


def without_userinfo(url: str) -> str:
    """Removes `user:password@` from a URL, or from text that only looks like one."""
    login = _LOGIN.match(url, url.find("//") + 2)
    return url[: login.start()] + url[login.end() :] if login else url


def hiding_userinfo(text: str) -> str:
    """Makes an invalid URL safe to print, by hiding all up to the last `@`, which may be a password."""
    if text.startswith("mailto:") or ":" not in text.rpartition("@")[0]:
        return text
    return re.sub(r"^(\s*[\w+.-]*:/+)?.*@", r"\1", text, flags=re.DOTALL)


def advice_on_password(text: str) -> str:
    """The end of a message, if a /, ?, # or \\ before the last @ may have cut a password short."""
    login = (text.partition("://")[2] or text).rpartition("@")[0]
    is_cut_short = re.search(r"[/?#\\]", login)
    return f"; if it has a password, {ENCODE_PASSWORD}" if is_cut_short else ""


def path(value: object) -> str:
    name = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(name, str) or not name or "\0" in name:
        raise ValueError(f"must be a path, not {value!r}")
    return os.path.expanduser(name)


def choice(*names: str) -> Callable[[object], str]:
    def read(value: object) -> str:
        if (name := str(value).strip().lower()) not in names:
            raise ValueError(f"must be {', '.join(names[:-1])} or {names[-1]}, not {value!r}")
        return name

    return read


render_mode = choice("never", "auto", "always")


def pattern(value: object) -> str:
    source = text(value.pattern if isinstance(value, re.Pattern) else value)
    if isinstance(value, re.Pattern) and value.flags & re.IGNORECASE:
        source = f"(?i){source}"
    try:
        _core.Rules("any", [source], [])
    except ValueError as error:
        raise ValueError(f"{source!r} is not a regular expression: {' '.join(str(error).split())}") from None
    return source


def selection(value: object) -> str:
    from fastcrawl._settings.selection import Selection

    Selection.parse(text(value))
    return str(value)


def each(value: object) -> str:
    from fastcrawl._settings.selection import Query

    Query.parse(text(value), must_give_elements=True)
    return str(value)


def css(value: object) -> str:
    from fastcrawl._settings.selection import check_css

    return check_css(text(value))


def extractor(value: object) -> object:
    """Reads `--extract`: a function, or FILE.py:FUNCTION. The file is not opened yet."""
    if callable(value):
        return value
    file, _, name = str(value).rpartition(":")
    if not file or not name.isidentifier():
        raise ValueError(f"must be FILE.py:FUNCTION, such as shop.py:book, not {value!r}")
    return f"{os.path.expanduser(file)}:{name}"


def minutes_of_day(text: str) -> set[int]:
    """The minutes after midnight that spans such as "22:00-06:00,12:00-13:00" cover, without their ends."""
    minutes: set[int] = set()
    for span in text.split(","):
        match = _TIME_SPAN.fullmatch(span)
        start = 60 * int(match[1]) + int(match[2]) if match else 0
        end = 60 * int(match[3]) + int(match[4]) if match else 0
        if start == end or start >= _MINUTES_A_DAY or end > _MINUTES_A_DAY:
            raise ValueError(f"must be two different times of day, such as 01:00-06:00, not {text!r}")
        if end < start:
            end += _MINUTES_A_DAY
        minutes.update(minute % _MINUTES_A_DAY for minute in range(start, end))
    return minutes


def hours(value: object) -> str:
    minutes_of_day(text(value))
    return str(value)


def timezone(value: object) -> str:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(str(value)).key
    except (KeyError, ValueError, OSError):
        raise ValueError(f"must be a time zone such as Europe/Berlin or UTC, not {value!r}") from None


def contact(value: object) -> str:
    address = header_text(value).removeprefix("mailto:")
    if not re.fullmatch(r"https?://[^\s()]+|[^\s()@/]+@[^\s()@/]+\.[^\s()@/]+", address):
        raise ValueError(f"must be an http(s) URL or a mail address, not {value!r}")
    return address


def seed(value: object) -> str | Request:
    """Reads a seed, which keeps its route for the case that it is rendered."""
    if isinstance(value, Request):
        return value._with_url(url(value.url) + route_in(value.url))
    return url(value) + route_in(str(value))


def url_of(seed: str | Request) -> str:
    return seed if isinstance(seed, str) else seed.url


def url(value: object) -> str:
    """Reads a URL. Its errors name the value themselves, so they are whole sentences."""
    if not isinstance(value, str):
        raise ValueError(f"{value!r} is not a URL")
    try:
        return _core.resolve(value)
    except UnicodeEncodeError:
        raise ValueError(f"{hiding_userinfo(value)!r} is not a valid URL: it is not UTF-8") from None
    except ValueError as error:
        if re.match(r"(localhost|[\w-]+(\.[\w-]+)+)(:\d+)?(/|$)", value):
            raise ValueError(f'"{value}" has no scheme; did you mean https://{value}') from None
        if "@" in value:
            cause = str(error).rpartition(" is not a valid URL: ")[2] + advice_on_password(value)
            raise ValueError(f'"{hiding_userinfo(value)[:200]}" is not a valid URL: {cause}') from None
        raise ValueError(str(error)) from None
