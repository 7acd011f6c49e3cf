"""The `data` of a request keeps its types, and its stored form runs no code."""

import dataclasses
import enum
import json
import subprocess
import sys
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

import fastcrawl
from fastcrawl._inputs.handlers import Handlers
from fastcrawl._model.data import decode, encode
from support.server import reply


class Size(enum.StrEnum):
    SMALL = "s"


class Access(enum.Flag):
    READ = 1
    WRITE = 2


class Point(NamedTuple):
    x: int
    y: Decimal


@dataclasses.dataclass(frozen=True, slots=True)
class Price:
    amount: Decimal
    since: date


@dataclasses.dataclass
class Book:
    title: str
    prices: list[Price]
    api_key: bytes = b""

    def __post_init__(self):
        self.title += "!"


class Cleans:
    @dataclasses.dataclass
    class Up:
        def __del__(self):
            raise AssertionError("an instance was made")


VALUES = [
    0,
    "typed [1, null]",
    {"a": [1, 2.5, None, True]},
    Decimal("1.10"),
    date(2024, 2, 29),
    datetime(2024, 1, 2, 3, 4, 5, 6),
    datetime(2024, 1, 2, tzinfo=UTC),
    datetime(2024, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1),
    time(1, 2, 3),
    timedelta(days=-1, microseconds=1),
    uuid.UUID(int=5),
    float("-inf"),
    [b"", b"\xff\x00", "é".encode()],
    ((), (1, (2,)), set(), frozenset({(1, 2)})),
    {1: "a", None: "b", (1, date.min): "c", date.max: "d", Size.SMALL: "e"},
    Access.READ | Access.WRITE,
    Point(1, Decimal(2)),
    Book("Tides", [Price(Decimal("9.90"), date(2020, 1, 1))]),
]


@pytest.mark.parametrize("value", VALUES, ids=lambda value: type(value).__name__)
def test_a_value_comes_back_as_it_was(value):
    assert repr(fastcrawl.Request("/", data=value).data) == repr(value)


def test_plain_json_is_stored_and_read_as_earlier_releases_did():
    value = {"typed": ["date"], "sizes": [1, {"a": None}]}
    assert encode(value)[0] == json.dumps(value) and decode(json.dumps(value)) == value
    assert encode({"b", "c", "a"})[0] == 'typed [["a", "b", "c"], ["set", [null, null, null]]]'


@pytest.mark.parametrize(
    ("value", "words"), [(object(), "data cannot hold a object"), ({1: 1, "1": 2}, "two keys")]
)
def test_what_cannot_be_kept_is_refused(value, words):
    with pytest.raises((TypeError, ValueError), match=words):
        fastcrawl.Request("/", data=value)


@pytest.mark.parametrize(
    "name",
    [
        "planted:Thing",
        "subprocess:Popen",
        "os:system",
        "fastcrawl._inputs.extractor:Extractor",
        f"{__name__}:Cleans.Up",
    ],
)
def test_stored_data_imports_nothing_and_builds_no_other_class(name, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("planted.py").write_text("raise AssertionError('it was imported')")
    with pytest.raises(LookupError, match="which your code does not define"):
        decode(
            f'typed [{{}}, ["class", "{name}", null]]',
            Handlers([test_a_value_comes_back_as_it_was]).find_class,
        )


def test_data_reaches_handlers_and_errbacks_after_a_resume_and_in_an_export(serve, crawl):
    def show(page):
        return repr(page.data)

    def start(page):
        page.follow("/a", data=VALUES, handler=show)
        page.follow("/gone", data=VALUES, errback=show)

    server = serve({"/": reply("home"), "/a": reply("a")})
    crawl(server.url, extract=start, max_pages=1)
    job = crawl(extract=start, max_pages=None)
    for records in (job.records(), job.records(extract=start)):
        assert [record.data for record in records] == [None, repr(VALUES), repr(VALUES)]


def test_a_class_that_could_not_be_found_again_is_refused_at_once(serve, crawl):
    def start(page):
        page.follow("/a", data=dataclasses.make_dataclass("Inner", ["a"])(1))

    with pytest.raises(fastcrawl.CrawlError, match="the class Inner in data cannot be saved by name"):
        crawl(serve({"/": reply("home")}).url, extract=start)


def test_the_classes_of_a_script_reach_the_engine(serve):
    Path("script.py").write_text("""
import dataclasses, sys
import fastcrawl

@dataclasses.dataclass
class Shelf:
    number: int

def show(page):
    return repr(page.data)

job = fastcrawl.crawl(fastcrawl.Request(sys.argv[1], handler=show, data=Shelf(3)))
print(next(job.records()).data)
""")
    command = [sys.executable, "script.py", serve({"/": reply("home")}).url]
    assert subprocess.check_output(command, text=True) == "Shelf(number=3)\n"


def test_a_secret_in_typed_data_arrives_and_is_in_no_file(serve, crawl):
    secret = b"k7Qp2vXw9LmZr4Ty8BnC1dFg"

    def check(page):
        return page.data.api_key == secret

    seed = fastcrawl.Request(serve({"/": reply("home")}).url, handler=check, data=Book("a", [], secret))
    assert [record.data for record in crawl(seed).records()] == [True]
    assert not any(secret in path.read_bytes() for path in Path("crawl").rglob("*") if path.is_file())
