"""Renders a site of which a tenth is built by scripts: auto against always, and always against Crawlee.

It needs Debian's chromium-headless-shell, node-react-dom, nginx-light and postgresql-doc-15.
"""

import argparse
import contextlib
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

import fastcrawl
from fastcrawl._render.installation import find_browser
from harness import mixed_site
from harness.measure import FASTCRAWL, machine, measure, memory_of
from harness.race import PEERS
from kills import VICTIMS, check_archive, kill

TABS = 4
RUN = [
    *FASTCRAWL,
    "run",
    "--quiet",
    "--rate",
    "inf",
    "--per-domain",
    "8",
    "--fetchers",
    "2",
    "--tabs",
    str(TABS // 2),
]


def race(pages: int) -> None:
    commands = {
        "auto": [*RUN, "--render", "auto"],
        "always": [*RUN, "--render", "always"],
        "Crawlee": [sys.executable, str(PEERS / "crawlee_render.py"), find_browser(None), str(TABS)],
    }
    costs, texts = {}, {}
    with mixed_site.serving(pages) as server:
        for name, command in commands.items():
            with tempfile.TemporaryDirectory() as folder:
                cost = costs[name] = measure([*command, *server.seeds], folder)
                texts[name], rendered = _texts_in(Path(folder))
            print(
                f"{name:8}{cost.seconds:6.1f} s{cost.cpu_seconds:7.1f} s of CPU{cost.megabytes:6.0f} MB, "
                f"{len(texts[name])} pages, {rendered} rendered, {len(server.take_hits())} requests"
            )
    if len(texts["always"]) != pages or any(each != texts["always"] for each in texts.values()):
        sys.exit("They did not all find the same pages with the same text.")
    print(f"auto against always: {costs['auto'].cpu_seconds / costs['always'].cpu_seconds:.2f}× the CPU")
    print(f"always against Crawlee: {costs['always'].seconds / costs['Crawlee'].seconds:.2f}× the time")


def _texts_in(folder: Path) -> tuple[dict[str, str], int]:
    """The main text of each page by its URL, and the number of pages that were rendered."""
    if (folder / "crawl").exists():
        records = list(fastcrawl.Job(folder / "crawl").records(extract=lambda page: page.content.text))
        return {record.url: record.data for record in records}, sum(record.rendered for record in records)
    rows = list(map(json.loads, (folder / "pages.jsonl").read_text().splitlines()))
    return {row["url"]: fastcrawl.read(row["html"], row["url"]).text for row in rows}, len(rows)


def kills(count: int) -> None:
    chance, pages = random.Random(1), 30 * count
    browsers: set[psutil.Process] = set()
    with mixed_site.serving(pages) as server, tempfile.TemporaryDirectory() as folder:
        run = [*RUN, "--render", "always", "--job", folder, *server.seeds]
        command = subprocess.Popen(run, stderr=subprocess.DEVNULL)
        victims: Counter[str] = Counter()
        while victims.total() < count and command.poll() != 0:
            while command.poll() is None and not any(".js" in hit.url for hit in server.take_hits()):
                pass
            time.sleep(chance.uniform(0, 0.7))
            browsers |= _browsers_of(command)
            victims[kill(command, chance.choice(VICTIMS["ray"]), chance, spares=browsers)] += 1
            if command.poll() is not None:
                command = subprocess.Popen(run, stderr=subprocess.DEVNULL)
        if command.wait() != 0:
            subprocess.run(run, check=True)
        rendered = {record.url for record in fastcrawl.Job(folder).records() if record.rendered}
        _, archived = check_archive(Path(folder))
    _, alive = psutil.wait_procs(browsers, timeout=5)
    left = [process for process in alive if process.status() != psutil.STATUS_ZOMBIE]
    print(f"{victims.total()} kills, none of a browser: {dict(victims)}")
    print(
        f"Of {pages} pages, {pages - len(rendered)} are lost; "
        f"{archived.total() - len(archived)} responses are archived twice."
    )
    print(f"Of {len(browsers)} browser processes, {len(left)} are left.")


def _browsers_of(command: "subprocess.Popen[bytes]") -> set[psutil.Process]:
    found = set()
    for process in psutil.Process(command.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "--headless" in " ".join(process.cmdline()) or process.name().startswith("chrom"):
                found.add(process)
    return found


def memory(pages: int) -> None:
    peaks = {pages // 10: 0, pages: 0}
    with mixed_site.serving(pages) as server, tempfile.TemporaryDirectory() as folder:
        command = subprocess.Popen([*RUN, "--render", "always", "--job", folder, *server.seeds])
        requested = 0
        while command.poll() is None:
            time.sleep(1)
            requested += sum(hit.is_page for hit in server.take_hits())
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(command.pid)
                used = sum(map(memory_of, [root, *root.children(recursive=True)]))
                peaks |= {limit: max(peak, used) for limit, peak in peaks.items() if requested <= limit}
    print(", ".join(f"peak up to page {limit:,}: {peak / 1e6:,.0f} MB" for limit, peak in peaks.items()))


def main() -> None:
    parts = {"race": lambda: race(500), "kills": lambda: kills(20), "memory": lambda: memory(2000)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        parts[name]()
    print(machine())


if __name__ == "__main__":
    main()
