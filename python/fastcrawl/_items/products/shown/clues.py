"""The clues to whether an amount is the price that a visitor would pay, and the weight of each.

A mention's score is the sum of its weights, less a cost for distance. It is read as log odds.
"""

from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum, auto

from fastcrawl._items.products.shown.mentions import Mention


class Clue(StrEnum):
    NAMED_PRICE = auto()
    NAMED_CURRENT = auto()
    NAMED_FORMER = auto()
    NAMED_OTHER = auto()
    STRUCK = auto()
    LARGE = auto()
    BOLD = auto()
    SMALL = auto()
    NO_CURRENCY = auto()
    HAS_SIGN = auto()
    """A plus or a minus."""

    LABELLED_PRICE = auto()
    LABELLED_CURRENT = auto()
    LABELLED_FORMER = auto()
    LABELLED_OTHER = auto()
    AFTER_OTHER_WORDS = auto()
    """Words such as "warranty" come before it, but may be about something else."""
    REGULAR = auto()
    PER_UNIT = auto()
    BEFORE_TAX = auto()
    WITH_TAX = auto()
    ALONE = auto()
    IN_SENTENCE = auto()
    IN_TITLE = auto()
    IN_NAME = auto()

    IN_CARD = auto()
    IN_TEASER = auto()
    IN_ROW = auto()
    IN_LINK = auto()
    IN_CHOICE = auto()
    IN_PRODUCT = auto()
    IN_OTHER_PRODUCTS = auto()
    IN_BASKET = auto()
    IN_NAVIGATION = auto()
    IN_HEADER = auto()
    IN_SIDEBAR = auto()
    IN_DIALOG = auto()
    IN_PROSE = auto()
    HIDDEN = auto()

    FIRST = auto()
    CLOSEST_IN_TREE = auto()
    BY_BUY_CONTROL = auto()
    BELOW_FORMER = auto()
    ABOVE_NEIGHBOUR = auto()
    END_OF_RANGE = auto()
    AGREES_WITH_PERCENTAGE = auto()
    NO_RIVAL = auto()
    """It is called a list or a unit price, but the product shows no other."""
    REPEATED = auto()
    HAS_TWIN_WITH_TAX = auto()


@dataclass(slots=True, eq=False)
class Candidate:
    """A mention with what is known about it."""

    mention: Mention
    clues: set[Clue]
    regular_amount: Decimal | None = None
    score: float = 0

    @property
    def amount(self) -> Decimal:
        return self.mention.price.amount


BIAS = 1.0
NO_PRICE_SCORE = 1.0
"""The score of the answer that none of the amounts is the price."""
DISTANCE_WEIGHT = -0.9
"""For each doubling of the distance from the name, beyond `FREE_DISTANCE` pieces of text."""
FREE_DISTANCE = 12

WEIGHTS = {
    # The markup of the amount itself.
    Clue.NAMED_PRICE: 1.5,
    Clue.NAMED_CURRENT: 1.0,
    Clue.NAMED_FORMER: -3.5,
    Clue.NAMED_OTHER: -2.5,
    Clue.STRUCK: -6.0,
    Clue.LARGE: 1.0,
    Clue.BOLD: 0.4,
    Clue.SMALL: -0.6,
    Clue.NO_CURRENCY: -1.8,
    Clue.HAS_SIGN: -3.5,
    # The words beside it.
    Clue.LABELLED_PRICE: 1.0,
    Clue.LABELLED_CURRENT: 0.8,
    Clue.LABELLED_FORMER: -4.0,
    Clue.LABELLED_OTHER: -4.0,
    Clue.AFTER_OTHER_WORDS: -2.0,
    Clue.REGULAR: 0.0,
    Clue.PER_UNIT: -3.5,
    Clue.BEFORE_TAX: -0.5,
    Clue.WITH_TAX: 0.8,
    Clue.ALONE: 0.7,
    Clue.IN_SENTENCE: -2.2,
    Clue.IN_TITLE: 2.0,
    Clue.IN_NAME: 2.0,
    # The part of the page that it is in.
    Clue.IN_CARD: -7.0,
    Clue.IN_TEASER: -2.5,
    Clue.IN_ROW: -1.0,
    Clue.IN_LINK: -2.0,
    Clue.IN_CHOICE: -1.2,
    Clue.IN_PRODUCT: 0.5,
    Clue.IN_OTHER_PRODUCTS: -3.0,
    Clue.IN_BASKET: -3.5,
    Clue.IN_NAVIGATION: -3.0,
    Clue.IN_HEADER: -2.5,
    Clue.IN_SIDEBAR: -0.7,
    Clue.IN_DIALOG: -1.5,
    Clue.IN_PROSE: -0.8,
    Clue.HIDDEN: -2.2,
    # How it compares with the other amounts.
    Clue.FIRST: 1.5,
    Clue.CLOSEST_IN_TREE: 0.8,
    Clue.BY_BUY_CONTROL: 1.0,
    Clue.BELOW_FORMER: 1.5,
    Clue.ABOVE_NEIGHBOUR: -2.5,
    Clue.END_OF_RANGE: -2.0,
    Clue.AGREES_WITH_PERCENTAGE: 1.5,
    Clue.NO_RIVAL: -1.5,
    Clue.REPEATED: 0.6,
    Clue.HAS_TWIN_WITH_TAX: -3.5,
}

FORMER = frozenset({Clue.STRUCK, Clue.NAMED_FORMER, Clue.LABELLED_FORMER})
OTHER_AMOUNT = frozenset({Clue.NAMED_OTHER, Clue.LABELLED_OTHER, Clue.PER_UNIT, Clue.HAS_SIGN})
ELSEWHERE = frozenset(
    {Clue.IN_CARD, Clue.IN_TEASER, Clue.IN_OTHER_PRODUCTS, Clue.IN_BASKET, Clue.IN_NAVIGATION}
)
