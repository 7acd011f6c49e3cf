"""Turns queued tasks into leases."""

import heapq
import math

from fastcrawl import _core
from fastcrawl._model import LEASE_LIFE, STORE, End, Lease, Mail, Page, Results, Skip, Task
from fastcrawl._model.cookies import Jar
from fastcrawl._politeness.politeness import Manners
from fastcrawl._politeness.token_bucket import Terms
from fastcrawl._scheduler.domain import Domain
from fastcrawl._scheduler.fetchers import Crew
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.leases import Leases
from fastcrawl._scheduler.page_limits import Quota, is_new_record
from fastcrawl._scheduler.placement import MAX_LEASE, NO_SLOT, Placement, speed_of
from fastcrawl._scheduler.site import Site
from fastcrawl._settings import Settings
from fastcrawl._settings.refusal import refusal, write_off

TURN = 60.0
"""How long a domain keeps its place while others wait for one."""
SHORTEST_TURN = 5.0
LEASE_SLACK = 20.0
"""Time for the last result of a lease to come round."""
MAX_REFUSALS = 4096
"""The most refused tasks on their way to the Store."""
ALONE_AFTER, FAILED_AFTER = 2, 5
"""Counts of Fetchers that died holding a task. Any death may be chance, so three must be with it alone."""


class Dispatcher:
    def __init__(
        self,
        settings: Settings,
        rules: _core.Rules,
        frontier: Frontier,
        leases: Leases,
        crew: Crew,
        recrawling: bool,
    ) -> None:
        self._settings = settings
        self._rules = rules
        self._frontier = frontier
        self._leases = leases
        self._crew = crew
        self.jar = Jar()
        self._manners = Manners(settings)
        self._alarms: list[tuple[float, str]] = []
        self._mail: Mail = []
        self._refusals = Results()
        self._placement = Placement(crew, leases)
        self._quota = Quota(settings, leases, recrawling)

    def dispatch(self, records: int, now: float) -> Mail:
        frontier = self._frontier
        self._quota.records = records
        self._placement.draining.clear()
        while self._alarms and self._alarms[0][0] <= now:
            moment, name = heapq.heappop(self._alarms)
            if (domain := frontier.active.get(name)) and domain.wakes_at == moment:
                domain.wakes_at = None
                frontier.ready.setdefault(name, domain)
        frontier.activate(now)
        # A domain that got nothing for want of a Fetcher keeps its place at the front.
        for domain in list(frontier.ready.values()):
            if not self._has_room():
                break
            sent = len(self._mail)
            starved = self._serve(domain, now)
            if not starved or len(self._mail) > sent:
                frontier.ready.pop(domain.name, None)
            if starved:
                frontier.ready[domain.name] = domain
        mail, self._mail = self._mail, []
        if self._refusals:
            mail.append((STORE, self._refusals))
            self._refusals = Results()
        return mail

    def _has_room(self) -> bool:
        load, crew = self._leases.load, self._crew
        free = any(load[pulse.fetcher] < crew.budget(slot) for slot, pulse in crew.pulses.items())
        return free and load[STORE] < MAX_REFUSALS and self._quota.left() > 0

    def _serve(self, domain: Domain, now: float) -> bool:
        """True if the domain could use more than there is room for."""
        domain.rotate()
        self._park_sites(domain, now)
        held_for = now - domain.active_since
        domain.opens_at, _ = self._manners.window(domain.name, now)
        # When all domains are outside their hours, none gains by taking another's place.
        resting = (
            domain.not_before if self._manners.has_one_timetable else domain.free_at
        ) > now + SHORTEST_TURN
        turn_over = self._frontier.is_crowded and held_for >= (SHORTEST_TURN if resting else TURN)
        starved = False
        while not turn_over and not starved and domain.free_at <= now:
            site = next((site for site in domain.sites.values() if self._is_ready(site, now)), None)
            if site is None or (self._quota.left(domain) <= 0 < self._quota.left()):
                break
            terms = self._manners.terms(domain.name, self._manners.crawl_delay(domain), len(self._crew.slots))
            slot = self._placement.slot_for(domain, site, terms)
            if slot is None:
                break
            starved = (
                slot == NO_SLOT or not self._has_room() or not self._lease(domain, site, slot, terms, now)
            )
            domain.sites[site.origin] = domain.sites.pop(site.origin)
        is_idle = not starved and not domain.leases.total()
        if is_idle and (turn_over or not any(site.has_work for site in domain.sites.values())):
            self._frontier.retire(domain)
        else:
            self._set_alarm(domain, now)
        return starved

    def _park_sites(self, domain: Domain, now: float) -> None:
        full = self._quota.is_full(domain)
        for site in domain.sites.values():
            if site.has_work and (site.strikes or site.given_up):
                self._write_off(domain, site, now)
            if site.has_work and not site.leases and (full or site.given_up):
                self._frontier.park(site, "max_pages_per_domain" if full else "parked")

    def _write_off(self, domain: Domain, site: Site, now: float) -> None:
        tasks: list[Task] = []
        due_by = math.inf if site.given_up else now
        while len(tasks) < min(MAX_LEASE, self._quota.left(domain)) and (
            task := self._frontier.pop(domain, site, due_by)
        ):
            reason = refusal(self._settings, self._rules, task)
            if (result := Skip(task, reason) if reason else write_off(site, task, now)) is None:
                self._frontier.put_back(site.origin, [task])
                break
            self._refusals.add(result)
            tasks.append(task)
        self._lease_to_store(domain, site, tasks, now)

    def _lease_to_store(self, domain: Domain, site: Site, tasks: list[Task], now: float) -> None:
        if tasks:
            held = self._leases.open(domain, site, NO_SLOT, STORE, now + LEASE_SLACK, tasks)
            self._refusals.add(End(held.id))

    def _is_ready(self, site: Site, now: float) -> bool:
        return not (site.parked or site.given_up or site.on_errand) and site.ready_at() <= now

    def _set_alarm(self, domain: Domain, now: float) -> None:
        moments = (max(domain.free_at, site.ready_at()) for site in domain.sites.values() if site.has_work)
        moment = min((moment for moment in moments if moment > now), default=math.inf)
        if moment < math.inf:
            moment = min(moment, now + SHORTEST_TURN)
            if domain.wakes_at is None or moment < domain.wakes_at:
                domain.wakes_at = moment
                heapq.heappush(self._alarms, (moment, domain.name))

    def _lease(self, domain: Domain, site: Site, slot: int, lanes: list[Terms], now: float) -> bool:
        """False if the site's next task must wait for a Fetcher of its own."""
        pulse = self._crew.pulses[slot]
        terms = lanes[self._crew.lanes(domain.home or 0, len(lanes)).index(slot)]
        expires_at = now + LEASE_LIFE + self._settings.timeout + LEASE_SLACK
        errand, url = self._errand(site, now)
        robots, target = b"", domain.name
        if errand:
            tasks, target = [Task(b"", url, 0, site.origin)], _core.domain_of(url)
            if target != domain.name:
                # A robots.txt has redirected to another domain, whose terms and hours then hold.
                terms = self._manners.terms(target, 0.0, len(self._crew.slots))[0]
                site.not_before = self._manners.window(target, now)[0]
                if site.not_before:
                    return True
            held = self._leases.open(domain, site, slot, pulse.fetcher, expires_at, [], errand)
        else:
            size = min(max(speed_of(domain, terms), terms.share), MAX_LEASE, len(site) / len(lanes))
            tasks = self._take(domain, site, math.ceil(min(size, self._quota.left(domain))), now)
            if not tasks:
                return True
            alone = tasks[0].crashes >= ALONE_AFTER
            if alone and self._leases.load[pulse.fetcher]:
                self._placement.draining.add(pulse.fetcher)
                self._frontier.put_back(site.origin, tasks)
                return False
            held = self._leases.open(domain, site, slot, pulse.fetcher, expires_at, tasks, alone=alone)
            site.served += len(tasks)
            if not self._settings.ignore_robots:
                robots = site.robots(self._settings.user_agent)[0]
        good_until = pulse.clock + min(LEASE_LIFE, self._manners.window(target, now)[1] - now)
        lease = Lease(
            held.id,
            target,
            pulse.fetcher,
            good_until,
            terms,
            tuple(tasks),
            robots,
            errand,
            self.jar.of(target),
        )
        self._mail.append((self._crew.limiter_of(target), lease))
        return True

    def _errand(self, site: Site, now: float) -> tuple[str | None, str]:
        if (self._settings.follow_sitemaps or not self._settings.ignore_robots) and site.needs_robots(now):
            return "robots", [f"{site.origin}/robots.txt", *site.robots_redirects][-1]
        if site.is_suspect and site.good_url:
            return "probe", site.good_url
        return None, ""

    def _take(self, domain: Domain, site: Site, size: int, now: float) -> list[Task]:
        """Up to `size` tasks to fetch. Those that are refused on the way go straight to the Store."""
        tasks: list[Task] = []
        refused: list[Task] = []
        room, limit = self._quota.room_for_new(domain)
        while (
            len(tasks) < size and len(refused) < MAX_LEASE and (task := self._frontier.pop(domain, site, now))
        ):
            reason = self._refusal(site, task)
            if not reason and is_new_record(task):
                reason, room = limit if room <= 0 else None, room - 1
            if reason:
                self._refusals.skips.append(Skip(task, reason))
                refused.append(task)
            elif task.crashes and tasks:
                self._frontier.put_back(site.origin, [task])
                break
            elif task.crashes >= FAILED_AFTER:
                self._refusals.pages.append(Page(task, now, error="crashed", failed=True))
                refused.append(task)
                break
            else:
                tasks.append(task)
                if task.crashes:
                    break
        self._lease_to_store(domain, site, refused, now)
        return tasks

    def _refusal(self, site: Site, task: Task) -> str | None:
        """Links were judged when they were found, but the settings or robots.txt may have changed since."""
        settings = self._settings
        if reason := refusal(settings, self._rules, task):
            return reason
        if not settings.ignore_robots and site.robots(settings.user_agent)[1].forbidding(task.url):
            return "robots"
        return None
