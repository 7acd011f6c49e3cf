"""`fastcrawl remove`: takes URLs out of a job, so that none of its files holds them any longer.

One transaction removes the records, saves the pattern and switches to the rewritten segments. All before it
changes nothing that a user reads, and all after it can be done again, which `finish` does after a kill.
"""

import contextlib
import itertools
import warnings
from typing import NamedTuple

from fastcrawl._archive.archive import archive_of, bucket_of, foreign_objects, short_segments
from fastcrawl._archive.rewriting import Rewriter
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._fetcher.http import response_headers
from fastcrawl._fetcher.http.responses import response_from_head
from fastcrawl._files import locks, partial
from fastcrawl._files.folder import (
    AUDIT_DATABASE,
    AUDIT_JOURNALS,
    REPORT_FILE,
    SEARCH_INDEX,
    UNFINISHED_AUDIT_DATABASE,
    Folder,
)
from fastcrawl._jobs import ownership, queue_files, run_report, saved_settings, trust
from fastcrawl._jobs.commands import Commands
from fastcrawl._model.batch import Batch, Done, Outcome
from fastcrawl._scheduler.disk import checkpoint, spill_store
from fastcrawl._settings import values
from fastcrawl._store.admission import seeds
from fastcrawl._store.admission.removed import RemovedUrls
from fastcrawl._store.copies import FILE as COPIES_FILE
from fastcrawl._store.copies import CopyDetector
from fastcrawl.errors import JobError, UsageError

_UNFINISHED = "removal_is_unfinished"
# The database goes last, so that what an interrupted removal leaves is still recognized as a job.
_FILES = (
    checkpoint.CURRENT,
    checkpoint.PREVIOUS,
    checkpoint.SEEN_LOG,
    f"{spill_store.FILE}-journal",
    spill_store.FILE,
    COPIES_FILE,
    *seeds.FILES,
    run_report.FILE,
    f"{FILE}-wal",
    f"{FILE}-shm",
    FILE,
)


class Removal(NamedTuple):
    """What `remove` has taken out of a job, or would."""

    urls: list[str]
    """Those of the records, of other responses such as a page's API data, and of unfetched links."""
    copies: list[str]
    """The other URLs that were answered with the very same bytes. They stay, and so do those bytes."""


def remove(folder: Folder, pattern: str, *, dry_run: bool, warn: ownership.Warn = warnings.warn) -> Removal:
    try:
        pattern = values.pattern(pattern)
    except ValueError as error:
        raise UsageError(f"the pattern {error}") from None
    with Catalog.reading(folder) as catalog:
        if dry_run:
            with catalog.takedown.trial():
                return _plan(catalog, RemovedUrls(catalog, [pattern]))
    trust.check_links(folder, {})
    with folder.translating_errors(), locks.without_a_run(folder), Catalog.open(folder) as catalog:
        _prepare(catalog)
        return _remove(catalog, RemovedUrls(catalog, [pattern]), warn)


def is_unfinished(catalog: Catalog) -> bool:
    return bool(catalog.meta.get(_UNFINISHED, False))


def finish(catalog: Catalog) -> None:
    """Completes a removal that a kill has cut off after its commit, if there is one."""
    if is_unfinished(catalog):
        with catalog.transaction():
            catalog.migrate()
        with ownership.held(catalog.folder):
            _delete_old_segments(catalog)
        _clear_other_files(catalog)


def _prepare(catalog: Catalog) -> None:
    ownership.refuse_older_copy(catalog)
    checkpoint.recover(catalog.folder, catalog.journal.trimmed, catalog.journal.head)
    with catalog.transaction():
        catalog.migrate()
    finish(catalog)
    if short := short_segments(catalog):
        repair = Commands.of(catalog).on_job("verify", "--repair")
        raise JobError(f"{short[0]}, and may hold these pages. Put it back, or run `{repair}`.")


def _remove(catalog: Catalog, removed: RemovedUrls, warn: ownership.Warn) -> Removal:
    removal = _plan(catalog, removed)
    _drop_redirects(catalog, removed)
    catalog.takedown.choose_referring_segments()
    if bucket_of(catalog) and not removal.urls and catalog.rewrites.is_empty():
        # The bucket is left alone, so that the other copies of the folder can still go on.
        _commit(catalog, removed)
    else:
        ownership.refuse_if_objects_may_be_shared(catalog)
        partly_committed, stand_ins = catalog.segments.partly_committed()
        catalog.rewrites.add_segments(partly_committed)
        catalog.rewrites.drop_captures(stand_ins)
        with ownership.held(catalog.folder):
            _commit(catalog, removed)
            _delete_old_segments(catalog)
        ownership.warn_of_foreign_objects(list(foreign_objects(catalog)), warn)
    _clear_other_files(catalog)
    return removal


def _plan(catalog: Catalog, removed: RemovedUrls) -> Removal:
    catalog.rewrites.begin()
    catalog.takedown.choose(removed)
    waiting = filter(removed.matches, queue_files.waiting_urls(catalog))
    urls = set(itertools.chain(catalog.takedown.chosen_urls(), waiting))
    copies = set(catalog.takedown.urls_with_same_body()) - urls
    return Removal(sorted(urls), sorted(copies))


def _drop_redirects(catalog: Catalog, removed: RemovedUrls) -> None:
    """Adds the responses whose Location matches to the plan. The index knows only a page's latest."""
    archive = archive_of(catalog)
    for capture in catalog.captures.redirects():
        response = response_from_head(archive.read_record(capture.place)[0])
        with contextlib.suppress(ValueError):
            if removed.matches(response_headers.location(response, capture.url)):
                catalog.rewrites.drop_captures([capture.id])


def _commit(catalog: Catalog, removed: RemovedUrls) -> None:
    copies = CopyDetector(catalog)
    with catalog.transaction():
        Rewriter(catalog, catalog.takedown.is_chosen).rewrite()
        catalog.segments.forget_partly_committed()
        for pages in catalog.takedown.chosen_pages():
            # The later search of the queue would miss a page of which only the response's URL matches.
            revisits = [page for page in pages if page.is_pending and not removed.matches(page.url)]
            done: list[tuple[bytes, str, str]] = [
                Done(page.key, page.domain, Outcome.SKIPPED) for page in revisits
            ]
            catalog.journal.append(Batch(done=done, removed=[page.domain for page in pages]))
        catalog.takedown.delete_chosen(removed)
        removed.purge_links(saved_settings.settings_of(catalog).rules())
        for page in itertools.chain.from_iterable(catalog.takedown.chosen_pages()):
            copies.recheck_copies_of(page.url)
        catalog.takedown.clean_earlier_records(removed)
        removed.save()
        catalog.meta.set(_UNFINISHED, True)
    copies.after_commit(is_last=True)


def _delete_old_segments(catalog: Catalog) -> None:
    ownership.tidy(catalog)
    with catalog.transaction():
        has_superseded = catalog.segments.release_superseded()
    if has_superseded:
        ownership.tidy(catalog)


def _clear_other_files(catalog: Catalog) -> None:
    queue_files.purge(catalog, RemovedUrls.of(catalog))
    catalog.folder.remove(REPORT_FILE)
    _remove_search_index(catalog.folder)
    _remove_audit_database(catalog.folder)
    catalog.erase_free_pages()
    catalog.meta.set(_UNFINISHED, False)


def _remove_search_index(folder: Folder) -> None:
    """Deletes the whole index, whose files would keep the text of deleted pages. A search builds it anew."""
    if folder.exists(locks.SEARCH) or folder.exists(SEARCH_INDEX):
        with locks.Lock(folder, locks.SEARCH, locks.WRITER_TIMEOUT):
            folder.remove_folder(SEARCH_INDEX)


def _remove_audit_database(folder: Folder) -> None:
    """Deletes `audit.sqlite`, which would keep the titles and URLs of deleted pages."""
    names = (AUDIT_DATABASE, UNFINISHED_AUDIT_DATABASE, *AUDIT_JOURNALS)
    if any(map(folder.exists, (locks.AUDIT, *names))):
        with locks.Lock(folder, locks.AUDIT, locks.WRITER_TIMEOUT):
            for name in names:
                folder.remove(name)


def remove_job(folder: Folder) -> None:
    """Deletes a whole job's files, and nothing else that its folder holds."""
    with folder.translating_errors(), locks.without_a_run(folder):
        with Catalog.reading(folder) as catalog:
            ownership.refuse_older_copy(catalog)
            ownership.refuse_if_objects_may_be_shared(catalog)
            archive = archive_of(catalog)
            for segment, _ in archive.sizes():
                if catalog.segments.length(segment) or archive.is_own(segment):
                    archive.remove(segment)
            ownership.delete_marker(catalog)
        for key in partial.keys_in(folder.path):
            partial.remove(folder.path, key)
        _remove_search_index(folder)
        _remove_audit_database(folder)
        for name in _FILES:
            folder.remove(name)
