"""The URLs that patterns are made of, and the pages that they are compared with."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar
from urllib.parse import unquote_plus

from fastcrawl._catalog.statistics import Visit

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Url:
    """A URL that is queued or has a record."""

    text: str
    path: str
    """The host and the path, as in `shop.example/search`."""
    parameters: dict[str, str]
    """The last value of each parameter. Names and values are spelt as in the URL."""
    visit: Visit | None = None
    """It is None if the URL is queued."""

    @classmethod
    def parse(cls, text: str, visit: Visit | None = None) -> Self:
        path, _, query = text.partition("://")[2].partition("?")
        return cls(text, path, dict(_split_pair(pair) for pair in query.split("&") if pair), visit)

    @property
    def host(self) -> str:
        return self.path.partition("/")[0]

    @property
    def success(self) -> Visit | None:
        """Its visit, if that brought a page."""
        return self.visit if self.visit and self.visit.is_success else None

    def without(self, names: Collection[str]) -> "Url":
        address, _, query = self.text.partition("?")
        pairs = [pair for pair in query.split("&") if pair and _split_pair(pair)[0] not in names]
        return Url.parse(f"{address}?{'&'.join(pairs)}" if pairs else address)

    def identity(self) -> tuple[str, frozenset[tuple[str, str]]]:
        """What stays the same if the parameters come in another order."""
        return self.path, frozenset(self.parameters.items())


class KnownPages:
    """Finds a URL in a sample, or else among all the job's records."""

    def __init__(self, sample: Iterable[Url], find_visit: Callable[[str], Visit | None]) -> None:
        self._find_visit = find_visit
        self._urls = {url.identity(): url for url in sample}
        self._by_last_part = {
            (url.host, _last_part(url.path)): url for url in self._urls.values() if not url.parameters
        }

    def find(self, url: Url) -> Url | None:
        """Gives the URL as the job knows it, or None if it does not."""
        if known := self._urls.get(url.identity()):
            return known
        visit = self._find_visit(url.text)
        return Url.parse(url.text, visit) if visit else None

    def find_short_form(self, url: Url) -> Url | None:
        """Finds a page such as `/wiki/Tides`, given `/index.php?title=Tides`."""
        if len(url.parameters) != 1:
            return None
        (value,) = url.parameters.values()
        name = _last_part(value)
        return self._by_last_part.get((url.host, name)) if name and not name.isdecimal() else None


def spread(items: Sequence[T], count: int) -> Sequence[T]:
    """Picks at most `count` items, at even distances."""
    if len(items) <= count:
        return items
    return [items[index * len(items) // count] for index in range(count)]


def _split_pair(pair: str) -> tuple[str, str]:
    """A name is never empty: that of `=1` is `=1`."""
    rest_of_name, _, value = pair[1:].partition("=")
    return pair[0] + rest_of_name, value


def _last_part(text: str) -> str:
    return unquote_plus(text).rpartition("/")[2].replace(" ", "_")
