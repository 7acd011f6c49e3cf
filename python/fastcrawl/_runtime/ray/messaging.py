"""Starts named Ray actors, and sends one-way messages between them."""

import contextlib
import functools
import pickle
from collections import defaultdict, deque
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fastcrawl._model import Outgoing

MAX_BACKLOG_BYTES = 4_000_000
BACKLOG_TIMEOUT = 120.0


class Messenger:
    """Makes one Ray call for each receiver, without waiting. Messages to a dead actor are dropped."""

    def __init__(self, namespace: str, downstream: str | None = None) -> None:
        """It does wait for the `downstream` actor, when that has yet to handle `max_backlog_bytes`."""
        self._namespace = namespace
        self._downstream = downstream
        self._backlog: deque[tuple[Any, int]] = deque()
        """The latest calls to that actor, each with its size."""
        self._backlog_bytes = 0
        self.max_backlog_bytes = MAX_BACKLOG_BYTES
        self.handles: dict[str, Any] = {}
        self._last_calls: dict[str, Any] = {}

    def send(self, outgoing: Outgoing) -> None:
        by_receiver: defaultdict[str, list[object]] = defaultdict(list)
        for name, message in outgoing:
            by_receiver[name].append(message)
        for name, messages in by_receiver.items():
            if name not in self.handles:
                with contextlib.suppress(ValueError):
                    self.handles[name] = ray.get_actor(name, self._namespace)
            if name in self.handles:
                # Plain pickle takes a fraction of the time that Ray's own serializer does.
                bundle = pickle.dumps(messages, protocol=5)
                self._last_calls[name] = self.handles[name].receive.remote(bundle)
                if name == self._downstream:
                    self._limit_backlog(self._last_calls[name], len(bundle))

    def wait_until_handled(self, name: str, timeout: float) -> None:
        if name in self._last_calls:
            ray.wait([self._last_calls[name]], timeout=timeout)

    def _limit_backlog(self, call: Any, size: int) -> None:
        """Calls are handled in order, so it waits only for the latest of those that exceed the limit."""
        self._backlog.append((call, size))
        self._backlog_bytes += size
        if self._backlog_bytes > self.max_backlog_bytes:
            while self._backlog_bytes > self.max_backlog_bytes // 2:
                call, size = self._backlog.popleft()
                self._backlog_bytes -= size
            ray.wait([call], timeout=BACKLOG_TIMEOUT)


def unpack(bundle: bytes) -> list[object]:
    messages: list[object] = pickle.loads(bundle)
    return messages


def spawn(
    actor: type, name: str, namespace: str, *args: object, node: str | None = None, cpus: float = 0
) -> Any:
    """By default the actor runs on the caller's node and reserves nothing, since a head often has no CPUs."""
    placement = NodeAffinitySchedulingStrategy(node or ray.get_runtime_context().get_node_id(), soft=False)
    configured = _remote_class(actor).options(
        name=name, namespace=namespace, num_cpus=cpus, scheduling_strategy=placement
    )
    return configured.remote(name, namespace, *args)


@functools.cache
def _remote_class(actor: type) -> Any:
    """The wrapper is cached because Ray exports each one to the cluster, even of the same class."""
    return ray.remote(actor)
