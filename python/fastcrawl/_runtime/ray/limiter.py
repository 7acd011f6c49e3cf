"""The RateLimiter actor. It is synchronous, so what one actor sends it arrives in order."""

import time
import traceback

from fastcrawl._politeness.rate_limiter import Limiter
from fastcrawl._runtime.ray.messaging import Post, unpack
from fastcrawl._runtime.ring import BROKEN, Ending


class RateLimiter:
    def __init__(self, name: str, namespace: str, timeout: float, quiet_for: float) -> None:
        self._post = Post(namespace)
        self._policy = Limiter(name, timeout, time.monotonic() - quiet_for)
        self._failure: Ending | None = None

    def receive(self, bundle: bytes) -> None:
        try:
            now = time.monotonic()
            self._post.send(
                [each for message in unpack(bundle) for each in self._policy.handle(message, now)]
            )
        except Exception:
            self._failure = Ending(BROKEN, f"a RateLimiter failed:\n{traceback.format_exc()}")

    def tick(self) -> Ending | None:
        self._post.send(self._policy.tick(time.monotonic()))
        return self._failure
