"""What an outage and dead hosts cost a crawl. Run it as root, in a namespace that has only loopback.

Each trial exits with an error unless every page of every live site is stored, with no failure.
"""

import argparse
import contextlib
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

import fastcrawl
from fastcrawl._settings.open_files import max_open_files
from harness import synthetic
from harness.measure import FASTCRAWL, machine
from harness.race import TRANSPORTS

SITES_NETWORK = "127.1.0.0/16"


@contextlib.contextmanager
def crawling(seeds: Sequence[str], options: str) -> Iterator[tuple[subprocess.Popen[bytes], Path]]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "seeds.txt").write_text("\n".join(seeds))
        command = [*FASTCRAWL, "run", "--seeds", "seeds.txt", *options.split()]
        with subprocess.Popen(command, cwd=folder) as process:
            try:
                yield process, Path(folder, "crawl")
            finally:
                process.terminate()


def check_is_whole(job: Path, pages: int) -> fastcrawl.Status:
    status = fastcrawl.Job(job).status()
    if (status.statuses, status.failed) != ({200: pages}, 0):
        sys.exit(f"expected {pages} pages and no failure, and got {status.statuses} and {status.errors}")
    return status


@contextlib.contextmanager
def dropping_connections() -> Iterator[int]:
    """Gives a port whose queue of connections is full, so that an attempt to connect gets no reply."""
    with socket.socket() as listener, socket.socket() as filler:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        listener.bind(("", 0))
        listener.listen(0)
        filler.connect(("127.0.0.1", port := listener.getsockname()[1]))
        yield port


def lost_route(transport: str, seconds: float, kind: str) -> None:
    """Five sites of 60 pages. A route of this kind takes the place of theirs in the middle of the crawl."""
    if list(psutil.net_if_addrs()) != ["lo"]:
        sys.exit("This changes the routes, so it runs only in a network namespace that has only loopback.")
    route = [kind, SITES_NETWORK, "table", "local"]
    with (
        synthetic.serving(synthetic.Shape(pages=60, latency=0.05)) as web,
        crawling(list(map(web.url, range(5))), f"--rate 5 --strict --transport {transport}") as (run, job),
    ):
        hits = 0
        deadline = time.monotonic() + 60
        while (hits := hits + len(web.new_hits())) < 100 and time.monotonic() < deadline:
            time.sleep(0.05)
        subprocess.run(["ip", "route", "add", *route], check=True)
        time.sleep(seconds)
        subprocess.run(["ip", "route", "del", *route], check=True)
        back_at = time.monotonic()
        if run.wait(120):
            sys.exit(f"the crawl exited with status {run.returncode}")
        check_is_whole(job, 300)
        later = [hit.arrived - back_at for hit in web.new_hits() if hit.arrived > back_at]
    print(f"{transport}: all 300 pages; {len(later)} came after the outage, the first in {min(later):.0f} s")


def mute_hosts(transport: str, mute: int = 6000, live: int = 200) -> None:
    """The attempts at a host outlast its turn of a minute, and there are too many to keep in memory."""
    sites = range(mute + live)
    step = len(sites) // live
    troubles = {synthetic.address(site): "mute" for site in sites if site % step}
    options = f"--workers 256 --timeout 1 --retries 2 --backoff 35 --transport {transport}"
    with (
        synthetic.serving(synthetic.Shape(pages=10, troubles=troubles)) as web,
        crawling(list(map(web.url, sites)), f"{options} --quiet") as (run, job),
    ):
        run.wait(1200)
        status = check_is_whole(job, 10 * live)
    print(f"{transport}: ended in {status.seconds:.0f} s, with {status.held['parked']:,} hosts parked")


def live_rate(transport: str, dead_share: float, live: int = 460, pages: int = 20) -> float:
    """The live pages a second, from the first to the last. Half of the dead hosts accept a connection."""
    sites = range(round(live / (1 - dead_share)))
    dead = [site for site in sites if int((site + 1) * dead_share + 1e-9) > int(site * dead_share + 1e-9)]
    shape = synthetic.Shape(pages, latency=0.1, troubles=dict.fromkeys(map(synthetic.address, dead), "mute"))
    with synthetic.serving(shape) as web, dropping_connections() as port:
        seeds = list(map(web.url, sites))
        for site in dead[::2]:
            seeds[site] = f"http://{synthetic.address(site)}:{port}/0"
        with crawling(seeds, f"--workers 16 --quiet --transport {transport}") as (run, _):
            arrivals: dict[tuple[str, str], float] = {}
            deadline = time.monotonic() + 600
            while len(arrivals) < (len(sites) - len(dead)) * (pages + 1):
                if time.monotonic() > deadline or run.poll():
                    sys.exit("the live pages did not all come")
                time.sleep(0.5)
                arrivals |= {(hit.domain, hit.target): hit.arrived for hit in web.new_hits()}
    return (len(sites) - len(dead)) * pages / (max(arrivals.values()) - min(arrivals.values()))


def dead_hosts(transport: str, runs: int) -> None:
    rates = [(live_rate(transport, 0.0), live_rate(transport, 0.08)) for _ in range(runs)]
    alone, beside = map(statistics.median, zip(*rates, strict=True))
    print(f"{transport}: {alone:.0f} pages/s with no dead hosts, {beside:.0f} with 8%: {beside / alone:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=["route", "mute", "dead"])
    parser.add_argument("--only", nargs="+", choices=TRANSPORTS, default=TRANSPORTS)
    parser.add_argument("--seconds", type=float, default=100, help="for which the route is gone")
    parser.add_argument("--route", choices=["unreachable", "blackhole"], default="unreachable")
    parser.add_argument("--runs", type=int, default=1, help="of each crawl with and without dead hosts")
    arguments = parser.parse_args()
    max_open_files()
    print(machine(), flush=True)
    for transport in arguments.only:
        if arguments.trial == "route":
            lost_route(transport, arguments.seconds, arguments.route)
        elif arguments.trial == "mute":
            mute_hosts(transport)
        else:
            dead_hosts(transport, arguments.runs)


if __name__ == "__main__":
    main()
