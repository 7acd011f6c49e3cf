"""AutoThrottle: how far apart requests should be, judged from how a domain has been answering."""

from typing import NamedTuple, Self

RISE, FALL = 0.3, 0.15
"""The weight of one response in the latency. It falls more slowly than it rises, so recovery is gradual."""
FIRST_PAGES = 8
DRIFT = 0.002
"""The weight of a slower response in the baseline: a site that stays slow comes to count as normal."""
TOLERANCE = 0.25
"""Seconds above twice the baseline that are taken for noise."""
ERROR_WEIGHT, TOLERATED_ERRORS = 0.1, 0.25
LONGEST_INTERVAL = 60.0
SLOW = 2.0


class Throttle(NamedTuple):
    """Latency is the time until a response's headers."""

    latency: float = 0.0
    baseline: float = 0.0
    """What the latency is when the site is well: the mean of its first pages, and then the least."""
    errors: float = 0.0
    """The recent share of failures."""
    pages: int = 0

    def after(self, seconds: float, *, healthy: bool, is_page: bool) -> Self:
        """Only pages that were served set the baseline: robots.txt and errors are often much quicker."""
        latency = self.latency + (RISE if seconds > self.latency else FALL) * (seconds - self.latency)
        errors = self.errors + ERROR_WEIGHT * ((not healthy) - self.errors)
        baseline, pages = self.baseline, self.pages
        if healthy and is_page:
            pages += 1
            if pages <= FIRST_PAGES:
                baseline += (seconds - baseline) / pages
            else:
                baseline = min(latency, baseline + DRIFT * (latency - baseline))
        return type(self)(latency, baseline, errors, pages)

    def interval(self, connections: int) -> float:
        """The least time from one request to the next. Zero for a domain that answers as it always has."""
        lag = self.latency - 2 * self.baseline - TOLERANCE if self.pages else 0.0
        failing = max(0.0, self.errors - TOLERATED_ERRORS)
        return min(LONGEST_INTERVAL, max(4 * lag / connections, 8 * failing**2))

    @property
    def is_slow(self) -> bool:
        return self.latency > SLOW
