"""Turns the records of a list into items: dictionaries with the same name for the same field."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from fastcrawl._items.currencies import Locale
from fastcrawl._items.lists import names
from fastcrawl._items.lists.addresses import POST_ANCHOR, find_href
from fastcrawl._items.lists.columns import name_cells
from fastcrawl._items.lists.fields import MAX_LABELLED_CHARS, Parts, Piece, join_pieces, read_pieces
from fastcrawl._items.lists.outline import AUTHOR, DATE, Node
from fastcrawl._items.lists.posts import find_messages
from fastcrawl._items.lists.pricing import take_prices
from fastcrawl._items.lists.records import Record
from fastcrawl._items.lists.titles import find_titles, whole_title
from fastcrawl._items.lists.values import find_image, find_rating, take_dates
from fastcrawl._model.items import LEADING_FIELDS

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MIN_RECORDS_FOR_CONSTANT = 3
MIN_CONSTANT_SHARE = 0.9
MIN_POSTS_SHARE = 0.8
MAX_CONSTANT_CHARS = 40

_BY = re.compile(r"^(?:(?:posted|written|started) )?by\b:? ?", re.IGNORECASE)
_JOINING_WORDS = re.compile(
    r"\W*+(?:(?:posted|published|written|by|on|in|at|from|says)\b\W*+)++", re.IGNORECASE
)
_DIGIT = re.compile(r"\d")


def read_items(records: list[Record], nodes: list[Node], body: "Body", language: str) -> list[dict[str, Any]]:
    columns = name_cells(records)
    titles = find_titles(records, nodes, columns)
    hrefs = [
        find_href(each, each.elements(nodes), title) for each, title in zip(records, titles, strict=True)
    ]
    are_posts = not columns and _are_posts(records, hrefs)
    messages = find_messages(records, nodes) if are_posts else [None] * len(records)
    pieces = [
        read_pieces(record, Parts(title, message, columns))
        for record, title, message in zip(records, titles, messages, strict=True)
    ]
    constants = _constant_texts(pieces)
    unnamed = names.DETAILS if any(messages) else names.TEXT
    locale = Locale.of(body.url, language)
    items = []
    for record, title, href, own in zip(records, titles, hrefs, pieces, strict=True):
        prices, own = take_prices(own, locale)
        dates, own = take_dates(own, language)
        texts = join_pieces([piece for piece in own if not _is_constant(piece, constants)], unnamed)
        items.append(_item(record.elements(nodes), title, href, {**texts, **prices, **dates}))
    for name in ("url", "image"):
        having = [item for item in items if name in item]
        for item, url in zip(having, body.absolute([item[name] for item in having]), strict=True):
            item[name] = url
    return _without_copies([item for item in items if item])


def _are_posts(records: list[Record], hrefs: list[str | None]) -> bool:
    """Whether most records are whole messages, and not teasers for other pages."""
    posts = sum(
        bool(record.marks & (AUTHOR | DATE) and (href is None or POST_ANCHOR.search(href)))
        for record, href in zip(records, hrefs, strict=True)
    )
    return posts >= MIN_POSTS_SHARE * len(records)


def _item(
    elements: list[Node], title: Node | None, href: str | None, fields: dict[str, Any]
) -> dict[str, Any]:
    item = dict.fromkeys(LEADING_FIELDS) | fields | {"url": href, "image": find_image(elements, href)}
    if title:
        item[names.TITLE] = whole_title(title, elements) or None
    if names.AUTHOR in fields:
        item[names.AUTHOR] = _BY.sub("", fields[names.AUTHOR]) or None
    item[names.RATING] = find_rating(elements, fields.get(names.RATING, ""))
    if item[names.RATING] is None:
        item["rating_text"] = fields.get(names.RATING)
    return {name: value for name, value in item.items() if value is not None}


def _without_copies(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Drops the second copy that a carousel or a layout for phones has. Two entries of a log may be equal."""
    unique = {}
    for index, item in enumerate(items):
        may_be_copy = "url" in item and names.AUTHOR not in item
        unique[tuple(item.items()) if may_be_copy else index] = item
    return list(unique.values())


def _may_be_constant(piece: Piece) -> bool:
    """Whether a piece is a short text that either has no name, or is a link in an uncommon field."""
    if piece.name in names.COMMON_FIELDS or piece.name == names.TEXT or piece.label:
        return False
    if piece.name and not piece.node.href:
        return False
    return len(piece.text.strip()) <= MAX_CONSTANT_CHARS and not _DIGIT.search(piece.text)


def _constant_texts(pieces: list[list[Piece]]) -> set[str]:
    """Gives the words that nearly every record has, such as "history"."""
    if len(pieces) < MIN_RECORDS_FOR_CONSTANT:
        return set()
    counts: Counter[str] = Counter()
    for own in pieces:
        counts.update({piece.text.strip() for piece in own if _may_be_constant(piece)})
    least = MIN_CONSTANT_SHARE * len(pieces)
    return {text for text, count in counts.items() if count >= least and any(map(str.isalpha, text))}


def _is_constant(piece: Piece, constants: set[str]) -> bool:
    is_byline = piece.name in (None, names.SUMMARY) and piece.node.chars <= MAX_LABELLED_CHARS
    if is_byline and _JOINING_WORDS.fullmatch(piece.text):
        return True
    return piece.text.strip() in constants and _may_be_constant(piece)
