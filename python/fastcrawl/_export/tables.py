"""Writes rows as JSON Lines, CSV or Parquet."""

import contextlib
import csv
import io
import json
import pickle
import re
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from datetime import date, datetime
from enum import Enum, auto
from typing import Any, BinaryIO, NamedTuple

from fastcrawl._catalog.exports import Row
from fastcrawl._settings.extras import import_extra
from fastcrawl.errors import UsageError

MAX_CELL_LENGTH = 32_767
"""Excel's limit, in UTF-16 units. It spills a longer cell into the rows below."""
MAX_COLUMNS = 16_384
_MAX_GROUP_ROWS = 10_000
_MAX_GROUP_BYTES = 16_000_000
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_UNSAFE_CHARACTERS = re.compile("[\x7f-\x9f\u2028\u2029]")
"""JSON allows these raw, but terminals take some as commands, and line readers take others as line ends."""
_FORMULA = re.compile(r"[\t\r]|\s*+(?![-+]\d++(?:[.,]\d++)*+%?\Z)[=+\-@＝＋－＠]")
MAX_EXACT_FLOAT = 2**53
_AMOUNT = re.compile(r"-?\d{1,15}(?:\.\d+)?", re.ASCII)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d(?:\.\d{1,6})?(Z|[-+]\d\d:\d\d)?)?", re.ASCII)


class Scalar(Enum):
    TEXT = auto()
    """Also any value that has no type of its own, written as JSON."""
    BOOLEAN = auto()
    INTEGER = auto()
    LARGE_INTEGER = auto()
    """It fits in 64 bits, but a float would round it."""
    FLOAT = auto()
    DATE = auto()
    LOCAL_TIME = auto()
    """A date and time without a zone."""
    ZONED_TIME = auto()
    NESTED = auto()
    """A mapping, or a list within a list."""


SCALARS = {str: Scalar.TEXT, bool: Scalar.BOOLEAN, int: Scalar.INTEGER, float: Scalar.FLOAT}


class ColumnType(NamedTuple):
    scalar: Scalar
    is_list: bool = False


class TypeFinder:
    """Finds the type that fits all the values of one column."""

    def __init__(self, known: type | None = None, *, has_amounts: bool = False) -> None:
        """`known` is the type if that is fixed. There, `list` stands for a list of texts.

        With `has_amounts`, a text such as "12.50" is a number.
        """
        self._known = known
        self._has_amounts = has_amounts
        self._scalars: set[Scalar] = {Scalar.FLOAT} if has_amounts else set()
        self._has_lists = self._has_others = False

    def add(self, value: object) -> None:
        if value is None or self._known or (self._has_amounts and is_amount(value)):
            return
        if isinstance(value, list):
            self._has_lists = True
            self._scalars.update(_scalar_of(each) for each in value if each is not None)
        else:
            self._has_others = True
            self._scalars.add(_scalar_of(value))

    def result(self) -> ColumnType:
        scalars = self._scalars
        if self._known is list:
            return ColumnType(Scalar.TEXT, is_list=True)
        if self._known:
            return ColumnType(SCALARS[self._known])
        if Scalar.NESTED in scalars or (self._has_lists and self._has_others):
            return ColumnType(Scalar.TEXT)
        if scalars and scalars <= {Scalar.INTEGER, Scalar.LARGE_INTEGER}:
            return ColumnType(Scalar.INTEGER, self._has_lists)
        if scalars == {Scalar.INTEGER, Scalar.FLOAT}:
            return ColumnType(Scalar.FLOAT, self._has_lists)
        return ColumnType(next(iter(scalars)) if len(scalars) == 1 else Scalar.TEXT, self._has_lists)


def is_amount(value: object) -> bool:
    return isinstance(value, str) and bool(_AMOUNT.fullmatch(value))


def _scalar_of(value: object) -> Scalar:
    """The type of one value. A job stores items as JSON, so a date is known only by its form."""
    if isinstance(value, str) and (match := _ISO_TIME.fullmatch(value)):
        with contextlib.suppress(ValueError):
            # The first and the last year could overflow on their way to UTC.
            if date.min.year < datetime.fromisoformat(value).year < date.max.year:
                return Scalar.ZONED_TIME if match[2] else Scalar.LOCAL_TIME if match[1] else Scalar.DATE
    if type(value) is int and abs(value) > MAX_EXACT_FLOAT:
        return Scalar.LARGE_INTEGER if -(2**63) <= value < 2**63 else Scalar.TEXT
    return SCALARS.get(type(value), Scalar.NESTED)


class Table:
    """Rows spooled to a temporary file, since their columns are known only after the last row."""

    def __init__(
        self,
        rows: Iterable[Row],
        known: Mapping[str, type],
        folder: str | None,
        amounts: Collection[str] = (),
    ) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._types = {name: TypeFinder(kind) for name, kind in known.items()}
        self.rows = 0
        for row in rows:
            for name, value in row.items():
                if name not in self._types:
                    self._types[name] = TypeFinder(has_amounts=name in amounts)
                self._types[name].add(value)
            if len(self._types) > MAX_COLUMNS:
                raise UsageError(
                    f"the items have more than {MAX_COLUMNS:,} fields; export them as JSON Lines."
                )
            pickle.dump(row, self._file)
            self.rows += 1

    @property
    def columns(self) -> dict[str, ColumnType]:
        return {name: finder.result() for name, finder in self._types.items()}

    def groups(self) -> Iterator[list[Row]]:
        """Reads the rows back, once, in groups of a bounded size."""
        with self._file as file:
            file.seek(0)
            group = []
            group_start = 0
            for number in range(1, self.rows + 1):
                group.append(pickle.load(file))
                is_large = number % 16 == 0 and file.tell() - group_start > _MAX_GROUP_BYTES
                if is_large or len(group) == _MAX_GROUP_ROWS or number == self.rows:
                    yield group
                    group = []
                    group_start = file.tell()


def _as_text(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def write_jsonl(rows: Iterable[Mapping[str, object]], file: BinaryIO) -> int:
    """Writes one JSON object a line, and gives the number of rows."""
    count = 0
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for row in rows:
        line = _UNSAFE_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", encode(row))
        file.write(line.encode() + b"\n")
        count += 1
    return count


def write_csv(table: Table, file: BinaryIO, warn: Callable[[str], None]) -> None:
    """Writes CSV for Excel: UTF-8 with a BOM, and an apostrophe before text that looks like a formula."""
    cut = 0

    def cell(value: Any) -> object:
        nonlocal cut
        if value is None or type(value) in (int, float):
            return value
        text = _CONTROL.sub("\ufffd", _as_text(value) or "")
        text = f"'{text}" if _FORMULA.match(text) else text
        if len(text) > MAX_CELL_LENGTH // 2 and len(units := text.encode("utf-16-le")) > 2 * MAX_CELL_LENGTH:
            text = units[: 2 * MAX_CELL_LENGTH - 2].decode("utf-16-le", "ignore") + "…"
            cut += 1
        return text

    def write(rows: Iterable[Iterable[object]]) -> None:
        lines = io.StringIO()
        csv.writer(lines, quoting=csv.QUOTE_NONNUMERIC).writerows(map(cell, row) for row in rows)
        file.write(lines.getvalue().encode())

    names = list(table.columns)
    file.write(b"" if file.isatty() else "\ufeff".encode())
    write([names])
    for group in table.groups():
        write(map(row.get, names) for row in group)
    if cut:
        warn(
            f"{cut:,} cells were cut to Excel's {MAX_CELL_LENGTH:,} characters; JSON Lines keeps them whole."
        )


def write_parquet(table: Table, file: BinaryIO, structs: Mapping[str, Any]) -> None:
    """`structs` has the Arrow types of the columns whose mappings are written as structs, and not as JSON."""
    arrow = import_extra("pyarrow")
    parquet = import_extra("pyarrow.parquet")
    types = {
        Scalar.TEXT: arrow.string(),
        Scalar.BOOLEAN: arrow.bool_(),
        Scalar.INTEGER: arrow.int64(),
        Scalar.FLOAT: arrow.float64(),
        Scalar.DATE: arrow.date32(),
        Scalar.LOCAL_TIME: arrow.timestamp("us"),
        Scalar.ZONED_TIME: arrow.timestamp("us", "UTC"),
    }
    columns = table.columns
    fields = {
        name: arrow.list_(types[scalar]) if is_list else types[scalar]
        for name, (scalar, is_list) in columns.items()
    }
    for name in structs.keys() & columns.keys():
        columns[name], fields[name] = ColumnType(Scalar.NESTED), structs[name]
    schema = arrow.schema(fields)
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in table.groups():
            cells = {name: [_typed(row.get(name), *kind) for row in group] for name, kind in columns.items()}
            writer.write_table(arrow.table(cells, schema))


def _typed(value: Any, scalar: Scalar, is_list: bool) -> object:
    if value is not None and is_list:
        return [_typed(each, scalar, False) for each in value]
    return value if value is None or scalar not in _CONVERSIONS else _CONVERSIONS[scalar](value)


_CONVERSIONS: dict[Scalar, Callable[[Any], object]] = {
    Scalar.TEXT: _as_text,
    Scalar.FLOAT: float,
    Scalar.DATE: date.fromisoformat,
    Scalar.LOCAL_TIME: datetime.fromisoformat,
    Scalar.ZONED_TIME: datetime.fromisoformat,
}
