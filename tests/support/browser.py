"""Opens local files in a real browser."""

import contextlib
from types import SimpleNamespace

from playwright.sync_api import sync_playwright

import fastcrawl
from fastcrawl._render.installation import find_browser
from support.shared import require


def required_browser():
    try:
        return find_browser(None)
    except fastcrawl.UsageError:
        return require(False, "chromium-headless-shell")


@contextlib.contextmanager
def opened(path):
    """Gives the tab, and the URLs of its requests that have `finished` and `failed`."""
    program = required_browser()
    requests = SimpleNamespace(finished=[], failed=[])
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        tab = browser.new_page()
        tab.on("requestfinished", lambda request: requests.finished.append(request.url))
        tab.on("requestfailed", lambda request: requests.failed.append(request.url))
        tab.goto(path.resolve().as_uri(), wait_until="networkidle")
        yield tab, requests
