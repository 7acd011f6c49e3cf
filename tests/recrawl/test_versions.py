"""`show` and `diff`."""

import gzip
import time
from datetime import UTC, datetime

import pytest

import fastcrawl
from support.command import fastcrawl_in_process as run
from support.server import links, redirect, reply


def offer(price, menu="Home"):
    return reply(
        f"<nav>{menu}</nav><main><h1>Tea</h1><p>It costs <b>{price}</b> today.</p></main>", x_price=price
    )


def now():
    time.sleep(0.01)
    moment = datetime.now(UTC).isoformat()
    time.sleep(0.01)
    return moment


@pytest.fixture
def shop(serve, crawl):
    """The price goes from 1 to 2, stays, and goes to 3. `shop.times` are those before each crawl."""
    server = serve({"/": links("/tea", "/old"), "/tea": offer(1), "/old": redirect("/tea", 301)})
    server.times = [now()]
    crawl(server.url, select={"price": "b"})
    for price in (2, 2, 3):
        server.times.append(now())
        server.routes["/tea"] = offer(price)
        run("recrawl", "crawl", "--all")
    return server


@pytest.mark.both_stores
def test_show_gives_any_version(shop):
    url = f"{shop.url}/tea"
    assert "<b>3</b>" in run("show", "crawl", url).stdout
    shown = [run("show", "crawl", url, "--markdown", "--at", at).stdout for at in shop.times[1:]]
    assert [text.split("**")[1] for text in shown] == ["1", "2", "2"]
    assert "x-price: 1" in run("show", url, "--headers", "--at", shop.times[1]).stdout
    assert "the first version" in run("show", url, "--at", shop.times[0], status=1).stderr
    assert "<b>1</b>" in fastcrawl.Job("crawl").show(url, at=shop.times[1]).text


def test_show_follows_redirects_except_for_headers(shop):
    assert "<b>3</b>" in run("show", f"{shop.url}/old").stdout
    assert run("show", f"{shop.url}/old", "--headers").stdout.startswith("HTTP/1.1 301")


def test_show_unpacks_a_body_and_explains_a_missing_one(serve, crawl):
    server = serve({"/": reply(gzip.compress(b"<p>packed"), content_encoding="gzip")})
    crawl(server.url)
    assert run("show", server.url).stdout == "<p>packed"
    assert "fastcrawl explain" in run("show", f"{server.url}/other", status=1).stderr
    assert "recrawl" in run("diff", "crawl", status=2).stderr


def changes(text):
    return [line.strip() for line in text.splitlines() if line[:1] in "+-" and line[:3] not in ("+++", "---")]


@pytest.mark.both_stores
def test_diff_gives_the_changes_of_content_and_items(shop):
    def expected(old, new):
        return [
            f"-It costs **{old}** today.",
            f"+It costs **{new}** today.",
            f'- "price": "{old}"',
            f'+ "price": "{new}"',
        ]

    assert changes(run("diff", "crawl").stdout) == expected(2, 3)
    assert changes(run("diff", f"{shop.url}/tea").stdout) == expected(2, 3)
    assert changes(fastcrawl.Job("crawl").diff(since=shop.times[1])) == expected(1, 3)
    assert run("diff", "crawl", "--since", now()).stderr == "Nothing has changed.\n"


def test_diff_shows_pages_that_are_new_or_gone(serve, crawl):
    server = serve({"/": links("/a"), "/a": reply("<p>Leaving")})
    job = crawl(server.url)
    server.routes = {"/": links("/b"), "/b": reply("<p>Arriving")}
    run("recrawl", "crawl", "--all")
    assert {"-Leaving", "+Arriving"} <= set(changes(job.diff()))
