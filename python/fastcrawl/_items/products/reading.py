"""Reads the product of a page, taking each field from the most reliable source that has it."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from fastcrawl._items.products import decision, identifiers, pricing, values
from fastcrawl._items.products.declared import Declared, Offer
from fastcrawl._items.products.evidence import Evidence
from fastcrawl._items.products.identity import SAME_NAME
from fastcrawl._items.products.record import FIELDS, Product, Source

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

Found = tuple[Any, Source]


def read_product(body: "Body") -> Product | None:
    """Gives the product that a page offers, or None if the page is not that of one product."""
    if not body.document or decision.is_other_shop_page(body.url):
        return None
    evidence = Evidence(body, body.document.tree)
    if not decision.is_product(evidence):
        return None
    found = _Merge(evidence).fields()
    present = {name: value for name in FIELDS if (value := found.get(name))}
    return Product(
        **{name: value for name, (value, _) in present.items()},
        sources={name: source for name, (_, source) in present.items()},
    )


def _first(candidates: Iterable[Found]) -> Found | None:
    return next((candidate for candidate in candidates if candidate[0]), None)


class _Merge:
    """Lists the candidates for each field, the best first. Later ones are made only if they are needed."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self._shown = evidence.shown
        self._choice = pricing.choose_price(evidence)

    def fields(self) -> dict[str, Found | None]:
        found = {
            "name": _first(self._names()),
            "sku": _first(self._skus()),
            "availability": _first(self._availabilities()),
            "gtin": _first(self._gtins()),
            "brand": _first(self._brands()),
            "image": _first(self._images()),
            "rating": _first(self._ratings()),
        }
        if self._choice:
            found["price"] = self._choice.amount, self._choice.source
            found["regular_price"] = pricing.regular_price(self._choice, self._evidence)
            found["currency"] = pricing.currency(self._choice, self._evidence)
        return found

    def _offer(self, product: Declared) -> Offer:
        """Gives a source's offer at the chosen price, so that all fields describe the same variant."""
        price = self._choice.amount if self._choice else None
        return next((offer for offer in product.offers if offer.price == price), product.offer)

    def _codes(self, products: list[Declared], name: str) -> Iterator[Found]:
        """Gives a field that both a product and its variants have. A selected variant's comes first."""
        for product in products:
            if product.is_selected:
                yield getattr(product.offer, name), product.source
        for product in products:
            yield getattr(product, name) or getattr(self._offer(product), name), product.source

    def _names(self) -> Iterator[Found]:
        evidence = self._evidence
        # A name that is the page's whole title usually has the shop's name in it.
        named = [each for each in evidence.structured if each.name != evidence.body.page.title]
        for product in named:
            if evidence.identity.agreement(product.name) >= SAME_NAME:
                yield product.name, product.source
        yield from ((each.name, each.source) for each in evidence.structured if each.name == self._shown.name)
        yield from ((each.name, each.source) for each in named if each.is_product_type)
        yield self._shown.name, Source.TEXT
        yield from ((each.name, each.source) for each in [*evidence.embedded, *evidence.declared])

    def _availabilities(self) -> Iterator[Found]:
        is_sold_out = self._shown.availability in values.UNAVAILABLE
        for product in self._evidence.declared:
            availability = self._offer(product).availability
            # Many templates declare every product as in stock.
            is_stale = is_sold_out and availability == values.IN_STOCK and len(product.offers) == 1
            if not is_stale:
                yield availability, product.source
        yield self._shown.availability, Source.TEXT
        for product in self._evidence.embedded_if_read:
            yield self._offer(product).availability, product.source

    def _skus(self) -> Iterator[Found]:
        evidence = self._evidence
        declared = _first(self._codes(evidence.declared, "sku"))
        if declared and not self._is_only_internal(declared[0]):
            yield declared
        yield self._shown.sku, Source.TEXT
        yield from ((each.product_id, each.source) for each in evidence.structured)
        marked = evidence.marked_codes
        if evidence.identity.is_in_url(marked.sku):
            yield marked.sku, Source.ATTRIBUTE
        yield identifiers.code_in_url(evidence.body.url, self._shown.name or ""), Source.URL
        yield from self._codes(evidence.embedded, "sku")
        yield marked.sku, Source.ATTRIBUTE
        keys = [(each.product_id, each.source) for each in [evidence.in_meta_tags, *evidence.embedded]]
        keys.append((marked.product_id, Source.ATTRIBUTE))
        yield from (key for key in keys if evidence.identity.is_in_url(key[0]))
        yield self._shown.model, Source.TEXT
        yield from ((each.mpn, each.source) for each in evidence.declared)
        yield from keys

    def _is_only_internal(self, sku: str) -> bool:
        """Whether visitors are shown another code than a declared SKU, which is then a database's key."""
        if any(each.is_selected for each in self._evidence.declared) or self._evidence.has_in_text(sku):
            return False
        shown = self._shown.nearby_sku
        return shown is not None and shown not in sku and sku not in shown

    def _gtins(self) -> Iterator[Found]:
        evidence = self._evidence
        yield from self._codes(evidence.declared, "gtin")
        yield self._shown.gtin, Source.TEXT
        yield from self._codes(evidence.embedded_if_read, "gtin")

    def _brands(self) -> Iterator[Found]:
        evidence = self._evidence
        yield from ((each.brand, each.source) for each in evidence.declared)
        yield self._shown.brand, Source.TEXT
        yield from ((each.brand, each.source) for each in evidence.embedded_if_read)

    def _images(self) -> Iterator[Found]:
        evidence = self._evidence
        for href, source in self._codes(evidence.declared, "image"):
            yield href and evidence.body.resolve([href])[0], source
        yield self._shown.image, Source.TEXT
        for href, source in self._codes(evidence.embedded_if_read, "image"):
            yield href and evidence.body.resolve([href])[0], source

    def _ratings(self) -> Iterator[Found]:
        yield from ((each.rating, each.source) for each in self._evidence.declared)
        yield self._shown.rating, Source.TEXT
