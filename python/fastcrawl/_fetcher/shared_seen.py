"""`--redis`: the visited set that several jobs share. A key belongs for good to the first job that claims it.

A claim names its job, so one that crashes finds its claims its own again. A Bloom filter could not say whose
a key is, and would lose a page at every false positive.
"""

import time

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from fastcrawl._model import CHECK, SITEMAP, Lease, Task
from fastcrawl._settings.values import without_login

PATIENCE = 3.0
REST = 1.0
"""After a failure, leases go back for so long without a try."""


class Claims:
    def __init__(self, url: str, job_id: bytes) -> None:
        self._name, self._job_id = without_login(url), job_id
        self._redis = redis.Redis.from_url(
            url, socket_timeout=PATIENCE, socket_connect_timeout=PATIENCE, retry=Retry(NoBackoff(), 1)
        )
        self._failed_at = -REST
        self.trouble: str | None = None

    def others(self, leases: list[Lease]) -> list[list[Task] | None]:
        """Claims their pages in one exchange. For each, gives those of other jobs, or None if Redis fails."""
        wanted = [
            [task for task in each.tasks if not each.errand and task.kind not in (SITEMAP, CHECK)]
            for each in leases
        ]
        owners = self._claim([task.key for tasks in wanted for task in tasks])
        if owners is None:
            return [None if tasks else [] for tasks in wanted]
        return [[task for task in tasks if owners[task.key] != self._job_id] for tasks in wanted]

    def _claim(self, keys: list[bytes]) -> dict[bytes, bytes] | None:
        if not keys or time.monotonic() - self._failed_at < REST:
            return None
        pipeline = self._redis.pipeline(transaction=False)
        for key in keys:
            # Redis packs small hashes tightly, so the keys are spread over 65,536.
            name, field = f"fastcrawl:1:{key[:2].hex()}", key[2:]
            pipeline.hsetnx(name, field, self._job_id)
            pipeline.hget(name, field)
        try:
            owners = dict(zip(keys, pipeline.execute()[1::2], strict=True))
        except (redis.RedisError, OSError) as error:
            cause = str(error).rpartition("caused error: ")[2].rstrip(".")
            self._failed_at, self.trouble = time.monotonic(), f"waiting for Redis at {self._name}: {cause}."
            return None
        self.trouble = None
        return owners
