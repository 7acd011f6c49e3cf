"""Runs an import: lists the records of all files, plans their keys, and has the Store commit them."""

import dataclasses
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from fastcrawl import _core
from fastcrawl._archive.archive import archive_of
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._catalog.imports import ImportState
from fastcrawl._catalog.recrawls import Recrawl
from fastcrawl._files.folder import Folder
from fastcrawl._importer import linking, planning
from fastcrawl._importer.job import mark_records_seen
from fastcrawl._importer.recording import ImportRecorder
from fastcrawl._importer.results import ResultMaker
from fastcrawl._importer.sources import Fault, Sources, check_file
from fastcrawl._importer.staging import Capture, Staging
from fastcrawl._jobs import opening, saved_settings, takedown, trust
from fastcrawl._jobs.features import JobView
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._jobs.workers import ShowProgress
from fastcrawl._model.capture import KnownPayloads
from fastcrawl._model.http import Spooling
from fastcrawl._model.reasons import StopReason
from fastcrawl._model.result import ResultBatch
from fastcrawl._recrawl.comparison import log_uncompared
from fastcrawl._render.learning import RenderRecorder
from fastcrawl._scheduler.disk import checkpoint
from fastcrawl._settings import Settings
from fastcrawl._store.admission.links import LinkAdmission
from fastcrawl._store.store import Store
from fastcrawl.errors import UsageError

MAX_FAULTS_KEPT = 1000
RESULTS_PER_COMMIT = 500
BYTES_PER_COMMIT = 16_000_000
_WRITER = "import"


@dataclass
class Counts:
    """What an import has read and stored."""

    records: dict[str, int] = field(default_factory=dict)
    """The number of WARC records that were read, by their type."""
    added: int = 0
    """The captures that have become a page's record, or one of its versions."""
    repeated: int = 0
    """The captures that the job had already, or that the files hold twice."""
    removed: int = 0
    """The captures that were left out because they match a pattern that `remove` was given."""
    damaged: int = 0
    unresolved: int = 0
    """The revisit records whose originals are neither in the files nor in the job."""
    faults: list[Fault] = field(default_factory=list)
    """The first thousand damaged and unresolved records, each with its `file`, `offset` and `cause`."""


def run(
    paths: Sequence[str], folder: Folder, warn: Callable[[str], None], show_progress: ShowProgress
) -> Counts:
    """Imports files into a new job, or into one that an import has made. `warn` gets each fault."""
    if not paths:
        raise UsageError("there is nothing to import; name a WARC or WACZ file.")
    for path in paths:
        check_file(path)
    trust.check_links(folder, {})
    spooling = Spooling(folder=str(folder.path))
    with opening.locked(folder), folder.translating_errors():
        _check_job(folder)
        with Sources(folder) as sources, Staging(spooling) as staging:
            importer = _Importer(folder, sources, staging, spooling, warn, show_progress)
            importer.read(paths)
            importer.store(paths)
            return importer.counts


def _check_job(folder: Folder) -> None:
    if not folder.exists(FILE):
        opening.check_has_no_remains(folder)
        return
    with Catalog.reading(folder) as catalog:
        if not catalog.imports.state():
            raise UsageError(
                f"the job in {folder} is a crawl; name a new folder with --job. To have both in one job, "
                f"import the files in {folder.path / 'warc'} too."
            )
        report = RunReport.read(folder) or RunReport()
        # Only a crawl names an engine.
        has_queue = report.engine and report.stop_reason != StopReason.FINISHED
        if has_queue or catalog.recrawls.has_pending():
            raise UsageError(f"the job in {folder} has URLs queued; first: {JobView.of(catalog).go_on()}")


class _Importer:
    """One import, whose job is locked."""

    def __init__(
        self,
        folder: Folder,
        sources: Sources,
        staging: Staging,
        spooling: Spooling,
        warn: Callable[[str], None],
        show_progress: ShowProgress,
    ) -> None:
        self._folder = folder
        self._sources = sources
        self._staging = staging
        self._spooling = spooling
        self._warn = warn
        self._show_progress = show_progress
        self._began_at = time.monotonic()
        self._damage: dict[str, tuple[int, str]] = {}
        """By the path of each damaged file: the number of its faults, and where the first is."""
        self.counts = Counts()

    def read(self, paths: Sequence[str]) -> None:
        """Lists the records of all files. The job is not changed."""
        found = ((path, each) for path in dict.fromkeys(paths) for each in self._sources.read(path))
        for path, each in self._show_progress(found, "records read", None):
            if fault := each if isinstance(each, Fault) else self._staging.add(each):
                self.counts.damaged += 1
                count, first = self._damage.get(os.path.abspath(path), (0, _place_of(fault)))
                self._damage[os.path.abspath(path)] = count + 1, first
                self._report(fault)
        self.counts.records = dict(self._staging.records.most_common())
        if not self.counts.damaged and not self._staging.capture(linking.IS_EXCHANGE):
            kinds = ", ".join(self.counts.records)
            raise UsageError(
                f"there is no response of an http(s) URL to import, only records of the types {kinds}."
            )
        linking.pair_requests(self._staging)

    def store(self, paths: Sequence[str]) -> None:
        folder = self._folder
        if not folder.exists(FILE):
            with Catalog.creating(folder) as catalog:
                catalog.meta.set("fingerprint_version", _core.FINGERPRINT_VERSION)
                catalog.meta.set("settings", {"scope": "prefix"})
                catalog.imports.save(ImportState(unfinished=list(map(os.path.abspath, paths))))
        stop_reason = StopReason.ERROR
        report = RunReport.read(folder) or RunReport()
        report = RunReport(seen=report.seen, updated_at=report.updated_at)
        try:
            with Catalog.open(folder) as catalog:
                plan = self._prepare(catalog, paths)
                report.write(folder)
                opening.begin_epoch(folder, self._warn, is_restart=False)
                self._store_rounds(catalog, plan)
                opening.end_epoch(folder, self._warn)
                report.seen = mark_records_seen(catalog, saved_settings.settings_of(catalog))
                stop_reason = StopReason.FINISHED
        except KeyboardInterrupt:
            stop_reason = StopReason.INTERRUPTED
            raise
        finally:
            report.stop_reason, report.pages = stop_reason, self.counts.added
            report.seconds = time.monotonic() - self._began_at
            report.pages_per_second = report.pages / report.seconds
            report.write(folder)
        with Catalog.open(folder) as catalog:
            catalog.imports.change(unfinished=[])

    def _prepare(self, catalog: Catalog, paths: Sequence[str]) -> planning.Plan:
        staging, counts = self._staging, self.counts
        if warning := checkpoint.recover(self._folder, catalog.journal.trimmed, catalog.journal.head):
            self._warn(warning)
        takedown.finish(catalog)
        with catalog.transaction():
            catalog.migrate()
            state = catalog.imports.state()
            assert state
            linking.list_held(staging, catalog)
            unresolved: dict[str, tuple[int, str]] = {}
            for fault in linking.resolve_revisits(staging, catalog):
                counts.unresolved += 1
                path = os.path.abspath(max((each for each in paths if fault.file.startswith(each)), key=len))
                count, first = unresolved.get(path, (0, _place_of(fault)))
                unresolved[path] = count + 1, first
                self._report(fault)
            admission = LinkAdmission(catalog, saved_settings.settings_of(catalog))
            linking.attach_to_pages(staging, admission.rules)
            plan = planning.plan(
                staging, catalog, admission, state.changes_since if state.unfinished else None
            )
            planning.widen_scope(staging, catalog, admission)
            catalog.meta.set(
                "settings", planning.options_for_bodies(staging) | catalog.meta.get("settings", {})
            )
            catalog.imports.note_digests(linking.other_digests(staging))
            read = dict.fromkeys(map(os.path.abspath, paths))
            catalog.imports.change(
                unfinished=list(read),
                changes_since=plan.changes_since or state.changes_since,
                damaged={path: each for path, each in state.damaged.items() if path not in read}
                | self._damage,
                unresolved={path: each for path, each in state.unresolved.items() if path not in read}
                | unresolved,
            )
        counts.added, counts.repeated, counts.removed = plan.added, plan.repeated, plan.removed
        return plan

    def _store_rounds(self, catalog: Catalog, plan: planning.Plan) -> None:
        # What limits a crawl must not drop a page that the archive has.
        settings = dataclasses.replace(
            saved_settings.settings_of(catalog),
            follow_sitemaps=False,
            max_pages=None,
            max_pages_per_domain=None,
            quiet=True,
        )
        maker = ResultMaker(self._staging, self._sources, catalog, settings, self._spooling)
        writer = CaptureWriter(_WRITER, archive_of(catalog))
        for number in range(plan.rounds):
            if number:
                assert plan.changes_since
                with catalog.transaction():
                    if number == 1:
                        catalog.recrawls.clear_visits()
                    recrawl = Recrawl(catalog.recrawls.latest().number + 1, began_at=plan.changes_since)
                    catalog.recrawls.save(recrawl)
                    catalog.imports.change(last_recrawl=recrawl.number)
            captures = planning.captures_of_round(self._staging, number)
            self._store_round(settings, maker, writer, self._show_progress(captures, "captures stored", None))
            log_uncompared(catalog, settings, should_stop=lambda: False)

    def _store_round(
        self,
        settings: Settings,
        maker: ResultMaker,
        writer: CaptureWriter,
        captures: Iterable[Capture],
    ) -> None:
        store = Store(
            self._folder, settings, plugins=lambda each: [ImportRecorder(each), RenderRecorder(each)]
        )
        try:
            for batch in _batches(maker, captures):
                _commit(store, writer, batch)
        except BaseException:
            store.abandon()
            raise
        store.close()

    def _report(self, fault: Fault) -> None:
        self._warn(str(fault))
        if len(self.counts.faults) < MAX_FAULTS_KEPT:
            self.counts.faults.append(fault)


def _place_of(fault: Fault) -> str:
    """Names a fault without its cause, which may hold a URL that `remove` would have to find."""
    return f"{fault.file}, offset {fault.offset}"


def _batches(maker: ResultMaker, captures: Iterable[Capture]) -> Iterator[ResultBatch]:
    """Collects results for one commit each. Two versions of a page never share one."""
    batch = ResultBatch()
    keys: set[bytes | None] = set()
    for capture in captures:
        if capture.key in keys or len(batch) >= RESULTS_PER_COMMIT or batch.nbytes >= BYTES_PER_COMMIT:
            yield batch
            batch, keys = ResultBatch(), set()
        if capture.key:
            keys.add(capture.key)
        for item in maker.make(capture):
            batch.add(item)
    yield batch


def _commit(store: Store, writer: CaptureWriter, batch: ResultBatch) -> None:
    """Archives a batch and commits it, with the messages that a Fetcher and the Store exchange."""
    if query := writer.query(batch):
        ((_, known),) = store.receive([query], time.time())
        assert isinstance(known, KnownPayloads)
        store.receive([writer.write(batch, known)], time.time())
