"""Runs crawlers in turns against one server, and checks in its log that they fetched the same pages."""

import compileall
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import fastcrawl
from harness.measure import FASTCRAWL, machine, measure
from harness.nginx import Nginx

PEERS = Path(__file__).parents[1] / "peers"
TRANSPORTS = ("requests", "native")
OURS = {"requests": "Ray, requests", "native": "Ray, native", "embedded": "embedded, native"}
"""The engine and the transport of each way to run fastcrawl."""
_BUILT = PEERS.parents[1] / "target" / "peers"
_WGET_SAW_A_404 = 8
_INCOMPLETE = 3
"""A few of the real pages are login forms, for which fastcrawl gives this status."""


class Result(NamedTuple):
    pages: float
    seconds: float
    steady: float
    """Pages a second between the first and the last tenth of them."""
    cpu_ms: float
    """For each page, of the whole process."""
    megabytes: float


def ours(*options: str) -> dict[str, list[str]]:
    return {name: [*FASTCRAWL, "run", "--quiet", "--transport", name, *options] for name in TRANSPORTS}


_FLAT_OUT = ("--workers", "64", "--rate", "inf")
CRAWLERS = ours(*_FLAT_OUT) | {
    "embedded": ours(*_FLAT_OUT, "--engine", "embedded")["native"],
    "Scrapy": [sys.executable, str(PEERS / "scrapy_crawl.py")],
    "Crawlee": [sys.executable, str(PEERS / "crawlee_crawl.py")],
    "spider": [str(_BUILT / "release" / "spider_crawl")],
    "wget2": ["wget2", "-q", "-r", "-l", "inf", "--max-threads=8", "--ignore-tags=img,link,script,object"],
}


def build_spider() -> None:
    build = ["cargo", "build", "--quiet", "--release", "--locked", "--target-dir", str(_BUILT)]
    subprocess.run(build, cwd=PEERS / "spider", check=True)


def race(
    server: Nginx, commands: Mapping[str, Sequence[str]], seeds: Sequence[str], runs: int
) -> dict[str, Result]:
    """Each crawler's medians."""
    # As an installation does, and as the peers' have.
    compileall.compile_dir(Path(fastcrawl.__file__).parent, quiet=1)
    results: defaultdict[str, list[Result]] = defaultdict(list)
    expected: set[str] = set()
    for name in list(commands) * runs:
        with tempfile.TemporaryDirectory() as folder:
            cost = measure(
                [*commands[name], *seeds], folder, (0, _WGET_SAW_A_404 if name == "wget2" else _INCOMPLETE)
            )
        requests = server.take_hits()
        hits = [hit for hit in requests if hit.is_page]
        pages = {hit.url for hit in hits}
        expected = expected or pages
        if pages != expected:
            sys.exit(
                f"{name} and the first run differ in {len(pages ^ expected)}: {sorted(pages ^ expected)[:5]}"
            )
        steady, cpu_ms = steady_rate([hit.at for hit in hits]), 1000 * cost.cpu_seconds / len(pages)
        results[name].append(Result(len(pages), cost.seconds, steady, cpu_ms, cost.megabytes))
        figures = f"{cost.seconds:.1f} s, {steady:,.0f} pages/s, {cpu_ms:.2f} ms"
        print(f"{name}: {figures}, {len(requests) - len(pages)} other requests", file=sys.stderr)
    return {name: Result(*map(statistics.median, zip(*each, strict=True))) for name, each in results.items()}


def steady_rate(times: list[float]) -> float:
    first, last = len(times) // 10, len(times) * 9 // 10
    return (last - first) / max(times[last] - times[first], 1e-3)


def print_table(results: Mapping[str, Result], runs: int) -> None:
    print(f"{next(iter(results.values())).pages:,.0f} pages; medians of {runs}; {machine()}\n")
    print(f"{'whole process':>28}  steady pages/s  CPU per page    memory")
    for name, (_, seconds, steady, cpu_ms, megabytes) in results.items():
        print(f"{name:14}{seconds:12.1f} s{steady:16,.0f}{cpu_ms:11.2f} ms{megabytes:7.0f} MB")
    print()


def print_ratios(results: Mapping[str, Result]) -> None:
    for name, own in ((name, results[name]) for name in OURS if name in results):
        for peer, other in ((peer, results[peer]) for peer in results if peer not in OURS):
            print(
                f"{OURS[name]} against {peer}: {own.seconds / other.seconds:.2f}× the time, "
                f"{own.steady / other.steady:.2f}× the steady rate, {own.cpu_ms / other.cpu_ms:.2f}× the CPU"
            )
