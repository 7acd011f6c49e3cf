"""Reads and changes what a job has yet to fetch, while no ring runs.

That is in the journal, the checkpoints and the frontier, in a long list of seeds, and in `partial/`.
"""

import itertools
import time
from collections.abc import Iterator

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._files import partial
from fastcrawl._inputs.lines import blocks
from fastcrawl._inputs.seeds import Seed, read_seeds
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.batch import Commits
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.request import Request
from fastcrawl._scheduler.disk import checkpoint, stored_values
from fastcrawl._scheduler.disk.storage import DiskStorage
from fastcrawl._scheduler.frontier import Frontier
from fastcrawl._scheduler.scheduler import MIN_ACTIVE_DOMAINS, Scheduler
from fastcrawl._settings import Settings
from fastcrawl._store.admission import seeds
from fastcrawl._store.admission.links import LinkAdmission, rules_with_scope
from fastcrawl._store.admission.removed import RemovedUrls

_NEW_SEED_FILE = "unread-seeds.tmp"


def queued_urls(catalog: Catalog) -> Iterator[tuple[bytes, str]]:
    """The keys and URLs of the queued requests, and of some that have left the queue since."""
    saved = checkpoint.read(catalog.folder, checkpoint.CURRENT)
    cursor = saved.cursor if saved else 0
    yield from stored_values.queued_urls(catalog.folder)
    while batches := catalog.journal.after(cursor):
        cursor = batches[-1].sequence
        for batch in batches:
            yield from ((request.key, request.url) for request in batch.requeued)
            pages = (links.packed for links in batch.links if links.kind.has_record)
            yield from itertools.chain.from_iterable(map(_core.unpack_links, pages))


def waiting_urls(catalog: Catalog) -> Iterator[str]:
    """The URLs of the queue, of the long seed list, and of the links for other jobs."""
    yield from (url for _, url in queued_urls(catalog))
    yield from (seed.url for seed in listed_seeds(catalog))
    yield from catalog.forwarding.urls()


def purge(catalog: Catalog, removed: RemovedUrls) -> None:
    """Takes the matching URLs out of all these files. After a kill it can be called again."""
    folder = catalog.folder
    settings = saved_settings.settings_of(catalog)
    _purge_seed_list(catalog, removed)
    queued = _purge_frontier(catalog, settings, removed)
    url_patterns = catalog.takedown.matching_url_patterns(removed)
    stored_values.replace_texts(
        folder, removed.without_urls, dropped_names={name for _, name in url_patterns}
    )
    with catalog.transaction():
        for origin, name in url_patterns:
            catalog.takedown.delete_url_pattern(origin, name)
    while catalog.journal.trimmed < catalog.journal.head:
        with catalog.transaction():
            catalog.journal.trim(catalog.journal.head)
    _purge_downloads(catalog, removed)
    if report := RunReport.read(folder):
        seed_list = seeds.LongSeedList(catalog, LinkAdmission(catalog, settings))
        report.queued = queued + seed_list.lines_left
        report.parked = {origin: removed.without_urls(cause) for origin, cause in report.parked.items()}
        if report.repeated_flags and "://" in (seed := report.repeated_flags[0]) and removed.matches(seed):
            del report.repeated_flags[0]
        report.write(folder)


def _purge_frontier(catalog: Catalog, settings: Settings, removed: RemovedUrls) -> int:
    """Applies the whole journal, filters the queues, and gives the number of requests that are left."""
    journal, now = catalog.journal, time.time()
    storage = DiskStorage(catalog.folder, settings)
    scheduler = Scheduler(
        settings, storage, rules_with_scope(catalog, settings), epoch=0, now=now, recrawling=False
    )
    scheduler.halted = True
    try:
        cursor = storage.state.get("cursor", 0)
        while batches := journal.after(cursor):
            scheduler.receive([Commits(batches, journal.head, [])], now)
            cursor = batches[-1].sequence
        scheduler.checkpoint(now)
        saved = checkpoint.read(catalog.folder, checkpoint.CURRENT)
        assert saved
        frontier = Frontier(storage.spill, MIN_ACTIVE_DOMAINS, saved.state["frontier"])
        with catalog.transaction():
            frontier.filter(lambda request: _cleaned(catalog, removed, request))
        # The file of the frontier keeps what the two checkpoints before the latest have held.
        for _ in range(3):
            storage.save(saved.state | {"frontier": frontier.state()})
        return len(frontier)
    finally:
        scheduler.close()


def _cleaned(catalog: Catalog, removed: RemovedUrls, request: Request) -> Request | None:
    if removed.matches(request.url):
        catalog.recrawls.remove_pending(request.key)
        catalog.takedown.note_removed(request.key, was_queued=True)
        return None
    if request.referrer and removed.matches(request.referrer):
        request = request._replace(referrer=f"{_core.origin_of(request.referrer)}/")
    if removed.matches(request.redirected_to):
        request = request._replace(redirected_to=None)
    if request.data and (options := catalog.request_options.get(request.key)):
        request = request._replace(data=options.data)
    return request


def _purge_downloads(catalog: Catalog, removed: RemovedUrls) -> None:
    job = catalog.folder.path
    for key in partial.keys_in(job):
        note = partial.Note.read(partial.paths_of(job, key)[1])
        skipped = catalog.skipped.get(key)
        if (note and removed.matches(note.url)) or (skipped and skipped.reason == SkipReason.REMOVED):
            partial.remove(job, key)


def listed_seeds(catalog: Catalog) -> Iterator[Seed]:
    """Yields all the seeds in the job's copy of a long list, also those that have been admitted."""
    if position := catalog.meta.get("unread_seeds", None):
        file, column, *_ = position
        yield from read_seeds(str(catalog.folder.path / file), column, lambda _: None)


def _purge_seed_list(catalog: Catalog, removed: RemovedUrls) -> None:
    """Blanks the lines of the matching seeds, so that the other lines keep their numbers."""
    folder = catalog.folder
    file, _, last_read, *_ = catalog.meta.get("unread_seeds", None) or ("", None, 0)
    if not any(seed.line > last_read and not removed.matches(seed.url) for seed in listed_seeds(catalog)):
        catalog.meta.set("unread_seeds", None)
        for name in seeds.FILES:
            folder.remove(name)
        return
    matching = (seed.line for seed in listed_seeds(catalog) if removed.matches(seed.url))
    next_match, number = next(matching, None), 0
    folder.write(_NEW_SEED_FILE, b"")
    for block in blocks(str(folder.path / file)):
        lines = block.split(b"\n")
        while next_match and next_match < number + len(lines):
            lines[next_match - number - 1] = b""
            next_match = next(matching, None)
        number += len(lines) - 1
        folder.write(_NEW_SEED_FILE, b"\n".join(lines), append=True)
    folder.sync(_NEW_SEED_FILE)
    folder.rename(_NEW_SEED_FILE, file)
    folder.sync()
