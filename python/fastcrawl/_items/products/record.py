"""The normalized row of one product."""

import dataclasses
from collections.abc import Mapping
from decimal import Decimal
from enum import StrEnum
from typing import Any


class Source(StrEnum):
    """Where on a page a value was found."""

    JSON_LD = "json-ld"
    MICRODATA = "microdata"
    RDFA = "rdfa"
    MICROFORMAT = "microformat"
    META = "meta"
    """Open Graph and similar meta tags."""
    SCRIPT = "script"
    """A framework's embedded state, or the data for an analytics script."""
    ATTRIBUTE = "attribute"
    """A `data-*` attribute or a hidden form field."""
    TEXT = "text"
    """What the page shows to a visitor."""
    URL = "url"


@dataclasses.dataclass(frozen=True)
class Product:
    """The product that a page offers. A field that the page does not give is None."""

    name: str | None = None
    price: Decimal | None = None
    """What a visitor would pay now."""
    regular_price: Decimal | None = None
    """The higher price before a discount, if there is one."""
    currency: str | None = None
    """An ISO 4217 code, such as `EUR`."""
    availability: str | None = None
    """One of schema.org's names, such as `InStock`, `OutOfStock` or `PreOrder`."""
    sku: str | None = None
    """The shop's own identifier."""
    gtin: str | None = None
    """An EAN, UPC or ISBN as 8, 12, 13 or 14 digits, with a correct check digit."""
    brand: str | None = None
    image: str | None = None
    """The absolute URL of the main image."""
    rating: float | None = None
    """The mean of the reviews, out of 5."""
    sources: Mapping[str, Source] = dataclasses.field(default_factory=dict, hash=False)
    """Where each field that has a value came from."""

    def as_item(self) -> dict[str, Any]:
        """Gives a flat row. Its last column, `sources`, reads like `json-ld: name sku; text: price`."""
        fields_by_source: dict[Source, list[str]] = {}
        for name, source in self.sources.items():
            fields_by_source.setdefault(source, []).append(name)
        sources = "; ".join(f"{source}: {' '.join(names)}" for source, names in fields_by_source.items())
        return {name: getattr(self, name) for name in FIELDS} | {"sources": sources}


FIELDS = tuple(field.name for field in dataclasses.fields(Product) if field.name != "sources")
