"""The links and the title that the core finds in Markdown."""

import random

import pytest
from markdown_it import MarkdownIt

from fastcrawl import _core
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse


def read(source, type="text/markdown", path="/page", **headers):
    headers = {name.replace("_", "-"): [value] for name, value in headers.items()}
    headers |= {"content-type": [type]} if type else {}
    content = source.encode() if isinstance(source, str) else source
    return Body(f"https://a.example{path}", HttpResponse(200, headers, content))


def hrefs(source):
    page = read(source).page
    assert not page.limit_error
    return page.hrefs()[0]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('[a](one "title") [b](<two three>) [c](f_(x)) [d](g\\))', ["one", "two three", "f_(x)", "g)"]),
        (
            "[a][One] [two][] [Three]\n\n[one]: 1\n[TWO]: 2\n[three]: 3\n[one]: 4\n[unused]: 5",
            ["1", "2", "3"],
        ),
        ("> - [a]\n>\n> [a]:\n>   in-quote\n\n[b](after)", ["in-quote", "after"]),
        ("<https://b.example/?a&b> <me@b.example>", ["https://b.example/?a&b", "mailto:me@b.example"]),
        ("[a](?x[]=1&amp;y=é|z) [b](http://[::1]/)", ["?x[]=1&y=é|z", "http://[::1]/"]),
        (
            "See https://b.example/a_b_(c), (http://c.example/d).",
            ["https://b.example/a_b_(c)", "http://c.example/d"],
        ),
        (
            "**https://b.example/x** 见https://b.example/é。其他",
            ["https://b.example/x", "https://b.example/é"],
        ),
        ("[https://text.example](target) <a href=raw>https://text.example</a>", ["target", "raw"]),
        ("git+https://b.example/x https://<host>/ https://$HOST/", []),
        ("`[a](no)` `https://no.example` <code>https://no.example</code> \\[a](no)", []),
        ("```\n[a](no) https://no.example\n```\n\n    [a](no)\n\n<!-- [a](no) <a href=no> -->", []),
        ("- item\n\n  ~~~\n  <a href=no>\n  ~~~\n- [a](yes)", ["yes"]),
        ("[![alt *https://no.example*](image.png)](yes)", ["yes"]),
        ("| a | b |\n|---|---|\n| [a](1) | [b](2) |", ["1", "2"]),
        ('<div>\n<a href="raw">a</a>\n</div>', ["raw"]),
        ("Set the <title>, <script> or <textarea>.\n\n<select>\n\n<div>\n<!-- a\n\n[a](yes)", ["yes"]),
        ("---\nsee: '[a](no)'\n---\n[a](1)\n\n---\nkey: [b](2)\n---", ["1", "2"]),
        ("# Title\r\r- [a](1)\r- [b](2)\r", ["1", "2"]),
        ("<Note>\n  See [a](1).\n</Note>\n\n    [code](no)", ["1"]),
        (
            "<Tabs>\n  <Tab>\n    [a](1)\n    ```\n    [b](no)\n\n    x\n    ```\n  </Tab>\n</Tabs>\n[c](2)",
            ["1", "2"],
        ),
        ("```jsx\n<Note>\n\n[a](no)\n```\n[b](yes)", ["yes"]),
    ],
)
def test_links(source, expected):
    assert hrefs(source) == expected


def test_raw_html_neither_rebases_nor_redirects_the_page():
    page = read(
        '<base href="/x/">\n<meta name=robots content=noindex>\n<meta http-equiv=refresh content="0;/y">'
    ).page
    assert (page.base_href, page.noindex, page.hrefs()) == (None, False, [[], [], []])


@pytest.mark.parametrize(
    ("source", "title"),
    [
        ("## Notice\n\n# The `tide` *&amp;* [moon](m)\n\n# Later", "The tide & moon"),
        ("Tides\n=====", "Tides"),
        ('<h1 align="center"><img src=a> Tides</h1>', "Tides"),
        ("```\n# comment\n```\n### Tides", "Tides"),
        ("---\ntitle: 'Ann''s tides: a guide'\n---\n# Other", "Ann's tides: a guide"),
        ("---\r\ndate: 2024\r\ntitle: >-\r\n  High\r\n  water\r\n---\r\n", "High water"),
        ("---\nauthor: Ann\n---\n# Tides", "Tides"),
        ("No heading.", None),
    ],
)
def test_title(source, title):
    assert read(source).page.title == title


@pytest.mark.parametrize(
    ("type", "path", "is_markdown"),
    [
        ("text/x-markdown", "/a", True),
        ("text/plain", "/README.MD?raw=1", True),
        ("application/octet-stream", "/a.md", True),
        (None, "/a.markdown", True),
        ("text/plain", "/docs/llms-full.txt", True),
        ("text/html", "/llms.txt", True),
        ("text/html", "/a", False),
        ("text/plain", "/notes.txt", False),
        ("text/plain", "/a?file=b.md", False),
        ("application/json", "/a.md", False),
    ],
)
def test_what_is_markdown(type, path, is_markdown):
    page = read("# Tides\n\n[a](b)", type, path).page
    assert (page.is_markdown, page.hrefs()[0]) == (is_markdown, ["b"] if is_markdown else [])


def test_a_name_may_come_from_a_header_and_does_not_make_markdown_of_html():
    assert read(
        "[a](b)", "text/plain", content_disposition="inline; filename*=UTF-8''a%20b.md"
    ).page.is_markdown
    assert read("<!doctype html><title>Not found</title>", "text/html", "/llms.txt").page.is_html


def test_a_long_file_has_the_links_that_another_parser_finds_in_it_whole():
    choose = random.Random(1).choice
    blocks = [
        "Text, [a](i{0}) and [b][r{1}].\n",
        "- [a](l{0}): notes\n  more [b][R{1}]\n\n      [no](code)\n- b\n",
        "```\n[no](fence)\n\n# [no](fence)\n```\n",
        "> [a](q{0})\n",
        "<!--\n\n[no](comment)\n\n-->\n",
    ]
    source = "\n".join(choose(blocks).format(number, number % 7) for number in range(9000))
    source += "".join(f"\n[r{number}]: {'long' * 50}{number}" for number in range(7))
    inlines = (token.children or () for token in MarkdownIt().parse(source))
    assert hrefs(source) == [
        token.attrs["href"] for each in inlines for token in each if "href" in token.attrs
    ]


@pytest.mark.parametrize(
    ("start", "line", "end", "are_links"),
    [
        ("", "- [a]({}): notes\n", "", True),
        ("", "[a]({})\n", "", True),
        ("", "[a b]({}) ", "", True),
        ("|a|\n|-|\n", "|[a]({})|\n", "", True),
        ("<div>\n", "    <a href={}>a</a>\n", "", True),
        ("~~~md\n", "[a]({})\n\n", "~~~", False),
    ],
)
def test_one_block_may_be_longer_than_a_piece(start, line, end, are_links):
    numbers = list(map(str, range(30_000)))
    source = start + "".join(map(line.format, numbers)) + end + "\n\n[a](last)"
    assert hrefs(source) == [*(numbers if are_links else ()), "last"]


def test_an_embedded_image_stays_whole():
    html = _core.markdown_to_html(b"![a](data:image/png;base64,%s)" % (b"ab+/" * 100_000))
    assert html.startswith(b"<p><img")


@pytest.mark.parametrize(
    ("first", "second"),
    [("> ", "a\n"), ("- ", "a\n"), ("[", "]("), ("*a _", "b* "), ("`a``", "<!--"), ("http://", "(")],
)
def test_pathological_files_are_read_in_linear_time(first, second):
    # The parser alone needs several minutes for each of the first two.
    source = first * 400_000 + second * 400_000 + "\n\n[a](last)"
    assert hrefs(source)[-1] == "last"


def test_a_file_that_would_expand_without_bound_has_a_named_error():
    assert read(f"[a]: {'x' * 50_000}\n\n" + "[a] " * 50_000).page.limit_error == "too_deep"
