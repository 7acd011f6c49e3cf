"""The core's skim of a page against selectolax's tree."""

import random

import pytest
from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._fetcher.parse.document import Document, Skim, skim_tree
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
    *("name=robots", "content=#", "content", "http-equiv=refresh"),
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


def unordered(skim):
    return skim.title, skim.base_href, set(map(tuple, skim.metas)), *map(set, skim[3:6])


def agrees(html):
    """None if the core has given up."""
    skim = _core.skim(html)
    return skim and unordered(Skim._make(skim)) == unordered(skim_tree(LexborHTMLParser(html)))


def test_in_tag_soup_it_finds_the_same_or_gives_up():
    chance = random.Random(1)
    verdicts = {html: agrees(html) for html in (soup(chance) for _ in range(30_000))}
    assert sorted((html for html in verdicts if verdicts[html] is False), key=len)[:3] == []
    assert sum(map(bool, verdicts.values())) > len(verdicts) / 2


@pytest.mark.skipif(not nginx.is_installed(), reason="Debian's manuals are not installed")
def test_in_real_pages_it_finds_the_same():
    paths = sorted([*nginx.POSTGRESQL.glob("*.html"), *nginx.PYTHON.rglob("*.html")])[::4]
    assert [path for path in paths if not agrees(path.read_bytes())] == []


def test_where_it_gives_up_the_tree_is_read():
    html = b"<title>T</title><frameset><frame src=a><frame src=b></frameset>"
    document = Document(html, "")
    assert (_core.skim(html), document.title, document.links()) == (None, "T", (["a", "b"], []))
