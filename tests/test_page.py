"""`FetchedPage`: parsel's selectors, and pages that are made for tests."""

import parsel
import pytest

from fastcrawl import ContentError, FetchedPage
from support.server import by_path, reply

URL = "https://shop.example/a/"
SITEMAP_NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
SITEMAP = f"""<?xml version="1.0" encoding="ISO-8859-2"?>
<urlset xmlns="{SITEMAP_NAMESPACE}" xmlns:image="urn:image">
<url><loc> /book </loc><image:title>Łódź</image:title></url></urlset>"""


def detail(page):
    return {"title": page.css("h1::text").get()}


@pytest.mark.parametrize(
    "markup",
    [
        "<table><tr><td> a <b>b</b></table><p>c<div>d</div><template><a href=x>e</a></template>",
        "<?xml version='1.0' encoding='latin1'?><html><meta charset=koi8-r><p>é\0</p></html>",
        "<!-- nothing -->",
        '{"a": "<b>c</b>"}',
        "",
    ],
)
def test_html_is_read_as_scrapy_reads_it(markup):
    page, expected = FetchedPage.from_html(markup, URL), parsel.Selector(text=markup, type="html")
    for query in ("/*", "//table/tr//text()", "count(//*)", "//a/@href"):
        assert page.xpath(query).getall() == expected.xpath(query).getall()


@pytest.mark.parametrize("charset", ["shift_jis", "euc-jp", "utf-16", "utf-8-sig"])
def test_bytes_are_decoded_as_a_response_is(charset):
    page = FetchedPage.from_html(f"<meta charset={charset}><h1>潮汐</h1>".encode(charset), URL)
    assert page.css("h1::text").get() == page.html.css_first("h1").text() == "潮汐"


@pytest.mark.parametrize("media_type", [None, "text/xml", "text/plain", "application/octet-stream"])
@pytest.mark.parametrize("body", [SITEMAP, SITEMAP.encode("iso-8859-2")], ids=["str", "bytes"])
def test_xml_keeps_its_namespaces_until_they_are_removed(body, media_type):
    page = FetchedPage.from_html(body, URL, headers=media_type and {"Content-Type": media_type})
    assert page.xpath("//image:title/text()").get() == "Łódź"
    assert page.xpath("//s:loc[.=$x]", {"s": SITEMAP_NAMESPACE}, x=" /book ")
    assert not page.css("loc")
    page.selector.remove_namespaces()
    assert page.css("loc::text").getall() == [" /book "]


@pytest.mark.parametrize(
    ("media_type", "expected"), [("text/plain", ["a"]), ("application/json", []), ("image/png", [])]
)
def test_other_types(media_type, expected):
    page = FetchedPage.from_html('"<b>a</b>"', URL, headers={"Content-Type": media_type})
    assert page.css("b::text").getall() == expected


def test_xml_reads_no_file_and_no_url_and_expands_no_entity(serve, tmp_path):
    server, secret = serve({}), tmp_path / "secret"
    secret.write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    page = FetchedPage.from_html(
        f"""<?xml version="1.0"?><!DOCTYPE a SYSTEM "{server.url}/dtd" [<!ENTITY e0 "ha">{laughs}
        <!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY % url SYSTEM "{server.url}/entity">%url;]>
        <a><b>&file;</b><b c="&e12;">&e12;</b></a>"""
    )
    assert page.xpath("concat(/, //@c)").get() == "&file;&e12;&e12;"
    assert not server.pages


@pytest.mark.parametrize("start", ["<html>", "<rss>"])
def test_a_body_that_is_too_costly_is_refused(start):
    with pytest.raises(ContentError, match="too_deep"):
        FetchedPage.from_html(start + "<div>" * 100_000).css("div")


def test_followed_lists_the_requests_with_absolute_urls():
    markup = "<base href=/b/><a href=' 1 '>2</a><form method=post action=find><input name=q></form>"
    page = FetchedPage.from_html(markup, URL, data={"shelf": 3})
    for link in (page.css("a")[0], page.xpath("//a/@href")[0], page.html.css_first("a"), "1"):
        page.follow(link)
    page.follow(page.css("a::text")[0], page.data, handler=detail)
    page.follow(page.submit(fields={"q": "tea"}))
    assert [(each.method, each.url, each.handler, each.data) for each in page.followed] == [
        *[("GET", "https://shop.example/b/1", None, None)] * 4,
        ("GET", "https://shop.example/b/2", detail, {"shelf": 3}),
        ("POST", "https://shop.example/b/find", None, None),
    ]


def test_mistakes_are_named():
    page = FetchedPage.from_html("<a href=x></a><p>", URL)
    with pytest.raises(TypeError, match="call it for each"):
        page.follow(page.css("a"))
    with pytest.raises(TypeError, match="not None"):
        page.follow(page.css("b::attr(href)").get())
    with pytest.raises(ValueError, match="<p> has no href"):
        page.follow(page.css("p")[0])
    with pytest.raises(ValueError, match="absolute URL"):
        FetchedPage.from_html(URL, "<p>")


def test_an_extractor_follows_a_sitemap(serve, crawl):
    def sitemap(page):
        for location in page.xpath("//*[local-name()='loc']/text()"):
            page.follow(location, handler=detail)
        return {"title": page.xpath("//image:title/text()").get()}

    xml = reply(SITEMAP.encode("iso-8859-2"), type="application/xml")
    server = serve({"/sitemap.xml": xml, "/book": reply("<h1>Tides</h1>")})
    records = by_path(crawl(f"{server.url}/sitemap.xml", extract=sitemap))
    assert [records[path].data["title"] for path in ("/sitemap.xml", "/book")] == ["Łódź", "Tides"]
