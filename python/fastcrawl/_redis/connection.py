"""A connection to the server of --redis, which puts its failures into words and rests after one."""

import contextlib
import math
import time
from collections.abc import Iterator

import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from fastcrawl._settings.values import without_userinfo
from fastcrawl.errors import UsageError

TIMEOUT = 3.0
PAUSE_AFTER_FAILURE = 1.0


class RedisFailed(Exception):
    """A later request may succeed."""


class Connection:
    def __init__(self, url: str) -> None:
        self.server = without_userinfo(url)
        self._has_userinfo = url != self.server
        self._client = redis.Redis.from_url(
            url, socket_timeout=TIMEOUT, socket_connect_timeout=TIMEOUT, retry=Retry(NoBackoff(), 1)
        )
        self._resting_until = -math.inf
        self.problem: str | None = None
        """A message for the user, while Redis does not answer."""

    @contextlib.contextmanager
    def client(self) -> Iterator[redis.Redis]:
        """Raises RedisFailed. A failure that has taken long is followed by a long rest."""
        began_at = time.monotonic()
        if began_at < self._resting_until:
            raise RedisFailed
        try:
            yield self._client
        except (redis.RedisError, OSError) as error:
            now = time.monotonic()
            self._resting_until = now + max(PAUSE_AFTER_FAILURE, 4 * (now - began_at))
            cause = str(error).rpartition("caused error: ")[2].rstrip(".")
            if refusal := self._refusal(error):
                self.problem = f"the crawl waits, because {refusal}"
            else:
                self.problem = f"waiting for Redis at {self.server}: {cause}."
            raise RedisFailed from None
        self.problem = None

    def refuse_wrong_password(self) -> None:
        """Raises UsageError if the server turns the URL down, and RedisFailed if it does not answer."""
        with self.client() as client:
            try:
                client.ping()
            except NoPermissionError:
                # The password is right, and a crawl needs no PING.
                return
            except redis.RedisError as error:
                if refusal := self._refusal(error):
                    raise UsageError(refusal) from None
                raise

    def _refusal(self, error: Exception) -> str | None:
        """Words for an error that no waiting will cure. It is None for any other."""
        text = str(error).lower()
        if isinstance(error, redis.AuthenticationError) or "invalid password" in text:
            if self._has_userinfo:
                return f"Redis at {self.server} refuses the password or the user name; correct it in --redis."
            return f"Redis at {self.server} needs a password; give --redis redis://:PASSWORD@HOST:PORT."
        if isinstance(error, NoPermissionError):
            return f"Redis at {self.server} does not allow the user's commands ({error}); widen its ACL."
        if "db index is out of range" in text:
            return f"Redis at {self.server} has no database of that number; give --redis a lower one."
        if "certificate verify failed" in text:
            return (
                f"Redis at {self.server} has a certificate that is not trusted; name its CA in SSL_CERT_FILE."
            )
        return None

    def refuse_cluster(self) -> None:
        """Raises UsageError for a Redis Cluster, unless it has only one node that holds all the slots."""
        with self.client() as client:
            try:
                info = client.execute_command("CLUSTER", "INFO")  # type: ignore[no-untyped-call]
            except redis.ResponseError:
                return
        lines = str(info, "ascii").split()
        if not {"cluster_state:ok", "cluster_size:1"} <= set(lines):
            raise UsageError(
                f"{self.server} is a node of a Redis Cluster, and fastcrawl needs its keys on one server; "
                "give --redis a server that is not in cluster mode."
            )
