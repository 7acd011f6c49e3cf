"""Which price wins where a page's data and its text differ, and which pages are products at all."""

import json
import re
from decimal import Decimal

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.products.reading import read_product
from support.shared import ROOT

URL = "https://shop.example/kitchen/copper-kettle"
BUY = '<form action="/cart/add"><button type="submit">Add to basket</button></form>'
PROSE = (
    "<p>" + "The water boiled in four minutes, and the handle stayed cool throughout the test. " * 12 + "</p>"
)
CARDS = "".join(
    f'<li class="product"><a href="/p/{n}"><img src="/{n}.jpg"><h3>Kettle number {n}</h3></a>'
    f'<p class="price">€{n}9.00</p>{BUY}</li>'
    for n in range(1, 9)
)


def read(markup, heading="Copper Kettle", url=URL):
    page = f"<title>{heading} | Hearth</title><main><h1>{heading}</h1>{markup}</main>"
    return read_product(Body.of_html(url, page.encode()))


def json_ld(entity):
    return f'<script type="application/ld+json">{json.dumps(entity)}</script>'


def declared(price, name="Copper Kettle", currency="EUR", **fields):
    offer = {"@type": "Offer", "price": price, "priceCurrency": currency}
    return json_ld({"@type": "Product", "name": name, "offers": offer} | fields)


def shown(price):
    return f'<p class="price">{price}</p>{BUY}'


@pytest.mark.parametrize(
    ("stale", "text", "expected"),
    [
        pytest.param(0, "39,50 €", "39.50", id="zero"),
        pytest.param(3950, "39,50 €", "39.50", id="cents"),
        pytest.param(33.19, "39,50 €", "39.50", id="before tax"),
        pytest.param(1.299, "1.299 €", "1299", id="separator"),
        pytest.param(50, "<del>50,00 €</del> 39,50 €", "39.50", id="struck"),
        pytest.param(44, "39,50 €", "39.50", id="shown nowhere"),
    ],
)
def test_a_stale_declared_price_yields_to_the_shown_one(stale, text, expected):
    product = read(shown(text) + declared(stale))
    assert (product.price, product.currency, product.sources["price"]) == (Decimal(expected), "EUR", "text")


@pytest.mark.parametrize(
    "markup",
    [
        "",
        "<p>Free delivery over €20.00</p>",
        pytest.param(shown("€4.95"), id="too far off to be a new price"),
        '<p class="price">€3.95 a month</p><p>or €39.50</p>',
        f'<section class="related"><h2>You may also like</h2><ul>{CARDS}</ul></section>',
    ],
)
def test_a_declared_price_stands_against_other_amounts(markup):
    product = read(markup + declared(39.5))
    assert (product.price, product.sources["price"]) == (Decimal("39.50"), "json-ld")


def test_the_struck_price_is_the_regular_one():
    product = read(shown("<del>€50.00</del> €39.50") + declared(39.5))
    assert (product.price, product.regular_price) == (Decimal("39.50"), 50)


def test_a_declared_currency_says_which_dollar_is_shown():
    assert read(shown("$39.50") + declared(0, currency="CAD")).currency == "CAD"


def test_a_converted_price_has_the_currency_that_is_shown():
    product = read(shown("£34.10") + declared(39.5))
    assert (product.price, product.currency) == (Decimal("34.10"), "GBP")


def test_the_code_that_a_visitor_sees_comes_before_one_that_is_only_declared():
    markup = shown("€39.50") + "<p>Product code: 141-A</p>" + declared(39.5, sku="90017")
    assert read(markup).sku == "141-A"
    assert read(markup + "<p>Order with 90017</p>").sku == "90017"


def test_a_shop_without_structured_data():
    product = read(shown("£12.99") + "<table><tr><th>SKU</th><td>CK-2</td></tr></table>")
    assert (product.name, product.price, product.currency) == ("Copper Kettle", Decimal("12.99"), "GBP")
    assert (product.sku, product.availability) == ("CK-2", "InStock")
    assert set(product.sources.values()) == {"text"}


def test_a_page_that_says_sold_out_overrules_a_declared_in_stock():
    entity = {"@type": "Product", "name": "Copper Kettle", "offers": {"price": 9, "availability": "InStock"}}
    product = read('<p class="price">€9.00</p><p class="stock">Sold out</p>' + json_ld(entity))
    assert (product.availability, product.sources["availability"]) == ("OutOfStock", "text")


def test_a_sold_out_product_needs_no_data_and_takes_no_price_from_a_neighbour():
    details = "<p>Unavailable</p><table><tr><th>UPC</th><td>1001</td></tr></table>"
    product = read(f"{details}<h2>Products you recently viewed</h2><ul>{CARDS}</ul>")
    assert (product.price, product.availability, product.sku) == (None, "OutOfStock", "1001")


def test_a_home_page_that_features_a_product_is_none():
    markup = "".join(declared(9, name) for name in ("Copper Kettle", "Tea Cosy"))
    assert read(markup).price == 9
    assert read(markup, url="https://shop.example/en/?utm_source=mail") is None
    assert read(markup, url="https://shop.example/?p=12").price == 9


def test_a_teaser_of_a_post_does_not_make_the_page_an_article():
    assert read(shown("€39.50") + json_ld({"@type": "BlogPosting", "headline": "Our summer fair"}))
    assert not read(shown("€39.50") + json_ld({"@type": "BlogPosting", "headline": "Copper Kettle"}))


def test_a_review_with_an_offer_is_no_product():
    markup = '<meta property="og:type" content="article">' + PROSE + declared(39.5)
    assert read(markup, heading="Copper Kettle review") is None


def test_a_sold_out_product_needs_no_price():
    entity = {"@type": "Product", "name": "Copper Kettle", "offers": {"availability": "OutOfStock"}}
    product = read(json_ld(entity) + f'<section class="related"><ul>{CARDS}</ul></section>')
    assert (product.name, product.price, product.availability) == ("Copper Kettle", None, "OutOfStock")


RANGE = {"@type": "AggregateOffer", "lowPrice": 19, "highPrice": 89, "priceCurrency": "EUR"}
OTHER_PAGES = {
    "article": PROSE + "<p>It cost us €39.50 last spring.</p>",
    "review": PROSE + json_ld({"@type": "BlogPosting"}) + declared(39.5, name="Kettles"),
    "review with its item": PROSE
    + json_ld({"@type": "Review", "itemReviewed": {"@type": "Product", "offers": RANGE}}),
    "forum": PROSE + json_ld({"@type": "DiscussionForumPosting"}) + "<p>Selling mine for €20.</p>",
    "book in an encyclopedia": PROSE + json_ld({"@type": "Book", "name": "Kettles", "isbn": "9780306406157"}),
    "subscription of a newspaper": PROSE
    + json_ld({"@type": ["CreativeWork", "Product"], "name": "Digital access"}),
    "banner of another product": PROSE + declared(39.5, name="Tea Cosy", url="/kitchen/tea-cosy"),
    "category": f"<ul>{CARDS}</ul>",
    "category that declares each product": f"<ul>{CARDS}</ul>"
    + "".join(declared(n, f"Model {n}") for n in range(1, 9)),
    "search that finds its own words": f"<ul>{CARDS}</ul>"
    + "".join(declared(9, name) for name in ("Kettles", "Two Kettles", "Lid", "Tea Cosy")),
    "category that calls itself a product": f"<ul>{CARDS}</ul>"
    + json_ld({"@type": "Product", "name": "Kettles", "offers": RANGE}),
}


@pytest.mark.parametrize("kind", OTHER_PAGES)
def test_other_pages_are_no_products(kind):
    assert read(OTHER_PAGES[kind], heading="Kettles") is None


@pytest.mark.parametrize(
    "path", ["/basket/", "/kettle_7/reviews/", "/kettle_7/reviews/add/", "/product_reviews.php"]
)
def test_a_basket_and_the_subpages_of_a_product_are_no_products(path):
    assert read(shown("€39.50") + declared(39.5), url=f"https://shop.example{path}") is None


@pytest.mark.parametrize("path", ["/products/basket", "/garden/tools/cart.html", "/reviews/copper-kettle"])
def test_a_product_may_have_such_a_name(path):
    assert read(shown("€39.50") + declared(39.5), url=f"https://shop.example{path}").price == Decimal("39.50")


def test_the_example_in_the_manual(capsys):
    code, output = re.findall(r"```\w+\n(.*?)```", (ROOT / "docs/products.md").read_text(), re.DOTALL)[:2]
    exec(code)
    assert capsys.readouterr().out == output
