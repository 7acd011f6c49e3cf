"""What the core finds in a page, against selectolax's tree."""

import random

import pytest
from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._content.visible_text import collapse_spaces
from harness import nginx

NAMES = [
    "a",
    "a",
    "a",
    "A",
    "area",
    "base",
    "link",
    "meta",
    "title",
    "iframe",
    "p",
    "b",
    "div",
    "table",
    "tr",
    "td",
    "caption",
    "colgroup",
    "col",
    "template",
    "noscript",
    "script",
    "style",
    "textarea",
    "xmp",
    "noembed",
    "noframes",
    "select",
    "option",
    "optgroup",
    "svg",
    "svg",
    "g",
    "path",
    "feBlend",
    "rdf:RDF",
    "metadata",
    "desc",
    "foreignObject",
    "math",
    "mi",
    "frameset",
    "frame",
    "head",
    "body",
    "html",
    "form",
    "button",
    "br",
    "plaintext",
    "image",
    "nobr",
]
ATTRIBUTES = [
    *(
        "href=#",
        "href='#'",
        'HREF="#"',
        "href",
        "href=''",
        "href = #/",
        "src=#",
        "xlink:href=#",
        "/",
        "x='>'",
        "=",
    ),
    *("href='#&amp;b&copy=1&copy;&notit;&#x80;&#0;&#xD800;&lt'", "href='#\r\n\r'", 'href=#"', "'"),
    *("rel=nofollow", "rel='x NoFollow'", "rel='NEXT x'", "rel=nextx", "rel=&#110;ext"),
    *("name=robots", "content=#", "content", "http-equiv=refresh", "hreflang rel=alternate"),
    *("name=robots content=noindex", "http-equiv=refresh content=0;#"),
]
SCRAPS = [
    *(
        "text",
        " ",
        "é&eacute&amp",
        "\r",
        "<",
        "</",
        "</>",
        "<>",
        "<?x",
        "<!x>",
        ">",
        "<!doctype html>",
        "<![CDATA[",
        "]]>",
    ),
    *(
        "<!--",
        "-->",
        "<!-->",
        "<!--->",
        "--!>",
        "<!--!>",
        "<!---!>",
        "</script ",
        "</titlex>",
        "<title>#</title>",
    ),
    *(
        "<svg><g><title>#</title></g></svg>",
        "<svg><style>#</style><path/></svg>",
        "<select><option>#</select>",
        "<svg><style><![CDATA[a>#]]></style><a xlink:href=#></a></svg>",
        "<svg><foreignObject><div>",
        "</div></foreignObject>",
        "<svg><g>",
        "</svg>",
        "<math><mi>#</mi></math>",
        "<script><!--<script>",
    ),
]


def soup(chance):
    pieces = []
    for number in range(chance.randrange(1, 14)):
        name, attributes = chance.choice(NAMES), chance.choices(ATTRIBUTES, k=chance.randrange(4))
        start = f"<{' '.join([name, *attributes])}>"
        choices = start, start, f"</{name}>", f"{start}#</{name}>", chance.choice(SCRAPS), "<a href=#>"
        pieces.append(chance.choice(choices).replace("#", f"u{number}").replace(f"&u{number}", "&#"))
    return "".join(pieces).encode()


def in_tree(html):
    """Gives the title, the base, noindex, the refresh tags and the three kinds of hrefs."""
    tree = LexborHTMLParser(html)
    titles = [collapse_spaces(node.text()) for node in tree.tags("title") if node.parent.tag != "svg"]
    bases = [node.attrs.get("href") or "" for node in tree.tags("base") if "href" in node.attributes]
    robots = [node.attrs["content"] or "" for node in tree.css("meta[name=robots i][content]")]
    refreshes = {node.attrs["content"] or "" for node in tree.css("meta[http-equiv=refresh i][content]")}
    refreshes = set(filter(_core.refresh_target, refreshes))
    plain, nofollow = set(), set()
    for node in tree.css(":is(a[href], area[href], svg a)"):
        attributes = node.attributes
        if (name := "href" if "href" in attributes else "xlink:href") in attributes:
            is_nofollow = "nofollow" in (attributes.get("rel") or "").lower()
            (nofollow if is_nofollow else plain).add(attributes[name] or "")
    others = {
        node.attrs.get("href" if node.tag == "link" else "src") or ""
        for node in tree.css(
            "link[href]:is([rel~=next i], [rel~=alternate i][hreflang]), :is(frame, iframe)[src]"
        )
    }
    others.update(map(_core.refresh_target, refreshes))
    noindex = any("noindex" in content for content in robots)
    return next(iter(titles), None), next(iter(bases), None), noindex, refreshes, plain, nofollow, others


def read(html):
    return _core.PageReader("").read_plain("", 200, {"content-type": ["text/html; charset=utf-8"]}, html)


def agrees(html):
    page = read(html)
    found = page.title, page.base_href, page.noindex, set(page.refresh_tags), *map(set, page.hrefs())
    return found == in_tree(_core.repair_markup(html, False) or html)


def test_in_tag_soup_it_finds_the_same():
    chance = random.Random(1)
    soups = [soup(chance) for _ in range(30_000)]
    # The two full parsers differ in whether a template keeps a later frameset from replacing the body.
    soups = [html for html in soups if b"<template" not in html or b"<frameset" not in html]
    assert sorted((html for html in soups if not agrees(html)), key=len)[:3] == []
    assert sum(read(html).has_needed_dom for html in soups) < len(soups) / 2


@pytest.mark.skipif(not nginx.is_installed(), reason="Debian's manuals are not installed")
def test_in_real_pages_it_finds_the_same_without_a_dom():
    paths = sorted([*nginx.POSTGRESQL.glob("*.html"), *nginx.PYTHON.rglob("*.html")])[::4]
    assert [
        path for path in paths if not agrees(html := path.read_bytes()) or read(html).has_needed_dom
    ] == []


def test_where_the_loop_gives_up_a_dom_is_read():
    page = read(b"<title>T</title><frameset><frame src=a><frame src=b></frameset>")
    assert (page.has_needed_dom, page.title, page.hrefs()) == (True, "T", [[], [], ["a", "b"]])
