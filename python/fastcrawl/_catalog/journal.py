"""The journal: the batches that the Scheduler may still have to apply.

Each batch is written in the same transaction as the records that it announces, so none can be lost.
"""

import contextlib
import sqlite3

from fastcrawl import _core
from fastcrawl._catalog.forwarding import Forwarding
from fastcrawl._catalog.pages import Pages
from fastcrawl._catalog.sql import Meta, Tables
from fastcrawl._model.batch import Batch
from fastcrawl._model.request import Request

MAX_MESSAGE_BYTES = 2 * 1024 * 1024
MAX_TRIM_BYTES = 16 * 1024 * 1024


class Journal(Tables):
    """The numbered batches. It holds exactly the batches after `trimmed`, up to `head`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db)
        self.trimmed: int = Meta(db).get("trimmed", 0)
        self.head = self.last_sequence()

    def last_sequence(self) -> int:
        """Like `head`, but it also counts the batches that another connection has added."""
        return int(self._value("SELECT max(sequence) FROM journal") or Meta(self._db).get("trimmed", 0))

    def append(self, batch: Batch, *, even_if_empty: bool = False) -> bool:
        """Numbers a batch and adds it. Gives False if it was left out because it is empty."""
        if batch.forwarded:
            Forwarding(self._db).add(batch.forwarded)
            batch.forwarded = []
        if not even_if_empty and batch == Batch():
            return False
        self.head += 1
        batch.sequence = self.head
        batch.records = Pages(self._db).count()
        self._write("INSERT INTO journal VALUES (?, ?)", self.head, batch.to_stored())
        return True

    def after(self, cursor: int) -> list[Batch]:
        """The batches that follow `cursor`, as many as fit in one message."""
        return self._one_message("SELECT sequence, batch FROM journal WHERE sequence > ? ORDER BY 1", cursor)

    def latest(self, after: int, count: int) -> list[Batch]:
        """Some of the last batches that follow `after`, the newest first. A huge one is left out."""
        query = "SELECT sequence, batch FROM journal WHERE sequence > ? AND length(batch) < ? ORDER BY 1 DESC"
        return self._one_message(f"{query} LIMIT ?", after, MAX_TRIM_BYTES, count)

    def _one_message(self, query: str, *values: int) -> list[Batch]:
        batches = []
        size = 0
        with contextlib.closing(self._db.execute(query, values)) as rows:
            for sequence, packed in rows:
                batches.append(Batch.from_stored(sequence, packed))
                if (size := size + len(packed)) >= MAX_MESSAGE_BYTES:
                    break
        return batches

    def trim(self, up_to: int) -> None:
        """Deletes old batches, a limited amount at a time, since millions of seeds would take seconds."""
        size = 0
        query = "SELECT sequence, length(batch) FROM journal WHERE sequence <= ? ORDER BY 1"
        with contextlib.closing(self._db.execute(query, (up_to,))) as rows:
            for sequence, length in rows:
                self.trimmed = sequence
                if (size := size + length) >= MAX_TRIM_BYTES:
                    break
        self._write("DELETE FROM journal WHERE sequence <= ?", self.trimmed)
        Meta(self._db).set("trimmed", self.trimmed)

    def find_link(self, key: bytes) -> Request | None:
        query = "SELECT sequence, batch FROM journal WHERE instr(batch, ?) ORDER BY 1"
        for sequence, packed in self._db.execute(query, (key,)):
            for links in Batch.from_stored(sequence, packed).links:
                if url := dict(_core.unpack_links(links.packed)).get(key):
                    return links.request(key, url)
        return None
