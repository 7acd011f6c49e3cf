"""Finds values that are valid for their option, but cannot be what the user meant."""

import re
from urllib.parse import quote

from fastcrawl._settings import signing, typed_urls, values
from fastcrawl._settings.options import OPTIONS

CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_CHARACTER_CLASS = re.compile(r"(?<!\\)\[\^?\]?(?:\\.|[^\]\\])*\]")
_IGNORES_SPACES = re.compile(r"\(\?[a-zA-Z]*x")
_SEVERAL_NAMES = re.compile(r"[\w.*-]+(?:\s*[,;]\s*[\w.*-]+)+")
_AS_A_LIST = 'give several one by one, which in a file or in Python is a list such as ["a", "b"]'


def check(name: str, value: object) -> None:
    """Checks one value of an option. Like the readers in `values`, it raises ValueError."""
    if name == "sign":
        signing.check_is_no_key(value)
    if not isinstance(value, str):
        return
    if name in ("urls", "sitemap", "login"):
        typed_urls.check_is_one_url(value)
    elif OPTIONS[name].read is values.pattern:
        _check_pattern(value)
    elif name in ("drop_param", "keep_param") and _SEVERAL_NAMES.fullmatch(value):
        raise ValueError(f"takes one name, not {value!r}; {_AS_A_LIST}")


def _check_pattern(pattern: str) -> None:
    """Refuses a pattern that cannot match a URL, which has only printable ASCII and no space."""
    literal = _CHARACTER_CLASS.sub("", pattern)
    if _IGNORES_SPACES.search(pattern):
        literal = re.sub(r"\s|#.*", "", literal)
    if control := CONTROL_CHARACTER.search(literal):
        raise ValueError(
            f"has the control character {control[0]!r}, which no URL has. To keep a backslash, "
            r"write '\btag\b' with single quotes in TOML, and r'\btag\b' in Python"
        )
    if ", " in literal:
        raise ValueError(f"{pattern!r} is one pattern, and no URL has a space; {_AS_A_LIST}")
    # A pattern with a percent sign may allow both spellings.
    if re.search("[^!-~]", literal) and "%" not in pattern:
        encoded = re.sub(r"\\? |[^!-~]", lambda match: quote(match[0][-1], errors="replace"), pattern.strip())
        raise ValueError(
            f"{pattern!r} cannot match, since a URL is percent-encoded and its host is in Punycode; "
            f"for a path, write {encoded}"
        )
