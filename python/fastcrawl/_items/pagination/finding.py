"""Chooses the link to a list's next page, by what each link says and by how its URL differs."""

from typing import TYPE_CHECKING, NamedTuple

from fastcrawl import _core
from fastcrawl._content.link_header import link_in_header
from fastcrawl._items.pagination.controls import Control, controls_of
from fastcrawl._items.pagination.labels import Label
from fastcrawl._items.pagination.steps import Address, Move, Step, step_between

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

# A link needs this many points. Neither its words nor its URL give enough alone.
_ENOUGH = 5
_LABEL_POINTS = {
    Label.NEXT_PAGE: 4,
    Label.OLDER: 4,
    Label.NEXT: 3,
    Label.MORE: 2,
    Label.MENTION: 2,
    Label.ARROW: 2,
    Label.DOUBLE_ARROW: 1.5,
}
_MOVE_POINTS = {Move.NEXT: 4, Move.ONWARD: 3, Move.SKIP: 2, Move.COUNT: 2, Move.OTHER: 2, Move.BACK: 1}
_FURTHER_SIGN_POINTS = 0.25
_PAGER_POINTS = 1
_ALSO_NUMBERED_POINTS = 2
# The first page of a list often has another path than the rest, but so has a list that is only linked to.
_OTHER_LIST_PENALTY = 2
_OTHER_LIST_PENALTY_WITH_WORD = 1


class _Link(NamedTuple):
    url: str
    control: Control
    step: Step

    @property
    def has_next_number(self) -> bool:
        """Whether its URL is this page's, with a page number that is one higher."""
        return self.step.move is Move.NEXT and self.step.is_same_list


def next_page(body: "Body") -> str | None:
    """Gives the URL of the next page of a list, or None."""
    links = _links_of(body)
    marked, numbered = _marked_as_next(links), _next_by_number(links)
    if marked and not (numbered and _skips(marked, numbered)):
        return marked.url
    if numbered:
        return numbered.url
    declared = link_in_header(body, "next")
    return None if declared == body.url else declared


def _links_of(body: "Body") -> list[_Link]:
    """Gives the controls that may lead on, to another page of the same site."""
    if body.document is None:
        return []
    controls = controls_of(body.document.tree)
    urls = body.resolve([control.href for control in controls])
    here, domain = Address(body.url), _core.domain_of(body.url)
    own_urls = [url for url in set(urls) if url and _core.domain_of(url) == domain]
    steps = {url: step_between(here, Address(url)) for url in own_urls}
    links = [
        _Link(url, control, steps[url]) for url, control in zip(urls, controls, strict=True) if url in steps
    ]
    behind = _first_and_current([link for link in links if not link.has_next_number])
    return [link for link in links if link.url not in behind and _may_lead_on(link)]


def _first_and_current(links: list[_Link]) -> set[str]:
    """Gives the URLs that a pager shows as its first page and as the current one."""
    first = {link.url for link in links if link.control.number == 1}
    current = {link.url for link in links if link.control.is_current}
    # A class such as `active` on several numbers only says that they can be clicked.
    return first | current if len(current) == 1 else first


def _may_lead_on(link: _Link) -> bool:
    control, step = link.control, link.step
    if link.has_next_number and step.has_usual_name:
        # Such a URL outweighs the words, since some blogs call their second page "Previous entries".
        return True
    if step.move in (Move.STAY, Move.FIRST) or control.is_in_sidebar:
        return False
    if control.is_in_other_widget and control.text not in (Label.NEXT_PAGE, Label.OLDER):
        return False
    if step.move is Move.DATE:
        return control.follows_current and control.is_in_pager
    if step.move is Move.BACK:
        # Some lists count their pages from the oldest.
        return control.text is Label.OLDER or control.has_rel_next
    if control.text in (Label.PREVIOUS, Label.END, Label.NEXT_THING, Label.TITLE):
        return False
    if control.text is Label.UNKNOWN and not control.is_shown:
        # A `<link>` with a title names the next post.
        return False
    return control.names is not Label.PREVIOUS or control.text not in (Label.NONE, Label.UNKNOWN)


def _marked_as_next(links: list[_Link]) -> _Link | None:
    """Gives the link that best says that it leads on. Of two that say so equally, it gives the nearer."""
    numbered_urls = {link.url for link in links if link.control.number}
    points = {link: _points(link, link.url in numbered_urls) for link in links}
    marked = [link for link in links if points[link] >= _ENOUGH]
    marked.sort(key=lambda link: (-points[link], link.step.position or 0))
    if not marked:
        return None
    # If a `<link>` and the pager spell the same page differently, the pager's is what visitors get.
    position = marked[0].step.position
    return next(
        (link for link in marked if link.control.is_shown and link.step.position == position), marked[0]
    )


def _points(link: _Link, is_also_numbered: bool) -> float:
    control, step = link.control, link.step
    labels = [control.text, control.names, Label.NEXT if control.has_rel_next else Label.NONE]
    signs = [_LABEL_POINTS[label] for label in labels if label in _LABEL_POINTS]
    if not signs or (control.text is Label.NUMBER and not control.has_rel_next):
        return 0
    points = max(signs) + _FURTHER_SIGN_POINTS * (len(signs) - 1) + _MOVE_POINTS.get(step.move, 0)
    if control.is_in_pager:
        points += _PAGER_POINTS
    if is_also_numbered and max(signs) > _LABEL_POINTS[Label.DOUBLE_ARROW]:
        points += _ALSO_NUMBERED_POINTS
    if not step.is_same_list and step.move in _MOVE_POINTS:
        has_word = control.text in (Label.NEXT_PAGE, Label.OLDER, Label.NEXT)
        points -= _OTHER_LIST_PENALTY_WITH_WORD if has_word else _OTHER_LIST_PENALTY
    return points


def _next_by_number(links: list[_Link]) -> _Link | None:
    """Gives the link to the page whose number is one higher, as the pager shows it or as the URL has it."""
    following = [link for link in links if link.control.follows_current]
    for link in following:
        if link.step.is_same_list and link.step.move is not Move.UNRELATED:
            return link
    for link in links:
        if link.has_next_number and _belongs_to_pager(link):
            return link
    # If several pagers lead elsewhere, they belong to the items, such as the threads of a forum.
    marked = {link.url for link in links if link.control.text in _LABEL_POINTS}
    following = [
        link for link in following if link.control.is_in_pager or link.step.position or link.url in marked
    ]
    return following[0] if len({link.url for link in following}) == 1 else None


def _belongs_to_pager(link: _Link) -> bool:
    """Tells a pager's link from one such as `<a href="?page=2">Contact</a>`."""
    control = link.control
    if control.number is not None:
        return True
    is_named = control.text in (Label.UNKNOWN, Label.TITLE, Label.NONE)
    return link.step.has_usual_name and (control.is_in_pager or not is_named)


def _skips(marked: _Link, numbered: _Link) -> bool:
    """Whether a link leads past the next page, to the last or to the next ten, or into another list."""
    if numbered.step.is_same_list and not marked.step.is_same_list:
        return marked.step.position != numbered.step.position
    return 0 < (numbered.step.position or 0) < (marked.step.position or 0)
