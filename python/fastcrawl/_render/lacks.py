"""Judges a rendered page by the scripts and the data that it has asked for, and has not got."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from fastcrawl._fetcher.parse.placeholders import is_short
from fastcrawl._model.reasons import Placeholder
from fastcrawl._model.result import Result

_REPORTS_FAILURE = re.compile(
    r"^.{0,80}(?:(?:could ?n.t|could not|can.t|cannot|unable to|failed to|error(?: while)?) "
    r"(?:be )?(?:load|fetch|get|retriev|connect|reach)|(?:load|loading|request) failed|went wrong"
    r"|an error (?:has )?occurred|unauthori[sz]ed|session (?:has )?expired|\b404\b\W*not found).{0,120}$"
    r"|^\W*loading\b[\w ]{0,20}(?:\.\.\.|…)?$",
    re.IGNORECASE | re.MULTILINE,
)


class LackKind(Enum):
    REFUSED = auto()
    """A rule of the crawl has kept the request from being sent."""
    UNSAFE = auto()
    """The request was not sent, since it looks as if it changes something."""
    WITHHELD = auto()
    """The request followed a press of our own choosing, and did not show that it only reads."""
    UNANSWERED = auto()
    """The answer had not come by the deadline. Some pages hold a request open to be told of news."""
    NO_SUCH_FILE = auto()
    """A file gave 404. Scripts often ask for one only to see whether it exists."""
    NOT_FOUND = auto()
    """An API gave 404, which may be the right answer."""
    FAILED = auto()
    FORBIDDEN = auto()
    """The answer was 403."""
    UNAUTHORIZED = auto()
    """The answer was 401, or a redirect that means the same."""
    UNFINISHED = auto()
    """Scrolling or pressing has ended before the page did."""

    @property
    def is_404(self) -> bool:
        return self in (LackKind.NO_SUCH_FILE, LackKind.NOT_FOUND)


class Lack(NamedTuple):
    """Something that a page has not got."""

    cause: str
    kind: LackKind
    is_own: bool = True
    """Whether it is on the page's own domain."""
    may_pass: bool = False
    is_script: bool = False
    url: str = ""
    request_id: int = 0
    """It is the same for each repetition of a request."""


class Verdict(NamedTuple):
    lack: Lack
    is_decisive: bool
    """Whether the page has failed. Otherwise it has content, and may lack a part."""


def judge(plain: Result, rendered: Result, text: str, lacks: Sequence[Lack]) -> Verdict | None:
    """Gives None if the page can do without all that it lacks. `text` is its main content."""
    lacks = sorted(
        lacks, key=lambda lack: (not lack.is_own, lack.is_script, lack.kind is not LackKind.UNAUTHORIZED)
    )
    of_requests = [lack for lack in lacks if lack.kind not in (LackKind.WITHHELD, LackKind.UNFINISHED)]
    is_nearly_empty = is_short(rendered.fingerprint or b"")
    if is_nearly_empty and (lack := _cause_of_emptiness(plain, rendered, of_requests)):
        return Verdict(lack, is_decisive=True)
    if of_requests and _REPORTS_FAILURE.search(text):
        # A long page may have such a line for one of its parts, or may be about errors.
        if is_nearly_empty or _is_failed_api(of_requests[0]):
            return Verdict(of_requests[0], is_decisive=True)
        if of_requests[0].is_own or not of_requests[0].is_script:
            return Verdict(of_requests[0], is_decisive=False)
    for lack in lacks:
        is_missing_file = lack.kind is LackKind.NO_SUCH_FILE and lack.is_own and not lack.is_script
        if _is_failed_api(lack) or (is_missing_file and is_nearly_empty) or lack.kind is LackKind.UNFINISHED:
            return Verdict(lack, is_decisive=False)
    return None


def _is_failed_api(lack: Lack) -> bool:
    has_failed = lack.kind in (LackKind.NOT_FOUND, LackKind.FAILED, LackKind.FORBIDDEN, LackKind.UNAUTHORIZED)
    return has_failed and lack.is_own and not lack.is_script


def _cause_of_emptiness(plain: Result, rendered: Result, lacks: Sequence[Lack]) -> Lack | None:
    """Finds the failed request that explains why a page is nearly empty.

    Most pages can do without some script, so the more a page has built, the less is held against it.
    """
    is_shell = plain.placeholder is Placeholder.SHELL
    if is_shell and plain.fingerprint == rendered.fingerprint:
        return next(iter(lacks), None)
    needed = (lack for lack in lacks if not lack.kind.is_404)
    return next((lack for lack in needed if lack.is_own or (is_shell and not lack.is_script)), None)
