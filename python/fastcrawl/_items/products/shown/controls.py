"""Finds the buttons and links that put a product in the basket."""

import re
from itertools import islice
from typing import NamedTuple

from fastcrawl._items.products.shown import words
from fastcrawl._items.products.shown.outline import Element, Outline

MAX_LABEL_CHARS = 50
MAX_CONTROLS = 400
MAX_LEVELS = 3

_HOST = re.compile(r"(?:https?:)?//(?:www\.)?([^/?#]+)")
_BUTTON_TYPES = frozenset({"submit", "image", "button"})
_LABELS = ("value", "alt", "aria-label", "title")
_NAMES = ("name", "id", "class", "src", "data-action", "data-button-action", "data-testid")
_BUY_NAME = re.compile(
    r"add.?(?:to|2)?.?(?:cart|basket|bag)|(?:in|to).?(?:cart|basket)|cart.?add|buy.?(?:now|button|btn)"
    r"|(?:btn|button).?buy|^add "
)


class BuyControl(NamedTuple):
    position: int
    element: Element

    @property
    def is_disabled(self) -> bool:
        for element in islice(self.element.lineage(), MAX_LEVELS):
            if "disabled" in element.node.attributes or "disabled" in element.get("class").split():
                return True
        return False

    def leaves_site(self, url: str) -> bool:
        """Whether it is a link to another site's shop, as in a review."""
        link = next(
            (element for element in islice(self.element.lineage(), MAX_LEVELS) if element.tag == "a"), None
        )
        target = _HOST.match(link.get("href")) if link else None
        own = _HOST.match(url)
        return bool(target and own and not target[1].lower().endswith(own[1]))


def find_buy_controls(outline: Outline) -> list[BuyControl]:
    """Gives the controls in document order, by their text or else by their attributes."""
    is_buy = words.BUY.match
    found = {
        position: outline.parents[position]
        for position, text in enumerate(outline.lowered)
        if len(text) <= MAX_LABEL_CHARS and is_buy(text)
    }
    buttons = [field for field in outline.by_tag["input"] if field.get("type").lower() in _BUTTON_TYPES]
    buttons += outline.by_tag["button"]
    buttons += [image for image in outline.by_tag["img"] if _is_link_in_table(image)]
    for button in buttons[:MAX_CONTROLS]:
        if button.start not in found and _is_named_for_buying(button):
            found[button.start] = button
    return [BuyControl(position, found[position]) for position in sorted(found)[:MAX_CONTROLS]]


def _is_link_in_table(image: Element) -> bool:
    """Old shops, which are laid out with tables, have images for buttons."""
    link = image.parent
    return bool(link and link.tag == "a" and link.parent and link.parent.tag in ("td", "font", "center"))


def _is_named_for_buying(button: Element) -> bool:
    attributes = button.node.attributes
    if any(words.BUY.match(label.lower()) for name in _LABELS if (label := attributes.get(name))):
        return True
    names = " ".join([value for name in _NAMES if (value := attributes.get(name))]).lower()
    return any(word in names for word in ("add", "buy", "cart", "basket")) and bool(_BUY_NAME.search(names))
