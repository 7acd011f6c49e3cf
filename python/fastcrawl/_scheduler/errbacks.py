"""The queue of requests that have failed outside a Fetcher, and wait for one to call their errbacks.

They are queued in the frontier under an origin of their own, which has no gates, no rate and no hours.
"""

from fastcrawl._model.reasons import GIVEN_TO_ERRBACK, SkipReason, StopReason
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result, Skip, refusal_as_failure
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.frontier import Frontier, pack, unpack
from fastcrawl._scheduler.site import Site

DOMAIN = "errbacks.invalid"
ORIGIN = f"http://{DOMAIN}"


def queue(frontier: Frontier, request: Request) -> None:
    """Queues a request that has a `known_failure`."""
    frontier.add(ORIGIN, [pack(request._replace(crashes=0))])


def take_over(frontier: Frontier, ended: Result | Skip) -> bool:
    """Queues a request that the Scheduler has ended, and gives True, if its errback should come first.

    The errback of a revisit, or of a response that was broken off, waits until the Store has its result.
    """
    request = ended.request
    if not request.errback or request.validators is not None:
        return False
    if isinstance(ended, Skip) and ended.reason in GIVEN_TO_ERRBACK:
        queue(frontier, request._replace(known_failure=refusal_as_failure(ended.reason)))
    elif isinstance(ended, Result) and ended.status is None:
        queue(frontier, request._replace(known_failure=(None, ended.error, ended.cause)))
    else:
        return False
    return True


def take_over_from_dead_site(frontier: Frontier, domain: Domain, site: Site) -> None:
    """Fails the requests with an errback of a site that is given up. The others wait for a later run."""

    def unless_taken(packed: bytes) -> bytes | None:
        request = unpack(packed)
        if not request.errback or frontier.is_cancelled(request.key):
            return packed
        return None if take_over(frontier, _failure_at(site, request)) else packed

    if site.health.is_at_fault:
        frontier.filter_site(domain, site, unless_taken)


def take_over_if_site_is_dead(frontier: Frontier, origin: str, request: Request) -> bool:
    """Fails a new request with an errback, and gives True, if its site has been parked as dead."""
    with frontier.site(origin) as site:
        is_dead = site.parked is StopReason.PARKED and site.health.is_at_fault
    return is_dead and take_over(frontier, _failure_at(site, request))


def _failure_at(site: Site, request: Request) -> Result:
    error = site.health.error or SkipReason.SITE_DOWN.value
    return Result(request, site.health.failed_at, error=error, failed=True, cause=site.health.cause)
