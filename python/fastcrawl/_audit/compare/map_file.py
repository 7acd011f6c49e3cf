"""Reads `--map-file`: a table, as a spreadsheet saves it, with a column of old URLs and one of new URLs."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from fastcrawl._inputs.lines import is_comment, numbered_lines
from fastcrawl._inputs.seeds import SAMPLE_LINES, SEPARATORS, Row, split_rows
from fastcrawl._settings.text_files import encoding_error, has_undecoded
from fastcrawl._settings.typed_urls import is_address
from fastcrawl.errors import UsageError

_OLD_HEADING = re.compile(r"\b(old|from|source|original|before)(\b|url)", re.IGNORECASE)
_NEW_HEADING = re.compile(r"\b(new|to|target|destination|after)(\b|url)", re.IGNORECASE)


def read_map_file(path: str) -> Iterator[tuple[int, str, str]]:
    """Gives the line, the old address and the new one of each row. A row that lacks either is left out."""
    lines = (line for line in numbered_lines(path) if not is_comment(line[1]))
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    tables = {separator: list(split_rows(sample, separator)) for separator in SEPARATORS}
    separator = max(tables, key=lambda each: sum(len(_address_columns(row)) > 1 for _, row in tables[each]))
    header, columns = _find_columns(tables[separator], path)
    has_begun = False
    for number, row in split_rows(itertools.chain(sample, lines), separator):
        old, new = (row[index] if index < len(row) else "" for index in columns)
        # Titles and the header stand above the first address, and files that were joined repeat the header.
        has_begun = has_begun or _is_url_or_path(old)
        if has_undecoded(old + new) and has_begun:
            raise encoding_error(path, number)
        if has_begun and row != header and old and new:
            yield number, old, new
        elif has_begun and not new and _has_two_addresses(old):
            raise UsageError(f"{path}, line {number}: its URLs are not separated by {separator!r}.")


def _find_columns(rows: list[Row], path: str) -> tuple[list[str], list[int]]:
    """Gives the header, and the indexes of the old and the new addresses. By default the old come first."""
    counts = Counter(index for _, row in rows for index in _address_columns(row))
    columns = sorted(counts)
    above = itertools.takewhile(lambda row: not _address_columns(row), (row for _, row in rows))
    header = [[], *(row for row in above if len(row) > 1)][-1]
    headings = {index: header[index].replace("_", " ") for index in columns if index < len(header)}
    old = [index for index, heading in headings.items() if _OLD_HEADING.search(heading)]
    new = [index for index, heading in headings.items() if _NEW_HEADING.search(heading)]
    if len(old) == len(new) == 1 and old != new:
        return header, old + new
    if len(columns) < 2:
        raise UsageError(f"{path} needs two columns: the old URLs or paths, and the new ones.")
    if len(columns) > 2:
        raise UsageError(f'{path} has {len(columns)} columns of addresses; call two of them "old" and "new".')
    is_reversed = old == columns[1:] or new == columns[:1]
    return header, columns[::-1] if is_reversed else columns


def _address_columns(row: list[str]) -> list[int]:
    return [index for index, cell in enumerate(row) if _is_url_or_path(cell)]


def _is_url_or_path(cell: str) -> bool:
    return cell.startswith("/") or is_address(cell)


def _has_two_addresses(cell: str) -> bool:
    return bool(re.search(r"[\s,;|](/|https?://)", cell))
