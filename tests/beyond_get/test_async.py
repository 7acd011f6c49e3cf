"""Extractors, handlers and errbacks that are written with `async def`."""

import asyncio
import time
from pathlib import Path

import pytest

from support.server import reply, tree

CODE = """
import asyncio
import fastcrawl

LOCK = asyncio.Lock()

async def start(page):
    yield "start"
    for path in ("/a", "/b", "/gone"):
        await asyncio.sleep(0)
        yield fastcrawl.Request(path, handler=detail, errback=missing)

async def detail(page):
    async with LOCK:
        await asyncio.sleep(0.05)
    return page.text

async def missing(failure):
    return [str(failure.status)]
"""
ITEMS = ["404", "a", "b", "start"]


@pytest.fixture
def site(serve):
    Path("shop.py").write_text(CODE)
    return serve({"/": reply("home"), "/a": reply("a"), "/b": reply("b")})


def values(records):
    return sorted(each for record in records for each in record.data)


def test_they_run_on_ray_and_in_an_export(site, crawl_on_ray, exported):
    assert values(crawl_on_ray(site.url, extract="shop.py:start").records()) == ITEMS
    assert sorted(row["value"] for row in exported("crawl", "--items", "--extract", "shop.py:start")) == ITEMS


def test_they_run_while_the_caller_has_a_loop(site, crawl):
    async def main():
        job = crawl(site.url, extract="shop.py:start")
        return values(job.records()), values(job.records(extract="shop.py:start"))

    assert asyncio.run(main()) == (ITEMS, ITEMS)


async def waits(page):
    yield "before"
    await asyncio.sleep(60 if page.url.endswith("/1") else 0)


def blocking():
    """After a timeout, calls run in a process that cannot import this module. It is sent a local function."""

    async def blocks(page):
        while page.url.endswith("/1"):
            time.sleep(0.01)
        return "done"

    return blocks


async def cancels_itself(page):
    if page.url.endswith("/1"):
        raise asyncio.CancelledError


async def exits(page):
    if page.url.endswith("/1"):
        raise SystemExit(1)


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (waits, "TimeoutError"),
        (blocking(), "TimeoutError"),
        (cancels_itself, "RuntimeError"),
        (exits, "SystemExit"),
    ],
)
def test_a_call_that_hangs_or_ends_badly_costs_only_its_page(serve, crawl, function, error):
    job = crawl(serve(tree(3, fanout=1)).url, extract=function, extract_timeout=0.3)
    for records in (job.records(), job.records(extract=function, extract_timeout=0.3)):
        errors = [record.extract_error and record.extract_error.partition(":")[0] for record in records]
        assert errors == [None, error, None]
