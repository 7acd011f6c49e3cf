"""What starting and waiting cost: a tiny crawl, a huge list of seeds, many subdomains, and an idle crawl."""

import argparse
import compileall
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

import fastcrawl
from harness import synthetic
from harness.measure import FASTCRAWL, Cost, machine, measure
from harness.race import PEERS

PEER, BARE_RAY = "requests.get", "bare Ray"
MAX_TIMES_PEER, MAX_MEGABYTES, MAX_WAITING_SHARE = 4, 90, 0.005
"""The targets of a crawl with the default engine."""


def ten_pages(runs: int) -> None:
    """Times a crawl of ten pages beside one `requests.get` from a new Python, and measures its memory."""
    with synthetic.serving(synthetic.Shape(pages=10)) as web:
        crawl = [*FASTCRAWL, "run", "--quiet", web.url(0)]
        from_python = f"import fastcrawl; fastcrawl.crawl({web.url(0)!r}, rate='inf', quiet=True)"
        commands = {
            PEER: [sys.executable, "-c", f"import requests; requests.get({web.url(0)!r})"],
            "--rate inf": [*crawl, "--rate", "inf"],
            "from Python": [sys.executable, "-c", from_python],
            "default rate": crawl,
            "--engine ray": [*crawl, "--rate", "inf", "--engine", "ray"],
            BARE_RAY: [sys.executable, str(PEERS / "bare_ray.py")],
        }

        def run(name: str, sample_every: float) -> Cost:
            with tempfile.TemporaryDirectory() as folder:
                cost = measure(commands[name], folder, sample_every=sample_every)
            # A crawl also requests robots.txt.
            if len(web.new_hits()) != {PEER: 1, BARE_RAY: 0}.get(name, 11):
                sys.exit(f"{name} did not make the requests that it should")
            return cost

        costs: dict[str, list[Cost]] = {name: [] for name in commands}
        for name in list(commands) * runs:
            costs[name].append(run(name, sample_every=60))
        # Sampling the memory takes time, so it has runs of its own.
        megabytes = {name: run(name, sample_every=0.01).megabytes for name in commands}
    seconds = {name: statistics.median(cost.seconds for cost in each) for name, each in costs.items()}
    print(f"{'Ten pages':14}{'time':>8}{'× peer':>8}{'CPU':>9}{'memory':>9}{'× peer':>8}")
    for name, each in costs.items():
        cpu_seconds = statistics.median(cost.cpu_seconds for cost in each)
        print(
            f"{name:14}{seconds[name]:6.2f} s{seconds[name] / seconds[PEER]:8.2f}{cpu_seconds:7.2f} s"
            f"{megabytes[name]:6.0f} MB{megabytes[name] / megabytes[PEER]:8.2f}"
        )
    time_ratio = seconds["--rate inf"] / seconds[PEER] / MAX_TIMES_PEER
    print(
        f"--rate inf takes {time_ratio:.2f} of its target, {MAX_TIMES_PEER} times the peer's time,", end=" "
    )
    print(f"and {megabytes['--rate inf'] / MAX_MEGABYTES:.2f} of its target, {MAX_MEGABYTES} MB")


@contextlib.contextmanager
def _folder_with(seeds: Iterable[str]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        with open(Path(folder, "seeds.txt"), "w") as file:
            file.writelines(f"{url}\n" for url in seeds)
        yield folder


@contextlib.contextmanager
def _crawling(folder: str, *options: str) -> Iterator[psutil.Process]:
    command = [*FASTCRAWL, "run", "--seeds", "seeds.txt", "--quiet", *options]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def many_seeds(runs: int, count: int = 5_000_000) -> None:
    """Each seed is on a host of its own."""
    seconds = []
    with (
        synthetic.serving(synthetic.Shape()) as web,
        _folder_with(map(web.url, range(count))) as folder,
    ):
        for run in range(runs):
            web.new_hits()
            began = time.monotonic()
            with _crawling(folder, "--job", str(run)):
                while not (hits := web.new_hits()):
                    if time.monotonic() > began + 300:
                        sys.exit("There was no request in 300 seconds.")
                    time.sleep(0.05)
            seconds.append(hits[0].arrived - began)
    print(f"{count:,} seeds: the first request came after {statistics.median(seconds):.1f} s")


def subdomains(runs: int, count: int = 20_000) -> None:
    """The server is used as a proxy, so that the names need no DNS. Each host has one page."""
    hosts = {"domains": "www.site{}.test", "subdomains": "site{}.example.test"}
    seconds: dict[str, list[float]] = {name: [] for name in hosts}
    with synthetic.serving(synthetic.Shape()) as web:
        command = [*FASTCRAWL, "run", "--seeds", "seeds.txt", "--quiet", "--transport", "native"]
        command += ["--rate", "inf", "--per-domain", "16", "--proxy", web.url(0).removesuffix("/0")]
        for name in list(hosts) * runs:
            with _folder_with(f"http://{hosts[name].format(number)}/0" for number in range(count)) as folder:
                seconds[name].append(measure(command, folder).cpu_seconds)
            if len(web.new_hits()) != 2 * count:
                sys.exit(f"the crawl of {name} did not make the requests that it should")
    apart, together = (1000 * statistics.median(each) / count for each in seconds.values())
    print(f"CPU for each of {count:,} hosts: {apart:.2f} ms as domains, {together:.2f} ms as subdomains")


def idle(runs: int, seconds: float = 12.0) -> None:
    """Measures the CPU of a crawl of five sites that each get one request a minute, on each engine."""
    for engine in ("auto", "ray"):
        with (
            synthetic.serving(synthetic.Shape(pages=100)) as web,
            _folder_with(map(web.url, range(5))) as folder,
            _crawling(folder, "--rate", "0.0167", "--burst", "1", "--engine", engine) as command,
        ):
            time.sleep(10)
            processes = [command, *command.children(recursive=True)]
            shares = []
            for _ in range(runs):
                before = sum(map(_cpu_seconds, processes))
                time.sleep(seconds)
                shares.append((sum(map(_cpu_seconds, processes)) - before) / seconds)
        share = statistics.median(shares)
        text = f"--engine {engine}: a waiting crawl uses {share:.2%} of a core in {len(processes)} processes"
        target = f": {share / MAX_WAITING_SHARE:.2f} of its target, {MAX_WAITING_SHARE:.1%}"
        print(text + target if engine == "auto" else text, flush=True)


def _cpu_seconds(process: psutil.Process) -> float:
    """The scheduler's statistics count nanoseconds, where the usual counters count hundredths."""
    threads = Path(f"/proc/{process.pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def main() -> None:
    trials = {"ten": ten_pages, "seeds": many_seeds, "subdomains": subdomains, "idle": idle}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", nargs="+", choices=trials, default=list(trials))
    parser.add_argument("--runs", type=int, default=3, help="of each, in turns; medians are shown")
    arguments = parser.parse_args()
    # An installed package has its bytecode.
    compileall.compile_dir(Path(fastcrawl.__file__).parent, quiet=1)
    print(f"Medians of {arguments.runs}; {machine()}")
    for name in arguments.trials:
        trials[name](arguments.runs)


if __name__ == "__main__":
    main()
