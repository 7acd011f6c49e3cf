"""Reads the values of Content-Signal and Content-Usage, which are the same in a header and in robots.txt.

Consent counts only if it is written as its specification says. A refusal counts wherever it is legible.
"""

import re
from collections.abc import Callable
from typing import cast

from fastcrawl._signals.mapping import Preferences
from fastcrawl._signals.statements import Signal

MAX_VALUE_CHARS = 1024
"""A longer value is treated as malformed, since it may have been cut short when it was stored."""

_REFUSAL = re.compile(r"""(?<![\w-])([\w-]++)\s*+[=:]\s*+["']?no?(?![\w-])""")
_PAIR = re.compile(r"\s*+([\w-]++)\s*+=\s*+([\w-]++)\s*+")
_AIPREF_TOKENS = {"y": True, "n": False, "N": False, "no": False, "No": False, "NO": False}


def _legible_refusals(value: str) -> dict[str, bool]:
    return {match[1].replace("_", "-"): False for match in _REFUSAL.finditer(value.lower())}


def _read_content_signal(value: str) -> Preferences:
    """Reads a list such as `search=yes, ai-train=no`."""
    refusals = _legible_refusals(value)
    if len(value) > MAX_VALUE_CHARS:
        return refusals
    pairs = [_PAIR.fullmatch(item) for item in value.lower().split(",")]
    if not all(pairs):
        return refusals
    return {pair[1]: True for pair in pairs if pair and pair[2] == "yes"} | refusals


def _read_content_usage(value: str) -> Preferences:
    """Reads a structured-field dictionary (RFC 9651) such as `train-ai=n, search=y`."""
    import http_sf  # Few sites send this signal.

    if len(value) > MAX_VALUE_CHARS:
        return _legible_refusals(value)
    try:
        members = http_sf.parse(value.strip().encode("ascii"), tltype="dictionary")
    except (ValueError, IndexError, OverflowError, OSError):  # The last two come from dates out of range.
        return _legible_refusals(value)
    return {
        label: _AIPREF_TOKENS[str(item)]
        for label, (item, _parameters) in cast("dict[str, tuple[object, object]]", members).items()
        if isinstance(item, http_sf.Token) and str(item) in _AIPREF_TOKENS
    }


FIELDS: dict[str, tuple[Signal, Callable[[str], Preferences]]] = {
    "content-signal": (Signal.CONTENT_SIGNAL, _read_content_signal),
    "content-usage": (Signal.AIPREF, _read_content_usage),
}
"""The signal and the reader for each name of a header or of a line in robots.txt."""
