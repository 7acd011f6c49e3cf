"""The part of Redis through which shards tell each other their states and forward links.

It holds nothing that the shards' own folders do not, so a Redis that loses its data loses no link.
"""

import json
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgpack

from fastcrawl._redis.connection import Connection

STATES = "fastcrawl:1:shards"

Parcel = list[tuple[int, bytes]]
"""Consecutive messages from one shard to another, each with its number."""


class ShardState(NamedTuple):
    """What a shard has committed, as of one moment. The last five fields are those of its ledger."""

    job: str
    total: int
    rules: str
    """A digest of the options on which all shards must agree."""
    is_idle: bool
    beat: int
    """It changes each time that the state is written, and so shows that the shard is running."""
    round: int
    has_ended: bool
    jobs: dict[str, str]
    sent: dict[str, int]
    received: dict[str, int]


class Mail(NamedTuple):
    """All is by the number of a shard, as text."""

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
            pipeline.hset(STATES, self._number, json.dumps(state._asdict()))
            for number in taken:
                pipeline.hdel(_mailbox(self._job), number)
            for number, parcel in parcels.items():
                pipeline.hset(_mailbox(state.jobs[number]), self._number, msgpack.packb(parcel))
            pipeline.execute()


def _mailbox(job: str) -> str:
    return f"fastcrawl:1:links:{job}"
