"""Peak memory of whole crawls, with ten times as many queued URLs and ten times as many domains."""

import argparse
import tempfile
from collections.abc import Iterable
from pathlib import Path

import fastcrawl
from harness import synthetic
from harness.measure import FASTCRAWL, machine, measure

SITES = 1000
PAGES_FETCHED = 20_000


def crawl(label: str, seeds: Iterable[str], *options: str) -> float:
    """Gives the peak in MB, less the seen set."""
    with tempfile.TemporaryDirectory() as folder:
        with open(Path(folder, "seeds.txt"), "w") as file:
            file.writelines(f"{url}\n" for url in seeds)
        command = [*FASTCRAWL, "run", "--seeds", "seeds.txt", "--workers", "64", "--rate", "inf", "--quiet"]
        cost = measure([*command, *options], folder)
        status = fastcrawl.Job(Path(folder, "crawl")).status()
    seen = status.dedup["nbytes"] / 1e6
    print(
        f"{label:22}{status.fetched:9,} fetched{status.queued:12,} queued{cost.seconds:6.0f} s"
        f"{cost.megabytes:7.0f} MB, of which the seen set {seen:.0f}",
        flush=True,
    )
    return cost.megabytes - seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--urls", type=int, default=10_000_000, help="queued in the larger crawl; 0 skips both"
    )
    parser.add_argument("--domains", type=int, default=500_000, help="of one page each; 0 skips both")
    parser.add_argument("--finish", default="none", metavar="N", help="stop after so many of those domains")
    arguments = parser.parse_args()
    print(machine())
    with synthetic.serving(synthetic.Shape()) as web:
        if arguments.urls:
            small, large = (
                crawl(
                    f"{count:,} URLs",
                    (web.url(n % SITES, n) for n in range(count)),
                    f"--max-pages={PAGES_FETCHED}",
                )
                for count in (arguments.urls // 10, arguments.urls)
            )
            print(f"Beyond the seen set: {large - small:+.0f} MB\n")
        if arguments.domains:
            small, large = (
                crawl(f"{count:,} domains", map(web.url, range(count)), f"--max-pages={arguments.finish}")
                for count in (arguments.domains // 10, arguments.domains)
            )
            print(f"Beyond the seen set: {large - small:+.0f} MB")


if __name__ == "__main__":
    main()
