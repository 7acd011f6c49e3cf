"""How much of the allowed rate a polite crawl uses, and what stalled or paused domains cost the others."""

import argparse
import subprocess
import tempfile
from collections.abc import Mapping

from harness import synthetic
from harness.measure import FASTCRAWL, machine

RATE, WORKERS = 2.0, 64
SETTLING = 5.0
"""Seconds at the start that are not counted: the burst would flatter the figure."""


def used(domains: int, latency: float, seconds: int, troubles: Mapping[str, str] | None = None) -> float:
    """The share of their allowed requests that the domains with no trouble got, by the server's log."""
    with (
        synthetic.serving(synthetic.Shape(10**6, 8, latency, troubles)) as web,
        tempfile.TemporaryDirectory() as job,
    ):
        options = f"--workers {WORKERS} --max-time {seconds} --quiet --job"
        subprocess.run([*FASTCRAWL, "run", *map(web.url, range(domains)), *options.split(), job], check=True)
        hits = [hit for hit in web.new_hits() if hit.domain not in (troubles or {})]
    start, end = min(hit.arrived for hit in hits) + SETTLING, max(hit.arrived for hit in hits) - 1
    allowed = (domains - len(troubles or {})) * RATE * (end - start)
    return sum(start <= hit.arrived < end for hit in hits) / allowed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=45, help="of each crawl; a stalled request takes 30")
    seconds = parser.parse_args().seconds
    print(f"Default politeness, {WORKERS} workers; {machine()}\n\nShare of the allowed rate that is used")
    for domains, latency in ((1, 0.3), (80, 0.3), (200, 0.01), (200, 0.1)):
        share = used(domains, latency, seconds)
        print(f"  {domains:3} domains that answer in {1000 * latency:3.0f} ms {share:7.1%}", flush=True)
    print("\nThe last crawl again, with trouble at 20 of its domains")
    for trouble in ("stall", "pause"):
        troubled = used(200, 0.1, seconds, {synthetic.address(site): trouble for site in range(0, 200, 10)})
        print(
            f"  20 {trouble}: the other 180 get {troubled:.1%}, {1 - troubled / share:.1%} less", flush=True
        )


if __name__ == "__main__":
    main()
