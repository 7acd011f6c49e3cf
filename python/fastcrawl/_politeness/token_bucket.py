"""A domain's token bucket, back-off and AutoThrottle, which decide when it may get its next request."""

import math
import random
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fastcrawl._model.lease import DomainLimits
from fastcrawl._model.reasons import WaitReason

MAX_PAUSE = 6 * 3600.0
"""Neither a Retry-After header nor a back-off pauses a domain for longer than this."""
HISTORY_LIFETIME = 60.0
"""An idle domain's strikes and latency are remembered for this long."""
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
    """Spaces a domain's requests further apart when it answers more slowly or fails.

    Latency is the time until a response's headers arrive.
    """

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


_NO_HISTORY = AutoThrottle()


def backoff(base: float, strikes: int, rng: random.Random) -> float:
    """The wait after a failure. It doubles with each strike after the first, and jitter only adds to it."""
    return min(MAX_PAUSE, base * 2.0 ** min(strikes - 1, 60) * rng.uniform(1.0, 1.25))


@dataclass(slots=True)
class TokenBucket:
    """A domain's rate limit. One component holds it at a time, and its times are on that one's clock.

    A request reserves a token when it is sent and spends it when it ends. The server saw the request at
    some time in between, so no T seconds at the server ever hold more than burst + rate × T requests.
    """

    tokens: float
    counted_at: float
    last_ended_at: float
    paused_until: float = -math.inf
    strikes: int = 0
    last_sent_at: float = -math.inf
    throttle: AutoThrottle = _NO_HISTORY
    measured_at: float = -math.inf
    """When `throttle` last counted a response."""

    @classmethod
    def empty_since(cls, moment: float) -> Self:
        return cls(tokens=0.0, counted_at=moment, last_ended_at=moment)

    def shifted(self, seconds: float) -> Self:
        """A copy whose times are moved to another clock."""
        return replace(
            self,
            counted_at=self.counted_at + seconds,
            last_ended_at=self.last_ended_at + seconds,
            paused_until=self.paused_until + seconds,
            last_sent_at=self.last_sent_at + seconds,
            measured_at=self.measured_at + seconds,
        )

    def ready_at(self, limits: DomainLimits, in_flight: int) -> tuple[float, WaitReason]:
        """When the next request may start, and why not sooner. It is infinite until a connection is free."""
        has_rate = limits.rate < math.inf
        max_in_flight = min(limits.share, limits.burst) if has_rate else limits.share
        if in_flight >= (1 if limits.delay else max_in_flight):
            return math.inf, WaitReason.CONNECTIONS
        moment, reason = self.paused_until, WaitReason.PAUSE
        if limits.delay and self.last_ended_at + limits.delay > moment:
            moment, reason = self.last_ended_at + limits.delay, WaitReason.DELAY
        if limits.autothrottle:
            # Fetchers that share a domain's connections each keep to their part of its pace.
            interval = self.throttle.interval(limits.connections) * limits.connections / limits.share
            if self.last_sent_at + interval > max(moment, self.last_sent_at):
                moment, reason = self.last_sent_at + interval, WaitReason.THROTTLE
        if has_rate:
            refilled_at = self.counted_at + (in_flight + 1 - self.tokens) / limits.rate
            if refilled_at > moment:
                moment, reason = refilled_at, WaitReason.RATE
        return moment, reason

    def drop_saved_tokens(self, now: float) -> None:
        """Makes a new rate count from now, so that it does not begin with a burst."""
        self.tokens, self.counted_at = min(self.tokens, 0.0), now

    def pause_until(self, moment: float) -> None:
        self.paused_until = max(self.paused_until, moment)

    def on_request_ended(self, now: float, limits: DomainLimits) -> None:
        if limits.rate < math.inf:
            self.tokens = min(limits.burst, self.tokens + (now - self.counted_at) * limits.rate) - 1
        self.counted_at = self.last_ended_at = now

    def on_response(self, now: float, latency: float, *, healthy: bool, is_page: bool) -> None:
        gap = max(0.0, now - self.measured_at)
        self.throttle = self.throttle.after(latency, healthy=healthy, is_page=is_page, gap=gap)
        self.measured_at = now
        if healthy and now >= self.paused_until:
            self.strikes = 0

    def on_overload(self, now: float, retry_after: float | None, base: float, rng: random.Random) -> None:
        # Requests that were already in flight when the pause began belong to the same strike.
        if now >= self.paused_until:
            self.strikes += 1
        pause = backoff(base, self.strikes, rng) if retry_after is None else min(retry_after, MAX_PAUSE)
        self.pause_until(now + pause)

    def forgettable_at(self, limits: DomainLimits) -> float:
        """The time from which an idle bucket is the same as a new one, and need not be kept."""
        full_at = self.counted_at + (limits.burst - self.tokens) / limits.rate
        free_at = max(self.last_ended_at + limits.delay, self.paused_until)
        # A crawl may have millions of one-page domains, whose history is not worth the memory.
        throttle = self.throttle
        has_history = self.strikes or throttle.pages > 1 or throttle.error_rate or throttle.is_slow
        return max(full_at, free_at + HISTORY_LIFETIME if has_history else free_at)
