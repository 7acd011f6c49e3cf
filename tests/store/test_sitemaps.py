import contextlib
import gzip
import re
import sqlite3

import pytest

from fastcrawl import CrawlError, _core
from fastcrawl.cli.main import main
from support.server import by_path, links, redirect, reply
from support.shared import conformance

pytestmark = pytest.mark.both_transports


def urlset(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return f'<?xml version="1.0"?><{root} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root}>'.encode()


def index(*urls):
    return reply(urlset(*urls, root="sitemapindex", entry="sitemap"), type="text/xml")


FORMS = {
    "xml": lambda a, b: reply(urlset(a, b), type="application/xml"),
    "gz": lambda a, b: reply(gzip.compress(urlset(a, b)), type="application/gzip"),
    "gz as a coding": lambda a, b: reply(gzip.compress(urlset(a, b)), content_encoding="gzip"),
    "gz twice": lambda a, b: reply(gzip.compress(gzip.compress(urlset(a, b))), content_encoding="gzip"),
    "utf-16": lambda a, b: reply(urlset(a, b).decode().encode("utf-16")),
    "untidy": lambda a, b: reply(b"\n Warning: x\n" + urlset(f"\n {a} ", f"<![CDATA[{b}]]>")),
    "text": lambda a, b: reply(f"\ufeff{a}\r\n\r\nnot one\r\n{b}", type="text/plain"),
    "rss": lambda a, b: reply(
        f"<rss><channel><item><link>{a}</link></item><item><guid>{b}</guid></item></channel></rss>"
    ),
    "atom": lambda a, b: reply(
        f'<feed><entry><link href="{a}"/></entry><entry><link href="{b}"/></entry></feed>'
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_urls(serve, crawl, form):
    server = serve({"/a": links(), "/b?x=1&y=2": links()})
    server.routes["/map.xml.gz"] = FORMS[form](f"{server.url}/a", f"{server.url}/b?x=1&y=2")
    assert sorted(by_path(crawl(sitemap=f"{server.url}/map.xml.gz"))) == ["/a", "/b?x=1&y=2"]


def test_robots_txt_leads_to_an_index_that_lists_itself(serve, crawl, capsys):
    server = serve({"/": links(), "/old.xml": redirect("/pages.xml")}, hosts=2)
    url, other = server.urls
    server.routes |= {
        "/robots.txt": reply(f"User-agent: *\nDisallow: /private\nsitemap: {url}/index.xml"),
        "/index.xml": index(f"{url}/index.xml", f"{url}/old.xml", f"{url}/gone.xml"),
        "/pages.xml": reply(urlset(f"{url}/orphan", f"{url}/private", f"{other}/away", f"{url}/x.zip")),
    }
    assert sorted(by_path(crawl(url, exclude="zip$"))) == ["/"]
    job = crawl(follow_sitemaps=True)
    assert (sorted(by_path(job)), server.repeats()) == (["/", "/orphan"], 0)
    assert job.status().skipped == {"robots": 1, "out_of_scope": 1, "excluded": 1}
    assert f"the sitemap {url}/gone.xml gave status 404" in capsys.readouterr().err
    main(["explain", f"{url}/orphan"])
    assert re.findall(r"/\w+\.(?:txt|xml)", capsys.readouterr().out) == [
        "/robots.txt",
        "/index.xml",
        "/old.xml",
        "/pages.xml",
    ]


def test_indexes_without_end_are_cut(serve, crawl, capsys):
    server = serve(lambda hit: index(f"{server.url}{hit.target}x") if "map" in hit.target else links())
    crawl(server.url, sitemap=f"{server.url}/map")
    assert len(server.pages) == 1 + 6
    assert "too_deep" in capsys.readouterr().err


def test_a_page_is_no_sitemap(serve, crawl):
    with pytest.raises(CrawlError, match="is no sitemap, feed or list"):
        crawl(sitemap=serve({"/": links("/a")}).url)


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("hush")
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 12))
    head = f'<!DOCTYPE urlset [<!ENTITY e0 "ha">{entities}<!ENTITY f SYSTEM "file://{tmp_path}/secret">]>'
    pages = _core.read_sitemap(head.encode() + urlset("http://a.test/&e11;&f;&#65;"), "")[0]
    assert pages == [("http://a.test/&e11;&f;A", "")]


def test_what_precedes_a_cut_is_kept():
    pages, _, error = _core.read_sitemap(urlset("http://a.test/1", "http://a.test/22")[:-22], "")
    assert (pages, error) == ([("http://a.test/1", "")], "truncated")


COUNTS = {
    "atom.xml": 1,
    "feed.rss": 4,
    "hebdenbridgetimes-articles-sitemap.xml": 74,
    "shinpaideshou-news-sitemap.xml": 3,
    "sitemap-images.xml": 1,
    "sitemap-links.xml": 3,
    "sitemap-videos.xml": 3,
    "sitemap-with-bom.txt": 2,
    "sitemap.badns.xml": 2,
    "sitemap.index.xml": 15,
    "sitemap.ns.xml": 2,
    "sitemap.txt": 2,
    "sitemap.txt.gz": 5,
    "xmlSitemap.gz": 5,
}


@pytest.mark.parametrize("name", COUNTS)
def test_the_files_of_crawler_commons(name):
    pages, sitemaps, error = _core.read_sitemap((conformance("sitemaps") / name).read_bytes(), "")
    urls = sitemaps if "index" in name else [url for url, _ in pages]
    assert (len(urls), error) == (COUNTS[name], None)
    assert all(re.fullmatch(r"https?://\S+", url) and "&amp;" not in url for url in urls)


def test_listed_urls_that_wait_in_the_queue_take_no_rows(serve, crawl):
    server = serve({"/0": reply("A")})
    server.routes["/map"] = reply(
        "\n".join(f"{server.url}/{number}" for number in range(500)), type="text/plain"
    )
    assert crawl(sitemap=f"{server.url}/map", max_pages=1).status().queued == 499
    with contextlib.closing(sqlite3.connect("crawl/pages.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM reach").fetchall() == [(1,)]
