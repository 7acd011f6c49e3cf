"""The findings of an earlier audit, against which `--against` tells what is new."""

import json
import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fastcrawl._audit.checks.findings import Findings
from fastcrawl._files.temporary import Scratch
from fastcrawl.errors import UsageError

_ORIGIN = re.compile(r"https?://([^/?#]*)")
_KNOWN = """
    CREATE TEMP TABLE known ("check" TEXT, url TEXT, target TEXT);
    CREATE INDEX temp.known_findings ON known ("check", url, target)"""
_IS_KNOWN = """EXISTS (
    SELECT 1 FROM known WHERE known."check" = findings."check" AND known.url = within_site(findings.url)
        AND known.target IS {})"""


class Baseline(Scratch):
    """Earlier findings. One matches by its check, its page and its target, and not by its detail."""

    def __init__(self) -> None:
        super().__init__('CREATE TABLE earlier ("check" TEXT, url TEXT, target TEXT)')
        self._site: str | None = None

    def add_audit(self, findings: Findings) -> None:
        self._site = findings.site
        self._add((finding.check, finding.url, finding.target) for finding in findings)

    def add_file(self, path: Path) -> None:
        """Reads what `audit --format json` wrote. Each finding is stored as soon as it is parsed."""
        try:
            document = json.loads(path.read_bytes(), object_hook=self._take)
        except OSError as error:
            raise UsageError(f"cannot read {path}: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise _not_an_audit(path, str(error)) from None
        if not isinstance(document, dict) or not isinstance(document.get("findings"), list):
            raise _not_an_audit(path, 'it has no list of "findings"')
        for number, finding in enumerate(document["findings"], 1):
            if finding is not self:
                raise _not_an_audit(path, f'finding {number} lacks its "check" or its "url"')
        site = document.get("site")
        self._site = site if isinstance(site, str) else self._commonest_site()

    def hide_known(self, findings: Findings, db: sqlite3.Connection) -> None:
        """Leaves only the new findings. `db` is the database that holds them.

        The hosts of the two sites count as the same in both audits, since a preview often has some links or
        canonicals to the site in production.
        """
        hosts = {_host_of(site) for site in (self._site, findings.site) if site}

        def within_site(text: str | None) -> str | None:
            match = _ORIGIN.match(text or "")
            return match.string[match.end() :] if match and match[1] in hosts else text

        db.create_function("within_site", 1, within_site, deterministic=True)
        db.executescript(_KNOWN)
        with db:
            db.execute("BEGIN")
            insert = "INSERT INTO known VALUES (?, within_site(?), within_site(?))"
            db.executemany(insert, self.db.execute("SELECT * FROM earlier"))
        # A saved finding that has no target stands for any.
        matches = [_IS_KNOWN.format(target) for target in ("within_site(findings.target)", "NULL")]
        findings.keep_only(f"NOT ({' OR '.join(matches)})")

    def _add(self, rows: Iterable[tuple[str, str, str | None]]) -> None:
        self.db.executemany("INSERT INTO earlier VALUES (?, ?, ?)", rows)

    def _take(self, fields: dict[str, Any]) -> object:
        """Stores an object of the JSON if it is a finding, and then gives this baseline in its place."""
        check, url, target = fields.get("check"), fields.get("url"), fields.get("target")
        if not (isinstance(check, str) and isinstance(url, str) and isinstance(target, str | None)):
            return fields
        self._add([(check, url, target)])
        return self

    def _commonest_site(self) -> str | None:
        self.db.create_function("host_of", 1, _host_of)
        site: str | None = self.value("SELECT url FROM earlier GROUP BY host_of(url) ORDER BY count(*) DESC")
        return site


def _host_of(url: str) -> str | None:
    """The host with its port."""
    return match[1] if (match := _ORIGIN.match(url)) else None


def _not_an_audit(path: Path, cause: str) -> UsageError:
    return UsageError(f"{path} is not what `fastcrawl audit --format json` writes ({cause}).")
