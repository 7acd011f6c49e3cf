"""What each page costs the head of a large cluster in CPU and network, and how many pages it can carry.

The head is real: the Scheduler, the RateLimiters, and the Store with its database on disk. So are each
Fetcher's queue, outbox and uploads, but its downloads are made up and its bucket keeps nothing. All run in
one process on a simulated clock, on which each of the head's actors has a core of its own. An actor is busy
for as long as its work really takes, and for the CPU that Ray takes here for each bundle in or out.
The sites allow more pages than the head can carry, so the speed that results is the head's limit.
"""

import argparse
import contextlib
import cProfile
import dataclasses
import functools
import gc
import heapq
import itertools
import math
import pickle
import random
import tempfile
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastcrawl._fetcher.outcome import DownloadOutcome
from fastcrawl._fetcher.queue import FetchQueue
from fastcrawl._fetcher.slots import Download
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model import SCHEDULER, STORE, Outgoing, rate_limiter_name
from fastcrawl._model.capture import KnownPayloads
from fastcrawl._model.result import ResultBatch, SiteCheck
from fastcrawl._runtime.plan import Plan
from fastcrawl._runtime.ring import GC_THRESHOLD, Ring, wire
from fastcrawl._settings.sources import read_options
from fastcrawl._store import budgets
from fastcrawl._store.bodies.bucket.body_store import BucketBodyStore
from fastcrawl._store.bodies.bucket.writer import BucketWriter
from harness.measure import machine
from harness.stand_ins import LINKS, ROBOTS_TXT, Pages, cost_of_a_call

START = 1e9
LATENCY = 0.3
"""The seconds that a site takes for a page."""
UPLOAD_SECONDS = 0.1
WARM_UP = 20.0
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


class EmptyBucket(BucketBodyStore):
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
        self._writer = BucketWriter(name, EmptyBucket("s3://none", label.name), label, self._ask_store)
        self._downloads: deque[tuple[float, Download]] = deque()
        self._unsent = ResultBatch()
        self._is_uploading = False
        network.receivers[name] = self._receive
        clock.every(STEP, self._step)
        clock.every(1.0, lambda: self.queue.tick(clock.now))

    def _send(self, outgoing: Outgoing) -> None:
        self._network.deliver(self._network.pack(outgoing), from_fetcher=True)

    def _ask_store(self, outgoing: Outgoing) -> None:
        """No two pages are the same, so the writer can be given the answer that the Store will send."""
        ((_, query),) = outgoing
        self._writer.on_answer(KnownPayloads(query.serial, {}))  # type: ignore[attr-defined]
        self._send(outgoing)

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
        while isinstance(download := queue.take(now), Download):
            self._downloads.append((now + LATENCY, download))
        if queue.next_flush_at <= now:
            outgoing, results = queue.outbox.flush(now)
            self._unsent.extend(results)
            self._send(outgoing)
        if self._unsent and not self._is_uploading:
            self._is_uploading = True
            batch, self._unsent = self._unsent, ResultBatch()
            self._written = self._writer.write(batch)
            if not batch.results:
                self._on_uploaded()

    def _on_uploaded(self) -> None:
        self._is_uploading = False
        self.queue.outbox.on_sent(self._written)
        self._send([(STORE, self._written)])


def start_head(
    ring: Ring, limiters: int, clock: Clock, network: Network, call_seconds: float
) -> tuple[Any, dict[str, HeadActor]]:
    scheduler = ring.scheduler(clock.now)

    def schedule(messages: list[Any], now: float) -> Outgoing:
        """A list within the bundle stands for the driver's call, which brings the heartbeats."""
        if not isinstance(messages[0], list):
            return scheduler.receive(messages, now)
        outgoing = scheduler.tick(messages[0], now)
        if scheduler.is_checkpoint_due(now):
            scheduler.checkpoint(now)
        scheduler.progress(now)
        return outgoing

    def limit(limiter: Any, messages: list[Any], now: float) -> Outgoing:
        return limiter.tick(now) if isinstance(messages[0], list) else limiter.receive(messages, now)  # type: ignore[no-any-return]

    components: dict[str, Any] = {STORE: ring.store().receive, SCHEDULER: schedule}
    for name in map(rate_limiter_name, range(limiters)):
        components[name] = functools.partial(limit, ring.rate_limiter(name, 0.0))
        clock.every(0.5, functools.partial(network.deliver, network.pack([(name, [])]), from_fetcher=False))
    actors = {name: HeadActor(each, clock, network, call_seconds) for name, each in components.items()}
    actors[STORE].group_bytes = budgets.LARGE.group_bytes
    network.receivers |= {name: actor.take for name, actor in actors.items()}
    return scheduler, actors


def measure(arguments: argparse.Namespace, call_seconds: float, path: str) -> None:
    seeds = [f"http://site{number}.example/" for number in range(arguments.domains)]
    given = read_options(
        {"urls": seeds, "fetchers": arguments.fetchers, "workers": 128, "checkpoint_pages": "1M"}
    )
    folder, clock, network = Folder(Path(path)), Clock(), Network()
    with opening.open_job(folder, given, print) as opened:
        epoch = opening.begin_epoch(folder, print, is_restart=False)
        settings = dataclasses.replace(opened.settings, archive="s3://none", address="auto")
        plan = Plan(settings, path, epoch, -math.inf, opened.access)
        ring = wire(plan, folder)
        scheduler, actors = start_head(ring, settings.limiters, clock, network, call_seconds)
        pages = Pages(settings.rules())
        count = arguments.nodes * arguments.fetchers
        fetchers = [StandInFetcher(number, plan, ring, pages, clock, network) for number in range(count)]
        heartbeats = [each.queue.heartbeat(clock.now) for each in fetchers]
        for each in fetchers:
            clock.every(1.0, lambda each=each: heartbeats.append(each.queue.heartbeat(clock.now)))  # type: ignore[misc]

        def poll_scheduler() -> None:
            network.deliver(network.pack([(SCHEDULER, heartbeats)]), from_fetcher=True)
            heartbeats.clear()

        clock.every(0.15, poll_scheduler)
        gc.set_threshold(GC_THRESHOLD)
        clock.run_until(START + WARM_UP)
        before = scheduler.progress(clock.now).records
        network.bytes.clear()
        EmptyBucket.objects = 0
        for actor in actors.values():
            actor.seconds.clear()
        if arguments.profile:
            actors[arguments.profile].profile = cProfile.Profile()
        clock.run_until(START + WARM_UP + arguments.seconds)
        progress = scheduler.progress(clock.now)
    if arguments.profile:
        actors[arguments.profile].profile.print_stats("tottime")
    done = progress.records - before
    bytes_in, bytes_out = network.bytes["in"] / done, network.bytes["out"] / done
    print(f"{done:,} pages of {LINKS} links in {arguments.seconds:g} s, from {count} Fetchers")
    print(f"{'':12}{'own work':>12}{'Ray':>10}{'cores':>8}")
    limiters = sum(
        (actor.seconds for name, actor in actors.items() if name not in (STORE, SCHEDULER)), Counter()
    )
    # The driver asks each Fetcher for its heartbeat once a second.
    driver = {"own": 0.0, "ray": 2 * call_seconds * count * arguments.seconds}
    rows = {
        "Store": actors[STORE].seconds,
        "Scheduler": actors[SCHEDULER].seconds,
        "RateLimiters": limiters,
        "driver": driver,
    }
    for name, seconds in rows.items():
        own, ray = seconds["own"], seconds["ray"]
        print(
            f"{name:12}{own / done * 1e6:9.1f} µs{ray / done * 1e6:7.1f} µs{(own + ray) / arguments.seconds:8.2f}"
        )
    print(f"Network: {bytes_in:,.0f} bytes a page in, and {bytes_out:,.0f} out")
    database = sum(each.stat().st_size for each in Path(path).iterdir() if each.is_file())
    print(f"Job folder: {database / progress.records:,.0f} bytes a page, {progress.queued:,} URLs queued")
    print(f"Bucket: {done / EmptyBucket.objects:,.0f} pages an object")
    print(f"The head carries {done / arguments.seconds:,.0f} pages a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--fetchers", type=int, default=2, help="on each node")
    parser.add_argument("--domains", type=int, default=10_000, help="each at the default two pages a second")
    parser.add_argument("--seconds", type=float, default=40, help="to measure, on the simulated clock")
    parser.add_argument("--profile", choices=[SCHEDULER, STORE])
    arguments = parser.parse_args()
    call_seconds = cost_of_a_call() / 2
    print(f"{machine()}; Ray takes {call_seconds * 1e3:.2f} ms for a bundle")
    with tempfile.TemporaryDirectory() as path:
        measure(arguments, call_seconds, path)


if __name__ == "__main__":
    main()
