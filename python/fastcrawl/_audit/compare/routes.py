"""Follows an address through the redirects that the jobs of the new site have stored."""

from collections.abc import Sequence
from typing import NamedTuple

from fastcrawl._audit.compare.sites import Page, Site
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.redirects import redirect_target, walk
from fastcrawl._model.request import MAX_REDIRECTS

_PERMANENT = (301, 308, None)


class Hop(NamedTuple):
    status: int | None
    """It is None for a redirect to another spelling of the same URL, whose status no record keeps."""
    target: str


class Route(NamedTuple):
    """Where a request for an address leads."""

    start: str
    hops: list[Hop]
    end: StoredPage | None
    """The record at its end. It is None if the last address was not requested."""
    page: Page | None
    """The page at its end, if that was a success."""

    @property
    def last_url(self) -> str:
        return self.hops[-1].target if self.hops else self.start

    @property
    def was_requested(self) -> bool:
        return bool(self.hops or self.end)

    @property
    def is_loop(self) -> bool:
        return len(self.hops) > MAX_REDIRECTS or bool(self.end and self.end.error == "redirect_loop")

    @property
    def is_temporary(self) -> bool:
        return any(hop.status not in _PERMANENT for hop in self.hops)

    def describe_hops(self) -> str:
        """Gives, for example, "301 to https://a.example/b, 302 to https://a.example/c"."""
        return ", ".join(f"{hop.status or 'redirects'} to {hop.target}" for hop in self.hops)


class _Answer(NamedTuple):
    url: str
    site: Site
    record: StoredPage

    @property
    def target(self) -> str | None:
        return None if self.record.failed else redirect_target(self.record)


def route_of(url: str, sites: Sequence[Site]) -> Route:
    """Follows a URL. Where several jobs have requested an address, the latest answer counts."""

    def look_up(address: str) -> _Answer | None:
        answers = (_Answer(address, site, record) for site in sites if (record := site.record(address)))
        return max(answers, key=lambda answer: answer.record.fetched_at, default=None)

    answers = list(walk(url, look_up, lambda answer: answer.target))
    hops = [Hop(answer.record.status, answer.target) for answer in answers if answer.target]
    if len(hops) == len(answers):
        return Route(url, hops, None, None)
    last_url, site, record = answers[-1]
    if not record.is_success:
        return Route(url, hops, record, None)
    if record.location and not site.is_same_address(last_url, record.location):
        hops.append(Hop(None, record.location))
    return Route(url, hops, record, site.page(record))
