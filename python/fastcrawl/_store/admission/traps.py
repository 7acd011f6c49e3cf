"""The part of crawler-trap detection that needs the job's history. The rest is in the Rust core."""

import fnmatch
import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.skipped import RefusedLink
from fastcrawl._model.batch import PageLinks
from fastcrawl._model.reasons import SkipReason
from fastcrawl._settings import Settings

SUSPECTED_TRAPS = frozenset((SkipReason.TRAP_GROWTH, SkipReason.TRAP_PARAMETERS))
"""Links that look like these traps may be real pages, so --max-variants of them are followed."""
OPTION_FOR_TRAP: dict[str, str] = {
    SkipReason.URL_TOO_LONG: "max_url_length",
    SkipReason.TRAP_REPEATS: "max_repeats",
    SkipReason.TRAP_CALENDAR: "calendar_years",
    SkipReason.TRAP_CHAIN: "max_chain",
    SkipReason.TRAP_GROWTH: "max_variants",
    SkipReason.TRAP_PARAMETERS: "max_variants",
    SkipReason.TRAP_SESSION: "max_variants",
}
"""The option that turns each kind of detection off."""
GROWING_STEPS = 10
MAX_IDS_FOR_ONE_URL = 3
"""If a page links to one URL with more values than this, they name different pages."""

_NAME = r"s|(?:[a-z]+[_-]|osc|u)?sid|(?:[a-z]+[_-]?)?sess(?:ion)?[_-]?(?:id|key|token)?|zenid"
_PARAMETER = rf"(?<=[?&;])({_NAME})=(?=[a-z]*\d)[a-z\d]{{20,}}(?:[&;]|$)"
_SESSION_ID = re.compile(_PARAMETER, re.IGNORECASE)
_LONG_VALUE = re.compile(rb"=[a-zA-Z\d]{20}")
"""This quick test of the packed links spares nearly all pages the full one."""


class Traps:
    """Finds growing paths and session ids, and keeps the allowances of suspected traps.

    A session id makes each page of a site look new every time that it is linked. A parameter such as `sid`
    may also name a page, so it cannot simply be left out of the key. It is taken for a session id only if its
    value is long and most of a page's links have one.
    """

    def __init__(self, catalog: Catalog, settings: Settings, rules: _core.Rules) -> None:
        self._catalog = catalog
        self._rules = rules
        self._allowance = settings.max_variants
        self._kept_names = settings.keep_param
        back, year = settings.calendar_years, date.today().year
        years = (year - back, year + max(1, back // 10)) if back else None
        self.detector = _core.Traps(
            settings.max_url_length, settings.max_repeats, years, settings.max_chain, bool(self._allowance)
        )

    def growing(self, pages: Sequence[PageLinks]) -> list[int]:
        """Returns the places in the list of those pages whose paths keep growing."""
        if not self._allowance:
            return []
        return [
            place
            for place, (_, depth, url, referrer) in enumerate(pages)
            if depth > GROWING_STEPS and url and len(referrer or "") < len(url) and self._is_growing(url)
        ]

    def allow_suspects(
        self, pages: Sequence[PageLinks], followed: list[bytes], refused: list[RefusedLink]
    ) -> list[RefusedLink]:
        """Adds the suspect links that are allowed to those of their pages in `followed`. Returns the rest."""
        if SUSPECTED_TRAPS.isdisjoint([link[2] for link in refused]):
            return refused
        places = {(depth, url): place for place, (_, depth, url, _) in enumerate(pages)}
        rest = []
        for link in refused:
            key, url, reason, depth, page = link
            if reason in SUSPECTED_TRAPS and self._allows(key, url, reason):
                followed[places[depth, page]] += self._rules.pack([url])
            else:
                rest.append(link)
        return rest

    def _is_growing(self, url: str) -> bool:
        """Whether each of the last URLs on the way to a recorded page was longer than the one before."""
        for _ in range(GROWING_STEPS):
            page = self._catalog.pages.get(self._catalog.key_of(self._rules, url))
            if not page or not page.referrer or len(page.referrer) >= len(url):
                return False
            url = page.referrer
        return True

    def _allows(self, key: bytes, url: str, trap: str) -> bool:
        """Counts a suspect link against the allowance of its site or, for filter parameters, of its path."""
        scope = self._catalog.scope
        if scope.is_known_suspect(key):
            return True
        family = _core.origin_of(url)
        has_new_filter = False
        if trap == SkipReason.TRAP_PARAMETERS:
            # A filter value that the path has not had before is not counted.
            family = url.partition("?")[0]
            facets = (f"{family}?{name}={value}".encode() for name, value in _core.facets_of(url))
            has_new_filter = scope.add_suspects(
                [hashlib.blake2b(each, digest_size=16).digest() for each in facets]
            )
        if not has_new_filter and not scope.spend_allowance(family, self._allowance):
            return False
        scope.add_suspects([key])
        return True

    def refuse_sessions(self, pages: Sequence[PageLinks], followed: list[bytes]) -> list[RefusedLink]:
        """Takes out of `followed` the links that differ only in a session id from one that was followed."""
        refused: list[RefusedLink] = []
        if not self._allowance:
            return refused
        for place, (packed, depth, page, _) in enumerate(pages):
            if depth and page and _LONG_VALUE.search(followed[place]) and self._has_session(page, packed):
                links = _core.unpack_links(followed[place])
                repeats, reason = self._repeats(links), SkipReason.TRAP_SESSION.value
                followed[place] = self._rules.pack([url for key, url in links if key not in repeats])
                refused += [(key, url, reason, depth, page) for key, url in links if key in repeats]
        return refused

    def _repeats(self, links: list[tuple[bytes, str]]) -> set[bytes]:
        scope = self._catalog.scope
        repeats = set()
        for key, url in links:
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
