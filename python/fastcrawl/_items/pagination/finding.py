"""Chooses the link to a list's next page, by what each link says and by how its URL differs from the page's."""

from typing import TYPE_CHECKING, NamedTuple

from requests.utils import parse_header_links

from fastcrawl import _core
from fastcrawl._items.pagination.controls import Control, controls_of
from fastcrawl._items.pagination.labels import Label
from fastcrawl._items.pagination.steps import Address, Move, Step, step_between

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

# A link needs this many points. Neither its words nor its URL give enough alone.
_ENOUGH = 5
_LABEL_POINTS = {
    Label.NEXT_PAGE: 4,
    Label.NEXT: 3,
    Label.MORE: 2,
    Label.ARROW: 2,
    Label.DOUBLE_ARROW: 1.5,
    Label.MENTION: 1.5,
}
_MOVE_POINTS = {Move.NEXT: 4, Move.ONWARD: 3, Move.SKIP: 2, Move.COUNT: 2, Move.OTHER: 2}
_FURTHER_SIGN_POINTS = 0.25
_PAGER_POINTS = 1
_SUCCESSOR_POINTS = 4
_OTHER_LIST_POINTS = -2


class _Link(NamedTuple):
    url: str
    control: Control
    step: Step

    @property
    def is_plainly_next(self) -> bool:
        """Whether its URL is this page's, with `page` one higher."""
        return self.step.move is Move.NEXT and self.step.has_usual_name and self.step.is_same_list


def next_page(body: "Body") -> str | None:
    """Gives the URL that a page of a list offers as its next, or None."""
    links = _links_of(body)
    return _marked_as_next(links) or _next_in_header(body)


def page_to_follow(body: "Body") -> str | None:
    """Gives `next_page`, or else the page whose number is one higher."""
    links = _links_of(body)
    successor = _successor(links)
    return _marked_as_next(links) or _next_in_header(body) or (successor.url if successor else None)


def _next_in_header(body: "Body") -> str | None:
    for value in body.response.headers.get("link", ()):
        for link in parse_header_links(value):
            if "next" in link.get("rel", "").lower().split():
                url = _core.resolve_all(body.url, [link["url"]], None, "utf-8")[0]
                return None if url == body.url else url
    return None


def _links_of(body: "Body") -> list[_Link]:
    """Gives the controls that may lead on, to another page of the same site."""
    if body.document is None:
        return []
    controls = list(controls_of(body.document.tree))
    urls = body.resolve([control.href for control in controls])
    here, domain = Address(body.url), _core.domain_of(body.url)
    steps = {
        url: step_between(here, Address(url)) for url in set(urls) if url and _core.domain_of(url) == domain
    }
    links = [
        _Link(url, control, steps[url]) for url, control in zip(urls, controls, strict=True) if url in steps
    ]
    behind = {link.url for link in links if link.control.number == 1 or link.control.is_current}
    return [link for link in links if link.is_plainly_next or (link.url not in behind and _may_lead_on(link))]


def _may_lead_on(link: _Link) -> bool:
    control = link.control
    if link.step.move in (Move.STAY, Move.FIRST, Move.DATE) or control.is_in_other_widget:
        return False
    if control.text in (Label.PREVIOUS, Label.END, Label.TITLE):
        return False
    return control.names is not Label.PREVIOUS or control.text in (Label.NEXT_PAGE, Label.NEXT, Label.NUMBER)


def _successor(links: list[_Link]) -> _Link | None:
    """Gives the link to the page whose number is one higher than this page's."""
    following = [link for link in links if link.control.follows_current and link.step.move is not Move.BACK]
    for link in following:
        if link.step.is_same_list and link.step.move is not Move.UNRELATED:
            return link
    for link in links:
        if link.is_plainly_next or (
            link.control.number and link.step.move is Move.NEXT and link.step.is_same_list
        ):
            return link
    # Several pagers that lead elsewhere belong to the items, such as the threads of a forum.
    following = [link for link in following if link.control.is_in_pager or link.step.position is not None]
    return following[0] if len({link.url for link in following}) == 1 else None


def _marked_as_next(links: list[_Link]) -> str | None:
    successor = _successor(links)
    best = max(links, key=lambda link: (_points(link, successor), -(link.step.position or 0)), default=None)
    if best is None or _points(best, successor) < _ENOUGH:
        return None
    if successor and successor.step.position and (best.step.position or 0) > successor.step.position:
        # The link jumps to the last page, or to the next ten.
        return successor.url
    return best.url


def _points(link: _Link, successor: _Link | None) -> float:
    control, step = link.control, link.step
    labels = [control.text, control.names, Label.NEXT if control.has_rel_next else Label.NONE]
    signs = [_LABEL_POINTS[label] for label in labels if label in _LABEL_POINTS]
    if not signs and control.text in (Label.NUMBER, Label.END):
        return 0
    points = max(signs, default=0) + _FURTHER_SIGN_POINTS * len(signs[1:]) + _MOVE_POINTS.get(step.move, 0)
    if control.is_in_pager:
        points += _PAGER_POINTS
    if signs and successor and link.url == successor.url:
        points += _SUCCESSOR_POINTS
    if not step.is_same_list and step.move in _MOVE_POINTS:
        points += _OTHER_LIST_POINTS
    return points
