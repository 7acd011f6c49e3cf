"""--redis-set bloom: takes the keys whose records are committed out of the job's pending set in Redis."""

from fastcrawl._catalog import Catalog
from fastcrawl._model.batch import Batch, Outcome
from fastcrawl._redis.bloom_set import PendingKeys
from fastcrawl._redis.connection import Connection, RedisFailed
from fastcrawl._store.plugin import StorePlugin


class ClaimReleaser(StorePlugin):
    """A key that stays pending costs only memory, so nothing waits for Redis here."""

    def __init__(self, catalog: Catalog, url: str) -> None:
        self._catalog = catalog
        self._connection = Connection(url)
        self._pending = PendingKeys(catalog.job_id())
        self._recorded: list[bytes] = []
        self._has_missed_some = True
        """A kill, or a failure of Redis, leaves keys pending that have records."""

    def after_commit(self, batch: Batch) -> None:
        self._recorded += [key for key, _, outcome in batch.done if outcome != Outcome.SKIPPED]

    def poll(self, idle_at: int | None, now: float) -> bool:
        self._release()
        return True

    def close(self) -> None:
        self._release()

    def _release(self) -> None:
        keys, self._recorded = self._recorded, []
        try:
            with self._connection.client() as client:
                if self._has_missed_some:
                    pages = self._catalog.pages
                    keys = [key for key in self._pending.all(client) if pages.has_failed(key) is not None]
                self._pending.release(client, keys)
        except RedisFailed:
            self._has_missed_some = True
        else:
            self._has_missed_some = False
