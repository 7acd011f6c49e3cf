"""The facts of one small site that has a case of each kind. The tests share its crawl."""

import contextlib
import csv
import re
import sqlite3
from types import SimpleNamespace

import pytest

import fastcrawl
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._export.options import AUDIT_COLUMNS
from fastcrawl._files.folder import Folder
from support.command import fastcrawl_in_process as run
from support.engine import in_this_process
from support.server import Server, links, redirect, reply
from support.shared import ROOT

HOME = """<!doctype html><html lang=en><head><title>Home</title><title>Again</title>
<meta name=description content=" The  start "><meta name=viewport content="width=device-width">
<noscript><img width=1 src=/pixel.gif></noscript>
<link rel=alternate hreflang=de href=/de><link rel=canonical href=/>
<script type=application/ld+json>//<![CDATA[\n{"a": 1}\n//]]></script>
<script type=application/ld+json>{"a": 1,}</script></head>
<body><h1><img alt=Logo src=/logo.png></h1><h3>Deep <b>down</b></h3><h2></h2><svg><title>Icon</title></svg>
<img src=/bare.png><img src=/line.png alt><link rel=canonical href=/late>
<a href=/old>Old</a><a href="/a?utm_source=x#there">A</a><a href=/a#nowhere>A</a><a href=/a#caf%C3%A9>A</a>
<a href=/folder>Folder</a><a href=/loop>Loop</a><a href=/gone><img alt="Lost page" src=/logo.png></a>
<a href=/private rel=nofollow>Private</a><a href=/forward>Forward</a><a href=/hidden>Hidden</a>
<a href=/copy>Copy</a><a href=/notes.md>Notes</a><a href="http://[bad">Bad</a><a href=mailto:a@b.c>Mail</a>
<a href=https://elsewhere.example/>Away</a><a href=#top>Top</a>
<template><h1>{{title}}</h1><img src={{image}}><a href={{url}}>Later</a></template>"""
SITEMAP = """<urlset xmlns:xhtml="http://www.w3.org/1999/xhtml">
<url><loc>{0}/</loc></url><url><loc>{0}/island</loc></url>
<url><loc>{0}/a</loc><xhtml:link rel="alternate" hreflang="fr" href="{0}/fr"/></url></urlset>"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    server = Server({})
    server.routes |= {
        "/": reply(HOME),
        "/de": links("/"),
        "/old": redirect("/older", 302),
        "/older": redirect("/new", 301),
        "/new": links("/old", "/deep"),
        "/deep": reply("<h1>Deep</h1><p>One two three four."),
        "/a": reply("<meta charset=utf-8><p id=there><a name=café></a><a href=/folder/>Folder</a>"),
        "/folder": redirect("/folder/", 301),
        "/folder/": reply("<link rel=canonical href=/folder/><a href=/>Home</a>"),
        "/loop": redirect("/loop2"),
        "/loop2": redirect("/loop"),
        "/forward": reply("<meta http-equiv=refresh content='0; url=/behind'>"),
        "/behind": reply("Behind"),
        "/hidden": reply("Hidden", x_robots_tag="googlebot: noindex"),
        "/copy": reply("Copy", link='</a>; rel="canonical", </de>; rel=alternate; hreflang=de'),
        "/notes.md": reply("# Notes\n\n[More](/more)", type="text/markdown"),
        "/more": reply("More"),
        "/island": links("/shore"),
        "/shore": links("/island"),
        "/map.xml": reply(SITEMAP.format(server.url), type="text/xml"),
    }
    server.routes["/a?utm_source=x"] = server.routes["/a"]
    folder = tmp_path_factory.mktemp("facts") / "crawl"
    with in_this_process(), contextlib.closing(server):
        job = fastcrawl.crawl(server.url, job=folder, sitemap=f"{server.url}/map.xml", rate="inf", retries=0)
    with open_facts(Folder(folder)) as facts:

        def rows(query):
            def short(value):
                return value.removeprefix(server.url).partition("?")[0] if isinstance(value, str) else value

            return [tuple(map(short, row)) for row in facts.db.execute(query)]

        def column(name):
            return dict(rows(f"SELECT url, {name} FROM pages"))

        yield SimpleNamespace(url=server.url, job=job, folder=folder, facts=facts, rows=rows, column=column)


def test_click_depth_counts_no_redirect_and_no_sitemap(site):
    depths = site.column("click_depth")
    expected = {"/": 0, "/old": 1, "/older": 1, "/new": 1, "/deep": 2, "/a": 1, "/behind": 1, "/more": 2}
    assert depths.items() >= expected.items()
    assert {url for url, depth in depths.items() if depth is None} == {"/de", "/island", "/shore"}
    parents = dict(site.rows("SELECT a.url, b.url FROM urls AS a JOIN urls AS b ON b.id = a.parent_id"))
    assert (parents["/deep"], parents["/new"]) == ("/new", "/")
    assert site.facts.is_finished and site.facts.is_complete


def test_inlinks_are_distinct_other_pages_through_redirects(site):
    inlinks = site.column("inlinks")
    assert [inlinks[url] for url in ("/", "/a", "/old", "/new", "/folder/")] == [2, 1, 2, 1, 2]


def test_only_served_pages_have_a_rank(site):
    ranks = site.column("rank")
    assert {url for url, rank in ranks.items() if not rank} == {"/old", "/older", "/loop", "/loop2", "/gone"}
    assert sum(filter(None, ranks.values())) == pytest.approx(1)


def test_redirects_are_followed_to_their_ends(site):
    query = """
        SELECT a.url, a.status, b.url, a.hops, a.is_loop, a.has_temporary_hop
        FROM urls AS a JOIN urls AS b ON b.id = a.final_id WHERE a.hops ORDER BY 1"""
    assert site.rows(query) == [
        ("/folder", 301, "/folder/", 1, 0, 0),
        ("/loop", 302, "/loop", 2, 1, 1),
        ("/loop2", 302, "/loop2", 2, 1, 1),
        ("/old", 302, "/new", 2, 0, 1),
        ("/older", 301, "/new", 1, 0, 0),
    ]


def test_the_head_and_the_headings(site):
    columns = """title, title_count, description, lang, viewport, h1, h1_count, headings, images,
        images_without_alt, json_ld_count, json_ld_error LIKE '% at line 1, column %', canonical"""
    assert site.rows(f"SELECT {columns} FROM pages WHERE is_seed") == [
        ("Home", 2, "The start", "en", "width=device-width", "Logo", 1, "13", 5, 1, 2, 1, "/")
    ]
    assert site.column("words")["/deep"] == 5


def test_why_pages_are_not_indexable(site):
    reasons = {url: reason for url, reason in site.column("not_indexable").items() if "loop" not in url}
    assert {url: reason for url, reason in reasons.items() if reason} == {
        "/old": "redirect",
        "/older": "redirect",
        "/forward": "redirect",
        "/gone": "status",
        "/hidden": "noindex",
        "/copy": "canonical",
    }


def test_references_from_tags_headers_and_sitemaps(site):
    query = """
        SELECT urls.url, relation, origin, value, replace(refs.url, '?utm_source=x', '')
        FROM refs JOIN urls ON id = page_id"""
    assert set(site.rows(query)) == {
        ("/", "canonical", "tag", None, "/"),
        ("/", "canonical", "body", None, "/late"),
        ("/", "hreflang", "tag", "de", "/de"),
        ("/", "no_alt", "tag", None, "/bare.png"),
        ("/", "invalid", "tag", "Bad", None),
        ("/", "missing_anchor", "tag", "nowhere", "/a#nowhere"),
        ("/a", "hreflang", "sitemap", "fr", "/fr"),
        ("/copy", "canonical", "header", None, "/a"),
        ("/copy", "hreflang", "header", "de", "/de"),
        ("/folder/", "canonical", "tag", None, "/folder/"),
        ("/forward", "refresh", "tag", "0", "/behind"),
    }


def test_a_sitemap_lists_a_page_that_was_found_in_another_way(site):
    assert {url for url, sitemap in site.column("sitemap").items() if sitemap} == {"/", "/a", "/island"}
    assert site.facts.has_sitemap


def test_links_have_their_text_and_the_fate_of_their_target(site):
    assert set(site.rows("SELECT target, text, nofollow, is_internal, state, final_status FROM links")) >= {
        ("/old", "Old", 0, 1, "fetched", 200),
        ("/gone", "Lost page", 0, 1, "fetched", 404),
        ("/private", "Private", 1, 1, "skipped", None),
        ("https://elsewhere.example/", "Away", 0, 0, "skipped", None),
    }


def test_an_export_has_the_same_facts_in_each_form(site):
    records = {each.url.removeprefix(site.url): each for each in site.job.records(audit=True, text=True)}
    old, folder = records["/old"], records["/folder"]
    assert (old.final_url, old.final_status, old.indexable) == (f"{site.url}/new", 200, False)
    assert (folder.final_url, folder.inlinks, folder.indexable) == (f"{site.url}/folder/", 2, True)
    assert list(old.as_dict())[-len(AUDIT_COLUMNS) :] == list(AUDIT_COLUMNS)
    run("export", str(site.folder), "--audit", "-o", "pages.csv")
    with open("pages.csv", encoding="utf-8-sig") as file:
        rows = {row["url"].removeprefix(site.url): row for row in csv.DictReader(file)}
    assert [rows["/deep"][name] for name in ("click_depth", "h1", "words")] == ["2", "Deep", "5"]
    assert rows["/island"]["click_depth"] == ""
    assert site.job.to_pandas(audit=True)["click_depth"].dtype == "Int64"


@pytest.mark.parametrize("other", ["items", "chunks", "changes", "links"])
def test_an_export_refuses_rows_that_are_no_records(site, other):
    with pytest.raises(fastcrawl.UsageError, match="apart"):
        site.job.export("out.jsonl", audit=True, **{other: True})


def test_the_manuals_queries_and_columns(site):
    site.job.audit()
    manual = (ROOT / "docs" / "audit-sql.md").read_text()
    with contextlib.closing(sqlite3.connect(site.folder / "audit.sqlite")) as db:
        for query in re.findall(r"```sql\n(.*?)```", manual, re.DOTALL):
            assert db.execute(query).fetchall(), query
        for view, section in re.findall(r"^## `(\w+)`\n(.*?)(?=^## )", manual, re.DOTALL | re.MULTILINE):
            cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
            columns = {column for column, *_ in db.execute(f"SELECT * FROM {view}").description}
            assert set(re.findall(r"\w+", cells)) <= columns
