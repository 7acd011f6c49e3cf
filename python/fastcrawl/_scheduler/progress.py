"""What the Scheduler tells of a crawl."""

import heapq
from typing import NamedTuple

from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.frontier import Frontier

DOMAINS_SHOWN = 20


class DomainProgress(NamedTuple):
    domain: str
    pages: int
    queued: int
    waiting_for: str
    until: float | None
    """Unix time."""


class SeenSet(NamedTuple):
    kind: str
    nbytes: int
    fill: float | None
    expected_errors: float
    """New URLs that were taken for seen, in the whole job."""


class Checkpoints(NamedTuple):
    """What they have cost since the ring started."""

    written: int = 0
    seconds: float = 0.0
    longest: float = 0.0

    def plus(self, seconds: float) -> "Checkpoints":
        return Checkpoints(self.written + 1, self.seconds + seconds, max(self.longest, seconds))


class Progress(NamedTuple):
    records: int
    queued: int
    """Leased tasks too."""
    seen: int
    seen_set: SeenSet
    held: dict[str, int]
    troubles: list[tuple[str, str]]
    domains: list[DomainProgress]
    checkpoints: Checkpoints = Checkpoints()
    revisits: int = 0
    """Since the ring started."""
    short_of_cpu: str | None = None
    """ "fetchers" or "store", if the CPU holds the crawl back there."""


def busiest(frontier: Frontier, now: float) -> list[DomainProgress]:
    def left(domain: Domain) -> int:
        return domain.queued + domain.leased.total()

    chosen = heapq.nlargest(DOMAINS_SHOWN, frontier.active.values(), key=lambda domain: domain.queued)
    return [DomainProgress(each.name, each.pages, left(each), *_waiting_for(each, now)) for each in chosen]


def _waiting_for(domain: Domain, now: float) -> tuple[str, float | None]:
    if domain.opens_at > max(now, domain.not_before):
        return "hours", domain.opens_at
    if domain.not_before > now:
        return domain.why, domain.not_before
    if domain.leased.total():
        return "response" if domain.why in ("", "pause") else domain.why, None
    sites = [site for site in domain.sites.values() if site.has_work]
    if not sites or any(site.on_errand and not site.is_suspect for site in sites):
        return "robots" if sites else "response", None
    site = min(sites, key=lambda site: site.ready_at())
    if site.ready_at() > now:
        return "retry" if site.cause else "delay", site.ready_at()
    return "retry" if site.on_errand else "worker", None
