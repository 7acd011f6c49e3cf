"""What starting and waiting cost: a tiny crawl, a huge list of seeds, many subdomains, and an idle crawl."""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from harness import synthetic
from harness.measure import FASTCRAWL, machine, measure
from harness.race import PEERS


def ten_pages(runs: int) -> None:
    """Beside a script that only starts Ray and five actors, and shuts down."""
    with synthetic.serving(synthetic.Shape(pages=10)) as web:
        crawl = [*FASTCRAWL, "run", "--quiet", web.url(0)]
        commands = {
            "bare Ray": [sys.executable, str(PEERS / "bare_ray.py")],
            "--rate inf": [*crawl, "--rate", "inf"],
            "default rate": crawl,
        }
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        for name in list(commands) * runs:
            with tempfile.TemporaryDirectory() as folder:
                seconds[name].append(measure(commands[name], folder).seconds)
            # With robots.txt.
            if len(web.new_hits()) != (0 if name == "bare Ray" else 11):
                sys.exit(f"{name} did not make the requests that it should")
    medians = {name: statistics.median(each) for name, each in seconds.items()}
    for name, median in medians.items():
        print(f"{name:14}{median:6.2f} s{median / medians['bare Ray']:7.2f}×")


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
    with synthetic.serving(synthetic.Shape()) as web, _folder_with(map(web.url, range(count))) as folder:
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


def idle(runs: int, seconds: float = 20.0) -> None:
    """Five sites that each get one request a minute."""
    with (
        synthetic.serving(synthetic.Shape(pages=100)) as web,
        _folder_with(map(web.url, range(5))) as folder,
        _crawling(folder, "--rate", "0.0167", "--burst", "1") as command,
    ):
        time.sleep(10)
        processes = [command, *command.children(recursive=True)]
        shares = []
        for _ in range(runs):
            before = sum(map(_cpu_seconds, processes))
            time.sleep(seconds)
            shares.append((sum(map(_cpu_seconds, processes)) - before) / seconds)
    print(f"A waiting crawl uses {statistics.median(shares):.1%} of a core, in {len(processes)} processes")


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
    print(f"Medians of {arguments.runs}; {machine()}")
    for name in arguments.trials:
        trials[name](arguments.runs)


if __name__ == "__main__":
    main()
