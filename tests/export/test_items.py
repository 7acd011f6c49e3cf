"""Items that need no clean-up: lists, HTML, one row for each key, types, and `Job.export`."""

import dataclasses
import json
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow.parquet
import pydantic
import pytest

import fastcrawl
from fastcrawl._export.options import ExportKeywords
from support import reference
from support.server import links, reply

PAGE = "<div><b>Tea</b><a href=/a>A</a><a>B</a></div><div><b>Cake &amp; <i>jam</i></b></div><div></div>"


def rows_of(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_lists_and_html(serve, crawl, capsys):
    server = serve({"/": reply(PAGE)})
    select = {"name": "b@html", "texts[]": "a", "links[]": "a@href", "none[]": "table"}
    [record] = crawl(server.url, each="div", select=select, follow=False).records()
    assert record.data == [
        {"name": "<b>Tea</b>", "texts": ["A", "B"], "links": [f"{server.url}/a"], "none": []},
        {"name": "<b>Cake &amp; <i>jam</i></b>", "texts": [], "links": [], "none": []},
    ]
    assert "name: 2, texts: 1, links: 1, none: 0" in capsys.readouterr().err


def test_item_key_keeps_the_item_of_the_page_that_was_fetched_last(serve, crawl, exported):
    def listing(*items):
        return reply(json.dumps(items), type="application/json")

    server = serve({"/": links("/a", "/b"), "/a": listing({"id": 1, "v": "a"}, {"id": 2}), "/b": listing()})
    server.routes["/b"] = listing({"id": 1, "v": "b"}, {"id": "1"}, {"v": "no id"})
    options = {"extract": lambda page: page.json(), "extract_on": "/[ab]$"}
    crawl(server.url, per_domain=1, **options)
    rows = exported("--items", "--item-key", "id")
    assert [(row.get("id"), row.get("v")) for row in rows] == [
        (1, "b"),
        (2, None),
        ("1", None),
        (None, "no id"),
    ]
    assert "1 items have no id" in exported.errors
    server.routes |= {"/a": listing({"id": 1, "v": "newer"}), "/b": reply(status=501)}
    fastcrawl.recrawl(all=True, **options)
    assert exported("--items", "--item-key", "id")[0]["v"] == "newer"
    exported("--item-key", "id", status=2)


@dataclasses.dataclass
class Offer:
    price: float
    sizes: list


class Product(pydantic.BaseModel):
    name: str
    in_stock: bool
    added: date
    seen: datetime
    local: datetime
    days: list[date]
    offer: Offer
    other: object


def test_models_are_items_and_parquet_has_their_types(serve, crawl):
    day, moment = date(2024, 2, 29), datetime.fromisoformat("2024-02-29T10:00:00.5+02:00")
    shared = {"name": "Tea", "in_stock": True, "added": day, "seen": moment, "local": datetime(2024, 1, 1, 8)}
    products = [
        Product(**shared, days=[day], offer=Offer(2, [1, 2.5]), other="2024-02-30"),
        Product(**shared, days=[], offer=Offer(2.5, [None]), other=[{"a": 1}]),
    ]
    items = [product.model_dump() for product in products]
    job = crawl(serve({"/": reply("x")}).url, extract=lambda page: items)
    assert job.export(Path("a.parquet"), items=True) == 2
    assert job.export("b.parquet", items=True, extract=lambda page: products) == 2
    table = pyarrow.parquet.read_table("a.parquet")
    assert table == pyarrow.parquet.read_table("b.parquet")
    first, second = table.drop_columns("url").to_pylist()
    assert first == shared | {
        "days": [day],
        "offer.price": 2.0,
        "offer.sizes": [1.0, 2.5],
        "other": "2024-02-30",
    }
    assert (first["seen"].utcoffset(), second["days"], second["other"]) == (
        UTC.utcoffset(None),
        [],
        '[{"a": 1}]',
    )


def test_job_export_takes_every_option_of_the_command(serve, crawl, exported):
    flags = {action.dest for action in reference.parser_of("export")._actions} - {"help", "jobs", "output"}
    # -O is -o with the format `scrapy`, and in Python a switch can also be given as False.
    assert flags - {"feed"} | {"link_targets"} == set(ExportKeywords.__annotations__)
    job = crawl(serve({"/": reply(f"<html lang=en>{PAGE}")}).url)
    assert job.export("a.jsonl", text=True, status=[200, "3xx"], drop="a", lang="en", select={"n": "b"}) == 1
    assert rows_of("a.jsonl") == exported(
        "--text", "--status=200,3xx", "--drop=a", "--lang=en", "--select=n=b"
    )
    assert (job.export("out/", markdown=True), job.export("b", status=404, format="csv")) == (1, 1)
    for options, cause in [
        ({"itmes": True}, "did you mean items"),
        ({"format": "xls"}, "one of"),
        ({"status": 0}, "404"),
    ]:
        with pytest.raises(fastcrawl.UsageError, match=cause):
            job.export("c", **options)
