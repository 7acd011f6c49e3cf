"""A Fetcher's connections to each server address, which it claims from the AddressLimiter."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field

from fastcrawl._fetcher.slots import DomainSlot
from fastcrawl._model import Outgoing, rate_limiter_name
from fastcrawl._model.lease import LEASE_LIFETIME, DomainLimits
from fastcrawl._politeness.address_limiter import AddressClaim, AddressGrant

KEEP_FOR = 2.0
"""A domain's connections stay claimed for this long after its last request, unless the address is crowded."""
RENEW_AFTER = 3.0
"""A claim is made again after this long, whether it has been answered or not."""
DELAY_PER_CLAIM = 0.005
MAX_DELAY = 0.1
"""The more claims have just left, the longer the next ones wait, so that a broad crawl needs few messages."""
_LIMITER = rate_limiter_name(0)


@dataclass(slots=True)
class _Address:
    in_flight: int = 0
    allowed: int = 0
    good_until: float = -math.inf
    """No request starts after this time, unless a later claim is granted."""
    users: dict[DomainSlot, tuple[DomainLimits, float]] = field(default_factory=dict)
    """The slots that have lately wanted a connection, each with its limits and the time."""
    waiting: dict[DomainSlot, None] = field(default_factory=dict)
    has_woken_slots: bool = False
    """Whether slots have been woken, and none has come for its connection yet."""
    claim: AddressClaim | None = None
    """The latest claim. Its `held` includes what has been granted for it since."""
    claimed_at: float = -math.inf
    is_answered: bool = True
    is_crowded: bool = False

    @property
    def is_idle(self) -> bool:
        return not (self.in_flight or self.waiting or self.has_woken_slots)


class AddressConnections:
    def __init__(self, fetcher: str, limit_for: Callable[[int], int]) -> None:
        """`limit_for` gives an address's limit, from the most connections that any of its domains has."""
        self._fetcher = fetcher
        self._limit_for = limit_for
        self._addresses: dict[str, _Address] = {}
        self._to_review: dict[str, None] = {}
        """The addresses that may need a new claim."""
        self._serials = itertools.count(1)
        self._next_claims_at = -math.inf

    @property
    def claims_due_at(self) -> float:
        return self._next_claims_at if self._to_review else math.inf

    def try_to_acquire(self, name: str, slot: DomainSlot, now: float) -> bool:
        """Takes a connection for a slot if there is one. If not, the slot is woken when there may be."""
        if (address := self._addresses.get(name)) is None:
            address = self._addresses[name] = _Address()
        if slot not in address.users:
            self._to_review[name] = None
        address.users[slot] = slot.leases[0].lease.limits, now
        address.has_woken_slots = False
        if address.in_flight < address.allowed and now < address.good_until:
            address.waiting.pop(slot, None)
            address.in_flight += 1
            return True
        address.waiting[slot] = None
        return False

    def release(self, name: str) -> list[DomainSlot]:
        """Gives the slots that may now have room."""
        address = self._addresses[name]
        address.in_flight -= 1
        if address.is_crowded or address.in_flight >= address.allowed:
            self._to_review[name] = None
        return _wake(address) if address.waiting else []

    def on_grant(self, grant: AddressGrant) -> list[DomainSlot]:
        """Gives the slots that may now have room."""
        address = self._addresses.get(grant.address)
        if not address or not address.claim or address.claim.serial != grant.serial:
            return []
        address.claim = address.claim._replace(held=max(address.claim.held, grant.connections))
        address.allowed = grant.connections
        address.good_until = address.claimed_at + LEASE_LIFETIME
        address.is_answered = True
        address.is_crowded = grant.is_crowded
        self._to_review[grant.address] = None
        return _wake(address)

    def tick(self) -> None:
        """Has every claim reviewed, and forgets who waits. The caller must schedule all its slots again."""
        for address in self._addresses.values():
            address.has_woken_slots = bool(address.waiting)
            address.waiting.clear()
        self._to_review.update(dict.fromkeys(self._addresses))

    def claims(self, now: float) -> Outgoing:
        names, self._to_review = self._to_review, {}
        outgoing: Outgoing = [(_LIMITER, claim) for name in names if (claim := self._new_claim(name, now))]
        self._next_claims_at = now + min(MAX_DELAY, DELAY_PER_CLAIM * len(outgoing))
        return outgoing

    def _new_claim(self, name: str, now: float) -> AddressClaim | None:
        address = self._addresses[name]
        is_due = now >= address.claimed_at + RENEW_AFTER
        if not address.is_answered and not is_due:
            # A new claim would void the grant that is on its way.
            return None
        keep_for = 0.0 if address.is_crowded and address.is_idle else KEEP_FOR
        address.users = {
            slot: (limits, asked_at)
            for slot, (limits, asked_at) in address.users.items()
            if now < asked_at + keep_for or (slot.in_flight and address.in_flight) or slot in address.waiting
        }
        all_limits = [limits for limits, _ in address.users.values()]
        limit = self._limit_for(max((limits.connections for limits in all_limits), default=1))
        wanted = min(limit, sum(limits.share for limits in all_limits))
        address.allowed = min(address.allowed, wanted) if now < address.good_until else 0
        held = max(address.allowed, address.in_flight)
        last = address.claim
        if last and not is_due and (last.wanted, last.held, last.limit) == (wanted, held, limit):
            return None
        address.claim = AddressClaim(name, self._fetcher, next(self._serials), wanted, held, limit)
        address.claimed_at = now
        address.is_answered = False
        if not wanted and not held:
            del self._addresses[name]
        return address.claim


def _wake(address: _Address) -> list[DomainSlot]:
    """Takes the first of the waiting slots, as many as there are free connections."""
    woken: list[DomainSlot] = []
    while address.waiting and address.in_flight + len(woken) < address.allowed:
        slot = next(iter(address.waiting))
        del address.waiting[slot]
        if slot.leases:
            woken.append(slot)
    address.has_woken_slots |= bool(woken)
    return woken
