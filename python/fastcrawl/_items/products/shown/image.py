"""Finds the main image of a product."""

import math
import re
from itertools import islice

from fastcrawl._items.products.shown.hints import Hint
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.outline import Element

MAX_IMAGES = 25
"""Only this many are judged, the nearest to the name."""
MIN_SIDE_PIXELS = 100
LARGE_SIDE_PIXELS = 250
MIN_SCORE = 0.0

_SOURCES = (
    "data-zoom-image",
    "data-large_image",
    "data-src",
    "data-original",
    "data-lazy-src",
    "src",
    "data-srcset",
    "srcset",
)
_DECORATION = re.compile(
    r"logo|icon|sprite|spacer|pixel|blank|banner|button|badge|flag|payment|loading|loader|placeholder|stars?\b|rating|\.svg"
)
_PIXELS = re.compile(r"\d{1,5}(?![\d%])")
_BIAS = 1.5
_DESCRIBES_PRODUCT_SCORE = 2.5
_LARGE_SCORE = 1.0
_GALLERY_SCORE = 1.5
_LINK_SCORE = -2.0
_DISTANCE_SCORE = -0.5


def find_image(layout: Layout) -> str | None:
    """Gives the href of the image near the name that is large, in a gallery, or described by the name."""
    nearest = sorted(layout.outline.by_tag["img"], key=lambda image: abs(image.start - layout.position))
    best, best_score = None, MIN_SCORE
    own = (image for image in nearest[: MAX_IMAGES * 8] if not layout.cards.contain(image))
    for image in sorted(islice(own, MAX_IMAGES), key=lambda image: image.order):
        if (source := _source(image)) and (score := _score(layout, image, source)) > best_score:
            # The first image of a gallery is the main one, so a later one has to be clearly better.
            best, best_score = source, score + 1
    return best


def _source(image: Element) -> str | None:
    attributes = image.node.attributes
    for name in _SOURCES:
        source = (attributes.get(name) or "").strip()
        if ("." in source or "/" in source) and not source.startswith("data:") and "{" not in source:
            return source.split()[0].rstrip(",") if name.endswith("srcset") else source
    return None


def _score(layout: Layout, image: Element, source: str) -> float:
    sides = [int(match[0]) for name in ("width", "height") if (match := _PIXELS.match(image.get(name)))]
    hints = layout.regions.hints(image)
    name, alt = layout.name.text.lower() if layout.name else "", image.get("alt").lower().strip()
    is_described = bool(name and alt) and (name in alt or (alt in name and 2 * len(alt) > len(name)))
    if max(sides, default=MIN_SIDE_PIXELS) < MIN_SIDE_PIXELS or Hint.NAVIGATION in hints:
        return -math.inf
    if not is_described and (
        Hint.LOGO in image.hints or _DECORATION.search(source.rpartition("/")[2].lower())
    ):
        return -math.inf
    score = _BIAS + _DISTANCE_SCORE * math.log2(1 + abs(image.start - layout.position))
    if is_described:
        score += _DESCRIBES_PRODUCT_SCORE
    elif image.parent and image.parent.tag == "a" and layout.cards.leads_away(image.parent):
        score += _LINK_SCORE
    if max(sides, default=0) >= LARGE_SIDE_PIXELS:
        score += _LARGE_SCORE
    if Hint.GALLERY in hints or Hint.PRODUCT in hints:
        score += _GALLERY_SCORE
    return score
