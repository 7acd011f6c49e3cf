"""`fastcrawl.stream`."""

import asyncio
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import fastcrawl
from support.command import wait_until
from support.server import reply, tree
from support.shared import ROOT

pytestmark = pytest.mark.usefixtures("crawl")
PAGES = 60


def stream(*urls, **options):
    return fastcrawl.stream(urls, **{"rate": "inf", "backoff": 0.01, "fetchers": 1, "limiters": 1} | options)


def assert_is_saved():
    status = fastcrawl.Job("crawl").status()
    assert (status.state, status.stop_reason) == ("stopped", "interrupted")
    assert "fastcrawl-stream" not in [thread.name for thread in threading.enumerate()]


def assert_the_rest_comes_once(first_urls):
    urls = first_urls + [record.url for record in stream()]
    assert urls == [record.url for record in fastcrawl.Job("crawl").records()]
    assert len(set(urls)) == PAGES


def test_records_come_while_the_crawl_runs(serve):
    go_on = threading.Event()

    def route(hit):
        if hit.target == "/next":
            go_on.wait(60)
        return reply("<h1>Hi</h1><a href=/next>x</a>")

    found = []
    for record in stream(serve(route).url, select={"name": "h1"}):
        found.append((record.data, go_on.is_set()))
        go_on.set()
    assert found == [({"name": "Hi"}, False), ({"name": "Hi"}, True)]


def test_the_crawl_does_not_wait_for_a_slow_reader(serve):
    records = iter(stream(serve(tree(500)).url))
    next(records)
    wait_until(lambda: fastcrawl.Job("crawl").status().state == "finished")
    assert sum(1 for _ in records) == 499
    assert list(stream()) == []


@pytest.mark.parametrize("raises", [False, True], ids=["break", "exception"])
def test_leaving_the_loop_saves_the_job_and_loses_no_record(serve, raises):
    records, urls = stream(serve(tree(PAGES)).url, rate=3), []
    try:
        for record in records:
            urls.append(record.url)
            if len(urls) == 3 and raises:
                raise KeyError
            if len(urls) == 3:
                break
    except KeyError:
        assert_is_saved()
    assert_is_saved()
    assert_the_rest_comes_once(urls[:2] if raises else urls)


def test_async_for_leaves_the_event_loop_free_and_stops_at_a_break(serve):
    async def main():
        urls, other_task = [], asyncio.create_task(asyncio.sleep(0.01))
        async for record in stream(serve(tree(PAGES)).url, rate=3):
            urls.append(record.url)
            if len(urls) == 7:
                break
        assert other_task.done()
        assert_is_saved()
        return urls

    assert_the_rest_comes_once(asyncio.run(main()))


def test_a_cancelled_task_saves_the_job(serve):
    urls = []

    async def read():
        async for record in stream(serve(tree(PAGES)).url, rate=3):
            urls.append(record.url)
            asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(read())
    assert_is_saved()
    assert_the_rest_comes_once(urls)


def test_a_plain_loop_works_inside_a_running_event_loop_as_in_a_notebook(serve):
    async def cell():
        return [record.status for record in stream(serve(tree(5)).url)]

    assert asyncio.run(cell()) == [200] * 5


def test_the_loop_may_change_the_working_folder(serve, monkeypatch, tmp_path_factory):
    count = 0
    for _ in stream(serve(tree(PAGES)).url):
        monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
        count += 1
    assert count == PAGES


def test_errors_come_after_the_records(serve):
    with pytest.raises(fastcrawl.UsageError, match="no seed"):
        list(stream())
    statuses = []
    with pytest.raises(fastcrawl.IncompleteError):
        for record in stream(
            serve({"/": reply("<a href=/a>x</a>"), "/a": reply(status=501)}).url, strict=True
        ):
            statuses.append(record.status)
    assert statuses == [200, 501]


def test_the_stored_position(serve, crawl):
    crawl(serve(tree(5)).url)
    position = Path("crawl/stream.json")
    position.write_bytes((ROOT / "tests" / "fixtures" / "stream-1.json").read_bytes())
    assert len(list(stream())) == 2
    for content, cause in (("[", "damaged"), ('{"version": 2}', "newer")):
        position.write_text(content)
        with pytest.raises(fastcrawl.JobError, match=cause):
            list(stream())


def test_on_ray_and_in_a_program_that_ends_in_the_middle(serve):
    script = f"""
import fastcrawl
for record in fastcrawl.stream({serve(tree(PAGES)).url!r}):
    break
print(record.status, fastcrawl.Job("crawl").status().stop_reason)
unfinished = iter(fastcrawl.stream())
print(next(unfinished).url != record.url)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stdout, done.stderr) == (0, "200 interrupted\nTrue\n", "")
