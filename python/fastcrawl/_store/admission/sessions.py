"""Recognizes session ids in links, which make each page of a site look new every time that it is linked.

A parameter such as `sid` may also name a page, so it cannot simply be left out of the key. It is taken for
a session id only if its value is long and most of a page's links have one.
"""

import fnmatch
import re
from collections import Counter

from fastcrawl import _core
from fastcrawl._settings import Settings
from fastcrawl._store.catalog import Catalog

MAX_IDS_FOR_ONE_URL = 3
"""If a page links to one URL with more values than this, they name different pages."""

_NAME = r"s|(?:[a-z]+[_-]|osc|u)?sid|(?:[a-z]+[_-]?)?sess(?:ion)?[_-]?(?:id|key|token)?|zenid"
_PARAMETER = rf"(?<=[?&;])({_NAME})=(?=[a-z]*\d)[a-z\d]{{20,}}(?:[&;]|$)"
_SESSION_ID = re.compile(_PARAMETER, re.IGNORECASE)
_LONG_VALUE = re.compile(rb"=[a-zA-Z\d]{20}")
"""This quick test of the packed links spares nearly all pages the full one."""


class Sessions:
    def __init__(self, catalog: Catalog, settings: Settings, rules: _core.Rules) -> None:
        self._catalog = catalog
        self._rules = rules
        self._kept_names = settings.keep_param
        self.is_on = bool(settings.max_variants)

    def repeats(self, page: str, all_links: bytes, new_links: bytes) -> set[bytes]:
        """The keys of those new links that differ only in a session id from one that was followed."""
        if not self.is_on or not _LONG_VALUE.search(new_links) or not self._has_session(page, all_links):
            return set()
        scope = self._catalog.scope
        repeats = set()
        for key, url in _core.unpack_links(new_links):
            if (bare := self._without_id(url)) == url or scope.is_known_suspect(key):
                continue
            bare_key = self._rules.key(bare)
            if not self._catalog.pages.get(bare_key) and scope.add_suspects([bare_key]):
                scope.add_suspects([key])
            else:
                repeats.add(key)
        return repeats

    def _has_session(self, page: str, packed_links: bytes) -> bool:
        site = _core.origin_of(page) + "/"
        urls = {url for _, url in _core.unpack_links(packed_links) if url.startswith(site) and url != page}
        bare_urls = {url: self._without_id(url) for url in urls}
        ids = Counter(bare for url, bare in bare_urls.items() if bare != url)
        with_session = sum(count <= MAX_IDS_FOR_ONE_URL for count in ids.values())
        return 2 * with_session > len(set(bare_urls.values()))

    def _without_id(self, url: str) -> str:
        match = _SESSION_ID.search(url)
        if not match or any(fnmatch.fnmatchcase(match[1].lower(), name.lower()) for name in self._kept_names):
            return url
        return (url[: match.start()] + url[match.end() :]).rstrip("?&;")
