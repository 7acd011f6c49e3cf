"""What looks wrong at the end of a crawl."""

import fnmatch
import sqlite3

from fastcrawl._jobs import extraction_stats as yields
from fastcrawl._jobs.status import Status
from fastcrawl._model import CLAIMED
from fastcrawl._settings import Settings, flag
from fastcrawl._store.admission import traps
from fastcrawl._store.catalog.catalog import has_success

SITES_NAMED = 5

_ERRORS = {
    "timeout": "timed out; --timeout allows longer",
    "connection": "closed the connection without an answer",
    "protocol": "did not answer in HTTP",
    "redirect_loop": "redirects in a loop",
    "bad_redirect": "redirects to something that is not an http(s) URL",
    "not_a_sitemap": "is no sitemap, feed or list of URLs",
}
_SKIPS = {
    "robots": "robots.txt forbids {}",
    "private_address": "{} has an address that is not public, which --allow-private allows",
}


def why_barren(db: sqlite3.Connection, status: Status) -> str | None:
    """Why a crawl that ran to its end has not one page to show."""
    if status.stop_reason not in ("finished", "parked") or has_success(db) or CLAIMED in status.skipped:
        return None
    for origin, cause in status.parked.items():
        return f"{origin}: {cause}"
    for trouble in _sitemap_troubles(db):
        return trouble
    query = (
        "SELECT url, reason FROM skipped WHERE reason NOT IN ('invalid_url', 'no_https') ORDER BY id LIMIT 1"
    )
    for url, reason in db.execute(query):
        return _SKIPS.get(reason, "{} was skipped as " + reason).format(url)
    for url, *failure in db.execute("SELECT url, status, error, cause FROM pages ORDER BY id DESC LIMIT 1"):
        return _failure(url, *failure)
    return "the job holds none"


def _failure(url: str, code: int | None, error: str | None, cause: str | None) -> str:
    if error == "tls" and cause:
        return f"{url}: {cause}" + "; --ca-bundle or --insecure accepts it" * ("certificate" in cause)
    if error in _ERRORS:
        return f"{url} {_ERRORS[error]}"
    return (
        f"{url}: {cause}" if cause else f"{url} failed as {error}" if error else f"{url} gave status {code}"
    )


def _sitemap_troubles(db: sqlite3.Connection) -> list[str]:
    rows = db.execute(f"SELECT url, status, error, cause FROM sitemaps WHERE failed LIMIT {SITES_NAMED}")
    skipped = db.execute(f"SELECT url, reason FROM skipped WHERE kind = 'sitemap' LIMIT {SITES_NAMED}")
    return [f"the sitemap {_failure(*row)}" for row in rows] + [
        f"the sitemap {url} was skipped as {reason}" for url, reason in skipped
    ]


def warnings(
    db: sqlite3.Connection, status: Status, settings: Settings, matches: dict[str, int]
) -> list[str]:
    found = [f"{trouble}." for trouble in _sitemap_troubles(db)]
    if settings.follow_sitemaps and not found and not db.execute("SELECT 1 FROM sitemaps").fetchone():
        found.append("robots.txt names no sitemap; --sitemap URL gives one.")
    for reason, option in traps.OPTION_OF.items():
        if count := status.skipped.get(reason):
            found.append(f"{count:,} links were cut as {reason}; {flag(option)} none follows them.")
    globs = [glob for globs in settings.content_type for glob in globs.split(",")]
    if settings.follow and globs and not any(fnmatch.fnmatchcase("text/html", glob) for glob in globs):
        found.append("--content-type leaves out text/html, so no links were read; add it.")
    records = status.fetched + status.failed
    if CLAIMED in status.skipped and not records:
        found.append("other jobs have claimed every seed; give this one seeds of its own, or a sitemap.")
    refused = sum(status.statuses.get(code, 0) for code in (401, 403, 429))
    if refused > records / 2:
        found.append(
            f"{refused:,} of {records:,} pages were refused (401, 403 or 429): the site may bar crawlers."
        )
    if held := status.held.get("parked"):
        found += [
            f"{origin} is parked: {cause}." for origin, cause in list(status.parked.items())[-SITES_NAMED:]
        ]
        found.append(f"parked sites keep their queues ({held:,} in all); run again to retry them.")
    for selection, count in zip(settings.select, matches.values(), strict=True) if status.fetched else ():
        if not count:
            found.append(
                f"--select {selection} never matched{f' in --each {settings.each}' * bool(settings.each)}."
            )
    if settings.extract and (trouble := yields.trouble(db)):
        found.append(f"{trouble}; `fastcrawl explain` shows its traceback.")
    elif settings.extract and status.fetched and not status.items:
        found.append("the extractor gave no item.")
    return found
