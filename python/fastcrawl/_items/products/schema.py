"""Reads products from entities in the vocabulary of schema.org."""

import dataclasses
from collections.abc import Iterator
from decimal import Decimal

from fastcrawl._content.structured import Entity
from fastcrawl._items.products import values
from fastcrawl._items.products.declared import Declared, Offer
from fastcrawl._items.products.identity import selection_keys
from fastcrawl._items.products.markup import UNSCOPED
from fastcrawl._items.products.record import Source
from fastcrawl._items.products.shown.availability import availability_of
from fastcrawl._items.products.things import MAX_VALUES, Graph, Thing, local_name

MAX_THINGS = 500
MAX_OFFERS_OF_VARIANT = 5

_PRODUCT_TYPES = frozenset({
    "product", "productgroup", "productmodel", "individualproduct", "someproducts", "productcollection",
    "vehicle", "car", "motorcycle", "motorizedbicycle", "busorcoach",
})  # fmt: skip
_TYPES_IF_PRICED = frozenset({
    "book", "audiobook", "videogame", "game", "movie", "musicalbum", "musicrelease", "visualartwork",
    "painting", "drug", "dietarysupplement",
})  # fmt: skip
"""Encyclopedias and reviews describe these too, so they are products only where they have a price."""
_OFFER_TYPES = frozenset({"offer", "aggregateoffer"})
_PAGE_TYPES = frozenset({"webpage", "itempage", "webpageelement"})
_SUBJECT_PROPERTIES = ("@graph", "mainentity", "mainentityofpage", "maincontentofpage", "object", "product")
"""These lead to what the page is about. Others, such as `isRelatedTo` and `itemListElement`, lead away."""
_GTIN_PROPERTIES = ("gtin13", "gtin", "gtin12", "gtin14", "gtin8", "isbn", "ean", "upc")
_REGULAR_PRICE_TYPES = frozenset({"listprice", "strikethroughprice", "msrp", "srp", "regularprice"})
_OTHER_PRICE_TYPES = frozenset({"deliverychargespecification", "paymentchargespecification"})
_CONDITIONS = ("validformembertier", "billingduration", "billingincrement", "pricecomponenttype")


def subjects(entities: list[Entity]) -> list[Thing]:
    """Gives the top-level entities, and the nested ones that they say the page is about."""
    found = Graph(entities).things(entities[:MAX_THINGS])
    for thing in found:
        if len(found) < MAX_THINGS:
            found += thing.things(*_SUBJECT_PROPERTIES)
            found += thing.things("offers") if thing.types & _PAGE_TYPES else []
    return found


def products(things: list[Thing], source: Source) -> Iterator[Declared]:
    """Gives the products among the things, and the offers that belong to no product."""
    for thing in things:
        if thing.types & _PRODUCT_TYPES:
            yield _product(thing, _offers_of_product(thing), source)
        elif thing.types & _TYPES_IF_PRICED:
            product = _product(thing, _offers_of_product(thing), source)
            if any(offer.price for offer in product.offers):
                yield product
        elif thing.types & _OFFER_TYPES and (offered := thing.things("itemoffered")):
            if offered[0].types & (_PRODUCT_TYPES | _TYPES_IF_PRICED):
                yield _product(offered[0], _offers(thing), source)
        elif thing.types & _OFFER_TYPES or _lacks_own_scope(thing):
            product = _product(thing, _offers(thing), source)
            yield dataclasses.replace(product, is_product_type=bool(product.name and product.sku))


def _lacks_own_scope(thing: Thing) -> bool:
    """Whether a product's properties are on the page itself, or on nothing."""
    return thing.types <= _PAGE_TYPES | {UNSCOPED} and thing.has("price", "sku")


def _product(thing: Thing, offers: list[Offer], source: Source) -> Declared:
    parents = thing.things("isvariantof")[:1]
    brands = (each.first(values.unlabelled, "brand", "manufacturer") for each in [thing, *parents])
    return Declared(
        source,
        name=_name(thing),
        url=thing.first(values.url, "url"),
        sku=thing.first(values.identifier, "sku"),
        product_id=thing.first(values.identifier, "productid", "productgroupid", "identifier"),
        mpn=thing.first(values.identifier, "mpn"),
        gtin=thing.first(values.gtin, *_GTIN_PROPERTIES),
        brand=next(filter(None, brands), None),
        image=thing.first(values.url, "image"),
        rating=_rating(thing),
        offers=offers,
        is_product_type=True,
    )


def _name(thing: Thing) -> str | None:
    """Gives the product's name. In microdata, that of a breadcrumb or a brand often comes before it."""
    return values.text(thing.heading("name")) or thing.first(values.text, "name")


def _availability(value: object) -> str | None:
    return values.availability(value) or availability_of(values.text(value) or "")


def _rating(thing: Thing) -> float | None:
    for rated in thing.things("aggregaterating"):
        return values.rating(next(rated.values("ratingvalue"), None), next(rated.values("bestrating"), None))
    return None


def _offers_of_product(thing: Thing) -> list[Offer]:
    """Gives the offers of a product's variants, and its own."""
    of_variants = [
        _of_variant(variant, offer)
        for variant in thing.things("hasvariant", "workexample", "model")
        for offer in _own_offers(variant, MAX_OFFERS_OF_VARIANT)
    ]
    return (_own_offers(thing, MAX_VALUES) + of_variants)[:MAX_VALUES]


def _own_offers(thing: Thing, limit: int) -> list[Offer]:
    offers: list[Offer] = []
    for each in thing.things("offers", "offer"):
        if len(offers) < limit:
            offers += _offers(each)
    if not any(offer.price for offer in offers) and thing.has("price", "lowprice", "availability"):
        # The site has put the offer's properties on the product itself.
        offers.insert(0, _offer(thing))
    return offers[:limit]


def _of_variant(variant: Thing, offer: Offer) -> Offer:
    return dataclasses.replace(
        offer,
        sku=offer.sku or variant.first(values.identifier, "sku"),
        gtin=offer.gtin or variant.first(values.gtin, *_GTIN_PROPERTIES),
        image=variant.first(values.url, "image"),
        keys=offer.keys | _keys(variant),
    )


def _offers(thing: Thing) -> list[Offer]:
    """Gives an offer, or those within an AggregateOffer. They inherit its currency and availability."""
    outer = _offer(thing)
    inner = [offer for offer in map(_offer, thing.things("offers")) if offer.price]
    for offer in inner:
        offer.currency = offer.currency or outer.currency
        offer.availability = offer.availability or outer.availability
    return sorted(inner, key=lambda offer: offer.price != outer.price) or [outer]


def _offer(thing: Thing) -> Offer:
    specifications = thing.things("pricespecification")
    currencies = (each.first(values.currency, "pricecurrency") for each in [thing, *specifications])
    currency = next(filter(None, currencies), None) or thing.first(values.currency_in, "price")
    payable = [each for each in specifications if _is_payable(each)]
    regular = [each for each in specifications if _is_regular(each)]
    price = _price([thing], currency, "price") or _price(payable, currency, "price")
    with_tax = _price([each for each in payable if _includes_tax(each)], currency, "price")
    lowest = _price([thing, *payable], currency, "lowprice", "minprice")
    regular_price = _price(regular, currency, "price")
    offered = [thing, *thing.things("itemoffered")[:1]]
    return Offer(
        price=(with_tax if len(payable) > 1 else None) or price or lowest or regular_price,
        regular_price=regular_price,
        currency=currency,
        availability=thing.first(_availability, "availability"),
        sku=next(filter(None, (each.first(values.identifier, "sku") for each in offered)), None),
        gtin=next(filter(None, (each.first(values.gtin, *_GTIN_PROPERTIES) for each in offered)), None),
        keys=frozenset().union(*map(_keys, offered)),
        is_range=not price and lowest != _price([thing], currency, "highprice"),
    )


def _price(things: list[Thing], currency: str | None, *names: str) -> Decimal | None:
    amounts = (values.amount(value, currency) for thing in things for value in thing.values(*names))
    return next(filter(None, amounts), None)


def _is_regular(specification: Thing) -> bool:
    return local_name(specification.first(values.text, "pricetype") or "") in _REGULAR_PRICE_TYPES


def _is_payable(specification: Thing) -> bool:
    """Whether anyone may buy at this price, which is not so of a member's price or an instalment."""
    is_other = specification.types & _OTHER_PRICE_TYPES or specification.has(*_CONDITIONS)
    return not is_other and not _is_regular(specification)


def _includes_tax(specification: Thing) -> bool:
    return any(str(value).lower() == "true" for value in specification.values("valueaddedtaxincluded"))


def _keys(thing: Thing) -> frozenset[str]:
    return selection_keys(thing.values("sku", "productid", "gtin13", "gtin"), thing.values("url", "@id"))
