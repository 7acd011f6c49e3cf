"""Finds the groups of like elements on a page, each of which may be a list, and divides them into records."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from fastcrawl._content.visible_text import BLOCK_TAGS
from fastcrawl._items.lists.outline import HEADINGS, IMAGE, OWN_LINK, PRICE, TITLE_LINK, Node
from fastcrawl._items.lists.regions import Regions

MAX_OPEN_GROUPS = 12
"""An element is compared with only so many groups, so that unlike siblings take linear time."""
MAX_RECORD_PARTS = 60
MAX_TOP_ROWS = 3
MAX_TEASER_CHARS = 600
MIN_LIKENESS_OF_SAME_CLASS, MIN_LIKENESS_WITHOUT_CLASS, MIN_LIKENESS_OF_OTHER_CLASS = 0.3, 0.45, 0.7
MIN_LIKENESS_ELSEWHERE = 0.6
MIN_TWIN_FEATURES = 4
MIN_REGULAR_SHARE = 0.6

ITEM_TAGS = frozenset({"li", "article", "tr", "dt"})
_ITEM_WORDS = frozenset({"item", "product", "post", "hentry", "result", "card", "tile", "teaser", "entry"})
_AD_CLASSES = frozenset({"ad", "ads", "advert", "advertisement", "adsbygoogle", "ad-slot", "ad-container"})
_SEPARATORS = frozenset({"br", "hr"})
_NEVER_LEADERS = frozenset({"li", "td", "th", "article", "span", "ul", "ol"})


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

    def holds(self, node: Node) -> bool:
        return self.first.order <= node.order <= self.last.end

    def elements(self, nodes: list[Node]) -> list[Node]:
        """Gives all elements of the record, out of those of its page."""
        return nodes[self.first.order : self.last.end + 1]


@dataclass
class Group:
    """Like elements whose parents are alike too, so the cells of a grid's rows are one group."""

    members: list[Node] = field(default_factory=list)

    @property
    def is_repeated(self) -> bool:
        """Whether two members are siblings. If not, each is only a part of a larger record."""
        return any(one.parent is other.parent for one, other in pairwise(self.members))


def find_candidates(root: Node, regions: Regions) -> Iterator[list[Record]]:
    """Yields the records of each group that may be a list."""
    waiting = [Group([root])]
    while waiting:
        groups = _group_children(waiting.pop(), regions)
        waiting += groups
        group_of = {member: group for group in groups for member in group.members}
        for group in groups:
            first = group.members[0]
            if group.is_repeated or first.tag in ITEM_TAGS or _is_lone_item(group):
                yield [Record(member) for member in group.members]
            if len(groups) > 1 or first.tag == "a":
                may_lead = group.is_repeated or first.tag in ("dt", "tr") or first.marks & TITLE_LINK
                if may_lead and (records := _runs_led_by(group, group_of)):
                    yield records


def with_strays(records: list[Record], nodes: list[Node], regions: Regions) -> list[Record]:
    """Adds the records that grouping has missed: siblings that lack many fields, and those of other sections."""
    if any(len(record.parts) > 1 for record in records):
        return records
    members = {record.first for record in records}
    parents = {member.parent for member in members}
    model = records[len(records) // 2].first
    class_counts = Counter(name for member in members for name in member.classes)
    usual_classes = {name for name, count in class_counts.items() if count > len(members) / 2}
    has_twins = bool(usual_classes) and model.shape.bit_count() >= MIN_TWIN_FEATURES
    around = {record.first.order for record in records}
    found: list[Record] = []
    taken_until = -1
    for node in reversed(nodes):
        if node.parent and node.order in around:
            around.add(node.parent.order)
    for node in nodes:
        if node.order <= taken_until or node.tag != model.tag:
            continue
        if node not in members:
            if node.order in around or not _has_content(node) or regions.is_side(node) or node.is_hidden:
                continue
            if bool(node.links) != bool(model.links) or _is_ad(node) or not _is_shown_like(node, model):
                continue
            has_usual_classes = 2 * len(usual_classes & node.classes) > len(usual_classes)
            likeness = _likeness(node.shape, model.shape)
            if node.parent in parents:
                is_record = likeness > 0 and (has_usual_classes or (node.tag == "li" and not usual_classes))
            else:
                is_record = has_twins and has_usual_classes and likeness >= MIN_LIKENESS_ELSEWHERE
            if not is_record:
                continue
        found.append(Record(node))
        taken_until = node.end
    return found


def _is_shown_like(node: Node, model: Node) -> bool:
    return node.parent is model.parent or not any(each.is_hidden for each in node.ancestors())


def header_above(row: Node) -> Node | None:
    """Gives the row with the names of the columns of this row's table."""
    section = row.parent
    if section is None or section.parent is None:
        return None
    sections = (*section.parent.children[:MAX_TOP_ROWS], section)
    rows = [each for part in sections for each in part.children[:MAX_TOP_ROWS] if each.order < row.order]
    headers = (each for each in reversed(rows) if len(each.children) > 1 and each.chars and _is_header_row(each))
    return next(headers, None)


def _is_header_row(node: Node) -> bool:
    if node.tag != "tr":
        return False
    is_in_head = node.parent is not None and node.parent.tag == "thead"
    return is_in_head or all(cell.tag == "th" or not cell.chars for cell in node.children)


def _has_content(node: Node) -> bool:
    if not node.chars:
        return bool(node.links and node.marks & IMAGE)
    return not _is_header_row(node)


def _is_ad(node: Node) -> bool:
    return not _AD_CLASSES.isdisjoint(node.classes)


def _is_lone_item(group: Group) -> bool:
    """Whether a group is one element that is named like a record, as on a list's last page."""
    first = group.members[0]
    return len(group.members) == 1 and first.tag in ("div", "a") and not _ITEM_WORDS.isdisjoint(first.words)


def _group_children(parents: Group, regions: Regions) -> list[Group]:
    by_tag: dict[str, list[Group]] = defaultdict(list)
    by_look: dict[tuple[str, frozenset[str], int], Group] = {}
    for parent in parents.members:
        for child in parent.children:
            if regions.is_side(child) or not _has_content(child):
                continue
            look = (child.tag, child.classes, child.shape)
            if look not in by_look:
                groups = by_tag[child.tag]
                group = next((each for each in groups[-MAX_OPEN_GROUPS:] if _belongs_to(child, each)), None)
                if group is None:
                    group = Group()
                    groups.append(group)
                by_look[look] = group
            by_look[look].members.append(child)
    groups = [group for groups in by_tag.values() for group in groups]
    for group in groups:
        # On a site of classified ads, every record may have such a class.
        group.members = [member for member in group.members if not _is_ad(member)] or group.members
    return groups


def _belongs_to(node: Node, group: Group) -> bool:
    return _is_like(node, group.members[0]) or _is_like(node, group.members[-1])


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


def _runs_led_by(group: Group, group_of: dict[Node, Group]) -> list[Record] | None:
    """Gives each member with the siblings that follow it, if most members are followed by the same kind."""
    leaders = group.members
    if leaders[0].tag in _NEVER_LEADERS or not all(map(_begins_line, leaders)):
        return None
    runs = [_followers(leader, group, group_of) for leader in leaders]
    kinds = [[_kind(part) for part in run if _is_filled(part, group_of)] for run in runs]
    counts = Counter(kind for each in kinds for kind in set(each))
    if not counts or max(counts.values()) < MIN_REGULAR_SHARE * len(leaders):
        return None
    if not _are_led_by_titles(leaders, runs) or _follows_other_leader(group, group_of):
        return None
    is_last = [one.parent is not other.parent for one, other in pairwise(leaders)] + [True]
    inner = [each for each, last in zip(kinds, is_last, strict=True) if not last]
    if inner:
        # No leader ends a parent's last record, so it gets only what the others have.
        allowed: Counter[object] = Counter()
        for each in inner:
            allowed |= Counter(each)
        runs = [
            _cut(run, allowed.copy(), group_of) if last else run
            for run, last in zip(runs, is_last, strict=True)
        ]
    return [Record(leader, run) for leader, run in zip(leaders, runs, strict=True)]


def _are_led_by_titles(leaders: list[Node], runs: list[list[Node | str]]) -> bool:
    """Tells records from the sections of a text, whose headings have no link, no price and no "Read more"."""
    if leaders[0].tag in ("dt", "tr"):
        return True

    def is_record(leader: Node, run: list[Node | str]) -> bool:
        if leader.marks & OWN_LINK and leader.link_chars >= leader.plain_chars:
            return True
        record = Record(leader, run)
        if not leader.is_heading or record.chars > MAX_TEASER_CHARS:
            return False
        return bool(record.marks & PRICE) or (record.links == 1 and record.last.plain_chars == 0 < record.last.links)

    return sum(map(is_record, leaders, runs)) >= MIN_REGULAR_SHARE * len(leaders)


def _kind(part: Node | str) -> object:
    return "" if isinstance(part, str) else part.tag


def _is_filled(part: Node | str, group_of: dict[Node, Group]) -> bool:
    return any(map(str.isalnum, part)) if isinstance(part, str) else part in group_of


def _followers(leader: Node, group: Group, group_of: dict[Node, Group]) -> list[Node | str]:
    assert leader.parent
    run: list[Node | str] = []
    for part in leader.parent.content[leader.position + 1 : leader.position + MAX_RECORD_PARTS]:
        if isinstance(part, Node):
            is_higher_heading = leader.tag in HEADINGS and part.tag in HEADINGS and part.tag <= leader.tag
            if group_of.get(part) is group or is_higher_heading or part.tag == "hr" or _is_ad(part):
                break
        run.append(part)
    return run


def _cut(run: list[Node | str], allowed: Counter[object], group_of: dict[Node, Group]) -> list[Node | str]:
    for index, part in enumerate(run):
        if _is_filled(part, group_of):
            if not allowed[_kind(part)]:
                return run[:index]
            allowed[_kind(part)] -= 1
    return run


def _before(node: Node) -> Node | str | None:
    """Gives the nearest earlier sibling that is more than white space or an empty element."""
    assert node.parent
    for index in range(node.position - 1, max(node.position - MAX_RECORD_PARTS, -1), -1):
        part = node.parent.content[index]
        if part.strip() if isinstance(part, str) else part.chars or part.links or part.tag in _SEPARATORS:
            return part
    return None


def _begins_line(node: Node) -> bool:
    """Tells a link that leads a record from one in a sentence."""
    if node.tag in BLOCK_TAGS or (node.parent and node.parent.tag == "pre"):
        return True
    before = _before(node)
    return before is None or (isinstance(before, Node) and before.tag in BLOCK_TAGS)


def _follows_other_leader(group: Group, group_of: dict[Node, Group]) -> bool:
    """Whether every member comes right after a member of one other group, which then begins the records."""
    earlier = [_before(member) for member in group.members]
    groups = [group_of.get(part) if isinstance(part, Node) else None for part in earlier]
    other = groups[0]
    if other is None or other is group or len(other.members) > len(group.members) + 1:
        return False
    return all(each is other for each in groups)
