"""The Store actor."""

import time

from fastcrawl.actors.plan import Ending, Plan
from fastcrawl.actors.post import unpack
from fastcrawl.actors.writer import Writer
from fastcrawl.policy.messages import SCHEDULER
from fastcrawl.storage import store
from fastcrawl.web.strain import Strain


class Store(Writer):
    def __init__(self, name: str, namespace: str, plan: Plan) -> None:
        super().__init__(name, namespace, plan)
        self._strain = Strain()
        if not self._failure:
            with self._guard():
                self._store = store.Store(self._folder, plan.settings)

    def receive(self, bundle: bytes) -> None:
        if not self._failure:
            with self._guard():
                self._post.send(
                    [each for message in unpack(bundle) for each in self._store.handle(message, time.time())]
                )

    def tick(self) -> Ending | bool:
        """Whether it has used all of a core since the last tick."""
        return self._failure or self._strain.has_used_a_core(time.monotonic())

    def close(self, patience: float) -> Ending | None:
        """Returns once the Scheduler has all that was committed."""
        failure = self._failure
        if not failure:
            self._post.settle(SCHEDULER, patience)
            self._store.close()
            self._failure = Ending("closed")
        return failure
