"""Which rows of --auto are taken for one item."""

import itertools

import pytest

from fastcrawl._export.merging import AutoTable
from fastcrawl._model.items import Auto

SHOP = "https://shop.example"
MUG = {"name": "Mug", "price": "4.00"}
PICTURED = MUG | {"image": f"{SHOP}/mug.jpg"}


def page(path, fields, **more):
    return {"url": path if "://" in path else SHOP + path} | fields | more


def tile(path, link, **more):
    return page(path, {"title": "Mug", "item_url": SHOP + link}, **more)


def exported(auto, rows):
    return [row for _, row in AutoTable(auto, (), merges=True).rows(("", row) for row in rows)]


@pytest.mark.parametrize(
    ("auto", "rows"),
    [
        (Auto.PRODUCT, [page("/mug", MUG), page("/mug?variant=2", MUG), page("/mug/?sort=new&ref=a", MUG)]),
        (Auto.PRODUCT, [page("/1", MUG, sku="M1", rating=4.0), page("/cups/7", MUG, sku="M1", rating=None)]),
        (
            Auto.PRODUCT,
            [page("/mugs/7", MUG, canonical=f"{SHOP}/mugs/7"), page("/7", MUG, canonical=f"{SHOP}/mugs/7")],
        ),
        (Auto.PRODUCT, [page("/cups/mug", PICTURED), page("/gifts/small/mug", PICTURED)]),
        (Auto.LIST, [tile("/cups", "/mug", price="4", stock="2"), tile("/", "/mug?utm_source=a", text="4")]),
        (Auto.LIST, [tile("/a", "/a/mug", image="m.jpg"), tile("/b", "/b/mug", image="m.jpg")]),
        (Auto.TABLE, [page("/t", MUG), page("/t?page=1", MUG), page("/t?order=asc", MUG)]),
    ],
)
def test_the_same_row_stays_in_any_order(auto, rows):
    for order in itertools.permutations(rows):
        [row] = exported(auto, order)
        assert row.items() >= rows[0].items()


@pytest.mark.parametrize(
    ("auto", "rows"),
    [
        (Auto.PRODUCT, [page("/p?id=1", PICTURED), page("/p?id=2", PICTURED)]),
        (Auto.PRODUCT, [page("/12/mug", PICTURED), page("/13/mug", PICTURED)]),
        (Auto.PRODUCT, [page("/acme/mug", MUG), page("/zeta/mug", MUG)]),
        (Auto.PRODUCT, [page("/acme/mug", PICTURED), page("/zeta/mug", PICTURED), page("/cup", PICTURED)]),
        (Auto.PRODUCT, [page("/mug?variant=1", MUG, sku="M1"), page("/mug?variant=2", MUG, sku="M2")]),
        (Auto.PRODUCT, [page("/mug?variant=1", MUG), page("/mug?variant=2", MUG, price="5.00")]),
        (Auto.PRODUCT, [page("/mug?variant=1", PICTURED), page("/mug?variant=2", MUG, image="red.jpg")]),
        (Auto.PRODUCT, [page("/mug", MUG, sku="M1"), page("https://other.example/mug", MUG, sku="M1")]),
        (Auto.PRODUCT, [page("/1", MUG, canonical=f"{SHOP}/"), page("/2", MUG, canonical=f"{SHOP}/")]),
        (Auto.LIST, [tile("/", "/1"), tile("/", "/2"), tile("/", "/1#second")]),
        (Auto.LIST, [tile("/reviews", "/mug", text="Good"), tile("/reviews?page=2", "/mug", text="Bad")]),
        (Auto.TABLE, [page("/t?order=1001", MUG), page("/t?order=1002", MUG), page("/t?dir=cups", MUG)]),
        (Auto.LIST, [page("/", {"title": "Mug"}), page("/", {"title": "Mug"})]),
        (Auto.TABLE, [page("/t", MUG), page("/t", MUG), page("/t?page=2", MUG), page("/u", MUG)]),
    ],
)
def test_rows_that_may_be_different_items_all_stay(auto, rows):
    assert exported(auto, rows) == rows


def test_the_items_of_lists_get_the_same_columns():
    rows = exported(Auto.LIST, [tile("/", "/1", stock="2"), tile("/", "/2", price="4")])
    assert [list(row) for row in rows] == [["url", "title", "item_url", "price", "stock"]] * 2
