"""The crawl of the manuals, and the same with ten copies of each under ten paths of its host."""

import argparse
import tempfile
from pathlib import Path

from harness import nginx
from harness.race import ours, print_table, race


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each transport, in turns; medians are shown")
    parser.add_argument("--copies", type=int, nargs=2, default=[1, 10], help="in the two crawls (1 10)")
    arguments = parser.parse_args()
    runs, (few, many) = arguments.runs, arguments.copies
    commands = ours("--workers", "64", "--rate", "inf")
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        roots = {host: Path(name, host) for host in nginx.ten_hosts()}
        for host, manual in nginx.ten_hosts().items():
            roots[host].mkdir()
            for copy in range(many):
                (roots[host] / str(copy)).symlink_to(manual)
        with nginx.serving(roots) as server:
            seeds = [seed.replace("index", f"{copy}/index") for copy in range(many) for seed in server.seeds]
            small, large = (race(server, commands, some, runs) for some in (seeds[: few * len(roots)], seeds))
    for results in (small, large):
        print_table(results, runs)
    for name in commands:
        print(
            f"{name}: a page takes {small[name].steady / large[name].steady:.2f}× as long once the crawl is "
            f"under way; memory {large[name].megabytes - small[name].megabytes:+.0f} MB"
        )


if __name__ == "__main__":
    main()
