"""The sections of a page, their headings and their anchors, in the markup of common generators."""

import pytest

from support.chunks import URL, chunks_of, outline_of, read
from support.content import prose, site_page

TOP = "<h1>Top</h1><p>Intro</p>"
SIGN = '<a class=headerlink href="#{}">¶</a>'
HEADINGS = {
    "sphinx": f"<section id=tea><span id=label></span><h2>Tea{SIGN.format('tea')}</h2>",
    "sphinx with a counted id": f"<section id=id3><span id=tea></span><h2>Tea{SIGN.format('id3')}</h2>",
    "django": f"<div class=section id=s-tea><span id=tea></span><h2>Tea{SIGN.format('tea')}</h2>",
    "docbook": "<div class=sect2 id=tea><div class=titlepage><h2>Tea</h2></div><a id=id-1.5.2></a>",
    "docbook with a name": "<div class=section><div class=titlepage><h2><a name=tea></a>Tea</h2></div>",
    "apache": '<a href="#top"></a><div class=section><h2><a name=tea id=tea>Tea</a></h2>',
    "sqlite": "<p><a name=brew></a></p><h2 id=tea><span></span>Tea</h2>",
    "a name before": "<a name=tea></a>\n<h2>Tea</h2>",
    "a name after the words": "<h2>Tea<a name=tea></a></h2>",
    "a name under it": "<h2>Tea</h2><a name=tea></a>",
    "mediawiki": "<h2><a id=T.C3></a><span id=tea>Tea</span><span class=mw-editsection>edit</span></h2>",
    "parsoid": "<section id=mwAQ><div class=mw-heading><h2 id=tea>Tea</h2></div>",
    "mkdocs": '<h2 id=tea>Tea<a class=headerlink href="#tea">&para;</a></h2>',
    "wordpress": "<div id=block-7><h2 class=wp-block-heading id=tea>Tea</h2>",
    "a wrapper": "<div id=right-column><a name=tea></a><h2>Tea</h2>",
}  # fmt: skip


@pytest.mark.parametrize("generator", HEADINGS)
def test_a_heading_gets_its_readable_anchor(generator):
    top, tea = chunks_of(f"{TOP}{HEADINGS[generator]}<p>Green</p>")
    assert (top.url, tea.url, tea.headings) == (URL, f"{URL}#tea", ["Top", "Tea"])
    assert "tea" in tea.anchors


def test_a_heading_without_an_anchor_takes_that_of_the_section_around_it():
    html = f"{TOP}<h2 id=a>A</h2>1<h3 id=b>B</h3>2<h3>C</h3>3<h2>D</h2>4"
    html += "<h2 id=a>E</h2>5<div id=id4><h2>F</h2>6</div>"
    assert [each[0] for each in outline_of(html)] == ["", "a", "b", "a", "", "", "id4"]


def test_the_layout_gives_the_top_of_a_page_no_anchor():
    assert outline_of(f"<div id=content><article id=post-7>{TOP}</article></div>") == [("", "Top")]


def test_what_holds_several_sections_names_none_of_them():
    posts = "<article id=post-9><h2>New</h2>1</article><article id=post-8><h2>Old</h2>2</article>"
    assert [each[0] for each in outline_of(f"{TOP}<div id=main>{posts}</div>")] == ["", "post-9", "post-8"]


def test_an_anchor_is_encoded_and_never_replaces_a_route():
    html = '<h2 id="茶 100%">Tea</h2>Green'
    (chunk,) = chunks_of(html)
    assert (chunk.url, chunk.anchors) == (f"{URL}#%E8%8C%B6%20100%25", ["茶 100%"])
    assert chunks_of(html, url=f"{URL}#/guide")[0].url == f"{URL}#/guide"


def test_entries_are_sections_and_the_text_after_them_goes_back_to_its_own():
    pour = "<dl><dt id=Pot.pour>pour(<em>cup</em>)<a href=src>[source]</a><dt>pour()<dd>Pours.</dl>"
    fields = "<dl><dt>Parameters<dd>size</dl>"
    html = f"<h2 id=api>API</h2>Before<dl><dt id=Pot>class Pot<dd>A pot.{fields}{pour}More.</dl>After"
    assert outline_of(html) == [
        ("api", "API"),
        ("Pot", "API", "class Pot"),
        ("Pot.pour", "API", "class Pot", "pour(cup)"),
        ("Pot", "API", "class Pot"),
        ("api", "API"),
    ]


@pytest.mark.parametrize(
    "terms",
    [
        "<dt id=a>one<dd>1<dt id=b>two<dd>2",
        "<dt><a id=a></a><span>one</span><dd>1<dt><a id=b></a>two<dd>2",
        "<a name=a></a><dt><p><b>one</b></dt><dd>1</dd><a name=b></a><dt><p><b>two</b></dt><dd>2</dd>",
        "<div><dt id=a>one<dd>1</div><div><dt id=b>two<dd>2</div>",
    ],
)
@pytest.mark.parametrize("around", ["{}", "<blockquote>{}</blockquote>", "<ul><li>{}</ul>"])
def test_the_ways_to_name_an_entry(terms, around):
    assert outline_of(around.format(f"<dl>{terms}</dl>")) == [("a", "one"), ("b", "two")]


def test_terms_with_one_description_are_one_entry():
    (chunk,) = chunks_of("<dl><dt id=h>-h<dt id=help>--help<dd>Helps.</dl>")
    assert (chunk.headings, chunk.anchors) == (["-h, --help"], ["h", "help"])


def test_an_anchor_a_rule_and_a_bold_line_begin_a_section():
    pragmas = "".join(f"<a name={name}></a><hr><p><b>PRAGMA {name}</b><p>Text" for name in ("wal", "sync"))
    assert outline_of(f"<h2>List</h2>All{pragmas}")[1:] == [
        ("wal", "List", "PRAGMA wal"),
        ("sync", "List", "PRAGMA sync"),
    ]


def test_the_title_of_a_box_does_not_head_what_follows_the_box():
    note = "<div class=note><h3 class=title>Note</h3><p>Hot</p></div>"
    html = f"<h2 id=a>A</h2>1{note}2<aside><h3>Also</h3>3</aside>4"
    assert outline_of(html) == [("a", "A"), ("a", "A", "Also"), ("a", "A")]


def test_a_later_chunk_takes_a_bookmark_but_not_the_anchor_of_a_table_before_it():
    table = "<table id=sizes><tr><th>Size<th>Cups<tr><td>S<td>1<tr><td>L<td>4</table>"
    first, second = ("".join(f"<p>{prose(seed + n, 30)}" for n in range(3)) for seed in (0, 3))
    outline = outline_of(f"<h2 id=a>A</h2><p>Sizes:{table}{first}<p><a name=care></a>{second}", size=250)
    assert [each[0] for each in outline] == ["a"] * (len(outline) - 3) + ["care"] * 3


def test_each_anchor_leads_into_the_chunk_that_has_its_text():
    rows = "".join(f"<tr><td><a id=row{n}></a>Word{n}x<td>{prose(n, 9)}" for n in range(30))
    items = "".join(f"<li>{prose(n, 9)} <span id=row{n}>Word{n}x</span>" for n in range(30, 60))
    chunks = chunks_of(f"<table><tr><th>A<th>B{rows}</table><ul>{items}</ul>", size=300)
    found = {name: f"Word{name[3:]}x" in chunk.markdown for chunk in chunks for name in chunk.anchors}
    assert found == {f"row{n}": True for n in range(60)}


def test_the_links_of_the_whole_page():
    text = (
        f'<h1>Tea</h1><p>{prose(1, 90)} <a href="pot#lid">the <b>lid</b></a> <a href="mailto:a@b.c">mail</a>'
    )
    html = site_page(text, before='<nav id=menu><a href="#x"><img src=i.png alt=Up></a></nav>')
    page = read(html, with_links=True)
    assert [link for link in page.links if link[2]] == [("https://example.com/pot#lid", "the lid", True)]
    assert {("https://example.com/topic/3", "Topic 3", False), (f"{URL}#x", "Up", False)} < set(page.links)
    assert [chunk.anchors for chunk in page.chunks] == [[]]
    assert read(html).links == []
