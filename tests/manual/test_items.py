"""The examples of docs/items.md, run in order, with the demo's shop standing in for shop.example."""

import csv
import re
import shlex
from pathlib import Path

import pyarrow.parquet

from fastcrawl._demo.server import serving
from fastcrawl._demo.shop import BOOKS
from support.command import fastcrawl_in_process
from support.shared import ROOT


def columns_of(path, *names):
    rows = csv.DictReader(Path(path).read_text("utf-8-sig").splitlines())
    return sorted(tuple(row[name] for name in names) for row in rows)


def test_the_examples(capsys):
    with serving() as url:
        text = (ROOT / "docs" / "items.md").read_text().replace("https://shop.example/", url)
        for command in re.findall(r"^\$ fastcrawl (.*)", text, re.MULTILINE):
            hurry = ["--rate", "inf"] if command.startswith("run") else []
            limit = ["--max-pages", "25"] if command.endswith("--job shop") else []
            fastcrawl_in_process(*shlex.split(command), *hurry, *limit)
        exec(re.findall(r"```python\n(.*?)```", text, re.DOTALL)[0])

    books = sorted((book.title, f"{book.cents / 100:.2f}", book.category) for book in BOOKS)
    poetry = [(title, price) for title, price, category in books if category == "Poetry"]
    assert set(books) > set(columns_of("books.csv", "name", "price", "category")) > set()
    assert columns_of("poetry.csv", "title", "price") == poetry
    assert pyarrow.parquet.read_table("details.parquet").num_rows == len(poetry)
    assert capsys.readouterr().out.endswith(
        f"{BOOKS[6].title} {BOOKS[6].cents / 100:.2f}\n{url}category/poetry/?page=2\n"
    )
