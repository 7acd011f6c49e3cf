"""`fastcrawl bench`."""

import json
import sys
import time

from fastcrawl._settings import values
from fastcrawl._settings.sources import read_options
from fastcrawl.cli._dedup_bench import Figures, measure
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import FastcrawlError, UsageError

DESCRIPTION = """Inserts so many distinct URLs into a UrlSet, saves and loads it, checks that it forgot none,
and counts its errors on at least five million that it never saw."""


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
    given = read_options({"dedup": parsed.dedup, "error-rate": parsed.error_rate}, "--{}".format)
    try:
        urls = values.count(1)(parsed.urls)
    except ValueError as error:
        raise UsageError(f"--urls {error}") from None
    try:
        figures = measure(urls, given["dedup"], given["error_rate"], _Progress().tell)
    except MemoryError as error:
        raise FastcrawlError(f"{error}.") from None
    except OSError as error:
        raise FastcrawlError(
            f"cannot save the set: {error.strerror}. Set TMPDIR to another folder."
        ) from None
    print(json.dumps(figures._asdict(), indent=2) if parsed.json else _table(figures))
    return 0


class _Progress:
    def __init__(self) -> None:
        self._in_place = sys.stderr.isatty()
        self._told_at = time.monotonic()

    def tell(self, phase: str, done: int, total: int) -> None:
        if done == total or time.monotonic() - self._told_at >= (0.2 if self._in_place else 5.0):
            self._told_at = time.monotonic()
            end = "\r" if self._in_place and done < total else "\n"
            print(
                f"{phase:10}{done:>15,} of {total:,} ({done / total:.0%})",
                end=end,
                file=sys.stderr,
                flush=True,
            )


def _table(figures: Figures) -> str:
    asked = "" if figures.mode == "exact" else f", sized for an error rate of {figures.error_rate:g}"
    errors = f"{figures.false_positives:,} of {figures.unseen_urls:,} unseen"
    return f"""{figures.urls:,} URLs in a UrlSet of mode {figures.mode}{asked}
  speed            {figures.urls_per_second:,.0f} URLs/s ({1e9 / figures.urls_per_second:.0f} ns each)
  size             {figures.nbytes / 1e6:,.1f} MB ({figures.bytes_per_url:.2f} bytes a URL)
  peak memory      {figures.peak_memory_bytes / 1e6:,.0f} MB
  save, load       {figures.save_seconds:.2f} s, {figures.load_seconds:.2f} s
  false negatives  {figures.false_negatives:,}
  false positives  {errors} ({figures.false_positive_rate:.3g})"""
