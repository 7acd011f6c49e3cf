"""--select and --each with XPath, with Scrapy's CSS, and on XML."""

import itertools
import json
import random
import subprocess
import sys

import parsel
import pytest

from fastcrawl import ContentError, FetchedPage, UsageError
from fastcrawl._fetcher.extraction.selecting import Selecting
from fastcrawl._settings.sources import read_options
from fastcrawl.cli.main import main
from support.server import by_path, reply

URL = "https://shop.example/a/"
BOOK = """<!doctype html><title>Tides</title>
<h1 class="name big">
  <small>New</small> Tides &amp; times </h1>
<dl><dt>ISBN</dt><dd>978</dd><dt>Price</dt><dd><b>12.50</b> EUR<script>x()</script></dd></dl>
<a href=" one " rel=next>One</a><a href="mailto:a@b.example">Mail</a><!-- note -->
<table id=t><tr><td>a</td><td>1</td></tr><tr><td>b</td><td>2</td></tr></table>
<p class=open>Text<div>in a block</div></p><o:p>Office</o:p>
"""
FEED = """<?xml version="1.0" encoding="windows-1251"?>
<rss xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:media="http://search.yahoo.com/mrss/"><channel>
<title>Новости</title>
<item><media:title>Фото</media:title><title>Чай&nbsp;&amp; кофе</title><link>/1?a=1&b=2</link>
  <pubDate>today</pubDate><dc:creator>Аня</dc:creator><guid isPermaLink="false">7</guid>
  <description><![CDATA[<b>A &amp; B</b>]]></description><media:content url="x.png" dc:type="still"/></item>
<item><title>Мёд</title><link>/2</link></item>
</channel></rss>""".encode("cp1251")
ATOM = """<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/1"/><div>4</div>
<author><name>Ann</name><email>a@b.example</email></author></entry></feed>"""


def items(markup, *select, each=None):
    read_options({"select": select, "each": each})
    return Selecting(select, each).items(FetchedPage.from_html(markup, URL)._body)


def value(markup, selector):
    found = items(markup, f"x{selector}")
    return found[0]["x"] if found else None


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("=h1::text", "Tides & times"),
        ("[]=h1 ::text", ["New", "Tides & times"]),
        ("[]=dt::text, b::text", ["ISBN", "Price", "12.50"]),
        ("=dt:contains('Price') + dd", "12.50 EUR"),
        ("[]=a::attr(href)", [f"{URL}one", "mailto:a@b.example"]),
        ("=a[href*='@']::attr('href')", "mailto:a@b.example"),
        ("=a::attr(title)", None),
        ("=xpath://h1", "New Tides & times"),
        ("= XPath: //dt[.='Price']/following-sibling::dd[1]", "12.50 EUR"),
        ("=xpath://a[@rel='next']/@href", f"{URL}one"),
        ("=xpath:string(//a/@href)", "one"),
        ("=xpath://dd/b/@html", "<b>12.50</b>"),
        ("=xpath://*[has-class('big')]/small/text()", "New"),
        (r"=xpath://dd[re:test(., '^\d+$')]", "978"),
        ("=xpath://comment()", "note"),
        ("=xpath://o:p", "Office"),
        ("=xpath:count(//dt)", 2),
        ("=xpath:count(//video)", 0),
        ("=xpath:number(//b) div 5", 2.5),
        ("=xpath:number(//h1)", None),
        ("=xpath:string(//video)", None),
        ("=xpath:boolean(//video)", False),
        ("[]=xpath://b > 10", [True]),
        # These are written for Scrapy's tree.
        ("[]=xpath://table/tr/td[1]/text()", ["a", "b"]),
        ("=xpath:/html/body/table/tr[2]/td[2]", "2"),
        ("=table > tr > td::text", "a"),
        # These are written for a browser's.
        ('=xpath://*[@id="t"]/tbody/tr[2]/td[1]', "b"),
        ("=xpath:/html/body/table/tbody/tr[2]/td[2]/text()", "2"),
        ("=xpath:count(//table/tbody/tr)", 2),
        ("=#t > tbody > tr:nth-child(2) > td::text", "b"),
    ],
)
def test_a_selection_on_html(selector, expected):
    found = value(BOOK, selector)
    assert (found, type(found)) == (expected, type(expected))


def test_each_expression_gets_the_tree_that_it_was_written_for():
    markup = "<table><div>moved</div><tr><td>1</table><div>second</div><p \x01a{='\x02'>\x03<!-- a--b- -->"
    assert value(markup, "=xpath:/html/body/div[1]") == "moved"
    assert value(markup, "=xpath://body/div[1]") == "second"


@pytest.mark.parametrize(
    "each", ["tr", "#t > tbody > tr", "xpath://table/tr", "xpath://table/tbody/tr", "tr:contains('')"]
)
@pytest.mark.parametrize("first", ["td", "td::text", "xpath:./td[1]/text()"])
def test_each_mixes_with_any_field(each, first):
    found = items(BOOK, f"a={first}", "n=xpath:number(td[2])", "page=xpath://title", each=each)
    assert found == [{"a": "a", "n": 1, "page": "Tides"}, {"a": "b", "n": 2, "page": "Tides"}]


@pytest.mark.parametrize("each", ["table", "xpath://table"])
@pytest.mark.parametrize("path", ["tr", "tbody/tr"])
def test_a_field_may_name_tbody_or_not(each, path):
    assert items(BOOK, "id=@id", f"x=xpath:{path}[2]/td", each=each) == [{"id": "t", "x": "b"}]


@pytest.mark.parametrize("each", ["a[rel]", "xpath://a[@rel]"])
def test_fields_of_the_match_itself(each):
    found = items(BOOK, "a=::text", "b=::attr(rel)", "c=xpath:.", "d=xpath:@rel", "e=:scope", each=each)
    assert found == [{"a": "One", "b": "next", "c": "One", "d": "next", "e": "One"}]


def test_a_path_from_the_root_is_not_mistaken_for_one_that_only_begins_there():
    assert items(BOOK, "x=xpath://title and td[.='b']", each="tr") == [{"x": False}, {"x": True}]


def test_a_path_from_the_root_runs_once_for_all_items():
    found = items("<li>x</li>" * 40_000, "n=xpath://li[last()]/text()", "m=xpath:/*//li[.='y']", each="li")
    assert len(found) == 40_000


@pytest.mark.parametrize("selector", ["=p::text", "=xpath://p", "=xpath://p/text()", "=xpath://body/*"])
def test_what_a_browser_hid_counts_only_if_nothing_else_matches(selector):
    hidden = "<p fastcrawl-hidden><br>old</p>"
    assert value(f"{hidden}<p><i fastcrawl-hidden>x</i>new</p>", selector) == "new"
    assert value(hidden, selector) == "old"


@pytest.mark.parametrize(
    ("markup", "selector", "expected"),
    [
        (FEED, "=title", "Новости"),
        (FEED, "[]=item > title", ["Чай\xa0& кофе", "Мёд"]),
        (FEED, "[]=xpath://item/link/text()", ["/1?a=1&b=2", "/2"]),
        (FEED, "=pubDate::text", "today"),
        (FEED, "=guid@isPermaLink", "false"),
        (FEED, "=description", "<b>A &amp; B</b>"),
        (FEED, "=dc|creator", "Аня"),
        (FEED, r"=dc\:creator::text", "Аня"),
        (FEED, "=media|content@dc:type", "still"),
        (FEED, "=xpath://dc:creator", "Аня"),
        (FEED, "=xpath://media:*/@dc:type", "still"),
        (FEED, "=xpath://itunes:author", None),
        (ATOM, "=entry link@href", "https://shop.example/1"),
        (ATOM, "=xpath:/feed/entry/link/attribute::href", "https://shop.example/1"),
        (ATOM, "=xpath://*[local-name()='name']", "Ann"),
        (ATOM, "=xpath://entry[link and div]/div div 2 * count(*)", 2),
        (ATOM, "=author", "Ann a@b.example"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 60 else "",
)
def test_a_selection_on_xml(markup, selector, expected):
    assert value(markup, selector) == expected


def test_paths_give_what_parsel_gives():
    chance, numbers = random.Random(1), itertools.count()

    def element(depth):
        tag, children = chance.choice("bi"), chance.randrange(4) if depth else 0
        return f"<{tag}>{next(numbers)}{''.join(element(depth - 1) for _ in range(children))}</{tag}>"

    steps = [
        "b",
        "i",
        "*",
        "b[2]",
        "i[last()]",
        "*[.//b]",
        "..",
        ".",
        "node()",
        "ancestor::b",
        "following::i[1]",
    ]
    for _ in range(300):
        markup = f"<body>{element(4)}{element(4)}"
        path = "/*" + "".join(chance.choice(["/", "//"]) + chance.choice(steps) for _ in range(3)) + "/text()"
        css = "b" + "".join(
            chance.choice(" >+~") + chance.choice(["b", "i", "*:last-child"]) for _ in range(2)
        )
        css += chance.choice(["::text", " ::text"])
        expected = parsel.Selector(text=markup, type="html")
        assert (value(markup, f"[]=xpath:{path}") or []) == expected.xpath(path).getall(), path
        assert (value(markup, f"[]={css}") or []) == expected.css(css).getall(), css


@pytest.mark.parametrize("selector", ["[]=xpath://div//a", "[]=div div a::text"])
def test_nested_matches_are_searched_once(selector):
    assert value("<div>" * 1000 + "<a>x</a>" * 20_000, selector) == ["x"] * 20_000


def test_too_deep_a_page_is_not_cut_short_in_silence():
    assert value("<div>" * 3000 + "<h1>deep</h1>", "=xpath://h1") == "deep"
    with pytest.raises(ContentError, match="too_deep"):
        value("<rss>" + "<a>" * 3000, "=title")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"select": "a=xpath:"}, "not valid XPath"),
        ({"select": "a=xpath://a[@b='c]"}, "not valid XPath"),
        ({"select": "a=xpath://a[@b and ends-with(@b, 'c')]"}, "1.0 has no function ends-with"),
        ({"select": "a=xpath://a[@b and contains(@b)]"}, "number of arguments"),
        ({"select": "a=xpath://a[count('b')]"}, "invalid type"),
        ({"select": "a=xpath://a[re:test(., '(')]"}, "unterminated"),
        ({"select": "a=xpath://a[re:test(.)]"}, "not valid XPath"),
        ({"select": "a=xpath://a[@id=$id]"}, "has a variable"),
        ({"select": "a=//a/@href"}, "'//a/@href' is not a CSS selector; if it is XPath, put xpath: before"),
        ({"select": "a=response.css('a::text').get()"}, "only what is between the quotes"),
        ({"select": "a=dc:creator"}, r"write dc\|creator"),
        ({"select": "a=a::txt"}, "not a CSS selector"),
        ({"select": "a=a::text@href"}, "asks for two things"),
        ({"each": "a::text"}, "must match elements"),
        ({"each": "xpath://a/@href"}, "must match elements"),
        ({"each": "xpath:count(//a)"}, "must match elements"),
        ({"wait_for": "xpath://a"}, "only --select and --each"),
    ],
)
def test_a_bad_selection_is_refused_with_its_cause(options, words):
    with pytest.raises(UsageError, match=words):
        read_options(options)


def test_a_feed_in_a_crawl_an_export_and_get(serve, crawl, capfd):
    server = serve(
        {
            "/": reply("<a href=/feed></a><a href=/logo></a><a href=/deep></a>"),
            "/feed": reply(FEED, type="application/rss+xml"),
            "/logo": reply("<item><title>x</title></item>", type="image/svg+xml"),
            "/deep": reply("<a>" * 3000, type="text/xml"),
        }
    )
    expected = [{"t": "Чай\xa0& кофе", "by": 1}, {"t": "Мёд", "by": 0}]
    select = {"t": "title::text", "by": "xpath:count(dc:creator)"}
    job = crawl(server.url, each="xpath://item", select=select)
    records = by_path(job)
    assert (records["/feed"].data, records["/feed"].encoding) == (expected, "windows-1251")
    assert (records["/logo"].data, records["/deep"].error) == (None, "unreadable")
    anew = [record.data for record in job.records(each="item", select=select) if record.data]
    assert anew == [expected]
    assert "Matches  t: 2, by: 2" in capfd.readouterr().err
    arguments = [f"--select={name}={selector}" for name, selector in select.items()]
    assert main(["get", f"{server.url}/feed", "--each=item", *arguments]) == 0
    assert [json.loads(line) for line in capfd.readouterr().out.splitlines()] == expected


def test_plain_css_does_not_import_parsel():
    code = """
import sys, fastcrawl
from fastcrawl._fetcher.extraction.selecting import Selecting
page = fastcrawl.FetchedPage.from_html("<li><a href=x>y</a>")
page.follow(page.html.css_first("a"))
assert Selecting(["a=a@href"], "li").items(page._body)
assert not {"parsel", "lxml"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
