"""Makes Scrapy's own feed exports survive a kill.

Items go to Scrapy's exporters as they are scraped. A run that resumes a job first gives them the items that
are committed, and its output takes the place of the earlier runs'. So any exporter writes one whole feed.
"""

import contextlib
import io
import logging
import os
import re
import time
from collections.abc import Callable, Iterable
from typing import IO, Any
from urllib.parse import urlparse

from pydispatch.errors import DispatcherKeyError  # type: ignore[import-untyped]
from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.exporters import CsvItemExporter, JsonItemExporter, JsonLinesItemExporter, XmlItemExporter
from scrapy.extensions.feedexport import FeedExporter, FileFeedStorage
from scrapy.utils.asyncio import sleep
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import load_object

from fastcrawl._files.folder import Folder
from fastcrawl._files.outputs import refuse_job_file
from fastcrawl._files.temporary import temporary_folder
from fastcrawl._inputs.extractor import describe_error
from fastcrawl._settings.values import without_userinfo
from fastcrawl._spiders.feed_files import Document, FeedFile, Notes
from fastcrawl.errors import FastcrawlError, UsageError

FEED_FAILED = "feed_failed"
"""The reason for which the spider is closed if a feed cannot be written."""
_FLUSH_INTERVAL = 1.0
_FLUSH_BYTES = 1 << 20
_ITEMS_PER_TURN = 100
"""While items are given again, the event loop gets a turn this often, in which it closes full batches."""
_TIME = re.compile(r"[\dT.+-]+")

logger = logging.getLogger(__name__)

FeedOptions = dict[str, Any]


class Feeds:
    """The feeds of one run. It raises UsageError if they cannot work."""

    def __init__(self, crawler: Crawler, warn: Callable[[str], None]) -> None:
        self.error: Exception | None = None
        """Why a feed is not whole, if one is not."""
        self.items_refused = 0
        """The number of items on which an exporter has raised an exception."""
        self._crawler = crawler
        self._warn = warn
        self._exporter = crawler.get_extension(FeedExporter)
        if not self._exporter and (crawler.settings.getdict("FEEDS") or crawler.settings["FEED_URI"]):
            raise UsageError(
                "no feed would be written: Scrapy's FeedExporter is turned off in EXTENSIONS, or has refused "
                "a feed with the error above. Mend that, or run without feeds with -s 'FEEDS={}'."
            )
        for uri, options in self._exporter.feeds.items() if self._exporter else ():
            if urlparse(uri).scheme in ("ftp", "ftps") and not options.get("overwrite", True):
                raise UsageError(
                    f"the feed {without_userinfo(uri)} is appended to by FTP, so a resumed job would repeat "
                    "its items. Set its `overwrite` to True, or give it with -O."
                )

    @property
    def exist(self) -> bool:
        return self._exporter is not None

    def attach(self, folder: Folder, committed_items: Callable[[], Iterable[object]]) -> None:
        """Ties the feeds to a job. It is called before the spider opens."""
        if not (exporter := self._exporter):
            return
        self._notes = Notes(folder)
        self._committed_items = committed_items
        for scheme, storage in exporter.storages.items():
            if isinstance(storage, type) and issubclass(storage, FileFeedStorage):
                # Scrapy's statistics are named after the storage's class.
                bases = (_JobFileStorage,) if storage is FileFeedStorage else (storage, _JobFileStorage)
                exporter.storages[scheme] = type(storage.__name__, bases, {"feeds": self})
        for uri, options in exporter.feeds.items():
            options["uri_params"] = self._with_first_times(uri, options["uri_params"])
        connections = self._crawler.signals
        # A subclass may not have connected this method.
        with contextlib.suppress(DispatcherKeyError):
            connections.disconnect(exporter.item_scraped, signals.item_scraped)
        connections.connect(self._export, signals.item_scraped)
        connections.connect(self._open, signals.spider_opened)
        connections.connect(self._check_stored, signals.feed_exporter_closed)

    def open_file(self, path: str, options: FeedOptions) -> "_Lines | _Spool":
        """Opens what the exporter of a local feed writes to."""
        assert self._exporter
        file = FeedFile(path, self._notes, self._warn)
        overwrite = bool(options.get("overwrite"))
        is_lines = self._exporter.exporters[options["format"]] in (JsonLinesItemExporter, CsvItemExporter)
        if is_lines and "postprocessing" not in options:
            file.rewrite(io.BytesIO(), overwrite=overwrite)
            return _Lines(file, os.path.getsize(path))
        document = self._document_of(options)
        return _Spool(
            self._notes.folder,
            os.path.basename(path),
            lambda feed: None if self.error else file.rewrite(feed, overwrite=overwrite, document=document),
        )

    def _document_of(self, options: FeedOptions) -> Document | None:
        assert self._exporter
        exporter = self._exporter.exporters[options["format"]]
        if "postprocessing" in options:
            return None
        if exporter is XmlItemExporter:
            root = options["item_export_kwargs"].get("root_element", "items")
            return Document(f"<{root}>".encode(), f"</{root}>".encode(), b"")
        return Document(b"[", b"]", b",") if exporter is JsonItemExporter else None

    def _with_first_times(self, uri: str, users_function: Any) -> Callable[[dict[str, Any], Spider], Any]:
        """A function for `uri_params` that gives each file the times that it had in the job's first run."""

        def uri_params(params: dict[str, Any], spider: Spider) -> Any:
            if users_function or "time)" in uri:
                subject = f"batch {params['batch_id']} of {without_userinfo(uri)}"
                if not (times := self._notes.read(subject, _parse_times)):
                    times = {name: params[name] for name in ("time", "batch_time")}
                    self._notes.write(subject, times)
                params |= times
            return load_object(users_function)(params, spider) if users_function else params

        return uri_params

    async def _open(self, spider: Spider) -> None:
        """Checks the feeds that Scrapy has just opened, and gives them the items of the earlier runs."""
        try:
            self._check_slots()
            for count, item in enumerate(self._committed_items(), 1):
                self._export(item, spider)
                if count % _ITEMS_PER_TURN == 0:
                    await sleep(0)
        except Exception as error:
            self._fail(error)
        if self.error:
            raise CloseSpider(FEED_FAILED)

    def _check_slots(self) -> None:
        assert self._exporter
        slots = self._exporter.slots
        if unopened := self._exporter.feeds.keys() - {slot.uri_template for slot in slots}:
            uri = without_userinfo(min(unopened))
            raise UsageError(f"cannot open the feed {uri}; each %(name)s must be an attribute of the spider.")
        for slot in slots:
            if not isinstance(slot.storage, _JobFileStorage) or _is_device(path := slot.storage.path):
                continue
            refuse_job_file(path, self._notes.folder.path)
            _check_writable(path)
            document = None if slot.feed_options.get("overwrite") else self._document_of(slot.feed_options)
            if document and not FeedFile(path, self._notes, self._warn).can_take(document):
                raise UsageError(
                    f"{path} does not hold a whole {slot.format.upper()} feed in UTF-8, so items cannot be "
                    "added to it. Name another file, or replace it with -O."
                )

    def _export(self, item: object, spider: Spider) -> None:
        assert self._exporter
        if self.error:
            return
        try:
            self._exporter.item_scraped(item, spider)
        except (OSError, FastcrawlError) as error:
            self._fail(error)
            deferred_from_coro(self._crawler.engine.close_spider_async(reason=FEED_FAILED))
        except Exception:
            self.items_refused += 1
            logger.exception("A feed's exporter has failed on an item", extra={"spider": spider})

    def _fail(self, error: Exception) -> None:
        if not isinstance(error, FastcrawlError | BrokenPipeError):
            cause = error.strerror if isinstance(error, OSError) else describe_error(error)
            error = FastcrawlError(f"cannot write a feed: {cause}. The job is saved; run the same command.")
        self.error = self.error or error
        # An empty feed must not take the place of the file's content.
        for slot in self._exporter.slots if self._exporter else ():
            slot.store_empty = False

    def _check_stored(self) -> None:
        assert self._exporter
        if any(name.startswith("feedexport/failed_count/") for name in self._crawler.stats.get_stats()):
            self._fail(FastcrawlError("a feed was not stored, as the log says. Run the same command again."))
        for slot in self._exporter.slots:
            is_unwritten = not (self.error or slot.itemcount or slot.store_empty) and slot.batch_id == 1
            if is_unwritten and os.path.isfile(slot.uri):
                self._warn(f"{slot.uri} is left from before: there are no items, and store_empty is off.")


class _JobFileStorage(FileFeedStorage):
    """Scrapy's storage for local files, with a file that a later run of the job can write again."""

    feeds: Feeds

    def __init__(self, uri: str, *, feed_options: FeedOptions | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._job_feed_options = feed_options or {}

    def open(self, spider: Spider) -> IO[bytes]:
        if _is_device(self.path):
            return super().open(spider)
        return self.feeds.open_file(self.path, self._job_feed_options)  # type: ignore[return-value]

    def store(self, file: IO[bytes]) -> None:
        if isinstance(file, _Lines | _Spool):
            file.publish()
        file.close()


class _Lines(io.BufferedIOBase):
    """A feed with a line for each item. It reaches its file in whole lines, while the spider runs."""

    def __init__(self, file: FeedFile, position: int) -> None:
        self._file = file
        self._position = position
        self._pending = bytearray()
        self._due_at = 0.0

    def writable(self) -> bool:
        return True

    def seekable(self) -> bool:
        """The CSV exporter asks this and `tell`, so as to put a byte order mark only at a file's start."""
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        self._pending += data
        self._position += len(data)
        if len(self._pending) >= _FLUSH_BYTES or time.monotonic() >= self._due_at:
            self._append_pending()
        return len(data)

    def publish(self) -> None:
        self._append_pending()
        self._file.settle()

    def _append_pending(self) -> None:
        data, self._pending = bytes(self._pending), bytearray()
        if data:
            self._file.append(data)
        self._due_at = time.monotonic() + _FLUSH_INTERVAL


class _Spool(io.BufferedRandom):
    """A feed that is valid only when it is whole. It waits in the job's folder until the run ends."""

    def __init__(self, folder: Folder, name: str, on_end: Callable[[Any], None]) -> None:
        self._cleanup = contextlib.ExitStack()
        directory = self._cleanup.enter_context(temporary_folder(str(folder), ".feed-"))
        self._path = os.path.join(directory, name)
        self._on_end = on_end
        super().__init__(io.FileIO(self._path, "w+"))

    def publish(self) -> None:
        self.close()
        # Some exporters write to the file by its name.
        with self._cleanup, open(self._path, "rb") as feed:
            self._on_end(feed)


def _parse_times(times: dict[str, str]) -> dict[str, str]:
    """Reads the noted times. They become part of a path, so nothing else may pass."""
    checked = {name: times[name] for name in ("time", "batch_time")}
    if not all(_TIME.fullmatch(text) and text[0].isdigit() for text in checked.values()):
        raise ValueError(times)
    return checked


def _is_device(path: str) -> bool:
    """Whether the path is something like a named pipe or /dev/stdout, which cannot be written again."""
    is_special = os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
    return is_special or path.startswith(("/dev/std", "/dev/fd/", "/proc/self/fd/"))


def _check_writable(path: str) -> None:
    folder = os.path.dirname(os.path.realpath(path))
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder of the feed {path}: {error.strerror}.") from None
    if os.path.isdir(path):
        raise UsageError(f"the feed {path} is a folder; name a file.")
    if not os.access(folder, os.W_OK) or (os.path.exists(path) and not os.access(path, os.W_OK)):
        raise UsageError(f"the feed {path} or its folder is not writable; name another file.")
