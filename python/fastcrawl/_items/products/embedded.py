"""Finds the page's own product in a framework's state, in analytics data and in `data-*` attributes.

These have no standard, and mostly hold other products too. An object counts only if its name is the page's
heading, if it has an identifier from the URL, or if an analytics script calls it the product on view.
"""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.products.declared import Declared
from fastcrawl._items.products.identity import SAME_NAME, Identity
from fastcrawl._items.products.record import Source
from fastcrawl._items.products.script_values import ScriptReader, nuxt_payload
from fastcrawl._items.products.state_object import NAMING_KEYS, OFFER_KEYS, StateObject, plain_key

MAX_CONTAINERS = 50_000
MAX_CANDIDATES = 50
MAX_ELEMENTS = 300

_PRICE_WORDS = ("rice", "RICE", "ecomm_totalvalue", "ViewContent")
_OTHER_PRODUCTS = re.compile(
    "related|recommend|similar|upsell|crosssell|recently|impression|accessories|alsobought|suggest|"
    "^(?:mini)?(?:cart|basket)(?:items)?$|wishlist|menu|navigation|translations|i18n|breadcrumb"
)
_PRODUCT_ELEMENTS = (
    "[data-price], [data-product-price], [data-product], [data-product-json], [data-react-props], "
    "div[data-page], input[value^='{']"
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
    """Gives the objects that may be products, the outer ones first. JSON within strings is read too."""
    waiting = [root for root in roots if isinstance(root, dict | list)]
    seen: set[int] = set()
    shape_of = functools.cache(_shape)
    for container in itertools.islice(waiting, MAX_CONTAINERS):
        if id(container) in seen:
            continue
        seen.add(id(container))
        members: Iterable[object] = container
        if isinstance(container, dict):
            may_be_product, is_followed = shape_of(tuple(container))
            if may_be_product:
                yield StateObject(container)
            members = itertools.compress(container.values(), is_followed)
        for member in members:
            if type(member) is str:
                if '{"' in member and _mentions_a_price(member):
                    waiting += [each for each in reader.values(member) if isinstance(each, dict | list)]
            elif member and isinstance(member, (dict, list)):
                waiting.append(member)


def _shape(keys: tuple[str, ...]) -> tuple[bool, list[bool]]:
    """Says whether an object with these keys may be a product, and which of its members may hold one."""
    plain = list(map(plain_key, keys))
    may_be_product = not NAMING_KEYS.isdisjoint(plain) and not OFFER_KEYS.isdisjoint(plain)
    return may_be_product, [not _OTHER_PRODUCTS.search(key) for key in plain]
