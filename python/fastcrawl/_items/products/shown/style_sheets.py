"""Reads from a page's own style sheets which classes are struck out, since their names may say nothing."""

import re
from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.products.shown.outline import Element

MAX_RULE_CHARS = 400
MAX_RULES_OF_A_SHEET = 100

_CLASS_SELECTOR = re.compile(r"\s*\.([\w-]+)\s*")


class StyleSheets:
    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree

    def strike(self, element: Element) -> bool:
        """Whether a rule for one class strikes out an element or its parent."""
        names = element.get("class").split() + (element.parent.get("class").split() if element.parent else [])
        return bool(names) and not self._struck_classes.isdisjoint(names)

    @cached_property
    def _struck_classes(self) -> set[str]:
        classes = set()
        for sheet in self._tree.tags("style"):
            for before in sheet.text().split("line-through", MAX_RULES_OF_A_SHEET)[:-1]:
                selectors = before[-MAX_RULE_CHARS:].rpartition("{")[0].rpartition("}")[2].split(",")
                classes |= {match[1] for match in map(_CLASS_SELECTOR.fullmatch, selectors) if match}
        return classes
