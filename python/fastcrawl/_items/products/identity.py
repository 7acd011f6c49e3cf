"""Tells a page's own product from related ones, and the selected variant from the others."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from fastcrawl._content.metadata import tidy
from fastcrawl._items.products import values
from fastcrawl._items.products.declared import Declared, Offer

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body
    from fastcrawl._items.products.meta import MetaTags

MAX_URL_CHARS = 2000
MIN_ID_CHARS = 4
SAME_NAME = 0.7
"""From this agreement on, a name is taken for the one in the page's heading."""
NAME_WEIGHT = 0.7
"""How much of an agreement is the share of the name's words. The rest is the share of the title's."""
URL_FIT = 0.6
"""What a candidate gains by having the page's URL or an identifier from it."""
VARIANT_FIT = 0.15
MAX_UNNAMED_PRICES = 2
TOLERANCE = 0.1
"""Candidates whose fit is this close to the best are taken for the same product."""

_PARAMETER_VALUE = re.compile(r"[?&#;][^?&#;=]*+=([^?&#;]+)")
_SELECTED_VARIANT = (
    "form input[name=id]:is([type=hidden], [checked]), form select[name=id] option[selected], "
    "form input:is([name=variation_id], [name=variant_id], [name=variantId], [name=sku])[type=hidden]"
)


def words(text: str) -> frozenset[str]:
    return frozenset(values.split_words(text))


def selection_keys(identifiers: Iterable[object], urls: Iterable[object] = ()) -> frozenset[str]:
    """Gives the values that may select a variant: its identifiers, and its URLs' paths and parameters."""
    keys = [code for code in map(values.identifier, identifiers) if code]
    for url in urls:
        if isinstance(url, str):
            keys += [_path(url), *map(unquote, _PARAMETER_VALUE.findall(url[:MAX_URL_CHARS]))]
    return frozenset(key.lower() for key in keys if key)


def _path(url: str) -> str:
    without_query = re.split("[?#]", url[:MAX_URL_CHARS], maxsplit=1)[0]
    return unquote(re.sub(r"^(?:https?:)?//[^/]*", "", without_query)).rstrip("/").lower()


class Identity:
    """What a page's URL, titles and form say about which product it is."""

    def __init__(self, body: "Body", tree: LexborHTMLParser, meta: "MetaTags") -> None:
        self._tree = tree
        self._url = body.url
        heading = tree.css_first("h1")
        titles = [heading.text(separator=" ") if heading else None, meta.get("og:title"), body.page.title]
        self._titles = [found for title in titles if (found := words(tidy(title or "")))]
        self._paths = {_path(url) for url in (body.url, meta.get("og:url")) if url}
        self._url_text = unquote(body.url[:MAX_URL_CHARS]).lower().split("/", 3)[-1]

    def agreement(self, name: str | None) -> float:
        """How well a name agrees with the page's heading or title, from 0 to 1.

        A title usually adds the shop's name, so its own words that the name lacks count for less.
        """
        own = words(name or "")
        if not own:
            return 0.0
        scores = (
            len(own & title) * (NAME_WEIGHT / len(own) + (1 - NAME_WEIGHT) / len(title))
            for title in self._titles
        )
        return max(scores, default=0.0)

    def has_title_word(self, wanted: frozenset[str]) -> bool:
        return any(wanted & title for title in self._titles)

    def is_in_url(self, code: str | None) -> bool:
        """Whether an identifier is a whole part of the page's URL."""
        if not code or len(code) < MIN_ID_CHARS or not any(map(str.isdigit, code)):
            return False
        before, found, after = self._url_text.partition(code.lower())
        return bool(found) and not before[-1:].isdigit() and not after[:1].isdigit()

    def own(self, candidates: list[Declared]) -> list[Declared]:
        """Gives those of a source's candidates that are the page's product, with their offers in order."""
        named = [each for each in candidates if each.name]
        unnamed = [each for each in candidates if not each.name]
        fits = sorted(((self._fit(each), each) for each in named), key=lambda pair: -pair[0])
        is_alone = len({each.name for each in named}) == 1
        found = []
        if fits and fits[0][0] >= (0 if is_alone else SAME_NAME):
            best_fit, best = fits[0]
            found = [each for fit, each in fits if fit >= best_fit - TOLERANCE or self._repeats(each, best)]
        # Many offers without names are those of a list, and one or two are those of the page's product.
        if len({each.offer.price for each in unnamed} - {None}) <= MAX_UNNAMED_PRICES and (
            found or not named
        ):
            found += unnamed
        for each in found:
            self._order_offers(each)
        return found

    def _fit(self, candidate: Declared) -> float:
        """How surely a candidate is the page's product. It is negative if its URL is another page's."""
        fit = self.agreement(candidate.name)
        if any(map(self.is_in_url, (candidate.sku, candidate.product_id))):
            fit += URL_FIT
        if any(offer.keys & self._parameters for offer in candidate.offers):
            fit += VARIANT_FIT
        path = _path(candidate.url or "")
        if path in self._paths and path:
            fit += URL_FIT
        elif path and fit < SAME_NAME and not any(own.endswith(path) for own in self._paths):
            fit -= URL_FIT
        return fit

    @staticmethod
    def _repeats(candidate: Declared, best: Declared) -> bool:
        """Whether a candidate describes the best one again, as a widget for reviews does."""
        return candidate.name == best.name and candidate.sku in (None, best.sku)

    def _order_offers(self, product: Declared) -> None:
        """Puts first the offer that the URL or the form selects, or else the first that can be bought."""
        if len(product.offers) < 2:
            return
        product.offers.sort(key=lambda offer: (not offer.price, offer.availability in values.UNAVAILABLE))
        selected = self._selected(product.offers, self._parameters)
        selected = selected or self._selected(product.offers, self._paths)
        selected = selected or self._selected(product.offers, self._form_values)
        if selected:
            product.offers.sort(key=lambda offer: offer is not selected)
            product.is_selected = True

    @staticmethod
    def _selected(offers: list[Offer], keys: set[str]) -> Offer | None:
        matches = [len(offer.keys & keys) for offer in offers]
        most = max(matches)
        return offers[matches.index(most)] if most > min(matches) else None

    @cached_property
    def _parameters(self) -> set[str]:
        return {unquote(value).lower() for value in _PARAMETER_VALUE.findall(self._url[:MAX_URL_CHARS])}

    @cached_property
    def _form_values(self) -> set[str]:
        return {(node.attrs.get("value") or "").lower() for node in self._tree.css(_SELECTED_VARIANT)}
