"""Makes text from a site or a file safe to show to a person."""

import re
from collections.abc import Sequence

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Replaces control characters, so that the text cannot command a terminal."""
    return _CONTROL.sub("\ufffd", text)


def one_line(text: str) -> str:
    """Makes the text one printable line, with its line end."""
    return printable(text).replace("\n", " ") + "\n"


def valid_xml(text: str) -> str:
    """Replaces the characters that XML does not allow, even as references."""
    return _NOT_IN_XML.sub("\ufffd", text)


def counted(count: int, noun: str) -> str:
    """Gives "1 page" or "1,200 pages"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def first_few(items: Sequence[object], count: int = 10) -> str:
    """Lists the first items, and ends in "..." if there are more."""
    return ", ".join(map(str, items[:count])) + (", ..." if len(items) > count else "")
