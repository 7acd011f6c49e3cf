"""When a domain may get its next request."""

import math
import random
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fastcrawl._politeness.autothrottle import Throttle

MAX_PAUSE = 6 * 3600.0
"""The longest that a Retry-After or a back-off holds a domain."""
MEMORY = 60.0
"""How long an idle domain's strikes and latency are remembered."""


_UNTRIED = Throttle()


def backoff(base: float, strikes: int, chance: random.Random) -> float:
    """Doubles with each strike after the first. The jitter only lengthens it."""
    return min(MAX_PAUSE, base * 2.0 ** min(strikes - 1, 60) * chance.uniform(1.0, 1.25))


class Terms(NamedTuple):
    rate: float
    burst: int
    gap: float
    """Seconds from one response to the next request."""
    connections: int
    """The domain's in all."""
    share: int
    """How many of them this Fetcher may use. All, unless the domain has no rate and no gap."""
    autothrottle: bool = False


@dataclass(slots=True)
class Pace:
    """A domain's token bucket and pauses. One actor holds it at a time, and its times are on that clock.

    A request reserves a token when it is sent and spends it when it ends. The server saw it somewhere
    in between, so however late a request is, no window at the server holds more than burst + rate × T.
    """

    tokens: float
    counted_at: float
    ended_at: float
    resume_at: float = -math.inf
    strikes: int = 0
    sent_at: float = -math.inf
    throttle: Throttle = _UNTRIED

    @classmethod
    def empty_since(cls, moment: float) -> Self:
        return cls(0.0, moment, moment)

    def shifted(self, seconds: float) -> Self:
        """A copy for another clock."""
        return replace(
            self,
            counted_at=self.counted_at + seconds,
            ended_at=self.ended_at + seconds,
            resume_at=self.resume_at + seconds,
            sent_at=self.sent_at + seconds,
        )

    def ready_at(self, terms: Terms, in_flight: int) -> tuple[float, str]:
        """When the next request may go (inf: not before one ends), and the rule that says so."""
        if in_flight >= (1 if terms.gap else min(terms.share, self._most_in_flight(terms))):
            return math.inf, "connections"
        moment, rule = self.resume_at, "pause"
        if terms.gap and self.ended_at + terms.gap > moment:
            moment, rule = self.ended_at + terms.gap, "delay"
        if terms.autothrottle:
            # Each Fetcher that shares the connections keeps to its part of the pace.
            due = self.sent_at + self.throttle.interval(terms.connections) * terms.connections / terms.share
            if due > max(moment, self.sent_at):
                moment, rule = due, "throttle"
        if terms.rate < math.inf:
            refilled = self.counted_at + (in_flight + 1 - self.tokens) / terms.rate
            if refilled > moment:
                moment, rule = refilled, "rate"
        return moment, rule

    def _most_in_flight(self, terms: Terms) -> int:
        return terms.burst if terms.rate < math.inf else terms.share

    def on_end(self, now: float, terms: Terms) -> None:
        if terms.rate < math.inf:
            self.tokens = min(terms.burst, self.tokens + (now - self.counted_at) * terms.rate) - 1
        self.counted_at = self.ended_at = now

    def on_overload(self, now: float, retry_after: float | None, base: float, chance: random.Random) -> None:
        # Answers to requests that were out before the pause began are the same strike.
        self.strikes += now >= self.resume_at
        pause = backoff(base, self.strikes, chance) if retry_after is None else min(retry_after, MAX_PAUSE)
        self.resume_at = max(self.resume_at, now + pause)

    def on_success(self, now: float) -> None:
        if now >= self.resume_at:
            self.strikes = 0

    def rested_at(self, terms: Terms) -> float:
        """From then on it is as good as a new one."""
        full = self.counted_at + (terms.burst - self.tokens) / terms.rate
        # A domain of one page has no history worth the memory, and a crawl may have millions of them.
        has_history = self.strikes or self.throttle.pages > 1 or self.throttle.errors or self.throttle.is_slow
        return max(full, max(self.ended_at + terms.gap, self.resume_at) + (MEMORY if has_history else 0.0))
