"""Queues sitemaps, and keeps the account of those that were read."""

import contextlib
import sqlite3
from collections.abc import Sequence

from fastcrawl import _core
from fastcrawl._jobs import recrawl
from fastcrawl._model import LISTED, MAX_REDIRECTS, SITEMAP, Batch, Found, Page
from fastcrawl._store.admission.links import Intake

MAX_NESTING = 5
_HOPS_FOR_AN_INDEX = MAX_REDIRECTS // MAX_NESTING


def queue(intake: Intake, urls: Sequence[str], referrer: str | None, batch: Batch, hops: int = 0) -> None:
    """They may be on any host, as the protocol allows. The seen set has each read once."""
    if urls:
        batch.found.append(Found(intake.rules.pack(urls, SITEMAP), 0, referrer, hops, SITEMAP))


def queue_from_robots(db: sqlite3.Connection, intake: Intake, origin: str, body: bytes, batch: Batch) -> None:
    source, urls = f"{origin}/robots.txt", []
    is_seeded = db.execute("SELECT 1 FROM roots WHERE site = ?", _core.root_of(f"{origin}/")[:1]).fetchone()
    if is_seeded or intake.rules.judge(source) != "out_of_scope":
        for href in _core.sitemaps_in(body):
            with contextlib.suppress(ValueError):
                urls.append(_core.resolve(href, source))
    queue(intake, urls, source, batch)


def record(db: sqlite3.Connection, intake: Intake, page: Page, batch: Batch) -> None:
    task, url = page.task, page.task.location or page.task.url
    hops = task.hops + (1 if page.size is None else _HOPS_FOR_AN_INDEX)
    if page.sitemaps and hops > MAX_REDIRECTS:
        page = page._replace(error="too_deep", failed=True, sitemaps=())
    validators = page.validators if page.is_success else (None, None)
    outcome = page.status, page.error, page.cause, page.size, page.failed
    db.execute(
        "INSERT OR REPLACE INTO sitemaps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (task.key, task.url, task.referrer, *outcome, *validators),
    )
    recrawl.take_hints(db, page.dates, page.fetched_at, batch)
    queue(intake, page.sitemaps, url, batch, hops)
    intake.follow(Found(page.links, 0, task.url, 0, LISTED), batch)
