"""Finds prices in text, as they are written in any locale, and reads each as an amount and a currency."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from fastcrawl._content.visible_text import UNSEEN_TAGS
from fastcrawl._items.currencies import CODES, NO_LOCALE, SIGNS, Locale

MAX_SIGN_CHARS = 10
MAX_SPLIT_PRICE_CHARS = 16
"""Two digits in an element of their own are cents if the element around the price has no more text."""
_MAX_NODES_OF_SHORT_TEXT = 40
_MAX_LEVELS_OF_SPLIT_PRICE = 3
_NEVER_CENTS = frozenset({"td", "li", "option", "del", "ins", "s", "strike"})
_TAX_PERCENTAGES = "5 5.5 6 7 7.7 8 8.1 9 9.5 10 12 13 14 15 16 17 18 19 20 21 22 23 24 25 25.5 27"
_TAX_FACTORS = tuple(1 + Decimal(rate) / 100 for rate in _TAX_PERCENTAGES.split())
_ROUNDING_ERROR = Decimal("0.015")

_SIGNS_ONLY_BEFORE = frozenset({"r", "rm", "rp", "s/", "tk"})
_SIGNS_ONLY_AFTER = frozenset({"din", "ft", "kn", "р", "đ", "元", "円", "원", "yen", "dh", "da"})
_SPELLINGS = frozenset({"Ft", "kn", "din", "R", "Fr", "fr", "RM", "TL", "DH", "Dh", "Tk", "KD", "SR", "DA"})
"""These signs count only in these spellings, since "6 ft" and "5 kN" are not prices."""
_SIGNS_WITH_SPELLINGS = frozenset(sign.lower() for sign in _SPELLINGS)
_DOUBTFUL_SIGNS = frozenset({
    "AMD", "BAM", "COP", "CRC", "GEL", "PEN", "PHP", "Php", "php", "TRY", "R", "RS", "Fr", "fr", "KD", "SR",
    "DA",
})  # fmt: skip
"""These are also words or parts of model names, so the number has to look like an amount."""
_THREE_DECIMALS = frozenset({"BHD", "JOD", "KWD", "OMR", "TND"})
_LETTER = "A-Za-zÀ-ÖØ-öø-ɏΑ-ώЀ-ӿ"


def _any_of(signs: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(signs, key=lambda sign: (-len(sign), sign))))


_CODE = _any_of(CODES)
# The text before a number is matched backwards, so that this needs one attempt and not one for each offset.
_REVERSED_SIGN_BEFORE = re.compile(
    rf" ?((?:[$€£¥] ?)?(?:{_any_of(code[::-1] for code in CODES)})|\$ (?:SU|UA|AC|ZN)"
    rf"|\.?(?i:{_any_of(sign[::-1] for sign in SIGNS - _SIGNS_ONLY_AFTER)}))"
    rf"(?:(?<![{_LETTER}])|(?![{_LETTER}]))"
)
_SIGN_AFTER = re.compile(
    rf" ?({_CODE}|(?i:{_any_of(SIGNS - _SIGNS_ONLY_BEFORE)}))(?:(?<![{_LETTER}])|(?![{_LETTER}]))"
)
_CODE_AFTER = re.compile(rf" ?({_CODE})\b(?! ?[$€£]?\d)")
_NUMBER = re.compile(
    r"(?=\d)(?<![\d万만])(?<!\d[.,])"
    r"(?P<whole>\d{1,2}(?:,\d\d){1,3},\d{3}"
    r"|(?!0)\d{1,3}(?P<group>[ .,'’٬])\d{3}(?:(?P=group)\d{3}){0,3}|\d{1,12})"
    r"(?P<fraction>[.,٫]\d{1,4})?(?![.,]?\d)(?P<dash>[.,:] ?[-–—=]{1,2}(?!\d))?"
)
_CENTS_AFTER_SIGN = re.compile(r"€(\d\d)(?![.,]?\d| ?[%€])")
_NOT_AN_AMOUNT = re.compile(r" ?%|[kKMB]\b|bn\b| ?(?:[mb]illion|trillion|Mio|Mrd)")
_UNIT = re.compile(r"(?:[GMT]B|[kM]?Hz|mm|cm|ml|kg|mAh|W)\b")
RANGE = re.compile(r" ?(?:[-–—~〜～]|to|bis|à|tot|до) ?")
_SPACES = "\t\n\r\xa0\u2007\u2009\u200a\u200e\u200f\u202f\u3000"
_PLAIN_MARKS = str.maketrans(dict.fromkeys(_SPACES, " ") | {"，": ",", "،": ",", "．": "."})

_ENDS_IN_WHOLE_AMOUNT = re.compile(r"(?<![\d.,])\d{1,9}(?:[.,]\d{3}){0,3}(€)?$")
_CENTS_PART = re.compile(r"\d\d(?: ?[^\d\s%]{1,4})?")
_FRACTION_PART = re.compile(r"[.,](?:\d{2,3}(?!\d)|[-–—]|$)|€\d\d$")
_CENTS_CLASS = re.compile(r"cent(?!er|r)|decimal|frac|sup|minor|penn|pence|coin|kop|grosz", re.IGNORECASE)


class Price(NamedTuple):
    amount: Decimal
    currency: str | None
    """The ISO 4217 code."""
    sign: str = ""
    """The currency as it is written."""
    start: int = 0
    end: int = 0


def find_prices(text: str, locale: Locale = NO_LOCALE) -> list[Price]:
    """Gives each amount that has a currency, or a dash for its cents. A range gives both of its ends."""
    text = text.translate(_PLAIN_MARKS)
    prices: list[Price] = []
    previous: re.Match[str] | None = None
    taken = 0
    for number in _NUMBER.finditer(text):
        if number.start() < taken:
            continue
        if price := _price_at(number, taken, locale):
            if previous and RANGE.fullmatch(text, previous.end(), price.start):
                lowest = _amount(previous, price.currency)
                if price.start == number.start() and lowest < price.amount:
                    prices.append(Price(lowest, price.currency, price.sign, *previous.span()))
            prices.append(price)
            taken = price.end
        previous = None if price else number
    return prices


def parse_price(text: str, locale: Locale = NO_LOCALE) -> Price | None:
    """Gives the first price of a text that is known to hold one, so that a bare number counts too."""
    if prices := find_prices(text, locale):
        return prices[0]
    for number in _NUMBER.finditer(text.translate(_PLAIN_MARKS)):
        if not _NOT_AN_AMOUNT.match(text, number.end()):
            return Price(_amount(number, None), None, "", *number.span())
    return None


def parse_amount(text: str) -> Decimal | None:
    """Gives the amount of a text's first price: "1.299,00 €" gives 1299.00."""
    price = parse_price(text)
    return price.amount if price else None


def _price_at(number: re.Match[str], taken: int, locale: Locale) -> Price | None:
    """Reads the currency around a number. The text before `taken` belongs to an earlier price."""
    text, (start, end) = number.string, number.span()
    before = _REVERSED_SIGN_BEFORE.match(text[max(taken, start - MAX_SIGN_CHARS) : start][::-1])
    cents = ""
    if before and _is_sign(sign := before[1][::-1].strip("."), number):
        start -= before.end()
        if number["group"] == " " and sign in "$£" and not number["fraction"] and before[0] == sign:
            # In "$5 100 sheets" the space does not group digits.
            number = _NUMBER.match(text, number.start(), text.index(" ", number.start())) or number
            end = number.end()
        if code := _CODE_AFTER.match(text, end):
            sign, end = code[1], code.end()
    elif not number["fraction"] and (match := _CENTS_AFTER_SIGN.match(text, end)):
        sign, cents, end = "€", match[1], match.end()
    elif (after := _SIGN_AFTER.match(text, end)) and _is_sign_of(number, after):
        sign, end = after[1], after.end()
        if sign == "$" and (code := _CODE_AFTER.match(text, end)):
            sign, end = code[1], code.end()
    elif number["dash"] and " " not in number["dash"]:
        sign = ""
    else:
        return None
    if end == number.end() and _NOT_AN_AMOUNT.match(text, end):
        return None
    currency = locale.currency(sign)
    amount = _amount(number, currency)
    return Price(amount + Decimal(f"0.{cents}") if cents else amount, currency, sign, start, end)


def _is_sign(sign: str, number: re.Match[str]) -> bool:
    """Tells a currency from a word that is spelt the same, as in "PHP 8" and "KR 12GB"."""
    if sign.lower() in _SIGNS_WITH_SPELLINGS and sign not in _SPELLINGS:
        return False
    if sign.isalpha() and sign.isascii() and _UNIT.match(number.string, number.end()):
        return False
    if sign == "R" and number["group"] == " " and number.string[number.start() - 1] == "R":
        # "R9 290" is a model, and "R9 290.00" is a price.
        return bool(number["fraction"])
    if sign in _DOUBTFUL_SIGNS:
        return bool(number["group"] or number["dash"]) or len(number["fraction"] or "") == len(".00")
    return sign != "Ft" or len(number[0]) > 2


def _is_sign_of(number: re.Match[str], sign: re.Match[str]) -> bool:
    """Whether a sign belongs to the number before it, unlike that of "Size 10 $25"."""
    text = number.string
    if not _is_sign(sign[1], number):
        return False
    has_gap = text.startswith(" ", sign.end())
    following = _NUMBER.match(text, sign.end() + 1 if has_gap else sign.end())
    if not following or sign[1].lower() in _SIGNS_ONLY_AFTER or _SIGN_AFTER.match(text, following.end()):
        return True
    if not has_gap:
        return False
    return bool(number["fraction"]) or not (following["fraction"] or following["dash"] or sign[1] in "$£")


def _amount(number: re.Match[str], currency: str | None) -> Decimal:
    from price_parser.parser import parse_number  # A crawl that reads no price does not import it.

    whole, fraction = number["whole"], number["fraction"] or ""
    if currency in _THREE_DECIMALS and not fraction and number["group"] in (".", ","):
        whole, fraction = whole[:-4], whole[-4:]
    digits = re.sub(r"\D", "", whole) + fraction.replace("٫", ".")
    return parse_number(digits, "," if "," in digits else ".") or Decimal(0)


def price_text(element: LexborNode) -> str:
    """Gives an element's text with its prices in one piece: `$19<sup>99</sup>` gives "$19.99"."""
    return joined_text(_text_nodes(element))


def _text_nodes(element: LexborNode) -> Iterator[LexborNode]:
    for node in element.traverse(include_text=True):
        if node.is_text_node and node.parent and node.parent.tag not in UNSEEN_TAGS:
            yield node


def joined_text(nodes: Iterable[LexborNode]) -> str:
    """Joins text nodes with spaces, except for those that are parts of one amount."""
    parts: list[str] = []
    tail, previous = "", None
    for node in nodes:
        if text := " ".join((node.text_content or "").split()):
            parts.append(joint(tail, previous, text, node) + text if previous else text)
            tail, previous = (tail + parts[-1])[-MAX_SPLIT_PRICE_CHARS:], node
    return "".join(parts)


def joint(before: str, previous: LexborNode, text: str, node: LexborNode) -> str:
    """Gives what belongs between two text nodes: a space, or within one amount a point or nothing."""
    if before[-1].isdigit() and (text == "€" or _FRACTION_PART.match(text)):
        is_next_price = text.startswith("€") and text != "€" and "€" in before[-MAX_SIGN_CHARS:]
        return " " if is_next_price else ""
    if not text[0].isdigit():
        return " "
    if before[-1] in ".," and before[-2:-1].isdigit():
        return ""
    whole = _CENTS_PART.fullmatch(text) and _ENDS_IN_WHOLE_AMOUNT.search(before)
    if not whole or (whole[1] and not text.isdigit()) or not _holds_cents(node, previous):
        return " "
    return "" if whole[1] else "."


def _holds_cents(node: LexborNode, previous: LexborNode) -> bool:
    element = node.parent
    if element is None or element.tag in _NEVER_CENTS:
        return False
    if element.tag in ("sup", "small") or _CENTS_CLASS.search(element.attrs.get("class") or ""):
        return True
    if any(sibling.tag == "br" for sibling in (node.prev, element.prev) if sibling):
        return False
    around = element.parent if node.prev is None else element
    ancestor = previous.parent
    for _ in range(_MAX_LEVELS_OF_SPLIT_PRICE):
        if around and ancestor and ancestor.mem_id == around.mem_id:
            return _has_short_text(around, MAX_SPLIT_PRICE_CHARS)
        ancestor = ancestor.parent if ancestor else None
    return False


def _has_short_text(element: LexborNode, max_chars: int) -> bool:
    """Whether an element has no more text than this. It reads no further, however large the element is."""
    for count, node in enumerate(element.traverse(include_text=True)):
        if node.is_text_node:
            max_chars -= len((node.text_content or "").strip())
        if max_chars < 0 or count > _MAX_NODES_OF_SHORT_TEXT:
            return False
    return True


def is_with_tax(higher: Decimal, lower: Decimal) -> bool:
    """Whether one amount is the other plus a usual rate of value added tax."""
    return any(abs(lower * factor - higher) <= _ROUNDING_ERROR for factor in _TAX_FACTORS)
