"""The Fetcher actor."""

import gc

from fastcrawl.actors.plan import Plan
from fastcrawl.actors.post import Post, unpack
from fastcrawl.policy.messages import STORE, Pulse
from fastcrawl.web.workers import Workers


class Fetcher:
    def __init__(self, name: str, namespace: str, plan: Plan, slot: int) -> None:
        self._post = Post(namespace)
        self._workers = Workers(name, plan.settings, slot, self._post.send, plan.access)
        gc.freeze()

    def receive(self, bundle: bytes) -> None:
        self._workers.receive(unpack(bundle))

    def tick(self) -> Pulse:
        return self._workers.pulse()

    def halt(self, patience: float) -> None:
        """Returns once the Store has all that was fetched."""
        self._workers.halt(patience)
        self._post.settle(STORE, patience)
