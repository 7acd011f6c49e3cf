"""A spider's requests in an outage, under a limit or a signal, and in a browser."""

import contextlib
import json
import os
import signal

import fastcrawl
from support.browser import required_browser
from support.command import wait_until
from support.server import Server, reply
from support.spider_runs import FLAT_OUT, items_in
from support.spider_site import Site

PRODUCTS = """
import scrapy

class Products(scrapy.Spider):
    name = "products"
    custom_settings = {"CONCURRENT_REQUESTS": 1}
    start_urls = [f"http://shop.example/product/{number}" for number in range(4)]

    def parse(self, response):
        yield {"name": response.css("h1::text").get()}
"""
COMMAND = ("fastcrawl", "spider", "fastcrawl/products.py", "--job", "job", "-O", "items.jsonl")


def names():
    return [json.loads(line)["name"] for line in items_in("items.jsonl")]


def test_an_outage_leaves_the_queue_for_the_next_run(both):
    def route(hit):
        if hit.target == "/product/1":
            both.server.close()
        return Site()(hit)

    both.write("products.py", PRODUCTS)
    both.server.routes = route
    output = both.forks.run(*COMMAND, *FLAT_OUT, "--give-up-after", "0.2s", "--backoff", "0.1s", status=3)
    status = fastcrawl.Job("job").status()
    assert (status.fetched, status.failed, status.queued, status.complete) == (1, 0, 3, False), output

    with contextlib.closing(Server(Site(), port=both.server.port)):
        both.forks.run(*COMMAND, *FLAT_OUT)
    assert names() == [f"Blend {number}" for number in range(4)]


def test_a_signal_does_not_wait_for_a_pause_and_the_next_run_does(both):
    both.write("products.py", PRODUCTS)
    both.server.routes = {"/product/0": reply(status=429, retry_after=3)}
    process = both.forks.start(*COMMAND, *FLAT_OUT)
    wait_until(lambda: both.server.pages)
    os.kill(process, signal.SIGINT)
    status, output = both.forks.wait()
    assert (status, both.server.pages) == (130, ["/product/0"]), output
    assert "Traceback" not in output

    both.server.routes = Site()
    both.forks.run(*COMMAND, *FLAT_OUT)
    refused, following = both.server.hits[1:3]
    assert following.arrived - refused.arrived > 2.9
    assert len(names()) == 4


def test_a_job_goes_on_with_a_higher_limit_and_leaves_out_a_removed_page(both):
    both.write("products.py", PRODUCTS)
    both.forks.run(*COMMAND, *FLAT_OUT, "--max-pages", "3")
    assert len(names()) == len(both.server.pages) == 3
    assert fastcrawl.Job("job").status().stop_reason == "max_pages"
    both.forks.run(*COMMAND, *FLAT_OUT, "--max-pages", "9")
    assert len(names()) == len(both.server.pages) == 4
    assert fastcrawl.Job("job").status().complete

    fastcrawl.Job("job").remove("product/2")
    both.forks.run(*COMMAND, *FLAT_OUT)
    assert names() == ["Blend 0", "Blend 1", "Blend 3"]


def test_a_spider_can_raise_the_delay_of_its_slot(both):
    slow_down = '        self.crawler.engine.downloader.slots[response.meta["download_slot"]].delay = 0.3\n'
    both.write("products.py", PRODUCTS + slow_down)
    both.forks.run(*COMMAND, *FLAT_OUT)
    third, fourth = both.server.hits[-2:]
    assert fourth.arrived - third.arrived >= 0.3


def test_a_spider_gets_what_the_browser_has_made_of_a_page(both):
    required_browser()
    script = "fetch('/name').then(r => r.text()).then(name => document.body.innerHTML = `<h1>${name}</h1>`)"
    both.write("products.py", PRODUCTS.replace("range(4)", "range(1)"))
    both.server.routes = {
        "/product/0": reply(f"<body><script>{script}</script>", set_cookie="tea=Assam; Path=/"),
        "/name": lambda hit: reply(hit.headers["cookie"], type="text/plain"),
    }
    both.forks.run(*COMMAND, *FLAT_OUT, "--render", "always")
    assert names() == ["tea=Assam"]
    assert [record.rendered for record in fastcrawl.Job("job").records()] == [True]
