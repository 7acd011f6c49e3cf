"""What a shard has yet to forward to the others, and its account of what they have exchanged.

Messages are numbered from 1 for each receiver. One stays in `outgoing` until its receiver has committed it.
"""

import contextlib
import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import msgpack

from fastcrawl import _core
from fastcrawl._catalog.sql import Meta, Tables
from fastcrawl._model.batch import Links, NewRoot

MAX_GROUPS_PER_MESSAGE = 1024


@dataclass
class Ledger:
    """A shard's account of its messages. The dictionaries are by the other shard's number, as text."""

    round: int = 0
    """How many times the shards had finished together before the present run."""
    has_ended: bool = False
    """Whether this shard has seen them finish in this round."""
    jobs: dict[str, str] = field(default_factory=dict)
    """The id of each other shard's job, once it has been met."""
    sent: dict[str, int] = field(default_factory=dict)
    received: dict[str, int] = field(default_factory=dict)
    """The number of the last message to, and from, each."""


class Forwarding(Tables):
    def ledger(self) -> Ledger:
        return Ledger(**Meta(self._db).get("ledger", {}))

    def save(self, ledger: Ledger) -> None:
        Meta(self._db).set("ledger", dataclasses.asdict(ledger))

    def begin_run(self) -> None:
        """Begins a new round, in which all must take part again, if the shards had finished."""
        if (ledger := self.ledger()).has_ended:
            self.save(dataclasses.replace(ledger, round=ledger.round + 1, has_ended=False))

    def add(self, forwarded: Iterable[tuple[int, Links | NewRoot]]) -> None:
        by_shard: defaultdict[int, list[Links | NewRoot]] = defaultdict(list)
        for shard, item in forwarded:
            by_shard[shard].append(item)
        ledger = self.ledger()
        for shard, all_items in by_shard.items():
            for start in range(0, len(all_items), MAX_GROUPS_PER_MESSAGE):
                items = all_items[start : start + MAX_GROUPS_PER_MESSAGE]
                sequence = ledger.sent[str(shard)] = ledger.sent.get(str(shard), 0) + 1
                values = shard, sequence, len(_urls_in(items)), msgpack.packb(items)
                self._write("INSERT INTO outgoing VALUES (?, ?, ?, ?)", *values)
        self.save(ledger)

    def after(self, shard: int, sequence: int, max_bytes: int) -> list[tuple[int, bytes]]:
        """The next messages for a shard with their numbers, as far as the first that passes `max_bytes`."""
        messages = []
        query = "SELECT sequence, message FROM outgoing WHERE shard = ? AND sequence > ? ORDER BY 1"
        with contextlib.closing(self._db.execute(query, (shard, sequence))) as rows:
            for number, message in rows:
                messages.append((number, message))
                if (max_bytes := max_bytes - len(message)) <= 0:
                    break
        return messages

    def delete_up_to(self, shard: int, sequence: int) -> None:
        self._write("DELETE FROM outgoing WHERE shard = ? AND sequence <= ?", shard, sequence)

    def count_for(self, shard: int) -> int:
        return int(self._value("SELECT count(*) FROM outgoing WHERE shard = ?", shard))

    def waiting_urls(self) -> dict[int, int]:
        """How many links each shard has yet to confirm."""
        return dict(self._rows("SELECT shard, sum(urls) FROM outgoing GROUP BY 1"))

    def urls(self) -> Iterator[str]:
        """The URLs of all links that are not yet confirmed."""
        for _, items in self._messages():
            yield from _urls_in(items)

    def change_items(self, change: Callable[[Links | NewRoot], Links | NewRoot | None]) -> None:
        """Changes or drops what waits. An emptied message stays, since its receiver waits for its number."""
        for row, items in self._messages():
            kept = list(filter(None, map(change, items)))
            values = len(_urls_in(kept)), msgpack.packb(kept), row
            self._write("UPDATE outgoing SET urls = ?, message = ? WHERE rowid = ?", *values)

    def _messages(self) -> Iterator[tuple[int, list[Links | NewRoot]]]:
        for rows in self._chunks("SELECT rowid, message FROM outgoing WHERE rowid > ?", size=16):
            yield from ((row, unpack(message)) for row, message in rows)


def _urls_in(items: Iterable[Links | NewRoot]) -> list[str]:
    return [url for each in items if isinstance(each, Links) for _, url in _core.unpack_links(each.packed)]


def unpack(message: bytes) -> list[Links | NewRoot]:
    return [
        NewRoot(*fields) if len(fields) == 1 else Links.from_stored(*fields)
        for fields in msgpack.unpackb(message)
    ]
