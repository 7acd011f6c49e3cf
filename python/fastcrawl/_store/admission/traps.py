"""The part of trap detection that needs the job's history. The rest is in the core."""

import hashlib
import sqlite3
from datetime import date

from fastcrawl import _core
from fastcrawl._settings import Settings

GROWTH, PARAMETERS = SUSPICIONS = "trap_growth", "trap_parameters"
OPTION_OF = {
    "url_too_long": "max_url_length",
    "trap_repeats": "max_repeats",
    "trap_calendar": "calendar_years",
    "trap_chain": "max_chain",
    GROWTH: "max_variants",
    PARAMETERS: "max_variants",
}
"""The option that lifts each cut."""
GROWING_STEPS = 10


class Traps:
    def __init__(self, database: sqlite3.Connection, settings: Settings, rules: _core.Rules) -> None:
        self._db = database
        self._rules = rules
        self._allowance = settings.max_variants
        back, year = settings.calendar_years, date.today().year
        years = (year - back, year + max(1, back // 10)) if back else None
        self.core = _core.Traps(
            settings.max_url_length, settings.max_repeats, years, settings.max_chain, bool(self._allowance)
        )

    def is_growing(self, url: str, depth: int) -> bool:
        """Whether each of the last links on the way to a recorded page was longer than the one before."""
        if depth < GROWING_STEPS or not self._allowance:
            return False
        for _ in range(GROWING_STEPS):
            row = self._db.execute(
                "SELECT referrer FROM pages WHERE key = ?", (self._rules.key(url),)
            ).fetchone()
            if not row or not row[0] or len(row[0]) >= len(url):
                return False
            url = row[0]
        return True

    def admits(self, key: bytes, url: str, suspicion: str) -> bool:
        """Charges a suspect link to its site or its path. A filter value that is new there costs nothing."""
        if self._db.execute("SELECT 1 FROM suspects WHERE key = ?", (key,)).fetchone():
            return True
        family, is_free = _core.origin_of(url), False
        if suspicion == PARAMETERS:
            family = url.partition("?")[0]
            facets = (f"{family}?{name}={value}".encode() for name, value in _core.facets_of(url))
            hashes = [(hashlib.blake2b(facet, digest_size=16).digest(),) for facet in facets]
            is_free = self._db.executemany("INSERT OR IGNORE INTO suspects VALUES (?)", hashes).rowcount > 0
        charge = (
            "INSERT INTO allowances VALUES (?, 1) ON CONFLICT DO UPDATE SET spent = spent + 1 WHERE spent < ?"
        )
        if not is_free and not self._db.execute(charge, (family, self._allowance)).rowcount:
            return False
        self._db.execute("INSERT INTO suspects VALUES (?)", (key,))
        return True
