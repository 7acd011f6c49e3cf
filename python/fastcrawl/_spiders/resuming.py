"""The History: what earlier runs have committed, and how this run gets their unfinished requests back.

A request that is stored whole is simply queued. Any other is *wanted*: the callbacks that led to it run
again, on archived responses and without their items, until one of them makes it anew. That is a *replay*.
Requests that opened a session are wanted too, and are really sent, since no job keeps a session's cookies.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import msgpack
import scrapy

from fastcrawl._catalog.spiders import RequestRow
from fastcrawl._spiders.stored_requests import StoredRequests
from fastcrawl._spiders.units import NO_PARENT, START, Flag, Unit
from fastcrawl._spiders.values import Unstorable

KEY_BYTES = 16
PAGES_BEFORE_LOGIN = 2
"""So many pages before a login are requested again with it, since its form may have a token."""


class History:
    def __init__(
        self, rows: Iterable[RequestRow], stored_values: Mapping[int, bytes], requests: StoredRequests
    ) -> None:
        self._rows = {row.id: row for row in rows}
        self._requests = requests
        self.last_id = max(self._rows, default=START)
        start = self._rows.pop(START, None)
        self.start = unit_of(start) if start else Unit(START, NO_PARENT)
        self.start.is_replay = bool(self.start.flags & Flag.DONE)
        self.seen = {each for row in self._rows.values() if row.seen for each in msgpack.unpackb(row.seen)}
        self.queue: list[Unit] = []
        """The unfinished requests that were stored whole."""
        self._wanted: set[int] = set()
        self._sent_again: set[int] = set()
        self._replayed: set[int] = set()
        self._unclaimed: defaultdict[int, dict[bytes, list[RequestRow]]] = defaultdict(dict)
        """By parent and fingerprint, the requests that the parent has yet to make again, in reverse."""
        for row in reversed(self._rows.values()):
            self._unclaimed[row.parent].setdefault(row.fingerprint, []).append(row)
        unfinished = [row for row in self._rows.values() if not row.flags & Flag.DONE]
        self.unfinished = len(unfinished)
        self.queue = list(filter(None, (self._restored(row, stored_values) for row in unfinished)))
        self._queued = {unit.id for unit in self.queue}
        for row in self._rows.values():
            if row.flags & Flag.OPENS_SESSION and row.flags & Flag.DONE:
                self._send_again(row)
            elif row.flags & Flag.SETS_ATTRIBUTE or not row.flags & Flag.DONE:
                self._want(row)
        self.awaited_from_start = self._count_wanted_from_start()
        """The number of wanted requests that `start` has yet to make again."""

    @property
    def is_empty(self) -> bool:
        return not self._rows

    def want_all(self) -> None:
        """Has every finished request replayed."""
        for row in self._rows.values():
            # A row without a URL stands for an item of `start`, or for a page that was removed.
            if row.url:
                self._want(row)
        self.awaited_from_start = self._count_wanted_from_start()

    def claim(self, parent: Unit, fingerprint: bytes) -> RequestRow | None:
        """Finds the row of a request that its parent has also made in an earlier run."""
        if parent.id not in self._unclaimed or not (rows := self._unclaimed[parent.id].get(fingerprint)):
            return None
        return rows.pop()

    def forget_done_without_parent(self) -> None:
        """Lets a signal's handler repeat a request. With its state back, it does so only if it means to."""
        for rows in self._unclaimed.get(NO_PARENT, {}).values():
            rows[:] = [row for row in rows if row.id in self._wanted and row.id not in self._replayed]

    def claim_similar(self, parent: Unit, method: str, url: str) -> RequestRow | None:
        """Finds a wanted request that differed only in its query or body, as one with a new token does."""
        address = url.partition("?")[0]
        siblings = self._unclaimed.get(parent.id, {})
        similar = (
            row
            for rows in (siblings.values() if parent.id in self._wanted or not parent.is_replay else ())
            for row in rows
            if row.method == method and row.url.partition("?")[0] == address
        )
        if row := min(similar, default=None):
            siblings[row.fingerprint].remove(row)
        return row

    def unit_to_run(self, row: RequestRow, parent: Unit, request: scrapy.Request) -> Unit | None:
        """The unit of a request that was made again, unless that is queued already or need not run."""
        if row.id in self._replayed:
            return None
        is_wanted = row.id in self._wanted
        if is_wanted and row.parent == START:
            self.awaited_from_start -= 1
        if not is_wanted:
            # What this request once did to an object that it shares with a wanted one must be done again.
            is_beside_wanted = parent.id in self._wanted and row.flags & Flag.DONE
            if not is_beside_wanted or not self._requests.may_share_objects(request):
                return None
            self._wanted.add(row.id)
        unit = unit_of(row)
        unit.request = request
        unit.is_replay = bool(row.flags & Flag.DONE)
        unit.is_from_archive = unit.is_replay and row.id not in self._sent_again
        return unit

    def take_stored_replays(self, parent: int) -> list[Unit]:
        """The wanted requests that `start` or a signal's handler has not made again, but that are stored."""
        units = []
        for rows in self._unclaimed.get(parent, {}).values():
            for row in [each for each in rows if each.id in self._wanted and each.flags & Flag.DONE]:
                if unit := self._restored(row, {}):
                    self._replayed.add(row.id)
                    unit.is_replay, unit.is_from_archive = True, row.id not in self._sent_again
                    units.append(unit)
        return units

    def take_lost(self) -> list[Unit]:
        """The unfinished requests that nothing has made again."""
        rows = (row for table in self._unclaimed.values() for rows in table.values() for row in rows)
        lost = [unit_of(row) for row in rows if row.id in self._wanted and not row.flags & Flag.DONE]
        self._unclaimed.clear()
        return lost

    def _count_wanted_from_start(self) -> int:
        return sum(self._rows[each].parent == START for each in self._wanted - {START})

    def _restored(self, row: RequestRow, stored_values: Mapping[int, bytes]) -> Unit | None:
        if row.request is None:
            return None
        unit = unit_of(row)
        try:
            unit.request, unit.shared = self._requests.unpack(row.request, stored_values)
        except Unstorable:
            return None
        return unit

    def _send_again(self, row: RequestRow) -> None:
        self._want(row)
        self._sent_again.add(row.id)
        if row.method == "GET":
            return
        for _ in range(PAGES_BEFORE_LOGIN):
            if (parent := self._rows.get(row.parent)) is None or parent.method != "GET":
                return
            row = parent
            self._sent_again.add(row.id)

    def _want(self, row: RequestRow) -> None:
        """Marks a request and its ancestors, up to one that will run anyway."""
        while row.id not in self._wanted and row.id not in self._queued:
            self._wanted.add(row.id)
            if row.parent not in self._rows:
                self._wanted.update({row.parent} & {START})
                return
            row = self._rows[row.parent]


def unit_of(row: RequestRow) -> Unit:
    seen = msgpack.unpackb(row.seen) if row.seen else []
    pages = [row.pages[start : start + KEY_BYTES] for start in range(0, len(row.pages), KEY_BYTES)]
    return Unit(row.id, row.parent, row.fingerprint, row.method, row.url, row.request, row.flags, seen, pages)


def row_of(unit: Unit) -> RequestRow:
    seen = msgpack.packb(unit.seen) if unit.seen else None
    return RequestRow(
        unit.id, unit.parent, unit.fingerprint, unit.method, unit.url, unit.stored, unit.flags, seen,
        b"".join(unit.pages),
    )  # fmt: skip
