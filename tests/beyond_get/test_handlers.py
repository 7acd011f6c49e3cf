"""Handlers, and the names under which a job saves them."""

import functools
from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process
from support.server import links, reply

CODE = """
import helpers

def listing(page):
    page.follow("/a", handler=detail, data=1)
    page.follow("/b", handler=helpers.other)
    return "listing"

def detail(page):
    return f"detail {page.data}"
"""
ITEMS = ["detail 1", "listing", "other"]


@pytest.fixture
def site(serve, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("shop.py").write_text(CODE)
    Path("helpers.py").write_text("def other(page):\n    return 'other'\n")
    return serve({"/": links(), "/a": reply("a"), "/b": reply("b")})


def items(records):
    return sorted(record.data for record in records if record.data)


def test_the_crawl_and_the_export_use_the_same_handlers(site, crawl_on_ray, exported):
    job = crawl_on_ray(site.url, extract="shop.py:listing")
    assert items(job.records()) == items(job.records(extract="shop.py:listing")) == ITEMS
    assert (
        sorted(row["value"] for row in exported("crawl", "--items", "--extract", "shop.py:listing")) == ITEMS
    )


def test_a_function_that_is_new_to_the_job_gets_every_page(site, crawl):
    Path("shop.py").write_text(CODE.replace("helpers.other", "detail"))
    job = crawl(site.url, extract="shop.py:listing")
    assert items(job.records(extract=lambda page: page.url[-1])) == ["/", "a", "b"]


def test_a_handler_that_is_gone_is_refused_before_anything_is_fetched(site, crawl):
    job = crawl(site.url, extract="shop.py:listing", max_pages=1)
    renamed = CODE.replace("=detail", "=product").replace("def detail", "def product")
    Path("shop.py").write_text(renamed)
    errors = fastcrawl_in_process("run", "--max-pages", "none", status=2).stderr
    assert "name the handler detail, which" in errors and "`detail = NEW_NAME`" in errors
    with pytest.raises(fastcrawl.UsageError, match="name the handler detail"):
        list(job.records(extract="shop.py:listing"))
    assert site.pages == ["/"]
    Path("shop.py").write_text(f"{renamed}\ndetail = product\n")
    assert items(crawl(max_pages=None).records()) == ITEMS


class Spider:
    def __init__(self, word):
        self.word = word

    def parse(self, page):
        page.follow("/a", handler=self.parse_item)

    def parse_item(self, page):
        return self.word


def nested():
    def second(page):
        page.follow("/b", handler=third)

    def third(page):
        return "tea"

    def first(page):
        page.follow("/a", handler=second)

    return first


@pytest.mark.parametrize("extract", [Spider("tea").parse, nested()], ids=["methods", "nested functions"])
def test_handlers_need_not_be_at_the_top_of_a_module(site, crawl, extract):
    crawl(site.url, extract=extract, max_pages=1)
    job = crawl(extract=extract, max_pages=None)
    assert items(job.records()) == items(job.records(extract=extract)) == ["tea"]


@pytest.mark.parametrize(
    ("handler", "words"),
    [(lambda: lambda page: 1, "a lambda has none"), (lambda: functools.partial(print, 1), "saved by name")],
)
def test_a_handler_without_a_name_stops_the_crawl_and_loses_nothing(site, crawl, handler, words):
    with pytest.raises(fastcrawl.CrawlError, match=words):
        crawl(site.url, extract=lambda page: page.follow("/a", handler=handler()))
    assert items(crawl(extract="shop.py:listing").records()) == ITEMS


def test_seeds_may_have_handlers_without_an_extractor(site, crawl):
    seed = fastcrawl.Request(site.url, handler=nested())
    crawl(seed, max_pages=1)
    with pytest.raises(fastcrawl.UsageError, match="Give its seeds again"):
        crawl(max_pages=None)
    assert items(crawl(seed, max_pages=None).records()) == ["tea"]


def test_a_handler_gets_a_page_that_a_plain_link_reached_first(serve, crawl):
    def item(page):
        return "handled"

    def extract(page):
        if page.url.endswith("/late"):
            page.follow("/item", priority=1)
            page.follow("/item", handler=item)

    server = serve({"/": links("/item"), "/item": links("/late"), "/late": links()})
    assert items(crawl(server.url, extract=extract, extract_on="late").records()) == ["handled"]
