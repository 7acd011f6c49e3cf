"""Crawls the small pages of Debian's PostgreSQL and Python manuals on ten hosts, beside four peers."""

import argparse

from harness import nginx
from harness.race import CRAWLERS, build_spider, print_ratios, print_table, race


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler, in turns; medians are shown")
    parser.add_argument("--only", nargs="+", choices=CRAWLERS, default=list(CRAWLERS))
    arguments = parser.parse_args()
    if "spider" in arguments.only:
        build_spider()
    with nginx.serving(nginx.ten_hosts()) as server:
        results = race(
            server, {name: CRAWLERS[name] for name in arguments.only}, server.seeds, arguments.runs
        )
    print_table(results, arguments.runs)
    print_ratios(results)


if __name__ == "__main__":
    main()
