"""Decides whether a site that does not answer is at fault, or our own network.

A failure is the site's only if a request that was leased after it got an answer. In a busy crawl the other
sites' pages show that. When all is quiet, a witness is asked: a site of this job that has answered before.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from fastcrawl import _core
from fastcrawl._model.result import Failure
from fastcrawl._scheduler.health import Health

DEFAULT_GIVE_UP_AFTER = 900.0
GIVE_UP_WITHOUT_WITNESS = 60.0
"""If no site has ever answered, the fault may as well be in the seeds, so the default wait is shorter."""
OUTAGE_AFTER = 10.0
MAX_WITNESSES = 4
MIN_QUIET = 2.0
MAX_QUIET = 15.0
"""A witness is asked after so many seconds without an answer. The wait grows as an outage goes on."""
DOUBT_LIFETIME = 60.0
"""A doubt that no site has waited on for this long is dropped."""
MANY_SILENT_DOMAINS = 5
MAX_OUTAGES = 3
"""A site that fails through more outages than this is no longer excused by them."""


class Blame(Enum):
    SITE = auto()
    PAST_OUTAGE = auto()
    """Our network was down while the site failed, and is now back."""
    AWAITS_WITNESS = auto()
    NO_WITNESS = auto()
    """Only the site itself can show that the network works."""
    LONG_OUTAGE = auto()
    """Nothing has answered for --give-up-after."""


@dataclass(slots=True)
class Witness:
    url: str
    crawl_delay: float
    not_before: float = 0.0

    @property
    def domain(self) -> str:
        return _core.domain_of(self.url)


class _Channel:
    """What is known of one thing that can break: connections, or the lookup of names."""

    def __init__(self, witnesses: list[list[Any]]) -> None:
        self.witnesses = [Witness(*fields) for fields in witnesses]
        """The next to be asked comes first."""
        self.up_at = -math.inf
        """When the latest lease that got an answer was issued."""
        self.heard_at = -math.inf
        """When the last answer came, or the last witness failed."""
        self.down_at = -math.inf
        """The last time at which it seemed to be broken."""
        self.doubted_since = math.inf
        self.doubted_until = -math.inf

    def on_answer(self, issued_at: float, now: float) -> None:
        self.up_at = max(self.up_at, issued_at)
        self.heard_at = now
        if issued_at >= self.doubted_since:
            if self.doubted_until - self.doubted_since > OUTAGE_AFTER:
                self.down_at = max(self.down_at, issued_at)
            self.doubted_since = math.inf

    def doubt(self, now: float) -> None:
        if now - self.doubted_until > DOUBT_LIFETIME or self.doubted_since > now:
            self.doubted_since = now
        self.doubted_until = now

    def add_witness(self, witness: Witness) -> None:
        others = [each for each in self.witnesses if each.domain != witness.domain]
        self.witnesses = [witness, *others][:MAX_WITNESSES]

    @property
    def seconds_down(self) -> float:
        """It is negative unless the channel has seemed broken since the present doubt began."""
        return self.down_at - self.doubted_since


class NetworkWatch:
    def __init__(
        self, give_up_after: float | None, free_at: Callable[[str, float], float], state: list[Any] | None
    ) -> None:
        """`free_at` gives the time from which a domain's pauses and hours allow a request."""
        self._chosen_limit = give_up_after
        self.give_up_after = DEFAULT_GIVE_UP_AFTER if give_up_after is None else give_up_after
        self._free_at = free_at
        self._connections, self._names = map(_Channel, state or ([], []))
        self._silent_domains: set[str] = set()
        self._asked: Witness | None = None

    def state(self) -> list[Any]:
        channels = self._connections, self._names
        return [[(each.url, each.crawl_delay) for each in channel.witnesses] for channel in channels]

    @property
    def has_given_up(self) -> bool:
        """Whether the network worked in this run, and has now been down for too long to go on."""
        return self._connections.up_at > -math.inf and self._connections.seconds_down >= self.give_up_after

    def gives_up_at(self, now: float) -> float | None:
        """When the present outage will be given up. It is None unless there is one."""
        for channel in (self._connections, self._names):
            is_doubted = now - channel.doubted_until < DOUBT_LIFETIME and channel.seconds_down >= 0
            if is_doubted and now - channel.doubted_since > OUTAGE_AFTER:
                return channel.doubted_since + self._limit(channel)
        return None

    def on_answer(self, issued_at: float, now: float) -> None:
        self._connections.on_answer(issued_at, now)
        self._silent_domains.clear()

    def on_first_answer(self, witness: Witness, issued_at: float, now: float) -> None:
        """A site's first answer also shows that its name could be looked up."""
        self._connections.add_witness(witness)
        if _needs_name_server(witness.url):
            self._names.add_witness(witness)
            self._names.on_answer(issued_at, now)

    def on_known_site_unanswered(self, issued_at: float, now: float) -> None:
        """A site that has served pages is as good as a witness."""
        if self.is_silent_since(issued_at):
            self._connections.down_at = now

    def is_silent_since(self, moment: float) -> bool:
        return self._connections.up_at < moment

    def was_down_since(self, moment: float) -> bool:
        return self._connections.down_at >= moment

    def blame(self, domain: str, health: Health, now: float) -> Blame:
        if not health.is_unanswered:
            return Blame.SITE
        channel = self._channel_of(health)
        if channel.up_at >= health.failed_at:
            is_excused = channel.down_at >= health.failing_since and health.outages < MAX_OUTAGES
            return Blame.PAST_OUTAGE if is_excused else Blame.SITE
        has_witness = self._next_witness(channel, now + OUTAGE_AFTER, now) is not None
        seems_down = channel.down_at > channel.up_at and bool(channel.witnesses)
        if not has_witness and not seems_down and self._speaks_for_itself(domain, health):
            return Blame.SITE
        channel.doubt(now)
        if not has_witness:
            channel.down_at = now
        if channel.seconds_down >= self._limit(channel):
            return Blame.LONG_OUTAGE
        return Blame.AWAITS_WITNESS if has_witness else Blame.NO_WITNESS

    def witness_to_ask(self, health: Health, now: float) -> Witness | None:
        """The witness for a site that awaits one, if it is time. One is asked at a time."""
        channel = self._channel_of(health)
        quiet = min(MAX_QUIET, max(MIN_QUIET, channel.seconds_down / 4))
        if self._asked or now - channel.heard_at < quiet:
            return None
        return self._next_witness(channel, now, now)

    def on_witness_asked(self, witness: Witness) -> None:
        self._asked = witness
        for channel in (self._connections, self._names):
            channel.witnesses.sort(key=lambda each: each.url == witness.url)

    def on_witness_answer(self, issued_at: float, now: float) -> None:
        self.on_answer(issued_at, now)
        if self._asked and _needs_name_server(self._asked.url):
            self._names.on_answer(issued_at, now)

    def on_witness_failure(self, now: float) -> None:
        for channel in (self._connections, self._names):
            if channel.doubted_since <= now:
                channel.down_at = channel.heard_at = now

    def on_witness_ended(self, not_before: float = 0.0) -> None:
        if self._asked:
            self._asked.not_before = not_before
        self._asked = None

    def _channel_of(self, health: Health) -> _Channel:
        return self._names if health.error == "dns" else self._connections

    def _limit(self, channel: _Channel) -> float:
        if channel.witnesses or self._chosen_limit is not None:
            return self.give_up_after
        return GIVE_UP_WITHOUT_WITNESS

    def _next_witness(self, channel: _Channel, by: float, now: float) -> Witness | None:
        for witness in channel.witnesses:
            if max(witness.not_before, self._free_at(witness.domain, now)) <= by:
                return witness
        return None

    def _speaks_for_itself(self, domain: str, health: Health) -> bool:
        """Whether to believe a failure that nothing can confirm. A refusal is a kind of answer."""
        if health.failure is Failure.SILENT:
            if len(self._silent_domains) < MANY_SILENT_DOMAINS:
                self._silent_domains.add(domain)
            return len(self._silent_domains) < MANY_SILENT_DOMAINS
        return health.failure is not Failure.LOCAL or health.error == "proxy"


def _needs_name_server(url: str) -> bool:
    host = _core.host_of(url)
    return not (host[-1:].isdigit() or host.startswith("[") or host.rpartition(".")[2] == "localhost")
