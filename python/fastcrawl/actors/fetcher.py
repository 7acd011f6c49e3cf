"""The Fetcher actor."""

import gc

from fastcrawl.actors.post import Post, unpack
from fastcrawl.policy.messages import STORE, Pulse
from fastcrawl.settings import Settings
from fastcrawl.web.workers import Workers


class Fetcher:
    def __init__(self, name: str, namespace: str, settings: Settings, slot: int) -> None:
        self._post = Post(namespace)
        self._workers = Workers(name, settings, slot, self._post.send)
        gc.freeze()

    def receive(self, bundle: bytes) -> None:
        self._workers.receive(unpack(bundle))

    def tick(self) -> Pulse:
        return self._workers.pulse()

    def halt(self, patience: float) -> None:
        """Returns once the Store has all that was fetched."""
        self._workers.halt(patience)
        self._post.settle(STORE, patience)
