"""Collects the clues that one mention of a price has by itself: its markup, its words and its region."""

import re
from collections.abc import Iterator
from itertools import islice

from fastcrawl._items.products.shown import words
from fastcrawl._items.products.shown.cards import MAX_TEASER_PIECES
from fastcrawl._items.products.shown.clues import Clue
from fastcrawl._items.products.shown.hints import NO_HINTS, Hint
from fastcrawl._items.products.shown.layout import Layout
from fastcrawl._items.products.shown.mentions import MAX_MARK_CHARS, Mention
from fastcrawl._items.products.shown.outline import Element

MAX_OWN_PIECES = 8
"""A price and its label are in an element with no more pieces of text than this."""
MAX_EXTRA_PIECES = 3
"""An element with more than this beside a price is not the markup of that price."""
MAX_LEVELS = 10
MAX_LABEL_CHARS = 45
MAX_LABEL_PIECES = 2
MAX_LABEL_WORDS = 4
MIN_SENTENCE_CHARS = 45

_CLUE_BY_OWN_HINT = {
    Hint.PRICE: Clue.NAMED_PRICE,
    Hint.STRUCK: Clue.STRUCK,
    Hint.REGULAR: Clue.REGULAR,
    Hint.OTHER_AMOUNT: Clue.NAMED_OTHER,
    Hint.BEFORE_TAX: Clue.BEFORE_TAX,
    Hint.LARGE: Clue.LARGE,
    Hint.BOLD: Clue.BOLD,
    Hint.SMALL: Clue.SMALL,
}
_CLUE_BY_REGION = {
    Hint.STRUCK: Clue.STRUCK,
    Hint.CHOICE: Clue.IN_CHOICE,
    Hint.PRODUCT: Clue.IN_PRODUCT,
    Hint.OTHER_PRODUCTS: Clue.IN_OTHER_PRODUCTS,
    Hint.BASKET: Clue.IN_BASKET,
    Hint.NAVIGATION: Clue.IN_NAVIGATION,
    Hint.SIDEBAR: Clue.IN_SIDEBAR,
    Hint.DIALOG: Clue.IN_DIALOG,
    Hint.PROSE: Clue.IN_PROSE,
    Hint.HIDDEN: Clue.HIDDEN,
}
_CLUE_IF_UNSURE = {Clue.LABELLED_OTHER: Clue.AFTER_OTHER_WORDS, Clue.LABELLED_FORMER: Clue.REGULAR}
_END_OF_PHRASE = re.compile(r"[!|•](?=\s*\w)")
_PLUS_OR_MINUS = re.compile(r"[ (]*+(?:\+ ?|[-−])")


def clues_of(layout: Layout, index: int) -> set[Clue]:
    """Gives the clues of one of the layout's mentions."""
    mention = layout.mentions[index]
    if layout.cards.contain(mention.element):
        return {Clue.IN_CARD}
    previous = layout.mentions[index - 1] if index else None
    following = layout.mentions[index + 1] if index + 1 < len(layout.mentions) else None
    own = _own_elements(layout, index)
    clues = {*_markup_clues(mention, own), *_region_clues(layout, mention)}
    clues.update(_label_clues(*_label(layout, mention, previous)))
    clues.update(_suffix_clues(*_suffix(layout, mention, following)))
    other_chars = len(mention.before) + len(mention.after)
    if other_chars <= MAX_MARK_CHARS:
        clues.add(Clue.ALONE)
    if layout.anchor.tag == "h1" and layout.anchor.contains(mention.element):
        clues.add(Clue.IN_NAME)
    elif other_chars >= MIN_SENTENCE_CHARS or _is_between_sentences(layout, mention):
        clues.add(Clue.IN_SENTENCE)
    if _PLUS_OR_MINUS.fullmatch(mention.before) and not (previous and previous.end >= mention.start):
        clues.add(Clue.HAS_SIGN)
    if mention.is_bare:
        clues.add(Clue.NO_CURRENCY)
    return clues


def _own_elements(layout: Layout, index: int) -> list[Element]:
    """Gives the elements around a mention that hold no other amount and little other text."""
    mention = layout.mentions[index]
    others = [
        other
        for other in layout.mentions[max(index - 2, 0) : index + 3]
        if other.price.amount != mention.price.amount and other.start != mention.start
    ]
    max_size = mention.end - mention.start + MAX_EXTRA_PIECES
    own: list[Element] = []
    for element in islice(mention.element.lineage(), MAX_LEVELS):
        if element.size > max_size or any(element.contains(other.element) for other in others):
            break
        if own and element.contains(layout.anchor):
            break
        own.append(element)
    return own


def _markup_clues(mention: Mention, own: list[Element]) -> Iterator[Clue]:
    hints = NO_HINTS.union(*(element.hints for element in own))
    yield from (_CLUE_BY_OWN_HINT[hint] for hint in hints if hint in _CLUE_BY_OWN_HINT)
    if Hint.PRICE in mention.element.close_hints(2 * MAX_OWN_PIECES):
        yield Clue.NAMED_PRICE
    if Hint.FORMER in hints:
        yield Clue.NAMED_FORMER
    elif Hint.CURRENT in hints and Hint.STRUCK not in hints:
        yield Clue.NAMED_CURRENT


def _region_clues(layout: Layout, mention: Mention) -> Iterator[Clue]:
    hints = layout.regions.hints(mention.element)
    yield from (_CLUE_BY_REGION[hint] for hint in hints if hint in _CLUE_BY_REGION)
    if Hint.HEADER in hints and mention.start < layout.position:
        yield Clue.IN_HEADER
    teaser = None
    for element in islice(mention.element.lineage(), MAX_LEVELS):
        if element.contains(layout.anchor):
            break
        if element.tag == "a" and layout.cards.leads_away(element):
            yield Clue.IN_LINK
        if element in layout.cards.rows:
            yield Clue.IN_ROW
        if element.size <= MAX_TEASER_PIECES:
            teaser = element
    if teaser and layout.cards.teaser_titles(teaser, mention.start):
        yield Clue.IN_TEASER


def _label(layout: Layout, mention: Mention, previous: Mention | None) -> tuple[str, bool]:
    """Gives the words that lead up to a price, and whether they are surely about it."""
    label, is_sure = _END_OF_PHRASE.split(mention.before)[-1], True
    first = max(previous.end if previous else 0, mention.start - MAX_LABEL_PIECES)
    for position in range(mention.start - 1, first - 1, -1):
        if len(label.strip()) > MAX_MARK_CHARS or not _belongs_to(layout, position, mention, previous):
            break
        text = layout.outline.lowered[position]
        # "Save 20%" is complete in itself, and so is a longer text that does not end as a label does.
        if ("%" in text and "(" not in label) or (
            len(text.split()) > MAX_LABEL_WORDS and not _ends_as_label(text)
        ):
            break
        label = f"{text} {label}"
        element = layout.outline.parents[position]
        shared = mention.element.common_ancestor(element)
        is_sure = (
            ":" in label or shared is element or (shared.start == position and shared.end <= mention.end + 1)
        )
    return label[-MAX_LABEL_CHARS:], is_sure


def _ends_as_label(text: str) -> bool:
    return text.endswith(":") or bool(words.OTHER_BEFORE.search(" ".join(text.split()[-2:])))


def _suffix(layout: Layout, mention: Mention, following: Mention | None) -> tuple[str, bool]:
    """Gives the words that follow a price, and whether they could also be the label of something else."""
    outline, suffix = layout.outline, mention.after
    is_shared = bool(following and following.start == mention.start)
    last = min(following.start if following else len(outline.texts), mention.end + MAX_LABEL_PIECES)
    for position in range(mention.end, last):
        text = outline.lowered[position]
        if (
            len(suffix.strip()) > MAX_MARK_CHARS
            or text.endswith(":")
            or not _belongs_to(layout, position, mention, following)
        ):
            break
        suffix = f"{suffix} {text}"
        is_shared = mention.element.common_ancestor(outline.parents[position]).end > position + 1
    return "" if suffix.rstrip().endswith(":") else suffix.strip()[:MAX_LABEL_CHARS], is_shared


def _belongs_to(layout: Layout, position: int, mention: Mention, rival: Mention | None) -> bool:
    """Whether a piece of text goes with a price, and not with the price on its other side or with none."""
    element = layout.outline.parents[position]
    if position == layout.position or (
        layout.name and layout.anchor.size <= MAX_OWN_PIECES and layout.anchor.contains(element)
    ):
        return False
    shared = mention.element.common_ancestor(element)
    if rival and rival.element.common_ancestor(element).size < shared.size:
        return False
    is_label = position < mention.start and layout.outline.texts[position].endswith(":")
    return is_label or shared.size <= MAX_OWN_PIECES or shared is element


def _is_between_sentences(layout: Layout, mention: Mention) -> bool:
    """Whether a price is an emphasized part of a longer text."""
    outline, around = layout.outline, mention.element.parent
    beside = [at for at in (mention.start - 1, mention.end) if 0 <= at < len(outline.texts)]
    chars = sum(len(outline.texts[at]) for at in beside if outline.parents[at] is around)
    return chars >= MIN_SENTENCE_CHARS and around is not None and around.tag not in ("td", "body", "font")


def _label_clues(label: str, is_sure: bool) -> Iterator[Clue]:
    if not label:
        return
    if words.BEFORE_TAX.search(label):
        yield Clue.BEFORE_TAX
    elif words.WITH_TAX.search(label):
        yield Clue.WITH_TAX
    if clue := _role_in_label(label):
        yield clue if is_sure else _CLUE_IF_UNSURE.get(clue, clue)
        return
    if words.CURRENT.search(label):
        yield Clue.LABELLED_CURRENT
    if words.PRICE.search(label):
        yield Clue.LABELLED_PRICE


def _role_in_label(label: str) -> Clue | None:
    """Gives what a label calls an amount, unless that is simply the price."""
    if words.BUY.match(label):
        return None
    if words.COUNT_BEFORE.search(label) or words.TAX_ALONE.fullmatch(label.strip()):
        return Clue.LABELLED_OTHER
    if words.UNIT_BEFORE.search(label):
        return Clue.PER_UNIT
    label = words.NOW.split(words.BEFORE_TAX.sub("", label))[-1]
    if words.FORMER.search(label):
        return Clue.LABELLED_FORMER
    if words.OTHER_BEFORE.search(label):
        return Clue.LABELLED_OTHER
    if words.SAVING.search(label) and not words.PRICE.search(label):
        return Clue.LABELLED_OTHER
    if shipping := words.SHIPPING.search(label):
        # "Free shipping" labels nothing, unless it goes on to say from what amount.
        is_complete = words.FREE_OR_INCLUDED.search(label) and not words.FROM.match(label.split()[-1])
        if not is_complete or len(label[shipping.end() :].split()) > 1:
            return Clue.LABELLED_OTHER
    return Clue.REGULAR if words.REGULAR.search(label) else None


def _suffix_clues(suffix: str, is_shared: bool) -> Iterator[Clue]:
    if not suffix:
        return
    if words.PER_UNIT.match(suffix):
        yield Clue.PER_UNIT
    elif words.PER_PERIOD.match(suffix) or (not is_shared and words.OTHER_AFTER.match(suffix)):
        yield Clue.LABELLED_OTHER
    elif not is_shared and words.FORMER_AFTER.fullmatch(suffix.rstrip(").*")):
        yield Clue.LABELLED_FORMER
    elif words.WITH_TAX.search(suffix):
        yield Clue.WITH_TAX
    elif words.BEFORE_TAX.search(suffix):
        yield Clue.BEFORE_TAX
