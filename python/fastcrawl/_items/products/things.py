"""One way to query an entity, whether it came from JSON-LD, microdata, RDFa or a microformat."""

import functools
import re
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

from selectolax.lexbor import LexborNode

from fastcrawl._content.structured import Entity
from fastcrawl._items.prices import price_text

MAX_VALUES = 300
MAX_READINGS = 5

_Value = TypeVar("_Value")
_VALUE_ATTRIBUTES = ("content", "resource", "value")
_URL_ATTRIBUTES = ("href", "data-src", "src")
_URL_PROPERTIES = frozenset({"url", "image", "contenturl", "availability", "pricetype"})
_SCHEMA_ORG_NAMES = {
    # GoodRelations
    "offering": "offer",
    "productorservice": "product",
    "productorservicemodel": "product",
    "someitems": "product",
    "includes": "itemoffered",
    "haspricespecification": "pricespecification",
    "hascurrencyvalue": "price",
    "hasmincurrencyvalue": "minprice",
    "hascurrency": "pricecurrency",
    "hasstockkeepingunit": "sku",
    "hasean_ucc-13": "gtin13",
    "hasgtin-14": "gtin14",
    "hasmpn": "mpn",
    "hasbrand": "brand",
    "hasmanufacturer": "manufacturer",
    "depiction": "image",
    # data-vocabulary.org
    "offerdetails": "offers",
    "offer-aggregate": "aggregateoffer",
    "currency": "pricecurrency",
    "photo": "image",
}


@functools.lru_cache(maxsize=1024)
def local_name(name: str) -> str:
    """Gives schema.org's name in lower case: "http://schema.org/Offer" and "gr:Offering" give "offer"."""
    local = re.split("[/:#]", name.strip().rstrip("/"))[-1].lower()
    return _SCHEMA_ORG_NAMES.get(local, local)


class Thing:
    """An entity whose properties and types have their local names, and whose `@id` references are followed."""

    def __init__(self, entity: Entity, by_id: Mapping[str, Entity]) -> None:
        self._by_id = by_id
        reference = entity.get("@id")
        if isinstance(reference, str) and entity.keys() <= {"@id", "@type"}:
            entity = by_id.get(reference, entity)
        self._properties: dict[str, list[object]] = {}
        for name, value in entity.items():
            listed = value[:MAX_VALUES] if isinstance(value, list) else [value]
            self._properties.setdefault(local_name(name), []).extend(listed)
        types = self._properties.get("@type") or self._properties.get("type", [])
        self.types = frozenset(local_name(name) for name in types if isinstance(name, str))

    def has(self, *names: str) -> bool:
        return any(self._properties.get(name) for name in names)

    def things(self, *names: str) -> list["Thing"]:
        """Gives the entities that are values of these properties."""
        found = []
        for name in names:
            for value in self._properties.get(name, []):
                # Some sites wrap a list of offers in a second list.
                for each in value[:MAX_VALUES] if isinstance(value, list) else [value]:
                    entity = self._by_id.get(each) if isinstance(each, str) else each
                    if isinstance(entity, dict):
                        found.append(Thing(entity, self._by_id))
        return found[:MAX_VALUES]

    def values(self, *names: str) -> Iterator[object]:
        """Gives the first few plain values of these properties. A nested entity gives its name or its URL."""
        for name in names:
            for value in self._properties.get(name, [])[:MAX_READINGS]:
                if isinstance(value, dict):
                    value = Thing(value, self._by_id)._stand_in(name)
                yield _value_of(value, name) if isinstance(value, LexborNode) else value

    def first(self, read: Callable[[object], _Value | None], *names: str) -> _Value | None:
        """Gives the first value of these properties that `read` accepts."""
        return next(filter(None, map(read, self.values(*names))), None)

    def heading(self, name: str) -> str | None:
        """Gives the value of a property that is marked on a main heading, or directly within one."""
        for node in self._properties.get(name, []):
            if isinstance(node, LexborNode) and "h1" in (node.tag, node.parent and node.parent.tag):
                return _value_of(node, name)
        return None

    def _stand_in(self, name: str) -> object:
        inner = ("contenturl", "url", "@id") if name in _URL_PROPERTIES else ("name", "value")
        candidates = (
            value for key in ("@value", *inner, "@element") for value in self._properties.get(key, [])
        )
        return next(candidates, None)


def _value_of(node: LexborNode, name: str) -> str:
    attributes = node.attributes
    for attribute in _VALUE_ATTRIBUTES + (_URL_ATTRIBUTES if name in _URL_PROPERTIES else ()):
        if value := attributes.get(attribute):
            return value
    if name in ("price", "lowprice"):
        return price_text(node)
    return node.text()
