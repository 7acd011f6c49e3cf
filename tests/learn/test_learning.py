"""Selectors learnt from the first page of a small site must give the true values on all its pages."""

import pytest

from fastcrawl._fetcher.extraction.selecting import Selecting
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._learn.examples import Example, NotLearnt
from fastcrawl._learn.learning import learn_selectors

SITE = "http://shop.example"
NAMES = ["Blue Kettle", "Toaster", "Tin Teapot", "Storm Lantern", "Compass", "Oilskin Coat"]
MAKERS = ["Quay Press", "Holm & Sons", None, "Meridian", None, "Oxbow"]
PRICES = ["24.00", "7.50", "1,299.00", "15.25", "3.10", "88.00"]
MENU = "".join(f"<a class=to-{letter} href=/>Go</a>" for letter in "abcdefghijklmnopqrstuvwxyz")
PAGES = range(len(NAMES))


def bodies(markups):
    return [Body.of_html(f"{SITE}/?p={at}", markup.encode()) for at, markup in enumerate(markups)]


def items_of(selectors, body):
    return Selecting(selectors.selections, selectors.each).items(body)


def learn(markups, *items, **options):
    """Gives the selectors, and the items of each page."""
    first, *others = pages = bodies(markups)
    selectors = learn_selectors([Example(first, items)], others, **options)
    return selectors, [items_of(selectors, page) for page in pages]


def column(markups, value, name="field"):
    selectors, found = learn(markups, {name: value})
    assert selectors.each is None
    return [items[0][name] if items else None for items in found]


@pytest.mark.parametrize(
    ("around", "row"),
    [
        ("<table>{}</table>", "<tr><th>{}</th><td>{}</td></tr>"),
        (
            "<table>{}</table>",
            "<tr><td><font size=2><b>{}</b></font></td><td><font size=2>{}</font></td></tr>",
        ),
        ("<TABLE>{}</TABLE>", "<TR><TD><FONT SIZE=2><B>{}:&nbsp;</B><TD><FONT SIZE=2>{}&nbsp;"),
        ("<table>{}</table>", "<tr><td><img src=/{0}.gif alt={0}></td><td>{1}</td></tr>"),
        ("<dl>{}</dl>", "<dt>{}</dt><dd>{}</dd>"),
        ("<p>{}</p>", "<b>{}:</b>\n {}<br>"),
        ("<p>{}</p>", "{}: <a href=/>{}</a><br>"),
        ("<p>{}</p>", "{}:&nbsp;{}<br>"),
        ("<p>{}</p>", "{}: {} | "),
        ("<ul>{}</ul>", "<li>{}: {}</li>"),
        ("{}", "<div class=row><span class=label>{}</span><span class=value>{}</span></div>"),
    ],
)
def test_a_value_is_found_by_its_label_and_a_page_without_it_gives_nothing(around, row):
    def page(at):
        facts = {"Editor": "Ann Lee" if at % 2 else None, "Publisher": MAKERS[at], "Author": NAMES[at]}
        return around.format("".join(row.format(*fact) for fact in facts.items() if fact[1]))

    assert column(map(page, PAGES), MAKERS[0]) == MAKERS


def test_an_empty_value_does_not_give_the_next_label():
    pages = [f"<p><b>Publisher:</b> {maker or ''}<br><b>Year:</b> 1999<br></p>" for maker in MAKERS]
    assert column(pages, MAKERS[0]) == MAKERS


def test_a_value_is_found_under_its_heading_in_columns_that_shift():
    def page(at):
        cells = {"Part": f"K{at}", **({"Pack": "twelve"} if at % 2 else {}), "Name": NAMES[at], "Bin": "top"}
        rows = ("".join(f"<td>{text}</td>" for text in texts) for texts in (cells, cells.values()))
        return f"<table><tr>{'</tr><tr>'.join(rows)}</tr></table>"

    assert column(map(page, PAGES), NAMES[0]) == NAMES


@pytest.mark.parametrize(
    ("markup", "values"),
    [
        ("<p class=stock>In stock ({} available)</p>", ["22", "7", "130", "1"]),
        ("<title>Shop - {} | Buy now</title>", NAMES),
        ("<p class=byline>Written by {} on 3 May</p>", NAMES),
        ("<p class=price>£{}</p>", PRICES),
        ("<p class=price>{}&nbsp;€ inkl. 19% MwSt.</p>", ["24,00", "1.299,00", "7,50"]),
        ('<script>var product = {{"sku": "{}", "size": 3}}</script>', ["A-1", "B-22", "C-3"]),
        ('<meta property="og:brand" content="{}">', NAMES),
        ('<time datetime="{}">lately</time>', ["2020-01-02", "2021-11-30", "2019-05-06"]),
        ('<p class="stars {}"></p>', ["Three", "One", "Five"]),
        ('<h3><a href=/ title="{}">Short…</a></h3>', NAMES),
    ],
)
def test_a_value_may_be_part_of_a_text_or_an_attribute(markup, values):
    assert column([markup.format(value) + "<p>Welcome</p>" for value in values], values[0]) == values


@pytest.mark.parametrize("typed", ["img/0.jpg", "/img/0.jpg", f"{SITE}/img/0.jpg"])
def test_a_link_may_be_given_in_any_form(typed):
    pages = [f"<img src=/logo.png><div class=photo><img src='img/{at}.jpg'></div>" for at in PAGES]
    assert column(pages, typed) == [f"{SITE}/img/{at}.jpg" for at in PAGES]


@pytest.mark.parametrize(
    ("shown", "typed"),
    [("Ann’s “Big”\xa0Day", 'ann\'s "big"  day'), ("12,50\xa0€", "12,50€"), ("1,299.00", "1299")],
)
def test_a_value_may_be_typed_a_little_differently(shown, typed):
    selectors, found = learn([f"<h1>Shop</h1><p class=text>Hi</p><p class=fact>{shown}</p>"], {"x": typed})
    assert (selectors.select, found) == ({"x": ".fact"}, [[{"x": shown}]])


def test_other_pages_decide_between_the_places_of_a_value():
    categories = ["Poetry", "Travel", "Crime", "Travel", "Poetry", "Crime"]
    menu = "<ul class=menu><li><a class=top href=/>Poetry</a><li><a href=/>Travel</a></ul>"
    pages = [
        f"{menu}<p class=trail><a href=/>Home</a>{'<a href=/>Sale</a>' * (at % 2)}<a href=/>{name}</a></p>"
        for at, name in enumerate(categories)
    ]
    assert column(pages, "Poetry") == categories


def test_a_heading_beats_a_related_product_with_the_same_name():
    pages = [f"<div class=seen><a class=name>{NAMES[at // 2]}</a></div><h1>{NAMES[at]}</h1>" for at in PAGES]
    assert learn(pages, {"title": NAMES[0]})[0].select == {"title": "h1"}


def test_names_of_one_page_and_generated_names_are_not_used_even_without_other_pages():
    page = (
        "<article id=post-123 class='post-123 entry'><p class='css-1x9ab3 sc-bdVaJa'>Hello</p>Bye</article>"
    )
    assert learn([f"<p>Menu</p>{page}"], {"text": "Hello"})[0].select == {"text": ".entry p"}


@pytest.mark.parametrize("first_on_sale", [0, 1])
@pytest.mark.parametrize(
    ("regular", "sale"),
    [
        ("<p class=price>{}</p>", "<p class=price><del>$999.00</del> <ins>{}</ins></p>"),
        ("<p>Price: <b>{}</b></p>", "<p>Price: <s>$999.00</s> <font color=red>{}</font></p>"),
        (
            "<table><tr><td>Price:<td><b>{}</b></table>",
            "<table><tr><td>Was:<td><s>$999.00</s><tr><td>Now:<td><font color=red>{}</font></table>",
        ),
        (
            "<div class=box><span class=regular>{}</span></div>",
            "<div class=box><span class=old-price>$999.00</span><span class=special>{}</span></div>",
        ),
        (
            "<p class=price><span class=amount><i>$</i>{1}</span></p>",
            "<p class=price><del><span class=amount><i>$</i>999.00</span></del>"
            "<ins><span class=amount><i>$</i>{1}</span></ins></p>",
        ),
    ],
)
def test_the_price_to_pay_is_taken_with_and_without_a_sale(regular, sale, first_on_sale):
    pages = [
        f"{MENU}<div>Basket <b>$0.00</b></div><h1>{NAMES[at]}</h1>"
        + (sale if at % 2 == first_on_sale else regular).format(f"${price}", price)
        for at, price in enumerate(PRICES)
    ]
    assert column(pages, "$24.00", "price") == [f"${price}" for price in PRICES]


@pytest.mark.parametrize("typed", [["red", "green", "blue"], ["red", "green"], ["red"]])
@pytest.mark.parametrize(
    ("around", "tag", "between"),
    [
        ("<ul class=tags>{}</ul>", "<li><a href=/>{}</a></li>", ""),
        ("<p><b>Tags:</b> {}<br><b>Maker:</b> <a href=/>Quay</a></p>", "<a href=/>{}</a>", ", "),
        ("<p>Tags: {}</p>", "{}", ", "),
    ],
)
def test_a_list_is_learnt_from_some_of_its_values(around, tag, between, typed):
    tags = [["red", "green", "blue"], ["old"], ["tin", "new", "big", "dry"]]
    pages = ["<a href=/>Home</a>" + around.format(between.join(map(tag.format, own))) for own in tags]
    assert column(pages, typed) == tags


@pytest.mark.parametrize("given", [[0], [1], [0, 2]])
@pytest.mark.parametrize(
    ("around", "record"),
    [
        ("<ol>{}</ol>", "<li><article class=pod><h3>{}</h3><p class=cost>${}</p></article></li>"),
        (
            "<table><tr><td>Name<td>Price{}<tr><td colspan=2>With VAT</table>",
            "<tr><td><a href=/>{}</a><td>${}",
        ),
        ("<dl>{}</dl>", "<dt>{}</dt><dd>${}</dd>"),
    ],
)
def test_the_values_of_a_record_give_each(around, record, given):
    records = [{"name": name, "price": f"${price}"} for name, price in zip(NAMES, PRICES, strict=True)]
    rows = list(map(record.format, NAMES, PRICES))
    pages = [f"<ul><li>Home<li>Help</ul>{around.format(''.join(part))}" for part in (rows[:4], rows[4:])]
    assert learn(pages, *(records[at] for at in given))[1] == [records[:4], records[4:]]


def test_a_record_without_a_row_gives_nothing_and_a_value_of_the_page_goes_into_every_record():
    def section(name, maker):
        row = f"<tr><th>Maker:</th><td>{maker}</td></tr>" if maker else ""
        return f"<div class=part><h2>{name}</h2><table>{row}<tr><th>Use:</th><td>Any</td></tr></table></div>"

    page = "<h1>Galley</h1>" + "".join(map(section, NAMES, MAKERS))
    _, [found] = learn([page], {"room": "Galley", "name": NAMES[0], "maker": MAKERS[0]})
    assert found == [{"room": "Galley", "name": n, "maker": m} for n, m in zip(NAMES, MAKERS, strict=True)]


def test_records_are_inferred_from_a_page_with_one_if_the_others_have_several():
    def section(name):
        return (
            f"<div class=part><h2 id={name[:3]}>{name}</h2><dl><dt>Use:</dt><dd>{name} On|Off</dd></dl></div>"
        )

    parts = [NAMES[:1], NAMES[1:3], NAMES[3:]]
    _, found = learn(
        ["".join(map(section, part)) for part in parts], {"x": NAMES[0], "use": f"{NAMES[0]} On|Off"}
    )
    assert found == [[{"x": name, "use": f"{name} On|Off"} for name in part] for part in parts]


def test_an_element_around_the_records_is_not_one_of_them():
    rows = [f"<div class=part><h2>{name}</h2><p><b>Use:</b> {name} work</p></div>" for name in NAMES]
    page = f"<div><div><h2>Parts</h2><p><b>Use:</b> Any</p>{''.join(rows)}</div></div>"
    _, [found] = learn([page], *({"x": name, "use": f"{name} work"} for name in NAMES[:2]))
    assert [item["x"] for item in found] == NAMES


def test_related_products_do_not_make_a_product_a_record():
    def card(at):
        return f"<li class=card><h3>{NAMES[at]}</h3><p class=price>${PRICES[at]}</p></li>"

    pages = [
        f"<div class=main><h1>{NAMES[at]}</h1><p class=price>${PRICES[at]}</p></div>"
        f"<ul>{''.join(map(card, PAGES))}</ul>"
        for at in PAGES
    ]
    _, found = learn(pages, {"name": NAMES[0], "price": "$24.00"})
    assert found == [[{"name": NAMES[at], "price": f"${PRICES[at]}"}] for at in PAGES]


def test_selectors_do_not_match_on_other_kinds_though_the_urls_say_nothing():
    frame = "<div class=top><a href=/>Shop</a></div><h1>{}</h1>{}"
    product = "<form class=buy><input name=count><button class=add>Buy</button></form><p class=stock>Yes</p>"
    others = [frame.format("About", "<p>Since 1999.</p>"), frame.format("All", "<ul class=all><li>A</ul>")]
    _, found = learn([*(frame.format(name, product) for name in NAMES), *others], {"name": NAMES[0]})
    assert found == [*([{"name": name}] for name in NAMES), [], []]


def test_examples_of_two_layouts_give_one_selector_and_a_stale_value_is_ignored():
    layouts = ["<p>Hi</p><div><p class=old>{}</p></div>", "<p>Hi</p><section><b class=new>{}</b></section>"]
    pages = bodies(layouts[at % 2].format(name) for at, name in enumerate(NAMES))
    examples = [Example(page, [{"x": x}]) for page, x in zip(pages, [*NAMES[:2], "Gone"], strict=False)]
    selectors = learn_selectors(examples, pages[3:])
    assert [items_of(selectors, page) for page in pages] == [[{"x": name}] for name in NAMES]


def test_a_label_with_quotes_stays_text():
    pages = [f'<p><b>Size in "Ann\'s" ]:</b> {name}<br><b>Use:</b> any</p>' for name in NAMES]
    assert column(pages, NAMES[0]) == NAMES


def test_a_value_that_is_not_there_is_refused_with_the_closest_text():
    with pytest.raises(NotLearnt, match=r"name, 'Blue Ketle', is not on .* is 'Blue Kettle'"):
        learn(["<h1>Blue Kettle</h1><p>Toaster</p>"], {"name": "Blue Ketle"})


def test_part_of_a_word_or_a_number_is_not_a_value():
    for value in ("Kett", "24"):
        with pytest.raises(NotLearnt, match="is not on"):
            learn(["<h1>Kettle</h1><p>124.50</p>"], {"name": value})


def test_a_deep_page_is_learnt_from():
    assert column([f"{'<div>' * 400}<p class=x>{name}</p>" for name in NAMES[:2]], NAMES[0]) == NAMES[:2]
