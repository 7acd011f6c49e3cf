"""A head's real actors and stand-in Fetchers on a simulated clock, for `benches/head.py`."""

import contextlib
import functools
import gc
import heapq
import itertools
import pickle
import random
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from typing import Any

from fastcrawl._archive.bucket import BucketArchive
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._engine.plan import Plan
from fastcrawl._engine.wiring import Ring, wire
from fastcrawl._fetcher.outcome import DownloadOutcome
from fastcrawl._fetcher.queue import FetchQueue
from fastcrawl._fetcher.slots import Download
from fastcrawl._files.folder import Folder
from fastcrawl._model import SCHEDULER, STORE, Outgoing, rate_limiter_name
from fastcrawl._model.capture import KnownPayloads
from fastcrawl._model.lease import Heartbeat
from fastcrawl._model.result import ResultBatch, SiteCheck
from fastcrawl._politeness.rate_limiter import RateLimiter
from fastcrawl._store import budgets
from harness.stand_ins import ROBOTS_TXT, Pages

START = 1e9
LATENCY = 0.3
"""The seconds that a site takes for a page."""
UPLOAD_SECONDS = 0.1
STEP = 0.05
"""The Fetchers act this often."""


class Clock:
    def __init__(self) -> None:
        self.now = START
        self._events: list[tuple[float, int, Callable[[], None]]] = []
        self._order = itertools.count()

    def after(self, seconds: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._events, (self.now + seconds, next(self._order), action))

    def every(self, seconds: float, action: Callable[[], None]) -> None:
        def repeat() -> None:
            action()
            self.after(seconds, repeat)

        self.after(random.random() * seconds, repeat)

    def run_until(self, moment: float) -> None:
        while self._events[0][0] <= moment:
            self.now, _, action = heapq.heappop(self._events)
            action()


class Network:
    """It pickles the messages as the actors do, and counts the bytes between the head and the Fetchers."""

    def __init__(self) -> None:
        self.receivers: dict[str, Callable[[bytes], None]] = {}
        self.bytes: Counter[str] = Counter()

    def pack(self, outgoing: Outgoing) -> dict[str, bytes]:
        grouped = defaultdict(list)
        for name, message in outgoing:
            grouped[name].append(message)
        return {name: pickle.dumps(messages, 5) for name, messages in grouped.items()}

    def deliver(self, bundles: dict[str, bytes], *, from_fetcher: bool) -> None:
        for name, bundle in bundles.items():
            if from_fetcher or name.startswith("fetcher"):
                self.bytes["in" if from_fetcher else "out"] += len(bundle)
            self.receivers[name](bundle)


class HeadActor:
    def __init__(
        self,
        receive: Callable[[list[Any], float], Outgoing],
        clock: Clock,
        network: Network,
        call_seconds: float,
    ) -> None:
        self._receive, self._clock, self._network, self._call_seconds = receive, clock, network, call_seconds
        self._waiting: deque[bytes] = deque()
        self._is_busy = False
        self.group_bytes = 0
        """It takes bundles together until they come to this size."""
        self.profile: Any = contextlib.nullcontext()
        self.seconds: Counter[str] = Counter()

    def take(self, bundle: bytes) -> None:
        self._waiting.append(bundle)
        if not self._is_busy:
            self._work()

    def _work(self) -> None:
        self._is_busy = True
        group = [self._waiting.popleft()]
        while self._waiting and sum(map(len, group)) < self.group_bytes:
            group.append(self._waiting.popleft())
        # The Fetchers' objects would not be in this process, so the collector runs only on the actor's own.
        gc.freeze()
        gc.enable()
        with self.profile:
            began = time.perf_counter()
            messages = [message for bundle in group for message in pickle.loads(bundle)]
            bundles = self._network.pack(self._receive(messages, self._clock.now))
            del messages
            own = time.perf_counter() - began
        gc.disable()
        calls = len(group) + len(bundles) + (2 if self.group_bytes else 0)
        self.seconds.update(own=own, ray=calls * self._call_seconds)
        self._clock.after(own + calls * self._call_seconds, functools.partial(self._finish, bundles))

    def _finish(self, bundles: dict[str, bytes]) -> None:
        self._network.deliver(bundles, from_fetcher=False)
        self._is_busy = False
        if self._waiting:
            self._work()


class EmptyBucket(BucketArchive):
    objects = 0

    def sync(self, segment: int) -> None:
        self._unsynced.pop(segment).close()
        EmptyBucket.objects += 1


class StandInFetcher:
    def __init__(
        self, number: int, plan: Plan, ring: Ring, pages: Pages, clock: Clock, network: Network
    ) -> None:
        self._pages, self._clock, self._network = pages, clock, network
        name, label = f"fetcher-{number}", plan.epoch.archive_label
        self.queue: FetchQueue = ring.fetch_queue(name, number, lambda url: url[:24], random.Random(number))
        self._writer = CaptureWriter(name, EmptyBucket("s3://none", label))
        self._downloads: deque[tuple[float, Download]] = deque()
        self._unsent = ResultBatch()
        self._is_uploading = False
        network.receivers[name] = self._receive
        clock.every(STEP, self._step)
        clock.every(1.0, lambda: self.queue.tick(clock.now))

    def _send(self, outgoing: Outgoing) -> None:
        self._network.deliver(self._network.pack(outgoing), from_fetcher=True)

    def _receive(self, bundle: bytes) -> None:
        messages = pickle.loads(bundle)
        self.queue.receive(messages, self._clock.now)
        if any(isinstance(each, KnownPayloads) for each in messages):
            self._clock.after(UPLOAD_SECONDS, self._on_uploaded)

    def _step(self) -> None:
        now, queue = self._clock.now, self.queue
        while self._downloads and self._downloads[0][0] <= now:
            download = self._downloads.popleft()[1]
            request, lease = download.request, download.active.lease
            result = (
                SiteCheck(lease.id, ROBOTS_TXT)
                if request.kind.is_site_check
                else self._pages.result_of(request)
            )
            queue.finish(download, DownloadOutcome(result, latency=LATENCY), now)
        for download in queue.take(now, sys.maxsize):
            self._downloads.append((now + LATENCY, download))
        if queue.addresses.claims_due_at <= now:
            self._send(queue.addresses.claims(now))
        if queue.next_flush_at <= now:
            outgoing, results = queue.outbox.flush(now)
            self._unsent.extend(results)
            self._send(outgoing)
        if self._unsent and not self._is_uploading:
            self._is_uploading = True
            batch, self._unsent = self._unsent, ResultBatch()
            self._written = self._writer.write(batch)
            # No two pages are the same, so the batch can be written before the Store has answered.
            if query := self._writer.query(batch):
                self._send([(STORE, query)])
            else:
                self._on_uploaded()

    def _on_uploaded(self) -> None:
        self._is_uploading = False
        self.queue.outbox.on_sent(self._written)
        self._send([(STORE, self._written)])


class SimulatedJob:
    """One job or shard, with its Fetchers."""

    def __init__(self, plan: Plan, fetchers: int, pages: Pages, clock: Clock, call_seconds: float) -> None:
        ring = wire(plan, Folder(plan.path))
        self.network = network = Network()
        self.scheduler = ring.scheduler(clock.now)
        components: dict[str, Any] = {STORE: ring.store().receive, SCHEDULER: self._schedule}
        for name in map(rate_limiter_name, range(plan.settings.limiters)):
            components[name] = functools.partial(_limit, ring.rate_limiter(name, 0.0))
            clock.every(
                0.5, functools.partial(network.deliver, network.pack([(name, [])]), from_fetcher=False)
            )
        self.actors = {
            name: HeadActor(each, clock, network, call_seconds) for name, each in components.items()
        }
        self.actors[STORE].group_bytes = budgets.budgets_for(plan.settings).group_bytes
        network.receivers |= {name: actor.take for name, actor in self.actors.items()}
        self._heartbeats: list[Heartbeat] = []
        for number in range(fetchers):
            queue = StandInFetcher(number, plan, ring, pages, clock, network).queue
            self._collect_heartbeat(queue, clock)
            clock.every(1.0, functools.partial(self._collect_heartbeat, queue, clock))
        clock.every(0.15, self._pass_on_heartbeats)

    def _collect_heartbeat(self, queue: FetchQueue, clock: Clock) -> None:
        self._heartbeats.append(queue.heartbeat(clock.now))

    def _pass_on_heartbeats(self) -> None:
        self.network.deliver(self.network.pack([(SCHEDULER, self._heartbeats)]), from_fetcher=True)
        self._heartbeats = []

    def _schedule(self, messages: list[Any], now: float) -> Outgoing:
        """A list within a bundle stands for the driver's call of `tick`."""
        if not isinstance(messages[0], list):
            return self.scheduler.receive(messages, now)
        outgoing = self.scheduler.tick(messages[0], now)
        if self.scheduler.is_checkpoint_due(now):
            self.scheduler.checkpoint(now)
        self.scheduler.progress(now)
        return outgoing


def _limit(limiter: RateLimiter, messages: list[Any], now: float) -> Outgoing:
    return limiter.tick(now) if isinstance(messages[0], list) else limiter.receive(messages, now)
