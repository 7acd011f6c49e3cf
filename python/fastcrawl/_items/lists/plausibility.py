"""Tells whether like elements may be the records of a list at all."""

from statistics import median

from fastcrawl._items.lists.outline import AUTHOR, DATE, HEADING, IMAGE, OWN_LINK, PRICE, TITLE_LINK, Node
from fastcrawl._items.lists.records import MAX_TEASER_CHARS, Record, have_mostly, header_above

MAX_TEASERS_OF_RECORD = 8
MIN_DEFINITION_CHARS = 50
MAX_CHARS_BEFORE_TITLE = 120

_PROSE_TAGS = frozenset({"p", "pre", "em", "strong", "b", "i", "code", "span", "font", "figure", "label"})


def are_records(records: list[Record]) -> bool:
    """Tells records from the paragraphs, bullets and sections of a text, and from the parts of a layout."""
    row = records[0].first.parent
    if records[0].first.tag == "td" and row and header_above(row):
        return False
    if len(records) == 1:
        return are_posts(records) or _is_lone_record(records[0])
    first = records[0].first
    if _is_property_row(first):
        return False
    is_run = len(records[0].parts) > 1
    if are_posts(records) or (have_mostly(records, TITLE_LINK) and not is_run):
        return True
    is_short = median(record.chars for record in records) <= MAX_TEASER_CHARS
    if have_mostly(records, OWN_LINK):
        return is_short or have_mostly(records, DATE)
    if first.tag == "dt" and is_run:
        return median(record.chars for record in records) >= MIN_DEFINITION_CHARS
    if first.tag in _PROSE_TAGS or not all(_has_several_fields(record.first) for record in records[:3]):
        return False
    if have_mostly(records, AUTHOR) or have_mostly(records, DATE):
        return True
    is_section = records[0].marks & HEADING and not records[0].marks & (IMAGE | PRICE) and first.tag != "tr"
    return (
        is_short
        and not is_section
        and (first.tag == "tr" or bool(first.classes) or have_mostly(records, PRICE))
    )


def _is_property_row(row: Node) -> bool:
    """Whether a row is a label with a value, as in the table of one product's properties."""
    if row.tag != "tr" or not row.children or header_above(row):
        return False
    label = row.children[0]
    if label.tag == "th" and not label.links and not label.marks & DATE:
        return any(map(str.isalpha, label.text()))
    return len(row.children) == 2 and not row.links


def _is_lone_record(record: Record) -> bool:
    """Whether an element with no others like it may be all that is left of a list on its last page."""
    first = record.first
    if not record.marks & OWN_LINK or first.teasers > MAX_TEASERS_OF_RECORD:
        return False
    if first.tag == "tr" and header_above(first):
        return True
    is_short = record.chars <= MAX_TEASER_CHARS
    if first.tag in ("li", "dt") and first.parent and len(first.parent.children) <= len(record.parts):
        return is_short
    if record.marks & TITLE_LINK:
        return is_short or _begins_with_title_link(first)
    return is_short and have_mostly([record], PRICE | IMAGE)


def _begins_with_title_link(node: Node) -> bool:
    start = node.offset
    while not node.is_heading:
        inner = next((child for child in node.children if child.marks & HEADING), None)
        if inner is None:
            return False
        node = inner
    return bool(node.marks & TITLE_LINK) and node.offset - start <= MAX_CHARS_BEFORE_TITLE


def are_posts(records: list[Record]) -> bool:
    is_last_post = records[0].is_named_as_post and not records[0].marks & TITLE_LINK
    return (len(records) > 1 or is_last_post) and have_mostly(records, AUTHOR | DATE)


def _has_several_fields(node: Node) -> bool:
    while True:
        filled = [child for child in node.children if child.chars]
        if len(filled) != 1 or node.has_own_text:
            break
        node = filled[0]
    if node.has_own_text:
        return any(child.classes or child.tag in ("cite", "footer", "time") for child in filled)
    return len({(child.tag, child.classes) for child in filled}) > 1 or (node.tag == "tr" and len(filled) > 1)
