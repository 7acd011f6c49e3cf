"""The most pages a second that the Scheduler, a RateLimiter and the Store can each handle on one core.

The real ring runs in one process, on a fake clock, with Fetchers that answer at once.
Each part is charged the time of its own work, with the unpickling and pickling of its messages, and for every
bundle that it gets or sends, the CPU that one Ray call takes on this machine.
"""

import argparse
import contextlib
import cProfile
import gc
import itertools
import pickle
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from fastcrawl import _core
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._engine.plan import Plan
from fastcrawl._engine.wiring import GC_THRESHOLD, wire
from fastcrawl._fetcher.outbox import FLUSH_BYTES
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model import SCHEDULER, STORE, Outgoing
from fastcrawl._model.lease import Heartbeat
from fastcrawl._model.result import LeaseEnd, ResultBatch, SiteCheck
from fastcrawl._politeness.rate_limiter import LoanReturn, Permit
from fastcrawl._settings.sources import read_options
from fastcrawl._store import budgets
from harness.measure import machine
from harness.stand_ins import LINKS, ROBOTS_TXT, Pages, cost_of_a_call

DOMAINS, FETCHERS = 200, 8


class Fetchers:
    def __init__(self, rules: _core.Rules) -> None:
        self._pages = Pages(rules)

    def answer(self, permits: list[Permit], writer: CaptureWriter) -> Iterator[Outgoing]:
        """Yields a Fetcher's messages. As in a real one, results leave once they take FLUSH_BYTES."""
        returns: Outgoing = []
        results = ResultBatch()
        for permit in permits:
            lease = permit.lease
            for request in lease.requests:
                is_page = not request.kind.is_site_check
                results.add(self._pages.result_of(request) if is_page else SiteCheck(lease.id, ROBOTS_TXT))
                if results.nbytes >= FLUSH_BYTES:
                    yield _written(results, writer)
                    results = ResultBatch()
            results.add(LeaseEnd(lease.id, 100.0))
            returned = LoanReturn(lease.domain, lease.fetcher, permit.loan, permit.serial, permit.bucket)
            returns.append((permit.rate_limiter, returned))
        yield [*returns, *_written(results, writer)]


def _written(results: ResultBatch, writer: CaptureWriter) -> Outgoing:
    """No two pages are the same, so a batch can be written before the Store has answered its query."""
    query = writer.query(results)
    return [(STORE, message) for message in (query, writer.write(results)) if message is not None]


def run(
    pages: int, profiles: dict[str, cProfile.Profile], timer: Callable[[], float], every: int
) -> tuple[int, Counter[str], Counter[str]]:
    """Returns the pages, and each part's seconds and bundles. It prints the latest costs `every` so often."""
    seconds: Counter[str] = Counter()
    bundles: Counter[str] = Counter()
    boxes: defaultdict[str, list[bytes]] = defaultdict(list)

    def send(outgoing: Outgoing) -> int:
        grouped = defaultdict(list)
        for name, message in outgoing:
            grouped[name].append(message)
        for name, messages in grouped.items():
            boxes[name].append(pickle.dumps(messages, 5))
        return len(grouped)

    def serve(name: str, receive: Callable[[list[object], float], Outgoing]) -> None:
        for bundle in boxes.pop(name, [pickle.dumps([])]):
            with profiles.get(name) or contextlib.nullcontext():
                began = timer()
                bundles[name] += 1 + send(receive(pickle.loads(bundle), now))
                seconds[name] += timer() - began

    def serve_store() -> None:
        """At its ceiling it is behind, and commits several bundles together, after a call to itself."""
        waiting = boxes.pop(STORE, [])
        while waiting:
            held = [waiting.pop(0)]
            while waiting and sum(map(len, held)) < budgets.USUAL.group_bytes:
                held.append(waiting.pop(0))
            with profiles.get(STORE) or contextlib.nullcontext():
                began = timer()
                sent = send(store.receive([each for bundle in held for each in pickle.loads(bundle)], now))
                seconds[STORE] += timer() - began
            bundles[STORE] += len(held) + sent + 2

    def step(messages: list[object], now: float) -> Outgoing:
        if scheduler.is_checkpoint_due(now):
            scheduler.checkpoint(now)
        return scheduler.receive(messages, now)

    seeds = [f"http://site{number}.example/" for number in range(DOMAINS)]
    given = read_options({"urls": seeds, "rate": "inf", "per_domain": 1, "limiters": 1})
    with (
        tempfile.TemporaryDirectory() as path,
        opening.open_job(folder := Folder(Path(path)), given, print) as opened,
    ):
        now = 1e9
        epoch = opening.begin_epoch(folder, print, is_restart=False)
        ring = wire(Plan(opened.settings, path, epoch, 0.0, opened.access), folder)
        store, scheduler, limiter = ring.store(), ring.scheduler(now), ring.rate_limiter("limiter-0", 0.0)
        fetchers = Fetchers(opened.settings.rules())
        writers = [ring.archive(f"writer-{number}") for number in range(FETCHERS)]
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        printed, seconds_printed = 0, seconds.copy()
        for beat in itertools.count():
            now = 1e9 + beat / 4
            send(
                [
                    (SCHEDULER, Heartbeat(number, f"fetcher-{number}", now, 0.5, 16))
                    for number in range(FETCHERS)
                ]
            )
            serve(SCHEDULER, step)
            serve("limiter-0", limiter.receive)
            for number in range(FETCHERS):
                if permits := [
                    each for bundle in boxes.pop(f"fetcher-{number}", ()) for each in pickle.loads(bundle)
                ]:
                    for outgoing in fetchers.answer(permits, writers[number]):
                        send(outgoing)
            serve_store()
            done = scheduler.progress(now).records
            if every and done >= printed + every:
                latest = (seconds - seconds_printed).items()
                costs = (f"{name} {spent / (done - printed) * 1e6:.1f} µs" for name, spent in latest)
                print(f"Up to {done:,}: {', '.join(costs)}", flush=True)
                printed, seconds_printed = done, seconds.copy()
            if done >= pages:
                break
    return done, seconds, bundles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300_000)
    parser.add_argument("--profile", choices=[SCHEDULER, STORE])
    parser.add_argument("--every", type=int, default=0, help="print the costs after each so many pages")
    parser.add_argument("--cpu", action="store_true", help="count only CPU time, and no wait for the disk")
    parser.add_argument("--call-ms", type=float, help="the cost of a Ray call, which is otherwise measured")
    arguments = parser.parse_args()
    profiles = {arguments.profile: cProfile.Profile()} if arguments.profile else {}
    timer = time.process_time if arguments.cpu else time.perf_counter
    pages, seconds, bundles = run(arguments.pages, profiles, timer, arguments.every)
    for profile in profiles.values():
        profile.print_stats("tottime")
        return
    call = cost_of_a_call() if arguments.call_ms is None else arguments.call_ms / 1e3
    print(
        f"{pages:,} pages of 5 KB and {LINKS} links on average; {machine()}\n"
        f"Ray takes {call * 1e3:.2f} ms for a bundle in and one out"
    )
    print(f"{'':12}{'own work':>12}{'Ray':>10}{'pages/s':>12}")
    for name in seconds:
        own, ray = seconds[name] / pages, bundles[name] * call / 2 / pages
        print(f"{name:12}{own * 1e6:9.1f} µs{ray * 1e6:7.1f} µs{1 / (own + ray):12,.0f}")
    together = sum(seconds[name] + bundles[name] * call / 2 for name in (STORE, SCHEDULER)) / pages
    print(f"The Store and the Scheduler together take {together * 1e6:.0f} µs a page")


if __name__ == "__main__":
    main()
