"""One-way mail between named actors."""

import contextlib
import functools
import pickle
from collections import defaultdict
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fastcrawl._model import Mail


class Post:
    """One call for each addressee, never awaited. Mail for an actor that has died is dropped."""

    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self.handles: dict[str, Any] = {}
        self._latest: dict[str, Any] = {}

    def send(self, mail: Mail) -> None:
        bundles: defaultdict[str, list[object]] = defaultdict(list)
        for name, message in mail:
            bundles[name].append(message)
        for name, messages in bundles.items():
            if name not in self.handles:
                with contextlib.suppress(ValueError):
                    self.handles[name] = ray.get_actor(name, self._namespace)
            if name in self.handles:
                # Plain pickle takes a fraction of the time of Ray's own serializer.
                self._latest[name] = self.handles[name].receive.remote(pickle.dumps(messages, 5))

    def settle(self, name: str, patience: float) -> None:
        """Waits until an actor has handled all that was sent to it."""
        if name in self._latest:
            ray.wait([self._latest[name]], timeout=patience)


def unpack(bundle: bytes) -> list[object]:
    messages: list[object] = pickle.loads(bundle)
    return messages


def spawn(
    actor: type, name: str, namespace: str, *args: object, node: str | None = None, cpus: float = 0
) -> Any:
    """By default on the caller's own node, and reserving nothing: a head often has no CPUs."""
    place = NodeAffinitySchedulingStrategy(node or ray.get_runtime_context().get_node_id(), False)
    options: dict[str, Any] = {
        "name": name,
        "namespace": namespace,
        "num_cpus": cpus,
        "scheduling_strategy": place,
    }
    return _remote(actor).options(**options).remote(name, namespace, *args)


@functools.cache
def _remote(actor: type) -> Any:
    """Ray exports each wrapper that it is given, even of one class."""
    return ray.remote(actor)
