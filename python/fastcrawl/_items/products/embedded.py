"""Finds the page's own product in a framework's state, in analytics data and in `data-*` attributes.

These have no standard, and mostly hold other products too. An object counts only if it has the page's heading as
its name, or an identifier from the page's URL, or if an analytics script calls it the product on view.
"""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.products.declared import Declared
from fastcrawl._items.products.identity import SAME_NAME, Identity
from fastcrawl._items.products.record import Source
from fastcrawl._items.products.script_values import ScriptReader, nuxt_payload
from fastcrawl._items.products.state_object import NAMING_KEYS, StateObject, plain_key

MAX_CONTAINERS = 50_000
MAX_CANDIDATES = 50
MAX_ELEMENTS = 300
MIN_NESTED_JSON_CHARS = 30

_PRICE_WORDS = ("rice", "RICE", "ecomm_totalvalue", "ViewContent")
_OTHER_PRODUCTS = re.compile(
    "related|recommend|similar|upsell|crosssell|recently|impression|accessories|alsobought|suggest|"
    "^(?:mini)?(?:cart|basket)(?:items)?$|wishlist|menu|navigation|translations|i18n|breadcrumb"
)
_PRODUCT_ELEMENTS = (
    "[data-price], [data-product-price], [data-product], [data-product-json], [data-product-data], "
    "[data-product-info], [data-gtm-product], [data-ecommerce], [data-analytics], [data-react-props], "
    "[data-page^='{'], input[type=hidden][value^='{']"
)


def in_scripts(tree: LexborHTMLParser, identity: Identity) -> list[Declared]:
    reader = ScriptReader()
    roots: list[object] = []
    for node in tree.tags("script"):
        kind = (node.attrs.get("type") or "").lower()
        if "ld+json" in kind or "template" in kind or "html" in kind:
            continue
        script = node.text()
        if _mentions_a_price(script):
            roots += [nuxt_payload(script)] if node.id == "__NUXT_DATA__" else reader.values(script)
    return _own_products(roots, reader, identity, Source.SCRIPT)


def in_attributes(tree: LexborHTMLParser, identity: Identity) -> list[Declared]:
    roots: list[object] = [
        {name.removeprefix("data-"): value for name, value in node.attributes.items() if _is_data(name)}
        for node in tree.css(_PRODUCT_ELEMENTS)[:MAX_ELEMENTS]
    ]
    return _own_products(roots, ScriptReader(), identity, Source.ATTRIBUTE)


def _is_data(attribute: str) -> bool:
    return attribute.startswith("data-") or attribute == "value"


def _mentions_a_price(text: str) -> bool:
    return any(word in text for word in _PRICE_WORDS)


def _own_products(
    roots: list[object], reader: ScriptReader, identity: Identity, source: Source
) -> list[Declared]:
    named: list[Declared] = []
    on_view: list[Declared] = []
    for state in _named_objects(roots, reader):
        is_named = identity.agreement(state.name) >= SAME_NAME or any(map(identity.is_in_url, state.codes))
        if is_named or state.is_on_view:
            product = state.product(source)
            if product.offer.price or product.sku:
                (named if is_named else on_view).append(product)
        if len(named) + len(on_view) >= MAX_CANDIDATES:
            break
    return identity.own(named) or identity.own(on_view)


def _named_objects(roots: list[object], reader: ScriptReader) -> Iterator[StateObject]:
    """Gives the objects that have a name or an identifier, the outer ones first. JSON in strings is read too."""
    waiting = list(roots)
    seen: set[int] = set()
    for container in waiting:
        if len(seen) >= MAX_CONTAINERS:
            return
        if id(container) in seen or not isinstance(container, dict | list):
            continue
        seen.add(id(container))
        is_named = False
        for key, value in container.items() if isinstance(container, dict) else (("", v) for v in container):
            if isinstance(value, dict | list):
                if value and not _OTHER_PRODUCTS.search(plain_key(key)):
                    waiting.append(value)
            elif _holds_json(value):
                waiting += reader.values(value)
            is_named = is_named or plain_key(key) in NAMING_KEYS
        if is_named and isinstance(container, dict):
            yield StateObject(container)


def _holds_json(value: object) -> bool:
    is_long = isinstance(value, str) and len(value) > MIN_NESTED_JSON_CHARS
    return is_long and '{"' in str(value) and _mentions_a_price(str(value))
