"""The Ledger: collects what a spider's units have done since the last commit."""

import itertools
import time
from collections import Counter
from collections.abc import Iterable

import scrapy

from fastcrawl import _core
from fastcrawl._fetcher.http.responses import decompress
from fastcrawl._fetcher.secret_filter import redacted_exchange, with_payload_redacted
from fastcrawl._model.http import Spooling
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Result, Skip
from fastcrawl._model.spelling import verbatim_key
from fastcrawl._spiders import values
from fastcrawl._spiders.commits import Commit
from fastcrawl._spiders.exchanges import Download
from fastcrawl._spiders.resuming import History, row_of
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.stored_requests import StoredRequests
from fastcrawl._spiders.units import START, Flag, Unit
from fastcrawl._spiders.values import Unstorable

NO_URL = "spider:start"
"""The URL in the record of items that come from no request."""
MAX_URL_CHARS = 2000
"""So much is recorded of a URL that is not requested over HTTP, and may hold a whole file."""


class Ledger:
    def __init__(
        self, requests: StoredRequests, secrets: Secrets, record_keys: Iterable[bytes], history: History
    ) -> None:
        self._requests = requests
        self._secrets = secrets
        self._keys = {key: place for place, key in enumerate(record_keys)}
        self._repeats: Counter[bytes] = Counter()
        self._ids = itertools.count(history.last_id + 1)
        self._changed: dict[int, Unit] = {}
        self.commit = Commit()
        """The next commit, which still lacks its rows and values."""
        self.units = history.last_id
        self.unfinished = history.unfinished

    @property
    def records(self) -> int:
        return len(self._keys)

    @property
    def has_changes(self) -> bool:
        return bool(self._changed or self.commit.results)

    def place_of(self, unit: Unit) -> int:
        """Where a finished unit's last record is among all."""
        return self._keys.get(unit.pages[-1], 0) if unit.pages else 0

    def new_unit(self, parent: int, fingerprint: bytes = b"") -> Unit:
        self.units += 1
        self.unfinished += 1
        return Unit(next(self._ids), parent, fingerprint)

    def queue(self, unit: Unit, request: scrapy.Request) -> None:
        """Notes a request that is scheduled. It is stored whole if it can be."""
        concealed = self._secrets.conceal(request)
        unit.request, unit.method, unit.stored = request, request.method, None
        try:
            if not concealed.has_secret:
                unit.stored, unit.shared = self._requests.pack(request)
        except Unstorable:
            pass
        unit.url = self._secrets.redactor.redact(concealed.url[:MAX_URL_CHARS])
        self._changed[unit.id] = unit

    def add_item(self, unit: Unit, item: object) -> None:
        """Takes a copy of an item that has passed the pipelines, since the spider may go on to change it."""
        unit.items.append((values.pack(item, is_item=True), values.item_as_json(item)))

    def add_download(self, download: Download | Skip, data: str | None = None) -> bytes | None:
        """Records a download, and returns the key of its record. A request that was skipped has none."""
        redactor = self._secrets.redactor
        if isinstance(download, Skip):
            self.commit.results.add(download._replace(request=self._redacted(download.request)))
            return None
        result, received = download.result, download.received
        if redactor:
            response = decompress(received, _core.MAX_DECODED_BYTES, Spooling())
            exchange = redacted_exchange(redactor, result.exchange, response)
            is_changed = exchange and result.exchange and exchange.payload is not result.exchange.payload
            result = result._replace(
                exchange=exchange,
                size=len(exchange.payload) if exchange and is_changed else result.size,
                title=result.title and redactor.redact(result.title),
                location=result.location and redactor.redact(result.location),
                extra_exchanges=tuple(
                    with_payload_redacted(redactor, each) for each in result.extra_exchanges
                ),
            )
        return self._record(result._replace(data=data))

    def finish(self, unit: Unit) -> None:
        """Notes that a unit is done. Its records and its items go into the same commit as that note."""
        unit.has_ended, unit.request = True, None
        if unit.is_replay:
            return
        if unit.id != START:
            self.unfinished -= 1
        stored_items, data = self._redacted_items(unit)
        last = unit.downloads.pop() if unit.downloads else None
        if isinstance(last, Download) and (unit.error or (unit.is_handled and last.result.failed)):
            error = unit.error and self._secrets.redactor.redact(unit.error)
            failed = last.result.failed and not unit.is_handled
            last = last._replace(result=last.result._replace(extract_error=error, failed=failed))
        keys = list(map(self.add_download, unit.downloads))
        keys.append(last and self.add_download(last, data))
        unit.pages = list(filter(None, keys))
        if stored_items:
            key = keys[-1] or self._record(Result(self._stand_in(unit), time.time(), data=data))
            self.commit.items += [(key, item) for item in stored_items]
        # Any other request is made again by its parent, if a later run has to replay it.
        if unit.parent > START or unit.shared:
            unit.stored = None
        self._requests.release(unit.shared)
        unit.flags |= Flag.DONE
        unit.seen += unit.seen_in_hops
        unit.downloads, unit.items, unit.shared = [], [], []
        self._changed[unit.id] = unit

    def give_up(self, unit: Unit, error: str, cause: str) -> None:
        """Ends a unit that cannot run with a failed record."""
        self._record(Result(self._stand_in(unit), time.time(), error=error, cause=cause, failed=True))
        self.finish(unit)

    def take(self) -> Commit:
        commit, self.commit = self.commit, Commit()
        commit.rows = list(map(row_of, self._changed.values()))
        commit.values = self._requests.take_changes()
        self._changed = {}
        return commit

    def _stand_in(self, unit: Unit) -> Request:
        """The request in the record of a unit that has downloaded nothing."""
        url = unit.url or NO_URL
        key = _core.variant_key(bytes(16), f"unit {unit.id}")
        return Request(key, url, 0, None, kind=Kind.FOLLOWED, method=unit.method or "GET")

    def _record(self, result: Result) -> bytes:
        """Gives a result a key that no other record has, since a spider may repeat a request."""
        request = result.request
        key = request.key
        if key in self._keys:
            key = first = verbatim_key(key, request.url)
            while key in self._keys:
                self._repeats[first] += 1
                key = _core.variant_key(first, str(self._repeats[first]))
        self._keys[key] = len(self._keys)
        if key is not request.key or self._secrets.redactor:
            result = result._replace(request=self._redacted(request)._replace(key=key))
        self.commit.results.add(result)
        return key

    def _redacted(self, request: Request) -> Request:
        redact = self._secrets.redactor.redact
        return request._replace(
            url=redact(request.url), referrer=request.referrer and redact(request.referrer)
        )

    def _redacted_items(self, unit: Unit) -> tuple[list[bytes], str | None]:
        """A unit's items in their stored form, and as the `data` of its record."""
        if not unit.items:
            return [], None
        stored, texts = map(list, zip(*unit.items, strict=True))
        data = f"[{', '.join(texts)}]"
        if not (redactor := self._secrets.redactor):
            return stored, data
        redact = redactor.redact
        return [each if redact(each) is each else values.map_texts(each, redact) for each in stored], redact(
            data
        )
