"""Normalizes the values that pages declare. Each function gives None for a value that is not usable."""

import re
from decimal import Decimal

from fastcrawl._content.metadata import tidy
from fastcrawl._items.currencies import CODES, NO_LOCALE
from fastcrawl._items.prices import parse_price

MIN_PRICE = Decimal("0.0001")
MAX_PRICE = Decimal(10) ** 12
MAX_PRICE_CHARS = 60
MAX_IDENTIFIER_CHARS = 64
BEST_RATING = 5
CENT = Decimal("0.01")

_PLACEHOLDERS = frozenset(
    {"", "-", "0", "null", "none", "undefined", "n/a", "na", "false", "true", "unknown"}
)
_TEMPLATE = re.compile(r"\{\{|\$\{|\[object ")
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_THREE_DECIMALS = frozenset({"BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND"})
_NO_DECIMALS = frozenset({"ARS", "CLP", "COP", "HUF", "IDR", "ISK", "JPY", "KRW", "PYG", "VND"})
_FORMER_CODES = {"RUR": "RUB", "RMB": "CNY", "NTD": "TWD", "NIS": "ILS", "UKP": "GBP", "EURO": "EUR"}
_LABEL = re.compile(
    r"\s*+(?:(?:sku|mpn|upc|ean|isbn|gtin\d*+)\s*+[:#]|[^\d:#]{0,40}+(?::\s|#:?))", re.IGNORECASE
)
_GTIN_LENGTHS = (8, 12, 13, 14)
_ISBN_10 = re.compile(r"[0-9]{9}[0-9X]")

IN_STOCK, OUT_OF_STOCK = "InStock", "OutOfStock"
_AVAILABILITIES = {
    IN_STOCK: "available availablefororder true yes 1 lowstock",
    OUT_OF_STOCK: "oos unavailable notavailable notinstock nostock false no 0",
    "PreOrder": "pending",
    "BackOrder": "onbackorder",
    "Discontinued": "",
    "InStoreOnly": "",
    "LimitedAvailability": "",
    "MadeToOrder": "",
    "OnlineOnly": "",
    "PreSale": "",
    "Reserved": "",
    "SoldOut": "",
}
_AVAILABILITY_OF_WORD = {
    word: name for name, words in _AVAILABILITIES.items() for word in [name.lower(), *words.split()]
}
UNAVAILABLE = frozenset({OUT_OF_STOCK, "SoldOut", "Discontinued", "Reserved"})
_WORD = re.compile(r"[\u3040-\u9fff\u0e00-\u0e7f]|[^\W_\u3040-\u9fff\u0e00-\u0e7f]+")
"""Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word."""


def split_words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def text(value: object) -> str | None:
    """Gives a string or a whole number as one line of text, unless it is a placeholder such as "N/A"."""
    if not isinstance(value, str | int):
        return None
    line = tidy(str(value))
    return None if line.lower() in _PLACEHOLDERS or _TEMPLATE.search(line) else line


def identifier(value: object) -> str | None:
    """Gives a SKU or a similar code without its label: "sku:A-12" gives "A-12"."""
    code = unlabelled(value)
    return code if code and len(code) <= MAX_IDENTIFIER_CHARS else None


def unlabelled(value: object) -> str | None:
    """Gives the first line of a value after any label, unless it is a URL: "Brand: Acme" gives "Acme"."""
    if not isinstance(value, str):
        return text(value)
    label = _LABEL.match(value)
    line = text(value[label.end() if label else 0 :].strip().partition("\n")[0])
    return None if line and "://" in line else line


def url(value: object) -> str | None:
    """Gives a link as it is written, unless it is an inline image or has characters that no URL has."""
    link = value.strip() if isinstance(value, str) else ""
    return link if link and not link.startswith("data:") and link.isprintable() else None


def amount(value: object, currency_code: str | None = None) -> Decimal | None:
    """Reads a price above zero. Standards ask for a decimal point, but sites also follow their locale."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    written = tidy(str(value))
    if len(written) > MAX_PRICE_CHARS or _TEMPLATE.search(written):
        return None
    if isinstance(value, str) and _has_thousands_point(written, currency_code):
        number = Decimal(written.replace(".", ""))
    elif _PLAIN_NUMBER.fullmatch(written):
        number = Decimal(written)
    elif isinstance(value, str) and (price := parse_price(written)):
        number = price.amount
    else:
        return None
    return _without_excess_digits(number, currency_code) if MIN_PRICE <= number < MAX_PRICE else None


def _has_thousands_point(written: str, currency_code: str | None) -> bool:
    """Whether a number such as "1.299" is over a thousand. "19.990" is so only where cents are not used."""
    if not _MAYBE_THOUSANDS.fullmatch(written) or currency_code in _THREE_DECIMALS:
        return False
    return currency_code in _NO_DECIMALS or not written.endswith("0")


def _without_excess_digits(number: Decimal, currency_code: str | None) -> Decimal:
    """Writes a fraction as cents: 19.5 and 19.5000 give 19.50, and so does a float's 19.499999."""
    if number.as_tuple().exponent == 0 or currency_code in _THREE_DECIMALS:
        return number
    cents = number.quantize(CENT)
    is_exact = number < 1 or number == round(number, 3)
    return number.normalize() if is_exact and cents != number else cents


def currency(value: object) -> str | None:
    """Gives an ISO 4217 code, or else a sign such as "$", whose meaning depends on the page's country."""
    written = text(value) if isinstance(value, str) else None
    if not written:
        return None
    code = _FORMER_CODES.get(written.upper(), written.upper())
    if code in CODES:
        return code
    if NO_LOCALE.currency(written):
        return written
    return written if re.fullmatch("[A-Z]{3}", written) else None


def currency_in(price_text: object) -> str | None:
    """Gives the code or the sign in a price that was declared with it, such as "19,99 €"."""
    written = tidy(price_text) if isinstance(price_text, str) else ""
    price = None if _PLAIN_NUMBER.fullmatch(written) else parse_price(written[:MAX_PRICE_CHARS])
    return currency(price.sign) if price else None


def availability(value: object) -> str | None:
    """Gives schema.org's name for a value such as "https://schema.org/InStock", "in_stock" or "oos"."""
    if not isinstance(value, str | bool):
        return None
    last_part = re.split("[/:#]", tidy(str(value)).rstrip("/"))[-1]
    return _AVAILABILITY_OF_WORD.get(re.sub(r"[\W_]", "", last_part.lower()))


def gtin(value: object) -> str | None:
    """Gives the digits of an EAN, UPC or ISBN whose check digit is right. An ISBN-10 becomes an ISBN-13."""
    digits = re.sub(r"[\s-]", "", identifier(value) or "").upper()
    if _ISBN_10.fullmatch(digits) and _is_isbn_10(digits):
        return f"978{digits[:9]}{_check_digit(f'978{digits[:9]}')}"
    if not (digits.isascii() and digits.isdigit() and int(digits)):
        return None
    if len(digits) == 11:
        # A UPC that was stored as a number has lost its leading zero.
        digits = f"0{digits}"
    return digits if len(digits) in _GTIN_LENGTHS and _check_digit(digits[:-1]) == digits[-1] else None


def _check_digit(digits: str) -> str:
    total = sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(reversed(digits)))
    return str(-total % 10)


def _is_isbn_10(digits: str) -> bool:
    return sum(place * "0123456789X".index(digit) for place, digit in enumerate(digits, 1)) % 11 == 0


def rating(value: object, best: object = None) -> float | None:
    """Gives a rating out of 5. If the best is not declared, it is the first of 5, 10 and 100 that fits."""
    score = _first_number(value)
    if not score:
        return None
    scales = (_first_number(best), BEST_RATING, 10, 100)
    scale = next((scale for scale in scales if scale and score <= scale), None)
    return round(score * BEST_RATING / scale, 2) if scale else None


def _first_number(value: object) -> float | None:
    if not isinstance(value, str | int | float):
        return None
    found = re.search(r"[0-9]+(?:[.,][0-9]+)?", str(value)[:MAX_PRICE_CHARS])
    return float(found[0].replace(",", ".")) if found else None
