"""Reads the values that a user gives to `learn`: an item, its lists, or some records."""

from collections import Counter
from collections.abc import Mapping, Sequence

from fastcrawl._learn.examples import KnownItem
from fastcrawl.errors import UsageError

Given = Mapping[str, object] | Sequence[Mapping[str, object]]
"""The values of an item by their names, or those of several records."""
Pair = tuple[str, str]


def read_items(given: Given) -> list[KnownItem]:
    """Checks the values that come from Python. A number is taken as its text."""
    items = [given] if isinstance(given, Mapping) else given
    if isinstance(items, str) or not isinstance(items, Sequence) or not all(map(_is_item, items)):
        raise UsageError('values must be a dict such as {"price": "12.50"}, or a list of such records.')
    read: list[KnownItem] = [dict(_field(name, value) for name, value in item.items()) for item in items]
    if not read:
        raise UsageError("give at least one value to learn from.")
    for name in {name for item in read for name in item}:
        if not any(item.get(name) for item in read):
            raise UsageError(f"{name} has no value; give the text that the page has for it.")
    return read


def meanings_of(arguments: Sequence[str]) -> list[Given]:
    """Gives what some NAME=VALUE arguments may mean, the likeliest first.

    One name that repeats is a list. Names that take turns are records. `a=1 a=2 b=3 b=4` may be either.
    """
    pairs = list(map(_pair, arguments))
    counts = Counter(name for name, _ in pairs if not name.endswith("[]"))
    records = _in_turns(pairs)
    if len(records) > 1 and sum(count > 1 for count in counts.values()) > 1:
        return [[_item(record) for record in records], _item(pairs)]
    if len(counts) > 1 and min(counts.values()) == max(counts.values()) > 1 and counts.total() == len(pairs):
        columns = [[value for name, value in pairs if name == column] for column in counts]
        return [[dict(zip(counts, row, strict=True)) for row in zip(*columns, strict=True)], _item(pairs)]
    return [_item(pairs)]


def _is_item(item: object) -> bool:
    return isinstance(item, Mapping) and bool(item)


def _field(key: object, value: object) -> tuple[str, str | list[str]]:
    name = str(key).strip().removesuffix("[]").rstrip()
    if not name or not name.isprintable() or "=" in name or "[" in name:
        raise UsageError(f"{key!r} cannot name a field; use a word such as price, or tags[] for a list.")
    if isinstance(value, list | tuple):
        return name, list(filter(None, (_text(name, each) for each in value)))
    text = _text(name, value)
    return name, ([text] if text else []) if str(key).rstrip().endswith("[]") else text


def _text(name: str, value: object) -> str:
    if isinstance(value, Mapping | list | tuple | set | bytes):
        raise UsageError(f"the value of {name} must be a text or a list of texts, not {value!r}.")
    return "" if value is None else str(value).strip()


def _pair(argument: str) -> Pair:
    name, equals, value = argument.partition("=")
    if not equals:
        raise UsageError(
            f"{argument!r} is not NAME=VALUE; put a value with spaces in quotes: 'name=Blue kettle'."
        )
    return name.strip(), value


def _in_turns(pairs: list[Pair]) -> list[list[Pair]]:
    """Starts a record whenever a name comes again after another."""
    records: list[list[Pair]] = [[]]
    for name, value in pairs:
        names = [each for each, _ in records[-1]]
        if name in names and name != names[-1]:
            records.append([])
        records[-1].append((name, value))
    return records


def _item(pairs: list[Pair]) -> dict[str, object]:
    values: dict[str, list[str]] = {}
    for name, value in pairs:
        values.setdefault(name.removesuffix("[]"), []).append(value)
    marked = {name.removesuffix("[]") for name, _ in pairs if name.endswith("[]")}
    return {name: own if name in marked or len(own) > 1 else own[0] for name, own in values.items()}
