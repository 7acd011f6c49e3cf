"""A record of a list as a part of its page, and what tells records from other parts."""

from fastcrawl._items.lists.outline import Node

MAX_TEASER_CHARS = 600
"""A tile of a shop, or a title with its summary, has no more text than this."""
MIN_MARKED_SHARE = 0.7
MAX_TOP_ROWS = 3

ITEM_TAGS = frozenset({"li", "article", "tr", "dt"})
_AD_CLASSES = frozenset({"ad", "ads", "advert", "advertisement", "adsbygoogle", "ad-slot", "ad-container"})


class Record:
    """One element, or a run of siblings such as a `dt` with its `dd`."""

    __slots__ = ("chars", "first", "last", "link_chars", "links", "marks", "parts")

    def __init__(self, first: Node, rest: list[Node | str] | None = None) -> None:
        self.first = self.last = first
        self.parts: list[Node | str] = [first, *(rest or ())]
        self.chars, self.link_chars = first.chars, first.link_chars
        self.links, self.marks = first.links, first.marks
        for part in rest or ():
            if isinstance(part, str):
                self.chars += len(part.strip())
            else:
                self.last = part
                self.chars += part.chars
                self.link_chars += part.link_chars
                self.links += part.links
                self.marks |= part.marks

    @property
    def is_named_as_post(self) -> bool:
        return any(word.endswith(("post", "message", "comment")) for word in self.first.words)

    def is_element(self, node: Node) -> bool:
        """Whether the record is just this element, whose classes then name the record and no field."""
        return node is self.first and len(self.parts) == 1

    def holds(self, node: Node) -> bool:
        return self.first.order <= node.order <= self.last.end

    def elements(self, nodes: list[Node]) -> list[Node]:
        """Gives all elements of the record, out of those of its page."""
        return nodes[self.first.order : self.last.end + 1]


def have_mostly(records: list[Record], marks: int) -> bool:
    """Whether most of the records have all of these marks."""
    return sum(record.marks & marks == marks for record in records) >= MIN_MARKED_SHARE * len(records)


def is_ad(node: Node) -> bool:
    return not _AD_CLASSES.isdisjoint(node.classes)


def header_above(row: Node) -> Node | None:
    """Gives the row with the names of the columns, if it is at the top of this row's table."""
    section = row.parent
    if section is None or section.parent is None:
        return None
    sections = (*section.parent.children[:MAX_TOP_ROWS], section)
    rows = [each for part in sections for each in part.children[:MAX_TOP_ROWS] if each.order < row.order]
    return next(filter(is_header_row, reversed(rows)), None)


def is_header_row(node: Node) -> bool:
    if node.tag != "tr" or len(node.children) < 2 or not node.chars:
        return False
    is_in_head = node.parent is not None and node.parent.tag == "thead"
    return is_in_head or all(cell.tag == "th" or not cell.chars for cell in node.children)
