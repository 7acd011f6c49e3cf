"""Requests that are more than a GET, judged by the server's log."""

import json

import pytest

import fastcrawl
from fastcrawl import Request
from support.command import fastcrawl_in_process
from support.server import in_turn, links, redirect, reply


def answer(**fields):
    return reply(json.dumps(fields), type="application/json")


def sent(server):
    return [(hit.method, hit.target, hit.body) for hit in server.hits if hit.target != "/robots.txt"]


def echo(hit):
    return answer(method=hit.method, body=hit.body.decode(), type=hit.headers.get("content-type"))


def as_json(page):
    return page.json()


@pytest.mark.both_transports
@pytest.mark.parametrize(
    ("keywords", "method", "body", "media_type"),
    [
        ({"json": {"q": "thé"}}, "POST", '{"q": "thé"}', "application/json"),
        (
            {"form": {"q": "a b&é", "n": [1, 2], "x": None}},
            "POST",
            "q=a+b%26%C3%A9&n=1&n=2",
            "application/x-www-form-urlencoded",
        ),
        (
            {"method": "put", "body": "<a/>", "headers": {"content-type": "text/xml"}},
            "PUT",
            "<a/>",
            "text/xml",
        ),
        ({"method": "POST"}, "POST", "", None),
        ({"method": "DELETE"}, "DELETE", "", None),
    ],
)
def test_a_seed_is_sent_as_it_was_described(serve, crawl, keywords, method, body, media_type):
    server = serve({"/api": echo})
    (record,) = crawl(Request(f"{server.url}/api", **keywords), extract=as_json).records()
    assert (record.method, record.data) == (method, {"method": method, "body": body, "type": media_type})
    assert ("content-length" in server.hits[-1].headers) == (method != "DELETE")


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"json": {}, "form": {}}, ValueError, "only one of json, form and body"),
        ({"method": "GET", "json": {}}, ValueError, "a GET request has no body"),
        ({"method": "GET /x HTTP/1.1\r\n"}, ValueError, "method must be"),
        ({"body": b"x" * 1_000_001}, ValueError, "may have 1,000,000 bytes"),
        ({"body": {"a": 1}}, TypeError, "see json and form"),
        ({"form": "a=1"}, TypeError, "already encoded as body"),
        ({"form": {"a": {}}}, TypeError, "the field a must be text"),
        ({"headers": {"X-A": "1\r\nX-B: 2"}}, ValueError, "one line of ASCII"),
        ({"headers": {"Content-Length": "5"}}, ValueError, "belongs to the transport"),
        ({"priority": 1001}, ValueError, "from -1000 to 1000"),
        ({"priority": 0.5}, TypeError, "whole number"),
        ({"handler": lambda page: None}, TypeError, "a lambda has none"),
        ({"handler": "detail"}, TypeError, "must be a function"),
    ],
)
def test_a_request_that_cannot_be_sent_is_refused(keywords, error, words):
    with pytest.raises(error, match=words):
        Request("http://a.test/", **keywords)


def test_the_fields_of_a_get_go_into_its_url():
    request = Request("/find?a=1#top", method="GET", form={"q": "x y"})
    assert (request.url, request.body, request.headers) == ("/find?a=1&q=x+y", None, {})


def test_the_key_covers_method_and_body(serve, crawl):
    def extract(page):
        for number in (1, 2, 1):
            page.follow("/api", json=number)
        page.follow("/api", method="PUT", json=1)
        yield Request("/api?utm_source=x", json=2)
        yield Request("/api")

    server = serve({"/": links("/api"), "/api": echo})
    job = crawl(server.url, extract=extract)
    expected = [("GET", "/", b""), ("GET", "/api", b""), ("POST", "/api", b"1"), ("POST", "/api", b"2")]
    assert sorted(sent(server)) == [*expected, ("PUT", "/api", b"1")]
    assert [record.data for record in job.records()] == [None] * 5
    assert "2 of the records for this URL are of a POST" in (
        fastcrawl_in_process("explain", "crawl", f"{server.url}/api").stdout
    )


@pytest.mark.both_transports
@pytest.mark.parametrize(
    ("method", "status", "then"),
    [
        ("POST", 301, "GET"),
        ("POST", 302, "GET"),
        ("POST", 303, "GET"),
        ("POST", 307, "POST"),
        ("POST", 308, "POST"),
        ("PUT", 302, "PUT"),
        ("PUT", 303, "GET"),
    ],
)
@pytest.mark.parametrize("target", ["/there", "/here/"])
def test_a_redirect_changes_the_method_as_in_a_browser(serve, crawl, method, status, then, target):
    def handler(page):
        return page.json() | page.data

    server = serve({"/here": redirect(target, status), target: echo})
    seed = Request(f"{server.url}/here", method=method, json=[1], data={"shelf": 3}, handler=handler)
    job = crawl(seed)
    body, media_type = ("", None) if then == "GET" else ("[1]", "application/json")
    items = [record.data for record in job.records() if record.data]
    assert items == [{"method": then, "body": body, "type": media_type, "shelf": 3}]
    assert job.status().complete
    page = fastcrawl.fetch(Request(seed.url, method=method, json=[1]))
    assert (page.url, page.json()["method"], page.json()["body"]) == (server.url + target, then, body)


def test_a_post_may_redirect_to_its_own_url(serve, crawl):
    server = serve({"/form": lambda hit: redirect("/form") if hit.method == "POST" else reply("Thanks")})
    job = crawl(Request(f"{server.url}/form", form={"a": 1}))
    assert [(each.method, each.status, each.error) for each in job.records()] == [("POST", 200, None)]
    assert [hit.method for hit in server.hits if hit.target == "/form"] == ["POST", "GET"]


def test_posts_that_redirect_in_a_circle_fail(serve, crawl):
    server = serve({"/": links(), "/a": redirect("/b", 307), "/b": redirect("/a", 307)})
    job = crawl(server.url, Request(f"{server.url}/a", json=1))
    assert [record.error for record in job.records() if record.method == "POST"] == [None, "redirect_loop"]


def test_a_header_that_may_be_secret_stays_with_its_origin(serve, crawl):
    other = serve({"/": reply()})
    server = serve({"/": redirect(other.url)})
    crawl(Request(server.url, headers={"X-Token": "t", "Accept": "text/csv"}), allow_address=other.url)
    assert server.hits[-1].headers["x-token"] == "t"
    assert ("x-token" in other.hits[-1].headers, other.hits[-1].headers["accept"]) == (False, "text/csv")


def test_scope_filters_and_robots_txt_judge_a_post(serve, crawl):
    def extract(page):
        for path in ("/private", "/excluded", "http://127.0.0.2:1/"):
            page.follow(path, json=1)

    server = serve({"/robots.txt": reply("User-agent: *\nDisallow: /private"), "/": links()})
    job = crawl(server.url, extract=extract, exclude="excluded")
    assert (server.pages, job.status().skipped) == (["/"], {"robots": 1, "excluded": 1, "out_of_scope": 1})


def listing(page):
    if page.url.endswith("/"):
        page.follow("/api", json={"page": 2}, headers={"X-Page": "2"}, handler=detail, data="shelf")


def detail(page):
    return {"data": page.data, "body": page.json()["body"]}


@pytest.mark.parametrize(
    ("first", "again"),
    [
        ({"max_pages": 1}, {"max_pages": None}),
        ({"max_depth": 0}, {"max_depth": None}),
        ({"exclude": "api"}, {"exclude": ""}),
        ({"max_size": 20}, {"max_size": "1MB"}),
        ({"retries": 0}, {"retry_failed": True}),
        ({}, "recrawl"),
    ],
)
def test_a_request_is_whole_wherever_it_has_waited(serve, crawl, first, again):
    def tagged(hit):
        return reply(json.dumps({"body": hit.body.decode()}), type="application/json", etag='"1"')

    failures = [reply(status=500)] if "retries" in first else []
    server = serve({"/": links(), "/api": lambda hit: failures.pop() if failures else tagged(hit)})
    crawl(server.url, extract=listing, **first)
    server.hits.clear()
    job = (
        fastcrawl.recrawl(all=True, extract=listing)
        if again == "recrawl"
        else crawl(extract=listing, **again)
    )
    (hit,) = (hit for hit in server.hits if hit.target == "/api")
    assert (hit.method, hit.body, hit.headers["x-page"]) == ("POST", b'{"page": 2}', "2")
    assert "if-none-match" not in hit.headers
    assert [record.data for record in job.records()] == [None, {"data": "shelf", "body": '{"page": 2}'}]


def test_a_post_is_retried_like_a_get(serve, crawl):
    server = serve({"/": in_turn(reply(status=500), [], reply("ok"))})
    (record,) = crawl(Request(server.url, json=1)).records()
    assert (record.status, sent(server)) == (200, [("POST", "/", b"1")] * 3)


@pytest.mark.both_transports
@pytest.mark.parametrize(
    ("response", "status", "error"),
    [(reply(status=500), 500, None), (reply(status=503), 503, None), ([], None, "outcome_unknown")],
)
def test_with_retry_false_it_is_never_sent_again(serve, crawl, response, status, error):
    server = serve({"/": links(), "/order": response})
    seeds = server.url, Request(f"{server.url}/order", json=1, retry=False)
    crawl(*seeds)
    crawl(*seeds, retry_failed=True)
    job = fastcrawl.recrawl(all=True)
    assert server.pages.count("/order") == 1
    assert [(each.status, each.error) for each in job.records() if each.method == "POST"] == [(status, error)]
    assert [(each["kind"], each["count"]) for each in job.status().problems] == [("not_retried", 1)]


def test_a_request_that_a_stop_has_kept_from_being_sent_keeps_its_one_attempt(serve, crawl):
    server = serve(lambda hit: reply())
    seeds = [Request(f"{server.url}/order", json=number, retry=False) for number in range(6)]
    crawl(*seeds, rate=2, burst=1, max_time=1.2)
    assert 0 < len(sent(server)) < 6
    job = crawl(*seeds)
    assert (sorted(body for *_, body in sent(server)), job.status().complete) == (
        [b"%d" % number for number in range(6)],
        True,
    )


def test_many_large_bodies_pass_through_the_queue(serve, crawl):
    server = serve(lambda hit: reply())
    bodies = [b"%d" % number * (1 if number % 3 else 200_000) for number in range(90)]
    crawl(*(Request(server.url, body=body) for body in bodies), max_pages=10, per_domain=1)
    crawl(max_pages=None)
    assert [body for *_, body in sent(server)] == bodies


def test_priority_orders_the_queue_also_across_a_resume(serve, crawl):
    def extract(page):
        if page.url.endswith("/"):
            for number in range(300):
                page.follow(f"/{number}", priority=number % 3 - 1)

    server = serve(lambda hit: reply())
    crawl(server.url, extract=extract, per_domain=1, max_pages=20)
    assert "queued" in fastcrawl_in_process("explain", "crawl", f"{server.url}/299").stdout
    crawl(extract=extract, max_pages=None)
    assert server.pages[1:] == [f"/{number}" for rest in (2, 1, 0) for number in range(rest, 300, 3)]


def test_priority_orders_the_sites_of_a_domain(serve, crawl):
    order = []
    first, second = (serve(lambda hit: order.append(hit.target) or reply()) for _ in "ab")
    seeds = [
        Request(f"{(first, second)[number % 2].url}/{number}", priority=number // 5) for number in range(20)
    ]
    crawl(*seeds, per_domain=1, ignore_robots=True)
    priorities = [int(target[1:]) // 5 for target in order]
    assert priorities == sorted(priorities, reverse=True) and len(order) == 20


def test_the_answers_to_posts_get_markdown_files_of_their_own(serve, crawl):
    server = serve({"/find": lambda hit: reply(b"<p>Results for %s" % hit.body)})
    job = crawl(*(Request(f"{server.url}/find", body=word) for word in ("tea", "rice")))
    assert job.export("out/", markdown=True) == 2
    texts = sorted(path.read_text().split()[-1] for path in (job.path.parent / "out").rglob("*.md"))
    assert texts == ["rice", "tea"]
