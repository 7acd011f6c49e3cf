"""A first-in, first-out queue that keeps its two ends in memory and spills its middle to disk."""

import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

import msgpack

CHUNK_ITEMS = 64
LARGE_ITEM_BYTES = 16_000
"""An item of this size ends its chunk, so that the ends of a queue hold few such items."""


class SpillStore(Protocol):
    """Named values on disk, which become durable together with each checkpoint."""

    def put(self, name: str, value: bytes) -> None:
        """Stores a value under a name that is not in use."""

    def get(self, name: str) -> bytes | None: ...

    def take(self, name: str) -> bytes | None:
        """Gets a value and removes it."""


class SpillQueue:
    """A queue whose items are the head, the spilled chunks from `_first` to before `_last`, and the tail."""

    __slots__ = ("_first", "_head", "_last", "_name", "_spill", "_tail", "size")

    def __init__(self, name: str, spill: SpillStore, state: list[Any] | None = None) -> None:
        self._name = name
        self._spill = spill
        head, first, last, tail, size = state or ([], 0, 0, [], 0)
        self._first: int = first
        self._last: int = last
        self._head: deque[bytes] = deque(head)
        self._tail: list[bytes] = tail
        self.size: int = size

    def __len__(self) -> int:
        return self.size

    def state(self) -> list[Any]:
        return [list(self._head), self._first, self._last, list(self._tail), self.size]

    def push(self, item: bytes) -> None:
        self.extend((item,))

    def extend(self, items: Iterable[bytes]) -> None:
        for item in items:
            is_large = len(item) >= LARGE_ITEM_BYTES
            if self.size == len(self._head) < CHUNK_ITEMS and not is_large:
                self._head.append(item)
            else:
                self._tail.append(item)
                if len(self._tail) == CHUNK_ITEMS or is_large:
                    self._spill.put(f"{self._name} {self._last}", msgpack.packb(self._tail))
                    self._last += 1
                    self._tail = []
            self.size += 1

    def filter(self, change: Callable[[bytes], bytes | None]) -> None:
        """Replaces each item with what `change` gives, or drops it if that is None. The order stays."""
        for _ in range(self.size):
            if (item := change(self.pop())) is not None:
                self.push(item)

    def __iter__(self) -> Iterator[bytes]:
        yield from self._head
        for number in range(self._first, self._last):
            yield from self._unpacked(self._spill.get(f"{self._name} {number}"))
        yield from self._tail

    def extend_front(self, items: list[bytes]) -> None:
        self._head.extendleft(reversed(items))
        self.size += len(items)

    def peek(self, limit: int) -> list[bytes]:
        """The first items, without removing them. It stops short of `limit` rather than load two chunks."""
        if not self._head and self._first < self._last:
            self._head.extend(self._unpacked(self._spill.take(f"{self._name} {self._first}")))
            self._first += 1
        elif not self._head:
            self._head.extend(self._tail)
            self._tail = []
        return list(itertools.islice(self._head, limit))

    def remove(self, count: int) -> None:
        """Removes so many of the items that `peek` has given."""
        for _ in range(count):
            self._head.popleft()
        self.size -= count

    def pop(self) -> bytes:
        (item,) = self.peek(1)
        self.remove(1)
        return item

    def _unpacked(self, chunk: bytes | None) -> list[bytes]:
        if chunk is None:
            raise LookupError(f"a part of the queue of {self._name} is missing")
        items: list[bytes] = msgpack.unpackb(chunk)
        return items
