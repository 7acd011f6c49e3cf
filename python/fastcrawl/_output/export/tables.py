"""Writes rows as CSV or Parquet."""

import csv
import importlib
import io
import json
import pickle
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, BinaryIO

from fastcrawl._store.catalog.exports import Row
from fastcrawl.errors import UsageError

MAX_CELL_LENGTH = 32_767
"""Excel's limit, in UTF-16 units. It spills a longer cell into the rows below."""
MAX_COLUMNS = 16_384
MAX_EXACT_FLOAT = 2**53
_MAX_GROUP_ROWS = 10_000
_MAX_GROUP_BYTES = 16_000_000
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"[\t\r]|\s*+(?![-+]\d++(?:[.,]\d++)*+%?\Z)[=+\-@＝＋－＠]")


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports an optional dependency, or raises UsageError with the command that installs it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise UsageError(f"that needs {module.split('.')[0]}: pip install 'fastcrawl[{extra}]'") from None


class _LargeInt(int):
    """Stands for the integers that fit in 64 bits, and that a float would round."""


def _type_of(value: object) -> type:
    if type(value) is not int or abs(value) <= MAX_EXACT_FLOAT:
        return type(value)
    return _LargeInt if -(2**63) <= value < 2**63 else str


class Table:
    """Rows spooled to a temporary file, since their columns are known only after the last row."""

    def __init__(self, rows: Iterable[Row], known: Mapping[str, type], folder: str | None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._types = {name: {kind} for name, kind in known.items()}
        self.rows = 0
        for row in rows:
            for name, value in row.items():
                kinds = self._types.get(name) or self._types.setdefault(name, set())
                if value is not None:
                    kinds.add(_type_of(value))
            if len(self._types) > MAX_COLUMNS:
                raise UsageError(
                    f"the items have more than {MAX_COLUMNS:,} fields; export them as JSON Lines."
                )
            pickle.dump(row, self._file)
            self.rows += 1

    @property
    def columns(self) -> dict[str, type]:
        """Each column's type: `bool`, `int`, `float` or `str`. Lists and mappings become `str`, as JSON."""

        def common_type(kinds: set[type]) -> type:
            if kinds == {bool}:
                return bool
            if kinds and kinds <= {int, _LargeInt}:
                return int
            return float if kinds and kinds <= {int, float} else str

        return {name: common_type(kinds) for name, kinds in self._types.items()}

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


def write_parquet(table: Table, file: BinaryIO) -> None:
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    types = {bool: arrow.bool_(), int: arrow.int64(), float: arrow.float64(), str: arrow.string()}
    convert: dict[type, Callable[[Any], object]] = {
        str: _as_text,
        float: lambda value: value and float(value),
    }
    columns = table.columns
    schema = arrow.schema([(name, types[kind]) for name, kind in columns.items()])
    with parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for group in table.groups():
            cells = {name: [row.get(name) for row in group] for name in columns}
            for name, kind in columns.items():
                cells[name] = list(map(convert[kind], cells[name])) if kind in convert else cells[name]
            writer.write_table(arrow.table(cells, schema))
