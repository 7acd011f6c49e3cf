"""What shards keep in Redis: their states, the links that they forward, and their turns at domains.

It holds no link that the shards' own folders do not, so a Redis that loses its data loses no link.
"""

import contextlib
import json
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgpack
from redis import WatchError

from fastcrawl._catalog.forwarding import Ledger
from fastcrawl._redis.connection import Connection, RedisFailed
from fastcrawl._shards.turns import Entry, StoreUnavailable, T

STATES = "fastcrawl:1:shards"
TURNS = "fastcrawl:1:turns:"
MAX_ATTEMPTS = 1000

Parcel = list[tuple[int, bytes]]
"""Consecutive messages from one shard to another, each with its number."""


@dataclass(kw_only=True)
class ShardState(Ledger):
    """A shard's ledger, with what else it has committed as of the same moment."""

    job: str
    total: int
    rules: str
    """A digest of the options on which all shards must agree."""
    is_idle: bool
    beat: int
    """It changes each time that the state is written, and so shows that the shard is running."""


class Mail(NamedTuple):
    """What a shard finds in Redis. All is by the number of a shard, as text."""

    states: dict[str, ShardState]
    parcels: dict[str, Parcel]
    full_mailboxes: set[str]
    """The shards that have yet to take the last parcel from this one."""


class Mailboxes:
    """A job's mailbox has room for one parcel from each other shard. The methods raise RedisFailed."""

    def __init__(self, connection: Connection, number: str, job: str) -> None:
        self._connection = connection
        self._number = number
        self._job = job

    def read(self, jobs: Mapping[str, str]) -> Mail:
        with self._connection.client() as client:
            pipeline = client.pipeline(transaction=False)
            # A mailbox is emptied after its state is written, so in this order no parcel is sent twice.
            for job in jobs.values():
                pipeline.hexists(_mailbox(job), self._number)
            pipeline.hgetall(STATES)
            pipeline.hgetall(_mailbox(self._job))
            *are_full, states, parcels = pipeline.execute()
        return Mail(
            {number.decode(): ShardState(**json.loads(state)) for number, state in states.items()},
            {number.decode(): msgpack.unpackb(parcel) for number, parcel in parcels.items()},
            {number for number, is_full in zip(jobs, are_full, strict=True) if is_full},
        )

    def write(self, state: ShardState, taken: Iterable[str], parcels: Mapping[str, Parcel]) -> None:
        """`taken` are the shards whose parcels have been committed."""
        with self._connection.client() as client:
            pipeline = client.pipeline(transaction=False)
            pipeline.hset(STATES, self._number, json.dumps(vars(state)))
            for number in taken:
                pipeline.hdel(_mailbox(self._job), number)
            for number, parcel in parcels.items():
                pipeline.hset(_mailbox(state.jobs[number]), self._number, msgpack.packb(parcel))
            pipeline.execute()


def _mailbox(job: str) -> str:
    return f"fastcrawl:1:links:{job}"


class RedisStore:
    """The SharedStore of --redis. Its clock is the server's, so those of the shards need not agree."""

    def __init__(self, url: str) -> None:
        self._connection = Connection(url)

    def update(self, key: str, change: Callable[[Entry], T]) -> T:
        try:
            with self._connection.client() as client, client.pipeline() as pipeline:
                for _ in range(MAX_ATTEMPTS):
                    # The transaction fails if another shard has changed the key meanwhile.
                    with contextlib.suppress(WatchError):
                        return _try_update(pipeline, TURNS + key, change)
        except RedisFailed:
            raise StoreUnavailable from None
        raise StoreUnavailable


def _try_update(pipeline: Any, key: str, change: Callable[[Entry], T]) -> T:
    pipeline.watch(key)
    value = pipeline.get(key)
    seconds, microseconds = pipeline.time()
    entry = Entry(value, seconds + microseconds / 1e6)
    result = change(entry)
    pipeline.multi()
    pipeline.set(key, entry.value, ex=math.ceil(entry.expires_at - entry.now))
    pipeline.execute()
    return result
