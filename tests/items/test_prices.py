"""Prices in the text and the markup of many locales."""

from decimal import Decimal

import pytest
from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.currencies import Locale
from fastcrawl._items.prices import find_prices, parse_amount, price_text


def found(text):
    return ", ".join(f"{price.amount} {price.currency}" for price in find_prices(text))


@pytest.mark.parametrize(
    ("text", "prices"),
    [
        ("1.299,00 €", "1299.00 EUR"),
        ("1\xa0299 Kč", "1299 CZK"),
        ("CHF 1'299.–", "1299 CHF"),
        ("1'299.–", "1299 None"),
        ("₹1,29,999", "129999 INR"),
        ("Rs. 1,499.00", "1499.00 INR"),
        ("¥1,980", "1980 JPY"),
        ("価格1,980円(税込)", "1980 JPY"),
        ("19€99", "19.99 EUR"),
        ("12,- kr", "12 SEK"),
        ("kr. 1 299,50", "1299.50 SEK"),
        ("R$ 1.299,90", "1299.90 BRL"),
        ("US $12.50", "12.50 USD"),
        ("$12.50 CAD", "12.50 CAD"),
        ("NZD $12", "12 NZD"),
        ("Rp1.250.000", "1250000 IDR"),
        ("12 990 руб.", "12990 RUB"),
        ("R 1 299.00", "1299.00 ZAR"),
        ("KWD 12.500", "12.500 KWD"),
        ("۲۴۰,۰۰۰ تومان", "240000 IRR"),
        ("1万2000円", ""),
        ("€0.125", "0.125 EUR"),
        ("Price£5.", "5 GBP"),
        ("from £10 – £20", "10 GBP, 20 GBP"),
        ("10,50 - 20,50 zł", "10.50 PLN, 20.50 PLN"),
        ("€ 10 € 20", "10 EUR, 20 EUR"),
        ("10 € 20 €", "10 EUR, 20 EUR"),
        ("Size 10 $25", "25 USD"),
        ("Qty 1 € 25,00", "25.00 EUR"),
        ("$5 100 sheets", "5 USD"),
        ("6 ft, 5 kN, PHP 8.1, Canon R5, AMD 7600, 20 colours 15, $3 million", ""),
        ("$" + "9" * 400, ""),
    ],
)
def test_prices_are_found_in_text(text, prices):
    assert found(text) == prices


@pytest.mark.parametrize(
    ("html", "prices"),
    [
        ("$19<sup>99</sup> for each of these", "19.99 USD"),
        ("<i>$</i><b>1,299</b><span class=cents>50</span> for each of these", "1299.50 USD"),
        ("1.299<sup>50</sup> <span>lei</span>", "1299.50 RON"),
        ("<span>£</span><span>19<span>.</span></span><span>99</span>", "19.99 GBP"),
        ("19<span>,99 €</span>", "19.99 EUR"),
        ("19<sup>€99</sup>", "19.99 EUR"),
        ("<span>19</span><span>€</span><span>99</span>", "19.99 EUR"),
        ("<span>$20</span> <span>15</span> <span>reviews by customers</span>", "20 USD"),
        ("$20<br>15", "20 USD"),
        ("<script>a = '$1'</script>$2", "2 USD"),
    ],
)
def test_the_parts_of_a_price_are_joined(html, prices):
    assert found(price_text(LexborHTMLParser(f"<div>{html}</div>").css_first("div"))) == prices


def test_a_bare_number_is_an_amount_but_a_percentage_is_not():
    assert parse_amount("-20% 1.299,5") == Decimal("1299.5")
    assert parse_amount("on request") is None


@pytest.mark.parametrize(
    ("url", "lang", "sign", "code"),
    [
        ("https://shop.example/", None, "$", "USD"),
        ("https://shop.example.com.au/", "en-US", "$", "AUD"),
        ("https://shop.example/en-ca/hat", None, "$", "CAD"),
        ("https://example.co/", "en", "$", "USD"),
        ("https://shop.example/", "da", "kr.", "DKK"),
        ("https://shop.example/", "zh-CN", "¥", "CNY"),
        ("https://shop.example/", "en", "points", None),
    ],
)
def test_the_country_decides_what_a_sign_means(url, lang, sign, code):
    assert Locale.of(url, lang).currency(sign) == code
