"""Checks the folder of SQLite's manual with `fastcrawl check` and with lychee, and compares what they find.

It needs Debian's sqlite3-doc, and lychee from conda-forge.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections import Counter
from urllib.parse import unquote

from harness.measure import FASTCRAWL, machine

MANUAL = "/usr/share/doc/sqlite3"

Link = tuple[str, str]
"""A page, and a target of it that is broken."""


def ours(output: str) -> set[Link]:
    return {
        (source["page"], each["target"])
        for each in json.loads(output)["broken"]
        for source in each["sources"]
    }


def theirs(output: str) -> set[Link]:
    """lychee keeps the query, and the fragment of a file that is missing."""
    links = set()
    for page, errors in json.loads(output)["error_map"].items():
        for error in errors:
            url, _, fragment = error["url"].removeprefix("file://").partition("#")
            is_anchor = "fragment" in error["status"]["text"]
            links.add((page, unquote(url.partition("?")[0]) + (f"#{fragment}" if is_anchor else "")))
    return links


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lychee", default="lychee", help="the program")
    parser.add_argument("--runs", type=int, default=7, help="of each, in turns; medians are shown")
    arguments = parser.parse_args()
    flags = ["--offline", "--format", "json"]
    commands = {
        "fastcrawl": [*FASTCRAWL, "check", MANUAL, "--quiet", *flags],
        "lychee": [
            arguments.lychee,
            "--include-fragments",
            "--root-dir",
            MANUAL,
            *flags,
            f"{MANUAL}/**/*.html",
        ],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    outputs = {}
    for _ in range(arguments.runs):
        for name, command in commands.items():
            began = time.perf_counter()
            outputs[name] = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
            seconds[name].append(time.perf_counter() - began)
    found = {"fastcrawl": ours(outputs["fastcrawl"]), "lychee": theirs(outputs["lychee"])}
    shared = found["fastcrawl"] & found["lychee"]
    anchors = sum("#" in target for _, target in shared)
    print(machine())
    print(f"Both find {len(shared):,} broken links, {anchors:,} of them anchors.")
    for name, links in found.items():
        median = statistics.median(seconds[name])
        print(
            f"{name:10}{median:6.2f} s{median / statistics.median(seconds['lychee']):6.2f}×, and alone finds:"
        )
        for target, pages in Counter(target for _, target in links - shared).most_common():
            print(f"  {target.removeprefix(MANUAL)}, on {pages} pages")


if __name__ == "__main__":
    main()
