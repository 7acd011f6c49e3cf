"""`fastcrawl bench dedup`: measures the speed, size and error rate of a UrlSet on this machine."""

import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from fastcrawl._core import UrlSet
from fastcrawl._files.temporary import temporary_folder
from fastcrawl._settings import values
from fastcrawl._settings.sources import read_options
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import FastcrawlError, UsageError

DESCRIPTION = """Inserts so many distinct URLs into a UrlSet, saves and loads it, checks that it forgot none,
and counts its errors on at least five million that it never saw."""
BATCH = 50_000
MIN_UNSEEN_URLS = 5_000_000
MAX_UNSEEN_URLS = 100_000_000
ERRORS_WANTED = 100
"""So many false positives give their rate to within about a tenth."""


def main(arguments: list[str]) -> int:
    parser = Parser("bench", "dedup [--urls N] [--json]", DESCRIPTION)
    parser.add_argument("what", choices=["dedup"], help="what to measure")
    parser.add_argument("--urls", default="10M", metavar="N", help="how many (10M)")
    parser.add_argument(
        "--dedup", default="bloom", metavar="auto|exact|bloom", help="the kind of set (bloom)"
    )
    parser.add_argument("--error-rate", default="0.01", metavar="P", help="of the filter (0.01)")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    parsed = parser.read(arguments)
    given = read_options({"dedup": parsed.dedup, "error-rate": parsed.error_rate}, spell="--{}".format)
    try:
        urls = values.count(1)(parsed.urls)
    except ValueError as error:
        raise UsageError(f"--urls {error}") from None
    try:
        figures = _measure(urls, given["dedup"], given["error_rate"])
    except MemoryError as error:
        raise FastcrawlError(f"{error}.") from None
    except OSError as error:
        raise FastcrawlError(
            f"cannot save the set: {error.strerror}. Set TMPDIR to another folder."
        ) from None
    print(json.dumps(figures, indent=2) if parsed.json else _table(figures))
    return 0


def distinct_urls(count: int, section: str = "news") -> Iterator[list[str]]:
    """Batches of URLs of about 70 bytes. No two are alike, within a section or between two."""
    size = min(count, BATCH)
    hosts = [f"https://www.site{number * 7919 % 5003}.example.com/{section}/" for number in range(size)]
    names = [f"/some-article-title-{number}.html" for number in range(size)]
    for start in range(0, count, BATCH):
        folder = str(start // BATCH)
        yield [f"{host}{folder}{name}" for host, name in zip(hosts[: count - start], names, strict=False)]


def _batches_with_progress(phase: str, count: int, section: str = "news") -> Iterator[list[str]]:
    redraws = sys.stderr.isatty()
    shown_at = time.monotonic()
    done = 0
    for batch in distinct_urls(count, section):
        yield batch
        done += len(batch)
        if done == count or time.monotonic() - shown_at >= (0.2 if redraws else 5.0):
            shown_at = time.monotonic()
            line = f"{phase:10}{done:>15,} of {count:,} ({done / count:.0%})"
            print(line, end="\r" if redraws and done < count else "\n", file=sys.stderr, flush=True)


def _measure(urls: int, mode: str, error_rate: float) -> dict[str, Any]:
    seen = UrlSet(mode, capacity=urls, error_rate=error_rate)
    insert_seconds = 0.0
    for batch in _batches_with_progress("inserting", urls):
        began = time.perf_counter()
        seen.add_many(batch)
        insert_seconds += time.perf_counter() - began
    nbytes = seen.nbytes
    with temporary_folder(tempfile.gettempdir(), "fc-") as folder:
        path = os.path.join(folder, "seen")
        began = time.perf_counter()
        seen.save(path)
        save_seconds = time.perf_counter() - began
        del seen  # The peak memory must count only one copy of the set.
        began = time.perf_counter()
        loaded = UrlSet.load(path)
        load_seconds = time.perf_counter() - began
    batches = _batches_with_progress("checking", urls)
    false_negatives = sum(loaded.contains_many(batch).count(False) for batch in batches)
    unseen = MIN_UNSEEN_URLS
    if not loaded.is_exact:
        unseen = round(min(max(ERRORS_WANTED / error_rate, MIN_UNSEEN_URLS), MAX_UNSEEN_URLS))
    batches = _batches_with_progress("probing", unseen, section="other")
    false_positives = sum(loaded.contains_many(batch).count(True) for batch in batches)
    rss_unit = 1 if sys.platform == "darwin" else 1024
    return {
        "urls": urls,
        "mode": mode,
        "error_rate": error_rate,
        # The time to make the URLs is not counted.
        "urls_per_second": urls / insert_seconds,
        "nbytes": nbytes,
        "bytes_per_url": nbytes / urls,
        "peak_memory_bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * rss_unit,
        "save_seconds": save_seconds,
        "load_seconds": load_seconds,
        "false_negatives": false_negatives,
        "unseen_urls": unseen,
        "false_positives": false_positives,
        "false_positive_rate": false_positives / unseen,
    }


def _table(by_name: dict[str, Any]) -> str:
    figures = SimpleNamespace(**by_name)
    sizing = "" if figures.mode == "exact" else f", sized for an error rate of {figures.error_rate:g}"
    errors = f"{figures.false_positives:,} of {figures.unseen_urls:,} unseen"
    return f"""{figures.urls:,} URLs in a UrlSet of mode {figures.mode}{sizing}
  speed            {figures.urls_per_second:,.0f} URLs/s ({1e9 / figures.urls_per_second:.0f} ns each)
  size             {figures.nbytes / 1e6:,.1f} MB ({figures.bytes_per_url:.2f} bytes a URL)
  peak memory      {figures.peak_memory_bytes / 1e6:,.0f} MB
  save, load       {figures.save_seconds:.2f} s, {figures.load_seconds:.2f} s
  false negatives  {figures.false_negatives:,}
  false positives  {errors} ({figures.false_positive_rate:.3g})"""
