"""After which ends of a loop over `stream` its last record comes again."""

import asyncio
import contextlib
import gc
import itertools

import pytest

import fastcrawl
from support.server import tree

PRELUDE = """
def fail(record):
    raise KeyError

def passed_on(records):
    for record in records:
        yield record

def delegated(records):
    yield from records
"""
HANDLED = [
    "for record in records: break",
    "for record in records: return record",
    "for record in enumerate(passed_on(records)): break",
    "for record in delegated(records): break",
    "for record in records:\n try: fail(record)\n except KeyError: break",
    "for record in itertools.islice(records, 1): pass",
    "list(itertools.islice(records, 1))",
    "next(iter(records))",
    "next(record for record in records)",
    "async for record in records: break",
]
NOT_HANDLED = [
    "for record in records: raise KeyError",
    "for record in records: {}[record.url]",
    "for record in records:\n with contextlib.nullcontext(): fail(record)",
    "for record in records:\n try: fail(record)\n finally: pass",
    "for record in enumerate(passed_on(records)): fail(record)",
    "for record in delegated(records): fail(record)",
    "kept = iter(records)\nfor record in kept: fail(record)",
    "[fail(record) for record in records]",
    "list(map(fail, records))",
    "async for record in records: fail(record)",
    "async for record in records:\n asyncio.current_task().cancel()\n await asyncio.sleep(9)",
]


@pytest.mark.parametrize("loop", HANDLED + NOT_HANDLED)
def test_a_record_comes_again_only_if_the_loop_failed_on_it(serve, crawl, loop):
    urls = [record.url for record in crawl(serve(tree(2)).url).records()]
    names = {"asyncio": asyncio, "contextlib": contextlib, "itertools": itertools}
    exec(PRELUDE + "async def main(records):\n " + loop.replace("\n", "\n "), names)
    with contextlib.suppress(KeyError, asyncio.CancelledError):
        asyncio.run(names["main"](fastcrawl.stream()))
    gc.collect()
    assert [record.url for record in fastcrawl.stream()] == (urls[1:] if loop in HANDLED else urls)
