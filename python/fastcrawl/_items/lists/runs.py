"""Finds records that are runs of siblings: a `dt` with its `dd`, two rows, or a heading with a paragraph."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from fastcrawl._content.visible_text import BLOCK_TAGS
from fastcrawl._items.lists.outline import HEADINGS, OWN_LINK, PRICE, Node
from fastcrawl._items.lists.records import MAX_TEASER_CHARS, Record, is_ad

MAX_RECORD_PARTS = 60
MIN_REGULAR_SHARE = 0.6

_SEPARATORS = frozenset({"br", "hr"})
_NEVER_LEADERS = frozenset({"li", "td", "th", "article", "span", "ul", "ol"})
_Run = list[Node | str]
_Groups = Mapping[Node, list[Node]]
"""The group of each sibling that has content."""


def runs_led_by(leaders: list[Node], groups: _Groups) -> list[Record] | None:
    """Gives each leader with the siblings that follow it, if most leaders are followed by the same kind."""
    if leaders[0].tag in _NEVER_LEADERS or not all(map(_begins_line, leaders)):
        return None
    runs = [_followers(leader, groups) for leader in leaders]
    kinds = [Counter(_kind(part) for part in run if _is_filled(part, groups)) for run in runs]
    commonest = max(Counter(kind for each in kinds for kind in each).values(), default=0)
    if commonest < MIN_REGULAR_SHARE * len(leaders):
        return None
    if not _are_led_by_titles(leaders, runs) or _follow_other_leaders(leaders, groups):
        return None
    # No leader ends a parent's last record, so it gets no more than the others have.
    is_last = [one.parent is not other.parent for one, other in pairwise(leaders)] + [True]
    usual: Counter[str] = Counter()
    for each, last in zip(kinds, is_last, strict=True):
        if not last:
            usual |= each
    return [
        Record(leader, _cut(run, usual, groups) if last and usual else run)
        for leader, run, last in zip(leaders, runs, is_last, strict=True)
    ]


def _are_led_by_titles(leaders: list[Node], runs: list[_Run]) -> bool:
    return leaders[0].tag in ("dt", "tr") or sum(map(_is_teaser, leaders, runs)) >= MIN_REGULAR_SHARE * len(
        runs
    )


def _is_teaser(leader: Node, run: _Run) -> bool:
    """Tells a record from a section of a text, which has no linked heading, no price and no "Read more"."""
    if leader.marks & OWN_LINK and leader.link_chars >= leader.plain_chars:
        return True
    record = Record(leader, run)
    if not leader.is_heading or record.chars > MAX_TEASER_CHARS:
        return False
    ends_in_only_link = record.links == record.last.links == 1 and not record.last.plain_chars
    return bool(record.marks & PRICE) or ends_in_only_link


def _kind(part: Node | str) -> str:
    return "" if isinstance(part, str) else part.tag


def _is_filled(part: Node | str, groups: _Groups) -> bool:
    return any(map(str.isalnum, part)) if isinstance(part, str) else part in groups


def _followers(leader: Node, groups: _Groups) -> _Run:
    assert leader.parent
    run: _Run = []
    for part in leader.parent.content[leader.position + 1 : leader.position + MAX_RECORD_PARTS]:
        if isinstance(part, Node):
            is_next_heading = leader.tag in HEADINGS and part.tag in HEADINGS and part.tag <= leader.tag
            if groups.get(part) is groups[leader] or is_next_heading or part.tag == "hr" or is_ad(part):
                break
        run.append(part)
    return run


def _cut(run: _Run, usual: Counter[str], groups: _Groups) -> _Run:
    seen: Counter[str] = Counter()
    for index, part in enumerate(run):
        if _is_filled(part, groups):
            seen[_kind(part)] += 1
            if seen[_kind(part)] > usual[_kind(part)]:
                return run[:index]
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


def _follow_other_leaders(leaders: list[Node], groups: _Groups) -> bool:
    """Whether each of these comes right after a member of one other group, which then begins the records."""
    earlier = [groups.get(part) if isinstance(part, Node) else None for part in map(_before, leaders)]
    other = earlier[0]
    if other is None or other is leaders or len(other) > len(leaders) + 1:
        return False
    return len(leaders) > 1 and all(each is other for each in earlier)
