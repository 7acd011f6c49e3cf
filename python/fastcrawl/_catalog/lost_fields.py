"""The fields that a page's items once had and a recrawl did not find, and the selectors offered for them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fastcrawl._catalog.gaps import HAS_FIELD, Gap
from fastcrawl._catalog.sql import Meta, Tables

_OFFER = "selector_offer"
_IS_SUCCESS = "status BETWEEN 200 AND 299"
_LOSSES = f"lost_fields CROSS JOIN pages USING (key) WHERE at >= ? AND {_IS_SUCCESS}"


class Offer(NamedTuple):
    """The selectors that a job could use instead of its own. It has no fields if none could be learnt."""

    select: Sequence[str] = ()
    each: str | None = None
    fields: Mapping[str, Sequence[int]] = {}
    """For each field that they bring back: on how many pages that had lost it, of how many checked."""


class LostFields(Tables):
    """Losses and offers from before the extraction last changed do not count."""

    def note(self, key: bytes, earlier_items: str | None, items: str | None, began_at: str) -> None:
        """Compares the items of two visits, in JSON. `began_at` is the time at which the recrawl began."""
        if earlier_items == items:
            return
        before, now = _filled_fields(earlier_items), _filled_fields(items)
        for name in before - now:
            self._write("INSERT OR REPLACE INTO lost_fields VALUES (?, ?, ?)", key, name, began_at)
        for name in now - before:
            self._write("DELETE FROM lost_fields WHERE key = ? AND name = ?", key, name)

    def latest_losses(self) -> dict[str, str]:
        """For each lost field, when the last recrawl began in which a page lost it."""
        return dict(self._rows(f"SELECT name, max(at) FROM {_LOSSES} GROUP BY 1", self._since()))

    def gap(self, name: str) -> Gap:
        return Gap(*self._row(f"SELECT count(*), min(url) FROM {_LOSSES} AND name = ?", self._since(), name))

    def pages_that_lost(self, name: str, limit: int) -> list[tuple[bytes, str]]:
        """The keys of some, each with when it was lost. Keys are hashes, so this is a random sample."""
        query = f"SELECT key, at FROM {_LOSSES} AND name = ? ORDER BY key LIMIT ?"
        return self._rows(query, self._since(), name, limit)

    def other_pages(self, name: str, limit: int, *, with_field: bool) -> Iterator[bytes]:
        """The keys of some HTML pages that have not lost a field, and that have it or do not."""
        query = f"""
            SELECT key FROM pages WHERE fetched_at >= ? AND {_IS_SUCCESS} AND kind IS NOT 'asset'
                AND content_type LIKE '%html%' AND ({HAS_FIELD}) = ?
                AND NOT EXISTS (SELECT 1 FROM lost_fields WHERE key = pages.key AND name = ?)
            ORDER BY key LIMIT ?"""
        return (key for (key,) in self._rows(query, self._since(), name, with_field, name, limit))

    def offer(self) -> Offer | None:
        """What the last search for selectors has found. It is None if there has been none."""
        since, *offer = Meta(self._db).get(_OFFER, [None])
        return Offer(*offer) if since == self._since() else None

    def save_offer(self, offer: Offer) -> None:
        Meta(self._db).set(_OFFER, [self._since(), *offer])

    def forget_offer(self) -> None:
        Meta(self._db).delete(_OFFER)

    def _since(self) -> str:
        return str(Meta(self._db).get("extraction_since", ""))


def items_in(data: object) -> list[dict[str, Any]]:
    """The items that have fields, of a record's `data`."""
    return [item for item in (data if isinstance(data, list) else [data]) if isinstance(item, dict)]


def is_filled(value: object) -> bool:
    return value not in (None, "", [])


def _filled_fields(items_json: str | None) -> set[str]:
    items = items_in(json.loads(items_json or "null"))
    return {name for item in items for name, value in item.items() if is_filled(value)}
