"""A Fetcher's desk: which request goes next, and when results leave."""

import heapq
import itertools
import math
import random
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from fastcrawl._fetcher.concurrency import Seats
from fastcrawl._fetcher.slots import Lane, Lookup, Request, Run
from fastcrawl._inputs.cookies import Cookie
from fastcrawl._model import (
    CLAIMED,
    STORE,
    UNSENT,
    Answer,
    Capture,
    Cookies,
    End,
    Mail,
    Page,
    Permit,
    Rest,
    Results,
    Retry,
    Return,
    Skip,
    Task,
)

FLUSH_AFTER = 0.25
FLUSH_AFTER_WHEN_DRY = 0.02
FLUSH_ROWS = 512
FLUSH_BYTES = 2_000_000
MOST_BYTES = 16_000_000
"""With so much that the Store has not yet taken, no request starts."""
LONGEST_WAIT = 3.0
"""A domain that must wait longer does so at the Scheduler, where it holds no lease."""


class Outcome(NamedTuple):
    """What one request came to. A Task is a redirect to the same key, to be requested next."""

    result: Page | Retry | Answer | Task
    healthy: bool = True
    overloaded: bool = False
    retry_after: float | None = None
    latency: float = 0.0
    cookies: tuple[Cookie, ...] = ()
    hop: Capture | None = None
    """Of a redirect to the same key."""


class Desk:
    def __init__(
        self,
        name: str,
        seats: Seats,
        server_of: Callable[[str], str | None],
        backoff: float,
        chance: random.Random,
    ) -> None:
        """`server_of` gives a URL's address if that is known without a lookup."""
        self._seats = seats
        self._server_of = server_of
        self._name = name
        self._backoff = backoff
        self._chance = chance
        self._lanes: dict[str, Lane] = {}
        self._due: list[tuple[float, int, Lane]] = []
        self._order = itertools.count()
        self._results = Results()
        self._oldest_result_at = math.inf
        self._returns: dict[Lane, None] = {}
        self._urgent: Mail = []
        self._halted = False
        self._unsent = 0

    @property
    def in_flight(self) -> int:
        return self._seats.in_flight

    def busy(self, now: float) -> float:
        return self._seats.busy(now)

    def handle(self, message: object, now: float) -> None:
        match message:
            case Permit():
                self._accept(message, now)
            case Rest() if lane := self._lanes.get(message.domain):
                lane.pace.resume_at = max(lane.pace.resume_at, now + message.seconds)
                self._hand_back(lane, now)

    def accept_claimed(self, permit: Permit, others: list[Task] | None, now: float) -> None:
        """`others` are another job's. None if that is not known, and then the whole lease goes back."""
        lease = permit.lease
        if others is None:
            self._pending(now).reports.append(End(lease.id, None, 2 * LONGEST_WAIT, "redis"))
        for task in others or ():
            self._pending(now).add(Skip(task, CLAIMED))
        taken = {task.key for task in (lease.tasks if others is None else others)}
        own = tuple(task for task in lease.tasks if task.key not in taken)
        self._accept(permit._replace(lease=lease._replace(tasks=own)), now)

    def _accept(self, permit: Permit, now: float) -> None:
        lease = permit.lease
        lane = self._lanes.get(lease.domain)
        if lane is None or lane.loan < permit.loan:
            if lane:
                self._hand_back(lane, now)
            lane = Lane(lease.domain, permit.limiter, permit.loan, permit.pace.shifted(now))
            if permit.serial > 1 or now >= lease.good_until:
                # The loan may have been drawn on by a lane that is forgotten.
                lane.pace.tokens, lane.pace.counted_at, lane.pace.ended_at = 0.0, now, now
            self._lanes[lease.domain] = lane
        elif (permit.loan, permit.serial) <= (lane.loan, lane.serial):
            return
        lane.serial = permit.serial
        lane.good_until = max(lane.good_until, lease.good_until)
        if lease.tasks:
            lane.runs.append(Run(lease, deque(lease.tasks), now))
        else:
            self._pending(now).reports.append(End(lease.id))
        self._unsent += len(lease.tasks)
        self._returns.pop(lane, None)
        self._plan(lane, now)

    @property
    def next_request_at(self) -> float:
        return self._due[0][0] if self._due and self._results.nbytes < MOST_BYTES else math.inf

    def take(self, now: float) -> Request | Lookup | None:
        """A worker's next job, to do at once."""
        while self.next_request_at <= now:
            due_at, _, lane = heapq.heappop(self._due)
            if lane.due_at != due_at:
                continue
            lane.due_at = None
            if self._ready_at(lane, now) > now:
                self._plan(lane, now)
                continue
            run = lane.runs[0]
            if run.address is None:
                run.address = self._server_of(run.tasks[0].url)
            if run.address is None:
                lane.is_looking_up = True
                return Lookup(lane, run, run.tasks[0].url)
            # A lane that is refused is planned again when a seat is freed, and at every tick.
            if rule := self._seats.refusal(lane, run.address, len(self._lanes), now):
                lane.rule = rule
                continue
            request = Request(lane, run, run.tasks.popleft(), lane.pace.throttle.is_slow)
            if not run.tasks:
                lane.runs.popleft()
            self._unsent -= 1
            self._count(lane, run, 1)
            self._seats.take(request, now)
            lane.pace.sent_at = now
            self._plan(lane, now)
            return request
        return None

    def found(self, lookup: Lookup, address: str, now: float) -> None:
        lookup.run.address, lookup.lane.is_looking_up = address, False
        if lookup.lane.runs:
            self._plan(lookup.lane, now)

    def finish(self, request: Request, outcome: Outcome, now: float) -> None:
        lane, run = request.lane, request.run
        for waiting in self._seats.release(request, now):
            if waiting.runs:
                self._plan(waiting, now)
        self._count(lane, run, -1)
        run.answered += 1
        lane.pace.on_end(now, run.lease.terms)
        lane.pace.throttle = lane.pace.throttle.after(
            outcome.latency, healthy=outcome.healthy, is_page=not run.lease.errand
        )
        result = outcome.result
        if isinstance(result, Task):
            if not run.tasks:
                lane.runs.appendleft(run)
            run.tasks.appendleft(result)
            self._unsent += 1
        else:
            self._pending(now).add(result)
        if outcome.hop:
            self._pending(now).hops.append(outcome.hop)
        if outcome.cookies:
            self._pending(now).add(Cookies(lane.domain, outcome.cookies))
        if outcome.overloaded:
            lane.pace.on_overload(now, outcome.retry_after, self._backoff, self._chance)
            rest = Rest(lane.domain, lane.pace.resume_at - now)
            self._urgent.append((lane.limiter, rest))
            self._pending(now).pauses.append(rest)
        elif outcome.healthy:
            lane.pace.on_success(now)
        if not run.tasks and not run.in_flight:
            self._end(lane, run, now)
        if outcome.overloaded or (isinstance(result, Retry) and result.kind in UNSENT):
            self._hand_back(lane, now)
        self._plan(lane, now)

    def halt(self, now: float) -> None:
        """No request starts after this."""
        self._halted = True
        for lane in self._lanes.values():
            self._hand_back(lane, now)

    @property
    def next_flush_at(self) -> float:
        dry = not self._unsent
        is_full = len(self._results) >= FLUSH_ROWS or self._results.nbytes >= FLUSH_BYTES
        if self._urgent or is_full or (dry and not self.in_flight and self._results):
            return -math.inf
        return self._oldest_result_at + (FLUSH_AFTER_WHEN_DRY if dry else FLUSH_AFTER)

    def flush(self, now: float) -> Mail:
        mail, self._urgent = self._urgent, []
        for lane in self._returns:
            back = Return(lane.domain, self._name, lane.loan, lane.serial, lane.pace.shifted(-now))
            mail.append((lane.limiter, back))
        if self._results:
            mail.append((STORE, self._results))
        self._returns, self._results, self._oldest_result_at = {}, Results(), math.inf
        return mail

    def tick(self, now: float) -> None:
        """Hands back the leases that lapsed while every worker was busy, and forgets old lanes."""
        for domain, lane in list(self._lanes.items()):
            if lane.runs:
                self._plan(lane, now)
            elif not lane.in_flight and now > lane.good_until:
                del self._lanes[domain]

    def _count(self, lane: Lane, run: Run, change: int) -> None:
        lane.in_flight += change
        run.in_flight += change

    def _pending(self, now: float) -> Results:
        self._oldest_result_at = min(self._oldest_result_at, now)
        return self._results

    def _ready_at(self, lane: Lane, now: float) -> float:
        while lane.runs and (self._halted or now >= lane.runs[0].lease.good_until):
            self._drop_first_run(lane, now)
        if not lane.runs or lane.is_looking_up:
            return math.inf
        moment, rule = lane.pace.ready_at(lane.runs[0].lease.terms, lane.in_flight)
        if moment > now:
            lane.rule = rule
        if now + LONGEST_WAIT < moment < math.inf:
            while lane.runs:
                self._drop_first_run(lane, now)
            return math.inf
        return moment

    def _plan(self, lane: Lane, now: float) -> None:
        moment = max(now, self._ready_at(lane, now))
        if moment < (math.inf if lane.due_at is None else lane.due_at):
            lane.due_at = moment
            heapq.heappush(self._due, (moment, next(self._order), lane))
        if not lane.runs and not lane.in_flight:
            self._returns[lane] = None
            self._pending(now)

    def _hand_back(self, lane: Lane, now: float) -> None:
        if lane.runs:
            while lane.runs:
                self._drop_first_run(lane, now)
            self._plan(lane, now)

    def _drop_first_run(self, lane: Lane, now: float) -> None:
        run = lane.runs.popleft()
        run.moved += tuple(task for task in run.tasks if task.location)
        self._unsent -= len(run.tasks)
        run.tasks.clear()
        if not run.in_flight:
            self._end(lane, run, now)

    def _end(self, lane: Lane, run: Run, now: float) -> None:
        elapsed = now - max(run.began_at, lane.last_run_ended_at)
        lane.last_run_ended_at = now
        speed = run.answered / max(elapsed, 1e-3) if run.answered else None
        moment, rule = lane.pace.ready_at(run.lease.terms, 0)
        wait = max(0.0, moment - now)
        why = rule if wait else lane.rule
        self._pending(now).reports.append(End(run.lease.id, speed, wait, why, run.moved))
