"""Mirrors two manuals with fastcrawl and with wget, and opens fastcrawl's pages from disk in a browser.

It needs Debian's python3.11-doc, apache2-doc, nginx-light, wget and chromium-headless-shell.
"""

import argparse
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from playwright.sync_api import Request, sync_playwright

from fastcrawl._render.installation import find_browser
from harness import nginx
from harness.measure import FASTCRAWL, machine

MANUALS = {"python": nginx.PYTHON, "apache": Path("/usr/share/doc/apache2-doc/manual")}


def pages_in(site: Path) -> set[str]:
    return {str(path.relative_to(site)) for path in site.rglob("*.html")}


def failed_requests(site: Path, pages: list[str]) -> Counter[str]:
    failed: Counter[str] = Counter()

    def note(request: Request) -> None:
        # Going to the next page aborts the meta refresh of the one before.
        if request.failure != "net::ERR_ABORTED":
            failed[request.url] += 1

    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=find_browser(None)).new_page()
        tab.on("requestfailed", note)
        for page in pages:
            tab.goto((site / page).as_uri())
    return failed


def compare(name: str, every: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        with nginx.serving({"127.0.0.2": MANUALS[name]}) as server:
            run = [*FASTCRAWL, "run", *server.seeds, "--assets", "--files", "--rate", "inf", "--quiet"]
            subprocess.run(run, cwd=folder, check=True)
            wget = ["wget", "-qmkpE", "--no-check-certificate", "-P", "wget", *server.seeds]
            subprocess.run(wget, cwd=folder, check=False)
        subprocess.run([*FASTCRAWL, "export", "--format", "mirror", "-o", "mirror"], cwd=folder, check=True)
        [site], [peers] = Path(folder, "mirror").iterdir(), Path(folder, "wget").iterdir()
        ours, theirs = pages_in(site), pages_in(peers)
        # wget names a page after the URL that it asked for, so a.html for /a that redirects to /a/.
        missing = sorted(
            page for page in theirs - ours if f"{page.removesuffix('.html')}/index.html" not in ours
        )
        print(f"{name}: {len(ours):,} pages against wget's {len(theirs):,}; missing: {missing}")
        opened = sorted(ours)[::every]
        failed = failed_requests(site, opened)
        local = {url: count for url, count in failed.items() if url.startswith("file:")}
        print(f"  {len(opened):,} opened; failed local requests: {local}")
        print(f"  failed requests to the web: {sorted(failed.keys() - local)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=MANUALS, default=list(MANUALS))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="open only every Nth page")
    arguments = parser.parse_args()
    for name in arguments.only:
        compare(name, arguments.every)
    print(machine())


if __name__ == "__main__":
    main()
