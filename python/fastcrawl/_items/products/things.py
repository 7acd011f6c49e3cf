"""One way to query an entity, whether it came from JSON-LD, microdata, RDFa or a microformat."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from selectolax.lexbor import LexborNode

from fastcrawl._content.structured import Entity
from fastcrawl._content.visible_text import UNSEEN_TAGS
from fastcrawl._items.prices import joined_text

MAX_VALUES = 300
MAX_VISITS = 5000
MAX_READINGS = 5
MAX_NODES_OF_VALUE = 60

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


class Graph:
    """The entities of one source. It resolves references by `@id`, and bounds the work that they cause."""

    def __init__(self, entities: list[Entity]) -> None:
        self._by_id: dict[str, Entity] = {}
        self._things: dict[int, Thing] = {}
        self._visits_left = MAX_VISITS
        inner = [graph for entity in entities if isinstance(graph := entity.get("@graph"), list)]
        for entity in itertools.chain(entities, *inner):
            name = entity.get("@id") if isinstance(entity, dict) else None
            if isinstance(name, str) and len(entity) > len(self._by_id.get(name, ())):
                self._by_id[name] = entity

    def things(self, values: Iterable[object]) -> list["Thing"]:
        """Gives the entities among some values, and those that the values refer to."""
        found = []
        for value in itertools.islice(values, self._visits_left):
            self._visits_left -= 1
            entity = self._resolved(value)
            if isinstance(entity, dict):
                if id(entity) not in self._things:
                    self._things[id(entity)] = Thing(entity, self)
                found.append(self._things[id(entity)])
        return found

    def _resolved(self, value: object) -> object:
        name = value.get("@id") if isinstance(value, dict) and value.keys() <= {"@id", "@type"} else value
        return self._by_id.get(name, value) if isinstance(name, str) else value


class Thing:
    """An entity whose properties and types have their local names."""

    def __init__(self, entity: Entity, graph: Graph) -> None:
        self._graph = graph
        self._properties: dict[str, list[object]] = {}
        for name, value in entity.items():
            listed = value if isinstance(value, list) else [value]
            # Some sites wrap a list of offers in a second list.
            listed = listed[0] if listed and isinstance(listed[0], list) else listed
            self._properties.setdefault(local_name(name), []).extend(listed[:MAX_VALUES])
        types = self._properties.get("@type") or self._properties.get("type", [])
        self.types = frozenset(local_name(name) for name in types if isinstance(name, str))

    def has(self, *names: str) -> bool:
        return any(self._properties.get(name) for name in names)

    def things(self, *names: str) -> list["Thing"]:
        """Gives the entities that are values of these properties."""
        return self._graph.things(value for name in names for value in self._properties.get(name, []))

    def values(self, *names: str) -> Iterator[object]:
        """Gives the first few plain values of these properties. A nested entity gives its name or its URL."""
        for name in names:
            for value in self._properties.get(name, [])[:MAX_READINGS]:
                if isinstance(value, dict):
                    value = next((each._stand_in(name) for each in self._graph.things([value])), None)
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
    inner = itertools.islice(node.traverse(include_text=True), MAX_NODES_OF_VALUE)
    pieces = [
        each for each in inner if each.is_text_node and each.parent and each.parent.tag not in UNSEEN_TAGS
    ]
    if name in ("price", "lowprice"):
        return joined_text(pieces)
    return "".join(piece.text_content or "" for piece in pieces)
