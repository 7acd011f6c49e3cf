"""The examples of docs/api.md, run in order, with the demo's shop standing in for shop.example."""

import dataclasses
import functools
import logging
import re

import pytest

import fastcrawl
from fastcrawl._demo.server import serving
from support.shared import ROOT

TEXT = (ROOT / "docs" / "api.md").read_text()


@pytest.fixture
def logger():
    """Takes back the level and the handler that the example of logging sets."""
    logger = logging.getLogger("fastcrawl")
    level, handlers = logger.level, set(logger.handlers)
    yield logger
    logger.setLevel(level)
    for handler in set(logger.handlers) - handlers:
        if isinstance(handler, logging.FileHandler):
            logger.removeHandler(handler)
            handler.close()


@pytest.mark.usefixtures("crawl", "logger")
def test_the_examples(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr(fastcrawl, "crawl", functools.partial(fastcrawl.crawl, rate="inf", fetchers=1))
    names = {}
    with serving() as url:
        for code in re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL):
            exec(code.replace("https://shop.example/", url), names)
    names["test_a_shelf_leads_to_its_books"]()
    names["test_a_book_keeps_its_shelf"]()
    printed = capsys.readouterr().out
    assert printed.startswith("20 max_pages\n")
    assert re.search(r"/book/\S+ \$\d+\.\d\d$", printed, re.MULTILINE)
    assert names["changed"] == []
    assert [book["found_on"] for book in names["books"]] == [url] * 4
    assert fastcrawl.Job("shop").status().fetched == 30
    assert "checkpoint" in (tmp_path / "crawl.log").read_text()


def test_every_public_name_and_status_field_is_described():
    names = [*fastcrawl.__all__, *(field.name for field in dataclasses.fields(fastcrawl.Status))]
    assert [name for name in names if not re.search(rf"`{name}[`(]", TEXT)] == []
