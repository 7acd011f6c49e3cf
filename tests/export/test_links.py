"""--check-links, and the report."""

import socket
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from fastcrawl import UsageError
from fastcrawl.cli.main import main
from support.server import links, redirect, reply, tree

pytestmark = pytest.mark.both_transports


def test_every_link_gets_a_verdict(serve, crawl, exported, names):
    other = serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /barred"),
            "/ok": links("/never"),
            "/moved": redirect("/gone"),
            "/403": reply(status=403),
            "/429": reply(status=429),
            "/loop": redirect("/pool"),
            "/pool": redirect("/loop"),
        }
    )
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        expected = {
            "/a": ("ok", 200, None),
            "/a/": ("broken", 404, None),
            "/out": ("broken", 404, None),
            "/skip.zip": ("unverified", None, "excluded"),
            f"{other.url}/ok": ("ok", 200, None),
            f"{other.url}/moved": ("broken", 404, None),
            f"{other.url}/403": ("unverified", 403, None),
            f"{other.url}/429": ("unverified", 429, None),
            f"{other.url}/barred": ("unverified", None, "robots"),
            f"{other.url}/loop": ("broken", 302, "redirect_loop"),
            f"http://127.0.0.1:{closed.getsockname()[1]}/": ("broken", None, "connection"),
            "http://nowhere.test/": ("broken", None, "dns"),
            "http://[oops": ("broken", None, "invalid_url"),
            "mailto:a@b.test": ("unverified", None, "not_http"),
        }
        second = reply(f"<a href=#top>Up</a><a rel=nofollow href={other.url}/moved><img alt=Logo></a>")
        site = serve({"/": links(*expected), "/a": second, "/out": redirect(f"{other.url}/gone")})
        status = crawl(site.url, check_links=True, exclude="zip$", allow_address="127.0.0.1").status()
    assert (status.state, status.fetched, other.repeats(), "/never" in other.pages) == (
        "finished",
        4,
        0,
        False,
    )
    rows = [list(row.values()) for row in exported("--links")]
    assert {target.removeprefix(site.url): tuple(rest) for _, target, _, *rest in rows} == expected
    holders = [
        (row["source"], row["text"]) for row in exported("--links", "--broken") if "moved" in row["target"]
    ]
    assert holders == [(f"{site.url}/", "x"), (f"{site.url}/a", "Logo")]
    assert exported.errors == "15 links: 8 broken, 5 unverified\n"


@pytest.mark.parametrize("limit", [{"follow": False}, {"max_depth": 0}, {"include": "nothing"}])
def test_a_target_that_was_only_checked_can_be_crawled_later(serve, crawl, exported, limit):
    server = serve(tree(9))
    assert crawl(server.url, check_links=True, **limit).status().fetched == 1
    assert ([row["status"] for row in exported("--links")], len(server.pages)) == ([200] * 5, 5)
    assert crawl(follow=True, max_depth=None, include=[]).status().fetched == 9


def test_it_cannot_be_turned_on_later(serve, crawl):
    crawl(serve(tree(1)).url)
    with pytest.raises(UsageError, match="--check-links is fixed"):
        crawl(check_links=True)


@pytest.mark.parametrize("check_links", [True, False])
def test_the_report_holds_no_markup_of_the_sites(serve, crawl, check_links):
    evil = "&lt;script&gt;alert(1)&lt;/script&gt;"
    crawl(
        serve({"/": reply(f"<a href=/gone>{evil}</a><a href='http://[\"{evil}'>x</a>")}).url,
        check_links=check_links,
    )
    assert main(["report"]) == 0
    report = LexborHTMLParser(Path("crawl/report.html").read_text())
    assert (report.css("body script:not([data-column]), [src], link"), len(report.css("polyline"))) == ([], 1)
    assert all(words in report.text() for words in ("/gone", "invalid_url", "127.0.0.1", " ms"))
    assert "<script>alert(1)" in report.css_first("main").text()
