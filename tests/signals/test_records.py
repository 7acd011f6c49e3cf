"""What a job stores of its sites' signals, and the `usage` of its records."""

import tarfile
import time

import pytest

import fastcrawl
from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.changes import Moment
from fastcrawl._catalog.exports import RecordFilter
from fastcrawl._files.folder import Folder
from fastcrawl._model import signals
from fastcrawl._scheduler.site import SiteRobots
from support.archive import assert_is_sound, stored
from support.server import by_path, links, redirect, reply
from support.shared import ROOT
from support.warcs import imported, page, record

NOAI = '<meta name="ROBOTS" content="index, NoAI">'


def robots(answer):
    return reply(f"User-agent: *\nContent-Signal: ai-train={answer}\n", type="text/plain")


def training(job):
    return {path: each.usage["ai_train"] for path, each in by_path(job).items()}


def signals_of(html="", **headers):
    fields = {name.replace("_", "-"): values for name, values in headers.items()}
    fields["content-type"] = ["text/html"]
    return _core.PageReader("fastcrawl").read_plain("http://a/", 200, fields, html.encode()).signals


@pytest.mark.parametrize("before", ["", "<select><a></select>"], ids=["scanned", "from a DOM"])
def test_the_core_keeps_signals_as_they_were_written(before):
    html = f"""{before}<meta name=tdm-reservation content=" 1 ">{NOAI}<meta name=robots content=noindex>
        <meta name=fastcrawl content=noimageai><meta name=otherbot content=noai>
        <meta http-equiv=Content-Usage content="a\nmeta b: c&amp;d">"""
    text = signals_of(html, x_robots_tag=["noarchive", "bot: noai"], content_signal=["ai-train=no"] * 2)
    assert text.split("\n") == [
        "header content-signal: ai-train=no",
        "header x-robots-tag: bot: noai",
        "meta content-usage: a meta b: c&d",
        "meta robots: index, NoAI",
        "meta robots: noimageai",
        "meta tdm-reservation: 1",
    ]
    assert signals.combined(text, text) == text


def test_a_page_that_says_nothing_has_no_signals():
    assert signals_of("<meta name=robots content=noairplane>", x_robots_tag=["noindex"]) is None


def test_many_signals_are_bounded_and_do_not_displace_others():
    html = "".join(f'<meta name=tdm-policy content="{number}{"x" * 3000}">' for number in range(300))
    text = signals_of(html + NOAI)
    assert len(text) < 40_000
    assert "meta robots: index, NoAI" in text


def test_a_304_replaces_only_the_headers_that_it_has():
    stored = "unread\nheader content-signal: search=no\nheader tdm-reservation: 1\nmeta tdm-reservation: 1"
    expected = stored.replace("header tdm-reservation: 1", "header tdm-reservation: 0")
    assert signals.updated(stored, "header tdm-reservation: 0") == expected


@pytest.mark.both_transports
@pytest.mark.parametrize("bodies", [True, False])
def test_each_record_has_the_usage_of_the_response_that_it_holds(serve, crawl, bodies):
    other = serve({"/robots.txt": robots("no"), "/": reply("elsewhere")})
    site = serve({
        "/robots.txt": reply("User-agent: *\nContent-Usage: /dir/ train-ai=n\n", type="text/plain"),
        "/": links("/meta", "/header", "/a.pdf", "/away", "/dir", head='<img src="/a.png">'),
        "/meta": reply(NOAI),
        "/header": reply("allowed", content_signal="ai-train=yes"),
        "/a.pdf": reply("%PDF-1.4", type="application/pdf", tdm_reservation="1"),
        "/a.png": reply("x", type="image/png", x_robots_tag="noimageai"),
        "/away": redirect(f"{other.url}/"),
        "/dir": redirect("/dir/", 301),
        "/dir/": reply("a folder"),
    })  # fmt: skip
    job = crawl(site.url, scope="any", assets=True, bodies=bodies, allow_address=[f"127.0.0.1:{other.port}"])
    assert {each.url.removeprefix(site.url): each.usage["ai_train"] for each in job.records()} == {
        "/": None, "/meta": False, "/header": True, "/a.pdf": False, "/a.png": False, "/away": None,
        "/dir": False, f"{other.url}/": False,
    }  # fmt: skip


def test_a_stream_has_usage_and_ignoring_robots_txt_leaves_a_pages_own(serve):
    site = serve({"/robots.txt": robots("yes"), "/": links("/meta"), "/meta": reply(NOAI)})
    records = fastcrawl.stream(site.url, ignore_robots=True, rate="inf", quiet=True)
    assert [each.usage["ai_train"] for each in records] == [None, False]


def test_a_recrawl_gives_the_usage_of_its_own_time_and_keeps_the_earlier(serve, crawl, monkeypatch):
    def unchanged(**headers):
        def route(hit):
            return reply(status=304, **headers) if "if-none-match" in hit.headers else reply(NOAI, etag='"a"')

        return route

    routes = {
        "/robots.txt": robots("yes"),
        "/": links("/same", "/cached", "/failing"),
        "/same": reply("the same bytes", content_signal="search=no"),
        "/cached": unchanged(content_signal="search=no"),
        "/failing": reply("is not fetched again"),
    }
    site = serve(routes)
    before = {each.url: each.usage for each in crawl(site.url).records()}
    routes |= {"/robots.txt": robots("no"), "/same": reply("the same bytes"), "/failing": reply(status=403)}
    # A robots.txt is otherwise reused for a day.
    changed_at = time.time()
    monkeypatch.setattr(SiteRobots, "is_fresh", lambda self, *_: self.read_at >= changed_at)
    job = fastcrawl.recrawl(all=True)
    assert training(job) == {"/": False, "/same": False, "/cached": False, "/failing": True}
    assert [by_path(job)[path].usage["search"] for path in ("/same", "/cached")] == [None, False]
    assert "noai" in [each["signal"] for each in by_path(job)["/cached"].usage["signals"]]
    with Catalog.reading(Folder(job.path)) as catalog:
        earlier = catalog.as_of(Moment(1)).exports.records(RecordFilter(), with_responses=False)
        assert {row["url"]: row["usage"] for row, _ in earlier} == before
        altered = {url.removeprefix(site.url) for url in catalog.changes.altered_urls(Moment(1))}
        assert altered == {"/", "/same", "/cached"}


def test_an_import_takes_each_version_of_a_sites_files():
    tdmrep = reply('[{"location": "/reserved", "tdm-reservation": 1}]', type="application/json")
    result = imported(
        page("/first"),
        record("response", "/robots.txt", redirect("/moved.txt"), day=2),
        record("response", "/moved.txt", robots("no"), day=2),
        record("response", "/robots.txt", reply(status=503), day=3),
        page("/second", day=4),
        record("response", "/robots.txt", reply(status=404), day=5),
        record("response", "/.well-known/tdmrep.json", tdmrep, day=5),
        page("/third", day=6),
        page("/reserved", day=6),
        record("response", "/meta", reply(NOAI), day=6),
    )
    expected = {"/first": False, "/second": False, "/third": None, "/reserved": False, "/meta": False}
    assert training(result.job).items() >= expected.items()


def test_a_jobs_own_archive_gives_the_same_records_and_usage(serve, crawl):
    site = serve({"/robots.txt": redirect("/rules.txt"), "/rules.txt": robots("no"), "/": reply(NOAI)})
    job = crawl(site.url)
    for _ in range(2):
        copy = fastcrawl.import_archives(list((job.path / "warc").iterdir()), job="copy").job
        assert [(each.url, each.usage) for each in copy.records()] == [
            (each.url, each.usage) for each in job.records()
        ]
        assert len(stored("copy")) == len(stored())
    assert_is_sound("copy")


def test_a_sites_files_are_removed_only_with_its_last_page(serve, crawl):
    site = serve({"/robots.txt": robots("no"), "/": links("/robots-we-love"), "/robots-we-love": reply("a")})
    job = crawl(site.url)
    job.remove("/robots")
    assert training(job) == {"/": False}
    job.remove(site.url)
    with Catalog.reading(Folder(job.path)) as catalog:
        assert list(catalog.site_files.all_latest()) == []


def test_an_older_jobs_usage_is_unknown_until_it_is_read_from_the_archive():
    with tarfile.open(ROOT / "tests" / "fixtures" / "job-9.tar.gz") as archive:
        archive.extractall(filter="data")
    for _ in ("as it is", "migrated"):
        with Catalog.reading(Folder("crawl")) as catalog:
            exports = catalog.exports
            assert exports.count_unread() == 100
            assert {row["usage"] for _, row in exports.next_records(0)} == {None}
            exports.read_signals = lambda response: "meta robots: noai"
            rows = exports.records(RecordFilter(), with_responses=False)
            assert {row["usage"]["ai_train"] for row, _ in rows} == {False}
        with Catalog.open(Folder("crawl")) as catalog, catalog.transaction():
            catalog.migrate()
