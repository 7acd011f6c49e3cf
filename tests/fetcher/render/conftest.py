import functools

import pytest

import fastcrawl
from fastcrawl._fetcher.render.installation import find_browser
from support.shared import require


@pytest.fixture(autouse=True)
def browser():
    try:
        return find_browser(None)
    except fastcrawl.UsageError:
        return require(False, "chromium-headless-shell")


@pytest.fixture
def render(crawl):
    return functools.partial(crawl, render="always")
