"""The part of a job's archive that is not refused for a purpose, for a CDXJ index or a WACZ file."""

import contextlib
import pickle
import tempfile
from collections.abc import Iterable, Iterator

from fastcrawl import _core
from fastcrawl._archive.archive import Archive, archive_of
from fastcrawl._archive.folder import FolderArchive
from fastcrawl._archive.rewriting import Rewriter
from fastcrawl._archive.segment_writer import MAX_SEGMENT_BYTES, SegmentWriter
from fastcrawl._catalog.captures import CaptureRow
from fastcrawl._catalog.exports import ArchivedResponse, RecordFilter
from fastcrawl._catalog.takedown import is_data, url_of_capture
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._files.folder import Folder
from fastcrawl._files.temporary import Scratch, temporary_folder
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._jobs.workers import ShowProgress
from fastcrawl._model import site_captures
from fastcrawl._model.reasons import SkipReason
from fastcrawl._model.signals import SiteFile

_TABLES = """
    CREATE TABLE current (segment INTEGER, offset INTEGER, is_refused INTEGER, PRIMARY KEY (segment, offset));
    CREATE TABLE refused_pages (url TEXT PRIMARY KEY);
    CREATE TABLE refused (id INTEGER PRIMARY KEY);
    CREATE TABLE latest (url TEXT PRIMARY KEY, is_refused INTEGER);"""
_NOTE_CURRENT = """INSERT INTO current VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET is_refused = max(is_refused, excluded.is_refused)"""


class AllowedCaptures(Scratch):
    """Judges each response in a job's archive.

    A record's own response is judged as the record is. An earlier version, or what a page has loaded, is
    refused if that page is refused now, or if it was refused itself when it came.
    """

    def __init__(self, usage: UsageFilter) -> None:
        super().__init__(_TABLES)
        self.usage = usage
        self._catalog = usage.catalog
        self._rules = settings_of(usage.catalog).rules("any")
        self.without_payload = 0
        """The number of allowed revisit records so far whose payload is in a refused response."""
        for row, response, is_refused in usage.judged(RecordFilter()):
            if response:
                for place in filter(None, (response.place, response.dom_place)):
                    self.db.execute(_NOTE_CURRENT, (place.segment, place.offset, is_refused))
            if is_refused:
                for url in (row["url"], response.url if response else row["url"]):
                    self.db.execute("INSERT OR IGNORE INTO refused_pages VALUES (?)", (url,))

    def __iter__(self) -> Iterator[CaptureRow]:
        """Gives the allowed captures, in the order in which they came."""
        for capture in self._catalog.captures.all():
            is_refused = self._is_refused(capture)
            self.db.execute("INSERT OR REPLACE INTO latest VALUES (?, ?)", (capture.url, is_refused))
            if is_refused:
                self.db.execute("INSERT INTO refused VALUES (?)", (capture.id,))
            else:
                self.without_payload += self.has_refused_original(capture)
                yield capture

    def has_refused_original(self, capture: CaptureRow) -> bool:
        return bool(capture.original and self.value("SELECT 1 FROM refused WHERE id = ?", capture.original))

    def _is_refused(self, capture: CaptureRow) -> bool:
        url = url_of_capture(capture.url)
        if SiteFile.at(url) or (capture.payload_hash or b"").startswith(site_captures.MARKER):
            # These show what the site has said.
            return False
        query = "SELECT is_refused FROM current WHERE segment = ? AND offset = ?"
        if (is_refused := self.value(query, capture.segment, capture.offset)) is not None:
            return bool(is_refused)
        if self.value("SELECT 1 FROM refused_pages WHERE url = ?", url):
            return True
        if self._has_opted_out(self._catalog.key_of(self._rules, url)):
            return True
        if capture.brought_by and is_data(capture.url, capture.media_type):
            page = self.usage.exports.record_of(capture.brought_by)
            if self.usage.refuses(page[0]) if page else self._has_opted_out(capture.brought_by):
                return True
        # A DOM or a screenshot has no headers. It follows its page's response, which has them.
        if url != capture.url and self.value("SELECT is_refused FROM latest WHERE url = ?", url):
            return True
        return self._was_refused(capture, url)

    def _has_opted_out(self, key: bytes) -> bool:
        """Whether a crawl with a purpose has skipped a page. It may have been archived before it refused."""
        skipped = self._catalog.skipped.get(key)
        return bool(skipped and skipped.reason == SkipReason.OPTED_OUT)

    def _was_refused(self, capture: CaptureRow, url: str) -> bool:
        original = self._catalog.captures.get(capture.original) if capture.original else None
        response = ArchivedResponse(url, _core.MAX_DECODED_BYTES, capture.place, original and original.place)
        signals = self.usage.archived.of(response) if url == capture.url else None
        return self.usage.refuses_response(url, capture.date, signals, capture.media_type)


class ArchiveCopy(Scratch):
    """WARC files that hold only the allowed captures, and where each of those now is."""

    def __init__(self, allowed: AllowedCaptures, folder: str) -> None:
        super().__init__(
            "CREATE TABLE captures (capture BLOB);"
            "CREATE TABLE stand_ins (original INTEGER PRIMARY KEY, url TEXT, date TEXT);"
        )
        self._allowed = allowed
        self._catalog = allowed.usage.catalog
        self._source = archive_of(self._catalog)
        # The files get other names than the job's own, since their offsets differ.
        name = f"{self._source.label.name}-{allowed.usage.purpose}"
        label = self._source.label._replace(name=name, next_segment=0)
        self.archive: Archive = FolderArchive(Folder(folder), label)
        self._writer = SegmentWriter(self.archive)
        self._rewriter = Rewriter(self._catalog)

    def fill(self, captures: Iterable[CaptureRow]) -> None:
        writer = self._writer
        for capture in captures:
            is_full = writer.length > 0 and writer.length + capture.length > MAX_SEGMENT_BYTES
            if is_full:
                writer.sync()
            if is_full or not writer.length:
                writer.begin(capture.length, capture.date)
            self.db.execute("INSERT INTO captures VALUES (?)", (pickle.dumps(self._copy(capture)),))
        if writer.length:
            writer.sync()

    def captures(self) -> Iterator[CaptureRow]:
        return (pickle.loads(each) for (each,) in self.db.execute("SELECT capture FROM captures"))

    def _copy(self, capture: CaptureRow) -> CaptureRow:
        """Copies a response and its request. The first revisit of a refused response gets the payload."""
        writer, blocks = self._writer, self._source.read_blocks(capture.place)
        original = capture.original
        query = "SELECT url, date FROM stand_ins WHERE original = ?"
        if original is None or not self._allowed.has_refused_original(capture):
            place = writer.append(blocks)
        elif stand_in := self.db.execute(query, (original,)).fetchone():
            place = writer.append_as(blocks, stand_in)
        else:
            refused = self._catalog.captures.get(original)
            assert refused
            place = writer.append_as(blocks, payload=self._source.read_record(refused.place)[1])
            self.db.execute("INSERT INTO stand_ins VALUES (?, ?, ?)", (original, capture.url, capture.date))
            original = None
        if not capture.url.startswith("urn:"):
            writer.write(self._rewriter.request_after(capture.place))
        return capture._replace(
            segment=place.segment, offset=place.offset, length=place.length, original=original
        )


@contextlib.contextmanager
def copy_of_allowed(
    usage: UsageFilter, spool: str | None, show_progress: ShowProgress
) -> Iterator[ArchiveCopy]:
    """Copies the allowed part of a job's archive to a temporary folder within `spool`."""
    with (
        AllowedCaptures(usage) as allowed,
        temporary_folder(spool or tempfile.gettempdir(), "fastcrawl-export-") as folder,
        ArchiveCopy(allowed, folder) as archive_copy,
    ):
        archive_copy.fill(show_progress(allowed, "responses copied", None))
        yield archive_copy
