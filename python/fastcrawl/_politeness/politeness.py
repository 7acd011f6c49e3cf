"""Works out the limits of domains and addresses, and the crawl hours, from the settings."""

import dataclasses
import math
from datetime import datetime
from zoneinfo import ZoneInfo

from fastcrawl._model.lease import DomainLimits
from fastcrawl._settings import Settings
from fastcrawl._settings.options import DEFAULT_PER_ADDRESS, split_evenly
from fastcrawl._settings.values import minutes_of_day

CLOSING_MARGIN = 2.0
"""A lease that is issued fewer seconds than this before the hours end would expire on its way."""
_LOOKAHEAD_MINUTES = 3 * 24 * 60
"""This is far enough to find hours that a change to summer time skips on one day."""


class Hours:
    """The times of day at which a domain may be crawled, by the wall clock of a time zone."""

    def __init__(self, text: str, zone: str | None = None) -> None:
        """Without a zone, this machine's is used."""
        self._zone = ZoneInfo(zone) if zone else None
        self._minutes = minutes_of_day(text)
        self._last_answer = (0.0, 0.0, False)

    def at(self, now: float) -> tuple[bool, float]:
        """Whether a Unix time is within the hours, and until when that stays so."""
        since, until, is_open = self._last_answer
        if not since <= now < until:
            minute = int(now // 60)
            is_open = self._is_open(minute)
            later = range(minute + 1, minute + _LOOKAHEAD_MINUTES)
            until = 60.0 * next((each for each in later if self._is_open(each) != is_open), later.stop)
            self._last_answer = (now, until, is_open)
        return is_open, until

    def _is_open(self, minute: int) -> bool:
        clock = datetime.fromtimestamp(60 * minute, self._zone)
        return 60 * clock.hour + clock.minute in self._minutes


def address_limit(settings: Settings, domain_connections: int) -> int:
    """The connections to one address for this job. The jobs of one crawl each have a part of the limit.

    Unless the user has set it, it leaves room for a domain at that address which may have so many.
    """
    number, jobs = settings.place_in_crawl
    limit = split_evenly(settings.per_address or DEFAULT_PER_ADDRESS, jobs)[number - 1]
    return max(limit, 1 if settings.per_address else domain_connections)


class Politeness:
    def __init__(self, settings: Settings) -> None:
        self._general = settings
        self._by_domain = {name: settings.for_domain(name) for name in settings.domains or ()}
        timetables = {(each.hours, each.timezone) for each in (settings, *self._by_domain.values())}
        self._hours = {(hours, zone): Hours(hours, zone) for hours, zone in timetables if hours}
        self.all_have_same_hours = len(timetables) == 1

    def with_rate(self, rate: float | None) -> "Politeness":
        """The same with another general rate. A domain that has its own keeps that."""
        return self if rate is None else Politeness(dataclasses.replace(self._general, rate=rate))

    def limits(self, domain: str, crawl_delay: float = 0.0, fetchers: int = 1) -> list[DomainLimits]:
        """The limits for each Fetcher that serves a domain. Only one serves it if it has a rate or delay."""
        settings = self._by_domain.get(domain, self._general)
        delay = max(settings.delay or 0.0, crawl_delay)
        serving = min(fetchers, settings.per_domain) if settings.has_no_rate_limit and not delay else 1
        return [
            DomainLimits(
                rate=settings.requests_per_second,
                burst=settings.burst,
                delay=delay,
                connections=settings.per_domain,
                share=share,
                autothrottle=settings.autothrottle,
            )
            for share in split_evenly(settings.per_domain, serving)
        ]

    def window(self, domain: str, now: float) -> tuple[float, float]:
        """When a domain's hours next begin, or 0 if it may be crawled now; and when they next change."""
        settings = self._by_domain.get(domain, self._general)
        if not settings.hours:
            return 0.0, math.inf
        is_open, until = self._hours[settings.hours, settings.timezone].at(now)
        opens_at = 0.0 if is_open and until - now > CLOSING_MARGIN else until
        return opens_at, until
