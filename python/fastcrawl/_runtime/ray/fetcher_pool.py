"""The Fetchers, kept in step with the nodes as those come and go."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import ray

from fastcrawl._model import Gone
from fastcrawl._runtime.ray.fetcher import Fetcher
from fastcrawl._runtime.ray.messaging import spawn
from fastcrawl._runtime.ray.monitor import FIRST_PATIENCE, Died, Silent, Stillborn, Watch
from fastcrawl._runtime.ring import Plan

PATIENCE = 15.0
"""Longer than a lease's life, so a Fetcher that is given up has stopped sending."""
CENSUS_EVERY = 2.0
IDLE_WARNING = 20.0
MOST_DEATHS = 10
"""For each Fetcher, with no record made in between."""
REMEDY = (
    "Each node needs the head's platform and this fastcrawl: install it there, or use `fastcrawl submit`."
)


class Unfit(Exception):
    """No node can run a Fetcher."""


class Node(NamedTuple):
    id: str
    address: str
    fetchers: int


class Fleet:
    def __init__(self, plan: Plan, namespace: str, tell: Callable[[str], None]) -> None:
        self._plan, self._namespace, self._tell = plan, namespace, tell
        self._here: str = ray.get_runtime_context().get_node_id()
        self.watches: dict[int, Watch] = {}
        self.mail: list[object] = []
        """For the Scheduler."""
        self.deaths = 0
        self._homes: dict[int, Node] = {}
        self._known: set[str] = set()
        self._next_slot = 0
        self._replacements = itertools.count(1)
        self._counted_at = -math.inf
        self._worked_at = 0.0
        self._troubles: dict[int, str] = {}

    def update(self, ready: list[object], now: float) -> None:
        if now - self._counted_at >= CENSUS_EVERY:
            self._counted_at = now
            self._take_census()
        for slot, watch in list(self.watches.items()):
            try:
                if slot in self.watches and (pulse := watch.answer(ready, now)):
                    self.mail.append(pulse)
                    self._worked_at = now
                    self._note_trouble(slot, pulse.trouble)
            except Died as death:
                self._on_death(slot, death)
        if self._plan.settings.address and now - self._worked_at > IDLE_WARNING:
            self._worked_at = math.inf
            self._tell(
                f"waiting for a node with {self._plan.settings.fetcher_cpus:g} free CPUs (--fetcher-cpus)."
            )

    def _nodes(self) -> dict[str, Node]:
        settings = self._plan.settings
        if not settings.address:
            return {self._here: Node(self._here, "", len(settings.workers_per_fetcher()))}
        return {
            each["NodeID"]: Node(
                each["NodeID"],
                each["NodeManagerAddress"],
                min(settings.fetchers or math.ceil(cpus), settings.workers),
            )
            for each in ray.nodes()  # type: ignore[no-untyped-call]
            if each["Alive"] and (cpus := each["Resources"].get("CPU"))
        }

    def _take_census(self) -> None:
        nodes = self._nodes()
        for node in set(self._homes.values()):
            if node.id not in nodes:
                self._tell(f"the node {node.address} is lost; the others take over its work.")
                self._dismiss(node)
        is_first = not self._known
        for node in [node for node in nodes.values() if node.id not in self._known]:
            self._known.add(node.id)
            if not is_first:
                self._tell(f"the node {node.address} has joined, and gets a share of the work.")
            # A Fetcher knows its place on the node by the remainder of its slot.
            for slot in range(self._next_slot, self._next_slot + node.fetchers):
                self._homes[slot] = node
                self._hire(slot, f"fetcher-{slot}")
            self._next_slot += node.fetchers

    def _hire(self, slot: int, name: str) -> None:
        node, settings = self._homes[slot], self._plan.settings
        plan = self._plan._replace(settings=dataclasses.replace(settings, fetchers=node.fetchers))
        cpus = settings.fetcher_cpus if settings.address else 0
        fetcher = spawn(Fetcher, name, self._namespace, plan, slot, node=node.id, cpus=cpus)
        # On a cluster it may wait for CPUs that another job holds.
        self.watches[slot] = Watch(name, fetcher, 1.0, PATIENCE, math.inf if cpus else FIRST_PATIENCE)

    def _dismiss(self, node: Node) -> None:
        for slot in [slot for slot, home in self._homes.items() if home == node]:
            watch = self.watches.pop(slot)
            watch.kill()
            self.mail.append(Gone(watch.name, is_certain=False))
            del self._homes[slot]
            self._troubles.pop(slot, None)

    def _on_death(self, slot: int, death: Died) -> None:
        node, watch = self._homes[slot], self.watches[slot]
        if node.id != self._here:
            self._take_census()
            if slot not in self.watches:
                return
            if isinstance(death, Stillborn):
                self._bar(node, death)
                return
        watch.kill()
        is_certain = node.id == self._here or not isinstance(death, Silent)
        self.deaths += is_certain
        if self.deaths > MOST_DEATHS * len(self.watches):
            raise death
        self._tell(f"{death}; another takes over its work.")
        self.mail.append(Gone(watch.name, is_certain))
        self._hire(slot, f"fetcher-{slot}.{next(self._replacements)}")

    def _bar(self, node: Node, death: Died) -> None:
        self._dismiss(node)
        complaint = f"on the node {node.address}, {death}. {REMEDY}"
        if not self.watches:
            raise Unfit(complaint)
        self._tell(f"{complaint} The crawl goes on without it.")

    def _note_trouble(self, slot: int, trouble: str | None) -> None:
        """Says it once for all Fetchers."""
        if trouble and not self._troubles:
            self._tell(trouble)
        if trouble:
            self._troubles[slot] = trouble
        else:
            self._troubles.pop(slot, None)
