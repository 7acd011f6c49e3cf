"""The Stage: what a feature implements in order to work on a Fetcher's pages. A plain crawl has no stages."""

import abc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result, Retry, Skip


@dataclass(slots=True)
class Page:
    """A page that has been downloaded and parsed. Each stage may change it."""

    lease: Lease
    result: Result
    response: HttpResponse
    """The decompressed response. Unlike the other fields, it still has the crawl's secrets."""
    body: Body | None
    """The content from which items may be extracted, if there is any."""
    has_new_body: bool = False
    """Whether an earlier stage has replaced the body that the server sent."""
    is_incomplete: bool = False
    """Whether an earlier stage has failed, so that the body may lack what a visitor sees."""
    reports: list[object] = field(default_factory=list)
    """What the stages have to tell the Scheduler."""

    def set_unreadable(self, error: Exception) -> None:
        self.result, self.body = unreadable(self.result, error), None


def unreadable(result: Result, error: Exception) -> Result:
    """Marks a result as failed, because reading its page has raised an exception."""
    return result._replace(error="unreadable", cause=repr(error), failed=True)


class Later(NamedTuple):
    """A stage's answer when it goes on with a page on another thread. The worker is then free."""

    start: Callable[["Resume"], None]
    """Begins the work. The stage calls the argument once, when it has done."""
    held_bytes: int = 0
    """The page's size, if the stage may hold it for long and send sub-requests meanwhile.

    Such pages are limited by their bytes. The others each count as a download in flight.
    """


Verdict = Retry | Skip | Later | None
"""What a stage makes of a page. With None, the page goes on to the next stage."""
Resume = Callable[[Verdict], None]


class Host(Protocol):
    """What a Fetcher does for its stages."""

    def start_thread(self, loop: Callable[[], None]) -> None:
        """Runs a function on a new thread. If it raises an exception, the Fetcher is replaced."""

    def ask_for_subrequest(self, request: Request, crawl_delay: float) -> None:
        """Asks the Scheduler to lease a request back to this Fetcher, under the limits of its domain."""


class SubrequestSent(NamedTuple):
    """Tells the stages that a sub-request has had its turn."""

    key: bytes


class Paused(NamedTuple):
    """Tells the stages that the crawl has been suspended, or goes on again."""

    is_paused: bool


class Refusal(NamedTuple):
    """A sub-request that a page's own site has refused."""

    url: str
    cause: str
    is_forbidden: bool
    """Whether the status was 403. Otherwise the site has asked for credentials."""


class Stage(abc.ABC):
    """A step between parsing and storing, which passes a page on, ends it, or goes on with it later."""

    kind: Kind | None = None
    """The responses to requests of this kind go to `answer`, and are not parsed as pages."""
    notice: str | None = None
    """A message that the user should see once."""

    @abc.abstractmethod
    def process(self, page: Page) -> Verdict:
        """Works on a page. Any of the Fetcher's threads may call it."""

    def answer(
        self,
        lease: Lease,
        request: Request,
        sent: HttpRequest,
        received: HttpResponse,
        response: HttpResponse,
    ) -> object:
        """Reads the response to a request of the stage's own kind. `response` is `received`, decompressed."""
        raise NotImplementedError

    def screen_redirect(self, lease: Lease, request: Request) -> Skip | None:
        """Refuses the target of a redirect that a Fetcher would request at once, and so no gate sees."""
        return None

    def accepts_cookies(self, lease: Lease, request: Request, response: HttpResponse) -> bool:
        """Whether the cookies that a response sets may be kept."""
        return True

    def on_refusal(self, lease: Lease, request: Request, refusal: Refusal) -> Retry | None:
        """Gives a retry of a page if its refused sub-request may succeed another time."""
        return None

    def start(self, host: Host) -> None:  # noqa: B027
        """Starts the stage's threads, before a Fetcher's first page."""

    def receive(self, message: object) -> None:  # noqa: B027
        """Takes news of a sub-request or of a pause. It must return at once."""

    def tick(self) -> None:  # noqa: B027
        """Does what is due by the clock. The Fetcher calls it about once a second."""

    def stop(self, timeout: float) -> None:  # noqa: B027
        """Ends the stage's threads and processes. The pages that it still has are dropped."""
