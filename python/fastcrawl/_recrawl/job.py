"""Begins and ends a recrawl: queues the pages that are due, and the sitemaps, to be fetched again."""

import time
from collections.abc import Callable

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import Unsuccessful
from fastcrawl._catalog.recrawls import END_OF_TIME, Recrawl
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.features import Feature, Revisit
from fastcrawl._jobs.resuming import requeue
from fastcrawl._model.batch import Batch
from fastcrawl._model.times import iso_time
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import Selection


class RecrawlFeature(Feature):
    def resume(self, catalog: Catalog, before: Settings, settings: Settings) -> None:
        if (before.min_interval, before.max_interval) != (settings.min_interval, settings.max_interval):
            catalog.pages.reschedule((settings.min_interval, settings.max_interval))

    def begin_run(self, catalog: Catalog, revisit: Revisit) -> None:
        """Begins a recrawl. An open one goes on as it was, unless it is now to visit all pages."""
        recrawls, everything = catalog.recrawls, revisit == "all"
        latest = recrawls.latest()
        if not revisit or (latest.is_open and not (everything and latest.not_due)):
            return
        if not latest.is_open:
            stale_checks = None if everything else Unsuccessful.FAILED_OR_ERROR_STATUS
            requeue(catalog, catalog.checks.delete_all(stale_checks))
            recrawls.clear_visits()
            catalog.changes.drop_repeats(latest.number)
            latest = Recrawl(latest.number + 1, began_at=iso_time(time.time()), is_open=True)
        due_by = END_OF_TIME if everything else latest.began_at
        for requests in recrawls.revisit_due(due_by, fetched_by=latest.began_at):
            catalog.journal.append(Batch(requeued=requests))
        catalog.journal.append(Batch(requeued=recrawls.revisit_sitemaps()))
        recrawls.save(recrawls.with_counts(latest, due_by))


def end(folder: Folder) -> None:
    locks.wait_for_writers(folder)
    with Catalog.open(folder) as catalog:
        catalog.recrawls.save(catalog.recrawls.latest()._replace(is_open=False))


def relearn_lost_fields(
    folder: Folder, settings: Settings, should_stop: Callable[[], bool], warn: Callable[[str], None]
) -> None:
    """Looks for selectors that give the fields which pages have lost, and saves them as the job's offer."""
    if not settings.select:
        return
    try:
        with Catalog.open(folder) as catalog:
            if names := _fields_to_relearn(catalog, settings):
                from fastcrawl._learn.relearning import relearn

                catalog.lost_fields.forget_offer()
                offer = relearn(folder, settings, names, should_stop)
                if not should_stop():
                    catalog.lost_fields.save_offer(offer)
            elif (earlier := catalog.lost_fields.offer()) and earlier.fields:
                # The fields are back.
                catalog.lost_fields.forget_offer()
    except Exception as error:
        # The recrawl itself is complete, and its problems are reported with or without an offer.
        warn(f"no selectors could be learnt for the lost fields: {error}")


def _fields_to_relearn(catalog: Catalog, settings: Settings) -> list[str]:
    """The selected fields that pages have lost. There are none if a search would only fail once more."""
    losses, offer = catalog.lost_fields.latest_losses(), catalog.lost_fields.offer()
    names = [name for text in settings.select if (name := Selection.parse(text).name) in losses]
    began_at = catalog.recrawls.latest().began_at
    is_due = offer is None or offer.fields or any(losses[name] == began_at for name in names)
    return names if is_due else []
