"""What each page costs the head of a large cluster in CPU and network, and how many pages it can carry.

The head is real: the Scheduler, the RateLimiters, and the Store with its database on disk. So are each
Fetcher's queue, outbox and uploads, but its downloads are made up and its bucket keeps nothing. All run in
one process on a simulated clock, on which each of the head's actors has a core of its own. An actor is busy
for as long as its work really takes, and for the CPU that Ray takes here for each bundle in or out.
If the Store's row shows a whole core for each shard, the speed that results is the head's limit.
"""

import argparse
import contextlib
import cProfile
import dataclasses
import gc
import math
import pstats
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from fastcrawl._catalog import Catalog
from fastcrawl._engine.plan import Plan
from fastcrawl._engine.wiring import GC_THRESHOLD
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model import SCHEDULER, STORE
from fastcrawl._settings.sources import read_options
from harness.measure import machine
from harness.servers import running
from harness.simulated_cluster import Clock, EmptyBucket, SimulatedJob
from harness.stand_ins import Pages, cost_of_a_call

WARM_UP = 20.0
FETCHERS_PER_NODE, WORKERS_PER_NODE = 2, 128
REDIS_PORT = 16379


@contextlib.contextmanager
def opened_plan(path: Path, options: dict[str, object]) -> Iterator[Plan]:
    folder = Folder(path)
    with opening.open_job(folder, read_options(options), print) as opened:
        epoch = opening.begin_epoch(folder, print, is_restart=False)
        # The bucket is named only now, since opening a job would check that it exists.
        settings = dataclasses.replace(opened.settings, archive="s3://none", address="auto")
        with Catalog.open(folder) as catalog:
            catalog.meta.set("settings", catalog.meta.get("settings", {}) | {"archive": settings.archive})
        yield Plan(settings, str(path), epoch, -math.inf, opened.access)


def start_jobs(
    stack: contextlib.ExitStack, arguments: argparse.Namespace, clock: Clock, call_seconds: float
) -> list[SimulatedJob]:
    folder, shards = stack.enter_context(tempfile.TemporaryDirectory()), arguments.shards
    seeds = [f"http://site{number}.example/" for number in range(arguments.domains)]
    fetchers = math.ceil(FETCHERS_PER_NODE / shards)
    options = {"urls": seeds, "fetchers": fetchers, "workers": WORKERS_PER_NODE, "checkpoint_pages": "1M"}
    if shards > 1:
        command = f"redis-server --bind 127.0.0.1 --port {REDIS_PORT}"
        stack.enter_context(running(command, ("127.0.0.1", REDIS_PORT), folder))
    jobs = []
    for number in range(1, shards + 1):
        if shards > 1:
            options |= {"shard": f"{number}/{shards}", "redis": f"redis://127.0.0.1:{REDIS_PORT}"}
        plan = stack.enter_context(opened_plan(Path(folder, str(number)), options))
        pages = Pages(plan.settings.rules(), seeds)
        jobs.append(SimulatedJob(plan, arguments.nodes * fetchers, pages, clock, call_seconds))
    return jobs


def measure(jobs: list[SimulatedJob], clock: Clock, seconds: float) -> int:
    """Gives the number of pages that were committed."""
    before = sum(job.scheduler.progress(clock.now).records for job in jobs)
    EmptyBucket.objects = 0
    for job in jobs:
        job.network.bytes.clear()
        for actor in job.actors.values():
            actor.seconds.clear()
    clock.run_until(clock.now + seconds)
    return sum(job.scheduler.progress(clock.now).records for job in jobs) - before


def report(jobs: list[SimulatedJob], pages: int, seconds: float, call_seconds: float) -> None:
    rows: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for job in jobs:
        for name, actor in job.actors.items():
            rows[name.partition("-")[0]] += actor.seconds
    # The driver asks each Fetcher for its heartbeat once a second.
    fetchers = sum(name.startswith("fetcher") for job in jobs for name in job.network.receivers)
    rows["driver"]["ray"] = 2 * call_seconds * fetchers * seconds
    print(f"{pages:,} pages in {seconds:g} s, from {fetchers} Fetchers")
    print(f"{'':12}{'own work':>12}{'Ray':>10}{'cores':>8}")
    for name, spent in rows.items():
        own, ray = spent["own"] / pages * 1e6, spent["ray"] / pages * 1e6
        print(f"{name:12}{own:9.1f} µs{ray:7.1f} µs{spent.total() / seconds:8.2f}")
    bytes_in, bytes_out = (sum(job.network.bytes[way] for job in jobs) / pages for way in ("in", "out"))
    print(f"Network: {bytes_in:,.0f} bytes a page in, and {bytes_out:,.0f} out")
    print(f"Bucket: {pages / EmptyBucket.objects:,.0f} pages an object")
    print(f"The head carries {pages / seconds:,.0f} pages a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, default=100)
    parser.add_argument("--shards", type=int, default=1, help="on the one head")
    parser.add_argument("--domains", type=int, default=10_000, help="each at the default two pages a second")
    parser.add_argument("--seconds", type=float, default=40, help="to measure, on the simulated clock")
    parser.add_argument("--profile", choices=[SCHEDULER, STORE])
    arguments = parser.parse_args()
    call_seconds = cost_of_a_call() / 2
    print(f"{machine()}; Ray takes {call_seconds * 1e3:.2f} ms for a bundle")
    with contextlib.ExitStack() as stack:
        clock = Clock()
        jobs = start_jobs(stack, arguments, clock, call_seconds)
        gc.set_threshold(GC_THRESHOLD)
        clock.run_until(clock.now + WARM_UP)
        profile = cProfile.Profile()
        if arguments.profile:
            jobs[0].actors[arguments.profile].profile = profile
        pages = measure(jobs, clock, arguments.seconds)
    report(jobs, pages, arguments.seconds, call_seconds)
    if arguments.profile:
        pstats.Stats(profile).sort_stats("tottime").print_stats(30)


if __name__ == "__main__":
    main()
