"""Kills one crawl again and again with SIGKILL, and counts what is lost, stored twice and fetched again."""

import argparse
import compileall
import contextlib
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from pathlib import Path

import psutil
from warcio.archiveiterator import ArchiveIterator

import fastcrawl
from harness import synthetic
from harness.measure import FASTCRAWL, machine

SITES, WORKERS, LATENCY = 4, 16, 0.05
PAGES_FOR_A_KILL = 250
PATIENCE = 400
NOTICED_AFTER = 0.5
"""Processes take a moment to notice a death, and what they send meanwhile belongs to that kill."""
START_SECONDS = {"embedded": 0.5, "ray": 2.0}
ACTORS = ["ray::Fetcher", "ray::Scheduler", "ray::Store", "ray::RateLimiter"]
VICTIMS = {
    "embedded": ["everything"] * 5 + ["the command"] * 2 + ["the engine"],
    "ray": ["everything"] * 4 + ["the command", "the engine", *ACTORS],
}


def kill(
    command: "subprocess.Popen[bytes]",
    victim: str,
    chance: random.Random,
    spares: Collection[psutil.Process] = (),
) -> str:
    """Kills a victim, and returns what was killed: everything, if the victim does not exist yet."""
    root = psutil.Process(command.pid)
    family = [process for process in (root, *root.children(recursive=True)) if process not in spares]
    named = [child for child in root.children() if victim == "the engine"]
    for process in family:
        with contextlib.suppress(psutil.Error):
            named += [process] * (victim in " ".join(process.cmdline()[:3]))
    chosen = [root] if victim == "the command" else [chance.choice(named)] if named else family
    for process in chosen:
        with contextlib.suppress(psutil.Error):
            process.kill()
    if root in chosen:
        command.wait()
    return "everything" if chosen is family else victim


def refetched(hits: list[synthetic.Hit], kills: list[float]) -> list[tuple[int, int]]:
    """For each kill, the requests that it wasted, and its allowance: those in flight and a second's work."""
    last = {hit[:2]: hit for hit in hits}
    wasted = [hit for hit in hits if last[hit[:2]] is not hit and hit.target != "/robots.txt"]
    blame = Counter(
        next((moment for moment in kills if hit.arrived < moment + NOTICED_AFTER), None) for hit in wasted
    )
    seconds_work = max(Counter(int(hit.ended) for hit in hits).values())
    assert None not in blame, "a page was fetched twice with no kill to explain it"
    return [(blame[moment], WORKERS + seconds_work) for moment in kills]


def check_archive(job: Path) -> tuple[int, Counter[str]]:
    """Runs `warcio check`. Gives the number of WARC files, and how often each URL has a response in them."""
    paths = sorted(Path(job, "warc").iterdir())
    subprocess.run([Path(sys.executable).with_name("warcio"), "check", *paths], check=True)
    urls: Counter[str] = Counter()
    for path in paths:
        with path.open("rb") as file:
            responses = (each for each in ArchiveIterator(file) if each.rec_type in ("response", "revisit"))
            urls.update(each.rec_headers["WARC-Target-URI"] for each in responses)
    return len(paths), urls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--transport", choices=["requests", "native"], default="requests")
    parser.add_argument("--engine", choices=VICTIMS, default="ray")
    arguments = parser.parse_args()
    compileall.compile_dir(Path(fastcrawl.__file__).parent, quiet=1)
    chance, pages = random.Random(arguments.seed), arguments.kills * PAGES_FOR_A_KILL // SITES
    hits: list[synthetic.Hit] = []
    kills: dict[float, str] = {}
    with (
        synthetic.serving(synthetic.Shape(pages, latency=LATENCY)) as web,
        tempfile.TemporaryDirectory() as folder,
    ):
        job = Path(folder, "crawl")
        options = (
            f"--workers {WORKERS} --rate inf --per-domain 4 --checkpoint-every 0.3s --limiters 1 --quiet"
        )
        options += f" --transport {arguments.transport} --engine {arguments.engine}"
        run = [*FASTCRAWL, "run", *map(web.url, range(SITES)), "--job", str(job), *options.split()]
        command = subprocess.Popen(run, stderr=subprocess.DEVNULL)
        while len(kills) < arguments.kills:
            # One kill in five falls into start-up or recovery; the others wait until pages flow again.
            began, waits = time.monotonic(), chance.random() < 0.8
            time.sleep(0.1)
            while (
                waits and command.poll() is None and not (hits and hits[-1].arrived > began + NOTICED_AFTER)
            ):
                if time.monotonic() > began + PATIENCE:
                    kill(command, "everything", chance)
                    sys.exit(f"The crawl stood still for {PATIENCE} seconds after {len(kills)} kills.")
                time.sleep(0.05)
                hits += web.new_hits()
            time.sleep(chance.uniform(0, 0.4 if waits else START_SECONDS[arguments.engine]))
            if command.poll() == 0:
                sys.exit(f"The crawl finished after {len(kills)} kills.")
            if command.poll() is None:
                victim = chance.choice(VICTIMS[arguments.engine])
                if arguments.engine == "embedded" and list(kills.values())[-1:] == ["the engine"]:
                    # The run has moved to Ray, and a new command is embedded again.
                    victim = "everything"
                kills[time.monotonic()] = kill(command, victim, chance)
                print(f"{len(kills)} kills, {len(hits):,} requests", end="\r", file=sys.stderr)
            if command.poll() is not None:
                command = subprocess.Popen(run, stderr=subprocess.DEVNULL)
        if command.wait() != 0:
            subprocess.run(run, check=True)
        hits += web.new_hits()
        records = list(fastcrawl.Job(job).records())
        stored = Counter(record.url for record in records if record.status == 200)
        failures = Counter(record.error or record.status for record in records if record.status != 200)
        lost = {web.url(site, page) for site in range(SITES) for page in range(pages)} - stored.keys()
        files, archived = check_archive(job)
        kept = shutil.move(job, tempfile.mkdtemp()) if lost else None
    costs = refetched(hits, list(kills))
    print(f"{SITES * pages:,} pages, {len(kills)} kills, {arguments.engine}; {machine()}")
    print(
        "Killed: " + ", ".join(f"{victim} {count}" for victim, count in Counter(kills.values()).most_common())
    )
    print(f"Pages lost: {len(lost)}. Stored twice: {stored.total() - len(stored)}.")
    print(
        f"{files} WARC files pass `warcio check`. "
        f"Pages missing from them: {len(stored.keys() - archived.keys())}. "
        f"Archived twice: {archived.total() - len(archived)}."
    )
    if lost:
        print(f"Of those, with a record of failure: {dict(failures)}. For example {min(lost)}")
        print(f"The job is kept in {kept}")
    worst, mean = max(costs)[0], sum(cost for cost, _ in costs) / len(costs)
    print(f"Fetched again for a kill: {mean:.0f} on average, at most {worst}.")
    print(f"In flight plus a second's work: {costs[0][1]}.")
    sys.exit(bool(lost) or stored.total() > len(stored) or archived != stored or worst > costs[0][1])


if __name__ == "__main__":
    main()
