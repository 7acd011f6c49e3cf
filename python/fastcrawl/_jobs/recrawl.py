"""Begins and ends a recrawl: queues the pages that are due, and the sitemaps, to be fetched again."""

from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.resuming import requeue
from fastcrawl._model.batch import Batch
from fastcrawl._model.times import iso_time
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.pages import Unsuccessful
from fastcrawl._store.catalog.recrawls import END_OF_TIME, Recrawl


def is_under_way(catalog: Catalog) -> bool:
    """Whether there are revisits to make that the page limits must not hold up."""
    latest = catalog.recrawls.latest()
    has_revisited = latest.number > 0 or catalog.meta.get("has_refetched", False)
    return latest.is_open or (has_revisited and catalog.recrawls.has_pending())


def begin(catalog: Catalog, now: float, *, everything: bool) -> None:
    """A recrawl that is still open goes on as it was, unless it is now to visit the pages not yet due."""
    recrawls = catalog.recrawls
    latest = recrawls.latest()
    if latest.is_open and not (everything and latest.not_due):
        return
    if not latest.is_open:
        requeue(
            catalog, catalog.checks.delete_all(None if everything else Unsuccessful.FAILED_OR_ERROR_STATUS)
        )
        recrawls.clear_visits()
        latest = Recrawl(latest.number + 1, began_at=iso_time(now), is_open=True)
    due_by = END_OF_TIME if everything else latest.began_at
    for requests in recrawls.revisit_due(due_by, fetched_by=latest.began_at):
        catalog.journal.append(Batch(requeued=requests))
    catalog.journal.append(Batch(requeued=recrawls.revisit_sitemaps()))
    recrawls.save(recrawls.with_counts(latest, due_by))


def end(folder: Folder) -> None:
    locks.wait_for_writers(folder)
    with Catalog.open(folder) as catalog:
        catalog.recrawls.save(catalog.recrawls.latest()._replace(is_open=False))
