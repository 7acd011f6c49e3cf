"""--auto in `run`, `export` and `get`."""

import csv
import json
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet
import pytest

import fastcrawl
from fastcrawl._items.products import reading
from support.changes import path_of, rows_of
from support.command import fastcrawl_in_process
from support.server import reply
from support.shop import Shop, name_of

ELSEWHERE = "^https?://(?!127)"


def csv_rows(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.mark.parametrize(
    ("start", "name", "options"),
    [("/", "name", {"auto": "product"}), ("/catalogue/", "title", {"auto": "list", "paginate": True})],
)
def test_every_product_of_oscar_once(crawl, oscar, start, name, options):
    crawl(oscar.url + start, exclude=[ELSEWHERE, "/accounts/", "/reviews/"], **options)
    fastcrawl_in_process("export", "--items", "-o", "shop.csv")
    assert sorted((row[name], row["price"]) for row in csv_rows("shop.csv")) == sorted(oscar.prices().items())


def test_an_export_finds_the_items_of_any_job(serve, crawl):
    shop = Shop()
    job = crawl(f"{serve(shop).url}/list")

    done = fastcrawl_in_process("export", "--auto", "list", "-o", "list.csv")
    rows = csv_rows("list.csv")
    assert list(rows[0])[:4] == ["url", "title", "item_url", "price"]
    assert sorted((row["title"], row["price"]) for row in rows) == shop.rows()
    assert f"Merged {len(rows_of(job, auto='list', no_merge=True)) - 10} rows" in done.stderr

    job.export("shop.parquet", auto="product", item_key="name", select={"heading": "h2", "name": "h5"})
    table = pyarrow.parquet.read_table("shop.parquet").to_pydict()
    assert sorted(zip(table["name"], table["price"], strict=True)) == [(n, float(p)) for n, p in shop.rows()]
    assert set(table["heading"]) == {"Related"}
    assert job.to_pandas(auto="product")["price"].max() == 20.5
    assert sum(bool(record.data) for record in job.records(auto="product", extract_on="/item/1")) == 2

    assert "--auto found no table" in fastcrawl_in_process("export", "--auto", "table").stderr


@pytest.mark.parametrize("auto", ["product", "list"])
def test_an_earlier_export_with_its_changes_equals_a_new_one(serve, crawl, auto):
    shop = Shop(7)
    url = serve(shop).url
    variants = [f"{url}/item/{number}?variant=1" for number in (2, 5)]
    job = crawl(f"{url}/list", *variants, auto=auto, exclude="/reviews/")
    rows = rows_of(job, items=True)
    assert len(rows) == 7
    shop.prices[5] = "99.00"
    shop.routes = dict.fromkeys(["/item/2", "/list"], reply(status=404))
    fastcrawl.recrawl(all=True)
    changes = rows_of(job, items=True, changes=True)
    replaced = {row["url"] for row in changes}
    rows = [row for row in rows if row["url"] not in replaced]
    rows += [row for row in changes if row.pop("change") != "gone"]
    assert sorted(map(json.dumps, rows)) == sorted(map(json.dumps, rows_of(job, items=True)))
    assert len(rows) == 7


def test_a_failure_of_a_finder_costs_only_its_page(serve, crawl, monkeypatch):
    read_product = reading.read_product
    monkeypatch.setattr(
        reading, "read_product", lambda body: 1 / 0 if body.url.endswith("/item/2") else read_product(body)
    )
    job = crawl(f"{serve(Shop(3)).url}/list", auto="product")
    [failed] = (record for record in job.records() if record.extract_error)
    assert (path_of(failed.url), failed.error) == ("/item/2", None)
    assert [problem["kind"] for problem in job.status().problems] == ["extractor_errors"]
    done = fastcrawl_in_process("export", "--auto", "product")
    assert len(done.stdout.splitlines()) == 2
    assert "ZeroDivisionError" in done.stderr


def test_reading_stored_items_needs_no_parser(serve, crawl):
    crawl(f"{serve(Shop(3)).url}/list", auto="list", paginate=True, max_depth=0)
    code = """
import sys
from fastcrawl.cli.main import main
assert main(["export", "--items"]) == main(["status"]) == 0
assert not {"selectolax", "requests", "fastcrawl._items"} & set(sys.modules)
"""
    assert name_of(3) in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_run_that_finds_nothing_says_so(serve):
    url = f"{serve(Shop()).url}/about"
    assert (
        "1 page on which --auto found no item" in fastcrawl_in_process("run", url, "--auto", "table").stderr
    )
    assert "found no product on" in fastcrawl_in_process("get", url, "--auto", "product", status=1).stderr


def test_one_page(serve):
    url = serve(Shop()).url
    printed = fastcrawl_in_process("get", f"{url}/item/1", "--auto", "product", "--select", "more=h2").stdout
    assert json.loads(printed).items() >= {"name": name_of(1), "price": "11.50", "more": "Related"}.items()
    product = fastcrawl.fetch(f"{url}/item/1").product
    assert isinstance(product, fastcrawl.Product)
    assert product.price == Decimal("11.50")
    assert fastcrawl.FetchedPage.from_html("{}", headers={"Content-Type": "application/json"}).product is None


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"auto": "products"}, "must be product, list or table"),
        ({"auto": "list", "each": "li", "select": "a=a"}, "--auto and --each"),
        ({"auto": "list", "extract": len}, "--auto and --extract"),
    ],
)
def test_mistakes(crawl, options, complaint):
    with pytest.raises(fastcrawl.UsageError, match=complaint):
        crawl("http://127.0.0.1:9/", **options)
