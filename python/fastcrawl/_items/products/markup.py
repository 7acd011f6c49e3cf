"""Reads microdata, RDFa and microformats into entities of the same shape as those of JSON-LD.

A property's value is a nested entity or the element that holds it, whose text is read only when it is needed.
"""

from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from fastcrawl._content.structured import Entity

MAX_ELEMENTS = 10_000
MAX_MICROFORMATS = 50

UNSCOPED = "unscoped"
"""The type of the entity that holds the properties which are outside every item."""


class Syntax(NamedTuple):
    """The attributes with which a standard marks items and their properties."""

    elements: str
    scope: str
    type: str
    property: str


MICRODATA = Syntax("[itemprop], [itemscope], [itemtype]", "itemscope", "itemtype", "itemprop")
RDFA = Syntax("[property], [typeof]", "typeof", "typeof", "property")

_MICROFORMAT_ROOTS = ".h-product, .hproduct"
_MICROFORMAT_CLASSES = {
    "name": ".p-name, .fn",
    "price": ".p-price, .price",
    "brand": ".p-brand, .brand",
    "image": ".u-photo, .photo",
    "sku": ".u-identifier, .identifier .value, .sku",
    "availability": ".availability",
    "url": ".u-url, a.url",
}


def marked_entities(tree: LexborHTMLParser, syntax: Syntax) -> list[Entity]:
    """Gives the items that are no property of another item."""
    unscoped: Entity = {"@type": UNSCOPED}
    top_level = [unscoped]
    owners: dict[int, Entity] = {}
    elements = list({node.mem_id: node for node in tree.css(syntax.elements)[:MAX_ELEMENTS]}.values())
    items = {node.mem_id: item for node in elements if (item := _item_of(node, syntax))}
    referrers = {name: item for item in items.values() for name in item["@itemref"]}
    for node in elements:
        item = items.get(node.mem_id)
        owner = _owner_of(node, items, referrers, owners) or unscoped
        names = _property_names(node, syntax, is_item=item is not None)
        for name in names:
            owner.setdefault(name, []).append(item or node)
        if item and (not names or owner is unscoped):
            top_level.append(item)
    return top_level


def _item_of(node: LexborNode, syntax: Syntax) -> Entity | None:
    attributes = node.attributes
    if syntax.scope not in attributes and syntax.type not in attributes:
        return None
    return {
        "@type": (attributes.get(syntax.type) or "").split(),
        "@itemref": (attributes.get("itemref") or "").split(),
        "@element": node,
    }


def _property_names(node: LexborNode, syntax: Syntax, *, is_item: bool) -> list[str]:
    names = node.attrs.get(syntax.property)
    if not names and is_item and syntax is RDFA and node.parent:
        # Older RDFa links an item to its owner with `rel`, on the item or on an element around it.
        names = node.attrs.get("rel") or node.parent.attributes.get("rel")
    # The prefixes are those of meta tags, which use RDFa's attribute but describe the page.
    return [name for name in (names or "").split() if not name.startswith(("@", "og:", "product:"))]


def _owner_of(
    node: LexborNode, items: dict[int, Entity], referrers: dict[str, Entity], owners: dict[int, Entity]
) -> Entity | None:
    """Finds the nearest item around an element, or the one whose `itemref` names it.

    `owners` remembers the answer for each element on the way, so that no element is climbed twice.
    """
    climbed = []
    owner: Entity | None = None
    while owner is None:
        parent = node.parent
        if referrers and node.is_element_node and node.id in referrers:
            owner = referrers[node.id or ""]
        elif parent is None:
            owner = {}
        else:
            owner = items.get(parent.mem_id, owners.get(parent.mem_id))
            climbed.append(parent.mem_id)
            node = parent
    owners.update(dict.fromkeys(climbed, owner))
    return owner or None


def microformat_entities(tree: LexborHTMLParser) -> list[Entity]:
    """Gives the products that are marked as `h-product`, or as the older `hproduct`."""
    return [
        {"@type": "Product"} | {name: root.css_first(css) for name, css in _MICROFORMAT_CLASSES.items()}
        for root in tree.css(f":is({_MICROFORMAT_ROOTS}):not(:is({_MICROFORMAT_ROOTS}) *)")[:MAX_MICROFORMATS]
    ]
