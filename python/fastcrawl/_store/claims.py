"""--redis-set bloom: takes the keys whose records are committed out of the job's pending set in Redis."""

from fastcrawl._model.batch import Batch, Outcome
from fastcrawl._redis.bloom_set import PendingKeys
from fastcrawl._redis.connection import Connection, RedisFailed
from fastcrawl._store.catalog import Catalog


class ClaimReleaser:
    """A key that stays pending costs only memory, so nothing waits for Redis here."""

    def __init__(self, catalog: Catalog, url: str) -> None:
        self._catalog = catalog
        self._connection = Connection(url)
        self._pending = PendingKeys(catalog.job_id())
        self._recorded: list[bytes] = []
        self._has_missed_some = True
        """A kill, or a failure of Redis, leaves keys pending that have records."""

    def on_commit(self, batch: Batch) -> None:
        self._recorded += [done.key for done in batch.done if done.outcome is not Outcome.SKIPPED]

    def release(self) -> None:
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
