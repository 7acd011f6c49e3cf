"""`export --format wacz` and `sitemap`, and what a WARC file says of itself."""

import json
import random
import struct
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
import requests

import fastcrawl
from fastcrawl._export import sitemap
from support import replay
from support.archive import stored
from support.command import fastcrawl_in_process as run
from support.server import by_path, links, redirect, reply
from support.shared import require


def locations(name):
    return [
        node.text for node in ElementTree.parse(name).iter("{http://www.sitemaps.org/schemas/sitemap/0.9}loc")
    ]


@pytest.mark.both_stores
def test_a_wacz_is_valid_and_replays(serve, crawl):
    require((replay.TOOLS / "wacz").exists(), "wacz; run `make .venv/replay/made`")
    page = reply("<title>Thé</title>")
    server = serve({"/": links("/a", "/copy", "/gone"), "/a": page, "/copy": page})
    job = crawl(server.url)
    server.close()
    assert job.export("site.wacz") == 3
    subprocess.run([replay.TOOLS / "wacz", "validate", "-f", "site.wacz"], check=True)
    pages = map(json.loads, zipfile.ZipFile("site.wacz").read("pages/pages.jsonl").splitlines()[1:])
    assert {each["url"]: each["title"] for each in pages}[f"{server.url}/a"] == "Thé"
    with replay.replaying(job, wacz="site.wacz") as prefix:
        for path in ("a", "copy"):
            assert requests.get(f"{prefix}id_/{server.url}/{path}").content == "<title>Thé</title>".encode()


@pytest.mark.parametrize("zip64_limit", [zipfile.ZIP64_LIMIT, 5000])
def test_the_two_headers_of_each_member_of_a_wacz_agree(serve, crawl, monkeypatch, zip64_limit):
    """ReplayWeb.page reads a local header only if the central entry has an extra field."""
    job = crawl(serve({"/": reply(random.Random(0).randbytes(10_000).hex())}).url)
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", zip64_limit)
    job.export("site.wacz")
    data = Path("site.wacz").read_bytes()
    with zipfile.ZipFile("site.wacz") as package:
        assert package.testzip() is None
        for member in package.infolist():
            (local_extra_bytes,) = struct.unpack_from("<H", data, member.header_offset + 28)
            assert local_extra_bytes == (20 if member.file_size > zip64_limit else 0)
            if member.header_offset <= zip64_limit:
                assert len(member.extra) == local_extra_bytes


@pytest.mark.both_transports
def test_records_name_the_server_and_the_settings_without_secrets(serve, crawl):
    crawl(serve({"/": links()}).url, max_depth=3, header=["X-Key: hunter2"])
    records = {each.kind: each for each in stored()}
    assert records["response"].fields["WARC-IP-Address"] == "127.0.0.1"
    info = records["warcinfo"].payload.decode()
    assert f"fastcrawl/{fastcrawl.__version__}" in info and "hunter2" not in info
    settings = json.loads(info.partition("fastcrawl-settings: ")[2])
    assert (settings["max_depth"], settings["rate"]) == (3, "inf")


@pytest.mark.both_stores
def test_a_revisit_says_that_its_body_is_left_out(serve, crawl):
    crawl(serve({"/": links("/a", "/b"), "/a": reply("x" * 5000), "/b": reply("x" * 5000)}).url, workers=1)
    assert [each.fields["WARC-Truncated"] for each in stored() if each.kind == "revisit"] == ["length"]


def test_a_sitemap_lists_the_pages_that_a_search_engine_should_have(serve, crawl):
    server = serve(
        {
            "/": links("/a?x=1&amp;y=2", "/old", "/hidden", "/gone", "/data.json"),
            "/a?x=1&y=2": reply("a"),
            "/old": redirect("/new"),
            "/new": reply("new"),
            "/hidden": reply("<meta name=robots content=noindex>"),
            "/data.json": reply("{}", type="application/json"),
        }
    )
    crawl(server.url).export("sitemap.xml", format="sitemap")
    assert sorted(locations("sitemap.xml")) == [server.url + path for path in ("/", "/a?x=1&y=2", "/new")]


def test_a_sitemap_escapes_what_a_uri_may_not_hold(serve, crawl):
    server = serve(lambda hit: links("/a[1]|%20%?q={x}^`\\&amp;y=100%", head=hit.target))
    crawl(server.url).export("sitemap.xml", format="sitemap")
    assert locations("sitemap.xml")[1:] == [f"{server.url}/a%5B1%5D%7C%20%25?q=%7Bx%7D%5E%60%5C&y=100%25"]


@pytest.mark.parametrize(("limit", "value"), [("MAX_URLS", 4), ("MAX_BYTES", 210)])
def test_a_sitemap_is_split_at_the_limits(serve, crawl, monkeypatch, limit, value):
    monkeypatch.setattr(sitemap, limit, value)
    server = serve(lambda hit: links(*"123456789", head=hit.target))
    assert crawl(server.url).export("sitemap.xml", format="sitemap") == 10
    parts = [url.removeprefix(f"{server.url}/") for url in locations("sitemap.xml")]
    assert parts == ["sitemap-1.xml", "sitemap-2.xml", "sitemap-3.xml"]
    assert len({url for part in parts for url in locations(Path(part))}) == 10


def test_a_sitemap_has_no_page_that_is_canonical_elsewhere(serve, crawl):
    def page(canonical, text):
        return reply(f'<link rel=canonical href="{canonical}"><p>{text}')

    article = " ".join(f"word{number}" for number in range(200))
    routes = {
        "/print": page("/article", article),
        "/article": page("/article", article),
        "/syndicated": page("https://elsewhere.example/a", "syndicated"),
        "/by-header": reply("header", link="</article>; rel=canonical"),
        "/spelling?utm_source=x": page("/spelling", "spelling"),
        "/to-dead": page("/dead", "to dead"),
        "/to-redirect": page("/back", "to redirect"),
        "/back": redirect("/to-redirect"),
        "/ping": page("/pong", "ping"),
        "/pong": page("/ping", "pong"),
    }
    server = serve(routes | {"/": links(*routes, "/dead", "/secure")})
    secure = f"https://127.0.0.1:{server.port}/secure"
    server.routes["/secure"] = page(secure, "secure")
    job = crawl(server.url, workers=1)
    done = run("export", "crawl", "--format", "sitemap", "-o", "sitemap.xml")
    assert by_path(job)["/article"].duplicate_of
    assert sorted(locations("sitemap.xml")) == [
        server.url + path
        for path in ("/", "/article", "/ping", "/pong", "/spelling", "/to-dead", "/to-redirect")
    ] + [secure]
    assert "canonical elsewhere were left out (3)" in done.stderr
