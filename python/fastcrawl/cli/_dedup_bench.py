"""Measures a UrlSet on this machine: `fastcrawl bench dedup`."""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from fastcrawl._core import UrlSet

BATCH = 50_000
FEWEST_UNSEEN, MOST_UNSEEN = 5_000_000, 100_000_000
ERRORS_WANTED = 100
"""Enough false positives to know their rate within about a tenth."""


class Figures(NamedTuple):
    urls: int
    mode: str
    error_rate: float
    urls_per_second: float
    """Normalize, test and insert. Making the URLs is not counted."""
    nbytes: int
    bytes_per_url: float
    peak_memory_bytes: int
    save_seconds: float
    load_seconds: float
    false_negatives: int
    unseen_urls: int
    false_positives: int
    false_positive_rate: float


def distinct_urls(count: int, section: str = "news") -> Iterator[list[str]]:
    """Batches of URLs of about 70 bytes. No two are alike, within a section or between two."""
    size = min(count, BATCH)
    hosts = [f"https://www.site{number * 7919 % 5003}.example.com/{section}/" for number in range(size)]
    names = [f"/some-article-title-{number}.html" for number in range(size)]
    for start in range(0, count, BATCH):
        folder = str(start // BATCH)
        yield [f"{host}{folder}{name}" for host, name in zip(hosts[: count - start], names, strict=False)]


def measure(urls: int, mode: str, error_rate: float, tell: Callable[[str, int, int], None]) -> Figures:
    """`tell` hears the phase, and how many of how many URLs are done."""

    def batches(phase: str, count: int, section: str) -> Iterator[list[str]]:
        for number, batch in enumerate(distinct_urls(count, section)):
            yield batch
            tell(phase, number * BATCH + len(batch), count)

    seen, inserting = UrlSet(mode, urls, error_rate), 0.0
    for batch in batches("inserting", urls, "news"):
        began = time.perf_counter()
        seen.add_many(batch)
        inserting += time.perf_counter() - began
    with tempfile.TemporaryDirectory() as folder:
        path, began = os.path.join(folder, "seen"), time.perf_counter()
        seen.save(path)
        saving = time.perf_counter() - began
        nbytes = seen.nbytes
        del seen
        began = time.perf_counter()
        loaded = UrlSet.load(path)
        loading = time.perf_counter() - began
    forgotten = sum(loaded.contains_many(batch).count(False) for batch in batches("checking", urls, "news"))
    unseen = (
        FEWEST_UNSEEN
        if loaded.is_exact
        else round(min(max(ERRORS_WANTED / error_rate, FEWEST_UNSEEN), MOST_UNSEEN))
    )
    errors = sum(loaded.contains_many(batch).count(True) for batch in batches("probing", unseen, "other"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Figures(
        *(urls, mode, error_rate, urls / inserting, nbytes, nbytes / urls, peak, saving, loading),
        *(forgotten, unseen, errors, errors / unseen),
    )
