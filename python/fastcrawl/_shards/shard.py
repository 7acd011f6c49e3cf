"""The Shard, and the router that gives each link to the shard of its domain."""

from typing import NamedTuple, Self

from fastcrawl import _core
from fastcrawl._catalog.skipped import RefusedLink, all_refused
from fastcrawl._model.batch import Batch, Links, NewRoot
from fastcrawl._model.reasons import SkipReason
from fastcrawl._settings import Settings


class Shard(NamedTuple):
    """One of the jobs among which a crawl's domains are divided."""

    number: int
    """It is counted from 1."""
    total: int

    @classmethod
    def parse(cls, text: str) -> Self:
        number, total = text.split("/")
        return cls(int(number), int(total))

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(*settings.place_in_crawl)

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"

    @property
    def others(self) -> list[int]:
        return [number for number in range(1, self.total + 1) if number != self.number]


class ShardRouter:
    """The LinkRouter of a shard. It forwards the links of other shards with --redis, or else skips them."""

    def __init__(self, settings: Settings) -> None:
        self._shard = Shard.of(settings)
        self._forwards = settings.forwards_links

    def route(self, links: Links, batch: Batch) -> tuple[bytes, list[RefusedLink]]:
        parts = _core.split_by_shard(links.packed, self._shard.total)
        own = parts.pop(self._shard.number, b"")
        if not self._forwards:
            return own, all_refused(links._replace(packed=b"".join(parts.values())), SkipReason.OTHER_SHARD)
        batch.forwarded += [(other, links._replace(packed=part)) for other, part in parts.items()]
        return own, []

    def share_root(self, url: str, batch: Batch) -> None:
        if self._forwards:
            batch.forwarded += [(other, NewRoot(url)) for other in self._shard.others]
