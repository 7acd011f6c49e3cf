"""What the Scheduler makes of the Fetchers' reports: retries, robots.txt, failing sites, ended leases."""

import random

from fastcrawl._fetcher.queue import LONGEST_WAIT
from fastcrawl._model import UNSENT, Answer, End, Retry, Task
from fastcrawl._politeness.token_bucket import backoff
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.leases import Held, Leases
from fastcrawl._scheduler.placement import FIRST_SPEED
from fastcrawl._scheduler.site import Site, pack
from fastcrawl._settings import Settings

ROBOTS_REDIRECTS = 5
"""RFC 9309, 2.3.1.2. Beyond them the file counts as missing."""
CREDIT = 3
"""More rounds of failure that are borne from a site that has served pages."""


class Reviewer:
    def __init__(self, settings: Settings, frontier: Frontier, leases: Leases, chance: random.Random) -> None:
        self._settings = settings
        self._frontier = frontier
        self._leases = leases
        self._chance = chance

    def on_report(self, report: Retry | Answer | End, now: float) -> None:
        # The fence: a lease that has been closed, or is from an earlier run, has no say.
        if (held := self._leases.get(report.lease)) is None:
            return
        if isinstance(report, End):
            self._on_end(held, report, now)
        elif isinstance(report, Answer):
            self._on_answer(held, report, now)
        else:
            self._on_retry(held, report, now)

    def on_page(self, site: Site, task: Task, failed: bool) -> None:
        if not failed:
            site.good_url, site.strikes, site.streak, site.given_up = task.location or task.url, 0, 0, False
            site.is_hopeless = False

    def close(self, held: Held, *, crashed: bool = False) -> None:
        self._leases.close(held)
        tasks = (task._replace(crashes=task.crashes + 1) if crashed else task for task in held.tasks.values())
        self._frontier.put_back(held.site.origin, tasks)

    def _on_end(self, held: Held, end: End, now: float) -> None:
        domain = held.domain
        held.tasks.update((task.key, task) for task in end.moved if task.key in held.tasks)
        if end.speed and not held.errand:
            known = domain.speed or FIRST_SPEED
            domain.speed = (known + min(end.speed, 5 * known)) / 2
        if end.wait > LONGEST_WAIT and held.errand:
            # An errand may have waited for another domain than the site's own.
            held.site.not_before = max(held.site.not_before, now + end.wait - LONGEST_WAIT / 2)
        elif end.wait > LONGEST_WAIT:
            domain.not_before = max(domain.not_before, now + end.wait - LONGEST_WAIT / 2)
        if end.why and (end.wait or domain.not_before <= now):
            domain.why = end.why
        self.close(held)

    def _on_answer(self, held: Held, answer: Answer, now: float) -> None:
        site = held.site
        self.close(held)
        if held.errand == "probe":
            site.strikes = site.streak = 0
        elif answer.location and len(site.robots_redirects) < ROBOTS_REDIRECTS:
            site.robots_redirects.append(answer.location)
        else:
            site.set_robots(answer.body, now)
            site.strikes = 0
            delay = 0.0 if self._settings.ignore_robots else site.crawl_delay(self._settings.user_agent)
            if delay > LONGEST_WAIT:
                held.domain.not_before = max(held.domain.not_before, now + delay - LONGEST_WAIT / 2)
                held.domain.why = "delay"
            elif delay:
                site.not_before = now + delay

    def _on_retry(self, held: Held, retry: Retry, now: float) -> None:
        site, task = held.site, retry.task
        if held.errand:
            self.close(held)
            if site.robots_redirects:
                # The fault may be another site's.
                retry = retry._replace(error=None, kind="failure")
            site.robots_redirects.clear()
            asked = held.errand == "robots" and retry.kind not in UNSENT
            site.cause = f"robots.txt: {retry.cause}" if asked else retry.cause
            site.error = retry.error
            self._strike(site, retry, now)
            return
        if task.key not in held.tasks:
            return
        self._leases.settle(task.key)
        site.cause, site.error = retry.cause, retry.error
        if retry.kind in UNSENT:
            self._frontier.put_back(site.origin, [task])
            self._strike(site, retry, now)
            return
        overload = retry.kind == "overload"
        # A page that fails again says nothing new about its site. A pause costs the site more than a retry.
        site.streak += 0 if task.attempts else 2 if overload else 1
        site.given_up |= site.is_suspect and not site.good_url
        task = task._replace(attempts=task.attempts + 1)
        if overload:
            self._frontier.add(site.origin, [pack(task)])
        else:
            due = now + backoff(self._settings.backoff, task.attempts, self._chance)
            self._frontier.delay(held.domain, site, task, due)

    def _strike(self, site: Site, retry: Retry, now: float) -> None:
        # Requests that were out together are one round.
        if now >= site.not_before:
            site.strikes += 1
            site.not_before = now + backoff(self._settings.backoff, site.strikes, self._chance)
        if site.good_url:
            site.given_up |= site.strikes > self._settings.retries + CREDIT
        else:
            site.is_hopeless |= retry.kind == "hopeless"
            site.given_up |= site.strikes > self._settings.retries or site.is_hopeless
