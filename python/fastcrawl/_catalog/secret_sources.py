"""Notes which pages and seeds have given the user's code its secrets. A job keeps no secret itself."""

import itertools
from collections.abc import Mapping

from fastcrawl._catalog import Catalog
from fastcrawl._secrets.redactor import name_in

MAX_SOURCES = 1000
_SOURCES = "secret_sources"
"""By placeholder, the key of the page or the seed that first gave it, in hexadecimal."""


def keys(catalog: Catalog) -> list[str]:
    """The keys of the sources in hexadecimal, the oldest first."""
    return list(dict.fromkeys(catalog.meta.get(_SOURCES, {}).values()))


def note(catalog: Catalog, source: bytes, values: Mapping[str, str]) -> dict[str, str]:
    """Notes a source, and gives its values. Its one new secret for a name stands in for its earlier ones."""
    sources: dict[str, str] = catalog.meta.get(_SOURCES, {})
    earlier = [key for key, own in sources.items() if own == source.hex() and key not in values]
    renewed = {}
    for old in earlier:
        if len(successors := [value for key, value in values.items() if name_in(key) == name_in(old)]) == 1:
            renewed[old] = successors[0]
    if new := [key for key in values if key not in sources]:
        if not sources:
            catalog.folder.make_private()
        sources |= dict.fromkeys(new, source.hex())
        catalog.meta.set(
            _SOURCES, dict(itertools.islice(sources.items(), max(0, len(sources) - MAX_SOURCES), None))
        )
    return renewed | dict(values)
