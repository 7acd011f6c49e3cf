"""An extractor that never returns costs one page."""

import json
from pathlib import Path

import pytest

from support.command import fastcrawl_in_process
from support.server import by_path, tree

EXTRACTOR = """
import re, threading, time
lock = threading.Lock()
def f(page):
    with lock:
        if page.url.endswith("/3"):
            {hang}
    return 1
"""


def assert_one_page_is_lost(job):
    records = by_path(job)
    assert "did not return within 1s" in records.pop("/3").extract_error
    assert [(record.data, record.error) for record in records.values()] == [(1, None)] * 29
    assert [(each["kind"], each["count"]) for each in job.status().problems] == [("extractor_errors", 1)]


@pytest.mark.both_transports
@pytest.mark.parametrize("hang", ["time.sleep(100)", "while True: pass"])
def test_a_call_that_waits_or_loops_is_given_up(serve, crawl, hang):
    Path("e.py").write_text(EXTRACTOR.format(hang=hang).replace("with lock", "if True"))
    assert_one_page_is_lost(crawl(serve(tree(30)).url, extract="e.py:f", extract_timeout=1))


def test_the_calls_that_wait_for_its_lock_are_not_lost(serve, crawl):
    Path("e.py").write_text(EXTRACTOR.format(hang="time.sleep(100)"))
    assert_one_page_is_lost(crawl(serve(tree(30)).url, extract="e.py:f", extract_timeout=1))


def test_a_call_that_spins_while_it_holds_the_gil_is_given_up(serve, crawl_on_ray):
    Path("e.py").write_text(EXTRACTOR.format(hang="re.match('(a+)+$', 'a' * 60 + 'b')"))
    assert_one_page_is_lost(crawl_on_ray(serve(tree(30)).url, extract="e.py:f", extract_timeout=1))


def test_an_export_gives_it_up_too(serve, crawl):
    crawl(serve(tree(5)).url)
    Path("e.py").write_text(EXTRACTOR.format(hang="re.match('(a+)+$', 'a' * 60 + 'b')"))
    lines = fastcrawl_in_process(
        "export", "--extract", "e.py:f", "--extract-timeout", "0.5"
    ).stdout.splitlines()
    assert sorted(bool(json.loads(line)["extract_error"]) for line in lines) == [False] * 4 + [True]
