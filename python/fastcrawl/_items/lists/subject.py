"""Decides whether a page is about its best list, or about an article or a product beside it."""

from itertools import islice

from fastcrawl._items.lists.choosing import Candidate
from fastcrawl._items.lists.outline import IMAGE, OWN_LINK, PRICE, TITLE_LINK, Node
from fastcrawl._items.lists.records import MAX_TEASER_CHARS
from fastcrawl._items.lists.regions import Regions
from fastcrawl._items.lists.surroundings import Declared, Surroundings

CAPTION_CHARS, INTRODUCTION_CHARS, ARTICLE_CHARS = 250, 600, 1200
"""The lengths from which paragraphs are more than a caption, more than an introduction, and an article."""
MIN_GRID_RECORDS = 4
MAX_WRAPPERS = 3

_COMMENT_WORDS = frozenset({"comment", "comments", "commentlist", "review", "reviews"})


def is_subject(best: Candidate, around: Surroundings, declared: Declared, regions: Regions) -> bool:
    """Whether the page is about this list."""
    if best.are_posts and (declared is Declared.THREAD or len(best.records) == 1):
        return declared is Declared.THREAD
    if _are_comments_on_text(best, around, declared, regions.headline):
        return False
    are_teasers = best.is_rich and best.is_linked
    is_paged = are_teasers and regions.has_pager_after(best.records[-1].last)
    if _is_product_page(best, around, declared):
        return is_paged and not around.has_buy_button_before
    if declared is Declared.ARTICLE:
        # Some blogs declare the first post of every archive page.
        has_titles = _is_grid(best) or (best.has_mostly(TITLE_LINK) and (is_paged or len(best.records) > 1))
        return has_titles and around.prose_before <= CAPTION_CHARS and around.prose <= best.chars / 4
    if is_paged:
        return True
    if regions.headline and best.records[-1].last.end < regions.headline.order:
        return _is_grid(best, PRICE) or (are_teasers and not around.prose)
    return _outweighs_prose(best, around)


def _is_grid(best: Candidate, marks: int = 0) -> bool:
    count = len(best.records)
    are_tiles = best.is_rich and best.is_linked and best.chars <= MAX_TEASER_CHARS * count
    return count >= MIN_GRID_RECORDS and are_tiles and best.has_mostly(IMAGE | marks)


def _is_product_page(best: Candidate, around: Surroundings, declared: Declared) -> bool:
    if declared is Declared.PRODUCT:
        # Some shops declare a category as one product, to have its rating shown by search engines.
        return around.has_price_before or around.has_buy_button_before or not _is_grid(best, PRICE)
    may_be_listing = best.is_linked and (best.has_mostly(PRICE) or best.has_mostly(TITLE_LINK))
    return around.has_price_before and (around.has_buy_button_before or not may_be_listing)


def _are_comments_on_text(
    best: Candidate, around: Surroundings, declared: Declared, headline: Node | None
) -> bool:
    wrappers = islice(best.records[0].first.ancestors(), MAX_WRAPPERS)
    if all(_COMMENT_WORDS.isdisjoint(node.words) for node in wrappers) or best.has_mostly(TITLE_LINK):
        return False
    if declared in (Declared.ARTICLE, Declared.PRODUCT) or around.prose_before > CAPTION_CHARS:
        return True
    around_headline = headline.ancestors() if headline else ()
    return any(node.tag == "article" or "hentry" in node.words for node in around_headline)


def _outweighs_prose(best: Candidate, around: Surroundings) -> bool:
    """Weighs a list against the page's paragraphs. Those under a grid are often only for search engines."""
    if _is_grid(best, PRICE):
        return around.prose_before <= max(2 * ARTICLE_CHARS, best.chars / 4)
    if around.prose_before > max(ARTICLE_CHARS, best.chars / 4):
        return False
    if not best.is_linked and not best.are_posts and around.chars > best.chars / 2:
        return False
    are_last_products = len(best.records) < MIN_GRID_RECORDS and best.has_mostly(IMAGE | PRICE | OWN_LINK)
    if are_last_products and around.prose_before <= INTRODUCTION_CHARS:
        return True
    if _is_grid(best) and around.prose_before <= CAPTION_CHARS:
        return True
    if best.is_rich and best.is_linked and len(best.records) > 2:
        return around.prose <= max(ARTICLE_CHARS, best.chars)
    return around.prose <= max(CAPTION_CHARS, best.chars / 2)
