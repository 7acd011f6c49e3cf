"""How long Chromium takes to show each view of a report, from a new browser and from disk."""

import argparse
import statistics
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from fastcrawl._render.installation import find_browser
from harness.measure import machine

VIEWS = ("overview", "pages", "pages?sort=title", "findings", "structure")
SHOWN = "body[aria-busy=false]"
NEXT_FRAME = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def open_view(address: str) -> tuple[float, str | None]:
    """The seconds until the whole file is read and the view is drawn, and its first link to a page's view."""
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_browser(None)) as browser,
    ):
        tab = browser.new_page()
        started = time.perf_counter()
        tab.goto(address)
        tab.wait_for_selector(SHOWN)
        tab.evaluate(NEXT_FRAME)
        seconds = time.perf_counter() - started
        link = tab.query_selector(".current a[href^='#page?']")
        return seconds, link and link.get_attribute("href")


def measure(name: str, address: str, runs: int) -> str | None:
    times, links = zip(*(open_view(address) for _ in range(runs)), strict=True)
    print(f"{name:20}{statistics.median(times):6.2f} s  (at most {max(times):.2f} s)", flush=True)
    return links[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path, help="a file that `fastcrawl report` has written")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    file = options.report.resolve().as_uri()
    print(machine())
    print(f"{options.report.stat().st_size / 1e6:.1f} MB")
    links = {view: measure(view, f"{file}#{view}", options.runs) for view in VIEWS}
    measure("one page", f"{file}{links['pages']}", options.runs)


if __name__ == "__main__":
    main()
