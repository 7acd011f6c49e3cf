"""Finds the groups of like elements on a page, each of which may be a list."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from fastcrawl._items.lists.outline import IMAGE, TITLE_LINK, Node
from fastcrawl._items.lists.records import ITEM_TAGS, Record, is_ad, is_header_row
from fastcrawl._items.lists.regions import Regions
from fastcrawl._items.lists.runs import runs_led_by

MAX_OPEN_GROUPS = 12
"""An element is compared with only so many groups, so that unlike siblings take linear time."""
MIN_LIKENESS_OF_SAME_CLASS, MIN_LIKENESS_WITHOUT_CLASS, MIN_LIKENESS_OF_OTHER_CLASS = 0.3, 0.45, 0.7
MIN_LIKENESS_ELSEWHERE = 0.6
MAX_LINKS_OF_LINE = 4
MIN_TWIN_FEATURES = 4
"""A record with fewer kinds of element in it looks like too much else to be sought in other sections."""

_ITEM_WORDS = frozenset({"item", "product", "post", "hentry", "result", "card", "tile", "teaser", "entry"})
_Group = list[Node]
"""Like elements whose parents are alike too, so the cells of all rows of a grid are one group."""


def find_candidates(root: Node, regions: Regions) -> Iterator[list[Record]]:
    """Yields the records of each group that may be a list."""
    waiting = [[root]]
    while waiting:
        groups = _group_children(waiting.pop(), regions)
        waiting += groups
        group_of = {member: group for group in groups for member in group}
        for group in groups:
            first = group[0]
            # If no two members are siblings, each may be only a part of a larger record.
            is_repeated = any(one.parent is other.parent for one, other in pairwise(group))
            is_repeated = is_repeated and not _are_links_of_records(group)
            if is_repeated or first.tag in ITEM_TAGS or _is_lone_item(group):
                yield [Record(member) for member in group]
            may_lead = is_repeated or first.tag in ("dt", "tr") or first.marks & TITLE_LINK
            if may_lead and (len(groups) > 1 or first.href) and (runs := runs_led_by(group, group_of)):
                yield runs


def with_strays(records: list[Record], nodes: list[Node], regions: Regions) -> list[Record]:
    """Adds what grouping has missed: siblings that lack many fields, and the records of other sections."""
    if any(len(record.parts) > 1 for record in records):
        return records
    members = {record.first for record in records}
    pattern = _Pattern([record.first for record in records])
    around = set(members)
    for node in reversed(nodes):
        if node.parent and node in around:
            around.add(node.parent)
    found: list[Record] = []
    for node in nodes:
        if found and found[-1].holds(node):
            continue
        if node in members or (node not in around and pattern.fits(node) and not regions.is_side(node)):
            found.append(Record(node))
    return found


class _Pattern:
    """What the members of a group have in common."""

    def __init__(self, members: _Group) -> None:
        self._model = members[len(members) // 2]
        self._parents = {member.parent for member in members}
        self._wrappers = {_place_of_parent(member) for member in members if _is_only_child(member)}
        counts = Counter(name for member in members for name in member.classes)
        self._classes = {name for name, count in counts.items() if count > len(members) / 2}

    def fits(self, node: Node) -> bool:
        model = self._model
        if node.tag != model.tag or bool(node.links) != bool(model.links):
            return False
        if node.is_hidden or is_ad(node) or not _has_content(node):
            return False
        has_classes = 2 * len(self._classes & node.classes) > len(self._classes)
        likeness = _likeness(node.shape, model.shape)
        if node.parent in self._parents or (has_classes and _place_of_parent(node) in self._wrappers):
            return likeness > 0 and (has_classes or (node.tag == "li" and not self._classes))
        is_distinct = has_classes and model.shape.bit_count() >= MIN_TWIN_FEATURES
        if not is_distinct or likeness < MIN_LIKENESS_ELSEWHERE:
            return False
        return not any(each.is_hidden for each in node.ancestors())


def _is_only_child(node: Node) -> bool:
    return node.parent is not None and len(node.parent.children) == 1


def _place_of_parent(node: Node) -> object:
    return node.parent and (node.parent.parent, node.parent.tag)


def _has_content(node: Node) -> bool:
    if not node.chars:
        return bool(node.links and node.marks & IMAGE)
    is_caption_row = node.tag == "tr" and len(node.children) == 1 and node.children[0].tag == "th"
    return not (is_caption_row or is_header_row(node))


def _are_links_of_records(group: _Group) -> bool:
    """Whether a group is the few plain links that each line of a list has."""
    first = group[0]
    if first.tag != "a" or first.marks & IMAGE or first.is_wrapper or first.parent is None:
        return False
    parents = len({member.parent for member in group})
    return len(group) <= MAX_LINKS_OF_LINE * parents and (parents > 1 or first.parent.tag in ITEM_TAGS)


def _is_lone_item(group: _Group) -> bool:
    """Whether a group is one element that is named like a record, as on a list's last page."""
    return len(group) == 1 and group[0].tag in ("div", "a") and not _ITEM_WORDS.isdisjoint(group[0].words)


def _group_children(parents: _Group, regions: Regions) -> list[_Group]:
    by_tag: dict[str, list[_Group]] = defaultdict(list)
    by_look: dict[tuple[str, frozenset[str], int], _Group] = {}
    for parent in parents:
        for child in parent.children:
            if regions.is_side(child) or not _has_content(child):
                continue
            look = (child.tag, child.classes, child.shape)
            if look not in by_look:
                by_look[look] = _group_for(child, by_tag[child.tag])
            by_look[look].append(child)
    groups = (group for groups in by_tag.values() for group in groups)
    # On a site of classified ads, every record may have such a class.
    return [[member for member in group if not is_ad(member)] or group for group in groups]


def _group_for(node: Node, groups: list[_Group]) -> _Group:
    """Gives the group that an element is like, or adds a new one."""
    for group in groups[-MAX_OPEN_GROUPS:]:
        if _is_like(node, group[0]) or _is_like(node, group[-1]):
            return group
    groups.append([])
    return groups[-1]


def _is_like(one: Node, other: Node) -> bool:
    shared = len(one.classes & other.classes)
    if shared and 2 * shared >= min(len(one.classes), len(other.classes)):
        least = MIN_LIKENESS_OF_SAME_CLASS
    elif one.classes or other.classes:
        least = MIN_LIKENESS_OF_OTHER_CLASS
        if not one.shape:
            return False
    else:
        least = MIN_LIKENESS_WITHOUT_CLASS
    return _likeness(one.shape, other.shape) >= least


def _likeness(one: int, other: int) -> float:
    """The share of two shapes' features that both have."""
    return (one & other).bit_count() / (one | other).bit_count() if one or other else 1.0
