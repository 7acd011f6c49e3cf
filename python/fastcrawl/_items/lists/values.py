"""Reads the fields of a record that are more than text: its prices, its picture, its date and its rating."""

import re
from collections.abc import Iterator
from decimal import Decimal

from fastcrawl._content.metadata import parse_date
from fastcrawl._items.currencies import Locale
from fastcrawl._items.lists import names
from fastcrawl._items.lists.fields import Piece
from fastcrawl._items.lists.outline import IMAGE, MAX_PRICE_CHARS, PRICE, Node
from fastcrawl._items.prices import Price, find_prices, parse_price, price_text

MAX_ICON_PIXELS = 32
MAX_DATE_CHARS = 60
MAX_PRICE_DEPTH = 6

_STRUCK_TAGS = frozenset({"del", "s", "strike"})
_STRUCK_WORDS = frozenset({
    "old", "was", "compare", "rrp", "msrp", "uvp", "strike", "strikethrough", "struck", "crossed", "through",
    "original", "before", "previous", "retail", "list",
})  # fmt: skip
_STRUCK_LEAD = re.compile(r"\b(?:was|rrp|msrp|uvp|statt|list|reg|orig\w*|antes|avant|compare at)\b[\w .:]{0,10}$", re.I)
_OTHER_AMOUNT_WORDS = frozenset({"save", "saving", "savings", "shipping", "delivery", "unit", "tax", "installment"})
_OTHER_AMOUNT_LEAD = re.compile(r"(?:\b(?:save|saving|over|shipping|delivery|sparen|tax|or \d+ \w+ of)\b\D{0,8}|^[-−+] ?)$", re.I)
_OTHER_AMOUNT_TAIL = re.compile(r" ?(?:off\b|shipping|delivery|postage|(?:/|per) ?(?:100 ?)?(?:kg|g|l|ml|oz|lb)\b)", re.I)
_IMAGE_ATTRIBUTES = (
    "data-src", "data-lazy-src", "data-original", "data-lazy", "data-echo", "src", "data-srcset", "srcset",
    "data-bg", "data-bgset", "data-background-image",
)  # fmt: skip
_PLACEHOLDER = re.compile(r"^data:|(?:^|/)(?:blank|spacer|pixel|transparent|loading|lazy|1x1)\w{0,8}\.(?:gif|png|svg)")
_DECORATION_WORDS = frozenset({"icon", "badge", "flag", "rating", "stars", "emoji", "smilies", "swatch", "sticker"})
_BACKGROUND = re.compile(r"url\(\s*['\"]?([^'\")]+)")
_RATING_ATTRIBUTES = ("data-rating", "data-score", "data-average-rating", "content", "aria-label", "title", "alt")
_RATING = re.compile(r"(?<![\d.,(])(10|\d(?:[.,]\d{1,2})?)(?![\d%]|\s*(?:review|rating|vote))", re.IGNORECASE)
_RATING_WORDS = {"one": 1.0, "two": 2.0, "three": 3.0, "four": 4.0, "five": 5.0}


def take_prices(pieces: list[Piece], locale: Locale) -> tuple[dict[str, Decimal | str], list[Piece]]:
    """Gives the price to pay with its currency and regular price, and the pieces that are left."""
    holders = dict.fromkeys(filter(None, (_price_holder(piece, locale) for piece in pieces)))
    paid: list[Price] = []
    struck: list[Price] = []
    for holder in holders:
        for price, is_struck in _prices_in(holder, locale):
            (struck if is_struck else paid).append(price)
    rest = [piece for piece in pieces if piece.name != names.PRICE and not _is_in_any(piece.node, holders)]
    prices = [price for price in paid if price.amount] or paid or struck
    if not prices:
        shown = [piece for piece in pieces if piece.name == names.PRICE]
        return {}, rest + [Piece("price_text", piece.node, piece.text, piece.line) for piece in shown]
    prices = [price for price in prices if price.currency == prices[0].currency]
    price = min(prices[:2], key=lambda each: each.amount)
    fields: dict[str, Decimal | str] = {"price": price.amount}
    regular = max((each.amount for each in struck or prices[:2]), default=price.amount)
    if regular > price.amount:
        fields["regular_price"] = regular
    if price.currency:
        fields["currency"] = price.currency
    return fields, rest


def _is_in_any(node: Node, holders: dict[Node, None]) -> bool:
    return any(each in holders for each, _ in zip(node.ancestors(), range(MAX_PRICE_DEPTH), strict=False))


def _price_holder(piece: Piece, locale: Locale) -> Node | None:
    """Gives the smallest element that has a whole price, of which this piece is a part."""
    if len(piece.text.strip()) > MAX_PRICE_CHARS or not any(map(str.isdigit, piece.text)):
        return None
    node = piece.node
    is_named = piece.name == names.PRICE
    if not is_named and piece.name in names.KNOWN_FIELDS - {names.SUMMARY}:
        return None
    parent = node.parent
    while parent and parent.chars - node.chars <= 4 and parent.chars <= 16 and parent.tag not in ("tr", "li"):
        # The sign or the cents may have elements of their own.
        if parent.chars == node.chars and node.chars > 4 and node.tag in _STRUCK_TAGS:
            break
        node, parent = parent, parent.parent
    if is_named:
        return node
    text = price_text(node.dom) if node.chars <= MAX_PRICE_CHARS else piece.text
    return node if find_prices(text, locale) and (node.chars <= MAX_PRICE_CHARS or piece.name is None) else None


def _prices_in(holder: Node, locale: Locale) -> Iterator[tuple[Price, bool]]:
    """Yields an element's prices, each with whether it is an earlier one. A range gives its lower end."""
    around = [each for each, _ in zip(holder.ancestors(), range(3), strict=False) if each.chars <= 2 * holder.chars + 12]
    inner = holder
    while len(filled := [child for child in inner.children if child.chars]) == 1 and not inner.has_own_text:
        inner = filled[0]
        around.append(inner)
    if any(not _OTHER_AMOUNT_WORDS.isdisjoint(each.words - {"tax"} if "including" in each.words else each.words) for each in around):
        return
    is_struck = any(map(_is_struck, around))
    text = price_text(holder.dom)
    prices = find_prices(text, locale) or list(filter(None, [parse_price(text, locale)]))
    end = 0
    for price in prices:
        lead = text[end : price.start][-MAX_PRICE_CHARS:]
        is_upper_end = end > 0 and lead.strip() in ("-", "–", "—", "to", "~")
        end = price.end
        if not (is_upper_end or _OTHER_AMOUNT_LEAD.search(lead) or _OTHER_AMOUNT_TAIL.match(text, end)):
            yield price, is_struck or bool(_STRUCK_LEAD.search(lead))


def _is_struck(node: Node) -> bool:
    return node.tag in _STRUCK_TAGS or not _STRUCK_WORDS.isdisjoint(node.words - {"list"}) or "line-through" in node.get("style")


def find_image(elements: list[Node]) -> str | None:
    """Gives the address of a record's first picture that is no icon, also if a script was to load it."""
    for node in elements:
        if node.tag in ("img", "amp-img"):
            if not _is_decoration(node) and (source := _source(node)):
                return source
        elif node.marks & IMAGE and (match := _BACKGROUND.search(node.get("style"))):
            if not _PLACEHOLDER.search(match[1]):
                return match[1].strip()
        elif "data-bg" in node.attributes or "data-bgset" in node.attributes:
            return _source(node)
    return None


def _is_decoration(image: Node) -> bool:
    width = image.get("width")
    if width.isdecimal() and len(width) < 3 and 1 < int(width) <= MAX_ICON_PIXELS:
        return True
    return any(not _DECORATION_WORDS.isdisjoint(each.words) for each in (image, image.parent) if each)


def _source(image: Node) -> str | None:
    for attribute in _IMAGE_ATTRIBUTES:
        value = image.get(attribute)
        if value and attribute.endswith("set"):
            value = value.split()[0].rstrip(",")
        if value and not _PLACEHOLDER.search(value) and "{width}" not in value:
            return value
    return None


def take_dates(pieces: list[Piece], is_month_first: bool) -> tuple[dict[str, str], list[Piece]]:
    """Gives `date` and `updated` in ISO 8601, and the pieces that are left."""
    dates: dict[str, str] = {}
    rest = []
    for piece in pieces:
        if piece.name in (names.DATE, names.UPDATED):
            found = (parse_date(text, is_month_first=is_month_first) for text in _date_texts(piece))
            if date := next(filter(None, found), None):
                dates.setdefault(piece.name, date)
        elif piece.name in (None, names.SUMMARY) and piece.node.chars <= MAX_DATE_CHARS or piece.name is None and len(piece.text.strip()) <= MAX_DATE_CHARS:
            if names.DATE not in dates and (date := parse_date(piece.text.strip(), is_month_first=is_month_first)):
                dates[names.DATE] = date
                if len(piece.text.strip()) <= 20:
                    continue
        rest.append(piece)
    for piece in rest:
        if piece.name in (names.DATE, names.UPDATED) and piece.name not in dates:
            piece.name = f"{piece.name}_text"
    return dates, [piece for piece in rest if piece.name not in dates]


def _date_texts(piece: Piece) -> Iterator[str]:
    around = [each for each, _ in zip(piece.node.ancestors(), range(2), strict=False)]
    for node in around:
        for attribute in ("datetime", "content", "title", "data-date"):
            if value := node.get(attribute):
                yield value[:MAX_DATE_CHARS]
    yield piece.text.strip()[:200]
    yield from (node.text() for node in around if node.chars <= MAX_DATE_CHARS)


def find_rating(elements: list[Node], nodes: list[Node]) -> float | None:
    """Gives the number of stars, which may be in an attribute, in the text or in a class."""
    for node in elements[1:]:
        if node.words and node.chars <= MAX_DATE_CHARS and names.name_of(node) == names.RATING:
            inner = nodes[node.order : node.end + 1][:10]
            texts = [each.get(attribute) for each in inner for attribute in _RATING_ATTRIBUTES]
            for text in (*texts, node.text()):
                if match := _RATING.search(text[:MAX_DATE_CHARS]):
                    return float(match[1].replace(",", "."))
            if words := node.words & _RATING_WORDS.keys():
                return _RATING_WORDS[min(words)]
    return None
