"""A GET with `retry=False` to which a plain link leads first."""

import gzip
import signal
from pathlib import Path

import pytest

from fastcrawl import Job, recrawl
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from support.archive import assert_is_sound
from support.command import wait_until
from support.server import by_path, links, redirect, reply

SHOP = """
def extract(page):
    if page.url.endswith("/list"):
        page.follow("/once", handler=receipt, data=7, retry=False)

def receipt(page):
    page.follow("/thanks")
    return {"text": page.text, "data": page.data}
"""
ITEM = {"text": "Paid", "data": 7}
PAID = reply(gzip.compress(b"Paid"), content_encoding="gzip")


@pytest.fixture(autouse=True)
def _shop():
    Path("shop.py").write_text(SHOP)


def shop(crawl, *urls, **options):
    return crawl(*urls, extract="shop.py:extract", **options)


def after_the_follow(response):
    """A route that answers only once the job has the page that asks for /once."""

    def route(hit):
        wait_until(lambda: "/list" in by_path(Job("crawl")))
        return response

    return route


@pytest.mark.both_transports
@pytest.mark.both_stores
def test_the_handler_gets_the_archived_body(serve, crawl):
    server = serve({"/": links("/once", "/a"), "/a": links("/list"), "/list": links(), "/once": PAID})
    job = shop(crawl, server.url, per_domain=1)
    assert (by_path(job)["/once"].data, job.status().items, job.status().fetched) == (ITEM, 1, 5)
    assert sorted(server.pages) == ["/", "/a", "/list", "/once", "/thanks"]
    recrawl("crawl", all=True)
    assert (server.pages.count("/once"), server.pages.count("/list")) == (1, 2)


def test_the_target_of_a_redirect_goes_to_the_handler(serve, crawl):
    routes = {"/": links("/once", "/a"), "/a": links("/b"), "/b": links("/list"), "/list": links()}
    server = serve(routes | {"/once": redirect("/paid"), "/paid": PAID})
    job = shop(crawl, server.url, per_domain=1)
    assert (by_path(job)["/paid"].data, server.repeats()) == (ITEM, 0)
    assert_is_sound(job.path)


def test_without_bodies_the_job_says_that_the_handler_was_not_called(serve, crawl):
    server = serve({"/": links("/once", "/a"), "/a": links("/list"), "/list": links(), "/once": PAID})
    job = shop(crawl, server.url, per_domain=1, bodies=False)
    assert "has not kept its body" in by_path(job)["/once"].extract_error
    assert (job.status().complete, server.repeats()) == (False, 0)


def test_a_link_that_is_still_queued_is_sent_for_the_handler_even_after_a_restart(serve, crawl):
    server = serve({"/": links("/list", "/once"), "/list": links(), "/once": PAID})
    shop(crawl, server.url, bodies=False, max_pages=2)
    assert server.pages == ["/", "/list"]
    job = shop(crawl, max_pages=9)
    assert (by_path(job)["/once"].data, server.repeats()) == (ITEM, 0)


@pytest.mark.parametrize(
    ("response", "data", "error"),
    [(PAID, ITEM, None), (reply(status=500), None, "outcome_unknown")],
    ids=["200", "500"],
)
def test_a_link_that_is_in_flight_is_not_sent_again(serve, crawl, response, data, error):
    server = serve({"/": links("/list", "/once"), "/list": links(), "/once": after_the_follow(response)})
    shop(crawl, server.url)
    record = by_path(shop(crawl, retry_failed=True))["/once"]
    assert (record.data, record.error, server.pages.count("/once")) == (data, error, 1)


def test_a_link_that_its_lease_gives_back_is_still_sent(serve, crawl):
    busy = after_the_follow(reply(status=429, retry_after=0.1))
    server = serve({"/": links("/list", "/busy", "/once"), "/list": links(), "/busy": busy, "/once": PAID})
    job = shop(crawl, server.url, per_domain=1, retries=0, bodies=False)
    assert (by_path(job)["/once"].data, server.repeats()) == (ITEM, 0)


def test_a_link_that_is_in_flight_at_a_kill_is_not_sent_again(serve, crawl, start):
    def is_noted():
        with Catalog.reading(Folder("crawl")) as catalog:
            return catalog.request_options._value("SELECT sent_in FROM handovers")

    server = serve({"/": links("/list", "/once"), "/list": links(), "/once": [100]})
    first = start("run", server.url, "--extract", "shop.py:extract", "--fetchers", 1)
    wait_until(lambda: "/once" in server.pages and is_noted())
    first.kill_all()
    first.finish(-signal.SIGKILL)
    server.routes["/once"] = PAID
    assert (by_path(shop(crawl))["/once"].error, server.pages.count("/once")) == ("outcome_unknown", 1)


def test_a_handler_gets_a_queued_link_that_the_extractor_does_not(serve, crawl):
    Path("shop.py").write_text(SHOP.replace(", retry=False", ""))
    server = serve({"/": links("/list", "/once"), "/list": links(), "/once": after_the_follow(PAID)})
    assert by_path(shop(crawl, server.url, extract_on="/list"))["/once"].data == ITEM
