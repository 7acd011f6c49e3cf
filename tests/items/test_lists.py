"""Which list of a page is its main one, and where its records begin and end."""

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.lists.finding import find_list

URL = "https://shop.example/tools/"
NAMES = ["Anchor", "Barometer", "Compass", "Davit", "Ensign", "Fender", "Grapnel"]
PROSE = "<p>" + "The tide comes in twice a day, and it goes out as often as it comes in. " * 6 + "</p>"


def found(content, head="<title>Tools</title>"):
    return find_list(Body.of_html(URL, f"<!doctype html><html lang=en>{head}<body>{content}".encode()))


def titles(content, **options):
    return [item.get("title") for item in found(content, **options).items]


def each(template, names=NAMES):
    return "".join(template.format(name=name, n=NAMES.index(name) if name in NAMES else 9) for name in names)


TILE = (
    '<div class="tile"><a href="/p/{name}"><img src="/{name}.jpg"></a>'
    '<h3><a href="/p/{name}">{name}</a></h3><span class="price">$1{n}.00</span></div>'
)
POST = (
    '<article class="post post-{n}"><h2><a href="/blog/{name}">{name}</a></h2>'
    '<time datetime="2024-03-1{n}">March</time><p>All about the {name}.</p></article>'
)
OTHERS = [f"Other{letter}" for letter in "ABCDEFGHIJKL"]
LINKS = each('<li><a href="/c/{name}">{name}</a></li>', OTHERS)
OTHER_TILES = each(TILE, OTHERS)


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize(
    "beside",
    [
        f"<nav><ul>{LINKS}</ul></nav>",
        f"<div><ul>{LINKS}</ul></div>",
        f"<footer><ul>{LINKS}</ul></footer>",
        f'<ol class="breadcrumb">{LINKS}</ol>',
        f'<div class="tagcloud">{LINKS}</div>',
        f'<div id="filters"><ul>{LINKS}</ul></div>',
        f'<div class="sidebar">{each(POST, OTHERS[:3])}</div>',
        f"<aside>{OTHER_TILES}</aside>",
        f'<div class="related-products">{OTHER_TILES}</div>',
        f"<section><h2>Recently viewed</h2><div>{OTHER_TILES}</div></section>",
        f"<h2>Zuletzt angesehen</h2><div>{OTHER_TILES}</div>",
    ],
    ids=lambda html: html[:24],
)
def test_the_main_list_is_chosen_however_short_it_is(beside, count):
    assert titles(f"<h1>Tools</h1><div>{each(TILE, NAMES[:count])}</div>{beside}") == NAMES[:count]


def test_a_wrapper_that_is_named_after_its_sidebar_or_its_filters_is_not_one():
    for name in ("layout--with-sidebar", "has-sidebar", "filter-results"):
        assert titles(f'<h1>Tools</h1><div class="{name}">{each(TILE)}</div>') == NAMES


def test_a_pager_tells_the_last_post_from_a_longer_list_of_teasers():
    pager = '<div class="pagination"><a href="?page=1">1</a> 2</div>'
    teasers = each('<li><h4><a href="/t/{name}">{name}</a></h4><img src="/t.jpg"></li>', OTHERS)
    assert titles(f"<h1>Tools</h1>{each(POST, NAMES[:1])}{pager}<ul>{teasers}</ul>") == NAMES[:1]


SHAPES = {
    "rows of a grid": "".join(f'<div class="row">{each(TILE, NAMES[at : at + 3])}</div>' for at in (0, 3, 6)),
    "cells of a table": "<table>"
    + "".join(f"<tr>{each(f'<td>{TILE}</td>', NAMES[at : at + 3])}</tr>" for at in (0, 3, 6))
    + "</table>",
    "varying classes": "".join(
        each(TILE, [name]).replace('"tile"', f'"tile {("odd", "even sale")[n % 2]} id-{n}"')
        for n, name in enumerate(NAMES)
    ),
    "ads": '<div class="tile ad"><a href="//ads.example">Win!</a></div>'.join(each(TILE, [n]) for n in NAMES),
    "sections": f"<section><h2>Brass</h2><div>{each(TILE, NAMES[:4])}</div></section>"
    f"<div class=more><h2>Rope</h2><div><div>{each(TILE, NAMES[4:])}</div></div></div>",
    "letters": each('<div class="group"><h3>{n}</h3><ul><li><a href="/p/{name}">{name}</a></li></ul></div>'),
    "a tile with two names": each(TILE).replace("</h3>", '</h3><h3><a href="/more">In blue</a></h3>', 2),
    "a table each": each(
        '<table><tr><td><a class="title" href="/p/{name}">{name}</a><td><img src="/a.jpg"> 2024-03-1{n}'
        '<tr><td><a class="title" href="/p/{name}">Read more</a><td>About the {name}.</table>'
    ),
    "a bare record": each(TILE, NAMES[:6]) + '<div class="tile"><a href="/p/Grapnel">Grapnel</a></div>',
    "whole cards as links": each(
        '<a class="card" href="/p/{name}"><img src="/a.jpg"><div>{name}</div><div>$1{n}</div></a>'
    ),
    "a copy for phones": f"<div>{each(TILE)}</div><div>{each(TILE)}</div>",
    "terms": "<dl>" + each('<dt><a href="/p/{name}">{name}</a></dt><dd>About the {name}.</dd>') + "</dl>",
    "headings": each('<h2><a href="/p/{name}">{name}</a></h2><p>About the {name}.</p>'),
    "read more": each('<h2>{name}</h2><p>About the {name}.</p><p><a href="/p/{name}">Read more</a></p>'),
    "lines": each('<a href="/p/{name}">{name}</a> - a thing that every boat should have, number {n}<br>'),
    "pairs of rows": "<table>"
    + each(
        '<tr class="thing"><td>{n}.</td><td class="title"><a href="/p/{name}">{name}</a></td></tr>'
        '<tr><td></td><td><span class="score">{n} points</span> by <a href="/user?id=u{n}">u{n}</a></td></tr>'
        '<tr class="spacer"></tr>'
    )
    + '<tr><td></td><td><a href="?p=2">More</a></td></tr></table>',
    "rows under a header": "<table><tr><th>Name</th><th>Maker</th></tr>"
    + each('<tr><td><a href="/p/{name}">{name}</a></td><td><a href="/m/{n}">The long name {n}</a></td></tr>')
    + "</table>",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_record_is_found_once(shape):
    result = found(f"<h1>Tools</h1>{SHAPES[shape]}")
    assert [item["title"] for item in result.items] == NAMES
    assert result.links == [f"https://shop.example/p/{name}" for name in NAMES]


def test_a_run_of_siblings_keeps_its_own_fields_and_nothing_after_the_list():
    last = found(f"<h1>Tools</h1>{SHAPES['pairs of rows']}").items[-1]
    assert (last["score"], last["author"]) == ("6 points", "u6")
    assert "More" not in last.values()
    items = found(f"<h1>Tools</h1>{SHAPES['headings']}<p>Write to us.</p>").items
    assert [item["summary"] for item in items] == [f"About the {name}." for name in NAMES]


def test_a_category_with_one_page_gives_it():
    assert titles('<h1>Tools</h1><h3>A</h3><ul><li><a href="/p/Anchor">Anchor</a></li></ul>') == ["Anchor"]


def test_a_page_may_have_the_name_of_a_button():
    names = ["Report", "Edit", "Buy now", "More", "Anchor"]
    assert titles("<h1>Tools</h1><ul>" + each('<li><a href="/w/{name}">{name}</a></li>', names)) == names


BUY = '<p class="price">$20.00</p><button>Add to basket</button>'
FACTS = "<table>" + each("<tr><th>{name}</th><td>Value {n}</td></tr>") + "</table>"
COMMENT = '<li class="comment"><b class="author">{name}</b><time>2024-03-1{n}</time><p>Well said.</p></li>'
NO_LISTS = {
    "product and other products": f"<h1>Kettle</h1>{BUY}<div>{each(TILE)}</div>",
    "product and its facts": f"<h1>Kettle</h1>{BUY}{FACTS}",
    "sold-out product and its facts": f'<h1>Kettle</h1><p class="price">$20.00</p>{FACTS}',
    "facts alone": f"<h1>Kettle</h1>{FACTS}",
    "article and teasers": f"<h1>Tides</h1>{PROSE * 4}<div>{each(POST)}</div>",
    "article with sections": "<h1>Tides</h1>" + each("<h2>{name}</h2>" + PROSE),
    "short sections": "<h1>Tides</h1>" + each('<div class="section"><h2>{name}</h2><p>Of {name}.</p></div>'),
    "article with links": f"<h1>Tides</h1>{PROSE}<ul>{LINKS}</ul>",
    "short post with comments": f"<article><h1>Tides</h1><p>Hello.</p></article><ol>{each(COMMENT)}</ol>",
    "post that links to itself": f'<div class="post"><h2><a href="{URL}">Tools</a></h2>{PROSE}</div>',
    "only a menu": f"<nav><ul>{LINKS}</ul></nav><h1>Tools</h1><p>Nothing was found.</p>",
    "nothing": "",
}


@pytest.mark.parametrize("page", NO_LISTS)
def test_a_page_about_one_thing_has_no_list(page):
    assert found(NO_LISTS[page]) is None


def test_what_a_page_declares_itself_to_be_counts():
    page = f"<h1>Tides</h1>{PROSE}<div>{each(POST)}</div>"
    assert titles(page) == NAMES
    for kind in ("NewsArticle", "Product"):
        assert found(page, head=f'<script type="application/ld+json">{{"@type": "{kind}"}}</script>') is None


def test_text_for_search_engines_under_a_grid_does_not_make_an_article():
    assert titles(f"<h1>Tools</h1><div>{each(TILE)}</div>{PROSE * 10}") == NAMES
    assert titles(f"<div>{each(TILE)}</div><h1>Why buy tools here?</h1>{PROSE * 10}") == NAMES


def test_links_have_no_fragment_but_keep_a_route():
    content = each('<li><a href="{name}">Page {name}</a></li>', ["/a#top", "/a#end", "#/item/3"])
    assert found(f"<h1>Tools</h1><ul>{content}</ul>").links == ["https://shop.example/a", f"{URL}#/item/3"]


HOSTILE = {
    "deep": "<div class=item>" * 450 + each(TILE),
    "wide": each(TILE) + "<div></div>" * 5000,
    "unlike": each(TILE) + "".join(f"<x-{n}>{n}</x-{n}>" for n in range(1000)),
    "spans": "<table><tr><th>A<th>B" + each(f"<tr><td colspan={'9' * 5000}>{TILE}<td colspan=²>x"),
    "numbers": each(TILE).replace(".00", "9" * 5000).replace("<img ", f"<img width={'9' * 5000} "),
    "broken data": '<script type="application/ld+json">{"@type": [[[</script>' + each(TILE),
    "broken links": each(TILE).replace("/p/", "http://[").replace('src="', 'srcset=" , " src="http://['),
}


@pytest.mark.parametrize("page", HOSTILE)
def test_a_hostile_page_still_gives_its_list(page):
    assert titles(f"<h1>Tools</h1>{HOSTILE[page]}") == NAMES
