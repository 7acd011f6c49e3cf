"""Takes out of the archive all that was written and not committed. The ring must not be running."""

from fastcrawl._store.bodies.archive import body_store_of
from fastcrawl._store.bodies.rewriting import Rewriter
from fastcrawl._store.catalog import Catalog


def cut_off_uncommitted(catalog: Catalog) -> None:
    _rewrite_partly_committed(catalog)
    bodies = body_store_of(catalog)
    for number, size in bodies.sizes():
        if not catalog.segments.is_known(number):
            # Its number is never used again, since a Fetcher can outlive a killed run by a moment.
            with catalog.transaction():
                catalog.segments.set_length(number, 0)
        length = catalog.segments.exact_length(number)
        if length == 0:
            bodies.remove(number)
        elif length is not None and size > length:
            bodies.cut_back(number, length)


def _rewrite_partly_committed(catalog: Catalog) -> None:
    """An object cannot be cut, so one that holds a refused capture is copied without it."""
    segments, stand_ins = catalog.segments.partly_committed()
    bodies = body_store_of(catalog)
    # One that is missing or cut short is left for a repair.
    whole = {each for each in segments if bodies.size(each) == catalog.segments.exact_length(each)}
    if not whole:
        return
    dropped = {row.id: row for row in map(catalog.captures.get, stand_ins) if row and row.segment in whole}
    with catalog.transaction():
        Rewriter(catalog, dropped, urls=()).rewrite(referring=(), also=whole)
        catalog.segments.forget_partly_committed()
