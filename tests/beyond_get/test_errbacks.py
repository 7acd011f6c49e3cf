"""Errbacks: each is called once, for the final outcome of its request."""

import socket
from pathlib import Path

import pytest

import fastcrawl
from support.command import wait_until
from support.server import in_turn, links, redirect, reply

CODE = """
def start(page):
    for href in page.json() if page.url.endswith("/list") else ():
        page.follow(href, handler=found, errback=missing, data=href)

def found(page):
    return [[page.data, "found"]]

def missing(failure):
    with open("calls", "a") as calls:
        calls.write(failure.data + "\\n")
    return [[failure.data, failure.error or failure.status]]
"""
ROBOTS = {"/robots.txt": reply("User-agent: *\nDisallow: /secret", type="text/plain")}


@pytest.fixture(autouse=True)
def _code():
    Path("shop.py").write_text(CODE)


@pytest.fixture
def dead_url():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


def listing(*hrefs):
    return reply(str(list(hrefs)).replace("'", '"'), type="application/json")


def outcomes(records):
    pairs = [tuple(item) for record in records for item in record.data or ()]
    assert len(pairs) == len(dict(pairs))
    return dict(pairs)


def calls():
    return sorted(Path("calls").read_text().split())


def check_every_outcome(crawl, serve, dead_url):
    outside = serve({}, hosts=2)
    expected = {
        "/fine": "found",
        "/flaky": "found",
        "/gone": 404,
        "/broken": 500,
        "/slow": "timeout",
        "/cut": "truncated",
        "/moved": 410,
        "/loop": "redirect_loop",
        "/secret": "robots",
        "/to-secret": "robots",
        "/excluded": "excluded",
        f"{outside.urls[1]}/a": "out_of_scope",
        f"{dead_url}/a": "connection",
        f"{dead_url}/b": "connection",
    }
    server = serve(
        {
            **ROBOTS,
            "/list": listing(*expected),
            "/fine": reply("fine"),
            "/flaky": in_turn(reply(status=500), reply("fine")),
            "/broken": reply(status=500),
            "/slow": lambda hit: [30.0],
            "/cut": lambda hit: [reply("half", content_length=100)],
            "/moved": redirect("/target"),
            "/target": reply(status=410),
            "/loop": redirect("/back"),
            "/back": redirect("/loop"),
            "/to-secret": redirect("/secret/2"),
        }
    )
    options = {"extract": "shop.py:start", "exclude": "excluded", "retries": 1, "timeout": 0.5}
    job = crawl(f"{server.url}/list", f"{dead_url}/plain", **options)
    assert outcomes(job.records()) == expected
    assert calls() == sorted(href for href, outcome in expected.items() if outcome != "found")
    assert server.pages.count("/broken") == 2 and not outside.hits
    assert not any("secret" in target for target in server.pages if target != "/to-secret")
    assert job.status().queued == 1
    return job, expected


@pytest.mark.both_transports
def test_every_final_outcome_reaches_the_errback_once(crawl, serve, dead_url):
    job, expected = check_every_outcome(crawl, serve, dead_url)
    Path("shop.py").write_text(
        CODE.replace("failure.error or", "'mended' if failure.status == 404 else failure.error or")
    )
    assert outcomes(job.records(extract="shop.py:start")) == expected | {"/gone": "mended"}


def test_the_same_holds_on_ray(crawl_on_ray, serve, dead_url):
    check_every_outcome(crawl_on_ray, serve, dead_url)


@pytest.mark.parametrize("retry", [True, False])
def test_a_url_that_has_failed_as_a_plain_link_is_not_sent_again(crawl, serve, retry):
    Path("shop.py").write_text(CODE.replace("data=href", f"data=href, retry={retry}"))
    hrefs = "/gone", "/broken", "/secret"
    server = serve({**ROBOTS, "/": links(*hrefs), "/broken": reply(status=500), "/list": listing(*hrefs)})
    crawl(server.url, extract="shop.py:start", retries=0)
    job = crawl(f"{server.url}/list")
    assert outcomes(job.records()) == {"/gone": 404, "/broken": 500, "/secret": "robots"}
    assert (calls(), server.repeats(), job.status().queued) == (sorted(hrefs), 0, 0)
    assert {record.status for record in job.records()} == {200, 404, 500, None}


def test_a_later_success_replaces_the_items_of_the_errback(crawl, serve):
    hrefs = "/flaky", "/broken", "/secret", "/excluded"
    routes = {"/flaky": in_turn(reply(status=500), reply("a")), "/broken": reply(status=500)}
    server = serve(
        {**ROBOTS, **routes, "/list": listing(*hrefs), "/secret": reply("a"), "/excluded": reply("a")}
    )
    crawl(f"{server.url}/list", extract="shop.py:start", retries=0, exclude="excluded")
    job = crawl(retry_failed=True)
    expected = {"/flaky": "found", "/broken": 500, "/secret": "robots", "/excluded": "excluded"}
    assert outcomes(job.records()) == expected
    assert calls() == sorted([*hrefs, "/broken"])
    fastcrawl.recrawl("crawl", all=True)
    assert outcomes(job.records()) == expected
    crawl(exclude="other", ignore_robots=True)
    assert outcomes(job.records()) == expected | {"/secret": "found", "/excluded": "found"}


def test_an_errback_gives_requests_and_the_limits_end_a_chain_of_them(crawl, serve):
    server = serve({"/spare": reply("spare")})

    def spare(page):
        return page.text

    def again(failure):
        failure.follow("http://127.0.0.9:1/", errback=again, repeat=True)
        yield fastcrawl.Request("spare", handler=spare)
        yield failure.error or failure.status

    job = crawl(fastcrawl.Request(f"{server.url}/gone", errback=again), max_depth=2)
    items = [record.data for record in job.records()]
    assert items[:3] == [[404], "spare", ["out_of_scope"]] and len(items) == 4


def test_a_seed_whose_errback_gives_items_is_no_error(crawl, dead_url):
    def missing(failure):
        return {"url": failure.url, "status": failure.status}

    job = crawl(fastcrawl.Request(dead_url, errback=missing), retries=0)
    assert [record.data for record in job.records()] == [{"url": f"{dead_url}/", "status": None}]


def test_an_errback_that_raises_is_an_extractor_error(crawl, serve):
    Path("shop.py").write_text(CODE.replace("return [[failure.data", "return [[1 / 0"))
    server = serve({"/list": listing("/gone")})
    _, record = crawl(f"{server.url}/list", extract="shop.py:start").records()
    assert (record.status, record.extract_error) == (404, "ZeroDivisionError: division by zero")


def test_kills_neither_lose_nor_double_the_items_of_errbacks_and_repeats(serve, start):
    Path("shop.py").write_text(CODE.replace("data=href", "data=href, repeat=True"))
    hrefs = [f"/{kind}/{number}" for number in range(20) for kind in ("gone", "secret")] * 2
    server = serve({**ROBOTS, "/list": listing(*hrefs)})
    for hits in (8, 25):
        command = start("run", f"{server.url}/list", "--extract", "shop.py:start", "--rate", 30)
        wait_until(lambda hits=hits: len(server.hits) >= hits)
        command.kill_all()
        command.process.wait()
    start("run", "--rate", "inf").finish()
    items = [record.data[0][0] for record in fastcrawl.Job("crawl").records() if record.data]
    assert sorted(items) == sorted(hrefs)
