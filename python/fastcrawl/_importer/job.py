"""What an import adds to a job outside the import itself: its problems, its explanations and its seen set."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Gap
from fastcrawl._inputs.addresses import Server
from fastcrawl._jobs.features import Feature, Found, JobView, Revisit
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import ProblemKind, SkipReason
from fastcrawl._settings import Settings
from fastcrawl.errors import UsageError


class ImportFeature(Feature):
    problem_words: ClassVar = {
        ProblemKind.UNFINISHED_IMPORT: ("file", "whose import has not ended"),
        ProblemKind.DAMAGED_RECORDS: ("record", "damaged in the imported files"),
        ProblemKind.UNRESOLVED_REVISITS: ("revisit record", "without an original"),
        ProblemKind.PRIVATE_VISITS: ("page", "not revisited, since an imported URL opens no private address"),
    }
    skip_reasons: ClassVar = {
        SkipReason.NOT_ARCHIVED: "the imported files lack it; a recrawl follows the links that it reads"
    }

    def resume(self, catalog: Catalog, before: Settings, settings: Settings) -> None:
        if (state := catalog.imports.state()) and state.unfinished:
            mark_records_seen(catalog, settings)

    def begin_run(self, catalog: Catalog, revisit: Revisit) -> None:
        """Refuses a recrawl that would unasked put empty pages in the place of rendered ones."""
        if not revisit or not catalog.imports.state() or "render" in catalog.meta.get("settings", {}):
            return
        if catalog.imports.has_rendered_pages():
            raise UsageError(
                f"the job in {catalog.folder} has pages that were rendered, and an archive cannot start a "
                "browser. Give --render auto, or --render never to store them as they are served."
            )

    def problems(self, job: JobView, report: RunReport) -> Iterator[Found]:
        if not (state := job.catalog.imports.state()):
            return
        if state.unfinished:
            command = shlex.join(["fastcrawl", "import", *state.unfinished, "--job", job.commands.job])
            yield Found(
                ProblemKind.UNFINISHED_IMPORT, Gap(len(state.unfinished), state.unfinished[0]), command
            )
        advice = "put a whole copy of the file in its place, and import it again"
        yield Found(ProblemKind.DAMAGED_RECORDS, _gap_of(state.damaged), advice)
        advice = "import the file again, together with the one that has the originals"
        yield Found(ProblemKind.UNRESOLVED_REVISITS, _gap_of(state.unresolved), advice)
        refused = job.catalog.gaps.visits(f"skipped as {SkipReason.PRIVATE_ADDRESS}")
        if refused.example:
            command = f"{job.commands.recrawl(all=True)} {Server.of(refused.example).flag}"
            yield Found(ProblemKind.PRIVATE_VISITS, refused, f"if that server is yours: {command}")


def _gap_of(faults: Mapping[str, Sequence[Any]]) -> Gap:
    return Gap(
        sum(count for count, _ in faults.values()), next((first for _, first in faults.values()), None)
    )


def mark_records_seen(catalog: Catalog, settings: Settings) -> int:
    """Adds the job's records to the Scheduler's seen set, so that no link queues them. Returns its size."""
    from fastcrawl._scheduler.disk.storage import DiskStorage

    rules, storage = settings.rules("any"), DiskStorage(catalog.folder, settings)
    try:
        for rows in catalog.imports.keys_and_urls():
            packed = b"".join(_core.with_key(rules.pack([url]), key) for key, url in rows)
            storage.log_seen(storage.seen.admit(packed, rules)[2])
        # The second checkpoint is for the case that the first is damaged. An older one would lack these keys.
        for _ in range(2):
            storage.save(storage.state | {"records": catalog.pages.count()})
        return len(storage.seen)
    finally:
        storage.close()
