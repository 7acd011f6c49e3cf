"""A session that was given as cookies or a header alone, and that ends in the middle of a crawl."""

from pathlib import Path

import pytest

import fastcrawl
from support.server import by_path, links, redirect, reply

PATHS = [f"/{number}" for number in range(8)]
LOG_OUT = '<a href="/logout">Log out</a>'
FORM = reply('<title>Sign in</title><form><input name="user"><input type="password"></form>')
TEASER = reply("<title>Teaser</title><p>Subscribe to read on.")


class Club:
    """The session `old` serves four pages, and `new` any number."""

    def __init__(self, for_visitors, header):
        self._for_visitors, self._header, self._served = for_visitors, header, 0

    def __call__(self, hit):
        if hit.target == "/robots.txt":
            return reply(status=404)
        if hit.target == "/login":
            return FORM
        cookie = hit.headers.get("cookie", "")
        self._served += 1
        if "new" not in cookie and self._served > 4:
            return self._for_visitors
        return links(*PATHS, head=f"<title>Whole</title>{self._header}")


def cookies(value):
    Path("cookies.txt").write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t{value}\n")
    return {"cookies": "cookies.txt"}


def header(value):
    return {"header": f"Cookie: session={value}"}


def titles():
    return [record.title for record in fastcrawl.Job("crawl").records()]


@pytest.mark.parametrize(
    ("for_visitors", "page_header", "give"),
    [
        (TEASER, LOG_OUT, cookies),
        (TEASER, LOG_OUT, header),
        (reply(status=403), LOG_OUT, cookies),
        (FORM, "", cookies),
        (redirect("/login"), "", cookies),
        (reply(status=401), "", header),
    ],
    ids=["teaser", "teaser, by header", "403", "form", "redirect", "401"],
)
def test_the_crawl_stops_and_goes_on_with_a_new_session(serve, crawl, for_visitors, page_header, give):
    server = serve(Club(for_visitors, page_header))
    with pytest.raises(fastcrawl.CrawlError, match=r"the session at 127\.0\.0\.1 has ended"):
        crawl(server.url, per_domain=1, **give("old"))
    assert titles() == ["Whole"] * 4
    crawl(server.url, strict=True, **give("new"))
    assert titles() == ["Whole"] * 9


def test_a_later_run_tests_its_cookies_before_it_stores_anything(serve, crawl):
    server = serve(Club(TEASER, LOG_OUT))
    crawl(server.url, max_pages=5, **cookies("new"))
    with pytest.raises(fastcrawl.CrawlError, match="had a link to log out, and now has none"):
        crawl(server.url, max_pages=None, **cookies("old"))
    with pytest.raises(fastcrawl.CrawlError, match="had a link to log out, and now has none"):
        fastcrawl.recrawl("crawl", all=True, **cookies("old"))
    assert titles() == ["Whole"] * 5


@pytest.mark.parametrize("page_header", [LOG_OUT, ""], ids=["a session", "cookies that are none"])
def test_pages_that_only_look_logged_out_are_stored_as_they_are(serve, crawl, page_header):
    odd = {"/print": TEASER, "/password": FORM, "/admin": reply(status=401), "/staff": redirect("/login")}
    server = serve(odd | {"/": links(*odd, head=page_header), "/login": FORM})
    records = by_path(crawl(server.url, select={"name": "title"}, **cookies("any")))
    assert [(records[path].status, records[path].error, records[path].data) for path in odd] == [
        (200, None, {"name": "Teaser"}),
        (200, None, {"name": "Sign in"}),
        (401, None, None),
        (302, None, None),
    ]
