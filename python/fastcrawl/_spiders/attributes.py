"""Keeps the attributes that a spider and its pipelines have changed, such as a counter or a set of seen ids.

They are put back after the replays, which thus see the spider as it began, and whose changes do not count.
If the spider has changed one that cannot be stored, such as an iterator, all its callbacks are replayed.
"""

import contextlib
import io
import operator
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from fastcrawl._secrets import names
from fastcrawl._secrets.redactor import secrets_in_headers
from fastcrawl._spiders import values
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.stored_requests import StoredRequests
from fastcrawl._spiders.values import Unstorable

ATTRIBUTES_ID = -3
"""Their id among the stored values."""
MAX_REPLAYS = 3
"""So many of the callbacks that set one attribute to what cannot be stored are replayed."""

_CONTAINERS = (list, dict, set, deque)
_KEPT_ELSEWHERE = ("state", "crawler", "settings", "start", "custom_settings")

_Place = tuple[str, bool, str]
"""The name of an object's class, whether the attribute is the class's, and the attribute's name."""


class Attributes:
    def __init__(
        self,
        spider: object,
        pipelines: Iterable[object],
        stored: bytes | None,
        requests: StoredRequests,
        secrets: Secrets,
        warn: Callable[[str], None],
    ) -> None:
        own = [each for each in (spider, *pipelines) if _own_classes(each) and hasattr(each, "__dict__")]
        self._objects = {type(each).__qualname__: each for each in own}
        self._of_spider = vars(spider)
        self._requests = requests
        self._secrets = secrets
        self._warn = warn
        changed, lost = values.unpack(stored) if stored else ({}, [])
        self._stored: dict[_Place, Any] = changed
        self._lost: set[_Place] = set(lost)
        """The attributes that have changed, but cannot be stored."""
        self._spider = type(spider).__qualname__
        self.needs_whole_replay = any(owner == self._spider for owner, _, _ in self._lost)
        self._lengths: dict[_Place, int] = {}
        """The first length of each container, which is all that shows a change in one that is not stored."""
        self._first: dict[_Place, int] = {}
        self._were_storable: set[_Place] = set()
        self._last_seen = dict(self._of_spider)
        self._replays: Counter[str] = Counter()
        self.has_stored = bool(self._stored)
        self.are_restored = False

    def on_opened(self) -> None:
        """Notes the attributes of the spider once it is open. Those are the same in each run."""
        for place, value in self._all():
            if isinstance(value, _CONTAINERS):
                self._lengths[place] = len(value)
            with contextlib.suppress(Unstorable):
                self._first[place] = hash(values.pack(value))
        self._were_storable = set(self._first)
        self._last_seen = dict(self._of_spider)

    def note_changes(self) -> None:
        """Notes which attributes have changed. They are stored even if they get their first value back."""
        for place, value in self._all():
            if isinstance(value, _CONTAINERS):
                self._lengths.setdefault(place, len(value))
            if place in self._first and hash(self._packed(place, value)) != self._first[place]:
                del self._first[place]

    def restore(self) -> None:
        self.are_restored = True
        lost = {place for place in self._lost if place[0] != self._spider}
        for place, stored in self._stored.items():
            self._first.pop(place, None)
            try:
                is_shared = isinstance(stored, list)
                shared = self._requests.restored_value(stored[0]) if is_shared else None
                self._put(place, values.unpack(stored[1] if is_shared else stored), shared)
            except (Unstorable, LookupError, TypeError, AttributeError):
                lost.add(place)
        for owner, _, name in sorted(lost):
            self._warn(
                f"{owner}.{name} had changed before the job stopped, but could not be saved, so it begins "
                "anew. If the items depend on it, crawl into another --job."
            )
        self._stored, self._last_seen = {}, dict(self._of_spider)

    def has_set_unstorable(self) -> bool:
        """Whether the callback that has just run has set an attribute that only its replay can bring back."""
        now, before = self._of_spider, self._last_seen
        if len(now) == len(before) and all(map(operator.is_, now.values(), before.values())):
            return False
        self._last_seen = dict(now)
        changed = [name for name in now if name not in before or now[name] is not before[name]]
        unstorable = [name for name in changed if self._packed(("", False, name), now[name]) is None]
        self._replays.update(unstorable)
        return any(self._replays[name] <= MAX_REPLAYS for name in unstorable)

    def pack(self) -> bytes:
        changed: dict[_Place, object] = {}
        for place, value in self._all():
            if (stored := self._packed(place, value)) is None:
                if self._may_have_changed(place, value):
                    self._lost.add(place)
                continue
            self._were_storable.add(place)
            self._lost.discard(place)
            shared = self._requests.id_of(value)
            if hash(stored) != self._first.get(place) or shared is not None:
                self._first.pop(place, None)
                changed[place] = stored if shared is None else [shared, stored]
        return values.pack([changed, sorted(self._lost)])

    def _may_have_changed(self, place: _Place, value: object) -> bool:
        """For a value that cannot be stored: whether it may differ from what the usual replays make of it."""
        if isinstance(value, Iterator) and not isinstance(value, io.IOBase):
            return place[0] == self._spider
        if isinstance(value, _CONTAINERS) and len(value) != self._lengths.get(place):
            # A table of headers that a callback has set whole comes back with the replay of that callback.
            return not (_names_headers(place[2]) and 0 < self._replays[place[2]] <= MAX_REPLAYS)
        replays = self._replays[place[2]]
        return replays > MAX_REPLAYS or (place in self._were_storable and not replays)

    def _all(self) -> Iterator[tuple[_Place, object]]:
        for owner, each in self._objects.items():
            of_class = {name: value for cls in _own_classes(each)[::-1] for name, value in vars(cls).items()}
            for is_of_class, table in ((True, of_class), (False, vars(each))):
                for name, value in list(table.items()):
                    is_code = callable(value) or hasattr(value, "__get__")
                    if not is_code and not name.startswith("__") and name not in _KEPT_ELSEWHERE:
                        yield (owner, is_of_class, name), value

    def _packed(self, place: _Place, value: object) -> bytes | None:
        """The stored form of an attribute, unless it has none or is a secret."""
        name = place[2]
        try:
            stored = values.pack(value)
        except Unstorable:
            return None
        if hash(stored) == self._first.get(place) and self._requests.id_of(value) is None:
            # It will not be stored, and to search a large table for secrets takes long.
            return stored
        if isinstance(value, str) and names.names_credential(name) and names.is_distinctive(value):
            return None
        if isinstance(value, dict) and _names_headers(name):
            pairs = [(str(key), each) for key, each in value.items() if isinstance(each, str)]
            if any(secrets_in_headers(pairs)):
                return None
        return None if self._secrets.are_in({name: value}, name.encode() + stored) else stored

    def _put(self, place: _Place, value: Any, shared: object) -> None:
        """Sets an attribute. A container is filled in place, since other objects may have it too."""
        owner, is_of_class, name = place
        target: Any = self._objects[owner]
        if is_of_class:
            target = next(cls for cls in (*_own_classes(target), None) if cls is None or name in vars(cls))
        present = vars(target).get(name)
        if name.startswith("__") or name in _KEPT_ELSEWHERE or _is_code(type(target), name, present):
            raise Unstorable(name)
        if shared is not None:
            setattr(target, name, shared)
        elif type(present) is type(value) and isinstance(present, list):
            present[:] = value
        elif type(present) is type(value) and isinstance(present, dict | set):
            present.clear()
            present.update(value)
        else:
            setattr(target, name, value)


def _names_headers(name: str) -> bool:
    return "header" in name or "cookie" in name


def _own_classes(of: object) -> list[type]:
    return [
        cls for cls in type(of).__mro__[:-1] if not cls.__module__.startswith(("scrapy.", "abc", "typing"))
    ]


def _is_code(cls: type, name: str, present: object) -> bool:
    """Whether a name is that of a method or a property, which no stored value may replace or call."""
    return callable(present) or hasattr(present, "__get__") or hasattr(getattr(cls, name, None), "__get__")
