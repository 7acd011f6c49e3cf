"""Decides whether a site that does not answer is at fault, or our own network.

A site is blamed only if a request that was leased after its failure has got an answer. In a busy crawl the
other sites' pages show that. When all is quiet, a connectivity check is sent to a reference site, which is
one that has answered before in this job.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from fastcrawl import _core
from fastcrawl._model.result import Failure
from fastcrawl._scheduler.site import Health

DEFAULT_GIVE_UP_AFTER = 900.0
GIVE_UP_WITHOUT_CHECK = 60.0
"""If no site has ever answered, the fault may as well be in the seeds, so the default wait is shorter."""
OUTAGE_AFTER = 10.0
MAX_REFERENCE_SITES = 4
MIN_QUIET = 2.0
MAX_QUIET = 15.0
"""A connectivity check is sent after so many seconds without an answer. The wait grows during an outage."""
DOUBT_LIFETIME = 60.0
"""A doubt that no site has waited on for this long is dropped."""
MANY_SILENT_DOMAINS = 5
MAX_OUTAGES = 3
"""A site that has failed during more outages than this is blamed all the same."""


class Blame(Enum):
    """Whose fault it is that a site does not answer."""

    SITE = auto()
    PAST_OUTAGE = auto()
    """Our network was down while the site failed, and is now back."""
    AWAITS_CHECK = auto()
    """A connectivity check will show."""
    CANNOT_CHECK = auto()
    """There is no reference site, so only the site itself can show that the network works."""
    LONG_OUTAGE = auto()
    """Nothing has answered for --give-up-after."""


@dataclass(slots=True)
class ReferenceSite:
    """A site that has answered before, and the URL to which a connectivity check is sent."""

    url: str
    crawl_delay: float
    not_before: float = 0.0

    @property
    def domain(self) -> str:
        return _core.domain_of(self.url)


class _Channel:
    """What is known of one thing that can break: connections, or the lookup of names."""

    def __init__(self, references: list[list[Any]]) -> None:
        self.references = [ReferenceSite(*fields) for fields in references]
        """The one that gets the next connectivity check comes first."""
        self.up_at = -math.inf
        """When the latest lease that got an answer was issued."""
        self.heard_at = -math.inf
        """When the last answer came, or the last connectivity check failed."""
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

    def add_reference(self, reference: ReferenceSite) -> None:
        others = [each for each in self.references if each.domain != reference.domain]
        self.references = [reference, *others][:MAX_REFERENCE_SITES]

    @property
    def seconds_down(self) -> float:
        """How long it has seemed broken during the present doubt. It is negative if it has not."""
        return self.down_at - self.doubted_since


class NetworkWatch:
    """Follows the answers and failures of all sites, to learn whether our own network works."""

    def __init__(
        self, give_up_after: float | None, free_at: Callable[[str, float], float], state: list[Any]
    ) -> None:
        """`free_at` gives the time from which a domain's pauses and hours allow a request."""
        self._chosen_limit = give_up_after
        self.give_up_after = DEFAULT_GIVE_UP_AFTER if give_up_after is None else give_up_after
        self._free_at = free_at
        self._connections, self._names = map(_Channel, state)
        self._silent_domains: set[str] = set()

    def state(self) -> list[Any]:
        channels = self._connections, self._names
        return [[(each.url, each.crawl_delay) for each in channel.references] for channel in channels]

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

    def on_first_answer(self, reference: ReferenceSite, issued_at: float, now: float) -> None:
        """Makes a site a reference site. Its first answer also shows that names can be looked up."""
        self._connections.add_reference(reference)
        if needs_name_server(reference.url):
            self._names.add_reference(reference)
            self._names.on_answer(issued_at, now)

    def on_known_site_unanswered(self, issued_at: float, now: float) -> None:
        """Notes the silence of a site that has served pages, which counts as a failed connectivity check."""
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
            is_due_to_outage = channel.down_at >= health.failing_since and health.outages < MAX_OUTAGES
            return Blame.PAST_OUTAGE if is_due_to_outage else Blame.SITE
        has_reference = self._next_reference(channel, now + OUTAGE_AFTER, now) is not None
        seems_down = channel.down_at > channel.up_at and bool(channel.references)
        if not has_reference and not seems_down and self._is_believed_unconfirmed(domain, health):
            return Blame.SITE
        channel.doubt(now)
        if not has_reference:
            channel.down_at = now
        if channel.seconds_down >= self._limit(channel):
            return Blame.LONG_OUTAGE
        return Blame.AWAITS_CHECK if has_reference else Blame.CANNOT_CHECK

    def reference_to_check(self, health: Health, now: float) -> ReferenceSite | None:
        """The reference site to which a connectivity check for a failing site goes, if it is time for one."""
        channel = self._channel_of(health)
        quiet = min(MAX_QUIET, max(MIN_QUIET, channel.seconds_down / 4))
        return None if now - channel.heard_at < quiet else self._next_reference(channel, now, now)

    def on_check_answer(self, url: str, issued_at: float, now: float) -> None:
        self.on_answer(issued_at, now)
        if needs_name_server(url):
            self._names.on_answer(issued_at, now)
        self.on_check_ended(url)

    def on_check_failure(self, url: str, now: float) -> None:
        for channel in (self._connections, self._names):
            if channel.doubted_since <= now:
                channel.down_at = channel.heard_at = now
        self.on_check_ended(url)

    def on_check_ended(self, url: str, not_before: float = 0.0) -> None:
        """Moves a reference site to the back, so that the others get the next checks."""
        for channel in (self._connections, self._names):
            channel.references.sort(key=lambda each: each.url == url)
            if channel.references and channel.references[-1].url == url:
                channel.references[-1].not_before = not_before

    def _channel_of(self, health: Health) -> _Channel:
        return self._names if health.error == "dns" else self._connections

    def _limit(self, channel: _Channel) -> float:
        if channel.references or self._chosen_limit is not None:
            return self.give_up_after
        return GIVE_UP_WITHOUT_CHECK

    def _next_reference(self, channel: _Channel, by: float, now: float) -> ReferenceSite | None:
        for reference in channel.references:
            if max(reference.not_before, self._free_at(reference.domain, now)) <= by:
                return reference
        return None

    def _is_believed_unconfirmed(self, domain: str, health: Health) -> bool:
        """Whether to blame a site although nothing can confirm it. A refusal is a kind of answer."""
        if health.failure is Failure.SILENT:
            if len(self._silent_domains) < MANY_SILENT_DOMAINS:
                self._silent_domains.add(domain)
            return len(self._silent_domains) < MANY_SILENT_DOMAINS
        return health.failure is not Failure.LOCAL or health.error == "proxy"


def needs_name_server(url: str) -> bool:
    host = _core.host_of(url)
    return not (host[-1:].isdigit() or host.startswith("[") or host.rpartition(".")[2] == "localhost")
