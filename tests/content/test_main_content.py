"""Which parts of a page `read` keeps."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcrawl import ContentError, UsageError, read
from harness import labelled
from support.content import prose, site_page

PARAGRAPHS = [prose(seed) for seed in range(4)]
ARTICLE = "".join(f"<p>{each}</p>" for each in PARAGRAPHS)
each_frame = pytest.mark.parametrize(
    "frame", [lambda content, before="": f"{before}<main>{content}</main>", site_page], ids=["plain", "full"]
)


def test_an_article_without_its_surroundings():
    assert read(site_page(ARTICLE)).text.split("\n\n") == PARAGRAPHS


@each_frame
def test_a_streamed_react_page(frame):
    page = frame('<!--$?--><template id="B:0"></template><p>Loading the story</p><!--/$-->')
    page += f'<div hidden id="S:0"><p>{PARAGRAPHS[0]}</p>'
    page += f'<template id="P:1"></template><p>{PARAGRAPHS[2]}</p></div>'
    page += f'<div hidden id="S:1"><p>{PARAGRAPHS[1]}</p></div><script>$RC("B:0","S:0")</script>'
    assert read(page).text.split("\n\n") == PARAGRAPHS[:3]


@each_frame
@pytest.mark.parametrize(
    "panel",
    [
        "<div role=tabpanel hidden>{1}</div>",
        "<button aria-controls=p{0}>More</button><div id=p{0} aria-hidden=true>{1}</div>",
        "<div class=accordion-item><div style='color: red; display:none'>{1}</div></div>",
        "<h3><button aria-expanded=false>Why?</button></h3><div hidden>{1}</div>",
        "<details><summary>Why?</summary>{1}</details>",
    ],
)
def test_all_panels_are_read_and_other_hidden_text_is_not(frame, panel):
    panels = "".join(panel.format(number, f"<p>{text}</p>") for number, text in enumerate(PARAGRAPHS))
    text = read(
        frame(f"<p>{prose(8)}</p><div>{panels}</div><p>{prose(9)}</p><div hidden>{prose(10)}</div>")
    ).text
    assert [each for each in PARAGRAPHS if each not in text] == []
    assert prose(10) not in text


@each_frame
def test_a_restaurants_menu_is_content(frame):
    dishes = [f"Dish {number} with beans, rice and green herbs" for number in range(12)]
    items = "".join(f"<li class=menu-item>{dish} <span class=price>$9.50</span></li>" for dish in dishes)
    text = read(
        frame(f"<h1>Dinner</h1><section class=menu-section><h2>Mains</h2><ul>{items}</ul></section>")
    ).text
    assert [dish for dish in dishes if dish not in text] == []


def product_cards(names):
    cards = (
        f'<li class=card><img src=/{number}.jpg><h3><a href="/tea/{number}">{name}</a></h3>'
        f"<p class=price>£{number + 3}.50</p></li>"
        for number, name in enumerate(names)
    )
    return f"<ul class=grid>{''.join(cards)}</ul>"


def test_a_listing_keeps_every_product_beside_a_long_text():
    names = [f"Green tea from garden {number}" for number in range(24)]
    text = read(site_page(f"<h1>Green tea</h1>{product_cards(names)}<h2>About</h2><p>{prose(1)}</p>")).text
    prices = [f"£{number + 3}.50" for number in range(24)]
    assert [each for each in names + prices if each not in text.splitlines()] == []


def test_a_product_is_its_description_and_offer_without_its_reviews():
    offer = "<h1>Teapot</h1><p class=price>£24.00</p><p>In stock</p><button>Add to basket</button>"
    reviews = [
        f"I gave this teapot to my aunt number {number}, and she uses it daily." for number in range(5)
    ]
    items = "".join(f"<div class=review><b>Ann</b><p>{each}</p></div>" for each in reviews)
    text = read(site_page(f"{offer}<div class=description>{ARTICLE}</div><div>{items}</div>")).text
    assert [each for each in ["£24.00", "In stock", *PARAGRAPHS] if each not in text] == []
    assert "aunt" not in text


def test_products_that_are_suggested_after_an_article_are_no_listing():
    cards = product_cards(f"Suggested teapot {number}" for number in range(8))
    page = site_page(
        f"<h1>The Bridge</h1>{ARTICLE}<div class=related><h2>You may also like</h2>{cards}</div>"
    )
    text = read(page).text
    assert [each for each in PARAGRAPHS if each not in text] == []
    assert "teapot" not in text


@pytest.mark.parametrize("before", ["<h1>The Bridge</h1>", "<header class=hero><h1>The Bridge</h1></header>"])
def test_the_markdown_begins_with_a_headline_outside_the_article(before):
    for page in (f"{before}<article>{ARTICLE}</article>", site_page(ARTICLE, before=before)):
        assert read(page).markdown.split("\n\n") == ["# The Bridge", *PARAGRAPHS]


def test_a_footnote_is_content_even_if_it_is_mostly_links():
    page = (
        "<main><p>Tea<aside class=footnote><a href=#a>1</a> See <a href=/b>the long list</a></aside></main>"
    )
    assert read(page).text == "Tea\n\n1 See the long list"


def test_an_index_is_its_links():
    assert (
        read("<ul><li><a href=a>Ant</a><li><a href=b>Bee</a><li><a href=c>Cat</a></ul>").text
        == "Ant\nBee\nCat"
    )


def test_main_and_drop_choose_the_content_and_leave_the_metadata():
    page = site_page(f"<h1>Tea</h1><p class=byline>By Ann Writer</p>{ARTICLE}")
    assert (
        read(page, main="footer, aside h3").text
        == "Popular\n\nCopyright 2026 The Gazette. All rights reserved."
    )
    content = read(page, main="article", drop=[".byline", "h1"])
    assert (content.markdown.split("\n\n"), content.author, content.headline) == (
        PARAGRAPHS,
        "Ann Writer",
        "Tea",
    )
    assert PARAGRAPHS[3] not in read(page, drop="article p:last-child").text
    assert read(page, main=".none") == read(page)
    assert read("<p>a<div hidden><p id=b>b</div>", main="#b").text == "b"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"main": "p["}, "main: 'p.' is not a CSS"),
        ({"drop": ["p", ""]}, "drop: '' is not"),
        ({"url": "a b"}, "a b"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        read("<p>a", **arguments)


def test_bytes_are_decoded_as_a_browser_would():
    page = "<meta charset=gbk><p>绿茶 <a href='?q=茶'>x</a>".encode("gbk")
    assert read(page, "http://a.test/").markdown == "绿茶 [x](http://a.test/?q=%B2%E8)"
    assert (read(b"").text, read("\ud800<p>a").text) == ("", "?\n\na")


def test_markup_beyond_the_limits_is_refused_and_deep_markup_within_them_is_read():
    with pytest.raises(ContentError, match="too_deep"):
        read("<div>" * 100_000)
    with pytest.raises(ContentError, match="too_many_tags"):
        read("<p>a" * 1_000_001)
    for tag in ("<div>", "<blockquote>", "<ul><li>", "<b><i>", "<table><tr><td>"):
        assert read(tag * 1200 + "deep").text == "deep"


def test_a_page_with_very_many_blocks_is_read_whole():
    assert read("<nav>Menu</nav>" + "<p>a" * 60_000).text == "\n\n".join("a" * 60_000)


NAMES = (
    "p a table tr td th ul li pre math msup svg select template h1 main nav b noscript title frameset br img"
)
ATTRIBUTES = ["", " hidden", " href=x", " id=S:0", " id=B:0", " colspan=3 rowspan=0", " class=ln", "/"]
TAG = st.tuples(
    st.sampled_from(["<", "</"]), st.sampled_from(NAMES.split()), st.sampled_from(ATTRIBUTES), st.just(">")
)


@given(
    st.lists(
        TAG.map("".join) | st.sampled_from(["é ", "<!--", "-->", "<!--/$-->", "&am", "\0", "<p>word " * 40])
    )
)
def test_any_markup_can_be_read(pieces):
    content = read("".join(pieces), "http://a.test/")
    assert "\0" not in content.text + content.markdown


def test_reading_imports_no_crawler():
    script = "import sys, fastcrawl; fastcrawl.read('<p>a', main='p');"
    script += "print({'ray', 'requests'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.skipif(
    not labelled.FOLDER.exists(), reason="the labelled pages are missing; set FASTCRAWL_PAGES"
)
@pytest.mark.parametrize(("name", "least"), [("articles", 0.96), ("mixed", 0.87)])
def test_the_score_on_real_pages(name, least):
    pages = [page for page in labelled.load() if page.set == name]
    assert labelled.f1([(page, read(page.html).text) for page in pages]) >= least


def test_one_long_link_around_many_blocks_gives_no_huge_markdown():
    page = f"<a href='/{'a' * 8000}'>" + "<p>word</p>" * 10_000
    assert read(page, "http://a.test/", main="body").markdown == "\n\n".join(["word"] * 10_000)
