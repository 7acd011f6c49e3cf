"""Turns queued tasks into leases."""

import dataclasses
import heapq
import math

from fastcrawl import _core
from fastcrawl.policy.crew import Crew
from fastcrawl.policy.domain import Domain
from fastcrawl.policy.frontier import Frontier
from fastcrawl.policy.jar import Jar
from fastcrawl.policy.leases import Leases
from fastcrawl.policy.manners import Manners
from fastcrawl.policy.messages import (
    CHECK,
    LEASE_LIFE,
    SITEMAP,
    STORE,
    End,
    Lease,
    Mail,
    Page,
    Results,
    Skip,
    Task,
)
from fastcrawl.policy.pace import Terms
from fastcrawl.policy.refusal import refusal, write_off
from fastcrawl.policy.site import Site
from fastcrawl.settings import Settings

MAX_LEASE = 128
FIRST_SPEED = 16.0
"""Pages a second that an unknown domain is assumed to give."""
TURN = 60.0
"""How long a domain keeps its place while others wait for one."""
SHORTEST_TURN = 5.0
LEASE_SLACK = 20.0
"""Time for the last result of a lease to come round."""
MAX_REFUSALS = 4096
"""The most refused tasks on their way to the Store."""
ALONE_AFTER, FAILED_AFTER = 2, 5
"""Counts of Fetchers that died holding a task. Any death may be chance, so three must be with it alone."""
_NO_SLOT = -1


def _speed(domain: Domain, terms: Terms) -> float:
    return min(domain.speed or FIRST_SPEED, terms.rate, 1 / max(terms.gap, 1 / (8 * MAX_LEASE)))


def _is_new_record(task: Task) -> bool:
    return task.validators is None and task.kind not in (SITEMAP, CHECK)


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
        # In a recrawl a page limit must not hold up the revisits, so what is new and beyond it is skipped.
        self._limits = settings if recrawling else None
        if recrawling:
            settings = dataclasses.replace(settings, max_pages=None, max_pages_per_domain=None)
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
        self._draining: set[str] = set()
        self._records = 0

    def dispatch(self, records: int, now: float) -> Mail:
        frontier = self._frontier
        self._records = records
        self._draining.clear()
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
        return free and load[STORE] < MAX_REFUSALS and self._pages_left() > 0

    def _pages_left(self, domain: Domain | None = None) -> float:
        """Page limits are reserved as tasks are leased, so they are exact."""
        left = (self._settings.max_pages or math.inf) - self._records - self._leases.tasks
        if domain and (limit := self._settings.max_pages_per_domain):
            return min(left, limit - domain.pages - domain.leased.total())
        return left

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
            if site is None or (self._pages_left(domain) <= 0 < self._pages_left()):
                break
            terms = self._manners.terms(domain.name, self._manners.crawl_delay(domain), len(self._crew.slots))
            slot = self._slot_for(domain, site, terms)
            if slot is None:
                break
            starved = (
                slot == _NO_SLOT or not self._has_room() or not self._lease(domain, site, slot, terms, now)
            )
            domain.sites[site.origin] = domain.sites.pop(site.origin)
        is_idle = not starved and not domain.leases.total()
        if is_idle and (turn_over or not any(site.has_work for site in domain.sites.values())):
            self._frontier.retire(domain)
        else:
            self._set_alarm(domain, now)
        return starved

    def _park_sites(self, domain: Domain, now: float) -> None:
        full = domain.pages >= (self._settings.max_pages_per_domain or math.inf)
        for site in domain.sites.values():
            if site.has_work and (site.strikes or site.given_up):
                self._write_off(domain, site, now)
            if site.has_work and not site.leases and (full or site.given_up):
                self._frontier.park(site, "max_pages_per_domain" if full else "parked")

    def _write_off(self, domain: Domain, site: Site, now: float) -> None:
        tasks: list[Task] = []
        due_by = math.inf if site.given_up else now
        while len(tasks) < min(MAX_LEASE, self._pages_left(domain)) and (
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
            held = self._leases.open(domain, site, _NO_SLOT, STORE, now + LEASE_SLACK, tasks)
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

    def _slot_for(self, domain: Domain, site: Site, terms: list[Terms]) -> int | None:
        """The slot of a Fetcher that wants more of this domain. None if all have enough."""
        crew, load = self._crew, self._leases.load
        home = domain.home
        if home is None or home not in crew.pulses or (not domain.leases.total() and not self._is_free(home)):
            home = min(crew.pulses, key=lambda slot: load[crew.pulses[slot].fetcher])
        elif domain.leases[home] < 2 and (len(terms) > 1 or domain.leases.total() == domain.leases[home]):
            home = crew.welcome(home, domain.leased[home], load)
            if home == domain.home and len(terms) == 1:
                home = crew.rehome(home, domain.leased[home], load)
        domain.home, slots = home, crew.lanes(home, len(terms))
        # Two leases, so that one is at hand when the other ends; more if those are under two seconds' work.
        spare = 2 * _speed(domain, terms[0]) - MAX_LEASE if len(site) >= MAX_LEASE else -1
        wanting = [slot for slot in slots if domain.leases[slot] < 2 or domain.leased[slot] <= spare]
        if not wanting:
            return None
        return min(filter(self._is_free, wanting), key=domain.leased.__getitem__, default=_NO_SLOT)

    def _is_free(self, slot: int) -> bool:
        pulse = self._crew.pulses.get(slot)
        if pulse is None or pulse.fetcher in self._draining or pulse.fetcher in self._leases.isolating:
            return False
        return self._leases.load[pulse.fetcher] < self._crew.budget(slot)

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
            size = min(max(_speed(domain, terms), terms.share), MAX_LEASE, len(site) / len(lanes))
            tasks = self._take(domain, site, math.ceil(min(size, self._pages_left(domain))), now)
            if not tasks:
                return True
            alone = tasks[0].crashes >= ALONE_AFTER
            if alone and self._leases.load[pulse.fetcher]:
                self._draining.add(pulse.fetcher)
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
        room, limit = self._room_for_new(domain)
        while (
            len(tasks) < size and len(refused) < MAX_LEASE and (task := self._frontier.pop(domain, site, now))
        ):
            reason = self._refusal(site, task)
            if not reason and _is_new_record(task):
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

    def _room_for_new(self, domain: Domain) -> tuple[float, str]:
        """How many more records a recrawl may add to a domain, and the option that says so."""
        if not self._limits or not (self._limits.max_pages or self._limits.max_pages_per_domain):
            return math.inf, ""
        fetching = (held for held in self._leases if held.holder != STORE)
        leased = [held.domain for held in fetching for task in held.tasks.values() if _is_new_record(task)]
        in_job = (self._limits.max_pages or math.inf) - self._records - len(leased)
        in_domain = (self._limits.max_pages_per_domain or math.inf) - domain.pages - leased.count(domain)
        return min((in_job, "max_pages"), (in_domain, "max_pages_per_domain"))

    def _refusal(self, site: Site, task: Task) -> str | None:
        """Links were judged when they were found, but the settings or robots.txt may have changed since."""
        settings = self._settings
        if reason := refusal(settings, self._rules, task):
            return reason
        if not settings.ignore_robots and site.robots(settings.user_agent)[1].forbidding(task.url):
            return "robots"
        return None
