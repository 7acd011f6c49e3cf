"""`fetch` and `Client` with a browser."""

import asyncio
import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import fastcrawl
from support.applications import script, scripted
from support.command import wait_until
from support.server import reply


def test_calls_share_the_robots_txt_and_the_delay_of_a_script_host(serve):
    rules = reply("User-agent: *\nCrawl-delay: 2", type="text/plain")
    cdn = serve({"/robots.txt": rules, "/a.js": script("show('built')")}, hosts=2)
    site = serve({"/": scripted("", f"<script defer src={cdn.urls[1]}/a.js></script>")})
    for _ in range(2):
        page = fastcrawl.fetch(site.url, render="always", allow_address=cdn.urls[1])
        assert page.content.text == "built"
    assert (site.targets, cdn.targets) == (["/robots.txt", "/", "/"], ["/robots.txt", "/a.js", "/a.js"])
    assert all(later.arrived - earlier.ended >= 2 for earlier, later in itertools.pairwise(cdn.hits))


def test_closing_a_client_while_its_browser_starts_leaves_no_process(serve):
    site, this = serve({"/": scripted("")}), psutil.Process()
    before = set(this.children())

    def drivers():
        with contextlib.suppress(psutil.Error):
            return [each for each in set(this.children()) - before if "run-driver" in each.cmdline()]

    with ThreadPoolExecutor(1) as pool, fastcrawl.Client(render="always") as client:
        call = pool.submit(client.fetch, site.url)
        wait_until(drivers)
    assert (call.exception().name, set(this.children()) - before) == ("closed", set())


def test_a_client_keeps_one_browser_with_its_cache_and_cookies_and_judges_each_call(serve):
    page = scripted("document.cookie = 'seen=1'", "<script defer src=/a.js></script>")
    inner = serve({"/": page, "/a.js": script("show('built')", cache_control="max-age=100")})
    outer = serve({"/": scripted("show('own')", f"<script defer src={inner.url}/a.js></script>")})
    restless = serve({"/": scripted("let n = 0; setInterval(() => fetch('/poll?' + n++), 20)")})
    this = psutil.Process()
    before, earlier_threads = set(this.children(recursive=True)), set(threading.enumerate())

    async def main():
        async with fastcrawl.Client(render="always", rate="inf") as client:
            first = await client.afetch(inner.url)
            processes = set(this.children(recursive=True)) - before
            (driver,) = set(this.children()) - before
            pages = await asyncio.gather(*map(client.afetch, [inner.url] * 2))
            assert [page.content.text for page in (first, *pages)] == ["built"] * 3
            with pytest.raises(fastcrawl.FetchError, match="loopback address"):
                await client.afetch(outer.url)

            call = asyncio.create_task(client.afetch(restless.url))
            await asyncio.to_thread(wait_until, lambda: len(restless.pages) > 2)
            call.cancel()
            await asyncio.sleep(0.3)
            count = len(restless.hits)
            await asyncio.sleep(0.3)
            assert (len(restless.hits), driver.is_running()) == (count, True)
            return processes

    processes = asyncio.run(main())
    assert (inner.pages, inner.hits[-1].headers["cookie"]) == (["/", "/a.js", "/", "/"], "seen=1")
    assert [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
    assert [
        thread
        for thread in set(threading.enumerate()) - earlier_threads
        if thread.name.startswith("fastcrawl")
    ] == []
