"""The pipeline's extract stage: gets a page's items by --select, --each and --extract.

`fastcrawl export` runs the same code on the archived responses.
"""

import os
import traceback
from collections.abc import Iterable, Iterator
from typing import NamedTuple, cast

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl import _core
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.document import collapse_spaces
from fastcrawl._fetcher.parse.parser import MAX_LINKS
from fastcrawl._inputs import extractor
from fastcrawl._model.items import is_one_item, to_json, to_plain
from fastcrawl._model.result import Result
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import EACH_MATCH, Selection
from fastcrawl.page import FetchedPage

MAX_ERROR_CHARS = 500
MAX_TRACEBACK_CHARS = 4000
_PACKAGE_FOLDER = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Extracted(NamedTuple):
    data: str | None = None
    """An item or a list of items, in JSON."""
    extractor_called: bool = False
    follows: tuple[tuple[str, str | None], ...] = ()
    """The href and the data of each call of `page.follow`."""
    error: str | None = None
    traceback: str | None = None


class Extraction:
    def __init__(self, settings: Settings) -> None:
        self._selections = [Selection.parse(text) for text in settings.select]
        self._each = settings.each
        self._function = extractor.load_function(settings.extract) if settings.extract else None
        self._url_filter = _core.Rules("any", settings.extract_on, ())

    def add_items(
        self, result: Result, body: Body, rules: _core.Rules, robots: _core.Robots | None
    ) -> Result:
        """Gives the result with its items, and with the links that the extractor asked to follow."""
        extracted = self.run(body, result.request.data)
        if not extracted.data and not extracted.extractor_called:
            return result
        asked = extracted.follows[:MAX_LINKS]
        urls = body.resolve([href for href, _ in asked]) if asked else []
        follows = tuple(
            (rules.links(body.url, [url or href], robots=robots)[0], data)
            for url, (href, data) in zip(urls, asked, strict=True)
        )
        result = result._replace(
            data=extracted.data,
            extractor_called=extracted.extractor_called,
            follows=follows,
            extract_error=extracted.error,
            cause=result.cause or extracted.traceback,
        )
        return result.with_links(result.links, are_all=len(asked) == len(extracted.follows))

    def run(self, body: Body, data: str | None) -> Extracted:
        """The user's function may change the DOM, so nothing else should read the DOM after this."""
        if not (self._selections or self._function) or self._url_filter.refusal(body.url):
            return Extracted()
        items: list[object] = list(self._select(body))
        page = FetchedPage(body, data)
        is_list = bool(self._each)
        error = trace = None
        try:
            returned = self._function(page) if self._function else None
            is_list = is_list or not is_one_item(returned)
            for item in [returned] if is_one_item(returned) else cast(Iterable[object], returned):
                if item is not None:
                    items.append(to_plain(item))
        except (Exception, SystemExit) as raised:
            error, trace = _describe(raised)
        as_json = to_json(items if is_list or len(items) > 1 else items[0]) if items else None
        return Extracted(as_json, bool(self._function), tuple(page._follows), error, trace)

    def _select(self, body: Body) -> Iterator[dict[str, str | None]]:
        """Gives the items of --select, leaving out any in which no selector matches."""
        if body.document is None or not self._selections:
            return
        tree = body.document.tree
        for scope in tree.css(self._each) if self._each else [tree]:
            item = {selection.name: _first_match(scope, selection, body) for selection in self._selections}
            if any(value is not None for value in item.values()):
                yield item


def _first_match(scope: LexborHTMLParser | LexborNode, selection: Selection, body: Body) -> str | None:
    node = cast(LexborNode, scope) if selection.css == EACH_MATCH else scope.css_first(selection.css)
    if node is None:
        return None
    if selection.attribute is None:
        return collapse_spaces(node.text())
    if selection.attribute not in node.attrs:
        return None
    value = (node.attrs[selection.attribute] or "").strip()
    return body.absolute([value])[0] if selection.attribute in ("href", "src") else value


def _describe(error: BaseException) -> tuple[str, str]:
    """The error in one line, and as a traceback that leaves out fastcrawl's own frames."""
    frames = traceback.extract_tb(error.__traceback__)
    user_frames = [frame for frame in frames if not frame.filename.startswith(_PACKAGE_FOLDER)]
    line = extractor.describe_error(error)[:MAX_ERROR_CHARS]
    stack = "".join(traceback.format_list(user_frames))[-MAX_TRACEBACK_CHARS:]
    trace = f"Traceback (most recent call last):\n{stack}{line}" if stack else line
    return line.encode(errors="replace").decode(), trace.encode(errors="replace").decode()
