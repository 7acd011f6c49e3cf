"""What a sitemap lists, in the form in which a job keeps it. The sitemap itself is not archived.

It is a list in msgpack. Each entry begins with its URL, as the links of `--check-links` do, so `remove`
cleans both in the same way.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgpack

from fastcrawl import _core


class Entry(NamedTuple):
    url: str
    page: int
    """The place in the sitemap of the page that this is, or that this is a translation of."""
    language: str | None = None
    """It is set for a translation."""


def pack(url: str, hrefs: Sequence[str], alternates: Sequence[tuple[str, str, str]]) -> bytes:
    """Packs a sitemap's pages, and then the translations, which come as `sitemap_alternates` gives them."""
    places = {href: place for place, href in enumerate(hrefs)}
    entries: list[tuple[object, ...]] = list(zip(_resolve(url, hrefs), range(len(hrefs)), strict=True))
    targets = _resolve(url, [href for _, _, href in alternates])
    for (page, language, _), target in zip(alternates, targets, strict=True):
        entries.append((target, places[page], language))
    return bytes(msgpack.packb([entry for entry in entries if entry[0]]))


def unpack(packed: bytes) -> Iterator[Entry]:
    return (Entry(*fields) for fields in msgpack.unpackb(packed))


def _resolve(url: str, hrefs: Sequence[str]) -> list[str | None]:
    return _core.resolve_all(url, hrefs, None, "utf-8")
