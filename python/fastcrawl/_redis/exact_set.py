"""--redis-set exact: each key is stored with the id of the job that has claimed it."""

import redis


class ExactSet:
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
