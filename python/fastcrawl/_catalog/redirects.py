"""Follows chains of redirects through what a job has stored. Each hop of a chain is a record of its own."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from fastcrawl import _core
from fastcrawl._catalog.catalog import Catalog
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._model.request import MAX_REDIRECTS

Place = TypeVar("Place")
Hop = TypeVar("Hop")


def redirect_target(hop: Any) -> str | None:
    """Returns the URL that a record, a link check or a result redirects to, or None if it is no redirect."""
    return hop.location if 300 <= (hop.status or 0) < 400 else None


def walk(
    start: Place | None,
    look_up: Callable[[Place], Hop | None],
    onward: Callable[[Hop], Any] = redirect_target,
) -> Iterator[Hop]:
    """Yields the stored hops of the chain that begins at a URL or a key.

    `look_up` finds the hop at a place, and `onward` gives the place that a hop leads to. The walk ends at a
    hop that leads nowhere, or at a place that has no hop. A loop ends after MAX_REDIRECTS + 1 hops.
    """
    place = start
    for _ in range(MAX_REDIRECTS + 1):
        if not place or (hop := look_up(place)) is None:
            return
        yield hop
        place = onward(hop)


def follow(catalog: Catalog, rules: _core.Rules, url: str | None) -> Iterator[StoredPage]:
    """Yields the record of a URL, and then those that it redirects to."""
    return walk(url, lambda each: catalog.pages.get(catalog.key_of(rules, each)))
