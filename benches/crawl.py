"""Crawls Debian's PostgreSQL and Python manuals on ten loopback hosts with fastcrawl, Scrapy and wget2."""

import argparse
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from harness import nginx
from harness.measure import FASTCRAWL, machine, measure

COMMANDS = {
    "fastcrawl": [*FASTCRAWL, "run", "--workers", "64", "--rate", "inf", "--quiet"],
    "scrapy": [sys.executable, str(Path(__file__).parent / "peers" / "scrapy_crawl.py")],
    "wget2": ["wget2", "-q", "-r", "-l", "inf", "--max-threads=8", "--ignore-tags=img,link,script,object"],
}
WGET_SAW_A_404 = 8


def steady_rate(times: list[float]) -> float:
    """Between the first and the last tenth of the pages, by the server's log."""
    first, last = len(times) // 10, len(times) * 9 // 10
    return (last - first) / (times[last] - times[first])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler, in turns; medians are shown")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    arguments = parser.parse_args()
    results: defaultdict[str, list[tuple[float, ...]]] = defaultdict(list)
    expected: set[str] = set()
    with nginx.serving(nginx.ten_hosts()) as server:
        for name in arguments.only * arguments.runs:
            with tempfile.TemporaryDirectory() as folder:
                statuses = (0, WGET_SAW_A_404) if name == "wget2" else (0,)
                cost = measure([*COMMANDS[name], *server.seeds], folder, statuses)
            hits = [hit for hit in server.take_hits() if hit.is_page]
            pages = {hit.url for hit in hits}
            expected = expected or pages
            if pages != expected:
                sys.exit(f"{name} and the first run differ in {sorted(pages ^ expected)[:5]}")
            rate = steady_rate([hit.at for hit in hits])
            results[name].append((cost.seconds, rate, 1000 * cost.cpu_seconds / len(pages), cost.megabytes))
            print(f"{name}: {cost.seconds:.1f} s", file=sys.stderr)
    medians = {
        name: [statistics.median(each) for each in zip(*runs, strict=True)] for name, runs in results.items()
    }
    print(f"{len(expected):,} pages; medians of {arguments.runs}; {machine()}\n")
    print(f"{'whole process':>24}  steady pages/s  CPU per page    memory  time ratio")
    for name, (seconds, rate, cpu, memory) in medians.items():
        ratio = seconds / medians[arguments.only[0]][0]
        print(f"{name:10}{seconds:12.1f} s{rate:16,.0f}{cpu:11.2f} ms{memory:7.0f} MB{ratio:11.2f}×")


if __name__ == "__main__":
    main()
