"""Finds the links that a page shows to be actions, though their URLs alone do not.

Its markup gives such a link a method or a confirmation, or the link has one of the session's tokens.
"""

import re
from collections.abc import Iterable, Iterator, Mapping

from selectolax.lexbor import LexborHTMLParser

from fastcrawl import _core
from fastcrawl._fetcher.parse.body import Body

_SENDS = re.compile(r"(?:data-)?(?:hx|ic|up)-(?:post|put|patch|delete)(?:-to|-from)?|data-(?:post|delete)")
"""The attributes by which htmx and its kin send something other than a GET."""
_NAMES_METHOD = re.compile(r".*[-_:](?:method|verb)|method")
_HANDLER = re.compile(r"on.*|@.*|.*(?:click|action|controller|toggle|behaviou?r).*|class")
_CONFIRMS = re.compile(r"confirm(?!ed)|are.?you.?sure", re.IGNORECASE)
_SUBMITS = re.compile(r"(?:\.submit|\.requestSubmit|\.post|PostBack)\s*\(")
_UNSAFE_METHODS = ("post", "put", "patch", "delete")

SeenLink = tuple[str | None, Mapping[str, str | None]]
"""The fetch URL and the attributes of a link."""


class Buttons:
    """The buttons among one page's links."""

    def __init__(self, body: Body, other_links: Iterable[SeenLink] = ()) -> None:
        assert body.document
        tree = body.document.tree
        in_page = (node.attributes for node in tree.css(":is(a, area)[href]"))
        leaving = [each for each in in_page if (each["href"] or "#").lstrip()[:1] not in ("", "#")]
        urls = body.resolve([each["href"] or "" for each in leaving])
        plain, sending, confirmed = set(), set(), set()
        for url, attributes in (*zip(urls, leaving, strict=True), *other_links):
            if not url:
                continue
            if _sends_other_method(attributes):
                sending.add(url)
            elif _asks_for_confirmation(attributes):
                confirmed.add(url)
            else:
                plain.add(url)
        # A link with another method may share its URL with the page that shows the thing, which a GET reads.
        self._urls = list(confirmed | (sending - plain))
        self._tokens = _core.tokens_of_page(
            body.url, sorted(plain | sending | confirmed), list(_hidden_values(tree))
        )

    def refused_in(self, packed: bytes) -> bytes:
        """Refuses the buttons among some packed links as actions."""
        return (
            _core.refuse_actions(packed, self._urls, self._tokens) if self._urls or self._tokens else packed
        )


def _sends_other_method(attributes: Mapping[str, str | None]) -> bool:
    return any(
        _SENDS.fullmatch(name)
        or (_NAMES_METHOD.fullmatch(name) and (value or "").strip().lower() in _UNSAFE_METHODS)
        or (_HANDLER.fullmatch(name) and _SUBMITS.search(value or ""))
        for name, value in attributes.items()
    )


def _asks_for_confirmation(attributes: Mapping[str, str | None]) -> bool:
    return any(
        _CONFIRMS.search(name) or (_HANDLER.fullmatch(name) and _CONFIRMS.search(value or ""))
        for name, value in attributes.items()
    )


def _hidden_values(tree: LexborHTMLParser) -> Iterator[tuple[str, str]]:
    for node in tree.css("input[type=hidden i][name][value], meta[name][content]"):
        attributes = node.attributes
        yield attributes["name"] or "", attributes.get("value") or attributes.get("content") or ""
