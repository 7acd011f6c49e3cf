"""Turns the records of a list into items: dictionaries with the same name for the same field."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from fastcrawl._items.currencies import Locale
from fastcrawl._items.lists import names
from fastcrawl._items.lists.columns import name_cells
from fastcrawl._items.lists.fields import Parts, Piece, join_pieces, read_pieces
from fastcrawl._items.lists.groups import Record
from fastcrawl._items.lists.outline import AUTHOR, DATE, Node
from fastcrawl._items.lists.posts import POST_ANCHOR, find_messages
from fastcrawl._items.lists.pricing import take_prices
from fastcrawl._items.lists.titles import Heading, find_headings
from fastcrawl._items.lists.values import find_image, find_rating, take_dates
from fastcrawl._model.items import LEADING_FIELDS

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MIN_RECORDS_FOR_CONSTANT = 3
MAX_CONSTANT_CHARS = 40

_BY = re.compile(r"^(?:(?:posted|written|started) )?by\b:? ?", re.IGNORECASE)
_JOINING_WORDS = re.compile(r"\W*+(?:(?:posted|published|written|by|on|in|at|from|says)\b\W*+)+", re.IGNORECASE)
_DIGIT = re.compile(r"\d")


def read_items(records: list[Record], nodes: list[Node], body: "Body", language: str) -> list[dict[str, Any]]:
    headings = find_headings(records, nodes)
    columns = name_cells(records)
    are_posts = not columns and _are_posts(records, headings)
    messages = find_messages(records, nodes) if are_posts else [None] * len(records)
    pieces = [
        read_pieces(record, Parts(heading.node, message, columns))
        for record, heading, message in zip(records, headings, messages, strict=True)
    ]
    constants = _constant_texts(pieces)
    locale = Locale.of(body.url, language)
    is_month_first = language.lower().replace("_", "-") in ("", "en", "en-us")
    items = []
    for record, heading, own in zip(records, headings, pieces, strict=True):
        prices, own = take_prices(own, locale)
        dates, own = take_dates(own, is_month_first)
        own = [piece for piece in own if not _is_constant(piece, constants)]
        texts = join_pieces(own, names.DETAILS if any(messages) else names.TEXT)
        items.append(_item(heading, record.elements(nodes), {**texts, **prices, **dates}))
    for name in ("url", "image"):
        having = [item for item in items if name in item]
        for item, url in zip(having, body.absolute([item[name] for item in having]), strict=True):
            item[name] = url
    return [item for item in items if item]


def _are_posts(records: list[Record], headings: list[Heading]) -> bool:
    """Whether the records are whole messages, and not teasers for other pages."""
    pairs = zip(records, headings, strict=True)
    return len(records) < 2 * sum(
        bool(record.marks & (AUTHOR | DATE) and (not heading.href or POST_ANCHOR.search(heading.href)))
        for record, heading in pairs
    )


def _item(heading: Heading, elements: list[Node], fields: dict[str, Any]) -> dict[str, Any]:
    if names.AUTHOR in fields:
        fields[names.AUTHOR] = _BY.sub("", fields[names.AUTHOR]) or None
    rating = find_rating(elements)
    if rating is None and names.RATING in fields:
        fields["rating_text"] = fields[names.RATING]
    fields |= {
        names.TITLE: heading.text or fields.get(names.TITLE),
        names.RATING: rating,
        "url": heading.href,
        "image": find_image(elements, heading.href),
    }
    ordered = dict.fromkeys(LEADING_FIELDS) | fields
    return {name: value for name, value in ordered.items() if value is not None}


def _may_be_constant(piece: Piece) -> bool:
    """Whether a piece is a short text that either has no name, or is a link that is in no common field."""
    if piece.name in (*names.COMMON_FIELDS, names.TEXT) or (piece.name and (piece.label or not piece.node.href)):
        return False
    return len(piece.text.strip()) <= MAX_CONSTANT_CHARS and not _DIGIT.search(piece.text)


def _constant_texts(pieces: list[list[Piece]]) -> set[str]:
    """Gives the texts that every record has, such as "history"."""
    if len(pieces) < MIN_RECORDS_FOR_CONSTANT:
        return set()
    counts = Counter(text for own in pieces for text in {each.text.strip() for each in own if _may_be_constant(each)})
    return {text for text, count in counts.items() if count == len(pieces) and any(map(str.isalpha, text))}


def _is_constant(piece: Piece, constants: set[str]) -> bool:
    if piece.name in (None, names.SUMMARY) and piece.node.chars <= 2 * MAX_CONSTANT_CHARS and _JOINING_WORDS.fullmatch(piece.text):
        return True
    return piece.text.strip() in constants and _may_be_constant(piece)
