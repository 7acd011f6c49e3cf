"""The pool of Fetcher actors. It starts them on every node, and replaces those that die."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import ray

from fastcrawl._model.lease import LEASE_LIFETIME, FetcherLost
from fastcrawl._runtime.plan import Plan, Update
from fastcrawl._runtime.ray.actors import ActorStatus, Fetcher
from fastcrawl._runtime.ray.messaging import spawn
from fastcrawl._runtime.ray.monitor import (
    START_TIMEOUT,
    ActorCannotStart,
    ActorFailed,
    ActorMonitor,
    ActorUnreachable,
)

FETCHER_TIMEOUT = LEASE_LIFETIME + 5
"""By the time that a silent Fetcher is given up, its leases have expired and it sends no more requests."""
NODE_CHECK_INTERVAL = 2.0
WARN_IF_IDLE_FOR = 20.0
MAX_DEATHS_PER_FETCHER = 10
"""The pool gives up after this many deaths for each Fetcher without a new record in between."""
INSTALL_ADVICE = (
    "Each node needs the head's platform and this fastcrawl: install it there, or use `fastcrawl submit`."
)


class FetchersCannotWork(Exception):
    """No node can run a Fetcher, or the job folder cannot be written to."""


class Node(NamedTuple):
    id: str
    address: str
    fetchers: int
    cpus_per_fetcher: float = 0
    """What each Fetcher reserves."""


class FetcherPool:
    def __init__(self, plan: Plan, namespace: str, report: Callable[[Update], None]) -> None:
        self._plan = plan
        self._namespace = namespace
        self._report = report
        self._own_node: str = ray.get_runtime_context().get_node_id()
        self.monitors: dict[int, ActorMonitor] = {}
        """The Fetchers by their numbers."""
        self.for_scheduler: list[object] = []
        """The heartbeats and losses that the Scheduler has yet to be told of."""
        self.deaths = 0
        self._node_of: dict[int, Node] = {}
        self._known_nodes: set[str] = set()
        self._numbers = itertools.count()
        self._replacements = itertools.count(1)
        self._nodes_checked_at = -math.inf
        self._last_heartbeat_at = 0.0
        self._nodes_with_silence: set[str] = set()
        self._with_problem: set[int] = set()
        self._notices: set[str] = set()

    def update(self, ready: set[object], now: float) -> None:
        """`ready` holds the calls to actors that have returned."""
        if now - self._nodes_checked_at >= NODE_CHECK_INTERVAL:
            self._nodes_checked_at = now
            self._check_nodes()
        for number, monitor in list(self.monitors.items()):
            try:
                if number in self.monitors and (status := monitor.poll(ready, now)):
                    self._on_status(number, status, now)
            except ActorFailed as death:
                self._on_death(number, death)
        settings = self._plan.settings
        if settings.address and now - self._last_heartbeat_at > WARN_IF_IDLE_FOR:
            self._last_heartbeat_at = math.inf
            self._report(f"waiting for a node with {settings.fetcher_cpus:g} free CPUs (--fetcher-cpus).")

    def _on_status(self, number: int, status: ActorStatus, now: float) -> None:
        for record in status.log:
            self._report(record)
        if status.failure:
            raise FetchersCannotWork(status.failure.error)
        if status.heartbeat:
            self.for_scheduler.append(status.heartbeat)
            self._last_heartbeat_at = now
            self._note_problem(number, status.heartbeat.problem)
            if (notice := status.heartbeat.notice) and notice not in self._notices:
                self._notices.add(notice)
                self._report(notice)

    def _live_nodes(self) -> list[Node]:
        settings = self._plan.settings
        if not settings.address:
            return [Node(self._own_node, "", len(settings.workers_per_fetcher()))]
        return [
            Node(node["NodeID"], node["NodeManagerAddress"], *self._share_of(cpus))
            for node in ray.nodes()  # type: ignore[no-untyped-call]
            if node["Alive"] and (cpus := node["Resources"].get("CPU"))
        ]

    def _share_of(self, cpus: float) -> tuple[int, float]:
        """The Fetchers for a node, and what each reserves. All shards together reserve what one job would."""
        settings = self._plan.settings
        shards = settings.own_shard.total if settings.own_shard else 1
        fetchers = min(settings.fetchers or math.ceil(cpus / shards), settings.workers)
        share = 1.0 if shards == 1 else min(1.0, cpus / (shards * fetchers))
        return fetchers, math.floor(settings.fetcher_cpus * share * 1000 + 1e-6) / 1000

    def _check_nodes(self) -> None:
        nodes = {node.id: node for node in self._live_nodes()}
        for node in set(self._node_of.values()):
            if node.id not in nodes:
                self._report(f"the node {node.address} is lost; the others take over its work.")
                self._remove_node(node)
        is_first_check = not self._known_nodes
        for node in [node for node in nodes.values() if node.id not in self._known_nodes]:
            self._known_nodes.add(node.id)
            if not is_first_check:
                self._report(f"the node {node.address} has joined, and gets a share of the work.")
            # A node's Fetchers have consecutive numbers, from which each works out its share of the workers.
            for number in itertools.islice(self._numbers, node.fetchers):
                self._node_of[number] = node
                self._start_fetcher(number, f"fetcher-{number}")

    def _start_fetcher(self, number: int, name: str) -> None:
        node, settings = self._node_of[number], self._plan.settings
        plan = self._plan._replace(
            settings=dataclasses.replace(settings, fetchers=node.fetchers),
            is_on_head=node.id == self._own_node,
        )
        cpus = node.cpus_per_fetcher
        handle = spawn(Fetcher, name, self._namespace, plan, number, node=node.id, cpus=cpus)
        # On a cluster, a Fetcher may have to wait for CPUs that another job holds.
        start_timeout = math.inf if cpus else START_TIMEOUT
        self.monitors[number] = ActorMonitor(name, handle, 1.0, FETCHER_TIMEOUT, start_timeout)

    def _remove_node(self, node: Node) -> None:
        for number in [number for number, its_node in self._node_of.items() if its_node == node]:
            monitor = self.monitors.pop(number)
            monitor.kill()
            self.for_scheduler.append(FetcherLost(monitor.name, is_dead=False))
            del self._node_of[number]
            self._with_problem.discard(number)

    def _on_death(self, number: int, death: ActorFailed) -> None:
        node, monitor = self._node_of[number], self.monitors[number]
        if node.id != self._own_node:
            self._check_nodes()
            if number not in self.monitors:
                return
            if isinstance(death, ActorCannotStart):
                self._give_up_node(node, death)
                return
        monitor.kill()
        is_silent = isinstance(death, ActorUnreachable)
        is_dead = node.id == self._own_node or not is_silent
        # A Fetcher elsewhere may be silent because its node is gone. A second one shows that it is not.
        had_hung = is_silent and (is_dead or node.id in self._nodes_with_silence)
        if is_silent:
            self._nodes_with_silence.add(node.id)
        if is_dead:
            self.deaths += 1
        if self.deaths > MAX_DEATHS_PER_FETCHER * len(self.monitors):
            raise death
        self._report(f"{death}; another takes over its work.")
        self.for_scheduler.append(FetcherLost(monitor.name, is_dead, had_hung))
        self._start_fetcher(number, f"fetcher-{number}.{next(self._replacements)}")

    def _give_up_node(self, node: Node, death: ActorFailed) -> None:
        self._remove_node(node)
        message = f"on the node {node.address}, {death}. {INSTALL_ADVICE}"
        if not self.monitors:
            raise FetchersCannotWork(message)
        self._report(f"{message} The crawl goes on without it.")

    def _note_problem(self, number: int, problem: str | None) -> None:
        """Warns once, however many Fetchers have the problem."""
        if not problem:
            self._with_problem.discard(number)
            return
        if not self._with_problem:
            self._report(problem)
        self._with_problem.add(number)
