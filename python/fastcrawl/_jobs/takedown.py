"""`fastcrawl remove`: takes pages out of a job, so that none of its files holds them any longer.

One transaction removes the records and switches to the rewritten segments. All before it changes nothing
that a user reads, and all after it can be done again, which `finish` does after a kill.
"""

import time
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._files import locks, partial
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.removal import REPORT_FILE
from fastcrawl._model.batch import Batch, Commits, Done, Outcome
from fastcrawl._model.http import is_text
from fastcrawl._model.rendering import DOM_PREFIX, SCREENSHOT_PREFIX
from fastcrawl._scheduler.disk import checkpoint, stored_values
from fastcrawl._scheduler.disk.storage import DiskStorage
from fastcrawl._scheduler.scheduler import Scheduler
from fastcrawl._settings import Settings, values
from fastcrawl._store.admission.copies import CopyDetector
from fastcrawl._store.admission.links import rules_with_scope
from fastcrawl._store.bodies.archive import short_segments
from fastcrawl._store.bodies.rewriting import Rewriter
from fastcrawl._store.bodies.tidying import cut_off_uncommitted
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.captures import CaptureRow
from fastcrawl._store.catalog.takedown import PageRow
from fastcrawl.errors import JobError, UsageError

_UNFINISHED = "removal_is_unfinished"


class Removal(NamedTuple):
    """What `remove` has taken out of a job, or would."""

    urls: list[str]
    """Those of the records, and of any other responses, such as a rendered page's data."""
    copies: list[str]
    """The other URLs that were answered with the very same bytes. They stay, and so do those bytes."""


class _Plan(NamedTuple):
    pages: list[PageRow]
    captures: dict[int, CaptureRow]
    removal: Removal


def remove(folder: Folder, pattern: str, *, dry_run: bool) -> Removal:
    try:
        rules = _core.Rules("any", (), [values.pattern(pattern)])
    except ValueError as error:
        raise UsageError(f"the pattern {error}") from None
    with Catalog.reading(folder) as catalog:
        if dry_run:
            return _plan(catalog, rules).removal
    with folder.translating_errors(), locks.Lock(folder, locks.RUN, timeout=0.5).sign():
        locks.wait_for_writers(folder)
        with Catalog.open(folder) as catalog:
            plan = _plan_for_writing(catalog, rules)
            if plan.removal.urls:
                _clear_queue(catalog, plan)
                _commit(catalog, plan)
            finish(catalog)
    return plan.removal


def is_unfinished(catalog: Catalog) -> bool:
    return bool(catalog.meta.get(_UNFINISHED, False))


def finish(catalog: Catalog) -> None:
    """Deletes the old segments, the report and the deleted rows of a committed removal, if there is one."""
    if is_unfinished(catalog):
        cut_off_uncommitted(catalog)
        catalog.folder.remove(REPORT_FILE)
        catalog.erase_free_pages()
        catalog.meta.set(_UNFINISHED, False)


def _plan_for_writing(catalog: Catalog, rules: _core.Rules) -> _Plan:
    checkpoint.recover(catalog.folder, catalog.journal.trimmed, catalog.journal.head)
    with catalog.transaction():
        catalog.migrate()
    if short := short_segments(catalog):
        raise JobError(
            f"{short[0]}, and may hold these pages. Put it back, or run `fastcrawl verify --repair`."
        )
    cut_off_uncommitted(catalog)
    return _plan(catalog, rules)


def _plan(catalog: Catalog, rules: _core.Rules) -> _Plan:
    def url_of(capture: CaptureRow) -> str:
        return capture.url.removeprefix(DOM_PREFIX).removeprefix(SCREENSHOT_PREFIX)

    matching = {row.id for row in catalog.captures.all() if rules.is_excluded(url_of(row))}
    pages = [
        page for page in catalog.takedown.pages() if page.capture in matching or rules.is_excluded(page.url)
    ]
    keys = {page.key for page in pages}
    ids = matching | catalog.captures.versions_of(keys) | {page.capture for page in pages if page.capture}
    captures = {
        row.id: row
        for row in catalog.captures.all()
        if row.id in ids or (row.brought_by in keys and _is_data(row))
    }
    ((digest_of_nothing, _),) = _core.warc_digests([b""])
    digests = {row.digest for row in captures.values() if 200 <= row.status < 300} - {digest_of_nothing}
    copies = {
        url_of(row) for row in catalog.captures.all() if row.digest in digests and row.id not in captures
    }
    # The routes of an application share the URL of their response with a page that may stay.
    own_responses = {page.capture for page in pages}
    urls = {page.url for page in pages} | {
        url_of(row) for row in captures.values() if row.id not in own_responses and not row.original
    }
    return _Plan(pages, captures, Removal(sorted(urls), sorted(copies - urls)))


def _is_data(capture: CaptureRow) -> bool:
    """Whether a page has brought this along as its own. Scripts, styles and images are usually shared."""
    is_shared = capture.media_type in ("text/css", "text/javascript")
    return capture.url.startswith("urn:") or (is_text(capture.media_type) and not is_shared)


def _clear_queue(catalog: Catalog, plan: _Plan) -> None:
    """Takes the URLs out of the journal, the checkpoints and the frontier, where they are referrers."""
    journal, settings = catalog.journal, Settings(**saved_settings.load(catalog))
    with catalog.transaction():
        revisits = [page for page in plan.pages if catalog.recrawls.remove_pending(page.key)]
        journal.append(Batch(done=[Done(page.key, page.domain, Outcome.SKIPPED) for page in revisits]))
    storage, now = DiskStorage(catalog.folder, settings), time.time()
    cursor = storage.state.get("cursor", 0)
    scheduler = Scheduler(
        settings, storage, rules_with_scope(catalog, settings), epoch=0, now=now, recrawling=False
    )
    scheduler.halted = True
    while batches := journal.after(cursor):
        scheduler.receive([Commits(batches, journal.head, [])], now)
        cursor = batches[-1].sequence
    for _ in (checkpoint.CURRENT, checkpoint.PREVIOUS):
        scheduler.checkpoint(now)
    scheduler.close()
    # Only a record's URL is replaced, since that of another response may still be queued as a page.
    stored_values.replace_urls(
        catalog.folder, {page.url: f"{_core.origin_of(page.url)}/" for page in plan.pages}
    )
    while journal.trimmed < journal.head:
        with catalog.transaction():
            journal.trim(journal.head)
    for page in plan.pages:
        partial.remove(catalog.folder.path, page.key)


def _commit(catalog: Catalog, plan: _Plan) -> None:
    urls = {page.url for page in plan.pages}
    referring = {page.capture for page in catalog.takedown.pages() if page.referrer in urls and page.capture}
    copies = CopyDetector(catalog)
    with catalog.transaction():
        Rewriter(catalog, plan.captures, urls).rewrite(referring)
        for page in plan.pages:
            catalog.takedown.delete_page(page.key)
        catalog.takedown.forget_urls(urls)
        catalog.forwarding.replace_referrers({url: f"{_core.origin_of(url)}/" for url in urls})
        for url in urls:
            copies.recheck_copies_of(url)
        catalog.journal.append(Batch(removed=[page.domain for page in plan.pages]))
        catalog.meta.set(_UNFINISHED, True)
    copies.after_commit(is_last=True)
