"""Fetching a robots.txt, and obeying it at each hop of a redirect. Nothing here does any I/O.

Each class says what to request next and takes the answer, so the Scheduler, a thread and an event loop can
all use it.
"""

import re
from collections.abc import Iterable

from fastcrawl import _core
from fastcrawl._model.request import Kind, Request

ROBOTS_LIFETIME = 86400.0
MAX_CRAWL_DELAY = 3600.0
MAX_ROBOTS_REDIRECTS = 5
"""After more redirects, robots.txt counts as missing (RFC 9309, section 2.3.1.2)."""


def product_token(user_agent: str) -> str:
    """The name by which sites address a crawler, in lower case: "FastCrawl/1.0" gives "fastcrawl"."""
    return re.split(r"[^a-z_-]", user_agent.lower(), maxsplit=1)[0]


def crawl_delay_of(robots: _core.Robots) -> float:
    """The Crawl-delay that is obeyed, in seconds."""
    return min(robots.crawl_delay or 0.0, MAX_CRAWL_DELAY)


class RobotsFetch:
    """The requests for one site's robots.txt: the first, and those that it redirects to."""

    __slots__ = ("origin", "redirects")

    def __init__(self, origin: str, redirects: Iterable[str] = ()) -> None:
        self.origin = origin
        self.redirects = list(redirects)
        """The targets so far."""

    @property
    def url(self) -> str:
        """The URL to request next."""
        return self.redirects[-1] if self.redirects else f"{self.origin}/robots.txt"

    @property
    def request(self) -> Request:
        return Request(key=b"", url=self.url, depth=0, referrer=self.origin, kind=Kind.ROBOTS)

    def on_answer(self, location: str | None, body: bytes) -> bytes | None:
        """Takes a redirect or a body. Gives the file, or None if `url` must be requested next.

        A missing file is empty, and so allows everything. Once it has given a file, it begins again.
        """
        if location and len(self.redirects) < MAX_ROBOTS_REDIRECTS:
            self.redirects.append(location)
            return None
        self.redirects = []
        return b"" if location else body


class RedirectChain:
    """A request and the redirects that follow it, when they are not queued but sent one after the other."""

    def __init__(self, request: Request, user_agent: str, *, ignore_robots: bool) -> None:
        self.request = request
        """The present hop. The caller replaces it by the next, once that has passed its own rules."""
        self._user_agent = user_agent
        self._ignore_robots = ignore_robots
        self._robots: dict[str, _core.Robots] = {}

    @property
    def unread_origin(self) -> str | None:
        """The origin whose robots.txt must be given to `set_robots` before the hop is sent, if any."""
        origin = _core.origin_of(self.request.current_url)
        return None if self._ignore_robots or origin in self._robots else origin

    @property
    def forbidding_rule(self) -> tuple[int, str] | None:
        """The line of robots.txt that is known to forbid the hop, with its number."""
        robots = self._robots.get(_core.origin_of(self.request.current_url))
        return robots.disallowing_rule(self.request.current_url) if robots else None

    @property
    def crawl_delay(self) -> float:
        robots = self._robots.get(_core.origin_of(self.request.current_url))
        return crawl_delay_of(robots) if robots else 0.0

    def set_robots(self, origin: str, robots_txt: bytes) -> None:
        if not self._ignore_robots:
            self.set_rules(origin, _core.Robots(robots_txt, self._user_agent))

    def set_rules(self, origin: str, robots: _core.Robots) -> None:
        """Does what `set_robots` does, for a file that has been parsed already."""
        self._robots[origin] = robots
