"""A Fetcher's side of loans and leases."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from fastcrawl._model import Lease, Task
from fastcrawl._politeness.token_bucket import Pace


@dataclass(slots=True, eq=False)
class Run:
    """A lease being worked on."""

    lease: Lease
    tasks: deque[Task]
    began_at: float
    address: str | None = None
    """Of its server, once known. Empty if the name has none."""
    in_flight: int = 0
    answered: int = 0
    moved: tuple[Task, ...] = ()


@dataclass(slots=True, eq=False)
class Lane:
    """One loan of a domain. It is kept until its leases lapse, to know a repeated permit for one."""

    domain: str
    limiter: str
    loan: int
    pace: Pace
    serial: int = 0
    good_until: float = 0.0
    runs: deque[Run] = field(default_factory=deque)
    """Those with tasks to send."""
    in_flight: int = 0
    due_at: float | None = None
    is_looking_up: bool = False
    last_run_ended_at: float = -math.inf
    rule: str = ""
    """What it last had to wait for."""


class Request(NamedTuple):
    lane: Lane
    run: Run
    task: Task
    is_slow: bool = False


class Lookup(NamedTuple):
    """A worker's job before a run's first request: to find the address of `url`."""

    lane: Lane
    run: Run
    url: str
