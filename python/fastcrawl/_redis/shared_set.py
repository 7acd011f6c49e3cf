"""Opens the visited set that several jobs share. A key belongs for good to the first job that claims it."""

import contextlib
import json

import redis

from fastcrawl._redis.bloom_set import BloomSet, Layout, has_bloom_commands
from fastcrawl._redis.connection import Connection, RedisFailed
from fastcrawl._settings import Settings
from fastcrawl.errors import UsageError

_DESCRIPTION = "fastcrawl:1:set"
"""The key that holds the kind of the set, and its layout."""


class ExactSet:
    """The set of --redis-set exact, which stores each key with the id of the job that has claimed it."""

    def __init__(self, job_id: bytes) -> None:
        self._job_id = job_id

    def claim(self, client: redis.Redis, keys: list[bytes]) -> set[bytes]:
        """Gives the keys that are this job's, whether from now on or from before."""
        pipeline = client.pipeline(transaction=False)
        for key in keys:
            # Redis stores small hashes compactly, so the keys are spread over 65,536 of them.
            name, field = f"fastcrawl:1:{key[:2].hex()}", key[2:]
            pipeline.hsetnx(name, field, self._job_id)
            pipeline.hget(name, field)
        owners = pipeline.execute()[1::2]
        return {key for key, owner in zip(keys, owners, strict=True) if owner == self._job_id}


def check_server(settings: Settings) -> None:
    """Raises UsageError if the server cannot be used. One that does not answer is waited for later."""
    assert settings.redis
    connection = Connection(settings.redis)
    with contextlib.suppress(RedisFailed):
        connection.refuse_wrong_password()
        if settings.shared_set:
            open_set(connection, settings, job_id=b"")
        else:
            connection.refuse_cluster()


def open_set(connection: Connection, settings: Settings, job_id: bytes) -> ExactSet | BloomSet:
    """Raises RedisFailed, or UsageError if the server cannot be used."""
    connection.refuse_cluster()
    is_bloom = settings.shared_set == "bloom"
    layout = Layout.for_size(settings.capacity, settings.error_rate)._asdict() if is_bloom else {}
    with connection.client() as client:
        if is_bloom and not has_bloom_commands(client):
            raise UsageError(
                f"the server at {connection.server} lacks RedisBloom's commands, which not every build of "
                "Redis has; load that module, use Kvrocks, or give --redis-set exact."
            )
        client.set(_DESCRIPTION, json.dumps({"kind": settings.shared_set, **layout}), nx=True)
        stored = json.loads(client.get(_DESCRIPTION) or b"")
    if (kind := stored.pop("kind")) != settings.shared_set:
        raise UsageError(
            f"the other jobs at {connection.server} use --redis-set {kind}; give that, or another database."
        )
    return BloomSet(job_id, Layout(**stored)) if is_bloom else ExactSet(job_id)
