"""Finds the type that fits all the values of a column, for formats that have types."""

import contextlib
import re
from datetime import date, datetime
from enum import Enum, auto
from typing import NamedTuple

MAX_EXACT_FLOAT = 2**53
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
    """Sees each value of one column."""

    def __init__(self, known: type | None = None) -> None:
        self._known = known
        self._scalars: set[Scalar] = set()
        self._has_lists = self._has_others = False

    def add(self, value: object) -> None:
        if value is None or self._known:
            return
        if isinstance(value, list):
            self._has_lists = True
            self._scalars.update(_scalar_of(each) for each in value if each is not None)
        else:
            self._has_others = True
            self._scalars.add(_scalar_of(value))

    def result(self) -> ColumnType:
        scalars = self._scalars
        if self._known:
            return ColumnType(SCALARS[self._known])
        if Scalar.NESTED in scalars or (self._has_lists and self._has_others):
            return ColumnType(Scalar.TEXT)
        if scalars and scalars <= {Scalar.INTEGER, Scalar.LARGE_INTEGER}:
            return ColumnType(Scalar.INTEGER, self._has_lists)
        if scalars == {Scalar.INTEGER, Scalar.FLOAT}:
            return ColumnType(Scalar.FLOAT, self._has_lists)
        return ColumnType(next(iter(scalars)) if len(scalars) == 1 else Scalar.TEXT, self._has_lists)


def _scalar_of(value: object) -> Scalar:
    """A job stores items as JSON, so a date is known only by its form."""
    if isinstance(value, str) and (match := _ISO_TIME.fullmatch(value)):
        with contextlib.suppress(ValueError):
            # The first and the last year could overflow on their way to UTC.
            if date.min.year < datetime.fromisoformat(value).year < date.max.year:
                return Scalar.ZONED_TIME if match[2] else Scalar.LOCAL_TIME if match[1] else Scalar.DATE
    if type(value) is int and abs(value) > MAX_EXACT_FLOAT:
        return Scalar.LARGE_INTEGER if -(2**63) <= value < 2**63 else Scalar.TEXT
    return SCALARS.get(type(value), Scalar.NESTED)
