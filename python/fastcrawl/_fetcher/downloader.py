"""A Fetcher's threads: workers, whose kind the transport decides, and a timekeeper that posts results."""

import abc
import functools
import math
import queue
import random
import threading
import time
import traceback
from collections.abc import Callable
from typing import TYPE_CHECKING

from fastcrawl._fetcher.concurrency import Seats
from fastcrawl._fetcher.http.resolver import Resolver
from fastcrawl._fetcher.queue import Desk
from fastcrawl._inputs.access import Access
from fastcrawl._model import Mail, Permit, Pulse
from fastcrawl._runtime.cpu_load import Strain
from fastcrawl._settings import Settings

if TYPE_CHECKING:
    from fastcrawl._fetcher.shared_seen import Claims

TICK = 1.0
STUCK_AFTER = 60.0
"""How long a worker may take beyond the timeout."""

Report = Callable[[float], None]
"""Tells the desk of a job's result, given the time."""


class Staff(abc.ABC):
    """Invariant: the desk is touched only under the lock, and no request or post is made under it."""

    def __init__(
        self, name: str, settings: Settings, slot: int, post: Callable[[Mail], None], access: Access
    ) -> None:
        """`settings.fetchers` is the number on this node, and their slots follow one another."""
        place = slot % len(settings.workers_per_fetcher())
        threads, self._resolver = (
            settings.workers_per_fetcher()[place],
            Resolver(access.ranges, access.proxies),
        )
        seats = Seats(threads, settings.address_connections_per_fetcher()[place])
        self._desk = Desk(name, seats, self._resolver.known_server_of, settings.backoff, random.Random())
        self._longest = settings.timeout + STUCK_AFTER
        self._name, self._slot, self._post = name, slot, post
        self._lock = threading.Lock()
        self._posting = threading.Lock()
        self._alarm_moved = threading.Condition(self._lock)
        self._alarm = math.inf
        self._began: dict[int, float] = {}
        """When each job that is under way was taken, by a number."""
        self._strain = Strain()
        self._failure: str | None = None
        self._threads = threads
        self._claims: Claims | None = None
        self._unclaimed: queue.SimpleQueue[list[Permit]] = queue.SimpleQueue()
        jobs = [self._keep_time, *self._prepare(settings, access)]
        if settings.redis:
            from fastcrawl._fetcher import shared_seen as claims

            self._claims = claims.Claims(settings.redis, access.job_id)
            jobs.append(functools.partial(self._claim, self._claims))
        for job in jobs:
            threading.Thread(target=self._guard, args=(job,), daemon=True).start()

    @abc.abstractmethod
    def _prepare(self, settings: Settings, access: Access) -> list[Callable[[], None]]:
        """Gives the loops that take jobs from the desk, each for a thread of its own."""

    @abc.abstractmethod
    def _call(self) -> None:
        """Under the lock: a job is due."""

    def receive(self, messages: list[object]) -> None:
        if self._claims:
            self._unclaimed.put([each for each in messages if isinstance(each, Permit)])
            messages = [each for each in messages if not isinstance(each, Permit)]
        with self._lock:
            now = time.monotonic()
            for message in messages:
                self._desk.handle(message, now)
            self._wake(now)

    def pulse(self) -> Pulse:
        """Raises if the Fetcher should be replaced."""
        with self._lock:
            now = time.monotonic()
            trouble = self._claims.trouble if self._claims else None
            busy, is_strained = self._desk.busy(now), self._strain.is_high(now)
            pulse = Pulse(self._slot, self._name, now, busy, self._threads, trouble, is_strained)
            if now - min(self._began.values(), default=now) > self._longest:
                raise RuntimeError("a worker is stuck")
        if self._failure:
            raise RuntimeError(self._failure)
        return pulse

    def halt(self, patience: float) -> None:
        """Starts no more requests, gives those in flight a moment to end, and posts what there is."""
        deadline = time.monotonic() + patience
        with self._lock:
            self._desk.halt(time.monotonic())
        while self._desk.in_flight and time.monotonic() < deadline:
            time.sleep(0.01)
        self._flush()

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException:
            self._failure = traceback.format_exc()

    def _claim(self, claims: "Claims") -> None:
        while True:
            permits = self._unclaimed.get()
            found = claims.others([permit.lease for permit in permits])
            with self._lock:
                now = time.monotonic()
                for permit, others in zip(permits, found, strict=True):
                    self._desk.accept_claimed(permit, others, now)
                self._wake(now)

    def _wake(self, now: float) -> None:
        moment = self._desk.next_request_at
        if moment <= now:
            self._call()
            moment = math.inf
        moment = min(moment, self._desk.next_flush_at)
        if moment < self._alarm:
            self._alarm = moment
            self._alarm_moved.notify()

    def _keep_time(self) -> None:
        tick_at = 0.0
        while True:
            with self._lock:
                now = time.monotonic()
                if now >= tick_at:
                    self._desk.tick(now)
                    tick_at = now + TICK
                self._alarm = tick_at
                self._wake(now)
                if now < self._desk.next_flush_at:
                    self._alarm_moved.wait(self._alarm - now)
                    continue
            self._flush()

    def _flush(self) -> None:
        with self._posting:
            with self._lock:
                mail = self._desk.flush(time.monotonic())
            self._post(mail)
