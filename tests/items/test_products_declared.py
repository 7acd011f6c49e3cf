"""Products that a page declares in JSON-LD, markup, meta tags or scripts."""

import json
from decimal import Decimal

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.products import identifiers, values
from fastcrawl._items.products.reading import read_product

URL = "https://shop.example/kitchen/copper-kettle"
NAME = "Copper Kettle"


def read(markup, url=URL):
    page = f"<title>{NAME} | Hearth</title><h1>{NAME}</h1>{markup}"
    return read_product(Body.of_html(url, page.encode()))


def json_ld(*entities):
    return "".join(f'<script type="application/ld+json">{json.dumps(each)}</script>' for each in entities)


def kettle(**fields):
    return {"@type": "Product", "name": NAME} | fields


def offer(price, **fields):
    return {"@type": "Offer", "price": price, "priceCurrency": "EUR"} | fields


def test_a_row_has_normalized_values_and_their_sources():
    entity = kettle(
        sku="CK-2",
        gtin13="4006381333931",
        brand={"@type": "Brand", "name": "Smith &amp; Sons"},
        aggregateRating={"ratingValue": "9", "bestRating": 10},
        offers=offer(39.5, availability="https://schema.org/PreOrder"),
    )
    product = read(json_ld(entity) + '<meta property="og:image" content="../k.jpg">')
    assert product.as_item() == {
        "name": NAME,
        "price": Decimal("39.50"),
        "regular_price": None,
        "currency": "EUR",
        "availability": "PreOrder",
        "sku": "CK-2",
        "gtin": "4006381333931",
        "brand": "Smith & Sons",
        "image": "https://shop.example/k.jpg",
        "rating": 4.5,
        "sources": "json-ld: name price currency availability sku gtin brand rating; meta: image",
    }
    assert product.sources["image"] == "meta"


def specification(price, **fields):
    return {"@type": "UnitPriceSpecification", "price": price, "priceCurrency": "EUR"} | fields


@pytest.mark.parametrize(
    "entity",
    [
        kettle(offers=[[offer("39.50")]]),
        kettle(offers=offer("39,50 €")),
        kettle(offers={"@type": "AggregateOffer", "lowPrice": 39.5, "highPrice": 60, "priceCurrency": "EUR"}),
        kettle(offers={"@type": "AggregateOffer", "priceCurrency": "EUR", "offers": [{"price": 39.5}]}),
        kettle(offers=[offer(20, availability="OutOfStock"), offer(39.5, availability="InStock")]),
        kettle(
            offers={"priceSpecification": [specification(30, validForMemberTier="gold"), specification(39.5)]}
        ),
        kettle(
            offers={
                "priceSpecification": [specification(33), specification(39.5, valueAddedTaxIncluded=True)]
            }
        ),
        kettle(price="39.50", priceCurrency="eur"),
        {"@graph": [kettle(offers={"@id": "#offer"}), offer(39.5, **{"@id": "#offer"})]},
        {"@type": "ItemPage", "mainEntity": kettle(offers=offer(39.5))},
        {"@type": ["http://schema.org/Product"], "schema:name": NAME, "Offers": offer(39.5)},
        offer(39.5, itemOffered=kettle()),
        kettle(offers=offer(39.5), **{"@type": "Book"}),
        kettle(offers=offer(39.5), **{"@type": "Car"}),
        kettle(offers=offer(39.5), isRelatedTo=kettle(name="Copper Kettle Lid", offers=offer(5))),
        [kettle(name="Tea Cosy", offers=offer(5)), kettle(offers=offer(39.5))],
        [kettle(url="/kitchen/other-kettle", offers=offer(5)), kettle(url=URL, offers=offer(39.5))],
    ],
)
def test_json_ld_as_shops_write_it(entity):
    product = read(json_ld(entity))
    assert (product.name, product.price, product.currency) == (NAME, Decimal("39.50"), "EUR")


@pytest.mark.parametrize(
    "script",
    [
        '{"@type": "WebSite"}, {"@type": "Product", "sku": "CK-2", "offers": {"price": "39.50"}}',
        '{"@type": "Product", "description": "A "quiet" pot", "sku": "CK-2", "offers": {"price": "39.50"}}',
        '[{"@type": "Product", "gtin": , "sku": "CK-2"\n "offers": {"price": 39.50}}]',
    ],
)
def test_json_ld_that_is_not_json(script):
    product = read(f'<script type="application/ld+json">{script}</script>')
    assert (product.price, product.sku, product.sources["price"]) == (Decimal("39.50"), "CK-2", "json-ld")


def test_a_list_price_is_the_regular_price():
    prices = [specification(50, priceType="https://schema.org/ListPrice"), specification(40)]
    product = read(json_ld(kettle(offers={"priceSpecification": prices})))
    assert (product.price, product.regular_price) == (40, 50)


def test_a_second_entity_for_the_same_product_adds_its_fields():
    product = read(json_ld(kettle(aggregateRating={"ratingValue": 4}), kettle(sku="CK-2", offers=offer(9))))
    assert (product.price, product.sku, product.rating) == (9, "CK-2", 4)


GROUP = json_ld({
    "@type": "ProductGroup",
    "name": NAME,
    "hasVariant": [
        kettle(sku="CK-1", offers=offer(30, url=f"{URL}?variant=11", availability="InStock")),
        kettle(sku="CK-2", offers=offer(40, url=f"{URL}?variant=22", availability="OutOfStock")),
        kettle(sku="CK-3", offers=offer(50, url=f"{URL}?variant=33", availability="InStock")),
    ],
})  # fmt: skip


@pytest.mark.parametrize(
    ("query", "markup", "expected"),
    [
        ("", "", (30, "CK-1", "InStock")),
        ("?variant=22", "", (40, "CK-2", "OutOfStock")),
        ("?variant=22", '<p class="price">€30.00</p>', (40, "CK-2", "OutOfStock")),
        ("?article=ck-3", "", (50, "CK-3", "InStock")),
        ("", '<form><input type="hidden" name="id" value="33"></form>', (50, "CK-3", "InStock")),
        ("", '<p class="price">€50.00</p><button>Add to cart</button>', (50, "CK-3", "InStock")),
    ],
)
def test_all_fields_are_those_of_the_selected_variant(query, markup, expected):
    product = read(markup + GROUP, URL + query)
    assert (product.price, product.sku, product.availability) == expected


MARKUP = {
    "microdata": """
        <div itemscope itemtype="https://schema.org/Product" itemref="elsewhere">
          <p itemprop="brand" itemscope><b itemprop="name">Hearth</b></p><b itemprop="name">Copper Kettle</b>
          <div itemprop="isRelatedTo" itemscope itemtype="https://schema.org/Product">
            <b itemprop="name">Lid</b><meta itemprop="sku" content="L-1">
            <meta itemprop="price" content="5"></div>
          <p itemprop="offers" itemscope itemtype="https://schema.org/Offer">
            <span itemprop="price">1.239<sup>50</sup> €</span>
            <link itemprop="availability" href="https://schema.org/InStock"></p>
        </div><div id="elsewhere"><span itemprop="sku">Item no.: CK-2</span></div>""",
    "rdfa": """
        <div typeof="gr:Offering"><b property="gr:name">Copper Kettle</b>
          <meta property="gr:hasStockKeepingUnit" content="CK-2">
          <meta property="gr:hasBrand" content="Hearth">
          <meta property="v:availability" content="in_stock">
          <div rel="gr:hasPriceSpecification"><div typeof="gr:UnitPriceSpecification">
            <meta property="gr:hasCurrency" content="EUR">
            <meta property="gr:hasCurrencyValue" content="1239.5">
        </div></div></div><button>Add to cart</button>""",
    "microformat": """
        <div class="h-product"><b class="p-name">Copper Kettle</b> by <i class="p-brand">Hearth</i>
          <i class="u-identifier">CK-2</i> <i class="p-price">€1,239.50</i>
          <i class="availability">In stock</i></div>""",
    "meta": """
        <meta property="og:type" content="product"><meta property="product:price:amount" content="1500">
        <meta property="product:sale_price:amount" content="1.239,50"><meta name="product:sku" content="CK-2">
        <meta property="og:price:currency" content="EUR"><meta property="og:brand" content="Hearth">
        <meta property="og:availability" content="instock">""",
}


@pytest.mark.parametrize("source", MARKUP)
def test_each_kind_of_markup(source):
    product = read(MARKUP[source])
    assert (product.name, product.price, product.currency) == (NAME, Decimal("1239.50"), "EUR")
    assert (product.sku, product.brand, product.availability) == ("CK-2", "Hearth", "InStock")
    assert {product.sources[name] for name in ("price", "sku", "brand")} == {source}


LID = {"name": "Lid", "sku": "L-1", "price": 5}
STATE = {"name": NAME, "sku": "CK-2", "price": {"current": {"value": 39.5, "currency": "EUR"}}}
SHOPIFY = {"title": NAME, "variants": [{"id": 1, "sku": "CK-2", "price": 3950, "public_title": None}]}
NUXT_3 = [["Reactive", 1], {"product": 2, "self": 1}, {"name": 3, "sku": 4, "price": 5}, NAME, "CK-2", 39.5]
SCRIPTS = {
    "Next.js": json.dumps({"props": {"related": [LID | {"name": NAME}], "seen": [LID], "product": STATE}}),
    "streamed Next.js": f"self.__next_f.push([1,{json.dumps('7:' + json.dumps(['$', {'item': STATE}]))}])",
    "state with undefined": f'window.__INITIAL_STATE__ = {{"user":undefined,"page":{json.dumps(STATE)}}};',
    "JSON.parse": f"window.state = JSON.parse({json.dumps(json.dumps(STATE))});",
    "Nuxt 2": 'window.__NUXT__=(function(a,b,c){return {data:[{name:b,sku:"CK-2",price:c}]}}'
    '(null,"Copper Kettle",39.5));',
    "Shopify": f"var product = {json.dumps(SHOPIFY)};",
    "cents": json.dumps(STATE | {"price": {"value": {"centAmount": 3950, "fractionDigits": 2}}}),
    "dataLayer": """dataLayer.push({ecommerce: {impressions: [{name: 'Copper Kettle', sku: 'X1', price: 1}],
        // It's the product on view.
        detail: {products: [{'name': 'Copper Kettle', 'sku': 'CK-2', 'price': parseFloat('39.50')}]}}});""",
    "utag_data": 'var utag_data = {page_type: "product", product_sku: ["CK-2"], product_price: ["39.50"]};',
}


@pytest.mark.parametrize(
    "markup",
    [
        *(pytest.param(f"<script>{script}</script>", id=name) for name, script in SCRIPTS.items()),
        pytest.param(f'<script id="__NUXT_DATA__">{json.dumps(NUXT_3)}</script>', id="Nuxt 3"),
        '<a data-name="Lid" data-sku="L-1" data-price="5"></a>'
        '<a data-name="Copper Kettle" data-sku="CK-2" data-price="39.5">',
        f"<div data-product='{json.dumps(STATE)}'></div>",
    ],
)
def test_embedded_state_gives_the_own_product(markup):
    product = read(markup)
    assert (product.name, product.price, product.sku) == (NAME, Decimal("39.50"), "CK-2")
    assert product.sources["price"] in ("script", "attribute")


def test_embedded_state_of_other_products_gives_nothing():
    assert read(f"<script>var shelf = {json.dumps([LID, LID | {'name': 'Tea Cosy'}])}</script>") is None


@pytest.mark.parametrize(
    ("written", "currency", "expected"),
    [
        ("1.299", "EUR", "1299"),
        ("19.990", "EUR", "19.99"),
        ("19.990", "CLP", "19990"),
        ("1.299", "KWD", "1.299"),
        ("19.9000", None, "19.90"),
        (19.989999999, None, "19.99"),
        ("1,299", None, "1299"),
        ("0.0045", None, "0.0045"),
        ("\n 1 299,95 kr ", None, "1299.95"),
    ],
)
def test_amounts(written, currency, expected):
    assert str(values.amount(written, currency)) == expected


@pytest.mark.parametrize(
    "written", [0, "0.00000001", -5, "", "{{ price }}", True, float("nan"), 1e300, "9" * 50, {}]
)
def test_what_is_no_amount(written):
    assert values.amount(written) is None


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("4006381333931", "4006381333931"),
        ("4006381333932", None),
        (36000291452, "036000291452"),
        ("ISBN: 0-306-40615-2", "9780306406157"),
        ("0000000000000", None),
        ("²" * 13, None),
    ],
)
def test_a_gtin_needs_its_check_digit(written, expected):
    assert values.gtin(written) == expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/product_info.php?cPath=3&products_id=7", "7"),
        ("/copper-kettle-p120345.html", "120345"),
        ("/item/120345_copper-kettle/", "120345"),
        ("/p/CK-2", "CK-2"),
        ("/catalog/120345/detail.aspx", "120345"),
        ("/copper-kettle-2024", None),
        ("/copper-kettle-75000", None),
        ("/kitchen-120345/copper-kettle", None),
        ("/copper-kettle?utm_campaign=123456", None),
    ],
)
def test_the_identifier_in_a_url(path, expected):
    assert identifiers.code_in_url(f"https://shop.example{path}", "Kettle 75000") == expected


def test_a_hidden_field_gives_the_sku_unless_several_products_have_one():
    declared = json_ld(kettle(offers=offer(9)))
    field = '<input type="hidden" name="sku" value="{}">'
    assert read(declared + field.format("CK-2")).sku == "CK-2"
    assert read(declared + field.format("L-1") + field.format("CK-2")).sku is None


HOSTILE = {
    "broken JSON": '<script type="application/ld+json">{"@type": "Product", </script>',
    "deep JSON": "<script>price=" + '{"a":' * 20_000 + "</script>",
    "open strings": "<script>price=" + "'\"/*[" * 20_000 + "</script>",
    "cycles": json_ld({"@id": "a", "@type": "WebPage", "mainEntity": [{"@id": "a"}] * 300}),
    "wrong types": json_ld(
        {"@type": [{}, "Product"], "name": [[]], "offers": [3, None, {"price": [[]]}], "@id": []}
    ),
    "references that multiply": json_ld(
        [{"@type": "Product", "name": "Lid", "hasVariant": [{"@id": "b"}] * 300}] * 20
        + [{"@id": "b", "offers": [{"@id": "b"}] * 300}]
    ),
    "half a character": json_ld(kettle(image="/\ud800.jpg", brand="\ud800")),
    "deep items": '<div itemscope itemprop="name">' * 400 + "</div>" * 400,
    "item that refers to itself": '<p id="a" itemscope itemref="a" itemprop="mainEntity name"></p>',
    "bad Nuxt 3": '<script id="__NUXT_DATA__">[{"price": 9, "name": -1, "a": 0}, [[], 1]]</script>',
}


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_data_does_not_hide_the_product(name):
    assert read(json_ld(kettle(offers=offer(9))) + HOSTILE[name]).price == 9
