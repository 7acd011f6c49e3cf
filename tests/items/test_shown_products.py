"""What a page shows about its product, on small pages in the manner of many shops."""

from decimal import Decimal

import pytest

from fastcrawl._fetcher.parse.body import Body
from fastcrawl._items.products.shown.availability import availability_of
from fastcrawl._items.products.shown.reading import read_shown

URL = "https://shop.example/kettles/copper-kettle"
BUY = "<button>Add to cart</button>"
FRAME = """<header><h1 class=logo><a href=/>Shop</a></h1><p>Free shipping on orders over $50</p>
<div class=header-cart>2 items <span class=price>$77.00</span></div></header>"""


def cards(count=4, extra=""):
    return "".join(
        f"<div><a href=/p/{n}><img src=/{n}.jpg></a><h3><a href=/p/{n}>Other pot {n}</a></h3>"
        f"<span class=price>${n + 11}.00</span>{extra}</div>"
        for n in range(count)
    )


def read(html, title="Copper Kettle | Shop", url=URL):
    return read_shown(Body.of_html(url, f"<!doctype html><title>{title}</title>{html}".encode()))


def product(details, buy=BUY):
    others = cards(extra=f"<p>SKU: OTHER-1</p><p>Sold out</p>{BUY}")
    return read(f"{FRAME}<div><h1>Copper Kettle</h1>{details}{buy}</div><div>{others}</div>")


@pytest.mark.parametrize(
    "details",
    [
        "<p class=price><del><bdi><i>$</i>30.00</bdi></del> <ins><bdi><i>$</i>24.00</bdi></ins></p>",
        "<p><del>30€</del><ins>24€</ins></p>",
        "<p class=old-price><span class=price>$30</span></p>"
        "<p class=special-price><span class=price>$24</span>",
        "<p>Was $30.00 Now $24.00 You save $6.00</p>",
        "<p>$24.00 RRP $30.00</p>",
        "<table><tr><td>List Price:<td>$30.00<tr><td>Price:<td>$24.00"
        "<tr><td>You Save:<td>$6.00 (20%)</table>",
        "<p><span style='text-decoration: line-through'>$30</span> or <span>$24</span></p>",
        "<style>.x1{text-decoration:line-through}</style><b class=x1>$30</b><i>hot</i><span>$24</span>",
        "<div><span>$30.00</span><span>$24.00</span></div>",
        "<div><span>30,00 zł</span><span>-20%</span><span>24,00 zł</span></div>",
        "<div><p>UVP 30,00 €</p><p>24,00 € inkl. MwSt., zzgl. 4,95 € Versand</p><p>48,00 € / kg</p></div>",
        "<p>De: R$ 30,00</p><p>Por: R$ 24,00</p><p>ou 3x de R$ 8,00 sem juros</p>",
        "<p>Regular price <span>$30.00</span></p><p>Sale price <span>$24.00</span></p>",
        "<p>Price reduced from <span>$30.00</span> to <span>$24.00</span></p>",
        "<p>定価 30円</p><p>販売価格 24円(税込)</p>",
        "<p>Старая цена: 30 руб.</p><p>Цена со скидкой: 24 руб.</p><p>Экономия 6 руб.</p>",
        "<p>Save 20%</p><p><span class=price-new>$24</span> <span class=price-old>$30</span></p>",
        """<div class=price__regular><span class=visually-hidden>Regular price</span>
        <span class=price-item--regular>$24.00 USD</span></div>
        <div class=price__sale><span>Regular price</span>
        <s class=price-item--regular>$30.00 USD</s><span>Sale price</span><span>$24.00 USD</span></div>""",
    ],
)
def test_a_reduced_price_is_told_from_the_former_one(details):
    shown = product(details)
    assert (shown.price.amount, shown.regular_price) == (24, 30)


@pytest.mark.parametrize(
    "details",
    [
        "<p><b>$2.00</b>/mo with financing</p><p>$24.00</p>",
        "<p>4 interest-free payments of <b>$6.00</b></p><p>$24.00</p>",
        "<p>Shipping: <b>$4.00</b></p><p>$24.00</p>",
        "<p>דמי משלוח: <b class=price>4 ₪</b></p><p>24 ₪</p>",
        "<p class=price><span class=price-old>24.00€</span></p><p class=price>Brez DDV: <i>19.67€</i></p>",
        "<div><p>Free shipping</p><p>$24.00</p><p>Delivery</p><p>Tomorrow</p></div>",
        "<p>Kostenloser Versand ab <b>29 €</b></p><p>24 €</p>",
        "<p><b>$5</b> off with a coupon</p><p>$24.00</p>",
        "<p>£20.00 ex VAT</p><p>£24.00 inc VAT</p>",
        "<p>£20.00 <span>(£24.00 inc. VAT)</span></p>",
        "<p>20,00 € HT</p><p>24,00 € TTC</p><p>Dont 0,50 € d'éco-participation</p>",
        "<h2>$24.00</h2><p>Ex Tax: $20.00</p><p>10 or more $18.00</p>",
        "<p>(1 kg = 12,00 €)</p><p>24,00 €</p>",
        "<p class=price style='display:none'>$19.00</p><p class=price>$24.00</p>",
        "<p class=price><span>$24.00</span> – <span>$36.00</span></p>",
        "<p>From $24</p><select><option>Small<option>Large (+$5.00)</select>",
        "<p class=price><span>$</span><span>24</span><sup>00</sup></p><p>15</p>",
        "<p class=product-price>24,00</p>",
        "<p class=product-price>24,00 KM</p>",
        "<dl><dt>Price<dd>24.00</dl>",
        "<p>Цена 24 <i class=rouble></i></p>",
        "<p>Free shipping! Price: $24.00</p>",
        "<p>List price: $24.00</p>",
        "<p class=unit-price>$24.00</p>",
        "<p>Discount price: $24.00</p>",
        "<p>Preis inkl. Versand: 24,00 €</p>",
        "<p>Our customers say that it is better than any kettle for $90 that they had.</p><p>$24.00</p>",
        "<p>Feature</p>" * 200 + "<p>Price: <b>$24.00</b></p>",
    ],
    ids=lambda details: details[:60],
)
def test_other_amounts_are_not_the_price(details):
    shown = product(details)
    assert (shown.price.amount, shown.regular_price) == (24, None)
    assert shown.is_product


def test_a_product_without_a_price_does_not_take_a_neighbours():
    assert product("<p>Price on request</p>").price is None


def test_each_amount_says_what_it_is():
    prices = product("<p><s>£30</s> £24</p><p>Delivery: £4</p>").prices
    roles = {price.amount: (price.is_former, price.is_other) for price in prices}
    assert (roles[24], roles[30], roles[4]) == ((False, False), (True, False), (False, True))
    assert prices[0].currency == "GBP"
    assert sum(price.likelihood for price in prices) <= 1


def test_a_bookshop_with_a_table_of_details():
    shown = read(
        f"""<div class=basket-mini><strong>Basket total:</strong> £9.99</div>
        <ul class=breadcrumb><li><a href=/>Home</a><li>Tides</ul>
        <article><div id=product_gallery class=carousel><img src=../media/tides.jpg alt=Tides></div>
        <div class=product_main><h1>Tides</h1><p class=price_color>£12.50</p>
        <p class="instock availability">In stock (3 available)</p><p class="star-rating Four"></p></div>
        <table><tr><th>UPC<td>9780306406157<tr><th>Price (excl. tax)<td>£10.00
        <tr><th>Price (incl. tax)<td>£12.50<tr><th>Tax<td>£2.50</table>
        <h2>Products you recently viewed</h2><div>{cards(1, BUY)}</div></article>""",
        title="Tides | Books",
    )
    assert (shown.name, shown.price.amount, shown.regular_price) == ("Tides", Decimal("12.50"), None)
    assert (shown.gtin, shown.model, shown.availability) == ("9780306406157", "9780306406157", "InStock")
    assert (shown.image, shown.rating) == ("https://shop.example/media/tides.jpg", 4)
    assert shown.is_product


def test_a_shop_built_of_tables_and_fonts():
    shown = read(
        """<table><tr><td><font size=5>Pots R Us</font><tr><td><table><tr><td><b>Specials</b>
        <tr><td><a href=item.asp?id=7><img src=7.gif></a><br>
        <a href=item.asp?id=7>Tin Pan</a><br>$3.95</table>
        <td><img src=kettle.jpg width=300><font size=4><b>Copper Kettle</b></font><br>
        <font size=2>Item #: CK-200<br>Holds two litres.<br>Retail: $39.95<br><b>Our Price:</b>
        <font color=red><b>$29.95</b></font><br>Shipping: $5.00</font>
        <form><input type=image src=images/addtocart.gif></form></table>""",
        title="Pots R Us - Copper Kettle",
        url="http://potsrus.example/item.asp?id=2",
    )
    assert (shown.name, shown.sku, shown.image) == (
        "Copper Kettle",
        "CK-200",
        "http://potsrus.example/kettle.jpg",
    )
    assert (shown.price.amount, shown.regular_price) == (Decimal("29.95"), Decimal("39.95"))
    assert shown.is_product


def test_a_heading_that_names_the_shop_is_not_the_name():
    shown = read(
        f"<h1>Pots R Us</h1><h2>Copper Kettle</h2><p>$24</p>{BUY}", title="Copper Kettle - Pots R Us"
    )
    assert shown.name == "Copper Kettle"


def test_a_classified_advert_has_its_price_in_the_heading():
    shown = read("<h1>Copper Kettle - £24</h1><p>It cost £60 new.</p><p>Ad ID: 5512345</p>")
    assert (shown.name, shown.price.amount, shown.sku) == ("Copper Kettle", 24, "5512345")


@pytest.mark.parametrize(
    ("details", "sku"),
    [
        ("<p>SKU: <span>AB-12.3</span></p>", "AB-12.3"),
        ("<p>SKU: copper-kettle</p>", "copper-kettle"),
        ("<p>Brand: Acme | Item #12345 | In stock</p>", "12345"),
        ("<p>Art.-Nr.: 100 200 30</p>", "100 200 30"),
        ("<p>Réf. 77A12</p>", "77A12"),
        ("<dl><dt>Código<dd>00451</dl>", "00451"),
        ("<table><tr><td>Артикул<td>КЧ-1500</table>", "КЧ-1500"),
        ("<table><tr><th>Weight<th>Product code<tr><td>200<td>K200</table>", "K200"),
        ("<p>商品コード：4512-b</p>", "4512-b"),
        ("<p>货号 88231</p>", "88231"),
        ("<p class=product-sku>K-77</p>", "K-77"),
        ("<p>Model: X100</p><p>Product Code<b>:</b> 5521</p>", "5521"),
        ("<p>Detail</p>" * 200 + "<p>Item no. 9001</p>", "9001"),
        ("<p>SKU: N/A</p>", None),
        ("<p>SKU:</p><p>Category: Pots</p>", None),
        ("<p>Use code SAVE20 at the checkout</p><p>Item 1 of 5</p><p>Item weight: 500</p>", None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_the_sku_follows_its_label(details, sku):
    assert product(f"<p>$24</p>{details}").sku == sku


def test_the_brand_the_gtin_and_the_rating_are_read():
    shown = product(
        "<p class=rating>4,5 von 5</p><p>24 €</p><p>Marke: <a href=/a>Acme</a><p>EAN 4006381333931"
    )
    assert (shown.brand, shown.gtin, shown.rating) == ("Acme", "4006381333931", 4.5)
    assert product("<p>24 €</p><p>EAN 4006381333932</p>").gtin is None


@pytest.mark.parametrize(
    ("details", "buy", "availability"),
    [
        ("", BUY, "InStock"),
        ("", "", None),
        ("", "<button disabled>Sold out</button>", "OutOfStock"),
        ("<span class=badge>Sold out</span>", BUY, "InStock"),
        ("<p class=stock>Out of stock</p>", BUY, "OutOfStock"),
        ("<select><option>Red - sold out<option>Blue</select>", BUY, "InStock"),
        ("", "<button>Pre-order now</button>", "PreOrder"),
    ],
)
def test_availability_comes_from_the_words_and_the_button(details, buy, availability):
    assert product(f"<p>$24</p>{details}", buy).availability == availability


def test_a_denial_is_not_taken_for_stock():
    assert [availability_of(text) for text in ("Nicht auf Lager", "Auf Lager", "Нет в наличии", "Blue")] == [
        "OutOfStock",
        "InStock",
        "OutOfStock",
        None,
    ]


def test_a_grid_of_cards_is_a_listing():
    shown = read(f"{FRAME}<h1>Kettles</h1><div>{cards(8, BUY)}</div>", title="Kettles | Shop")
    assert (shown.is_listing, shown.is_product, shown.price) == (True, False, None)


def test_an_article_that_names_a_price_is_no_product():
    shown = read(
        "<h1>Copper Kettle</h1><p>We boiled water for a week in it, and at $24 it is the best that we know."
    )
    assert not shown.is_product


def test_a_link_to_another_shop_is_no_buy_control():
    assert not product("<p>$24</p>", "<a href=https://other.example/k>Buy now</a>").has_buy_control
    assert product("<p>$24</p>", "<a href=https://cart.shop.example/k>Buy now</a>").has_buy_control


@pytest.mark.parametrize(
    "html",
    [
        "",
        "<frameset></frameset>",
        "<h1>Copper Kettle</h1>" + "<p>$1</p>" * 20_000,
        "<h1>Copper Kettle</h1>" + "<br>" * 40_000,
        "<div>" * 400 + "<h1>Copper Kettle</h1>" + "$1 2," * 20_000,
        "<noscript><h1>Copper Kettle</h1></noscript>",
    ],
    ids=range(6),
)
def test_odd_and_huge_pages_give_no_codes(html):
    shown = read(html)
    assert (shown.sku, shown.gtin, shown.brand, shown.image, shown.rating, shown.availability) == (None,) * 6
    assert not shown.is_listing


def test_a_product_without_a_price_does_not_take_that_of_a_single_other_one():
    other = cards(1, extra=f"<p>In stock</p>{BUY}")
    shown = read(f"<h1>Copper Kettle</h1><p>Unavailable</p><h2>Seen before</h2>{other}")
    assert (shown.price, shown.availability) == (None, "OutOfStock")
