"""Reads a product from meta tags: Open Graph, its `product:` properties, and Twitter's cards."""

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._items.products import values
from fastcrawl._items.products.declared import Declared, Offer
from fastcrawl._items.products.record import Source

_PRODUCT_TYPES = frozenset({"product", "product.item", "item", "productdetail"})
_TWITTER_LABELS = ("price", "availability", "brand")


class MetaTags:
    """A page's meta tags by name. Of those with the same name, the first counts."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._contents: dict[str, str] = {}
        for node in tree.tags("meta"):
            attributes = node.attributes
            name = attributes.get("property") or attributes.get("name")
            content = (attributes.get("content") or attributes.get("value") or "").strip()
            if name and content:
                self._contents.setdefault(name.strip().lower(), content)
        for number in "12":
            label = (self.get(f"twitter:label{number}") or "").lower()
            if label in _TWITTER_LABELS and (data := self.get(f"twitter:data{number}")):
                self._contents[f"twitter:{label}"] = data
        self.page_type = (self.get("og:type") or "").lower().rpartition(":")[2]
        """The `og:type` without a site's own prefix."""

    def get(self, *names: str) -> str | None:
        return next(filter(None, map(self._contents.get, names)), None)

    def product(self) -> Declared:
        """Gives what the tags say. Any page may have a title and an image, so those prove nothing."""
        return Declared(
            Source.META,
            name=values.text(self.get("og:title", "twitter:title")),
            sku=values.identifier(self._property("sku")),
            product_id=values.identifier(
                self._property("retailer_item_id", "retailer_part_no", "product_id")
            ),
            mpn=values.identifier(self._property("mfr_part_no")),
            gtin=values.gtin(self._property("gtin", "ean", "upc", "isbn") or self.get("book:isbn")),
            brand=values.text(self._property("brand")),
            image=self.get("og:image", "og:image:secure_url", "og:image:url", "twitter:image"),
            rating=values.rating(self.get("og:rating"), self.get("og:rating_scale")),
            offers=[self._offer()],
            is_product_type=self.page_type in _PRODUCT_TYPES or self.get("twitter:card") == "product",
        )

    def _offer(self) -> Offer:
        written = self._property("price:amount", "price")
        currency = values.currency(self._property("price:currency", "sale_price:currency", "currency"))
        currency = currency or values.currency_in(written)
        price = values.amount(written, currency)
        sale_price = values.amount(self._property("sale_price:amount"), currency)
        former = values.amount(self._property("original_price:amount", "price:standard_amount"), currency)
        return Offer(
            price=sale_price or price,
            regular_price=former or price,
            currency=currency,
            availability=values.availability(self._property("availability")),
        )

    def _property(self, *names: str) -> str | None:
        return self.get(
            *(prefix + name for name in names for prefix in ("product:", "og:", "og:product:", "twitter:"))
        )
