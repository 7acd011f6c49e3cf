import hashlib
import signal
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from fastcrawl import JobError, recrawl
from support.archive import stored
from support.command import fastcrawl_in_process, wait_until
from support.politeness import offences
from support.server import by_path, links, redirect, reply, tree


class Site:
    """Pages of HTML that know their ETags, or any other responses."""

    def __init__(self, serve, pages, validators=True):
        self.pages, self.validators, self.bodies = pages, validators, []
        self.server = serve(self.route)
        self.url = self.server.url

    def route(self, hit):
        if not isinstance(page := self.pages.get(hit.target, reply(status=404)), str):
            return page
        etag = f'"{hashlib.md5(page.encode()).hexdigest()}"' if self.validators else None
        if etag and hit.headers.get("if-none-match") == etag:
            return reply(status=304)
        self.bodies.append(hit.target)
        return reply(page, etag=etag)

    def changes(self, rows):
        return {row["url"].removeprefix(self.url): row["change"] for row in rows}


def front(*paths):
    return "<h1>News</h1>" + "".join(f"<nav><a href={path}>x</a></nav>" for path in paths)


@pytest.mark.both_stores
def test_an_unchanged_site_sends_no_body(serve, crawl, exported, capsys):
    site = Site(serve, {"/": front("/a", "/b"), "/a": "A", "/b": redirect("/b/"), "/b/": "B"})
    site.pages["/map"] = f"<urlset><url><loc>{site.url}/a</loc></url></urlset>"
    before = by_path(crawl(site.url, sitemap=f"{site.url}/map", select="name=h1"))
    site.bodies.clear()
    after = by_path(recrawl(all=True))
    assert (site.bodies, site.server.pages.count("/map"), exported("--changes")) == ([], 2, [])
    assert "Visits   unchanged: 3" in capsys.readouterr().err
    assert (after["/"].status, after["/"].data, after["/"].changed_at) == (200, {"name": "News"}, None)
    assert after["/"].fetched_at > before["/"].fetched_at


def test_last_modified_is_a_validator_and_shows_a_pages_age(serve, crawl):
    date = "Wed, 01 Jan 2020 00:00:00 GMT"

    def old(hit):
        return (
            reply(status=304)
            if hit.headers.get("if-modified-since") == date
            else reply("x", last_modified=date)
        )

    server = serve({"/": links("/old"), "/old": old})
    records = by_path(crawl(server.url, max_interval="10d"))
    waits = [
        datetime.fromisoformat(each.due_at) - datetime.fromisoformat(each.fetched_at)
        for each in records.values()
    ]
    assert waits == [timedelta(hours=12), timedelta(days=10)]
    recrawl(all=True)
    assert [hit.headers.get("if-modified-since") for hit in server.hits if hit.target == "/old"] == [
        None,
        date,
    ]


@pytest.mark.parametrize("validators", [True, False])
def test_the_change_feed(serve, crawl, exported, validators):
    def page(text, second):
        return f"<p>{text}</p><footer>At 10:00:0{second}</footer><p>Generated in 0.{second} s"

    paths = ["/same", "/edited", "/gone", "/moves", "/500", "/403", "/stalls", "/later"]
    site = Site(
        serve, {"/": front(*paths)} | {path: page(f"Costs 5 at {path}", 1) for path in paths[:-1]}, validators
    )
    crawl(site.url, retries=0)
    site.pages |= {
        "/": front(*paths, "/new"),
        "/same": page("Costs 5 at /same", 2),
        "/edited": page("Costs -5 at /edited", 1),
        "/gone": reply(status=410),
        "/moves": redirect("/same"),
        "/500": reply(status=500),
        "/403": reply(status=403),
        "/stalls": [reply("Half" * 9)[:-9], 30],
        "/later": "Here now",
        "/new": "New",
    }
    job = recrawl(all=True, timeout=2)
    first = {"/edited": "changed", "/gone": "gone", "/moves": "changed", "/later": "new", "/new": "new"}
    assert site.changes(exported("--changes")) == first
    assert {path for path, record in by_path(job).items() if record.changed_at} == first.keys() - {"/new"}
    texts = {row["url"].removeprefix(site.url): row["text"] for row in exported("--text", "--status", "200")}
    assert all(texts[path].startswith("Costs 5") for path in ("/500", "/403", "/stalls"))
    assert [each.payload[:11] for each in stored() if each.kind == "response" and "edited" in each.url] == [
        b"<p>Costs 5 ",
        b"<p>Costs -5",
    ]

    site.pages |= {"/new": "Newer", "/later": reply(status=404), "/stalls": reply(status=500)}
    recrawl(all=True)
    assert site.changes(exported("--changes")) == {"/new": "changed", "/later": "gone"}
    assert site.changes(exported("--since", "1h")) == first | {"/later": "gone"}
    assert exported("--since", "2999-01-01") == []


def test_only_what_is_due_is_visited_and_what_changes_is_due_sooner(serve, crawl, capsys):
    site = Site(serve, {"/": front("/hot", "/cold"), "/hot": "1", "/cold": "1"})
    crawl(site.url)
    recrawl()
    assert (len(site.server.pages), "0 pages to revisit, and 3 not yet due" in capsys.readouterr().err) == (
        3,
        True,
    )
    time.sleep(1)
    site.pages["/hot"] = "2"
    records = by_path(recrawl(min_interval="100ms"))
    assert len(site.server.pages) == 6
    hot, cold = (
        datetime.fromisoformat(each.due_at) - datetime.fromisoformat(each.fetched_at)
        for each in map(records.get, ("/hot", "/cold"))
    )
    assert timedelta(seconds=0.099) <= hot < cold


def test_a_sitemaps_date_is_a_hint_until_it_proves_false(serve, crawl, exported):
    def sitemap(*paths):
        now = datetime.now(UTC).isoformat()
        entries = (
            f"<url><loc>{site.url}{path}</loc>"
            f"<lastmod>{'2001-01-01' if path == '/old' else now}</lastmod></url>"
            for path in paths
        )
        site.pages["/map"] = f"<urlset>{''.join(entries)}</urlset>"

    site = Site(serve, {path: f"At {path}" for path in ["/old", "/true", "/false", "/new"]})
    sitemap("/old", "/true", "/false")
    crawl(sitemap=f"{site.url}/map")
    for version in range(2, 6):
        site.pages["/true"] = str(version)
        sitemap("/old", "/true", "/false", "/new")
        recrawl()
    assert Counter(site.server.pages) == {"/map": 5, "/old": 1, "/true": 5, "/false": 3, "/new": 3}
    assert site.changes(exported("--since", "1h")) == {"/true": "changed", "/new": "new"}


def test_a_sitemaps_date_counts_for_the_spelling_that_it_is_given_for(serve, crawl):
    def sitemap(dates):
        entries = (f"<url><loc>{site.url}{path}</loc><lastmod>{at}</lastmod></url>" for path, at in dates)
        site.pages["/map"] = f"<urlset>{''.join(entries)}</urlset>"

    site = Site(serve, {"/a": "<title>One</title>", "/a/": "<title>Another</title>"})
    sitemap([("/a", "2001-01-01"), ("/a/", "2001-01-01")])
    crawl(sitemap=f"{site.url}/map")
    sitemap([("/a", "2001-01-01"), ("/a/", datetime.now(UTC).isoformat())])
    recrawl()
    assert Counter(site.server.pages) == {"/map": 2, "/a": 1, "/a/": 2}


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_domain"])
def test_a_page_limit_holds_up_no_revisit_and_loses_no_link(serve, crawl, limit):
    server = serve(tree(50))
    crawl(server.url, **{limit: 10})
    status = recrawl(all=True, **{limit: 12}).status()
    assert (status.fetched, server.repeats(), len(server.pages), limit in status.skipped) == (
        12,
        10,
        22,
        True,
    )
    assert crawl(**{limit: None}).status().fetched == 50


def test_a_page_that_a_rule_now_refuses_keeps_its_record(serve, crawl, capsys):
    server = serve(tree(3))
    crawl(server.url)
    assert (recrawl(all=True, exclude="/2$", verbose=True).status().fetched, server.pages.count("/2")) == (
        3,
        1,
    )
    assert f"skipped as excluded {server.url}/2" in capsys.readouterr().err


@pytest.mark.both_stores
def test_a_site_that_is_down_loses_nothing_and_is_visited_when_it_is_back(serve, crawl):
    server = serve(tree(5))
    crawl(server.url, backoff=0.002, give_up_after=0.5)
    server.close()
    assert (recrawl(all=True).status().stop_reason, recrawl(all=True).status().statuses) == (
        "parked",
        {200: 5},
    )
    back = serve(tree(5), port=server.port)
    assert (recrawl().status().state, len(back.pages)) == ("finished", 5)


def test_a_cookie_wall_is_no_change(serve, crawl, exported):
    server = serve({"/": lambda hit: reply("In") if "cookie" in hit.headers else redirect("/ask")})
    server.routes["/ask"] = redirect("/", set_cookie="ok=1")
    crawl(server.url)
    assert (by_path(recrawl(all=True))["/"].status, exported("--changes")) == (200, [])


def test_data_that_is_handed_over_is_renewed(serve, crawl):
    def extract(page):
        if page.url.endswith("/"):
            page.follow("/book", {"stock": page.text})
        return page.data

    site = Site(serve, {"/": "5", "/book": "A book"})
    crawl(site.url, extract=extract)
    site.pages["/"] = "4"
    assert by_path(recrawl(all=True, extract=extract))["/book"].data == {"stock": "4"}


def test_there_must_be_a_job_and_a_recrawl(serve, crawl, exported):
    with pytest.raises(JobError, match="there is no job"):
        recrawl()
    crawl(serve(tree(1)).url)
    exported("--changes", status=2)
    exported("--since", "Tuesday", status=2)


def test_a_killed_recrawl_resumes_and_is_polite(serve, crawl, start, exported):
    site = Site(serve, {"/": front(*map("/{}".format, range(60)))} | {f"/{n}": "1" for n in range(60)})
    crawl(site.url)
    site.pages |= {f"/{n}": "2" for n in range(60)}
    site.server.hits.clear()
    first = start("recrawl", "crawl", "--all", "--rate", "15")
    wait_until(lambda: len(site.server.hits) > 30)
    first.process.kill()
    first.finish(-signal.SIGKILL)
    assert "Recrawl 1:" in fastcrawl_in_process("recrawl", "--all").stderr
    assert list(site.changes(exported("--changes")).values()) == ["changed"] * 60
    assert (site.server.repeats() < 20, offences(site.server.hits, 15, 5, 2, 0.05)) == (True, {})
