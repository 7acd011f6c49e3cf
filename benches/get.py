"""Times `fastcrawl get` beside a script with requests, and a request of a `Client` beside a Session's."""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack

import requests

import fastcrawl
from harness import nginx
from harness.measure import FASTCRAWL, machine

REQUESTS = 100


def time_commands(url: str, runs: int) -> None:
    commands = {
        "requests.get": [sys.executable, "-c", f"import requests; requests.get({url!r})"],
        "fastcrawl get": [*FASTCRAWL, "get", url],
        "with --markdown": [*FASTCRAWL, "get", url, "--markdown"],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            began = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            seconds[name].append(time.perf_counter() - began)
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name:26}{1000 * median:6.0f} ms{median / medians['requests.get']:6.2f}×")


def time_requests(url: str, runs: int) -> None:
    """Each way fetches the page `REQUESTS` times in a run, on connections that it keeps."""
    urls = [url] * REQUESTS

    async def gather(client: fastcrawl.Client) -> object:
        return await asyncio.gather(*map(client.afetch, urls))

    with ExitStack() as stack:
        session = stack.enter_context(requests.Session())
        session.trust_env = False
        ways: dict[str, Callable[[], object]] = {"requests.Session": lambda: list(map(session.get, urls))}
        for transport in ("requests", "native"):
            client = stack.enter_context(fastcrawl.Client(rate="inf", transport=transport))
            ways[f"Client.fetch, {transport}"] = lambda client=client: list(map(client.fetch, urls))
            ways[f"gather of afetch, {transport}"] = lambda client=client: asyncio.run(gather(client))
        measured: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
        for _ in range(runs):
            for name, way in ways.items():
                began, cpu_before = time.perf_counter(), time.process_time()
                way()
                measured[name].append((time.perf_counter() - began, time.process_time() - cpu_before))
    for name, pairs in measured.items():
        wall, cpu = (1000 * statistics.median(each) / REQUESTS for each in zip(*pairs, strict=True))
        print(f"{name:26}{wall:6.2f} ms a request, {cpu:.2f} ms of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="of each, in turns; medians are shown")
    arguments = parser.parse_args()
    print(machine())
    with nginx.serving({"127.0.0.2": nginx.PYTHON}) as server:
        time_commands(server.seeds[0], arguments.runs)
        time_requests(server.seeds[0], arguments.runs)


if __name__ == "__main__":
    main()
