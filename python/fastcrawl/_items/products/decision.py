"""Decides whether a page is that of one product, by adding up points for and against.

No single sign is enough. Reviews and category pages declare products, and many shops declare nothing.
"""

import re
from urllib.parse import urlsplit

from fastcrawl._items.products import identifiers, pricing, values
from fastcrawl._items.products.declared import Declared
from fastcrawl._items.products.evidence import Evidence
from fastcrawl._items.products.identity import SAME_NAME

STRONG = 3
"""The points of a sign that decides, unless something speaks against it. A page needs as many."""
FAIR = 2
WEAK = 1
MAX_SHOWN_POINTS = STRONG + WEAK
MANY = 3
"""With this many products or prices, a page may be a list."""

_LANGUAGE = r"(?:/[a-z]{2}(?:[_-][a-z]{2})?)?"
_OTHER_SHOP_PATH = re.compile(
    r"[^/]/(?:reviews?|questions|ratings|bewertungen|avis|otzyvy)(?:/(?:add|new|\d{1,4}))?/?$"
    r"|/product[_-]reviews?\b|/review/product/"
    rf"|^{_LANGUAGE}(?:/checkout)?/(?:(?:shopping[_-]?)?(?:cart|basket)|checkout|wishlist"
    r"|warenkorb|panier|carrito|carrello|winkelwagen|koszyk)(?:\.php|\.aspx?)?/?$"
)
_PRODUCT_URL = re.compile(
    r"/(?:products?|p|dp|pdp?|ip|item|itm|goods|listing|produ[ck]t[eoy]?|produits?|produto|prodotto|tovar|urun)/."
    r"|product[_-]?(?:info|details?)|[?&](?:products?_?id|id_product|item_?id|sku)="
)
_ARTICLE_PATH = re.compile(
    r"/(?:blogs?|news|articles|forums?|threads?|topics?|wiki|docs)/|/20\d\d/\d\d/|viewtopic|showthread"
)
_HOME_PATH = re.compile(rf"{_LANGUAGE}/?(?:index\.html?)?")
_SELECTS_A_PAGE = re.compile(r"product|item|sku=|(?:id|\bp)=\d+\b")
_ARTICLE_TYPES = ("article", "posting", "qapage", "recipe", "report")
_REVIEW_WORDS = frozenset({"review", "reviewed", "test", "testbericht", "recensione", "análisis", "обзор"})
_LISTING_TYPES = frozenset({"collectionpage", "searchresultspage"})
_LISTING_PAGE_TYPES = frozenset({"product.group", "group", "category", "collection"})


def is_other_shop_page(url: str) -> bool:
    """Whether a URL is that of a basket, or of a product's reviews, which repeat its name and price."""
    return bool(_OTHER_SHOP_PATH.search(urlsplit(url).path.lower()))


def is_product(evidence: Evidence) -> bool:
    """Reads the page's text only if what it declares leaves a doubt, and its scripts only after that."""
    against = _article_points(evidence)
    points = _declared_points(evidence) + _url_points(evidence.body.url, is_article=against > 0) - against
    if points + MAX_SHOWN_POINTS < STRONG:
        return False
    points -= _listing_points(evidence)
    if points < STRONG:
        points += _shown_points(evidence)
    # Scripts would only repeat a declared price, also on the page of a review.
    if 0 <= points < STRONG and not any(each.offer.price for each in evidence.structured):
        points += _embedded_points(evidence)
    return points >= STRONG


def _declared_points(evidence: Evidence) -> int:
    products = [each for each in evidence.structured if each.is_product_type]
    points = 0
    if any(each.offer.price or each.offer.availability for each in products):
        points = STRONG
    elif any(each.sku or each.gtin for each in products):
        points = FAIR
    elif products or any(each.offer.price for each in evidence.structured):
        points = WEAK
    if points > WEAK and any(evidence.identity.agreement(each.name) >= SAME_NAME for each in products):
        points += WEAK
    tags = evidence.in_meta_tags
    if tags.offer.price:
        points += STRONG if tags.is_product_type or tags.offer.currency else FAIR
    elif tags.is_product_type:
        points += FAIR if tags.offer.availability else WEAK
    return points


def _url_points(url: str, *, is_article: bool) -> int:
    is_numbered = not is_article and identifiers.code_in_url(url)
    return WEAK if is_numbered or _PRODUCT_URL.search(url.lower()) else 0


def _shown_points(evidence: Evidence) -> int:
    shown = evidence.shown
    is_sold_out = shown.availability in values.UNAVAILABLE
    if not (shown.price or shown.has_buy_control or is_sold_out):
        return 0
    if shown.is_product or (is_sold_out and _has_code(evidence)):
        return MAX_SHOWN_POINTS if shown.has_buy_control and (shown.nearby_sku or shown.model) else STRONG
    has_clear_price = bool(shown.price and shown.price.likelihood >= pricing.LIKELY)
    signs = [bool(shown.price), has_clear_price, shown.has_buy_control or is_sold_out, _has_code(evidence)]
    return min(WEAK * sum(signs), STRONG)


def _has_code(evidence: Evidence) -> bool:
    """Whether the page identifies one product, in its text or in a form that agrees with its URL."""
    shown = evidence.shown
    return bool(shown.nearby_sku or shown.model) or any(
        map(evidence.identity.is_in_url, evidence.marked_codes)
    )


def _embedded_points(evidence: Evidence) -> int:
    priced = [each for each in evidence.embedded if each.offer.price]
    if any(each.sku or each.product_id or each.offer.sku or each.offer.currency for each in priced):
        return STRONG
    return WEAK if evidence.embedded else 0


def _article_points(evidence: Evidence) -> int:
    if any(name.endswith(_ARTICLE_TYPES) for name in evidence.types):
        return STRONG + WEAK
    # WordPress calls every page an article, so that counts for little.
    if evidence.meta.page_type == "article" or _ARTICLE_PATH.search(urlsplit(evidence.body.url).path.lower()):
        return STRONG if evidence.identity.has_title_word(_REVIEW_WORDS) else WEAK
    return 0


def _listing_points(evidence: Evidence) -> int:
    is_identified = evidence.other_products < MANY and any(map(_has_terms_of_its_own, evidence.structured))
    points = 0
    if evidence.types & _LISTING_TYPES or evidence.meta.page_type in _LISTING_PAGE_TYPES:
        points += WEAK if is_identified else STRONG + WEAK
    if not is_identified and evidence.shown.is_listing and not _has_code(evidence):
        points += STRONG
    if not evidence.structured and evidence.other_products >= MANY:
        points += WEAK
    if _is_home_page(evidence.body.url) and (evidence.other_products or len(evidence.shown.prices) > MANY):
        points += STRONG
    return points


def _is_home_page(url: str) -> bool:
    parts = urlsplit(url.lower())
    return bool(_HOME_PATH.fullmatch(parts.path)) and not _SELECTS_A_PAGE.search(parts.query)


def _has_terms_of_its_own(product: Declared) -> bool:
    """Tells a product from a category that calls itself one, which has at most a range of prices."""
    offer = product.offer
    return bool(product.sku or product.gtin or (not offer.is_range and (offer.price or offer.availability)))
