"""Crawls Debian's PostgreSQL and Python manuals on ten loopback hosts, beside four peers."""

import argparse
import subprocess
import sys
from pathlib import Path

from harness import nginx
from harness.race import PEERS, TRANSPORTS, Result, ours, print_table, race

BUILT = PEERS.parents[1] / "target" / "peers"
COMMANDS = ours("--workers", "64", "--rate", "inf") | {
    "Scrapy": [sys.executable, str(PEERS / "scrapy_crawl.py")],
    "Crawlee": [sys.executable, str(PEERS / "crawlee_crawl.py")],
    "spider": [str(BUILT / "release" / "spider_crawl")],
    "wget2": ["wget2", "-q", "-r", "-l", "inf", "--max-threads=8", "--ignore-tags=img,link,script,object"],
}


def draw(results: dict[str, Result], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.family": "sans-serif"})
    names = sorted(results, key=lambda name: -results[name].seconds)
    labels = [f"fastcrawl, {name}" if name in TRANSPORTS else name for name in names]
    colours = ["#c2410c" if name in TRANSPORTS else "#94a3b8" for name in names]
    figure, axes = plt.subplots(1, 3, figsize=(10, 2.6), sharey=True, layout="constrained")
    panels = (
        ("seconds", "Seconds (less is better)", "{:,.1f}"),
        ("steady", "Steady pages/s (more is better)", "{:,.0f}"),
        ("megabytes", "Memory in MB (less is better)", "{:,.0f}"),
    )
    for axis, (field, title, form) in zip(axes, panels, strict=True):
        bars = axis.barh(labels, [getattr(results[name], field) for name in names], color=colours)
        axis.bar_label(bars, fmt=form, padding=3)
        axis.set(xticks=[], xmargin=0.2)
        axis.set_title(title, loc="left", fontsize=10)
        axis.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3, help="of each crawler, in turns; medians are shown")
    parser.add_argument("--only", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    parser.add_argument("--chart", type=Path, help="an SVG file to draw")
    arguments = parser.parse_args()
    if "spider" in arguments.only:
        build = ["cargo", "build", "--quiet", "--release", "--locked", "--target-dir", str(BUILT)]
        subprocess.run(build, cwd=PEERS / "spider", check=True)
    with nginx.serving(nginx.ten_hosts()) as server:
        results = race(
            server, {name: COMMANDS[name] for name in arguments.only}, server.seeds, arguments.runs
        )
    print_table(results, arguments.runs)
    for name, own in ((name, results[name]) for name in TRANSPORTS if name in results):
        for peer, other in ((peer, results[peer]) for peer in results if peer not in TRANSPORTS):
            print(
                f"{name} against {peer}: {other.seconds / own.seconds:.2f}× as fast in all, "
                f"{own.steady / other.steady:.2f}× steady, {own.cpu_ms / other.cpu_ms:.2f}× the CPU"
            )
    if arguments.chart:
        draw(results, arguments.chart)


if __name__ == "__main__":
    main()
