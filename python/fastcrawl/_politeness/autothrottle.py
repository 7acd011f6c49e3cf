"""AutoThrottle: spaces a domain's requests further apart when it answers more slowly or fails."""

import math
from typing import NamedTuple, Self

RISE_WEIGHT = 0.3
FALL_WEIGHT = 0.15
"""The latency is a moving average that falls more slowly than it rises, so that recovery is gradual."""
FADE_SECONDS = 20.0
"""It falls further if it was last measured long ago, so that an outage does not slow a crawl for minutes."""
BASELINE_PAGES = 8
BASELINE_DRIFT = 0.002
"""The weight of a slower response in the baseline. A site that stays slow comes to count as normal."""
LATENCY_TOLERANCE = 0.25
"""This many seconds above twice the baseline are taken for noise."""
ERROR_WEIGHT = 0.1
TOLERATED_ERROR_RATE = 0.25
MAX_INTERVAL = 60.0
SLOW_LATENCY = 2.0


class AutoThrottle(NamedTuple):
    """How a domain has been answering. Latency is the time until a response's headers arrive."""

    latency: float = 0.0
    baseline: float = 0.0
    """The site's normal latency. It starts as the mean of the first pages, and then follows the lowest."""
    error_rate: float = 0.0
    pages: int = 0

    def after(self, seconds: float, *, healthy: bool, is_page: bool, gap: float) -> Self:
        """Counts a response that came `gap` seconds after the last one.

        Only served pages set the baseline, since errors and robots.txt are faster.
        """
        weight = RISE_WEIGHT if seconds > self.latency else max(FALL_WEIGHT, -math.expm1(-gap / FADE_SECONDS))
        latency = self.latency + weight * (seconds - self.latency)
        error_rate = self.error_rate + ERROR_WEIGHT * ((0.0 if healthy else 1.0) - self.error_rate)
        baseline, pages = self.baseline, self.pages
        if healthy and is_page:
            pages += 1
            if pages <= BASELINE_PAGES:
                baseline += (seconds - baseline) / pages
            else:
                baseline = min(latency, baseline + BASELINE_DRIFT * (latency - baseline))
        return type(self)(latency, baseline, error_rate, pages)

    def interval(self, connections: int) -> float:
        """The least time from one request to the next. It is zero while the domain answers as usual."""
        lag = self.latency - 2 * self.baseline - LATENCY_TOLERANCE if self.pages else 0.0
        excess_errors = max(0.0, self.error_rate - TOLERATED_ERROR_RATE)
        return min(MAX_INTERVAL, max(4 * lag / connections, 8 * excess_errors**2))

    @property
    def is_slow(self) -> bool:
        return self.latency > SLOW_LATENCY
