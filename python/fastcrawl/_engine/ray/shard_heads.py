"""Starts the shards of a submitted crawl on the nodes of a cluster, and follows them to their end."""

import contextlib
import io
import queue
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from fastcrawl._bucket import replace_variables
from fastcrawl._engine.signals import Signals
from fastcrawl._shards.shard import Shard
from fastcrawl._shards.submitted import STOPPED, ShardEnding, folder_of, make_folder, place, shards_in
from fastcrawl.errors import CrawlError, UsageError

POLL_INTERVAL = 0.3
MAX_RESTARTS = 5
NODE_TIMEOUT = 300.0


RunShard = Callable[[Shard, Signals], ShardEnding]
"""Runs one shard in this process. It writes its messages to standard error."""


class ShardHead(io.TextIOBase):
    """The actor in whose process a shard's driver runs. It is also that process's standard error."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        replace_variables(variables)
        self._signals = Signals()
        self._texts: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._unfinished_line = ""

    def run(self, run_shard: RunShard, shard: Shard) -> ShardEnding:
        with contextlib.redirect_stderr(self):
            return run_shard(shard, self._signals)

    def stop(self) -> None:
        self._signals.request_stop()

    def write(self, text: str) -> int:
        self._texts.put(text)
        return len(text)

    def new_lines(self) -> list[str]:
        text = self._unfinished_line + "".join(self._texts.get() for _ in range(self._texts.qsize()))
        *lines, self._unfinished_line = text.split("\n")
        return lines


@dataclass
class _Running:
    node: str
    head: Any = None
    call: Any = None
    starts: int = 0


class ShardHeads:
    """Runs all shards of a crawl, and starts again one whose process dies."""

    def __init__(
        self, run_shard: RunShard, variables: Mapping[str, str], report: Callable[[Shard, str], None]
    ) -> None:
        """`variables` take the place of each node's own AWS_* variables."""
        self._run_shard = run_shard
        self._variables = variables
        self._report = report
        self._is_stopping = False

    def run(self, job: str, total: int, should_stop: Callable[[], bool]) -> list[ShardEnding]:
        """Runs the shards to their ends. If one fails the rest are stopped, or they would wait for it."""
        nodes = _live_nodes()
        running = {shard: _Running(node) for shard, node in _place(job, total, nodes).items()}
        for shard, each in running.items():
            self._report(shard, f"Its folder is {folder_of(job, shard)} on the node {nodes[each.node]}")
            self._start(shard, each)
        endings: list[ShardEnding] = []
        while running:
            time.sleep(POLL_INTERVAL)
            for shard, each in list(running.items()):
                if ending := self._poll(shard, each):
                    endings.append(ending)
                    del running[shard]
            has_failed = any(ending.status in (1, 2) for ending in endings)
            if not self._is_stopping and (should_stop() or has_failed):
                self._is_stopping = True
                for each in running.values():
                    each.head.stop.remote()
        return endings

    def _start(self, shard: Shard, running: _Running) -> None:
        actor: Any = ray.remote(ShardHead)
        running.head = actor.options(max_concurrency=3, **_on(running.node)).remote(self._variables)
        running.call = running.head.run.remote(self._run_shard, shard)
        running.starts += 1

    def _poll(self, shard: Shard, running: _Running) -> ShardEnding | None:
        has_ended = bool(ray.wait([running.call], timeout=0)[0])
        with contextlib.suppress(ray.exceptions.RayError):
            for line in ray.get(running.head.new_lines.remote()):
                self._report(shard, line)
        if not has_ended:
            return None
        try:
            ending: ShardEnding = ray.get(running.call)
        except ray.exceptions.RayError as error:
            ray.kill(running.head)
            return self._on_death(shard, running, error)
        return ending

    def _on_death(self, shard: Shard, running: _Running, error: Exception) -> ShardEnding | None:
        if self._is_stopping:
            return ShardEnding(STOPPED)
        if running.node not in _live_nodes():
            self._report(shard, "fastcrawl: its node is lost. Bring that or its disk back, and submit again.")
            return ShardEnding(1)
        if running.starts > MAX_RESTARTS:
            self._report(
                shard, f"fastcrawl: gave up after {MAX_RESTARTS} restarts, with the job saved: {error}"
            )
            return ShardEnding(1)
        self._report(shard, "warning: its process died; resuming.")
        self._start(shard, running)
        return None


def _live_nodes() -> dict[str, str]:
    """The nodes' addresses by their ids. Those that have no CPUs, and so run no Fetchers, come first."""
    nodes = [node for node in ray.nodes() if node["Alive"]]  # type: ignore[no-untyped-call]
    nodes.sort(key=lambda node: (bool(node["Resources"].get("CPU")), node["NodeManagerAddress"]))
    return {node["NodeID"]: node["NodeManagerAddress"] for node in nodes}


def _place(job: str, total: int, nodes: dict[str, str]) -> dict[Shard, str]:
    """Chooses a node for each shard, and makes its folder there."""
    found = dict(zip(nodes, _call_on_nodes([(node, shards_in, job) for node in nodes]), strict=True))
    places = place(job, total, found)
    # All folders are made before any shard starts, so that one which is missing later is known to be lost.
    calls = [(node, make_folder, folder_of(job, shard)) for shard, node in places.items()]
    for (node, _, folder), cause in zip(calls, _call_on_nodes(calls), strict=True):
        if cause:
            raise UsageError(
                f"cannot make {folder} on the node {nodes[node]}: {cause}; choose another --job."
            )
    return places


def _call_on_nodes(calls: list[tuple[str, Any, str]]) -> list[Any]:
    started = [ray.remote(function).options(**_on(node)).remote(path) for node, function, path in calls]
    try:
        return list(ray.get(started, timeout=NODE_TIMEOUT))
    except ray.exceptions.RayError as error:
        if isinstance(cause := getattr(error, "cause", None), UsageError):
            raise cause from None
        raise CrawlError(f"cannot look for the shards' folders on every node: {error}") from None


def _on(node: str) -> dict[str, Any]:
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}
