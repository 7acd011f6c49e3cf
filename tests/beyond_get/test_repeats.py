"""`repeat=True`: a request that the job has seen is sent again, and has a record of its own."""

import itertools

import pytest

import fastcrawl
from support.server import links, redirect, reply


def items(job):
    return [record.data for record in job.records() if record.data]


def poll(page):
    if int(page.text) < 4:
        page.follow("/old", repeat=True)
    return page.text


@pytest.fixture
def counter(serve):
    numbers = itertools.count(1)
    return serve({"/": lambda hit: reply(str(next(numbers))), "/old": redirect("/")})


@pytest.mark.both_transports
def test_polling_goes_through_a_redirect_until_the_function_ends_it(crawl, counter):
    assert items(crawl(counter.url, extract=poll)) == ["1", "2", "3", "4"]


@pytest.mark.parametrize(("limit", "last"), [({"max_depth": 1}, "2"), ({"max_pages": 5}, "3")])
def test_the_limits_end_polling_and_a_resume_goes_on(crawl, counter, limit, last):
    assert items(crawl(counter.url, extract=poll, **limit))[-1] == last
    assert items(crawl(extract=poll, max_depth=None, max_pages=None)) == ["1", "2", "3", "4"]


def test_each_repeat_has_its_own_data_and_none_is_added_by_a_later_run(crawl, serve):
    server = serve({"/": links("/a"), "/a": reply("a")})

    def echo(page):
        return page.data

    def start(page):
        for number in (1, 2) if page.url.endswith("/") else ():
            page.follow("/a", data=number, handler=echo, repeat=True)
            page.follow("/a", data=10 * number, handler=echo, repeat=True, json={})

    seeds = [fastcrawl.Request(f"{server.url}/a", data=data, handler=echo, repeat=True) for data in (5, 6)]
    for _ in range(2):
        job = crawl(server.url, *seeds, extract=start)
        assert (sorted(items(job)), server.pages.count("/a")) == ([1, 2, 5, 6, 10, 20], 7)
    fastcrawl.recrawl("crawl", all=True, extract=start)
    assert sorted(items(job)) == [1, 2, 5, 6, 10, 20]
