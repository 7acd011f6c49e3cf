"""A crawl of ten pages, beside a script that only starts Ray and five actors, and shuts down."""

import argparse
import statistics
import sys
import tempfile

from harness import synthetic
from harness.measure import FASTCRAWL, machine, measure
from harness.race import PEERS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="of each, in turns; medians are shown")
    runs = parser.parse_args().runs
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
    print(f"Medians of {runs}; {machine()}\n")
    for name, median in (
        medians := {name: statistics.median(each) for name, each in seconds.items()}
    ).items():
        print(f"{name:14}{median:6.2f} s{median / medians['bare Ray']:7.2f}×")


if __name__ == "__main__":
    main()
