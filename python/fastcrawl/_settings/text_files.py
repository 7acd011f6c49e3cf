"""The one way in which a user's file becomes text: as UTF-8, unless a byte order mark names UTF-16."""

import re
from collections.abc import Iterable, Iterator

import webencodings

from fastcrawl.errors import UsageError

_UNDECODED = re.compile("[\udc80-\udcff]")
_REMEDY = 'save it as UTF-8 (in Excel, as "CSV UTF-8")'


def decoded(pieces: Iterable[bytes], name: str) -> Iterator[str]:
    """Yields a file's text in pieces. `name` stands for the file in messages.

    A byte that is not UTF-8 becomes a lone surrogate, since it may be in a comment or in a column that is
    not used. The caller refuses a value that has one.
    """
    try:
        yield from webencodings.iter_decode(pieces, "utf-8", errors="surrogateescape")[0]
    except UnicodeDecodeError:
        raise UsageError(f"{name} begins as UTF-16, but is damaged or cut short; {_REMEDY}.") from None


def has_undecoded(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))


def encoding_error(name: str, line: int) -> UsageError:
    """The error for a value that is not ASCII, in a file with any bytes that are not UTF-8.

    The value may be valid UTF-8 by chance, as some words in GBK are, and would then be the wrong one.
    """
    return UsageError(f"{name} is not in UTF-8, so line {line} cannot be read; {_REMEDY}.")


def check_is_text(first_line: str, name: str) -> None:
    if "\0" in first_line:
        raise UsageError(
            f"{name} has zero bytes on line 1, so it is not text, or is UTF-16 with no byte order mark; "
            f"{_REMEDY}."
        )
