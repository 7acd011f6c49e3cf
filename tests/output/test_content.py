import html

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.http import HttpResponse
from fastcrawl._output.export import content, structured

RENDER = MarkdownIt().enable(["table", "strikethrough"]).render
PAGE = """<base href=/docs/><header><h1>The Site</h1></header><div class=sidebar>Elsewhere</div>
<h2>Title<a class=headerlink href=#t>¶</a></h2><p>Some <b>words</b>, <a href="b?x=1#c">a link</a> and
<a href="javascript:go()">none</a>. <img src=i.png alt=Pic></p>
<div class=highlight-python><div><pre><span class=k>def</span> f():\n    pass</pre></div></div>
<table><tr><th>A<th>B<tr><td>1|2<td>3</table><footer>2020</footer>"""


def body(markup, media_type="text/html"):
    return Body(
        "http://a.test/x",
        HttpResponse(200, {"content-type": [f"{media_type};charset=utf-8"]}, markup.encode()),
    )


def test_markdown_keeps_the_structure_and_not_the_navigation():
    assert content.markdown(body(PAGE)).split("\n\n") == [
        "## Title",
        "Some **words**, [a link](http://a.test/docs/b?x=1#c) and none. ![Pic](http://a.test/docs/i.png)",
        "```python\ndef f():\n    pass\n```",
        "| A | B |\n| --- | --- |\n| 1\\|2 | 3 |",
    ]


def test_text():
    blocks = ["Title", "Some words, a link and none.", "def f():\n    pass", "A\tB\n1|2\t3"]
    assert content.text(body(PAGE)).split("\n\n") == blocks
    assert (content.text(body("a\x1b[0m", "text/plain")), content.text(body("{}", "application/json"))) == (
        "a[0m",
        None,
    )


def test_markdown_escapes_no_more_than_it_must():
    page = r"<h2>8.1. Non-stop</h2><p>1. a_b = c\-d <code>\-</code></p>"
    assert content.markdown(body(page)) == "## 8.1. Non-stop\n\n" + r"1\. a_b = c\\-d `\-`"


def test_a_table_that_lays_the_page_out_is_no_table():
    page = "<table><tr><td><h1>T</h1><p>a<table><tr><th>x<tr><td>1</table><td>b</table>"
    assert content.markdown(body(page)).split("\n\n") == ["# T", "a", "| x |\n| --- |\n| 1 |", "b"]


MARKS = st.lists(
    st.sampled_from([*"*_`[]()<>#!|\\&~-+=:1. \n\x1b", "<script>", "&amp;", "](javascript:x)", "```", "a"])
)


FRAMES = [
    f"<{tag}>{{}}</{tag}>"
    for tag in [
        "p",
        "h2",
        "li",
        "pre",
        "code",
        "kbd",
        "math",
        "sub",
        "q",
        "dt",
        "summary",
        "label",
        "rt",
        "figcaption",
    ]
]
FRAMES += ["<table><caption>{0}<tr><th>{0}<tr><td>x</table>", "<a href=/a>{}</a>", "<a href='/{}'>x</a>"]
FRAMES += [
    "<img src=/a alt='{0}' title='{0}'>",
    "<img alt='{}'>",
    "<abbr title='{}'>x</abbr>",
    "<video src='{}'>",
]
FRAMES += ["<blockquote cite='{}'>x", "<input value='{0}' alt='{0}'>", "<pre class='language-{}'>x"]


@pytest.mark.parametrize("frame", FRAMES)
@given(MARKS.map("".join))
def test_a_pages_text_never_becomes_markup(frame, text):
    page = frame.format(html.escape(text))
    markdown = content.markdown(body(page))
    made, had = ({node.tag for node in LexborHTMLParser(each).css("*")} for each in (RENDER(markdown), page))
    emphasis = ("em", "strong") if had & {"summary", "caption", "figcaption"} else ()
    assert "\x1b" not in markdown
    assert made - had <= {*emphasis, "p", "ul", "thead", "code" if had & {"pre", "kbd"} else "p"}, markdown


def test_structured_data_as_sites_write_it():
    page = """<script type="application/ld+json">{"@graph": [{"@type": "Shop", "name": "a,]\nb",},]}</script>
    <script type="Application/LD+JSON; charset=utf-8">//<![CDATA[\n[{"price": NaN}];\n//]]></script>
    <script type="application/ld+json">{nonsense</script><meta name=description content=no>
    <meta property=og:title content="A &amp; B">
    <meta property=og:image content=1><meta name=og:image content=2>"""
    assert structured.read(body(page)) == {
        "json_ld": [{"@type": "Shop", "name": "a,]\nb"}, {"price": None}],
        "open_graph": {"og:title": "A & B", "og:image": ["1", "2"]},
    }
    assert structured.read(body("<p>")) is None
