"""`fastcrawl dedup`: filters lists of URLs through a seen set, without crawling."""

import sys
from collections.abc import Iterator

from fastcrawl import UrlSet
from fastcrawl._export.destination import open_output
from fastcrawl._inputs.lines import display_name, is_comment, text_blocks
from fastcrawl._model.text import printable
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl._settings.text_files import has_undecoded
from fastcrawl._settings.typed_urls import url_in
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.errors import FastcrawlError, UsageError

BAD_LINES_SHOWN = 10
_SIGNS_OF_A_NOTE = b' \t",;'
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
    all_urls = all_bad = reported = 0
    for path in paths:
        lines_before = 0
        for block in text_blocks(path):
            cleaned, faults = _without_notes(block)
            new, lines, urls, bad, first_bad = seen._dedup_lines(cleaned)
            with open_output("-") as output:
                output.write(new)
            faults |= {index: _why_no_url(line) for index, line in first_bad}
            for index in sorted(faults)[: max(0, BAD_LINES_SHOWN - reported)]:
                number = lines_before + index + 1
                print(f"{display_name(path)}, line {number}: {printable(faults[index])}", file=sys.stderr)
            reported += len(faults)
            lines_before += lines
            all_urls += urls
            all_bad += bad
    return all_urls, all_bad


def _without_notes(block: bytes) -> tuple[bytes, dict[int, str]]:
    """Cuts each line down to its URL. An unclear line stays whole, and its fault is given by its index."""
    faults: dict[int, str] = {}
    pieces = []
    copied_up_to = index = 0
    for start, end in sorted(set(_lines_with_signs(block))):
        index += block.count(b"\n", copied_up_to, start)
        line = block[start:end].decode(errors="surrogateescape")
        try:
            line = "" if is_comment(line) else url_in(line)
        except ValueError as error:
            faults[index] = f"kept as it is, but {error}"
        pieces += [block[copied_up_to:start], line.encode(errors="surrogateescape")]
        copied_up_to = end
    return b"".join([*pieces, block[copied_up_to:]]), faults


def _lines_with_signs(block: bytes) -> Iterator[tuple[int, int]]:
    """Yields the start and the end of the lines that may hold more than a URL. Most lists have few."""
    for sign in _SIGNS_OF_A_NOTE:
        end = 0
        while (found := block.find(sign, end)) >= 0:
            end = block.index(b"\n", found)
            yield block.rfind(b"\n", 0, found) + 1, end


def _why_no_url(line: bytes) -> str:
    text = line.decode(errors="surrogateescape")
    cause = "not in UTF-8, so save the file in that" if has_undecoded(text) else "not a URL"
    return f"{cause}: {text[:80]}"
