"""Chooses the price that a visitor would pay, from those that a page declares and those that it shows.

Each amount gets a score: the likelihood that its place on the page gives it, and more for being declared.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from fastcrawl._items.currencies import NO_LOCALE, Locale
from fastcrawl._items.prices import is_with_tax
from fastcrawl._items.products.declared import Declared, Offer
from fastcrawl._items.products.evidence import Evidence
from fastcrawl._items.products.record import Source
from fastcrawl._items.products.shown.ranking import ShownPrice
from fastcrawl._items.products.shown.reading import Shown

SELECTED = 1.5
"""The score of the variant that the URL selects. The HTML often shows another until a script has run."""
DECLARED = 0.7
EMBEDDED = 0.5
OTHER_OFFER = 0.35
CONFIRMED = 0.3
"""What a declared price gains by being shown, unless as an instalment or the like."""
AGREEMENT = 0.1
"""What each further source adds to an amount."""

LIKELY = 0.9
CERTAIN = 0.98
MAX_CHANGE_FACTOR = 2
"""A price that has changed since it was declared is within this factor of what it was."""
MAX_DISCOUNT_FACTOR = 20

_SCALES = (Decimal(100), Decimal(1000), Decimal("0.01"), Decimal("0.001"))
_SHARED_SIGNS = ("$", "kr", "¥", "Rs", "lei", "руб")


@dataclass(frozen=True, eq=False)
class Choice:
    """The price, and the offer that declares it if one does."""

    amount: Decimal
    source: Source
    offer: Offer | None = None
    shown: ShownPrice | None = None


def choose_price(evidence: Evidence) -> Choice | None:
    """Gives the likeliest price. Scripts are read only if the page's text leaves a doubt."""
    shown = evidence.shown
    choice = _best(evidence.declared, shown)
    if choice and choice.offer and (choice.shown or not shown.prices):
        return choice
    if choice and choice.shown and choice.shown.likelihood >= CERTAIN:
        return choice
    return _best(evidence.declared + evidence.embedded, shown)


def _best(products: list[Declared], shown: Shown) -> Choice | None:
    scores = _declared_scores(products, shown)
    if (price := shown.price) and all(choice.amount != price.amount for choice in scores):
        unseen = {choice: score for choice, score in scores.items() if not choice.shown}
        scores[Choice(price.amount, Source.TEXT, shown=price)] = _undeclared_score(price, unseen)
    return max(scores, key=scores.__getitem__, default=None)


def _declared_scores(products: list[Declared], shown: Shown) -> dict[Choice, float]:
    on_page = {price.amount: price for price in shown.prices}
    sources = Counter(amount for amount, _ in {(each.offer.price, each.source) for each in products})
    scores: dict[Choice, float] = {}
    for product, offer, score in _scored_offers(products):
        if not offer.price or _is_former(seen := on_page.get(offer.price), shown):
            continue
        if seen:
            score += seen.likelihood + (CONFIRMED if score >= DECLARED and not seen.is_other else 0)
        score += AGREEMENT * max(sources[offer.price] - 1, 0)
        scores[Choice(offer.price, product.source, offer, seen)] = score
    return scores


def _undeclared_score(price: ShownPrice, unseen: dict[Choice, float]) -> float:
    """Scores the shown price against the declared ones that the page does not show.

    Those may be stale. But a script may also be about to show one, and then the likeliest amount in the HTML
    is a delivery charge or the like.
    """
    if restated := [score for choice, score in unseen.items() if _restates(price.amount, choice.amount)]:
        return price.likelihood + max(restated)
    rival = max(unseen, key=unseen.__getitem__, default=None)
    if not rival or unseen[rival] < EMBEDDED:
        return price.likelihood
    if unseen[rival] < DECLARED:
        return price.likelihood if price.likelihood >= LIKELY else 0
    is_comparable = 1 / MAX_CHANGE_FACTOR <= price.amount / rival.amount <= MAX_CHANGE_FACTOR
    code = NO_LOCALE.currency(rival.offer.currency or "") if rival.offer else None
    is_converted = code and price.currency and not _look_alike(code, price.currency)
    return price.likelihood if price.likelihood >= CERTAIN and (is_comparable or is_converted) else 0


def _scored_offers(products: list[Declared]) -> Iterator[tuple[Declared, Offer, float]]:
    for product in products:
        if product.is_selected:
            score = SELECTED
        elif product.source in (Source.SCRIPT, Source.ATTRIBUTE) or product.offer.is_range:
            score = EMBEDDED
        else:
            score = DECLARED
        yield product, product.offer, score
        for offer in product.offers[1:]:
            yield product, offer, OTHER_OFFER


def _is_former(price: ShownPrice | None, shown: Shown) -> bool:
    """Whether the page strikes out this price and shows a lower one."""
    return bool(price and price.is_former and shown.price and shown.price.amount < price.amount)


def _restates(shown: Decimal, declared: Decimal) -> bool:
    """Whether a declared amount is the shown one in cents, with a misread separator, or before tax."""
    return any(declared * scale == shown for scale in _SCALES) or is_with_tax(shown, declared)


def regular_price(choice: Choice, evidence: Evidence) -> tuple[Decimal, Source] | None:
    """Gives the price before a discount: the declared one, or else the one that the page strikes out."""
    found: list[tuple[Decimal | None, Source]] = [
        (choice.offer.regular_price if choice.offer else None, choice.source),
        *(
            (each.offer.regular_price, each.source)
            for each in evidence.declared
            if each.offer.price == choice.amount
        ),
    ]
    if evidence.shown.price and evidence.shown.price.amount == choice.amount:
        found.append((evidence.shown.regular_price, Source.TEXT))
    for amount, source in found:
        if amount and choice.amount < amount < choice.amount * MAX_DISCOUNT_FACTOR:
            return amount, source
    return None


def currency(choice: Choice, evidence: Evidence) -> tuple[str, Source] | None:
    """Gives the price's currency. A shop that converts its prices may show another than it declares."""
    shown = choice.shown
    declared = [(choice.offer.currency if choice.offer else None, choice.source)]
    declared += [(each.offer.currency, each.source) for each in evidence.declared + evidence.embedded_if_read]
    for written, source in declared:
        if not written:
            continue
        code = evidence.locale.currency(written) or written
        if choice.offer or not shown or not shown.currency or _look_alike(code, shown.currency):
            return code, source
    return (shown.currency, Source.TEXT) if shown and shown.currency else None


def _look_alike(one: str, other: str) -> bool:
    """Whether two currencies share a sign, as CAD and USD do. A code begins with that of its country."""
    return one == other or any(
        all(Locale(code[:2].lower()).currency(sign) == code for code in (one, other))
        for sign in _SHARED_SIGNS
    )
