"""The records that `export --items --spider` writes: those of a spider's run over the archive."""

import functools
import json
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import Row
from fastcrawl._export.options import SpiderOptions
from fastcrawl._export.purposes import chosen_purpose
from fastcrawl._export.records import Context
from fastcrawl._files.temporary import temporary_folder
from fastcrawl._signals.statements import Purpose
from fastcrawl.errors import FastcrawlError, UsageError

if TYPE_CHECKING:
    from fastcrawl._spiders.options import ReplayReport


def with_spider(context: Context, catalogs: Sequence[Catalog]) -> Context:
    """Adds the spider's records to an export's context, if its options name a spider."""
    if not context.options.spider:
        return context
    if len(catalogs) > 1:
        raise UsageError("--spider takes one job; export each folder by itself.")
    purpose = chosen_purpose(context.options.purpose, catalogs)
    return context._replace(
        replay=functools.partial(_replay, catalogs[0], context.options.spider, purpose, context.warn)
    )


def _replay(
    catalog: Catalog,
    options: SpiderOptions,
    purpose: Purpose | None,
    warn: Callable[[str], None],
    feed: str | None,
) -> Iterator[Row]:
    """Runs the spider in a child process, and yields a record with `url` and `data` for each item."""
    # These modules are slow to import, and no other export needs them.
    from fastcrawl._jobs.archived import require_bodies
    from fastcrawl._spiders.child import call_in_child
    from fastcrawl._spiders.options import SpiderCommand

    require_bodies(catalog)
    spider, arguments, settings = options
    command = SpiderCommand(spider, _with_jobs_arguments(catalog, arguments), settings)
    with temporary_folder(tempfile.gettempdir(), "fastcrawl-export-") as folder:
        path = os.path.join(folder, "items")
        report = call_in_child(
            "fastcrawl._spiders.replay:replay", command, str(catalog.folder), path, feed, purpose
        )
        if purpose and report.refused:
            warn(
                f"the spider was not given the pages that refuse {purpose} ({report.refused:,}). "
                "Their items are left out, and so are those of the pages that only they lead to."
            )
        _tell(report, catalog, warn)
        with open(path, "rb") as file:
            for number, (url, item) in enumerate(map(json.loads, file)):
                # The time only tells --item-key which item is the latest, and here that is the last.
                yield {"url": url, "fetched_at": f"{number:020}", "data": [item]}


def _with_jobs_arguments(catalog: Catalog, given: Mapping[str, Any]) -> dict[str, Any]:
    """Adds the arguments with which the job ran, if it was this user who gave them."""
    from fastcrawl._spiders.jobs import SpiderRecord

    record = SpiderRecord.read(catalog.folder)
    if not record or given.keys() >= record.arguments.keys():
        return dict(given)
    wanted = {name: text for name, text in record.arguments.items() if name not in given}
    if None in wanted.values() or not record.are_arguments_users_own:
        raise UsageError(
            f"the job in {catalog.folder} ran with {record.typed_arguments}. Check that, and give it again: "
            "a job keeps no secret, and one from elsewhere does not choose a spider's arguments."
        )
    return wanted | dict(given)


def _tell(report: "ReplayReport", catalog: Catalog, warn: Callable[[str], None]) -> None:
    """Warns of what the items may lack. If nothing has worked, it raises FastcrawlError."""
    from fastcrawl._spiders.jobs import SpiderRecord

    if report.missing:
        lack = (
            f"the archive lacks {report.missing:,} of the spider's {report.missing + report.answered:,} "
            f"requests, such as {report.first_missing}"
        )
        if not report.answered:
            raise FastcrawlError(f"{lack}. Give the spider and the arguments that made the job.")
        warn(f"{lack}. Their items are missing, and so are those of the pages that they lead to.")
    if report.errors and not report.items:
        raise FastcrawlError("the spider gave no item, and failed as the log above shows.")
    if report.errors:
        warn(f"the items are incomplete; the log above shows the errors ({report.errors:,}).")
    if not report.errors and not report.items:
        warn("the spider gave no item.")
    record = SpiderRecord.read(catalog.folder)
    if report.close_reason not in ("finished", record and record.close_reason):
        warn(f"the spider closed early, with the reason {report.close_reason}.")
