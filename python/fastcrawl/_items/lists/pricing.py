"""Chooses the price to pay among the amounts that a record shows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from fastcrawl._items.currencies import Locale
from fastcrawl._items.lists import names
from fastcrawl._items.lists.fields import Piece
from fastcrawl._items.lists.outline import BLOCK, MAX_PRICE_CHARS, PRICE, Node
from fastcrawl._items.lists.records import MAX_TEASER_CHARS
from fastcrawl._items.prices import RANGE, Price, find_prices, parse_price, price_text
from fastcrawl._items.products.shown import words

MAX_LEVELS = 4
"""The parts of one price, and the classes that describe it, are within so many levels of elements."""
MAX_SIGN_OR_CENTS_CHARS = 4
MAX_LEAD_CHARS = 30
MAX_AMOUNTS = 12

_STRUCK_TAGS = frozenset({"del", "s", "strike"})
_FORMER_WORDS = frozenset({
    "old", "was", "compare", "rrp", "msrp", "uvp", "strike", "strikethrough", "struck", "crossed", "through",
    "original", "before", "previous", "retail",
})  # fmt: skip
_OTHER_WORDS = frozenset({"save", "saving", "savings", "shipping", "ship", "delivery", "unit", "installment"})
_DIGIT = re.compile(r"\d")
_BARE_NUMBER = re.compile(r"\D{0,12}\d[\d.,' ]{0,14}[^\d%]{0,6}")


class _Role(Enum):
    PAID = auto()
    FORMER = auto()
    RATE = auto()
    """An amount for a period or a unit, or one before tax. It is the price only if there is no other."""
    OTHER = auto()


class _Amount(NamedTuple):
    price: Price
    role: _Role


def take_prices(pieces: list[Piece], locale: Locale) -> tuple[dict[str, Decimal | str], list[Piece]]:
    """Gives the fields `price`, `regular_price` and `currency`, and the pieces that are no part of them."""
    amounts: list[_Amount] = []
    holders: list[Node] = []
    for index, piece in enumerate(pieces):
        holder = _holder(piece, locale) if len(holders) < MAX_AMOUNTS else None
        if holder and holder not in holders:
            holders.append(holder)
            amounts += _amounts_in(holder, piece.label or _lead(pieces, index), locale)
    fields = _choose(amounts)
    if not fields:
        return {}, [replace(each, name="price_text") if each.name == names.PRICE else each for each in pieces]
    return fields, [piece for piece in pieces if not _is_part_of_price(piece, holders)]


def _is_part_of_price(piece: Piece, holders: list[Node]) -> bool:
    if piece.name == names.PRICE:
        return True
    return any(holder.holds(piece.node) and holder.chars <= MAX_PRICE_CHARS for holder in holders)


def _choose(amounts: list[_Amount]) -> dict[str, Decimal | str]:
    by_role = {role: [each.price for each in amounts if each.role is role] for role in _Role}
    # An element's text includes that of a struck element in it, so an amount may have been read twice.
    unpaid = {each.price.amount for each in amounts if each.role is not _Role.PAID}
    paid = [price for price in by_role[_Role.PAID] if price.amount not in unpaid] or by_role[_Role.PAID]
    prices = [price for price in paid if price.amount] or paid or by_role[_Role.RATE] or by_role[_Role.FORMER]
    if not prices:
        return {}
    prices = [price for price in prices if price.currency] or prices
    rivals = [price for price in prices if price.currency == prices[0].currency][:2]
    price = min(rivals, key=lambda each: each.amount)
    fields: dict[str, Decimal | str] = {"price": price.amount}
    regular = max(each.amount for each in by_role[_Role.FORMER] or rivals)
    if regular > price.amount:
        fields["regular_price"] = regular
    if price.currency:
        fields["currency"] = price.currency
    return fields


def _holder(piece: Piece, locale: Locale) -> Node | None:
    """Gives the smallest element with the whole of a price of which this piece has digits."""
    if len(piece.text.strip()) > MAX_PRICE_CHARS or not _DIGIT.search(piece.text):
        return None
    is_named = piece.name == names.PRICE
    if not is_named and piece.name in (*names.COMMON_FIELDS, names.TEXT) and piece.name != names.SUMMARY:
        return None
    node = piece.node
    if node.chars > MAX_PRICE_CHARS:
        # A price may be a line of its own in a cell that has the whole record.
        is_own_line = piece.name != names.SUMMARY and node.chars <= MAX_TEASER_CHARS and node.children
        return node if (is_named or is_own_line) and find_prices(piece.text, locale) else None
    whole = _with_sign_and_cents(node)
    for each in islice(whole.ancestors(), MAX_LEVELS if is_named else 1):
        amounts = _amount_texts(each, locale) if each.chars <= MAX_PRICE_CHARS else ""
        if amounts and (each is whole or piece.text.strip(" .,") in amounts):
            return each
    return whole if is_named and _BARE_NUMBER.fullmatch(price_text(whole.dom)) else None


def _amount_texts(node: Node, locale: Locale) -> str:
    text = price_text(node.dom)
    return " ".join(text[price.start : price.end] for price in find_prices(text, locale))


def _with_sign_and_cents(node: Node) -> Node:
    """Gives the element around some digits that adds only a currency's sign or the cents, or both."""
    whole = node
    for outer in islice(node.ancestors(), 1, MAX_LEVELS):
        missing_parts = 2 if whole.chars <= MAX_SIGN_OR_CENTS_CHARS else 1
        if outer.tag == "tr" or outer.chars - whole.chars > missing_parts * MAX_SIGN_OR_CENTS_CHARS:
            break
        if outer.chars > whole.chars:
            whole = outer
    return whole


def _lead(pieces: list[Piece], index: int) -> str:
    """Gives the words before a piece on its line, such as "You save"."""
    before = pieces[index - 1]
    is_lead = index > 0 and before.line == pieces[index].line and not _DIGIT.search(before.text)
    return before.text if is_lead and len(before.text.strip()) <= MAX_LEAD_CHARS else ""


def _amounts_in(holder: Node, lead: str, locale: Locale) -> Iterator[_Amount]:
    """Yields an element's amounts with their roles. A range gives only its lower end."""
    text = price_text(holder.dom)
    prices = find_prices(text, locale) or list(filter(None, [parse_price(text, locale)]))
    marked = _role_in_markup(holder)
    end = 0
    for price in prices[:MAX_AMOUNTS]:
        before = text[end : price.start] if end else f"{lead} {text[: price.start]}"
        is_upper_end = bool(end and RANGE.fullmatch(before))
        end = price.end
        after = text[end : end + MAX_LEAD_CHARS] or _text_after(holder)
        if not is_upper_end:
            yield _Amount(price, marked or _role_in_words(before[-MAX_LEAD_CHARS:].lower(), after.lower()))


def _text_after(node: Node) -> str:
    """Gives the words after an element that belong to its amount, such as "off" or "/ month"."""
    following = node.parent.content[node.position + 1 : node.position + 3] if node.parent else []
    part = next((each for each in following if each != " "), "")
    if isinstance(part, str):
        return part.strip()[:MAX_LEAD_CHARS]
    if part.is_hidden or part.chars > MAX_LEAD_CHARS or part.marks & BLOCK:
        return ""
    # Words in an element of their own may be the label of the next amount.
    is_last = node.parent is not None and part is node.parent.children[-1] and not part.marks & PRICE
    text = part.text()
    return text if is_last or text.startswith("/") else ""


def _role_in_markup(holder: Node) -> _Role | None:
    """Reads the tags and classes of the elements that hold this amount and no other."""
    inner = holder
    while len(filled := [child for child in inner.children if child.chars]) == 1 and not inner.has_own_text:
        inner = filled[0]
    for node in inner.ancestors():
        has_more = node.teasers > 1 or node.links or node.chars > holder.chars + MAX_LEAD_CHARS
        if has_more and not holder.holds(node):
            break
        if not _OTHER_WORDS.isdisjoint(node.words):
            return _Role.OTHER
        is_struck = node.tag in _STRUCK_TAGS or "line-through" in node.get("style")
        if is_struck or not _FORMER_WORDS.isdisjoint(node.words):
            return _Role.FORMER
        if "subscription" in node.words:
            return _Role.RATE
    return None


def _role_in_words(before: str, after: str) -> _Role:
    if not words.NOW.search(before):
        is_other = any(each.search(before) for each in (words.SAVING, words.OTHER_BEFORE, words.COUNT_BEFORE))
        if is_other or (words.SHIPPING.search(before) and not words.FREE_OR_INCLUDED.search(before)):
            return _Role.OTHER
        if words.FORMER.search(before):
            return _Role.FORMER
    if words.OTHER_AFTER.match(after) or before.strip() in ("-", "−", "+"):
        return _Role.OTHER
    is_rate = words.PER_PERIOD.match(after) or words.PER_UNIT.match(after) or words.UNIT_BEFORE.search(before)
    if is_rate or words.BEFORE_TAX.search(before):
        return _Role.RATE
    return _Role.PAID
