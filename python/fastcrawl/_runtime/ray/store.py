"""The Store actor."""

import math
import time

import ray

from fastcrawl._model import SCHEDULER
from fastcrawl._runtime.cpu_load import Strain
from fastcrawl._runtime.ray.messaging import unpack
from fastcrawl._runtime.ray.writer import Writer
from fastcrawl._runtime.ring import Ending, Plan
from fastcrawl._store import store

BACK_TO_BACK = 0.002
"""A call that begins so soon after a commit was waiting for it."""


class Store(Writer):
    """When it is behind, it holds what comes, and calls its own `commit`, which waits behind all the rest."""

    def __init__(self, name: str, namespace: str, plan: Plan) -> None:
        super().__init__(name, namespace, plan)
        self._strain = Strain()
        self._held: list[bytes] = []
        self._committed_at = -math.inf
        if not self._failure:
            with self._guard():
                self._store = store.Store(self._folder, plan.settings)

    def receive(self, bundle: bytes) -> None:
        is_first, is_behind = not self._held, time.monotonic() - self._committed_at < BACK_TO_BACK
        self._held.append(bundle)
        if sum(map(len, self._held)) >= store.GROUP_BYTES or (is_first and not is_behind):
            self.commit()
        elif is_first:
            ray.get_runtime_context().current_actor.commit.remote()

    def commit(self) -> None:
        held, self._held = self._held, []
        if held and not self._failure:
            with self._guard():
                messages = [message for bundle in held for message in unpack(bundle)]
                self._post.send(self._store.handle_all(messages, time.time()))
            self._committed_at = time.monotonic()

    def tick(self) -> Ending | bool:
        """Whether it has used all of a core since the last tick."""
        return self._failure or self._strain.has_used_a_core(time.monotonic())

    def close(self, patience: float) -> Ending | None:
        """Returns once the Scheduler has all that was committed."""
        self.commit()
        failure = self._failure
        if not failure:
            self._post.settle(SCHEDULER, patience)
            self._store.close()
            self._failure = Ending("closed")
        return failure
