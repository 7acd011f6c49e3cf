"""The terms and the hours on which each domain is served."""

import math

from fastcrawl._politeness.hours import Hours
from fastcrawl._politeness.token_bucket import Terms
from fastcrawl._scheduler.domain import Domain
from fastcrawl._settings import Settings
from fastcrawl._settings.options import split_evenly

LAST_CALL = 2.0
"""A lease issued closer than this to the end of the hours would lapse on its way."""


class Manners:
    def __init__(self, settings: Settings) -> None:
        self._general = settings
        self._special = {name: settings.for_domain(name) for name in settings.domains or ()}
        timetables = {(each.hours, each.timezone) for each in (settings, *self._special.values())}
        self._hours = {(hours, zone): Hours(hours, zone) for hours, zone in timetables if hours}
        self.has_one_timetable = len(timetables) == 1

    def terms(self, name: str, crawl_delay: float = 0.0, fetchers: int = 1) -> list[Terms]:
        """For each Fetcher that serves a domain. With no pace to keep, several can share its connections."""
        settings = self._special.get(name, self._general)
        gap, connections = max(settings.delay or 0.0, crawl_delay), settings.per_domain
        lanes = min(fetchers, connections) if settings.has_no_rate_limit and not gap else 1
        rate, burst = settings.requests_per_second, settings.burst
        return [
            Terms(rate, burst, gap, connections, share, settings.autothrottle)
            for share in split_evenly(connections, lanes)
        ]

    def crawl_delay(self, domain: Domain) -> float:
        """A domain has one pace, so the longest delay that one of its busy sites asks for holds for all."""
        if self._general.ignore_robots:
            return 0.0
        sites = (site for site in domain.sites.values() if site.has_work or site.leases)
        return max((site.crawl_delay(self._general.user_agent) for site in sites), default=0.0)

    def window(self, name: str, now: float) -> tuple[float, float]:
        """When a domain may next be leased (0 for now), and when its hours end if they have begun."""
        settings = self._special.get(name, self._general)
        if not settings.hours:
            return 0.0, math.inf
        is_open, until = self._hours[settings.hours, settings.timezone].at(now)
        return 0.0 if is_open and until - now > LAST_CALL else until, until
