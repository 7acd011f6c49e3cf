"""The driver on Ray: starts the actors, with Fetchers on every node, and replaces the Fetchers that die."""

import dataclasses
import itertools
import math
import secrets
import time
from collections.abc import Callable
from typing import NamedTuple

import ray

from fastcrawl._engine.driver import CannotGoOn, Driver
from fastcrawl._engine.handles import (
    ACTOR_TIMEOUT,
    FETCHER_TIMEOUT,
    ActorFailed,
    ActorHandle,
    ActorStatus,
    ActorUnreachable,
)
from fastcrawl._engine.plan import Ending, Interruption, Plan, Update
from fastcrawl._engine.ray import actors
from fastcrawl._engine.ray.actors import ActorCannotStart, RayHandle, spawn
from fastcrawl._model import SCHEDULER, STORE, rate_limiter_name
from fastcrawl._model.lease import FetcherLost

PATCHED_START_TIMEOUT = 30.0
"""If no worker process has started by then, the patches to Ray have failed."""
SCHEDULER_TICK_INTERVAL = 0.15
QUICK_TICK_INTERVAL = 0.02
"""An actor on Ray cannot ask for a tick, so the Scheduler gets them this often near the start and the end."""
NODE_CHECK_INTERVAL = 2.0
WARN_IF_IDLE_FOR = 20.0
MAX_DEATHS_PER_FETCHER = 10
"""The driver gives up after this many deaths for each Fetcher without a new record in between."""
INSTALL_ADVICE = (
    "Each node needs the head's platform and this fastcrawl: install it there, or use `fastcrawl submit`."
)


class Node(NamedTuple):
    """A machine that runs Fetchers."""

    id: str
    address: str
    fetchers: int
    cpus_per_fetcher: float = 0
    """What each Fetcher reserves."""


class RayDriver(Driver):
    """Drives the ring on the Ray instance or the cluster to which this process is connected."""

    def __init__(self, plan: Plan, report: Callable[[Update], None], *, is_patched: bool = False) -> None:
        super().__init__(plan, report)
        self._is_patched = is_patched
        self._namespace = f"fastcrawl-{secrets.token_hex(6)}"
        self._own_node: str = ray.get_runtime_context().get_node_id()
        self._deaths = 0
        self._may_end_by = 0.0
        self._node_of: dict[int, Node] = {}
        self._known_nodes: set[str] = set()
        self._numbers = itertools.count()
        self._replacements = itertools.count(1)
        self._nodes_checked_at = -math.inf
        self._last_heartbeat_at = 0.0
        self._nodes_with_silence: set[str] = set()

    def _start(self) -> None:
        for kind, name, interval in (
            (actors.Store, STORE, 1.0),
            (actors.Scheduler, SCHEDULER, SCHEDULER_TICK_INTERVAL),
        ):
            actor = spawn(kind, name, self._namespace, self._plan)
            activity_file = actors.activity_file(self._plan, name)
            self._others[name] = RayHandle(name, actor, interval, ACTOR_TIMEOUT, activity_file)
        name = rate_limiter_name(0)
        actor = spawn(actors.RateLimiter, name, self._namespace, self._plan)
        self._others[name] = RayHandle(name, actor, 0.5, ACTOR_TIMEOUT)
        if self._is_patched:
            self._others[name].start_timeout = PATCHED_START_TIMEOUT

    def _find_rate_limiter(self, name: str) -> ActorHandle:
        try:
            return RayHandle(name, ray.get_actor(name, self._namespace), 0.5, ACTOR_TIMEOUT)
        except ValueError:
            raise ActorFailed(f"{name} died") from None

    def _ending_for(self, failure: ActorFailed) -> Ending:
        if isinstance(failure, ActorCannotStart) and self._plan.settings.address:
            return Ending(Interruption.FAILURE, f"{failure}. {INSTALL_ADVICE}")
        return super()._ending_for(failure)

    def _on_status(self, name: str, status: ActorStatus) -> Ending | None:
        results_before, now = self._results, time.monotonic()
        ending = super()._on_status(name, status)
        if (progress := status.progress) and results_before != self._results:
            self._deaths = 0
            if progress.queued <= progress.records + progress.revisits - (results_before or 0):
                self._may_end_by = now + SCHEDULER_TICK_INTERVAL
        if name == SCHEDULER and (not progress or now < self._may_end_by):
            self._others[SCHEDULER].tick_due_at = now + QUICK_TICK_INTERVAL
        return ending

    def _watch_fetchers(self) -> None:
        now, settings = self._clock.now(), self._plan.settings
        if now - self._nodes_checked_at >= NODE_CHECK_INTERVAL:
            self._nodes_checked_at = now
            self._check_nodes()
        super()._watch_fetchers()
        if settings.address and now - self._last_heartbeat_at > WARN_IF_IDLE_FOR:
            self._last_heartbeat_at = math.inf
            self._report(f"waiting for a node with {settings.fetcher_cpus:g} free CPUs (--fetcher-cpus).")

    def _on_fetcher_status(self, number: int, status: ActorStatus) -> None:
        super()._on_fetcher_status(number, status)
        self._last_heartbeat_at = self._clock.now()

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
        """The Fetchers for a node, and what each reserves. The jobs of a crawl together reserve as one."""
        settings = self._plan.settings
        _, jobs = settings.place_in_crawl
        fetchers = min(settings.fetchers or math.ceil(cpus / jobs), settings.workers)
        share = 1.0 if jobs == 1 else min(1.0, cpus / (jobs * fetchers))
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
        actor = spawn(actors.Fetcher, name, self._namespace, plan, number, node=node.id, cpus=cpus)
        self._fetchers[number] = RayHandle(name, actor, 1.0, FETCHER_TIMEOUT)
        self._watcher.tell_new_fetcher(self._fetchers[number])
        if cpus:
            # On a cluster, a Fetcher may have to wait for CPUs that another job holds.
            self._fetchers[number].start_timeout = math.inf

    def _remove_node(self, node: Node) -> None:
        for number in [number for number, its_node in self._node_of.items() if its_node == node]:
            handle = self._fetchers.pop(number)
            handle.kill()
            self._for_scheduler.append(FetcherLost(handle.name, is_dead=False))
            del self._node_of[number]
            self._note_problem(number, None)

    def _on_fetcher_failed(self, number: int, failure: ActorFailed) -> None:
        node, handle = self._node_of[number], self._fetchers[number]
        if node.id != self._own_node:
            self._check_nodes()
            if number not in self._fetchers:
                return
            if isinstance(failure, ActorCannotStart):
                self._give_up_node(node, failure)
                return
        handle.kill()
        is_silent = isinstance(failure, ActorUnreachable)
        is_dead = node.id == self._own_node or not is_silent
        # A Fetcher elsewhere may be silent because its node is gone. A second one shows that it is not.
        had_hung = is_silent and (is_dead or node.id in self._nodes_with_silence)
        if is_silent:
            self._nodes_with_silence.add(node.id)
        if is_dead:
            self._deaths += 1
        if self._deaths > MAX_DEATHS_PER_FETCHER * len(self._fetchers):
            raise failure
        self._report(f"{failure}; another takes over its work.")
        self._for_scheduler.append(FetcherLost(handle.name, is_dead, had_hung))
        self._start_fetcher(number, f"fetcher-{number}.{next(self._replacements)}")

    def _give_up_node(self, node: Node, failure: ActorFailed) -> None:
        self._remove_node(node)
        message = f"on the node {node.address}, {failure}. {INSTALL_ADVICE}"
        if not self._fetchers:
            raise CannotGoOn(message)
        self._report(f"{message} The crawl goes on without it.")
