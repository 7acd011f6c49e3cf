"""The names and the values of the fields in a list's items."""

import itertools
from decimal import Decimal

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.lists.finding import find_list

SITE = "https://shop.example"


def found(content, lang="en", path="/all/"):
    html = f"<!doctype html><html lang={lang}><title>All</title><h1>All</h1>{content}"
    return find_list(Body.of_html(SITE + path, html.encode()))


def fields_of(markup, **options):
    """Gives what the first of two records has besides its title and its link."""
    records = (f'<li><h3><a href="/{name}">{name}</a></h3>{markup}</li>' for name in ("Kettle", "Teapot"))
    item = found(f"<ul>{''.join(records)}</ul>", **options).items[0]
    assert (item.pop("title"), item.pop("url")) == ("Kettle", f"{SITE}/Kettle")
    return item


@pytest.mark.parametrize(
    ("markup", "price", "regular", "currency"),
    [
        ("<p>£12.50</p>", "12.50", None, "GBP"),
        ('<p class="price">1.299,00 €</p>', "1299.00", None, "EUR"),
        ('<p class="price">12.50</p>', "12.50", None, None),
        ("<p><span>$</span><b>19</b><sup>99</sup></p>", "19.99", None, "USD"),
        ('<p class="price">$<strong>699</strong><sup>.99</sup> <a>(4 offers)</a></p>', "699.99", None, "USD"),
        ("<p><del>$20.00</del> <ins>$15.00</ins></p>", "15.00", "20.00", "USD"),
        ("<p>$15 <s>$20</s></p>", "15", "20", "USD"),
        ('<p><span class="price-old">$20</span><span class="price-new">$15</span></p>', "15", "20", "USD"),
        ("<p>Was $20.00, now $15.00</p>", "15.00", "20.00", "USD"),
        ("<p>UVP: 20,00 €</p><p>Preis: 15,00 €</p>", "15.00", "20.00", "EUR"),
        ("<p>Save $5.00</p><p>$15.00</p><p>$2.00 shipping</p>", "15.00", None, "USD"),
        ("<p>$1,200.00</p><p>or $100.00/mo</p>", "1200.00", None, "USD"),
        ("<p>2,50 €</p><p>10,00 € / kg</p>", "2.50", None, "EUR"),
        (
            '<p class="price">$122.00 <span class="price-tax">Ex Tax: $100.00</span></p>',
            "122.00",
            None,
            "USD",
        ),
        ("<p><b>$15.00</b> <i>Discount</i> <b>$5.00</b></p>", "15.00", None, "USD"),
        ('<p>$15.00</p><p class="subscription">$12.00</p>', "15.00", None, "USD"),
        ("<p>$10.00 – $30.00</p>", "10.00", None, "USD"),
        ("<p>£900 per month</p>", "900", None, "GBP"),
        ('<p class="price">$15.00</p><p class="price" hidden>$9.00</p>', "15.00", None, "USD"),
    ],
)
def test_the_price_is_the_one_to_pay(markup, price, regular, currency):
    item = fields_of(markup)
    assert item["price"] == Decimal(price)
    assert item.get("regular_price") == (regular and Decimal(regular))
    assert item.get("currency") == currency


LONG = "The firm has raised $5,000 from its customers, and says that it will spend it all on new kettles."


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        (f"<p>{LONG}</p>", {"summary": LONG}),
        ('<p class="price">Call us</p>', {"price_text": "Call us"}),
        ('<img src="/a.jpg">', {"image": f"{SITE}/a.jpg"}),
        ('<img src="data:image/gif;base64,R0" data-src="/a.jpg">', {"image": f"{SITE}/a.jpg"}),
        ('<img src="/blank.gif"><noscript><img src="/a.jpg"></noscript>', {"image": f"{SITE}/a.jpg"}),
        ('<img src="/new.png" width="16"><img srcset="/a.jpg 1x, /b.jpg 2x">', {"image": f"{SITE}/a.jpg"}),
        ("<div style=\"background: url('/a.jpg')\"></div>", {"image": f"{SITE}/a.jpg"}),
        ('<time datetime="2024-03-01T10:00:00Z">Friday</time>', {"date": "2024-03-01T10:00:00+00:00"}),
        ("<div>1 März 2024</div>", {"date": "2024-03-01"}),
        ('<span class="date">3 days ago</span>', {"date_text": "3 days ago"}),
        ('<span class="byline">By Ann Lee</span>', {"author": "Ann Lee"}),
        (
            '<p>Posted by <a href="/author/ann">Ann</a> on May 2, 2024</p>',
            {"author": "Ann", "date": "2024-05-02"},
        ),
        ('<div class="tags">In <a href="/t/1">sea</a>, <a href="/t/2">air</a></div>', {"tags": "sea, air"}),
        ('<span itemprop="gtin13">4006381333931</span>', {"gtin": "4006381333931"}),
        ('<span class="Card_vendor__x8Yz2 text-sm mt-2">Acme</span>', {"brand": "Acme"}),
        ('<span class="wingspan">3 m</span>', {"wingspan": "3 m"}),
        ('<span class="text-sm xYzQ">3 m</span>', {"text": "3 m"}),
        ("<div><b>Publisher:</b> Acme<br>Page count: 30</div>", {"publisher": "Acme", "page_count": "30"}),
        (
            "<dl><dt>Weight</dt><dd>2 kg</dd><dt>Colour</dt><dd>Red</dd></dl>",
            {"weight": "2 kg", "colour": "Red"},
        ),
        ('<p class="instock availability">In stock</p>', {"availability": "In stock"}),
        ('<p class="star-rating Three"></p>', {"rating": 3.0}),
        ('<div class="stars" aria-label="Rated 4.5 out of 5"></div>', {"rating": 4.5}),
        ('<button>Add to basket</button><a href="/x">Read more</a><a href="/y">In den Warenkorb</a>', {}),
        ('<p class="excerpt">A <b><span class="hit">red</span></b> one.</p>', {"summary": "A red one."}),
    ],
)
def test_a_field_is_named_after_its_markup(markup, expected):
    assert fields_of(markup) == expected


def test_the_language_says_whether_the_day_or_the_month_comes_first():
    assert fields_of("<time>2/1/2024</time>", lang="en-US") == {"date": "2024-02-01"}
    assert fields_of("<time>2/1/2024</time>", lang="en-GB") == {"date": "2024-01-02"}


@pytest.mark.parametrize(
    "markup",
    [
        '<h3><a href="/{n}" title="A very long name {n}">A very ...</a></h3>',
        '<a href="/{n}"><img src="/a.jpg" alt="A very long name {n}"></a><h3>A very lo…</h3>',
        '<a href="/{n}"><img src="/a.jpg" alt="A very long name {n}"></a><b>$5.00</b>',
        '<a href="/cart/add?id={n}">Put it in</a><h3>A very long name {n}</h3><a href="/{n}">Details</a>',
        '<a href="/?add-to-cart={n}">One, please</a> <a href="/{n}">A very long name {n}</a>',
        '<a class="brand" href="/b/{n}">A brand of long name</a> <a href="/{n}">A very long name {n}</a>',
    ],
)
def test_the_title_is_whole_and_the_link_is_to_the_item(markup):
    items = found("<ul>" + "".join(f"<li>{markup.format(n=n)}</li>" for n in range(3))).items
    assert [(item["title"], item["url"]) for item in items] == [
        (f"A very long name {n}", f"{SITE}/{n}") for n in range(3)
    ]


def test_a_text_that_every_record_has_is_no_field_unless_it_is_named():
    record = '<li><a href="/{0}">Page {0}</a> <a href="/{0}/log">history</a> <i class="format">PDF</i></li>'
    items = found("<ul>" + "".join(map(record.format, range(3)))).items
    assert items[0] == {"title": "Page 0", "url": f"{SITE}/0", "format": "PDF"}


def test_cells_are_named_after_their_headers_or_else_their_columns():
    rows = '<tr><td><a href="/a">Fix it</a><td>Ann<td>12<tr><td><a href="/b">Undo it</a><td><td>7'
    named = found(f"<table><tr><th>Message<th>Author<th>Lines changed{rows}</table>").items
    assert named[0] == {"title": "Fix it", "url": f"{SITE}/a", "author": "Ann", "lines_changed": "12"}
    assert named[1] == {"title": "Undo it", "url": f"{SITE}/b", "lines_changed": "7"}
    assert found(f"<table>{rows}</table>").items[1] == {
        "title": "Undo it",
        "url": f"{SITE}/b",
        "column_3": "7",
    }


def test_quotes_need_no_link():
    quote = (
        '<div class="quote"><span class="text">Saying number {0}.</span>'
        '<span>by <small class="author">Sage {0}</small></span></div>'
    )
    result = found("".join(map(quote.format, range(3))))
    assert result.items == [{"text": f"Saying number {n}.", "author": f"Sage {n}"} for n in range(3)]
    assert result.links == []


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_post_keeps_its_message_whole_and_leads_to_no_other_page(count):
    post = (
        '<article class="message"><h4><a href="/members/u{0}/">User {0}</a></h4><dl><dt>Posts<dd>1{0}</dl>'
        '<a href="/view?p={0}#p{0}"><time datetime="2024-03-1{0}">Monday</time></a>'
        '<div class="message-body">Cost: $5.00<br>See <a href="/guide/{0}">this guide</a>.</div></article>'
    )
    result = found("".join(map(post.format, range(count))), path="/threads/all/")
    assert result.links == []
    assert result.items == [
        {
            "url": f"{SITE}/view?p={n}#p{n}",
            "date": f"2024-03-1{n}",
            "author": f"User {n}",
            "posts": f"1{n}",
            "text": "Cost: $5.00 See this guide.",
        }
        for n in range(count)
    ]


OPTIONAL_PARTS = (
    '<span class="badge">Sale</span>',
    '<img src="/{n}.jpg">',
    '<div class="card-meta"><span class="maker">Maker {n}</span></div>',
    "<p>About number {n}.</p>",
    '<div class="price"><del>$9{n}.00</del> $1{n}.00</div>',
)


@pytest.mark.parametrize("wrapper", ["<li>{}</li>", '<div class="col"><div class="card">{}</div></div>'])
def test_an_item_is_the_same_whatever_other_records_its_page_has(wrapper):
    records = []
    for n, kept in enumerate(itertools.product([True, False], repeat=len(OPTIONAL_PARTS))):
        parts = "".join(itertools.compress(OPTIONAL_PARTS, kept))
        records.append(wrapper.format(f'<h3><a href="/{n}">Thing {n}</a></h3>{parts.format(n=n)}'))
    whole = found(f"<ul>{''.join(records)}</ul>").items
    assert len(whole) == len(records)
    assert list(whole[0]) == [
        "title", "url", "price", "regular_price", "currency", "image", "badge", "maker", "summary"
    ]  # fmt: skip
    for size, step in ((1, 1), (2, 1), (2, 13), (3, 5)):
        for start in range(len(records) - size * step):
            page = slice(start, start + size * step, step)
            assert found(f"<ul>{''.join(records[page])}</ul>").items == whole[page]


def test_each_part_of_a_table_has_its_own_header():
    def part(header, *numbers):
        rows = (f'<tr><td><a href="/{n}">Thing {n}</a><td>Value {n}' for n in numbers)
        return f"<tr><th>Name<th>{header}{''.join(rows)}"

    items = found(f"<table>{part('Branch', 1, 2, 3)}{part('Label', 4, 5)}</table>").items
    assert [list(item)[-1] for item in items] == ["branch"] * 3 + ["label"] * 2
