"""The records that the login's gate in the Scheduler and its stage in the Fetchers exchange."""

from enum import StrEnum, auto
from typing import NamedTuple

from fastcrawl._model.lease import LeaseId
from fastcrawl._model.request import Request
from fastcrawl._model.result import Failure, Result, Retry

NOT_LOGGED_IN = "not_logged_in"
"""The error of a page that looks as it does to a visitor who is not logged in."""


class InSession(NamedTuple):
    """The extra of a lease whose responses must be tested for signs that the session has ended."""

    expects_logout_link: bool = False
    """Whether a page without a link to log out is such a sign."""
    known_refusals: frozenset[str] = frozenset()
    """The APIs, the pages and the signs for which a new login does not help a page's scripts."""


class Sign(StrEnum):
    """A reason to think that the session has ended."""

    LOGGED_OUT = auto()
    """The response is one that a visitor gets who is not logged in."""
    TURNED_AWAY = auto()
    """The response is a 403 or a redirect to the home page, by which some sites end a session."""
    NO_LOGOUT_LINK = auto()
    """The page lacks the link to log out that the session's other pages have."""


class Doubt(NamedTuple):
    """What a response has shown against the session."""

    sign: Sign
    refused_api: str | None = None
    """The URL without its query, if the response was to a request of the page's scripts."""

    def retry(self, lease: LeaseId, request: Request, cause: str, result: Result | None = None) -> Retry:
        """Makes the report to the gate. `result` is the record to make if the session is live after all."""
        return Retry(lease, request, cause, Failure.DOUBTED, result=result, doubt=self)


class LoginAnswer(NamedTuple):
    """What a Fetcher has found in the response to a step of a login, or to a test of the session."""

    lease: LeaseId
    status: int | None
    redirect: Request | None = None
    submission: Request | None = None
    """The login form as filled in, if the page has it. It holds the password, and is never stored."""
    no_form: str = ""
    """Why there is no submission."""
    passes: bool = False
    """Whether it is a success with no sign that the session has ended."""
    has_marker: bool = False
    """Whether --logged-in matches."""
    has_logout_link: bool = False


class SessionPage(NamedTuple):
    """A page has been served with no sign that the session has ended."""

    lease: LeaseId
    key: bytes
    url: str | None
    """It is None if the request was one that must not be repeated."""
    has_marker: bool
    has_logout_link: bool = False
    """It is looked for only without --logged-in."""
