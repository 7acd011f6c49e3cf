"""Reads one object of a script's data as a product, by the names that shop platforms commonly use."""

import functools
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from fastcrawl._items.products import values
from fastcrawl._items.products.declared import Declared, Offer
from fastcrawl._items.products.identity import selection_keys
from fastcrawl._items.products.record import Source

MAX_VARIANTS = 100
MAX_PRICE_DEPTH = 4
MAX_FRACTION_DIGITS = 6
CENTS_DIGITS = 2

_Value = TypeVar("_Value")

_NAMES = ("productname", "producttitle", "itemname", "contentname", "name", "title", "displayname")
_SKUS = (
    "sku",
    "productsku",
    "skucode",
    "articlenumber",
    "itemnumber",
    "productcode",
    "partnumber",
    "reference",
)
_IDS = ("productid", "itemid", "skuid", "ecommprodid", "contentids", "pid", "id", "code")
_GTINS = ("gtin", "gtin13", "ean", "ean13", "productean", "barcode", "upc", "isbn")
_BRANDS = ("brand", "brandname", "productbrand", "itembrand", "vendor", "manufacturer", "manufacturername")
_IMAGES = ("featuredimage", "imageurl", "mainimage", "image", "images")
_CURRENCIES = ("currency", "currencycode", "pricecurrency", "currencyiso", "productcurrency")
_AVAILABILITIES = ("availability", "stockstatus", "instock", "isinstock", "available", "availableforsale")
_SALE_PRICES = (
    "finalprice", "currentprice", "saleprice", "salesprice", "sellingprice", "specialprice", "offerprice",
    "discountedprice", "promoprice", "productsaleprice", "displayprice", "priceincltax", "grossprice",
)  # fmt: skip
_PRICES = (
    *_SALE_PRICES, "price", "productprice", "productunitprice", "itemprice", "priceamount", "pricevalue",
    "prices", "pricing", "priceinfo", "pricerange", "ecommtotalvalue",
)  # fmt: skip
_PARTS_OF_PRICE = (
    "current", "sale", "sales", "final", "promotional", "discounted", "withtax", "gross", "incltax", *_PRICES,
    "minvariantprice", "minimumprice", "value", "amount", "centamount", "formatted", "regular",
    "original",
)  # fmt: skip
_REGULAR_PRICES = (
    "compareatprice", "regularprice", "originalprice", "oldprice", "listprice", "wasprice",
    "productlistprice", "displayregularprice", "pricewithoutreduction", "price",
)  # fmt: skip
_VARIANTS = ("variants", "variations", "productvariations", "skus", "offers")
_CHOSEN_VARIANTS = ("selectedvariant", "currentvariant", "selectedorfirstavailablevariant", "mastervariant")
_SIGNS_OF_CENTS = frozenset({"publictitle", "pricevaries", "option1", "inventorymanagement"})
"""Shopify's objects have these, and give their prices as whole numbers of cents."""
_PAGE_TYPES = ("pagetype", "ecommpagetype")
_PRODUCT_PAGE = re.compile(r"product(?:[ _-]?(?:page|details?|view))?|pdp", re.IGNORECASE)

NAMING_KEYS = frozenset(_NAMES + _SKUS + _IDS + _PAGE_TYPES)
OFFER_KEYS = frozenset((*_PRICES, *_SKUS, *_VARIANTS, *_CHOSEN_VARIANTS, "contentname"))
"""An object may be a product if it has one of these keys and one of `NAMING_KEYS`."""


@functools.lru_cache(maxsize=4096)
def plain_key(key: str) -> str:
    """Gives one spelling for `product_id`, `productId` and `product-id`."""
    return key.lower().replace("_", "").replace("-", "")


class StateObject:
    """An object whose keys are looked up in any spelling."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = {plain_key(key): value for key, value in fields.items()}

    @property
    def name(self) -> str | None:
        return self._first(values.text, _NAMES)

    @property
    def codes(self) -> list[str]:
        found = (_only(self._fields[key]) for key in _SKUS + _IDS if key in self._fields)
        return [str(code) for code in found if isinstance(code, str | int)]

    @property
    def is_on_view(self) -> bool:
        """Whether this is the data of an analytics script, and calls the page a product's."""
        return any(
            _PRODUCT_PAGE.fullmatch(str(self._fields[key])) for key in _PAGE_TYPES if key in self._fields
        )

    def product(self, source: Source) -> Declared:
        own = self._offer()
        variants = [offer for offer in map(StateObject._offer, self._variants()) if offer.price]
        for offer in variants:
            offer.currency = offer.currency or own.currency
        return Declared(
            source,
            name=self.name,
            sku=own.sku,
            product_id=self._first(values.identifier, _IDS),
            gtin=own.gtin,
            brand=self._first(_label, _BRANDS),
            image=own.image,
            offers=variants or [own],
            is_product_type=self.is_on_view,
        )

    def _first(self, read: Callable[[object], _Value | None], keys: tuple[str, ...]) -> _Value | None:
        return next(
            filter(None, (read(_only(self._fields[key])) for key in keys if key in self._fields)), None
        )

    def _variants(self) -> list["StateObject"]:
        listed = [self._fields.get(key) for key in _CHOSEN_VARIANTS]
        for key in _VARIANTS:
            variants = self._fields.get(key)
            if isinstance(variants, dict):
                # GraphQL wraps its lists.
                variants = variants.get("nodes") or variants.get("edges")
            listed += variants[:MAX_VARIANTS] if isinstance(variants, list) else []
        unwrapped = (each.get("node", each) for each in listed if isinstance(each, dict))
        return [StateObject(each) for each in unwrapped if isinstance(each, dict)]

    def _offer(self) -> Offer:
        price, currency = self._money(_PRICES)
        if not price and "contentname" in self._fields:
            price, currency = self._money(("value",))
        variant_id = self._first(values.identifier, ("variationid", "variantid", "id")) or ""
        return Offer(
            price=price,
            regular_price=self._money(_REGULAR_PRICES)[0],
            currency=currency,
            availability=self._first(values.availability, _AVAILABILITIES),
            sku=self._first(values.identifier, _SKUS),
            gtin=self._first(values.gtin, _GTINS),
            image=self._first(_image_url, _IMAGES),
            keys=selection_keys([*self.codes, variant_id.rpartition("/")[2]]),
        )

    def _money(self, keys: tuple[str, ...], depth: int = 0) -> tuple[Decimal | None, str | None]:
        """Reads the first price among these keys, which may be nested as in `price.current.value`."""
        currency = self._first(_currency, _CURRENCIES)
        for key in keys:
            value = _only(self._fields.get(key))
            if isinstance(value, dict) and depth < MAX_PRICE_DEPTH:
                amount, inner_currency = StateObject(value)._money(_PARTS_OF_PRICE, depth + 1)
                if amount:
                    return amount, inner_currency or currency
            elif amount := values.amount(value, currency):
                return amount.scaleb(-self._fraction_digits(key, value)), currency or values.currency_in(
                    value
                )
        return None, currency

    def _fraction_digits(self, key: str, value: object) -> int:
        """How many of a whole number's digits are cents."""
        declared = self._fields.get("fractiondigits", self._fields.get("currencyminorunit"))
        if isinstance(declared, int) and 0 <= declared <= MAX_FRACTION_DIGITS and str(value).isdigit():
            return declared
        is_cents = key == "centamount" or not _SIGNS_OF_CENTS.isdisjoint(self._fields)
        return CENTS_DIGITS if is_cents and isinstance(value, int) else 0


def _only(value: object) -> object:
    """Unwraps a list of one value, which is how tag managers describe one product."""
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _label(value: object) -> str | None:
    label = values.text(value.get("name") if isinstance(value, dict) else value)
    return None if label and label.isdigit() else label


def _currency(value: object) -> str | None:
    return values.currency(value.get("code") if isinstance(value, dict) else value)


def _image_url(value: object) -> str | None:
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, dict):
        value = value.get("url") or value.get("src")
    return values.url(value) if isinstance(value, str) and value.startswith(("http", "/")) else None
