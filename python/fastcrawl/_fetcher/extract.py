"""A page's items, by `--select`, `--each` and `--extract`. The same in a crawl and from the archive."""

import os
import traceback
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._fetcher.parse.document import tidy
from fastcrawl._inputs import extractor
from fastcrawl._model.items import is_one_item, plain, to_json
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import ITSELF, Selection
from fastcrawl.page import Body, FetchedPage

LONGEST_ERROR, LONGEST_TRACEBACK = 500, 4000
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Extracted(NamedTuple):
    data: str | None = None
    """An item or a list of them, in JSON."""
    was_called: bool = False
    follows: tuple[tuple[str, str | None], ...] = ()
    error: str | None = None
    traceback: str | None = None


class Extraction:
    def __init__(self, settings: Settings) -> None:
        self._selections = [Selection.parse(text) for text in settings.select]
        self._each = settings.each
        self._function = extractor.load_function(settings.extract) if settings.extract else None
        self._where = _core.Rules("any", settings.extract_on, ())

    def run(self, body: Body, data: str | None) -> Extracted:
        """The function may change the tree, so this comes after all else that reads it."""
        if not (self._selections or self._function) or self._where.judge(body.url):
            return Extracted()
        items: list[object] = list(self._select(body))
        page, is_list, failure = FetchedPage(body, data), bool(self._each), (None, None)
        try:
            given = self._function(page) if self._function else None
            is_list = is_list or not is_one_item(given)
            for item in [given] if is_one_item(given) else cast(Iterable[object], given):
                if item is not None:
                    items.append(plain(item))
        except (Exception, SystemExit) as error:
            failure = _describe(error)  # type: ignore[assignment]
        found = to_json(items if is_list or len(items) > 1 else items[0]) if items else None
        return Extracted(found, bool(self._function), tuple(page._follows), *failure)

    def _select(self, body: Body) -> Iterator[dict[str, str | None]]:
        """Leaves out an item of which no selector matches."""
        if body.document is None or not self._selections:
            return
        tree = body.document.tree
        for scope in tree.css(self._each) if self._each else [tree]:
            item = {selection.name: _first(scope, selection, body) for selection in self._selections}
            if any(value is not None for value in item.values()):
                yield item


def _first(scope: LexborHTMLParser | LexborNode, selection: Selection, body: Body) -> str | None:
    node = cast(LexborNode, scope) if selection.css == ITSELF else scope.css_first(selection.css)
    if node is None:
        return None
    if selection.attribute is None:
        return tidy(node.text())
    if selection.attribute not in node.attrs:
        return None
    value = (node.attrs[selection.attribute] or "").strip()
    return body.absolute([value])[0] if selection.attribute in ("href", "src") else value


def _describe(error: BaseException) -> tuple[str, str]:
    """In one line, and as a traceback that begins in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith(_PACKAGE)]
    line = extractor.summary(error)[:LONGEST_ERROR]
    story = "".join(traceback.format_list(theirs))[-LONGEST_TRACEBACK:]
    story = f"Traceback (most recent call last):\n{story}{line}" if story else line
    return line.encode(errors="replace").decode(), story.encode(errors="replace").decode()
