"""The Scheduler's report on how a crawl is going. The field names appear in status.json."""

import heapq
from typing import NamedTuple

from fastcrawl._model.reasons import WaitReason
from fastcrawl._scheduler import errbacks
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.network import OUTAGE_AFTER, NetworkWatch

MAX_DOMAINS_SHOWN = 20


class DomainProgress(NamedTuple):
    """How far one domain has come, and what it waits for."""

    domain: str
    pages: int
    queued: int
    waiting_for: WaitReason
    until: float | None
    """The Unix time at which the wait ends, if that is known."""


class SeenStats(NamedTuple):
    """The size and the accuracy of the seen set."""

    kind: str
    nbytes: int
    fill: float | None
    expected_errors: float
    """How many new URLs the Bloom filter is expected to have taken for seen, in the whole job."""


class CheckpointStats(NamedTuple):
    """What checkpoints have cost since the ring started."""

    written: int = 0
    seconds: float = 0.0
    longest: float = 0.0

    def plus(self, seconds: float) -> "CheckpointStats":
        return CheckpointStats(self.written + 1, self.seconds + seconds, max(self.longest, seconds))


class Outage(NamedTuple):
    """The crawl is waiting for its network, or for sites that served pages and then stopped answering."""

    sites: int
    """The number of such sites. It is 0 if the network itself seems to be down."""
    example: str
    cause: str
    gives_up_at: float


class Progress(NamedTuple):
    """How far the whole crawl has come."""

    records: int
    queued: int
    """The number of requests that are queued or leased."""
    seen: int
    seen_stats: SeenStats
    parked_urls: dict[str, int]
    failed_sites: list[tuple[str, str]]
    domains: list[DomainProgress]
    checkpoints: CheckpointStats = CheckpointStats()
    revisits: int = 0
    """The number of pages that were visited again since the ring started."""
    short_of_cpu: str | None = None
    """Where the CPU holds the crawl back, if it does: "fetchers" or "store"."""
    outage: Outage | None = None
    notice: str | None = None
    """A message for the user, while the Store waits for something outside the job."""


def survey(
    frontier: Frontier, network: NetworkWatch, now: float
) -> tuple[list[DomainProgress], Outage | None]:
    """Looks at every active domain. Gives the busiest, and the outage if there is one."""
    real = (domain for name, domain in frontier.active.items() if name != errbacks.DOMAIN)
    busiest = heapq.nlargest(MAX_DOMAINS_SHOWN, real, key=lambda domain: domain.queued)
    domains = [
        DomainProgress(each.name, each.records, each.queued + each.leased_requests.total(), *_wait(each, now))
        for each in busiest
    ]
    return domains, _current_outage(frontier, network, now)


def _current_outage(frontier: Frontier, network: NetworkWatch, now: float) -> Outage | None:
    sites = (site for domain in frontier.active.values() for site in domain.sites.values())
    unanswered = [
        site for site in sites if site.health.strikes and site.health.is_unanswered and site.has_work
    ]
    if unanswered and (gives_up_at := network.gives_up_at(now)):
        return Outage(0, unanswered[0].origin, unanswered[0].health.cause, gives_up_at)
    gone = [
        site for site in unanswered if site.last_good_url and now - site.health.failing_since > OUTAGE_AFTER
    ]
    if not gone:
        return None
    last = max(gone, key=lambda site: site.health.failing_since)
    return Outage(
        len(gone), last.origin, last.health.cause, last.health.failing_since + network.give_up_after
    )


def _wait(domain: Domain, now: float) -> tuple[WaitReason, float | None]:
    if domain.opens_at > max(now, domain.not_before):
        return WaitReason.HOURS, domain.opens_at
    if domain.not_before > now:
        return domain.wait_reason, domain.not_before
    if domain.leased_requests.total():
        is_over = domain.wait_reason in (WaitReason.NONE, WaitReason.PAUSE)
        return WaitReason.RESPONSE if is_over else domain.wait_reason, None
    sites = [site for site in domain.sites.values() if site.has_work]
    if not sites:
        return WaitReason.RESPONSE, None
    if all(site.health.is_unanswered and (site.last_good_url or site.health.is_exhausted) for site in sites):
        return WaitReason.NETWORK, None
    if any(site.is_being_checked and not site.health.is_suspect for site in sites):
        return WaitReason.ROBOTS, None
    site = min(sites, key=lambda site: site.ready_at())
    if site.ready_at() > now:
        return WaitReason.RETRY if site.health.cause else WaitReason.DELAY, site.ready_at()
    return WaitReason.RETRY if site.is_being_checked else WaitReason.WORKER, None
