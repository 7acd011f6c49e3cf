"""Markup and media types in which other crawlers have missed links."""

import json

import pytest

from support.command import fastcrawl_in_process
from support.server import by_path, links, reply

pytestmark = pytest.mark.both_transports

XHTML = "application/xhtml+xml"
NEXT = '<a href="/next">next</a>'


@pytest.mark.parametrize("options", [{}, {"select": "x=a"}], ids=["skimmed", "as a tree"])
@pytest.mark.parametrize(
    ("markup", "media_type"),
    [
        (f'<noscript><iframe src="/t"/></noscript>{NEXT}', "text/html"),
        (f'<html><head><script src="a.js"/></head><body>{NEXT}</body></html>', XHTML),
        (f"<html><head><title/><style/></head><body><textarea/>{NEXT}</body></html>", XHTML),
        ('<svg><a xlink:href="/next"><text>North</text></a></svg>', "text/html"),
        (f"<!DOCTYPE html>{NEXT}", None),
        (f" \n<HTML>{NEXT}", "unknown/unknown"),
        (f'<p><template shadowrootmode="open">{NEXT}</template><template><a href="/no">', "text/html"),
        ('<link rel="alternate" hreflang="de" href="/next"><link rel="alternate" href="/no">', "text/html"),
        ('<link rel="Canonical" href="/next"><link rel="canonical" href="/no">', "text/html"),
    ],
)
def test_the_link_is_followed(serve, crawl, markup, media_type, options):
    server = serve({"/": reply(markup, type=media_type), "/next": links()})
    crawl(server.url, **options)
    assert "/next" in server.pages
    assert "/no" not in server.pages


def test_a_canonical_on_another_origin_is_not_followed(serve, crawl):
    twin = serve({"/": links()})
    server = serve({"/": reply(f'<link rel="canonical" href="{twin.url}">')})
    crawl(server.url, scope="any", allow_private=True)
    assert (server.pages, twin.pages) == (["/"], [])


def test_a_pdf_that_is_served_as_html_is_not_read_as_a_page(serve, crawl):
    server = serve({"/": reply(f"%PDF-1.7 <title>Inside</title>{NEXT}")})
    (record,) = crawl(server.url, select="title=title").records()
    assert (server.pages, record.title, record.data, record.error) == (["/"], None, None, None)


@pytest.mark.parametrize(
    "markup",
    [
        '<img src="blank.gif" data-src="/a.jpg">',
        '<img data-lazy-src="/a.jpg" data-lazy="true">',
        '<img data-original="/a.jpg">',
        '<picture><source data-srcset="/a.jpg 2x"></picture>',
        '<div data-bg="url(/a.jpg)"></div>',
    ],
)
def test_a_lazily_loaded_image_is_an_asset(serve, crawl, markup):
    server = serve({"/": reply(markup), "/a.jpg": reply("jpeg", type="image/jpeg")})
    assert by_path(crawl(server.url, assets=True))["/a.jpg"].size == 4
    assert set(server.pages) <= {"/", "/a.jpg", "/blank.gif"}


def test_html_entities_in_a_sitemap_are_decoded(serve, crawl):
    server = serve({})
    server.routes["/map.xml"] = reply(
        f"<urlset><url><loc>{server.url}/m&uuml;nchen?a=1&copy=2&amp;b=3</loc></url></urlset>",
        type="text/xml",
    )
    server.routes["/m%C3%BCnchen?a=1&copy=2&b=3"] = links()
    assert [record.status for record in crawl(sitemap=f"{server.url}/map.xml").records()] == [200]


@pytest.mark.parametrize(
    "text", [json.dumps({"name": "Fish &amp; Chips"}), "{&quot;name&quot;: &quot;Fish &amp; Chips&quot;}"]
)
def test_json_ld_is_read_with_the_characters_that_were_meant(serve, crawl, text):
    crawl(serve({"/": reply(f'<script type="application/ld+json">{text}</script>')}).url)
    row = json.loads(fastcrawl_in_process("export", "--structured").stdout)
    assert row["structured"]["json_ld"] == [{"name": "Fish & Chips"}]


def test_nofollow_can_be_ignored_while_robots_txt_holds(serve, crawl):
    server = serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /private", type="text/plain"),
            "/": reply('<a rel="nofollow" href="/a"></a><a rel="nofollow" href="/private"></a>'),
            "/a": links("/b", head='<meta name="robots" content="nofollow">'),
            "/b": links(),
        }
    )
    assert crawl(server.url).status().skipped == {"nofollow": 2}
    assert crawl(ignore_nofollow=True).status().skipped == {"robots": 1}
    assert server.pages == ["/", "/a", "/b"]
