"""`fastcrawl dedup`: filters lists of URLs through a seen set, without crawling."""

import sys

from fastcrawl import UrlSet
from fastcrawl._inputs.lines import blocks, display_name
from fastcrawl._model.text import printable
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.errors import FastcrawlError, UsageError

BAD_LINES_SHOWN = 10
DESCRIPTION = """Prints each URL whose key is new, as it was written and in its order. Files may be gzipped.
Blank lines and # comments are passed over; other lines that are not http(s) URLs are counted and reported."""


def main(arguments: list[str]) -> int:
    parser = Parser("dedup", "[FILE ...] [OPTION ...]", DESCRIPTION)
    parser.add_argument("inputs", nargs="*", metavar="FILE", help="one URL a line (standard input)")
    parser.add_options([name for name, option in OPTIONS.items() if option.group == "Dedup"] + ["quiet"])
    parsed = parser.read(arguments)
    settings = Settings(**options_in(parsed))
    try:
        seen = settings.url_set()
        urls, bad = _print_new_urls(seen, parsed.inputs or ["-"])
    except MemoryError as error:
        raise FastcrawlError(f"{error}.") from None
    if not settings.quiet or bad:
        estimate = (
            "" if seen.is_exact else f" (about {seen.expected_errors:,.2f} wrongly, by the Bloom filter)"
        )
        summary = f"{len(seen):,} new of {urls:,} URLs; {urls - len(seen):,} dropped as seen{estimate}"
        print(f"{summary}; lines that are not URLs: {bad:,}" if bad else summary, file=sys.stderr)
    if bad and not urls:
        raise UsageError("no line is a URL; each must start with http:// or https://.")
    return 0


def _print_new_urls(seen: UrlSet, paths: list[str]) -> tuple[int, int]:
    """Prints the URLs that are not in `seen`, and returns the numbers of all URLs and of bad lines."""
    all_urls = all_bad = 0
    for path in paths:
        lines_before = 0
        for block in blocks(path):
            new, lines, urls, bad, first_bad = seen._dedup_lines(block)
            _write(new)
            for index, line in first_bad[: max(0, BAD_LINES_SHOWN - all_bad)]:
                text = printable(line[:80].decode(errors="replace"))
                number = lines_before + index + 1
                print(f"{display_name(path)}, line {number}: not a URL: {text}", file=sys.stderr)
            lines_before += lines
            all_urls += urls
            all_bad += bad
    return all_urls, all_bad


def _write(text: bytes) -> None:
    try:
        sys.stdout.buffer.write(text)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise FastcrawlError(f"cannot write to standard output: {error.strerror}.") from None
