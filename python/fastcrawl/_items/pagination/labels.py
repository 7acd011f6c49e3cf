"""Reads what a link says of itself: in its text, in its classes and in its icon."""

import enum
import re
from functools import lru_cache

from fastcrawl._items.pagination.words import Word, words_of

MAX_LABEL_CHARS = 80


class Label(enum.Enum):
    NEXT_PAGE = enum.auto()
    OLDER = enum.auto()
    NEXT = enum.auto()
    MORE = enum.auto()
    ARROW = enum.auto()
    DOUBLE_ARROW = enum.auto()
    """It leads to the next page on some sites, and to the last on others."""
    MENTION = enum.auto()
    """A word for "next" or "more" among words that are not known."""
    NUMBER = enum.auto()
    PREVIOUS = enum.auto()
    END = enum.auto()
    NEXT_THING = enum.auto()
    """Such as "Next post" or "Next month"."""
    TITLE = enum.auto()
    """Several words that are not known, such as the title of a post."""
    UNKNOWN = enum.auto()
    """A word or two that are not known. They may mean "next" in another language."""
    NONE = enum.auto()


_RIGHT, _LEFT = "→⇒⟶➔➜➝➞➡⇨⭢▶►▸▷⏵⯈", "←⇐⟵⬅⇦⭠◀◄◂◁⏴⯇"
# A browser mirrors these in right-to-left text, so they mean the same in both directions.
_FORWARD, _BACKWARD = ">›〉〉⟩❯❭＞˃ᐳ", "<‹〈〈⟨❮❬＜˂ᐸ"
_DOUBLE_FORWARD, _DOUBLE_BACKWARD = "»≫》⟫⏩", "«≪《⟪⏪"
_END_ARROW = re.compile(r"[>›»▶►]\s?\||\|\s?[<‹«◀◄]|[⇥⇤⏭⏮]")
# An icon font draws such a word as an arrow.
_ICON_LIGATURE = re.compile(r"\b(?:keyboard_)?(?:chevron|arrow|navigate)_([a-z]+)(?:_ios|_alt)?")
_NUMBER = re.compile(r"\d+")
_MAX_DIGITS = 6
_MAX_UNKNOWN_WORDS = 2
_NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_NEXT_NAME = re.compile(
    r"(?:btn|page?|pager|nav|link|go|arrow|icon?)?(?:next|nxt)(?:page|postslink|link|btn|button|arrow)?"
    r"|older|forward|weiter|suivant|siguiente|volgende"
)
_PREVIOUS_NAME = re.compile(r"(?:btn|page?|pager|nav|link|go)?prev(?!iew)[a-z]*|nextprev|newer|back|backward")
_ICON_NAMES = frozenset({"arrow", "arr", "chevron", "angle", "angles", "caret", "triangle"})


def page_number(text: str) -> int | None:
    """Gives the number in a text such as "2", "[2]", "Page 2" or "第2页"."""
    numbers = _NUMBER.findall(text)
    if len(numbers) != 1 or len(numbers[0]) > _MAX_DIGITS:
        return None
    return int(numbers[0]) if {Word.PAGE, Word.FILLER}.issuperset(words_of(text)) else None


@lru_cache(maxsize=4096)
def label_of_text(text: str, is_right_to_left: bool) -> Label:
    """Reads a link's text, or its `title`, `alt` or `aria-label`."""
    if len(text) > MAX_LABEL_CHARS:
        return Label.TITLE
    text = _ICON_LIGATURE.sub(lambda icon: "→" if icon[1] in ("right", "forward", "next") else "←", text)
    words = words_of(text)
    meanings = set(words) - {Word.FILLER}
    if meanings <= {Word.PAGE}:
        return Label.NUMBER if page_number(text) is not None else _label_of_arrows(text, is_right_to_left)
    if meanings <= {Word.END, Word.PAGE}:
        return Label.END
    if Word.OLDER in meanings and meanings <= {Word.OLDER, Word.MORE, Word.PAGE}:
        return Label.OLDER
    if Word.PREVIOUS in meanings and Word.NEXT not in meanings and words.count(Word.UNKNOWN) <= 1:
        return Label.PREVIOUS
    if meanings >= {Word.NEXT, Word.PAGE}:
        return Label.NEXT if meanings & {Word.UNKNOWN, Word.THING} else Label.NEXT_PAGE
    if meanings == {Word.NEXT}:
        return Label.NEXT
    if Word.MORE in meanings and Word.UNKNOWN not in meanings:
        return Label.MORE
    if meanings >= {Word.NEXT, Word.THING}:
        return Label.NEXT_THING
    if words.count(Word.UNKNOWN) > _MAX_UNKNOWN_WORDS:
        return Label.TITLE
    return Label.MENTION if meanings & {Word.NEXT, Word.OLDER, Word.MORE} else Label.UNKNOWN


def _label_of_arrows(text: str, is_right_to_left: bool) -> Label:
    if _END_ARROW.search(text):
        return Label.END
    ahead, behind = (_LEFT, _RIGHT) if is_right_to_left else (_RIGHT, _LEFT)
    if any(sign in behind + _BACKWARD + _DOUBLE_BACKWARD for sign in text):
        return Label.PREVIOUS
    arrows = sum(sign in ahead + _FORWARD for sign in text)
    if arrows > 1 or any(sign in _DOUBLE_FORWARD for sign in text):
        return Label.DOUBLE_ARROW
    return Label.ARROW if arrows else Label.NONE


def name_parts(names: str) -> set[str]:
    """Splits classes and ids into words: "pager__item nextLink" gives pager, item, next and link.

    A class with a colon is left out, since one such as `disabled:opacity-50` holds only in some state.
    """
    if ":" in names:
        names = " ".join(name for name in names.split() if ":" not in name)
    return {part.lower() for part in _NAME_PART.findall(names)}


def label_of_names(parts: set[str], is_right_to_left: bool) -> Label:
    """Reads the `name_parts` of a link, of the element around it, or of its icon."""
    is_next, is_previous = any(map(_NEXT_NAME.fullmatch, parts)), any(map(_PREVIOUS_NAME.fullmatch, parts))
    if is_next != is_previous:
        return Label.NEXT if is_next else Label.PREVIOUS
    if parts & {"loadmore", "showmore", "morelink"} or ("more" in parts and parts & {"load", "show"}):
        return Label.MORE
    if parts & _ICON_NAMES and parts & {"left", "right"}:
        if ("left" if is_right_to_left else "right") not in parts:
            return Label.PREVIOUS
        return Label.DOUBLE_ARROW if parts & {"double", "angles"} else Label.ARROW
    return Label.NONE
