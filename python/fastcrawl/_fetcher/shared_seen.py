"""--redis: a visited set that several jobs share. A key belongs for good to the first job that claims it.

A claim names its job, so a job that resumes after a crash still owns its claims. A Bloom filter could not
say whose a key is, and would lose a page at every false positive.
"""

import time

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Request
from fastcrawl._settings.values import without_login

REDIS_TIMEOUT = 3.0
PAUSE_AFTER_FAILURE = 1.0


class SharedSeen:
    def __init__(self, url: str, job_id: bytes) -> None:
        self._server = without_login(url)
        self._job_id = job_id
        self._redis = redis.Redis.from_url(
            url,
            socket_timeout=REDIS_TIMEOUT,
            socket_connect_timeout=REDIS_TIMEOUT,
            retry=Retry(NoBackoff(), 1),
        )
        self._failed_at = -PAUSE_AFTER_FAILURE
        self.problem: str | None = None
        """A message for the user, while Redis does not answer."""

    def claimed_by_others(self, leases: list[Lease]) -> list[list[Request] | None]:
        """Claims the leases' pages in one round trip, and gives those of each lease that other jobs own.

        A lease gets None in place of its list if Redis did not answer.
        """
        wanted = [[request for request in lease.requests if request.kind.has_record] for lease in leases]
        owners = self._claim([request.key for requests in wanted for request in requests])
        if owners is None:
            return [None if requests else [] for requests in wanted]
        return [[each for each in requests if owners[each.key] != self._job_id] for requests in wanted]

    def _claim(self, keys: list[bytes]) -> dict[bytes, bytes] | None:
        """Gives the id of the job that owns each key."""
        if not keys or time.monotonic() - self._failed_at < PAUSE_AFTER_FAILURE:
            return None
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            # Redis stores small hashes compactly, so the keys are spread over 65,536 of them.
            name, field = f"fastcrawl:1:{key[:2].hex()}", key[2:]
            pipeline.hsetnx(name, field, self._job_id)
            pipeline.hget(name, field)
        try:
            owners = dict(zip(keys, pipeline.execute()[1::2], strict=True))
        except (redis.RedisError, OSError) as error:
            cause = str(error).rpartition("caused error: ")[2].rstrip(".")
            self._failed_at = time.monotonic()
            self.problem = f"waiting for Redis at {self._server}: {cause}."
            return None
        self.problem = None
        return owners
