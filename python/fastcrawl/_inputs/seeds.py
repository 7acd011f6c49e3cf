"""Reads `--seeds`: a list of URLs or bare domains, a table that has them in one column, or a JSON array."""

import csv
import itertools
import json
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from fastcrawl._inputs.lines import display_name, is_comment, numbered_lines
from fastcrawl._model.text import printable
from fastcrawl._settings import values
from fastcrawl._settings.text_files import encoding_error, has_undecoded
from fastcrawl._settings.typed_urls import (
    begins_with_address,
    is_address,
    is_file_name,
    looks_complete,
    unquoted,
    url_in,
)
from fastcrawl.errors import UsageError

SAMPLE_LINES = 200
"""The file's layout is judged from so many of its first lines."""
_JSON_START = re.compile(r"""\s*(\[\s*($|["'{\[\]])|\{\s*($|"))""")
_ARRAY_OF_URLS = re.compile(r"""[\w =:]*\[ *["']https?://""")
MAX_CELL_LINES = 50
HEADING = re.compile(r"(\w+[ _-]?)?(url|link|domain|host|site|address)e?s?:?", re.IGNORECASE)
SEPARATORS = "\t,;| "

Line = tuple[int, str]
Row = tuple[int, list[str]]


class Seed(NamedTuple):
    line: int
    url: str
    """The fetch URL, or the line's text if that is not a URL."""
    is_bare: bool = False
    """Whether it was given with no scheme."""
    error: str | None = None
    """Why the line cannot be used, if it cannot."""


class _Entry(NamedTuple):
    """The text of a line or a cell that should be an address."""

    line: int
    text: str
    error: str | None = None


class Table(NamedTuple):
    """The layout of a seed file that is a table."""

    separator: str
    columns: list[int]
    """The indexes of the columns that could hold the URLs."""
    header: list[str]
    first_data_line: int
    width: int
    """The number of cells in most rows, or in the header if that has more."""
    addresses: list[str]
    """Those of the sample, in the first of the columns."""
    has_heading: bool
    """Whether the header calls a column by a name such as "URL"."""


def read_seeds(
    path: str, column: str | None, warn: Callable[[str], None], after_line: int = 0
) -> Iterator[Seed]:
    """Yields a Seed for each entry of the file, also for a bad one. `column` is `--seed-column`."""
    has_bad_bytes = False
    first_in_doubt: int | None = None

    def lines() -> Iterator[Line]:
        nonlocal has_bad_bytes
        for number, line in numbered_lines(path):
            has_bad_bytes = has_bad_bytes or has_undecoded(line)
            if not is_comment(line):
                yield number, line

    for entry in _entries(lines(), path, column, warn):
        if not entry.text.isascii() and is_address(re.sub(r"[^\x00-\x7f]", "x", entry.text)):
            first_in_doubt = first_in_doubt or entry.line
        if has_bad_bytes and first_in_doubt:
            break
        if entry.line > after_line:
            yield _parse_seed(entry)
    if has_bad_bytes and first_in_doubt:
        raise encoding_error(display_name(path), first_in_doubt)


def is_named_as_table(path: str) -> bool:
    return bool(re.search(r"\.[ct]sv(\.gz)?$", path, re.IGNORECASE))


def _entries(
    lines: Iterator[Line], path: str, column: str | None, warn: Callable[[str], None]
) -> Iterator[_Entry]:
    name = display_name(path)
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    lines = itertools.chain(sample, lines)
    if sample and (_JSON_START.match(sample[0][1]) or any(_ARRAY_OF_URLS.match(line) for _, line in sample)):
        _refuse_column(column, name)
        return _from_json(lines, name, is_one_line=len(sample) == 1)
    table = _detect_table(sample)
    if table and not column and _may_be_a_list(sample, table):
        if table.separator == " ":
            if any(_entry(*line).error for line in sample):
                warn(f"if {name} is a table with a space after each URL, give --seed-column 1.")
            table = None
        elif not is_named_as_table(path):
            if len(sample) > 2:
                warn(
                    f"each line of {name} has a {table.separator!r} and is read as one URL; "
                    "if it is a table, give --seed-column 1."
                )
            table = None
    if table:
        return _from_table(lines, table, _choose_column(table, column, name))
    return _from_list(lines, sample, column, name)


def _entry(number: int, text: str) -> _Entry:
    try:
        return _Entry(number, url_in(text))
    except ValueError as error:
        return _Entry(number, text, str(error))


def _parse_seed(entry: _Entry) -> Seed:
    number, text, fault = entry
    if not text:
        return Seed(number, "", error="its cell for the URL is empty")
    if not fault:
        is_bare = "://" not in text[:8] and is_address(text)
        try:
            return Seed(
                number, values.url(f"https://{text.removeprefix('//')}" if is_bare else text), is_bare
            )
        except ValueError as error:
            fault = f'"{text}" is a file name, not a domain' if is_file_name(text) else str(error)
    return Seed(number, values.hiding_userinfo(text), error=fault)


def _refuse_column(column: str | None, name: str) -> None:
    if column not in (None, "1"):
        raise UsageError(f"{name} has one column of URLs, and none is {column!r}; leave out --seed-column.")


def _from_list(lines: Iterable[Line], sample: list[Line], column: str | None, name: str) -> Iterator[_Entry]:
    """Reads a plain list. It passes over a heading above the first address, and titles above that."""
    above = itertools.takewhile(lambda line: "://" not in line[1] and not is_address(line[1]), sample)
    titles = {unquoted(line.rstrip(",;\t")).casefold(): number for number, line in above}
    heading_line = titles.get(column.casefold()) if column else None
    if sample and not heading_line:
        _refuse_column(column, name)
        heading_line = max((number for text, number in titles.items() if HEADING.fullmatch(text)), default=0)
    has_notes = any(" " in line for _, line in sample[1:])
    for number, line in lines:
        if heading_line and number <= heading_line:
            continue
        # A title may begin with a domain, as in "Example.com seed list".
        if number == sample[0][0] and titles and " " in line and not has_notes and " #" not in line:
            yield _Entry(number, line.strip())
        elif (entry := _entry(number, line)).text:
            yield entry


def _from_table(lines: Iterable[Line], table: Table, index: int) -> Iterator[_Entry]:
    for number, row in split_rows(lines, table.separator):
        cell = row[index] if index < len(row) else ""
        # Titles and the header stand above the first address, and files that were joined repeat the header.
        if row == table.header or (number < table.first_data_line and "://" not in cell):
            continue
        if any(row[table.width :]) and is_address(cell) and table.separator != "\t":
            yield _from_long_row(number, row, table, index)
        else:
            yield _entry(number, cell)


def _from_long_row(number: int, row: list[str], table: Table, index: int) -> _Entry:
    """Reads a row that has more cells than the others, in which a separator may have cut the URL."""
    is_last = index >= table.width - 1
    cell, following = row[index], "".join(row[index + 1 : index + 2])
    if "://" in following or (is_last and (table.separator == " " or is_address(following))):
        return _entry(number, " ".join(row[index:]))
    may_continue = re.fullmatch(r"\S+" if is_last else r"\d\S*|\S*[/=&]\S*", following)
    if may_continue and table.separator != " " and not looks_complete(cell):
        fault = (
            f"it has more cells than the other rows; if the URL has a {table.separator!r}, put it in quotes"
        )
        return _Entry(number, cell, fault)
    return _entry(number, cell)


def _from_json(lines: Iterable[Line], name: str, *, is_one_line: bool) -> Iterator[_Entry]:
    """Reads a JSON array. It must be on one line or have one string a line, so that it can be resumed."""
    for number, line in lines:
        try:
            items = json.loads(f"[{line.strip().removeprefix('[').removesuffix(']').strip(', ')}]")
        except (ValueError, RecursionError):
            items = [None]
        if not all(isinstance(item, str) for item in items):
            raise UsageError(
                f"line {number} of {name} is not a part of a JSON array of URLs; write one URL a line."
            )
        for text in items if is_one_line else [" ".join(items)]:
            if text.strip():
                yield _entry(number, text)


def fetch_url(typed: str) -> str:
    """The fetch URL of an address that the user has typed. Raises UsageError if it is none."""
    try:
        return values.url_of(values.seed(typed))
    except ValueError as error:
        raise UsageError(str(error)) from None


def _detect_table(sample: list[Line]) -> Table | None:
    tables = filter(None, (_table_with(separator, sample) for separator in SEPARATORS))
    return max(tables, key=_fit, default=None)


def _fit(table: Table) -> tuple[int, ...]:
    """Ranks the separators that fit. In `https://a.example/x;1,5` the one that comes first ends the URL."""
    is_tab, is_space = table.separator == "\t", table.separator == " "
    return len(table.addresses), table.has_heading, is_tab, not is_space, -len("".join(table.addresses))


def split_rows(lines: Iterable[Line], separator: str) -> Iterator[Row]:
    """Splits lines into cells. A quoted cell may span lines; an unclosed quote spoils only its own line."""

    def cells(text: str, *, strict: bool) -> list[str] | None:
        try:
            return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=strict))
        except csv.Error:
            return None

    lookahead: deque[Line] = deque()
    source = iter(lines)
    while first := lookahead.popleft() if lookahead else next(source, None):
        number, text = first
        row = cells(text, strict=True)
        if row is None and '"' in text:
            lookahead.extend(itertools.islice(source, MAX_CELL_LINES - len(lookahead)))
            for count, joined in enumerate(itertools.accumulate(f" {line}" for _, line in lookahead), 1):
                if row := cells(text + joined, strict=True):
                    for _ in range(count):
                        lookahead.popleft()
                    break
        row = [unquoted(cell) for cell in row or cells(text.replace('"', ""), strict=False) or [text]]
        if any(row):
            yield number, row


def _table_with(separator: str, sample: list[Line]) -> Table | None:
    """The table's layout, if `separator` splits most lines with an address and puts it in one column."""
    rows = list(split_rows(sample, separator))
    data = [(number, row) for number, row in rows if any(map(is_address, row))]
    split = [row for _, row in data if len(row) > 1]
    counts = Counter(index for row in split for index, cell in enumerate(row) if is_address(cell))
    best_count = max(counts.values(), default=0)
    columns = sorted(index for index, count in counts.items() if count > best_count / 2)
    data = [
        (number, row)
        for number, row in data
        if any(is_address(row[index]) for index in columns if index < len(row))
    ]
    if not data:
        return None
    above = [(number, row) for number, row in rows if number < data[0][0] and len(row) > max(1, columns[-1])]
    # The first rows of data may have more in their cell than an address, or no address at all.
    first_data_line = next(
        (number for number, row in above if begins_with_address(row[columns[0]])), data[0][0]
    )
    headers = [row for number, row in above if number < first_data_line]
    with_heading = [row for row in headers if HEADING.fullmatch(row[columns[0]])]
    has_heading = bool(with_heading)
    if best_count < 0.8 * len(data) and not has_heading:
        return None
    if best_count < 0.2 * len(rows) and not has_heading and len(rows) > 5:
        return None
    header = (with_heading or headers or [[]])[-1]
    usual_width = Counter(len(row) for _, row in data).most_common(1)[0][0]
    width = max(len(header), usual_width)
    addresses = [row[columns[0]] for row in split if columns[0] < len(row) and is_address(row[columns[0]])]
    return Table(separator, columns, header, first_data_line, width, addresses, has_heading)


def _may_be_a_list(sample: list[Line], table: Table) -> bool:
    """Whether the separators could be parts of plain URLs, as in https://maps.example/@52.5,13.4."""
    if table.separator == " ":
        return table.columns == [0] and not table.has_heading
    if table.separator == "\t" or table.columns != [0] or table.header:
        return False
    lines = [line for number, line in sample if number >= table.first_data_line]
    parts = [line.partition(table.separator) for line in lines]
    has_prose = sum(bool(re.search(r'[\s"]', line)) for line in lines) > len(lines) / 2
    ends_at_separator = all(looks_complete(first) or not rest.strip(",;|") for first, _, rest in parts)
    return not has_prose and not ends_at_separator


def _choose_column(table: Table, column: str | None, name: str) -> int:
    def describe(index: int) -> str:
        heading = printable(table.header[index]) if table.header else ""
        return f'"{heading}" (column {index + 1})' if heading else f"column {index + 1}"

    names = [heading.casefold() for heading in table.header]
    if column and column.casefold() in names:
        return names.index(column.casefold())
    if column and column.isdecimal():
        return int(column) - 1
    if not column and len(table.columns) == 1:
        return table.columns[0]
    candidates = " or ".join(map(describe, table.columns))
    problem = f"has more than one column of addresses from line {table.first_data_line} on"
    if column:
        problem = f"has no column {column!r}"
        if any(map(has_undecoded, table.header)):
            problem += ", and its header is not in UTF-8"
    raise UsageError(f"{name} {problem}; the seeds could be {candidates}. Name one with --seed-column.")
