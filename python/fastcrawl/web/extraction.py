"""`--select`: an item from a page's first matches."""

import contextlib
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl.settings.selection import Selection
from fastcrawl.web.document import Document, tidy


def select(document: Document, url: str, selections: Sequence[Selection]) -> dict[str, str | None] | None:
    """None if no selector matches."""
    item = {selection.name: _first(document, url, selection) for selection in selections}
    return item if any(value is not None for value in item.values()) else None


def _first(document: Document, url: str, selection: Selection) -> str | None:
    node = document.tree.css_first(selection.css)
    if node is None:
        return None
    if selection.attribute is None:
        return tidy(node.text())
    if selection.attribute not in node.attrs:
        return None
    value = (node.attrs[selection.attribute] or "").strip()
    if selection.attribute not in ("href", "src"):
        return value
    with contextlib.suppress(ValueError):
        url = _core.resolve(document.base_href or "", url)
    try:
        _, mark, fragment = value.partition("#")
        return _core.resolve(value, url) + mark + fragment
    except ValueError:
        return value
