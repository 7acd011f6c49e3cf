"""The queues in which shards wait for their turn at a domain, and hand its token bucket on."""

import dataclasses
import math
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol, TypeVar

import msgpack

from fastcrawl._model.lease import LEASE_LIFETIME, DomainLimits
from fastcrawl._politeness.token_bucket import HISTORY_LIFETIME, AutoThrottle, TokenBucket
from fastcrawl._shards.shard import Shard

PLACE_LIFETIME = LEASE_LIFETIME + 5.0
"""A shard that does not renew its place for this long loses it. Its last leases have run out by then."""

T = TypeVar("T")


class StoreUnavailable(Exception):
    """The shared store does not answer for now."""


@dataclass
class Entry:
    """A value of the shared store, which the caller may change. Its times are on the store's clock."""

    value: bytes | None
    now: float
    expires_at: float = -math.inf


class SharedStore(Protocol):
    """Small values that expire, and that all shards can change."""

    def update(self, key: str, change: Callable[[Entry], T]) -> T:
        """Changes an entry atomically. It may call `change` more than once, and raise StoreUnavailable."""


class Place(NamedTuple):
    """A shard's place in the queue of a domain."""

    has_turn: bool
    others_wait: bool = False
    bucket: TokenBucket | None = None
    """The bucket as the last turn has left it, on the caller's clock."""
    delay: float = 0.0
    """The longest delay that a shard has kept to in its turn."""


@dataclass
class _Queue:
    """The first of its places has the turn. Its times are on the store's clock."""

    places: dict[str, float] = field(default_factory=dict)
    """When the place of each shard expires."""
    bucket: TokenBucket | None = None
    bucket_expires_at: float = -math.inf
    delay: float = 0.0

    def packed(self) -> bytes:
        bucket = dataclasses.asdict(self.bucket) if self.bucket else None
        packed: bytes = msgpack.packb([self.places, bucket, self.bucket_expires_at, self.delay])
        return packed

    @classmethod
    def unpacked(cls, packed: bytes) -> "_Queue":
        places, fields, bucket_expires_at, delay = msgpack.unpackb(packed)
        bucket = TokenBucket(**fields | {"throttle": AutoThrottle(*fields["throttle"])}) if fields else None
        return cls(places, bucket, bucket_expires_at, delay)

    def drop_expired_places(self, now: float) -> None:
        if self.places and next(iter(self.places.values())) <= now:
            # The shard that had the turn has died, and may have spent every token.
            paused_until = self.bucket.paused_until if self.bucket else -math.inf
            self.bucket = TokenBucket.empty_since(now)
            self.bucket.pause_until(paused_until)
        self.places = {name: expires_at for name, expires_at in self.places.items() if expires_at > now}


class Turns:
    """One RateLimiter's access to the queues. The methods may raise StoreUnavailable."""

    def __init__(self, store: SharedStore) -> None:
        self._store = store
        self._name = secrets.token_hex(8)

    def ask(self, domain: str, now: float) -> Place:
        """Takes the last place in a domain's queue, or renews the place that it has."""

        def take_place(queue: _Queue, store_now: float) -> Place:
            queue.places[self._name] = store_now + PLACE_LIFETIME
            return Place(
                has_turn=next(iter(queue.places)) == self._name,
                others_wait=len(queue.places) > 1,
                bucket=queue.bucket.shifted(now - store_now) if queue.bucket else None,
                delay=queue.delay,
            )

        return self._update_queue(domain, take_place)

    def leave(self, domain: str, bucket: TokenBucket | None, limits: DomainLimits, now: float) -> None:
        """Gives up the place. If that had the turn, the next shard gets this bucket."""

        def give_up_place(queue: _Queue, store_now: float) -> None:
            if bucket and next(iter(queue.places), None) == self._name:
                queue.bucket = bucket.shifted(store_now - now)
                queue.bucket_expires_at = queue.bucket.forgettable_at(limits) + HISTORY_LIFETIME
                queue.delay = max(queue.delay, limits.delay)
            queue.places.pop(self._name, None)

        self._update_queue(domain, give_up_place)

    def count_shards(self, shard: Shard) -> int:
        """The number of shards that use this store, with the given one and those that have finished."""

        def sign_in(entry: Entry) -> int:
            numbers = {shard.number, *(msgpack.unpackb(entry.value) if entry.value else ())}
            entry.value = msgpack.packb(sorted(numbers))
            entry.expires_at = entry.now + PLACE_LIFETIME
            return len(numbers)

        return self._store.update(f"shards of {shard.total}", sign_in)

    def _update_queue(self, domain: str, change: Callable[[_Queue, float], T]) -> T:
        def change_entry(entry: Entry) -> T:
            queue = _Queue.unpacked(entry.value) if entry.value else _Queue()
            queue.drop_expired_places(entry.now)
            result = change(queue, entry.now)
            entry.value = queue.packed()
            entry.expires_at = max(queue.bucket_expires_at, entry.now + HISTORY_LIFETIME)
            return result

        return self._store.update(domain, change_entry)
