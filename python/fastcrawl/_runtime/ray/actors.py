"""The Scheduler actor."""

import contextlib
import time
from typing import NamedTuple

from fastcrawl._model import Mail
from fastcrawl._runtime.ray.limiter import RateLimiter
from fastcrawl._runtime.ray.messaging import spawn, unpack
from fastcrawl._runtime.ray.writer import Writer
from fastcrawl._runtime.ring import Ending, Plan
from fastcrawl._scheduler import scheduler
from fastcrawl._scheduler.disk.state import DiskMemory
from fastcrawl._scheduler.fetchers import limiter_name
from fastcrawl._scheduler.progress import Checkpoints, Progress
from fastcrawl._store.admission.links import rules_of
from fastcrawl._store.catalog.catalog import open_to_read


class News(NamedTuple):
    progress: Progress | None
    """None until it has caught up with the Store."""
    verdict: str | None
    limiters: list[str]


class Scheduler(Writer):
    def __init__(self, name: str, namespace: str, plan: Plan) -> None:
        super().__init__(name, namespace, plan)
        self._namespace = namespace
        self._plan = plan
        self._epoch_of_clock = time.time() - time.monotonic()
        self._limiters = [limiter_name(0)]
        self._checkpoints = Checkpoints()
        if not self._failure:
            with self._guard():
                with contextlib.closing(open_to_read(self._folder)) as database:
                    rules = rules_of(database, plan.settings)
                self._memory = DiskMemory(self._folder, plan.settings)
                self._policy = scheduler.Scheduler(
                    plan.settings, self._memory, rules, plan.epoch, self._now(), recrawling=plan.recrawling
                )

    def receive(self, bundle: bytes) -> None:
        if not self._failure:
            with self._guard():
                self._send(self._handle(unpack(bundle)) + self._policy.step(self._now()))

    def tick(self, messages: list[object]) -> News | Ending | None:
        if not self._failure:
            with self._guard():
                self._send(self._handle(messages) + self._policy.tick(self._now()))
                if self._policy.is_checkpoint_due(self._now()):
                    self._checkpoint()
                return self._news()
        return self._failure

    def halt(self) -> None:
        if not self._failure:
            self._policy.halted = True

    def close(self) -> News | Ending | None:
        if not self._failure:
            with self._guard():
                self._checkpoint()
                self._memory.close()
                self._failure = Ending("closed")
                return self._news()
        return self._failure

    def _now(self) -> float:
        """Unix time, for checkpoints and hours; it follows the system's clock forwards, but never back."""
        steady = time.monotonic()
        self._epoch_of_clock = max(self._epoch_of_clock, time.time() - steady)
        return self._epoch_of_clock + steady

    def _checkpoint(self) -> None:
        began = self._now()
        self._policy.checkpoint(began)
        self._checkpoints = self._checkpoints.plus(self._now() - began)

    def _handle(self, messages: list[object]) -> Mail:
        return [each for message in messages for each in self._policy.handle(message, self._now())]

    def _news(self) -> News:
        policy = self._policy
        progress = policy.progress(self._now())._replace(checkpoints=self._checkpoints)
        return News(progress if policy.caught_up else None, policy.verdict, self._limiters)

    def _send(self, mail: Mail) -> None:
        for name in self._policy.crew.limiters[len(self._limiters) :]:
            quiet_for = self._now() - self._plan.quiet_since
            self._post.handles[name] = spawn(
                RateLimiter, name, self._namespace, self._plan.settings.timeout, quiet_for
            )
            self._limiters.append(name)
        self._post.send(mail)
