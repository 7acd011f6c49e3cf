"""Decides which answers for robots.txt and the other SiteFiles are new versions, and so are archived."""

import bisect

from fastcrawl._catalog import Catalog
from fastcrawl._model import site_captures


class SiteVersions:
    """The versions that the archive has, with those that were added here and are not yet committed."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._by_prefix: dict[bytes, list[bytes]] = {}

    def add(self, identity: bytes) -> bool:
        """Notes an answer, and returns True, unless the version just before or after it says the same.

        It is placed by its date, since a message may come late or twice.
        """
        prefix = site_captures.prefix_of(identity)
        if prefix not in self._by_prefix:
            self._by_prefix[prefix] = self._catalog.captures.identities_from(prefix)
        versions = self._by_prefix[prefix]
        index = bisect.bisect(versions, identity)
        neighbours = versions[max(index - 1, 0) : index + 1]
        if any(site_captures.say_the_same(identity, each) for each in neighbours):
            return False
        versions.insert(index, identity)
        return True

    def clear(self) -> None:
        """Forgets what was added, once the catalog has it."""
        self._by_prefix.clear()
