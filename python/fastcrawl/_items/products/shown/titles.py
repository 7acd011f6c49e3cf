"""Compares a text with what a page calls itself in its title, its meta tags and its URL."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from fastcrawl._items.products.values import split_words

MAX_NAME_CHARS = 250
MIN_SITE_NAME_LETTERS = 4
LAST_PART_WEIGHT = 0.3

_SEPARATOR = re.compile(r" [-–—:»>/]{1,2} |[|｜]")


class Titles:
    def __init__(self, titles: Sequence[str], url: str) -> None:
        self.texts = list(dict.fromkeys(title[:MAX_NAME_CHARS] for title in titles))
        self.lowered = "\n".join(self.texts).lower()
        address = urlsplit(url)
        self._host = "".join(_words(address.hostname or ""))
        parts = [(part, 1.0) for part in unquote(address.path).rstrip("/").split("/")[-2:]]
        for title in self.texts:
            parts += _weighted_parts(title)
        self._word_sets = [
            (set(words), weight)
            for part, weight in parts
            if (words := _words(part)) and not self._is_host(words)
        ]

    def is_site_name(self, text: str) -> bool:
        return self._is_host(_words(text))

    def agreement(self, text: str) -> float:
        """Gives the share of words that a text has in common with the closest title, from 0 to 1."""
        words = set(_words(text))
        shares = (
            weight * 2 * len(words & other) / (len(words) + len(other)) for other, weight in self._word_sets
        )
        return max(shares, default=0)

    def _is_host(self, words: list[str]) -> bool:
        letters = "".join(words)
        return len(letters) >= MIN_SITE_NAME_LETTERS and letters in self._host


def _weighted_parts(title: str) -> list[tuple[str, float]]:
    """Gives a title and its parts. A short last part counts for less, since it tends to name the site."""
    *parts, last = _SEPARATOR.split(title)
    if all(len(last) > len(part) for part in parts):
        return [(part, 1.0) for part in (title, *parts, last)]
    return [(part, 1.0) for part in (" ".join(parts), *parts)] + [(last, LAST_PART_WEIGHT)]


def _words(text: str) -> list[str]:
    return split_words(text[:MAX_NAME_CHARS])
