"""Writes what a spider has done to its job. Records, requests, items and state go into one transaction."""

import dataclasses
import functools
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from fastcrawl._archive.folder import FolderArchive
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.spiders import RequestRow, SpiderTables
from fastcrawl._files.folder import Folder
from fastcrawl._model.batch import Batch
from fastcrawl._model.capture import KnownPayloads
from fastcrawl._model.epoch import Epoch
from fastcrawl._model.result import ResultBatch
from fastcrawl._secrets.redactor import MARK, Redactor, restored
from fastcrawl._settings import Settings
from fastcrawl._spiders import values
from fastcrawl._store.plugin import StorePlugin
from fastcrawl._store.recorder import Recorder
from fastcrawl._store.store import Store

NOTES = "spider"
"""The name under which the job's `meta` has the `notes` of the last commit."""


@dataclass(slots=True)
class Commit:
    results: ResultBatch = field(default_factory=ResultBatch)
    rows: list[RequestRow] = field(default_factory=list)
    items: list[tuple[bytes, bytes]] = field(default_factory=list)
    """Each item in its stored form, after the key of its record."""
    values: dict[int, bytes | None] = field(default_factory=dict)
    seed_origins: list[str] = field(default_factory=list)
    notes: dict[str, Any] = field(default_factory=dict)


class Committer(StorePlugin):
    """A Store and an archive's writer. Only one thread may use it, from its making to its end."""

    def __init__(self, folder: Folder, settings: Settings, epoch: Epoch) -> None:
        self._commit = Commit()
        self._settings = settings
        self._writer = CaptureWriter("spider", FolderArchive(folder, epoch.archive_label))
        # The engine keeps to the page limit. The Store would refuse a record whose items it must keep.
        unlimited = dataclasses.replace(settings, max_pages=None, max_pages_per_domain=None, max_depth=None)
        self._store = Store(folder, unlimited, plugins=self._plugins)

    def write(self, commit: Commit) -> None:
        self._commit = commit
        known = None
        if query := self._writer.query(commit.results):
            ((_, known),) = self._store.receive([query], time.time())
        assert known is None or isinstance(known, KnownPayloads)
        self._store.receive([self._writer.write(commit.results, known)], time.time())

    def finish(self, *, has_failed: bool) -> None:
        if has_failed:
            self._store.abandon()
        else:
            self._store.close()

    def on_batch(self, batch: Batch) -> None:
        commit, tables = self._commit, SpiderTables.of(self._catalog)
        tables.put_requests(commit.rows)
        tables.put_values(commit.values)
        tables.add_items(commit.items)
        if commit.seed_origins:
            self._catalog.scope.add_seed_origins(commit.seed_origins)
            self._catalog.scope.add_roots(f"{origin}/" for origin in commit.seed_origins)
        self._catalog.meta.set(NOTES, commit.notes)
        # No Scheduler reads the journal of a spider's job.
        batch.done, batch.links, batch.requeued, batch.notes = [], [], [], []

    def _plugins(self, recorder: Recorder) -> list[StorePlugin]:
        self._catalog = recorder.catalog
        if not self._settings.may_render:
            return [self]
        from fastcrawl._render.learning import RenderRecorder

        return [RenderRecorder(recorder), self]


def committed_items(folder: Folder, secrets: Mapping[str, str] | None = None) -> Iterator[Any]:
    """The items of a spider's job in the order of their commits, as objects of their own classes.

    Those of the `secrets` that were taken out of an item are put back.
    """
    put_back = functools.partial(restored, values=Redactor((secrets or {}).items()).values)
    with Catalog.reading(folder) as catalog:
        if (tables := SpiderTables.of(catalog)).exist():
            for item in tables.items():
                whole = values.map_texts(item, put_back) if MARK.encode() in item else item
                yield values.unpack(whole, is_item=True)
