"""`fastcrawl verify`: checks a job's files against each other, and queues again what was lost."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field

from fastcrawl._archive.archive import ArchiveDamage, archive_of, short_segments
from fastcrawl._catalog import FILE, Catalog
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import ownership, resuming, takedown, trust
from fastcrawl._jobs.workers import ShowProgress
from fastcrawl._scheduler.disk import checkpoint


@dataclass
class Findings:
    """What `examine` has found."""

    responses: int = 0
    damage: list[str] = field(default_factory=list)
    """One sentence for each fault that `repair` deals with."""
    beyond_repair: list[str] = field(default_factory=list)
    lost_captures: set[int] = field(default_factory=set)
    whole_until: dict[int, int] = field(default_factory=dict)
    """For each segment that is cut short, the end of its last whole response."""

    @property
    def is_sound(self) -> bool:
        return not self.damage and not self.beyond_repair


@contextlib.contextmanager
def locked(folder: Folder) -> Iterator[None]:
    """Keeps a crawl from changing the files. A job that cannot be written to needs no lock."""
    with Catalog.reading(folder):
        trust.check_links(folder, {})
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            stack.enter_context(locks.without_a_run(folder))
        yield


def examine(catalog: Catalog, show_progress: ShowProgress) -> Findings:
    """Reads the whole database and every record of the archive. It changes nothing."""
    findings = Findings()
    if errors := catalog.integrity_errors():
        findings.beyond_repair.append(f"{FILE} is damaged: {errors[0].splitlines()[-1]}")
        return findings
    journal = catalog.journal
    usable = checkpoint.newest_usable(catalog.folder, journal.trimmed, journal.head)
    if not usable and journal.trimmed:
        findings.beyond_repair.append(f"the job cannot be resumed: {checkpoint.ALL_DAMAGED}")
    elif usable != checkpoint.CURRENT and catalog.folder.exists(checkpoint.CURRENT):
        findings.damage.append(f"{checkpoint.CURRENT} is damaged, and can be rebuilt with nothing lost")
    if takedown.is_unfinished(catalog):
        findings.damage.append("`fastcrawl remove` was cut off, and the files may still hold what it removed")
    _examine_archive(catalog, findings, show_progress)
    return findings


def lost_urls(catalog: Catalog, findings: Findings) -> Iterator[str]:
    """The records whose bodies the archive should hold and does not."""
    return (url for url, ids in catalog.captures.of_records() if not findings.lost_captures.isdisjoint(ids))


def repair(folder: Folder, findings: Findings) -> None:
    """Mends the files, and queues the pages whose bodies are lost. Their records stay until then."""
    with folder.translating_errors(), Catalog.open(folder) as catalog:
        checkpoint.recover(folder, catalog.journal.trimmed, catalog.journal.head)
        takedown.finish(catalog)
        with ownership.held(folder):
            _repair_archive(catalog, findings)


def _repair_archive(catalog: Catalog, findings: Findings) -> None:
    archive = archive_of(catalog)
    with catalog.transaction():
        catalog.migrate()
        catalog.captures.delete(findings.lost_captures)
        for segment, length in findings.whole_until.items():
            catalog.segments.close_at(segment, length)
        resuming.refetch(catalog, catalog.recrawls.revisit_lost())
    # Other tools stop with an error at a record that is torn.
    for segment, length in findings.whole_until.items():
        if length:
            archive.cut_back(segment, length)
        else:
            archive.remove(segment)


def _examine_archive(catalog: Catalog, findings: Findings, show_progress: ShowProgress) -> None:
    archive = archive_of(catalog)
    short = {segment.number: segment for segment in short_segments(catalog)}
    findings.damage += map(str, short.values())
    findings.whole_until = dict.fromkeys(short, 0)
    named = set(short)
    lost = findings.lost_captures = catalog.captures.missing()
    if lost:
        findings.damage.append(f"the archive's index lacks {len(lost):,} responses that records refer to")
    for capture in show_progress(catalog.captures.all(), "responses", catalog.captures.last_id):
        findings.responses += 1
        try:
            archive.check_record(capture.place)
        except ArchiveDamage as error:
            lost.add(capture.id)
            if capture.segment not in named:
                named.add(capture.segment)
                findings.damage.append(str(error))
            continue
        if capture.segment in short:
            findings.whole_until[capture.segment] = capture.offset + capture.length
        if capture.original in lost:
            lost.add(capture.id)
