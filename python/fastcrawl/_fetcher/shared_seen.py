"""--redis: just before a Fetcher takes a lease, it claims the lease's pages in the shared visited set."""

from fastcrawl._model.lease import Lease
from fastcrawl._model.request import Request
from fastcrawl._redis.bloom_set import BloomSet
from fastcrawl._redis.connection import Connection, RedisFailed
from fastcrawl._redis.shared_set import ExactSet, open_set
from fastcrawl._settings import Settings
from fastcrawl.errors import UsageError


class SharedSeen:
    def __init__(self, settings: Settings, job_id: bytes) -> None:
        assert settings.redis
        self._settings = settings
        self._job_id = job_id
        self._connection = Connection(settings.redis)
        self._set: ExactSet | BloomSet | None = None
        self.problem: str | None = None
        """A message for the user, while Redis does not answer or cannot be used."""

    def claimed_by_others(self, leases: list[Lease]) -> list[list[Request] | None]:
        """Claims the leases' pages in one round trip, and gives those of each lease that other jobs own.

        A lease gets None in place of its list if Redis did not answer.
        """
        wanted = [[request for request in lease.requests if request.kind.has_record] for lease in leases]
        own = self._claim([request.key for requests in wanted for request in requests])
        if own is None:
            return [None if requests else [] for requests in wanted]
        return [
            [each for each in requests if each.key not in own and not self._was_released(each)]
            for requests in wanted
        ]

    def _was_released(self, request: Request) -> bool:
        """Whether the job has had a record of a request. The filter forgets whose such a page is."""
        return isinstance(self._set, BloomSet) and (request.had_record or request.validators is not None)

    def _claim(self, keys: list[bytes]) -> set[bytes] | None:
        if not keys:
            return None
        try:
            self._set = self._set or open_set(self._connection, self._settings, self._job_id)
            with self._connection.client() as client:
                own = self._set.claim(client, keys)
        except RedisFailed:
            self.problem = self._connection.problem
            return None
        except UsageError as error:
            self.problem = f"the crawl waits, because {error}"
            return None
        self.problem = None
        return own
