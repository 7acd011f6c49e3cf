"""Divides a record's text among named fields. Names follow from the markup, so a value never moves."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from fastcrawl._content.visible_text import BLOCK_TAGS
from fastcrawl._items.lists import names
from fastcrawl._items.lists.controls import is_control
from fastcrawl._items.lists.outline import BLOCK, Node
from fastcrawl._items.lists.records import Record

MAX_LABELLED_CHARS = 80
"""In a longer text, what comes before a colon is part of a sentence."""

_LABEL = re.compile(r"\s*+(?!Re:|Note:)([^\W\d][\w.#'/-]{0,30}(?: [\w.#'/-]{1,30}){0,2}) ?[:：](?:\s+|$)")
_LINKED_FIELDS = (names.AUTHOR, names.CATEGORY, names.TAGS)
_WHOLE_FIELDS = (names.PRICE, names.RATING, names.DATE)
"""The parts of these fields get no names of their own, except for those of other common fields."""
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2063\ufeff"))
_SEPARATORS = " ,|·•»–—:/"
_EMPTY_PUNCTUATION = re.compile(r"(?<!\S)[|·•»()\[\]]{1,2}(?: [|·•»()\[\]]{1,2})+(?!\S)")


@dataclass(slots=True)
class Piece:
    """A run of text that belongs to one field."""

    name: str | None
    node: Node
    """The element that has the text."""
    text: str
    line: int
    """Pieces with the same number are in one block."""
    label: str = ""


class Parts(NamedTuple):
    """The elements of a record whose meaning is known before its text is read."""

    title: Node | None
    message: Node | None
    columns: dict[Node, str]
    """The names of a table's cells."""


class _Scope(NamedTuple):
    name: str | None = None
    is_fixed: bool = False
    """Whether inner elements and labels cannot give another name, as under a column's header."""
    is_phrase: bool = False
    """Whether this is a part of a sentence, which stays whole whatever classes its words have."""


@dataclass
class _Label:
    text: str
    name: str
    holder: Node
    """The element within which the label applies."""
    is_used: bool = False


class _Reader:
    """Reads the pieces of one record."""

    def __init__(self, record: Record, parts: Parts) -> None:
        self._record = record
        self._title, self._message, self._columns = parts
        self._line = 0
        self._label: _Label | None = None
        self._pieces: list[Piece] = []

    def read(self) -> list[Piece]:
        holder = self._record.first.parent or self._record.first
        # None stands for the end of a block.
        waiting: list[tuple[Node | str | None, Node, _Scope]]
        waiting = [(part, holder, _Scope()) for part in reversed(self._record.parts)]
        while waiting:
            part, parent, scope = waiting.pop()
            if isinstance(part, str):
                self._add_text(part, parent, scope)
            elif part is None or part is self._title:
                self._end_line()
            elif self._is_read(part, scope):
                if part.tag in BLOCK_TAGS:
                    self._end_line()
                    waiting.append((None, part, scope))
                inner = self._scope_of(part, scope)
                waiting += [(each, part, inner) for each in reversed(part.content)]
        return self._pieces

    def _holds_title(self, node: Node) -> bool:
        return self._title is not None and node.holds(self._title)

    def _is_read(self, node: Node, scope: _Scope) -> bool:
        if node is self._record.first or self._holds_title(node):
            return True
        if not node.chars:
            return node.tag == "br"
        if node.is_hidden:
            return False
        is_plain_text = not node.words and not node.href and node.tag != "button"
        return not is_control(node) or (is_plain_text and (scope.is_fixed or _is_in_sentence(node)))

    def _end_line(self) -> None:
        self._line += 1
        if self._label and self._label.is_used:
            self._label = None

    def _scope_of(self, node: Node, outer: _Scope) -> _Scope:
        if node is self._message:
            return _Scope(names.TEXT, is_fixed=True)
        if self._holds_title(node) or self._record.is_element(node):
            return _Scope()
        if outer.is_fixed or outer.is_phrase:
            return outer
        if node.is_profile_link and outer.name in (None, names.SUMMARY) and not node.is_in_sentence:
            return _Scope(names.AUTHOR)
        if outer.name == names.SUMMARY and _is_in_sentence(node):
            return outer._replace(is_phrase=True)
        if node in self._columns:
            return _Scope(self._columns[node], is_fixed=True)
        name = names.name_of(node)
        is_paragraph = node.tag in ("p", "dd") and name is None and outer.name is None
        if is_paragraph and self._title and not self._message:
            name = names.SUMMARY
        if name in (None, names.TITLE) or (outer.name in _WHOLE_FIELDS and name not in names.COMMON_FIELDS):
            return outer
        return _Scope(name)

    def _add_text(self, text: str, node: Node, scope: _Scope) -> None:
        text = text.translate(_INVISIBLE) if not text.isascii() else text
        if not text.strip():
            if self._pieces and not self._pieces[-1].text.endswith(" "):
                self._pieces[-1].text += " "
            return
        if self._label and (scope.is_fixed or not self._label.holder.holds(node)):
            self._label = None
        if not scope.is_fixed and not (text := self._without_label(text, node)):
            return
        is_too_long = scope.name in _LINKED_FIELDS and len(text.strip()) > MAX_LABELLED_CHARS
        piece = Piece(None if is_too_long else scope.name, node, text, self._line)
        if self._label:
            self._label.is_used = True
            piece.label = self._label.text
            if scope.name in (names.SUMMARY, names.AUTHOR) or scope.name not in names.COMMON_FIELDS:
                piece.name = self._label.name
        self._pieces.append(piece)

    def _without_label(self, text: str, node: Node) -> str:
        """Notes the label that a text begins with, as in "Publisher: Acme", and gives the rest."""
        if node.tag in ("dt", "th") and node is not self._record.first and not node.links:
            label, rest = text.strip(), ""
        elif (match := _LABEL.match(text)) and _line_around(node).chars <= MAX_LABELLED_CHARS:
            label, rest = match[1], text[match.end() :]
        else:
            return text
        name = names.name_of_label(label)
        is_text_of_link = rest and node.link and node.link is not self._record.first
        if name is None or name == names.TITLE or is_text_of_link:
            return text
        is_alone = not rest and node.chars <= len(text)
        self._label = _Label(label, name, node.parent if is_alone and node.parent else node)
        return rest


def read_pieces(record: Record, parts: Parts) -> list[Piece]:
    """Gives a record's text, without its title and its buttons."""
    return _Reader(record, parts).read()


def join_pieces(pieces: list[Piece], unnamed: str) -> dict[str, str]:
    """Gives the text of each field. All text that has no name goes into the field `unnamed`."""
    by_name: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        by_name[piece.name or unnamed].append(piece)
    texts = {name: _joined_links(name, each) or _joined(each) for name, each in by_name.items()}
    return {name: text for name, text in texts.items() if any(map(str.isalnum, text))}


def _joined_links(name: str, pieces: list[Piece]) -> str:
    """Gives the authors, categories or tags that are links, without words such as "Posted in" around them."""
    if name not in _LINKED_FIELDS:
        return ""
    linked = [piece for piece in pieces if piece.node.link and any(map(str.isalnum, piece.text))]
    by_link: dict[Node | None, list[Piece]] = defaultdict(list)
    for piece in linked:
        # The names on later lines are of those who have quoted, edited or liked a post.
        if name != names.AUTHOR or piece.line == linked[0].line:
            by_link[piece.node.link].append(piece)
    return ", ".join(dict.fromkeys(map(_joined, by_link.values())))


def _joined(pieces: list[Piece]) -> str:
    parts = [pieces[0].text]
    for before, piece in pairwise(pieces):
        # Two elements side by side are mostly set apart by a style sheet.
        is_one_run = before.line == piece.line and (
            before.node.holds(piece.node) or piece.node.holds(before.node)
        )
        parts.append(piece.text if is_one_run else f" {piece.text}")
    text = _EMPTY_PUNCTUATION.sub("", " ".join("".join(parts).split()))
    return text.replace("  ", " ").strip(_SEPARATORS)


def _is_in_sentence(node: Node) -> bool:
    parent = node.parent
    if parent is None or node.marks & BLOCK or not parent.has_own_text or "more" in node.words:
        return False
    return parent.chars > MAX_LABELLED_CHARS or names.name_of(node) not in names.COMMON_FIELDS


def _line_around(node: Node) -> Node:
    """Gives the paragraph that an inline element is in, unless the element is such as labels are."""
    parent = node.parent
    is_in_paragraph = parent is not None and parent.tag == "p" and node.tag not in BLOCK_TAGS
    return parent if parent and is_in_paragraph and node.tag not in ("b", "strong", "span") else node
