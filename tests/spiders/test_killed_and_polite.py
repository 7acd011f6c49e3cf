"""What a spider gains over Scrapy, as the server sees it."""

import contextlib
import os
import signal

from support import politeness
from support.command import fastcrawl, wait_until
from support.spider_runs import FLAT_OUT, SAMPLES, items_in
from support.spider_site import Site


def kill_at_request(both, number, *arguments):
    """Runs a spider until the server has had so many requests from it."""
    site, hits = Site(), both.server.hits

    def route(hit):
        if len(hits) >= number:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(wait_until(lambda: process), signal.SIGKILL)
        return site(hit)

    process = None
    hits.clear()
    both.server.routes = route
    with contextlib.chdir("fastcrawl"):
        process = both.forks.start("fastcrawl", "spider", *arguments)
    status, output = both.forks.wait()
    assert status == -signal.SIGKILL, output
    assert "Traceback" not in output


def test_a_spider_that_is_killed_ten_times_gives_each_item_once(both):
    both.copy(SAMPLES / "resumable.py")
    theirs = both.scrapy("resumable.py", "-s", "JOBDIR=job")
    assert len(set(theirs.items)) == 265
    # At this rate some of the work is committed before a kill, and some is not. The first two hit the login.
    for number in (3, 4, 30, 9, 33, 2, 27, 35, 18, 26):
        kill_at_request(
            both, number, "resumable.py", "-O", "items.jsonl", "--rate", "80", "--no-autothrottle"
        )
    ours = both.fastcrawl("resumable.py", *FLAT_OUT)
    assert ours.items == theirs.items
    assert ours.notes == theirs.notes == {"reason": "finished", "state": {"nodes": 240}, "orders": 24}
    assert ours.requests.total() < theirs.requests.total(), "it has not resumed"


EAGER = """
import scrapy

class Eager(scrapy.Spider):
    name = "eager"
    start_urls = [f"http://shop.example/redirect/302?to=/product/{number}" for number in range(3)]

    async def parse(self, response):
        picture = await self.crawler.engine.download_async(response.follow(response.css("img").attrib["src"]))
        yield {"size": len(picture.body)}
        yield response.follow("/flaky/1", lambda response: None)
"""


def test_the_command_keeps_our_rate_by_default_and_says_so_once(both):
    both.write("eager.py", EAGER)
    done = fastcrawl("spider", "fastcrawl/eager.py", "-o", "items.jsonl")
    assert len(items_in("items.jsonl")) == 3
    assert both.server.targets[0] == "/robots.txt"
    assert len(both.server.hits) == 12
    assert not politeness.offences(both.server.hits, rate=2, burst=5, connections=2, jitter=0.5)
    assert done.stderr.count("--rate") == 1, done.stderr
