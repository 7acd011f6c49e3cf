"""How much memory the Store uses for speed."""

from typing import NamedTuple

from fastcrawl._settings import Settings


class Budgets(NamedTuple):
    group_bytes: int
    """A Store that is behind takes up to this many bytes of messages into one commit."""
    recent_links: int
    """The size of the cache that drops the links which every page of a site repeats."""
    database_bytes: int
    """If it is not 0, the size of SQLite's cache and of its log, in place of the usual."""
    copy_index_bytes: int
    """The size of a filter that spares most pages the reading of the index of copies."""


USUAL = Budgets(group_bytes=8_000_000, recent_links=1 << 18, database_bytes=0, copy_index_bytes=8 << 20)
LARGE = Budgets(
    group_bytes=16_000_000, recent_links=1 << 22, database_bytes=256 << 20, copy_index_bytes=128 << 20
)


def budgets_for(settings: Settings) -> Budgets:
    """Returns the large budgets for the head of a cluster with a bucket, which has many nodes to serve."""
    return LARGE if settings.address and settings.archive else USUAL
