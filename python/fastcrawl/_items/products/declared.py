"""What one piece of a page's machine-readable data says about a product."""

from dataclasses import dataclass, field
from decimal import Decimal

from fastcrawl._items.products.record import Source


@dataclass
class Offer:
    """One variant of a product, or one seller's terms for it."""

    price: Decimal | None = None
    regular_price: Decimal | None = None
    currency: str | None = None
    """An ISO 4217 code, or a sign."""
    availability: str | None = None
    sku: str | None = None
    gtin: str | None = None
    image: str | None = None
    keys: frozenset[str] = frozenset()
    """The values by which a URL or a form may select this offer, in lower case."""
    is_range: bool = False
    """Whether the price is only the lowest of several."""


@dataclass
class Declared:
    """A product as one source declares it. It may be the page's own or a related one."""

    source: Source
    name: str | None = None
    url: str | None = None
    sku: str | None = None
    product_id: str | None = None
    """An identifier that is not called a SKU, and often is the key in the shop's database."""
    mpn: str | None = None
    gtin: str | None = None
    brand: str | None = None
    image: str | None = None
    rating: float | None = None
    offers: list[Offer] = field(default_factory=list)
    """The offers. After `Identity.own`, the one that the page is about is first."""
    is_selected: bool = False
    """Whether the page's URL or form selects the first offer from among several."""
    is_product_type: bool = False
    """Whether the source calls it a product, as opposed to a mere name with a price."""

    @property
    def offer(self) -> Offer:
        return self.offers[0] if self.offers else Offer()
