"""Recognizes text that changes at every visit: the time of the response, ages, and tokens in links.

A time or an age counts only with evidence, so "Dinner is served at 19:30" and "Ships in 2 days" never do.
"""

import re
from datetime import UTC, datetime
from typing import NamedTuple, Self
from urllib.parse import unquote_plus

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.times import unix_time

MAX_LAG = 15
"""The seconds by which the time that a page prints may differ from the time of its record."""
_ZONE_STEP = 15 * 60
_UNITS = {"s": 1, "mi": 60, "h": 3600, "d": 86_400, "w": 604_800, "mo": 2_630_000, "y": 31_557_600}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DATE = (
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    rf"(?:\d{{1,4}}[-./]\d\d?[-./]\d{{1,4}}|\d\d? {_MONTH},? \d{{4}}|{_MONTH} \d\d?,? \d{{4}})"
)
_TIME = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?: ?[ap]m\b)?"
_MADE = r"\b(?:generated|rendered)"
_TOOK = rf"(?:{_MADE}|\b(?:served|loaded|processed|executed))"
_AGE = (
    r"\b(?P<count>\d{1,4}|an?|one) "
    r"(?P<unit>sec(?:ond)?|min(?:ute)?|hour|day|week|month|year)s?\b\.?(?P<ago> ago\b)?"
)
_PHRASE = re.compile(
    rf"(?P<duration>{_TOOK} in \d[\d.,]* ?(?:ms|s|secs?|(?:milli)?seconds?)\b)"
    rf"|(?P<made>{_MADE}(?: by [^,;]{{1,40}}?)?(?: on| at|:)? )?"
    rf"(?<!\d)(?:{_DATE}(?:T|,? (?:at )?))?{_TIME}(?:,? {_DATE})?"
    rf"|{_AGE}",
    re.IGNORECASE,
)
_DATED_TEXT = re.compile(rb"""\b(?:datetime|title)=["']\d{4}-\d\d-\d\d[^<>]{0,200}>([^<]{1,30})<""")
_URL = re.compile(r"https?://[^\s<>\")]+")
_PARAMETER = re.compile(r"(?<=[?&;])([^=?&;#]+)=([^?&;#]*)")
_TOKEN_NAME = re.compile(
    r"token$|[cx]srf|nonce$|sectok|sesskey|sess(?:ion)?_?id$|^sid$|signature$|^sig$|^x-(?:amz|goog)-",
    re.IGNORECASE,
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z]).{10,}", re.IGNORECASE)
_SIGNED = re.compile(r"[?&](?:(?:x-amz-|x-goog-)?signature|sig)=", re.IGNORECASE)
_EXPIRY_NAME = re.compile(r"^(?:expires|policy|s[et])$|^x-(?:amz|goog)-", re.IGNORECASE)


class Clock(NamedTuple):
    """What one version of a page knows about the time."""

    fetched_at: float
    dated_texts: frozenset[str]
    """The texts of the elements that have a date as their `datetime` or `title`."""

    @classmethod
    def of(cls, body: Body, fetched_at: str) -> Self:
        texts = _DATED_TEXT.findall(body.utf8) if body.document else []
        return cls(unix_time(fetched_at), frozenset(text.decode(errors="replace").strip() for text in texts))


def is_only_clock(line: str) -> bool:
    """Whether a line says nothing but when the page was made, or how quickly."""
    rest = _PHRASE.sub(lambda phrase: "" if phrase["duration"] or phrase["made"] else phrase[0], line)
    return rest != line and not re.search(r"\w", re.sub(r"(?i)\b(?:this|page|was)\b", "", rest))


def differ_only_by_clock(old: str, old_clock: Clock, new: str, new_clock: Clock) -> bool:
    if _PHRASE.sub("\0", old) != _PHRASE.sub("\0", new):
        return False
    return all(
        before[0] == after[0]
        or (_tells_the_present(before, old_clock) and _tells_the_present(after, new_clock))
        or _is_same_moment(_span_of_age(before, old_clock), _span_of_age(after, new_clock))
        for before, after in zip(_PHRASE.finditer(old), _PHRASE.finditer(new), strict=False)
    )


def _tells_the_present(phrase: re.Match[str], clock: Clock) -> bool:
    """Whether it says how long the page took to make, or when it was made."""
    if phrase["duration"] or phrase["made"]:
        return True
    if not phrase["hour"]:
        return False
    seconds = int(phrase["second"] or 0)
    printed = int(phrase["hour"]) * 3600 + int(phrase["minute"]) * 60 + seconds
    # A whole minute could be an appointment, so it must match in UTC. Other times match in any zone.
    period, rounding = (_ZONE_STEP, 0) if seconds else (_UNITS["d"], 60)
    return (clock.fetched_at - printed + MAX_LAG) % period <= 2 * MAX_LAG + rounding


def _span_of_age(phrase: re.Match[str], clock: Clock) -> tuple[float, float] | None:
    """The Unix times between which something happened, if the phrase is its age, such as "3 days ago"."""
    if not phrase["count"] or not (phrase["ago"] or phrase[0] in clock.dated_texts):
        return None
    count = int(phrase["count"]) if phrase["count"].isdigit() else 1
    unit = next(seconds for start, seconds in _UNITS.items() if phrase["unit"].lower().startswith(start))
    # Some sites round an age down, and others to the nearest unit.
    return clock.fetched_at - (count + 1) * unit - MAX_LAG, clock.fetched_at - (count - 0.5) * unit


def _is_same_moment(old: tuple[float, float] | None, new: tuple[float, float] | None) -> bool:
    return bool(old and new and old[0] <= new[1] and new[0] <= old[1])


def without_tokens(line: str, fetched_at: float) -> str:
    """Blanks the values of tokens, of signatures and their expiry, and of the present time.

    It also decodes the other values, in which a time may be written out.
    """

    def in_url(url: re.Match[str]) -> str:
        is_signed = bool(_SIGNED.search(url[0]))

        def in_parameter(parameter: re.Match[str]) -> str:
            name, value = parameter.groups()
            is_token = _TOKEN_NAME.search(name) and _RANDOM.fullmatch(value)
            if is_token or (is_signed and _EXPIRY_NAME.search(name)) or _is_time(value, fetched_at):
                return f"{name}="
            return f"{name}={unquote_plus(value)}"

        return _PARAMETER.sub(in_parameter, url[0])

    return _URL.sub(in_url, line)


def _is_time(value: str, moment: float) -> bool:
    """Whether it is this Unix time, in seconds or milliseconds, or in UTC as 20260131080000."""
    if not (value.isascii() and value.isdigit()) or len(value) not in (10, 13, 14):
        return False
    if len(value) < 14:
        return abs(int(value[:10]) - moment) <= MAX_LAG
    first, last = (datetime.fromtimestamp(moment + lag, UTC) for lag in (-MAX_LAG, MAX_LAG))
    return f"{first:%Y%m%d%H%M%S}" <= value <= f"{last:%Y%m%d%H%M%S}"
