"""The part of crawler-trap detection that needs the job's history. The rest is in the Rust core."""

import hashlib
from datetime import date

from fastcrawl import _core
from fastcrawl._model.reasons import SkipReason
from fastcrawl._settings import Settings
from fastcrawl._store.catalog import Catalog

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


class Traps:
    def __init__(self, catalog: Catalog, settings: Settings, rules: _core.Rules) -> None:
        self._catalog = catalog
        self._rules = rules
        self._allowance = settings.max_variants
        back, year = settings.calendar_years, date.today().year
        years = (year - back, year + max(1, back // 10)) if back else None
        self.detector = _core.Traps(
            settings.max_url_length, settings.max_repeats, years, settings.max_chain, bool(self._allowance)
        )

    def is_growing(self, url: str, depth: int) -> bool:
        """Whether each of the last URLs on the way to a recorded page was longer than the one before."""
        if depth < GROWING_STEPS or not self._allowance:
            return False
        for _ in range(GROWING_STEPS):
            page = self._catalog.pages.get(self._rules.key(url))
            if not page or not page.referrer or len(page.referrer) >= len(url):
                return False
            url = page.referrer
        return True

    def allows(self, key: bytes, url: str, trap: str) -> bool:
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
