"""What looks wrong at the end of a crawl."""

import sqlite3

from fastcrawl.settings import Settings
from fastcrawl.storage.opening import has_success
from fastcrawl.storage.status import Status

RECORDS_SEARCHED = 100_000
SITES_NAMED = 5

_ERRORS = {
    "timeout": "timed out; --timeout allows longer",
    "connection": "closed the connection without an answer",
    "protocol": "did not answer in HTTP",
    "redirect_loop": "redirects in a loop",
    "bad_redirect": "redirects to something that is not an http(s) URL",
}


def why_barren(db: sqlite3.Connection, status: Status) -> str | None:
    """Why a crawl that ran to its end has not one page to show."""
    if status.stop_reason not in ("finished", "parked") or has_success(db):
        return None
    for origin, cause in status.parked.items():
        return f"{origin}: {cause}"
    query = "SELECT url, reason FROM skipped WHERE reason != 'invalid_url' ORDER BY id LIMIT 1"
    for url, reason in db.execute(query):
        return f"robots.txt forbids {url}" if reason == "robots" else f"{url} was skipped as {reason}"
    for url, code, error in db.execute("SELECT url, status, error FROM pages ORDER BY id DESC LIMIT 1"):
        return f"{url} {_ERRORS.get(error, f'failed as {error}')}" if error else f"{url} gave status {code}"
    return "the job holds none"


def warnings(db: sqlite3.Connection, status: Status, settings: Settings) -> list[str]:
    found = []
    records = status.fetched + status.failed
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
    recent = f"SELECT data FROM pages ORDER BY id DESC LIMIT {RECORDS_SEARCHED}"
    matched = (
        f"SELECT 1 FROM ({recent}) AS page, json_each(page.data) WHERE key = ? AND value IS NOT NULL LIMIT 1"
    )
    for selection in settings.select if status.fetched else ():
        if not db.execute(matched, (selection.partition("=")[0].strip(),)).fetchall():
            found.append(f"--select {selection} never matched.")
    return found
