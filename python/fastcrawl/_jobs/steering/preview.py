"""Finds what new exclusions would drop from a job's queue, and which of its pages they match."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field

from fastcrawl._catalog import Catalog
from fastcrawl._jobs import queue_files, saved_settings
from fastcrawl._model.steering import Steering

MAX_SAMPLES = 10
_KEYS_PER_QUERY = 500


@dataclass
class Matches:
    """How many URLs match, and the first few of them."""

    count: int = 0
    samples: list[str] = field(default_factory=list)

    def add(self, url: str) -> None:
        self.count += 1
        if len(self.samples) < MAX_SAMPLES:
            self.samples.append(url)


@dataclass(frozen=True)
class Preview:
    """What some exclusions match."""

    queued: Matches = field(default_factory=Matches)
    """The URLs that would be dropped."""
    fetched: Matches = field(default_factory=Matches)
    """The records, which would stay."""
    with_items: Matches = field(default_factory=Matches)
    """Those of the records that have items."""


def preview(catalog: Catalog, exclude: tuple[str, ...]) -> Preview:
    """Reads the job without changing it. The queue of a running crawl moves on meanwhile."""
    found, steering = Preview(), Steering(exclude=exclude)
    for url in _waiting_urls(catalog, steering):
        found.queued.add(url)
    for url, has_items in catalog.pages.urls_and_items():
        if steering.excludes(url):
            found.fetched.add(url)
            if has_items:
                found.with_items.add(url)
    return found


def _waiting_urls(catalog: Catalog, steering: Steering) -> Iterator[str]:
    """Each matching URL that has yet to be fetched, once. The queue's files also hold finished requests."""
    rules = saved_settings.settings_of(catalog).rules("any")
    listed = (seed.url for seed in queue_files.listed_seeds(catalog) if not seed.error)
    requests = itertools.chain(queue_files.queued_urls(catalog), ((rules.key(url), url) for url in listed))
    matching = ((key, url) for key, url in requests if steering.excludes(url))
    met: set[bytes] = set()
    while some := dict(itertools.islice(matching, _KEYS_PER_QUERY)):
        keys = [key for key in some if key not in met]
        met.update(keys)
        ended, _ = catalog.pages.recorded_or_skipped(keys)
        # A page that a recrawl has yet to visit has a record too.
        yield from (
            some[key] for key in keys if key not in ended or catalog.recrawls.is_hinted(key) is not None
        )
