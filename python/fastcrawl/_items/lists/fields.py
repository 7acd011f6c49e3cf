"""Divides a record's text among named fields. A name follows from the markup, so no value takes another's place."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from fastcrawl._content.visible_text import BLOCK_TAGS
from fastcrawl._items.lists import names
from fastcrawl._items.lists.controls import is_control
from fastcrawl._items.lists.groups import Record
from fastcrawl._items.lists.outline import BLOCK, Node

MAX_LABELLED_CHARS = 80
"""In a longer text, what comes before a colon is part of a sentence."""

_LABEL = re.compile(r"\s*([^\W\d][\w.#'/-]*(?: [\w.#'/-]+){0,2}) ?[:：](?:\s+|$)")
_PROSE_FIELDS = (names.SUMMARY, names.TEXT)
_LINKED_FIELDS = ("author", "category", "tags")


@dataclass(slots=True)
class Piece:
    """A run of text that belongs to one field."""

    name: str | None
    node: Node
    """The element that has the text."""
    text: str
    line: int
    """Pieces with the same number are in one block."""


class _Scope(NamedTuple):
    name: str | None = None
    is_fixed: bool = False
    """Whether inner elements cannot give another name, as under a column's header."""


class _Reader:
    """Reads the pieces of one record."""

    def __init__(self, record: Record, title: Node | None, columns: dict[Node, str]) -> None:
        self._record, self._title, self._columns = record, title, columns
        self._line = 0
        self._label: str | None = None
        self._label_holder = record.first
        """The element within which the latest label applies."""
        self._is_label_used = False
        self.pieces: list[Piece] = []

    def read(self) -> list[Piece]:
        holder = self._record.first.parent or self._record.first
        waiting: list[tuple[Node | str | None, Node, _Scope]]
        waiting = [(part, holder, _Scope()) for part in reversed(self._record.parts)]
        while waiting:
            part, parent, scope = waiting.pop()
            if part is None:
                self._end_line()
            elif isinstance(part, str):
                self._add_text(part, parent, scope)
            elif part is self._title:
                self._label = None
                self._end_line()
            elif self._is_read(part):
                if part.tag in BLOCK_TAGS:
                    self._end_line()
                    waiting.append((None, part, scope))
                inner = self._scope_of(part, scope)
                waiting += [(each, part, inner) for each in reversed(part.content)]
        return self.pieces

    def _is_read(self, node: Node) -> bool:
        if node is self._record.first or (self._title and node.holds(self._title)):
            return True
        if not node.chars:
            return node.tag == "br"
        return not node.is_hidden and not (is_control(node) and not _is_in_running_text(node))

    def _end_line(self) -> None:
        self._line += 1
        if self._is_label_used:
            self._label = None

    def _scope_of(self, node: Node, outer: _Scope) -> _Scope:
        if node in self._columns:
            name = self._columns[node]
            holds_title = self._title is not None and node.holds(self._title)
            return _Scope() if holds_title else _Scope(name, is_fixed=not name.startswith("column_"))
        if outer.is_fixed or (node is self._record.first and len(self._record.parts) == 1):
            return outer
        if outer.name in _PROSE_FIELDS and _is_in_running_text(node):
            return outer
        name = names.name_of(node)
        if self._title and node.holds(self._title):
            return _Scope()
        if name == names.TITLE:
            name = None
        if name is None and outer.name is None and node.tag in ("p", "dd") and self._title:
            name = names.SUMMARY
        if outer.name in (names.PRICE, names.RATING, names.DATE) and name not in names.KNOWN_FIELDS:
            return outer
        return _Scope(name) if name else outer

    def _add_text(self, text: str, node: Node, scope: _Scope) -> None:
        if text.isspace():
            if self.pieces:
                self.pieces[-1].text += " "
            return
        if self._label and not self._label_holder.holds(node):
            self._label = None
        if not scope.is_fixed:
            text = self._without_label(text, node)
            if not text:
                return
        name = scope.name
        if self._label:
            self._is_label_used = True
            if name is None or name in _PROSE_FIELDS or name not in names.KNOWN_FIELDS:
                name = self._label
        self.pieces.append(Piece(name, node, text, self._line))

    def _without_label(self, text: str, node: Node) -> str:
        """Notes the label that a text begins with, as in "Publisher: Acme", and gives the rest."""
        if node.tag in ("dt", "th") and node is not self._record.first and not node.links:
            label, rest = text, ""
        elif (match := _LABEL.match(text)) and _line_around(node).chars <= MAX_LABELLED_CHARS:
            label, rest = match[1], text[match.end() :]
            if rest and node.link:
                return text
        else:
            return text
        self._label, self._is_label_used = names.name_of_label(label.strip()), False
        if self._label is None:
            return text
        is_alone = not rest and node.chars <= len(text) and node.parent is not None
        self._label_holder = node.parent if is_alone and node.parent else node
        return rest


def read_pieces(record: Record, title: Node | None, columns: dict[Node, str]) -> list[Piece]:
    """Gives a record's text without its title and its buttons. `columns` names the cells of a table."""
    return _Reader(record, title, columns).read()


def join_pieces(pieces: list[Piece]) -> dict[str, str]:
    """Gives the text of each field. All text that has no name is in the field `text`."""
    by_name: dict[str, list[Piece]] = defaultdict(list)
    for piece in pieces:
        by_name[piece.name or names.TEXT].append(piece)
    texts = {name: _joined(name, each) for name, each in by_name.items()}
    return {name: text for name, text in texts.items() if any(map(str.isalnum, text))}


def _joined(name: str, pieces: list[Piece]) -> str:
    if name in _LINKED_FIELDS and any(piece.node.link and piece.node.link.chars < 100 for piece in pieces):
        # The words around the links are such as "Posted in".
        links = dict.fromkeys(piece.node.link for piece in pieces if piece.node.link)
        texts = ("".join(piece.text for piece in pieces if piece.node.link is link) for link in links)
        return ", ".join(dict.fromkeys(" ".join(text.split()) for text in texts))
    parts = [pieces[0].text]
    for before, piece in zip(pieces, pieces[1:], strict=False):
        is_apart = before.line != piece.line or not (before.node.has_own_text and _touches(before, piece))
        parts.append(f" {piece.text}" if is_apart else piece.text)
    return " ".join("".join(parts).split()).strip(" ,|·•–—-:")


def _touches(before: Piece, piece: Piece) -> bool:
    """Whether two pieces are parts of a sentence, and not two elements that a style sheet sets apart."""
    return before.node.holds(piece.node) or piece.node.holds(before.node)


def _is_in_running_text(node: Node) -> bool:
    parent = node.parent
    if parent is None or node.marks & BLOCK or not parent.has_own_text:
        return False
    return parent.chars > MAX_LABELLED_CHARS and "more" not in node.words


def _line_around(node: Node) -> Node:
    """Gives the paragraph that an inline element is in, or else the element."""
    parent = node.parent
    is_in_paragraph = parent is not None and parent.tag == "p" and node.tag not in BLOCK_TAGS
    return parent if parent and is_in_paragraph and node.tag not in ("b", "strong", "span") else node
