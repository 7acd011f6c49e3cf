"""URLs and redirects that take more than one request to get right."""

import pytest

from support.server import by_path, links, redirect, reply

pytestmark = pytest.mark.both_transports


def test_urls_that_look_alike_are_different_pages(serve, crawl):
    targets = ["/view?print", "/view?print=1", "/tag/c%23/intro", "/tag/c", "/sale/50%25", "/a%2Fb", "/a/b"]
    targets += ["/v/aB", "/v/Ab", "/?a=b%26c=d", "/?a=b&c=d"]
    server = serve({"/": links(*targets, "/v/aB#top", "/v/%61B", "/?c=d&a=b")})
    assert sorted(by_path(crawl(server.url))) == sorted(server.pages) == sorted(["/", *targets])


def test_a_site_that_sends_a_visitor_back_with_a_cookie(serve, crawl):
    def wall(hit):
        return links("/in") if "ok=1" in hit.headers.get("cookie", "") else redirect("/", set_cookie="ok=1")

    server = serve({"/": wall})
    assert (by_path(crawl(server.url))["/"].status, server.pages) == (200, ["/", "/", "/in"])


def test_a_site_that_sends_a_visitor_round_for_a_cookie(serve, crawl):
    def wall(hit):
        return links("/in") if "cookie" in hit.headers else redirect("/consent")

    server = serve({"/": wall, "/consent": redirect("/", set_cookie="ok=1")})
    job = crawl(server.url, fetchers=2)
    assert {path: record.status for path, record in by_path(job).items()} == {
        "/": 200,
        "/consent": 302,
        "/in": 404,
    }
    assert job.status().fetched == 3


def test_every_kind_of_loop_ends_with_its_name(serve, crawl):
    server = serve(
        {
            "/": links("/self", "/a", "/slash", "/cookie", "/c"),
            "/self": redirect("/self"),
            "/a": redirect("/b"),
            "/b": redirect("/a"),
            "/slash": redirect("/slash/"),
            "/slash/": redirect("/slash"),
            "/cookie": redirect("/cookie", set_cookie="n=1; Path=/cookie"),
            "/c": redirect("/c/d", set_cookie="m=1; Path=/c"),
            "/c/d": redirect("/c"),
        }
    )
    assert crawl(server.url).status().errors == {"redirect_loop": 5}
    assert len(server.pages) < 60


def test_a_long_chain_is_followed_and_each_hop_recorded(serve, crawl):
    hops = {f"/{n}": redirect(f"/{n + 1}", (301, 302, 303, 307, 308)[n % 5]) for n in range(20)}
    records = by_path(crawl(serve({"/": links("/0"), **hops, "/20": reply("<title>End")}).url))
    assert (len(records), records["/20"].title, records["/20"].depth) == (22, "End", 1)
