"""The actors as Ray runs them, each in a process of its own, and the calls by which they are reached."""

import contextlib
import functools
import gc
import logging
import math
import os
import pickle
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fastcrawl import _core
from fastcrawl._engine.cpu_load import MIN_ACTIVITY_SECONDS, cpu_clock_of_this_thread
from fastcrawl._engine.handles import ActorFailed, ActorHandle, ActorStatus, ActorUnreachable
from fastcrawl._engine.logs import forward_log
from fastcrawl._engine.messaging import Messenger
from fastcrawl._engine.plan import Plan
from fastcrawl._engine.ray import instance
from fastcrawl._files import locks

BACK_TO_BACK = 0.002
"""A call that begins this soon after a commit was waiting for it, so the Store is behind."""


class _RayActor:
    """Holds the actor of the same name from `_engine/actors.py`. Ray titles the process by that name."""

    def __init__(self, name: str, namespace: str, plan: Plan, *args: object) -> None:
        # The driver imports this module too, and does not need the components.
        from fastcrawl._engine import actors

        self._log: deque[logging.LogRecord] = deque()
        forward_log(plan.log_level, self._log.append)
        kind = type(self).__name__
        self._actor = getattr(actors, kind)(name, plan, _RayMessenger(kind, namespace, plan), *args)
        gc.freeze()

    def receive(self, bundle: bytes) -> None:
        self._actor.receive(pickle.loads(bundle))

    def call(self, method: str, *args: object) -> ActorStatus:
        status: ActorStatus = getattr(self._actor, method)(*args)
        return status._replace(log=[self._log.popleft() for _ in range(len(self._log))])


class _Writer(_RayActor):
    """An actor that writes to the job folder. It can work for minutes on one call."""

    def __init__(self, name: str, namespace: str, plan: Plan) -> None:
        from fastcrawl._engine.wiring import GC_THRESHOLD

        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        arguments = activity_file(plan, name), cpu_clock_of_this_thread()
        threading.Thread(target=_touch_while_working, args=arguments, daemon=True).start()
        super().__init__(name, namespace, plan)


class Scheduler(_Writer):
    """The Scheduler's process."""


class RateLimiter(_RayActor):
    """A RateLimiter's process."""


class Fetcher(_RayActor):
    """A Fetcher's process, which may be on any node and runs the user's code."""

    def __init__(self, name: str, namespace: str, plan: Plan, number: int) -> None:
        if plan.version != _core.VERSION:
            raise ImportError(f"it has fastcrawl {_core.VERSION}, and the head {plan.version}")
        instance.restore_home()
        if plan.settings.extract:
            from fastcrawl._fetcher.extraction import debugging

            debugging.refuse("on Ray, which has no terminal; run with --engine embedded")
        plan.restore_extractor_context()
        super().__init__(name, namespace, plan, number)


class Store(_Writer):
    """The Store's process. When it is behind, it gathers the waiting calls into one commit."""

    def __init__(self, name: str, namespace: str, plan: Plan) -> None:
        self._waiting: list[bytes] = []
        self._committed_at = -math.inf
        super().__init__(name, namespace, plan)

    def receive(self, bundle: bytes) -> None:
        """Commits a bundle, or if it is behind queues a `commit`, which takes all that came before."""
        is_first = not self._waiting
        is_behind = time.monotonic() - self._committed_at < BACK_TO_BACK
        self._waiting.append(bundle)
        if sum(map(len, self._waiting)) >= self._actor.group_bytes or (is_first and not is_behind):
            self.commit()
        elif is_first:
            ray.get_runtime_context().current_actor.commit.remote()

    def commit(self) -> None:
        if self._waiting:
            messages = [message for bundle in self._waiting for message in pickle.loads(bundle)]
            self._waiting = []
            self._actor.receive(messages)
            self._committed_at = time.monotonic()

    def call(self, method: str, *args: object) -> ActorStatus:
        if method in ("steer", "close"):
            self.commit()
        return super().call(method, *args)


class _RayMessenger(Messenger):
    """Sends messages as Ray calls. Those to a dead actor are dropped."""

    def __init__(self, kind: str, namespace: str, plan: Plan) -> None:
        super().__init__(kind)
        self._namespace = namespace
        self._plan = plan
        self._receivers: dict[str, Any] = {}

    def start_rate_limiter(self, name: str) -> None:
        self._receivers[name] = spawn(RateLimiter, name, self._namespace, self._plan)

    def _post(self, name: str, messages: list[object]) -> tuple[Any, int] | None:
        if name not in self._receivers:
            try:
                self._receivers[name] = ray.get_actor(name, self._namespace)
            except ValueError:
                return None
        # Plain pickle takes a fraction of the time that Ray's own serializer does.
        bundle = pickle.dumps(messages, protocol=5)
        return self._receivers[name].receive.remote(bundle), len(bundle)

    def _wait(self, call: Any, timeout: float) -> None:
        ray.wait([call], timeout=timeout)


class ActorCannotStart(ActorFailed):
    """The actor's constructor failed, and would fail again on the same node."""


class RayHandle(ActorHandle):
    """The driver's handle of an actor on Ray."""

    def __init__(
        self, name: str, actor: Any, interval: float, timeout: float, activity_file: Path | None = None
    ) -> None:
        super().__init__(name, interval, timeout)
        self._actor = actor
        self._activity_file = activity_file

    def call(self, method: str, *args: object) -> "Future[ActorStatus]":
        future: Future[ActorStatus] = self._actor.call.remote(method, *args).future()
        return future

    def kill(self) -> None:
        with contextlib.suppress(Exception):
            ray.kill(self._actor)

    def _activity(self) -> int:
        with contextlib.suppress(OSError):
            return self._activity_file.stat().st_mtime_ns if self._activity_file else 0
        return 0

    def _failure_for(self, error: BaseException) -> ActorFailed:
        if isinstance(error, ray.exceptions.RayTaskError):
            return ActorFailed(f"{self.name} failed: {error.cause}")
        if isinstance(error, ray.exceptions.ActorUnavailableError | ray.exceptions.NodeDiedError):
            return ActorUnreachable(f"{self.name} cannot be reached")
        if "creation task" in str(error) or isinstance(error, ray.exceptions.RuntimeEnvSetupError):
            return ActorCannotStart(f"{self.name} could not start: {_first_error(str(error))}")
        return ActorFailed(f"{self.name} died")


def activity_file(plan: Plan, writer: str) -> Path:
    """The file that the Store or the Scheduler touches while it works. Both run on the driver's node."""
    return Path(plan.path, locks.of_writer(writer))


def _touch_while_working(path: Path, cpu_clock: Callable[[], float]) -> None:
    """Touches a file each second in which a thread has worked, to show the driver that it does not hang."""
    while True:
        used_before = cpu_clock()
        time.sleep(1)
        if cpu_clock() - used_before >= MIN_ACTIVITY_SECONDS:
            with contextlib.suppress(OSError):
                os.utime(path)


def spawn(
    actor: type, name: str, namespace: str, *args: object, node: str | None = None, cpus: float = 0
) -> Any:
    """Starts an actor. By default it is on this node and reserves no CPU, since a head may have none."""
    placement = NodeAffinitySchedulingStrategy(node or ray.get_runtime_context().get_node_id(), soft=False)
    configured = _remote_class(actor).options(
        name=name, namespace=namespace, num_cpus=cpus, scheduling_strategy=placement
    )
    return configured.remote(name, namespace, *args)


@functools.cache
def _remote_class(actor: type) -> Any:
    """Wraps a class for Ray. It is cached because Ray exports each wrapper, even of the same class."""
    return ray.remote(actor)


def _first_error(trace: str) -> str:
    """The line of a traceback that names the first exception."""
    lines = re.findall(r"^[\w.]+Error: .*", trace, re.MULTILINE) or [trace.strip().rpartition("\n")[2]]
    return str(lines[0]).removeprefix("ray.exceptions.RaySystemError: System error: ")
