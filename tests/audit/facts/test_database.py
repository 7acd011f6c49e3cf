"""When `audit.sqlite` is built, and what it holds for jobs that are old, limited, damaged or hostile."""

import contextlib
import os
import sqlite3
import tarfile
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._audit.facts.building import Builder
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._files.folder import Folder
from support import warcs
from support.browser import required_browser
from support.server import links, redirect, reply, tree
from support.shared import ROOT

DATABASE = Path("crawl/audit.sqlite")


def rows(query, job="crawl", **options):
    with open_facts(Folder(job), **options) as facts:
        return facts.db.execute(query).fetchall()


def imported(**bodies):
    pages = (warcs.record("response", f"/{name}", reply(body)) for name, body in bodies.items())
    warcs.imported(*pages)
    return fastcrawl.Job("crawl")


@pytest.fixture
def job():
    return imported(home="<a href=/secret>Hidden plans</a><a href=/b>B</a>", secret="<h1>Hidden plans", b="B")


def test_it_is_built_again_only_when_the_job_has_changed(job):
    rows("CREATE TABLE mine (a)")
    assert rows("SELECT * FROM mine") == []
    imported(c="C")
    assert rows("SELECT count(*) FROM pages") == [(4,)]
    assert rows("SELECT 1 FROM sqlite_master WHERE name = 'mine'") == []


def set_version(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("DELETE FROM records; PRAGMA user_version = 999")


def overwrite_the_end(path):
    path.write_bytes(path.read_bytes()[:-20_000] + b"\xff" * 20_000)


def make_a_link(path):
    path.rename("other.sqlite")
    path.symlink_to("../other.sqlite")


@pytest.mark.parametrize(
    "spoil", [set_version, overwrite_the_end, make_a_link, lambda path: path.write_text("no database")]
)
def test_one_that_cannot_be_used_is_replaced(job, spoil):
    rows("CREATE TABLE mine (a)")
    spoil(DATABASE)
    assert rows("SELECT count(*) FROM pages") == [(3,)]
    assert rows("SELECT 1 FROM sqlite_master WHERE name = 'mine'") == []


def test_an_interrupted_build_leaves_nothing(job, monkeypatch):
    monkeypatch.setattr(Builder, "_add_sitemaps", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        rows("SELECT 1")
    assert not list(Path("crawl").glob("audit.sqlite*"))


def test_it_is_as_private_as_its_job(job):
    Folder("crawl").make_private()
    rows("SELECT 1")
    assert DATABASE.stat().st_mode & 0o077 == 0


def test_it_is_temporary_if_the_job_cannot_be_written_to(job, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)
    warnings = []
    assert rows("SELECT count(*) FROM pages", warn=warnings.append) == [(3,)]
    assert "temporary" in warnings[0]
    assert not list(Path("crawl").glob("audit*"))


def test_a_removed_page_leaves_no_trace_though_others_link_to_it(job):
    rows("SELECT 1")
    job.remove("/secret")
    assert not DATABASE.exists()
    assert rows("SELECT text FROM links") == [("B",)]
    assert b"secret" not in DATABASE.read_bytes()


def test_facts_without_the_archive_are_not_kept(job):
    Path("crawl/warc").rename("away")
    assert rows("SELECT unread, is_complete FROM crawl") == [(3, 0)]
    Path("away").rename("crawl/warc")
    assert rows("SELECT unread, is_complete FROM crawl") == [(0, 1)]


@pytest.mark.parametrize("name", ["job-1", "job-4", "job-6-spellings", "job-9", "import-1", "spider-1"])
def test_a_job_of_an_earlier_format(name):
    with tarfile.open(ROOT / "tests" / "fixtures" / f"{name}.tar.gz") as archive:
        archive.extractall(filter="data")
    (folder,) = (path.parent for path in Path().rglob("pages.sqlite"))
    before = (folder / "pages.sqlite").read_bytes()
    records = list(fastcrawl.Job(folder).records(audit=True))
    assert all(record.final_url for record in records)
    assert any(record.click_depth == 0 for record in records)
    assert (folder / "pages.sqlite").read_bytes() == before


@pytest.mark.parametrize(("limit", "state"), [("max_pages", "queued"), ("max_depth", "skipped")])
def test_a_limited_crawl_is_not_complete(crawl, serve, limit, state):
    crawl(serve(tree(30)).url, job="crawl", **{limit: 1})
    assert rows("SELECT is_complete FROM crawl") == [(0,)]
    assert rows("SELECT DISTINCT state FROM urls WHERE status IS NULL") == [(state,)]


def test_a_job_without_bodies_has_the_links_that_were_checked(crawl, serve):
    other = serve({"/moved": redirect("/gone")})
    server = serve({"/": links("/a#part", f"{other.url}/moved"), "/a": links("/")})
    crawl(server.url, job="crawl", bodies=False, check_links=True, allow_address=[f"127.0.0.1:{other.port}"])
    assert rows("SELECT click_depth, inlinks, is_html FROM pages ORDER BY url") == [(0, 1, 0), (1, 1, 0)]
    assert rows("SELECT state, final_status FROM links WHERE NOT is_internal") == [("checked", 404)]


def test_what_a_page_loads_is_kept_if_it_is_insecure_or_broken():
    html = """<img alt src=/fine.png srcset="http://cdn.example/a,b.png 1x,/gone.png 2x">
        <script src=http://cdn.example/a.js></script><a href=http://cdn.example/>A link is not loaded</a>"""
    warcs.imported(
        warcs.record("response", "https://shop.example/", reply(html)),
        warcs.record("response", "https://shop.example/gone.png", reply(status=404)),
    )
    assert set(rows("SELECT relation, value, url FROM refs")) == {
        ("insecure", "img", "http://cdn.example/a,b.png"),
        ("insecure", "script", "http://cdn.example/a.js"),
        ("asset", "img", "https://shop.example/gone.png"),
    }


def test_a_broken_asset_is_referred_to_by_what_needs_it(crawl, serve):
    server = serve(
        {
            "/": reply("<link rel=stylesheet href=/a.css><img alt src=/moved.png>"),
            "/a.css": reply("p { background: url(/lost.png) }", type="text/css"),
            "/moved.png": redirect("/gone.png"),
        }
    )
    crawl(server.url, job="crawl", assets=True)
    found = rows("SELECT urls.url, refs.url FROM refs JOIN urls ON id = page_id WHERE relation = 'asset'")
    paths = {tuple(url.removeprefix(server.url) for url in row) for row in found}
    assert paths == {("/", "/moved.png"), ("/a.css", "/lost.png")}


def test_a_file_that_is_only_called_html_is_no_unread_page():
    imported(home="<a href=/image>An image</a>", image=b"\x89PNG\r\n\x1a\n\0\0\0")
    assert rows("SELECT unread, is_complete FROM crawl") == [(0, 1)]


def test_an_entry_of_a_sitemap_index_may_have_a_translation(crawl, serve):
    link = '<link rel="alternate" hreflang="de" href="/de"/>'
    index = f"<sitemapindex><sitemap><loc>/none.xml</loc>{link}</sitemap></sitemapindex>"
    server = serve({"/": reply("Home"), "/index.xml": reply(index, type="text/xml")})
    crawl(server.url, job="crawl", sitemap=f"{server.url}/index.xml")
    assert rows("SELECT status, error FROM sitemaps ORDER BY url") == [(200, None), (404, None)]


def test_a_route_is_a_page_of_its_own_and_reaches_the_page_that_it_loads(crawl, serve):
    script = """<body><script>document.body.innerHTML = "<a href='/app#/help'>Help</a>"</script>"""
    server = serve({"/": reply(script), "/app": reply("<h1>The application</h1>")})
    crawl(server.url, job="crawl", render="always", browser=required_browser())
    depths = {
        url.removeprefix(server.url): depth for url, depth in rows("SELECT url, click_depth FROM pages")
    }
    assert depths == {"/": 0, "/app#/help": 1, "/app": 1}


def test_hostile_pages_stop_nothing():
    imported(
        nested=f"<script type=application/ld+json>{'[' * 100_000}</script>{'<h1><div>' * 100}x",
        numbers=f"<script type=application/ld+json>{'9' * 10_000}</script>",
        siblings="<a href=/nested#none><img src=x></a>" * 10_000,
        too_deep="<div>" * 100_000,
    )
    assert rows("SELECT is_html, json_ld_error FROM pages ORDER BY url") == [
        (1, "It is nested too deeply"),
        (1, None),
        (1, None),
        (0, None),
    ]
    assert rows("SELECT (SELECT count(*) FROM links), count(*) FROM refs") == [(1, 2)]
