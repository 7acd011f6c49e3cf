"""Times `fastcrawl get` of a local page, beside a script that fetches it with requests."""

import argparse
import statistics
import subprocess
import sys
import time

from harness import nginx
from harness.measure import FASTCRAWL, machine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=40, help="of each, in turns; medians are shown")
    arguments = parser.parse_args()
    with nginx.serving({"127.0.0.2": nginx.PYTHON}) as server:
        url = server.seeds[0]
        commands = {
            "requests.get": [sys.executable, "-c", f"import requests; requests.get({url!r})"],
            "fastcrawl get": [*FASTCRAWL, "get", url],
            "with --markdown": [*FASTCRAWL, "get", url, "--markdown"],
        }
        seconds: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(arguments.runs):
            for name, command in commands.items():
                began = time.perf_counter()
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                seconds[name].append(time.perf_counter() - began)
    print(machine())
    medians = {name: statistics.median(times) for name, times in seconds.items()}
    for name, median in medians.items():
        print(f"{name:18}{1000 * median:6.0f} ms{median / medians['requests.get']:6.2f}×")


if __name__ == "__main__":
    main()
