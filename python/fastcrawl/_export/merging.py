"""Makes one table of the items of --auto: gives them the same columns, and merges those that are the same.

Two rows are merged only if something identifies them as one item, and one has every value that the other has.
Which of them stays depends only on the rows, and not on the order of the crawl, so --changes can compare two
exports.
"""

import contextlib
import hashlib
import itertools
import json
import pickle
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple
from urllib.parse import urlsplit

from fastcrawl import _core
from fastcrawl._catalog.exports import Row
from fastcrawl._files.temporary import Scratch
from fastcrawl._model.items import LEADING_FIELDS, Auto

MAX_COMPARED = 50
"""A row is compared with so many of the rows that have its key, which bounds the time for one."""
MAX_SHARED_COLUMNS = 100
"""If the rows of lists have more columns than this in all, each keeps only its own."""

_VIEW = (
    r"sort\w*=.*|order_?by=.*|(?:order|dir)=(?:asc|desc)|(?:view|layout|mode)=(?:grid|list)"
    r"|(?:order|ref|referrer)=\D*|(?:srsltid|_pos|_sid|_ss|_fid)=.*"
)
"""The parameters that choose how a page is shown, or say where a visitor came from."""
_SAME_ROWS = re.compile(rf"{_VIEW}|(?:page|paged|pg)=1|(?:start|offset)=0", re.IGNORECASE)
_SAME_ITEM = re.compile(
    rf"{_VIEW}|(?:variant|cat(?:egory)?(?:_?id)?|collection)=.*|c?path=[\d_]+", re.IGNORECASE
)
_NOT_COMPARED = ("url", "item_url", "sources", "canonical", "item_canonical")

_TABLES = """
    CREATE TABLE items (key BLOB, rank TEXT, image TEXT, evidence BLOB, item BLOB);
    CREATE TABLE merged (id INTEGER PRIMARY KEY);"""
# An image that different items have is a placeholder, and identifies none of them.
_BY_KEY = """
    SELECT key, rowid, evidence,
        iif(image IN (SELECT image FROM items GROUP BY image HAVING min(key) != max(key)), NULL, image)
    FROM items ORDER BY key, rank, rowid"""
_KEPT = "SELECT item FROM items WHERE rowid NOT IN merged ORDER BY rowid"

TimedItem = tuple[str, Row]
"""When an item's page was fetched, and its row."""


class Evidence(NamedTuple):
    """What a row shows of which item it is."""

    key: object
    """Only rows with one key can be the same item."""
    address: str | None
    """The item's own page. Rows that differ in it are the same item only if they have the same image."""
    image: str | None
    values: frozenset[object]

    def covers(self, other: "Evidence") -> bool:
        """Whether the other row, which has the same key, is this item and adds no value to it."""
        is_same_item = self.address == other.address or (bool(self.image) and self.image == other.image)
        return is_same_item and self.values >= other.values


class AutoTable:
    """The rows of one export of automatic items."""

    def __init__(self, auto: Auto, page_fields: Sequence[str], *, merges: bool) -> None:
        """`page_fields` are the columns that describe an item's page, and not the item."""
        self._auto = auto
        self._page_fields = page_fields
        self._merges = merges
        self._columns: dict[str, None] = {}
        self.merged = 0
        """The number of rows that were left out, once all the others have been given."""

    def rows(self, items: Iterable[TimedItem]) -> Iterator[TimedItem]:
        """Takes the items page by page. They wait in a temporary database, and come out in their order."""
        with Scratch(_TABLES) as scratch:
            for _, of_page in itertools.groupby(items, lambda item: item[1]["url"]):
                scratch.db.executemany("INSERT INTO items VALUES (?, ?, ?, ?, ?)", self._stored(of_page))
            if self._merges:
                self._merge(scratch)
            blank = self._blank_row()
            for (item,) in scratch.db.execute(_KEPT):
                fetched_at, row = pickle.loads(item)
                yield fetched_at, blank | row

    def _stored(self, of_page: Iterable[TimedItem]) -> Iterator[tuple[object, ...]]:
        equal_rows: Counter[object] = Counter()
        for fetched_at, row in of_page:
            if len(self._columns) <= MAX_SHARED_COLUMNS:
                self._columns |= dict.fromkeys(row)
            evidence = self._evidence(row, equal_rows)
            key = hashlib.blake2b(json.dumps(evidence.key).encode(), digest_size=16).digest()
            stored = pickle.dumps(evidence), pickle.dumps((fetched_at, row))
            yield key, _rank(row, evidence), evidence.image, *stored

    def _evidence(self, row: Row, equal_rows: Counter[object]) -> Evidence:
        """`equal_rows` counts the earlier rows of the same page, by their values."""
        own = {name: value for name, value in row.items() if name not in self._page_fields}
        if self._auto is Auto.PRODUCT:
            return _product_evidence(own)
        if self._auto is Auto.LIST and isinstance(own.get("item_url"), str):
            return _list_evidence(own)
        # A row with no page of its own is repeated only by another view of the page that has it.
        cells = json.dumps(own | {"url": None}, sort_keys=True)
        equal_rows[cells] += 1
        return Evidence((_address(row["url"], _SAME_ROWS), cells, equal_rows[cells]), None, None, frozenset())

    def _merge(self, scratch: Scratch) -> None:
        for _, group in itertools.groupby(scratch.db.execute(_BY_KEY), itemgetter(0)):
            kept: list[Evidence] = []
            for _, rowid, stored, own_image in group:
                evidence = pickle.loads(stored)._replace(image=own_image)
                if any(each.covers(evidence) for each in kept):
                    scratch.db.execute("INSERT INTO merged VALUES (?)", (rowid,))
                    self.merged += 1
                elif len(kept) < MAX_COMPARED:
                    kept.append(evidence)

    def _blank_row(self) -> Row:
        """A row with every column of the lists, in order. Products have theirs, and tables their own."""
        if self._auto is not Auto.LIST or len(self._columns) > MAX_SHARED_COLUMNS:
            return {}
        leading = ["url", *("item_url" if name == "url" else name for name in LEADING_FIELDS)]
        names = [name for name in (*leading, *self._columns) if name not in self._page_fields]
        return dict.fromkeys(name for name in (*names, *self._page_fields) if name in self._columns)


def _product_evidence(row: Row) -> Evidence:
    """A product is known by its shop's identifier, or else by its canonical URL, or else by its page."""
    values = frozenset(_compared_fields(row))
    image = _image(row)
    if identifier := row.get("sku") or row.get("gtin"):
        key = (_core.domain_of(row["url"]), identifier)
        return Evidence((key, row.get("name"), row.get("price")), None, image, values)
    address = _address(_canonical(row) or row["url"], _SAME_ITEM)
    return Evidence((_without_categories(address), row.get("name"), row.get("price")), address, image, values)


def _list_evidence(row: Row) -> Evidence:
    """An item is known by its link. Layouts differ in their fields' names and in their thumbnails."""
    values = frozenset(value for name, value in _compared_fields(row) if name != "image")
    address = _address(row["item_url"], _SAME_ITEM)
    return Evidence(_without_categories(address), address, _image(row), values)


def _compared_fields(row: Row) -> Iterator[tuple[str, str]]:
    for name, value in row.items():
        if name not in _NOT_COMPARED and value is not None:
            yield name, json.dumps(value)


def _rank(row: Row, evidence: Evidence) -> str:
    """Orders the rows of one item: the fullest, then that of the canonical page, then of the shortest URL."""
    url = row["url"]
    fullness = len(evidence.values) + bool(evidence.image)
    return f"{10**6 - fullness:07} {_canonical(row) != url:d} {len(url):07} {url}"


def _image(row: Row) -> str | None:
    image = row.get("image")
    return image if isinstance(image, str) else None


def _canonical(row: Row) -> str | None:
    """A product's canonical URL, unless it is the home page, which some shops name on every page."""
    url = row.get("item_canonical" if "item_canonical" in row else "canonical")
    return url if isinstance(url, str) and urlsplit(url)[2:4] != ("/", "") else None


def _address(url: str, ignored: re.Pattern[str]) -> str:
    """A URL in its normal form, without the parameters that `ignored` matches."""
    url, _, fragment = url.partition("#")
    with contextlib.suppress(ValueError):
        url = _core.normalize(url)
    path, _, query = url.partition("?")
    kept = "&".join(pair for pair in query.split("&") if not ignored.fullmatch(pair))
    return f"{path}?{kept}#{fragment}"


def _without_categories(address: str) -> tuple[str, ...]:
    """An address without the folders that may be categories. A folder with a digit may name the item."""
    path, _, rest = address.partition("?")
    host, *segments = path.partition("://")[2].split("/")
    numbered = [folder for folder in segments[:-1] if any(map(str.isdigit, folder))]
    return host, *numbered, *segments[-1:], rest
