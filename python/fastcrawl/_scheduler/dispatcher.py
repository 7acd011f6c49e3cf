"""The dispatcher: takes requests from the frontier and leases them to Fetchers."""

import heapq
import math
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._inputs.access import Access
from fastcrawl._inputs.addresses import LocalSeeds
from fastcrawl._model import STORE, Outgoing
from fastcrawl._model.batch import Links
from fastcrawl._model.cookies import CookieJar
from fastcrawl._model.lease import (
    LEASE_LIFETIME,
    MAX_WAIT_IN_FETCHER,
    SUBREQUEST_LEASE,
    DomainLimits,
    ErrbackLease,
    Lease,
    Reachability,
    SendOnce,
    SubrequestDelayed,
    SubrequestWanted,
)
from fastcrawl._model.reasons import StopReason, WaitReason
from fastcrawl._model.request import RENEWAL_PRIORITY, Kind, Request
from fastcrawl._model.steering import Steering
from fastcrawl._politeness.politeness import Politeness
from fastcrawl._politeness.rate_limiter import RateChanged
from fastcrawl._scheduler import errbacks
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.gates import Check, GateContext, SiteGate
from fastcrawl._scheduler.leases import ISOLATE_AFTER_CRASHES, NO_FETCHER, PageLimits
from fastcrawl._scheduler.picker import RESULT_GRACE, RequestPicker, is_ready
from fastcrawl._scheduler.placement import MAX_LEASE_SIZE, MIN_OPEN_LEASES, FetcherRegistry, Placement
from fastcrawl._scheduler.site import Site
from fastcrawl._scheduler.user_requests import LinkedFirst, RequestSecrets

TURN = 60.0
"""A domain stays active for this long while other domains wait to become active."""
IDLE_TURN = 5.0
"""A domain that cannot be crawled for now gives up its turn sooner."""
MAX_REFUSALS_IN_FLIGHT = 4096
ACTIVATION_DELAY = 0.05
"""A waiting domain gets the place of one that has left within so many seconds, even without a message."""


class Dispatcher:
    """Gives each active domain as many leases as its gates, its limits and the Fetchers allow."""

    def __init__(
        self,
        context: GateContext,
        gates: Sequence[SiteGate],
        rules: _core.Rules,
        frontier: Frontier,
        page_limits: PageLimits,
        linked_first: LinkedFirst,
        access: Access,
        min_lease_size: int,
    ) -> None:
        self._settings, self._leases = context.settings, context.leases
        self._gates = gates
        self._frontier = frontier
        self._page_limits = page_limits
        self._linked_first = linked_first
        self._min_lease_size = min_lease_size
        self._politeness = Politeness(self._settings)
        self.fetchers = FetcherRegistry()
        self.placement = Placement(self.fetchers, self._leases, self._settings)
        self.isolates_extractor = False
        self.local_seeds = LocalSeeds(access.allowed_addresses)
        self.secrets = RequestSecrets(access.request_secrets)
        self.cookies = CookieJar()
        self._wake_ups: list[tuple[float, str]] = []
        """A heap of the times at which domains that are waiting should be looked at again."""
        self._outgoing: Outgoing = []
        self._picker = RequestPicker(context, gates, rules, frontier, page_limits, linked_first, self.secrets)

    def dispatch(self, now: float) -> Outgoing:
        """Gives the new leases for the RateLimiters, and the refused requests for the Store."""
        frontier = self._frontier
        self.placement.draining.clear()
        while self._wake_ups and self._wake_ups[0][0] <= now:
            moment, name = heapq.heappop(self._wake_ups)
            if (domain := frontier.active.get(name)) and domain.wakes_at == moment:
                domain.wakes_at = None
                frontier.ready.setdefault(name, domain)
        frontier.activate_waiting(now)
        for domain in list(frontier.ready.values()):
            if not self._has_room():
                break
            leases_before = len(self._outgoing)
            wants_more = self._serve(domain, now)
            # A domain that got nothing because no Fetcher had room keeps its place at the front.
            if not wants_more or len(self._outgoing) > leases_before:
                frontier.ready.pop(domain.name, None)
            if wants_more:
                frontier.ready[domain.name] = domain
        outgoing, self._outgoing = self._outgoing, []
        return outgoing + self._picker.flush()

    def next_dispatch_at(self, now: float) -> float:
        """When `dispatch` next has something to do, unless a message comes first."""
        frontier = self._frontier
        moment = self._wake_ups[0][0] if self._wake_ups else math.inf
        can_activate = frontier.has_waiting_domains and len(frontier.active) < frontier.max_active
        return min(moment, now + ACTIVATION_DELAY) if can_activate else moment

    def steer(self, steering: Steering) -> Outgoing:
        """Issues all later leases under this Steering. Gives the messages for the RateLimiters."""
        earlier, self._picker.steering = self._picker.steering, steering
        for domain in self._frontier.active.values():
            if domain.wait_reason is WaitReason.RATE:
                # The bucket will say again how long the wait is.
                domain.not_before = 0.0
                self._frontier.ready.setdefault(domain.name, domain)
            for site in domain.sites.values():
                if site.last_good_url and steering.excludes(site.last_good_url):
                    site.last_good_url = f"{site.origin}/robots.txt"
        if steering.rate == earlier.rate:
            return []
        self._politeness = self._politeness.with_rate(steering.rate)
        return [(name, RateChanged()) for name in self.placement.own_rate_limiters.values()]

    def queue_priority(self, links: Links) -> int:
        """The priority of the queue for new links. The seeds of `steer --add` go before all other pages."""
        steered = self._picker.steering.seeds if links.are_seeds else ()
        if steered and any(url in steered for _, url in _core.unpack_links(links.packed)):
            return RENEWAL_PRIORITY - 1
        return links.options.priority if links.options else 0

    def lease_subrequest(self, wanted: SubrequestWanted, now: float) -> tuple[str, object]:
        """Leases a request that its Fetcher has judged by robots.txt. If this is lost, it asks again."""
        name = _core.domain_of(wanted.request.url)
        opens_at, closes_at = self._politeness.window(name, now)
        domain = self._frontier.domain(name)
        if (wait := max(opens_at - now, domain.not_before - now - MAX_WAIT_IN_FETCHER)) > 0:
            return wanted.fetcher, SubrequestDelayed(wanted.request.key, wait)
        delay = max(wanted.crawl_delay, self._crawl_delay(domain))
        lease = Lease(
            id=SUBREQUEST_LEASE,
            domain=name,
            fetcher=wanted.fetcher,
            good_until=wanted.clock + min(LEASE_LIFETIME, closes_at - now),
            limits=self._politeness.limits(name, delay, max(1, len(self.fetchers)))[-1],
            requests=(wanted.request,),
            cookies=self.cookies.set_by(name),
            secrets=self.secrets.for_lease(()),
            is_for_local_seed=self.local_seeds.is_new_origin(wanted.request.url),
            steering_serial=self._picker.steering.serial,
        )
        return self.placement.rate_limiter_for(name), lease

    def _has_room(self) -> bool:
        load = self._leases.load
        any_is_free = any(self.fetchers.has_room(number, load) for number in self.fetchers.heartbeats)
        return any_is_free and load[STORE] < MAX_REFUSALS_IN_FLIGHT and self._page_limits.left() > 0

    def _serve(self, domain: Domain, now: float) -> bool:
        """Leases what a domain can use. Gives True if it could use more than there is room for."""
        if domain.name == errbacks.DOMAIN:
            return self._serve_errbacks(domain, now)
        domain.rotate_sites(self._politeness.limits(domain.name)[0].rate)
        self._review_sites(domain, now)
        all_limits = self._politeness.limits(domain.name, self._crawl_delay(domain), len(self.fetchers))
        domain.opens_at, _ = self._politeness.window(domain.name, now)
        is_turn_over = self._is_turn_over(domain, now)
        wants_more = False
        while not is_turn_over and not wants_more and domain.free_at <= now:
            site = self._next_site(domain, now)
            if site is None or self._page_limits.left(domain) <= 0 < self._page_limits.left():
                break
            if (chosen := self.placement.fetcher_for(domain, site, all_limits)) is None:
                break
            fetcher, limits = chosen
            if fetcher == NO_FETCHER or not self._has_room():
                wants_more = True
            elif closed := next((gate for gate in self._gates if not gate.is_open(domain, site, now)), None):
                if check := closed.next_check(site, now):
                    self._lease_check(domain, site, check, fetcher, limits, now)
                wants_more = check is None
            elif domain.is_renewing:
                wants_more = True
            else:
                wants_more = not self._lease_pages(domain, site, fetcher, limits, len(all_limits), now)
            # The site goes to the back, so that a domain's sites take turns.
            domain.sites[site.origin] = domain.sites.pop(site.origin)
        is_idle = not wants_more and not domain.open_leases.total()
        if is_idle and (is_turn_over or not any(site.has_work for site in domain.sites.values())):
            self._frontier.deactivate(domain)
        else:
            self._schedule_wake_up(domain, now)
        return wants_more

    def _serve_errbacks(self, domain: Domain, now: float) -> bool:
        """Does what `_serve` does, for the requests whose failure is known."""
        site, load = domain.sites[errbacks.ORIGIN], self._leases.load
        while site.has_work and site.open_leases < MIN_OPEN_LEASES * len(self.fetchers) and self._has_room():
            size = min(MAX_LEASE_SIZE, self._page_limits.left())
            if requests := self._picker.take_for_errbacks(domain, site, int(size), now):
                fetcher = min(self.fetchers.heartbeats, key=lambda number: load[self.fetchers.name(number)])
                limits = self._politeness.limits(domain.name)[0]
                lease = self._open_lease(domain, site, requests, fetcher, limits, now)
                if any(request.crashes for request in requests):
                    lease = lease._replace(isolates_extractor=True)
                self._outgoing.append((lease.fetcher, ErrbackLease(lease)))
        if not site.has_work and not site.open_leases:
            self._frontier.deactivate(domain)
        return site.has_work

    def _next_site(self, domain: Domain, now: float) -> Site | None:
        ready = (site for site in domain.sites.values() if is_ready(site, now))
        if self._frontier.has_priorities:
            return max(ready, key=lambda site: site.top_priority, default=None)
        return next(ready, None)

    def _is_turn_over(self, domain: Domain, now: float) -> bool:
        # If all domains have the same crawl hours, none could use the turn of one that is outside them.
        free_at = domain.not_before if self._politeness.all_have_same_hours else domain.free_at
        if not self._frontier.has_waiting_domains or now - domain.active_since < IDLE_TURN:
            return False
        sites = [site for site in domain.sites.values() if site.has_work]
        are_all_failing = bool(sites) and all(site.health.strikes or site.health.is_slow for site in sites)
        return are_all_failing or free_at > now + IDLE_TURN or now - domain.active_since >= TURN

    def _schedule_wake_up(self, domain: Domain, now: float) -> None:
        moments = (max(domain.free_at, site.ready_at()) for site in domain.sites.values() if site.has_work)
        moment = min((moment for moment in moments if moment > now), default=math.inf)
        if moment < math.inf:
            moment = min(moment, now + IDLE_TURN)
            if domain.wakes_at is None or moment < domain.wakes_at:
                domain.wakes_at = moment
                heapq.heappush(self._wake_ups, (moment, domain.name))

    def _crawl_delay(self, domain: Domain) -> float:
        """The longest delay of a domain's busy sites. It holds for all, since they share a token bucket."""
        busy = [site for site in domain.sites.values() if site.has_work or site.open_leases]
        return max((gate.crawl_delay(site) for site in busy for gate in self._gates), default=0.0)

    def _lease_check(
        self, domain: Domain, site: Site, check: Check, fetcher: int, limits: DomainLimits, now: float
    ) -> None:
        """Leases a gate's request. One for another domain has that domain's limits and hours."""
        for url in filter(None, (site.origin, check.first_url)):
            self.local_seeds.add_redirect(url, check.request.url)
        if (target := _core.domain_of(check.request.url)) != domain.name:
            limits = self._politeness.limits(target, check.crawl_delay, len(self.fetchers))[0]
            if opens_at := self._politeness.window(target, now)[0]:
                site.not_before = opens_at
                return
        lease = self._open_lease(domain, site, [check.request], fetcher, limits, now, check)
        if check.request.kind is Kind.CONNECTIVITY_CHECK:
            lease = lease._replace(reachability=Reachability.ANSWERED)
        self._outgoing.append((self.placement.rate_limiter_for(target), lease))

    def _lease_pages(
        self, domain: Domain, site: Site, fetcher: int, limits: DomainLimits, fetcher_count: int, now: float
    ) -> bool:
        """Leases a site's next pages. Gives False if they must wait until other leases have ended."""
        size = max(self.placement.pages_per_lease(domain, limits), limits.share, self._min_lease_size)
        size = min(size, MAX_LEASE_SIZE, len(site) / fetcher_count, self._page_limits.left(domain))
        if not (requests := self._picker.take(domain, site, math.ceil(size), now)):
            return not self._picker.awaits_answer(site)
        name = self.fetchers.name(fetcher)
        if requests[0].crashes >= ISOLATE_AFTER_CRASHES and self._leases.load[name]:
            self.placement.draining.add(name)
            self._frontier.put_back(site.origin, requests)
            return False
        if not requests[0].retry and site.open_leases >= MIN_OPEN_LEASES:
            # After a crash the outcome of each such lease is unknown, so only a few are out at a time.
            self._frontier.put_back(site.origin, requests)
            return False
        site.pages_this_turn += len(requests)
        lease = self._open_lease(domain, site, requests, fetcher, limits, now)
        for gate in self._gates:
            lease = gate.amend(site, lease)
        rate_limiter = self.placement.rate_limiter_for(lease.domain)
        if requests[0].retry:
            self._outgoing.append((rate_limiter, lease))
        else:
            unsent_in = self._linked_first.unsent_in.get(requests[0].key)
            self._outgoing.append((STORE, SendOnce(lease, rate_limiter, unsent_in)))
        return True

    def _open_lease(
        self,
        domain: Domain,
        site: Site,
        requests: list[Request],
        fetcher: int,
        limits: DomainLimits,
        now: float,
        check: Check | None = None,
    ) -> Lease:
        heartbeat = self.fetchers.heartbeats[fetcher]
        expires_at = now + LEASE_LIFETIME + self._settings.max_silence + RESULT_GRACE
        target = _core.domain_of(requests[0].url)
        _, closes_at = self._politeness.window(target, now)
        return Lease(
            id=self._leases.open(
                domain,
                site,
                requests,
                fetcher=fetcher,
                holder=heartbeat.fetcher,
                issued_at=now,
                expires_at=expires_at,
                check=check,
            ),
            domain=target,
            fetcher=heartbeat.fetcher,
            good_until=heartbeat.clock + min(LEASE_LIFETIME, closes_at - now),
            limits=limits,
            requests=tuple(requests),
            cookies=self.cookies.set_by(target),
            secrets=self.secrets.for_lease(requests),
            reachability=_reachability(domain, site),
            isolates_extractor=self.isolates_extractor,
            is_for_local_seed=self.local_seeds.is_new_origin(requests[0].url),
            notes=site.notes or None,
            steering_serial=self._picker.steering.serial,
        )

    def _review_sites(self, domain: Domain, now: float) -> None:
        """Deals with the sites that are failing, and parks those that get no more requests in this run."""
        is_full = self._page_limits.is_domain_full(domain)
        for site in domain.sites.values():
            site.enter_epoch(self._leases.epoch)
            if site.has_work and site.health.strikes:
                self._review_failing_site(domain, site, now)
            if site.has_work and site.health.strikes:
                self._picker.end_without_request(domain, site, now)
            if site.has_work and not site.open_leases and site.health.given_up:
                errbacks.take_over_from_dead_site(self._frontier, domain, site)
            if site.has_work and not site.open_leases and (is_full or site.health.given_up):
                self._frontier.park(site, StopReason.MAX_PAGES_PER_DOMAIN if is_full else StopReason.PARKED)

    def _review_failing_site(self, domain: Domain, site: Site, now: float) -> None:
        for gate in self._gates:
            if (check := gate.review(domain, site, now)) and not site.open_leases:
                target = _core.domain_of(check.request.url)
                limits = self._politeness.limits(target, check.crawl_delay, len(self.fetchers))[:1]
                chosen = self.placement.fetcher_for(domain, site, limits)
                if chosen and chosen[0] != NO_FETCHER:
                    self._lease_check(domain, site, check, *chosen, now)


def _reachability(domain: Domain, site: Site) -> Reachability:
    """Whether a site answers. A domain's leases are served in order, so one answer counts for all sites."""
    if site.has_answered or any(other.has_answered for other in domain.sites.values()):
        return Reachability.ANSWERED
    return Reachability.SILENT if site.health.is_slow else Reachability.NEW
