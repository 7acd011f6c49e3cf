"""Finds the message in each post of a thread, to keep it whole and apart from its writer's details."""

import re
from collections import Counter

from fastcrawl._content.visible_text import BLOCK_TAGS
from fastcrawl._items.lists import names
from fastcrawl._items.lists.outline import AUTHOR, BLOCK, DATE, Node
from fastcrawl._items.lists.records import Record

MAX_CLASS_CHARS = 100
MAX_POSTS_READ = 50

_MESSAGE_CLASS = re.compile(
    r"(?:post|message|comment|reply|review|usertext|comm)[-_]{0,2}(?:body|content|text|msg|message)\b"
    r"|^(?:content|message|post|text|cooked|bbwrapper)$",
    re.IGNORECASE,
)
_MESSAGE_ITEMPROPS = ("text", "articleBody", "commentText", "reviewBody")
_PARAGRAPH_TAGS = frozenset({"p", "pre", "ul", "ol"})
_NAMED_BONUS = 200
"""An element that is named as a message counts as if it had so much more text."""


def find_messages(records: list[Record], nodes: list[Node]) -> list[Node | None]:
    """Gives each post's element in the place that holds the most running text over all posts."""
    weights = [_weights(record, nodes) for record in records]
    totals: Counter[object] = Counter()
    for each in weights[:MAX_POSTS_READ]:
        totals.update({place: weight for place, (_, weight) in each.items()})
    if not totals:
        return [None] * len(records)
    [(best, _)] = totals.most_common(1)
    return [each[best][0] if best in each else None for each in weights]


def _weights(record: Record, nodes: list[Node]) -> dict[object, tuple[Node, int]]:
    """Gives the first element of each kind that may be the message, with the length of its running text."""
    found: dict[object, tuple[Node, int]] = {}
    for node in record.elements(nodes):
        if not node.chars or node.is_hidden or record.is_element(node):
            continue
        is_named = _is_named_as_message(node)
        if not (is_named or node.tag in BLOCK_TAGS) or names.name_of(node) in (names.AUTHOR, "signature"):
            continue
        apart = (child for child in node.children if _stands_apart(child))
        weight = node.chars - sum(child.chars for child in apart)
        if weight and node.tag == "p" and not node.classes:
            continue
        place = (node.tag, node.classes, node.parent.tag if node.parent else None)
        weight += _NAMED_BONUS if is_named and weight else 0
        if weight > found.get(place, (node, 0))[1]:
            found[place] = (node, weight)
    return found


def _stands_apart(child: Node) -> bool:
    """Whether an element is more than a paragraph or a phrase of its parent's text."""
    if child.tag in _PARAGRAPH_TAGS or not child.marks & BLOCK:
        return bool(child.classes and child.marks & (AUTHOR | DATE))
    return True


def _is_named_as_message(node: Node) -> bool:
    if node.get("itemprop") in _MESSAGE_ITEMPROPS:
        return True
    return any(_MESSAGE_CLASS.search(name[:MAX_CLASS_CHARS]) for name in node.classes)
