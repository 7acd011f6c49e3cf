"""Decides whether a page is that of one product.

No single sign is enough. Reviews and category pages declare products, and many shops declare nothing.
"""

import re
from urllib.parse import urlsplit

from fastcrawl._items.products.declared import Declared
from fastcrawl._items.products.evidence import Evidence
from fastcrawl._items.products.identity import SAME_NAME

ENOUGH = 3
"""The points that make a page a product's."""
MANY_OTHERS = 3

_OTHER_SHOP_PAGE = re.compile(
    r"/[^/]+/(?:reviews?|questions|ratings|bewertungen|avis|otzyvy)(?:/(?:add|new|\d{1,4}))?/?$"
    r"|/product[_-]reviews?\b|/review/product/"
    r"|^(?:/[a-z]{2}(?:[_-][a-z]{2})?)?(?:/checkout)?/(?:(?:shopping[_-]?)?(?:cart|basket)|checkout|wishlist"
    r"|warenkorb|panier|carrito|carrello|winkelwagen|koszyk)(?:\.php|\.aspx?)?/?$",
    re.IGNORECASE,
)
_ARTICLE_TYPES = ("article", "posting", "qapage", "recipe", "report")
_LISTING_TYPES = frozenset({"collectionpage", "searchresultspage", "offercatalog"})
_LISTING_PAGE_TYPES = frozenset({"product.group", "group", "category", "collection"})


def is_other_shop_page(url: str) -> bool:
    """Whether a URL is that of a basket, or of a product's reviews, which repeat its name and price."""
    return bool(_OTHER_SHOP_PAGE.search(urlsplit(url).path))


def is_product(evidence: Evidence) -> bool:
    needed = ENOUGH + _points_against(evidence)
    points = _declared_points(evidence) + _shown_points(evidence)
    if points >= needed:
        return True
    # Scripts are costly to read, and analytics describe articles and lists in much the same way as products.
    return needed == ENOUGH and points + _embedded_points(evidence) >= needed


def _declared_points(evidence: Evidence) -> int:
    products = [each for each in evidence.structured if each.is_product_type]
    points = 0
    if any(each.offer.price or each.offer.availability for each in products):
        points = 3
    elif any(each.sku or each.gtin for each in products):
        points = 2
    elif products or any(each.offer.price for each in evidence.structured):
        points = 1
    if points > 1 and any(evidence.identity.agreement(each.name) >= SAME_NAME for each in products):
        points += 1
    tags = evidence.in_meta_tags
    if tags.offer.price:
        points += 3 if tags.is_product_type or tags.offer.currency else 2
    elif tags.is_product_type:
        points += 2 if tags.offer.availability else 1
    return points


def _shown_points(evidence: Evidence) -> int:
    shown = evidence.shown
    if shown.is_product:
        return 3
    return sum([shown.has_buy_control, bool(shown.price)])


def _embedded_points(evidence: Evidence) -> int:
    priced = [each for each in evidence.embedded if each.offer.price]
    if any(each.sku or each.product_id or each.offer.sku or each.offer.currency for each in priced):
        return 3
    return 1 if evidence.embedded else 0


def _has_terms_of_its_own(product: Declared) -> bool:
    """Tells a product from a category that calls itself one, which has at most a range of prices."""
    offer = product.offer
    return bool(product.sku or product.gtin or (not offer.is_range and (offer.price or offer.availability)))


def _points_against(evidence: Evidence) -> int:
    points = 0
    if any(name.endswith(_ARTICLE_TYPES) for name in evidence.types):
        points += 3
    elif evidence.meta.page_type == "article":
        # WordPress calls every page an article, so this counts for little.
        points += 1
    is_identified = any(map(_has_terms_of_its_own, evidence.structured))
    if evidence.types & _LISTING_TYPES or evidence.meta.page_type in _LISTING_PAGE_TYPES:
        points += 1 if is_identified else 4
    if not is_identified and evidence.shown.is_listing:
        points += 3
    if not evidence.structured and evidence.other_products >= MANY_OTHERS:
        points += 1
    return points
