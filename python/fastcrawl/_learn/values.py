"""Compares values: whether two are the same but for their spelling, and whether they have the same form."""

import functools
import re
import unicodedata

NUMBER = r"\d+(?:[.,]\d+)*"
SPACED_NUMBER = r"\d+(?:\s\d{3}\b)*(?:[.,']\d+)*"
"""It also takes a number whose thousands are set apart by spaces or apostrophes."""
CURRENCY_SIGN = re.compile(
    "[$¢£¥\u20a0-\u20bf฿円元]|\\b(?:EUR|USD|GBP|CHF|PLN|SEK|zł|Kč|kr|Ft|lei|руб|Rs)\\b"
)
CENTS = r"\d[.,]\d\d\b"

_SPELLINGS = str.maketrans(
    dict.fromkeys('‘’‚`“”„«»"', "'")
    | dict.fromkeys("‐‑‒–—−", "-")
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\ufeff^", "")
)
_XML_SPACES = re.compile(r"[ \t\r\n]+")
_NUMBER = re.compile(SPACED_NUMBER)
_AMOUNT = re.compile(r"(?<![\d.,])\d+(?:[.,]\d{3})*[.,]\d\d\b(?![.,]\d)")
_LETTERS = re.compile(r"[^\W\d]+")
_URL = re.compile(r"(?:https?:)?//\S+$|/\S+$")
_MAX_PRICE_CHARS = 40
_MIN_SHARE_OF_DIGITS = 0.3
_MAX_LENGTH_RATIO = 8

# How far a value has the form of another, from 0 to 1.
_SAME_FORM = 1.0
_NEAR_FORM = 0.85
_UNUSUAL_FORM = 0.7
_OTHER_FORM = 0.25


def fold(text: str) -> str:
    """Removes the differences of case, spaces, quotes and dashes. Each character is folded by itself."""
    return "".join(unicodedata.normalize("NFKD", text).casefold().translate(_SPELLINGS).split())


def normalize_space(text: str) -> str:
    """Does what the XPath function of this name does, which leaves no-break spaces as they are."""
    return _XML_SPACES.sub(" ", text).strip(" ")


def is_price(text: str) -> bool:
    if len(text) > _MAX_PRICE_CHARS or not _NUMBER.search(text):
        return False
    return bool(CURRENCY_SIGN.search(text) or _AMOUNT.search(text))


def numbers_in(text: str) -> list[str]:
    return _NUMBER.findall(text)


@functools.lru_cache(maxsize=4096)
def likeness(example: str, value: str) -> float:
    """Says how far a value has the form of an example, such as that of a price, a date, a URL or a name."""
    if value.endswith(":") and not example.endswith(":"):
        return _OTHER_FORM
    if bool(_URL.match(example)) != bool(_URL.match(value)):
        return _OTHER_FORM
    if _URL.match(example):
        return _SAME_FORM
    if _is_numeric(example):
        return _likeness_of_numbers(example, value)
    if CURRENCY_SIGN.search(value) and _is_numeric(value) and not CURRENCY_SIGN.search(example):
        return _OTHER_FORM
    shorter, longer = sorted((len(example), len(value)))
    if longer > _MAX_LENGTH_RATIO * shorter or _is_numeric(value):
        return _UNUSUAL_FORM
    return _SAME_FORM


def _likeness_of_numbers(example: str, value: str) -> float:
    if _outline(example) == _outline(value):
        return _SAME_FORM
    if bool(CURRENCY_SIGN.search(example)) != bool(CURRENCY_SIGN.search(value)) or not numbers_in(value):
        return _OTHER_FORM
    is_code = not is_price(example) and " " not in example and " " not in value
    if is_code and _LETTERS.search(example):
        return _SAME_FORM if len(example) == len(value) else _NEAR_FORM
    if is_code or len(numbers_in(example)) == len(numbers_in(value)):
        return _UNUSUAL_FORM
    return _OTHER_FORM


def _is_numeric(text: str) -> bool:
    digits = sum(map(str.isdigit, text))
    return digits > 0 and digits >= _MIN_SHARE_OF_DIGITS * sum(map(str.isalnum, text))


def _outline(text: str) -> str:
    """Gives "a 9, 9" for "March 3, 2020"."""
    return " ".join(_NUMBER.sub("9", _LETTERS.sub("a", text)).split())
