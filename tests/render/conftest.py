import functools

import pytest

from support.browser import required_browser


@pytest.fixture(autouse=True)
def browser():
    return required_browser()


@pytest.fixture
def render(crawl):
    return functools.partial(crawl, render="always")
