import csv
import json
import os
import subprocess
from pathlib import Path

import pyarrow.parquet
import pytest

from support.command import COMMAND, fastcrawl_in_process
from support.server import links, reply, tree

ITEMS = [
    {"a": 1, "b": "中文", "flag": True},
    {"b": '=HYPERLINK("x")', "a": 2.5, "url": "own"},
    {"c": {"d": [1]}, "b": " @SUM(1)", "mixed": 1},
    {"b": "-5", "mixed": "\x1b[2Jtwo\nlines", "=head": 10**30},
]


@pytest.fixture
def job(serve, crawl):
    server = serve({"/": reply(json.dumps(ITEMS), type="application/json")})
    crawl(server.url, extract=lambda page: page.json())
    return f"{server.url}/"


def read_csv(name):
    with open(name, encoding="utf-8-sig", newline="") as file:
        return [{name: value for name, value in row.items() if value} for row in csv.DictReader(file)]


def test_csv_has_each_value_under_its_heading_and_no_formula(job, exported):
    exported("--items", "-o", "items.CSV")
    assert Path("items.CSV").read_bytes().startswith(b'\xef\xbb\xbf"url"')
    assert read_csv("items.CSV") == [
        {"url": job, "a": "1", "b": "中文", "flag": "true"},
        {"url": job, "a": "2.5", "b": '\'=HYPERLINK("x")', "item_url": "own"},
        {"url": job, "b": "' @SUM(1)", "c.d": "[1]", "mixed": "1"},
        {"url": job, "b": "-5", "mixed": "\ufffd[2Jtwo\nlines", "'=head": str(10**30)},
    ]


def test_parquet_has_one_type_for_each_column(job, exported):
    exported("--items", "-o", "items.parquet")
    columns = pyarrow.parquet.read_table("items.parquet").to_pydict()
    assert (columns["a"], columns["flag"][0], columns["mixed"][2], columns["b"][1]) == (
        [1, 2.5, None, None],
        True,
        "1",
        ITEMS[1]["b"],
    )
    exported("--status", "404", "-o", "none.parquet")
    assert str(pyarrow.parquet.read_table("none.parquet").schema.field("status").type) == "int64"


def test_a_cell_that_is_too_long_for_excel_is_cut_with_a_warning(serve, crawl, exported):
    crawl(serve({"/": reply("<p>" + "😀" * 20_000, type="text/html;charset=utf-8")}).url)
    exported("--text", "-o", "a.csv")
    assert (read_csv("a.csv")[0]["text"], "1 cells were cut" in exported.errors) == (
        "😀" * 16_383 + "…",
        True,
    )


def test_extraction_again_keeps_the_order_and_needs_no_site(serve, crawl, exported):
    server = serve(tree(700))
    job = crawl(server.url, per_domain=8)
    server.close()
    rows = exported("--items", "--select", "name=title", "--select", "none=h6")
    assert [(row["url"], row["name"]) for row in rows] == [(each.url, each.title) for each in job.records()]
    assert exported.errors == "warning: --select none=h6 never matched.\n"
    for options in ("--text", "--format csv"):
        done = subprocess.run(
            f"{' '.join(COMMAND)} export {options} | head -1", shell=True, capture_output=True
        )
        assert (done.stdout.count(b"\n"), done.stderr) == (1, b"")


@pytest.mark.parametrize(
    ("code", "words"), [("1 / 0", "ZeroDivisionError"), ("__import__('os')._exit(1)", "a process died")]
)
def test_a_failed_export_leaves_the_old_file(job, exported, code, words):
    Path("e.py").write_text(f"def f(page): {code}")
    Path("out.csv").write_text("old")
    exported("--extract", "e.py:f", "-o", "out.csv", status=1)
    assert (words in exported.errors, Path("out.csv").read_text(), list(Path().glob(".fastcrawl*"))) == (
        True,
        "old",
        [],
    )


def test_statuses_and_refusals(serve, crawl, exported):
    crawl(serve({"/": links("/a", "/b"), "/b": reply(status=501)}).url)
    assert sorted(row["status"] for row in exported("--status", "404,5xx")) == [404, 501]
    for arguments, words in {
        "--status ok": "such as 404",
        "--links": "--check-links",
        "--links --text": "export them apart",
        "--items -o a.cdxj": "leave out --items",
        "--each li": "needs --select",
        "-o crawl/seen.log": "belongs to the job",
    }.items():
        exported(*arguments.split(), status=2)
        assert words in exported.errors


@pytest.mark.parametrize("output", ["x.zip", "x.WARC", "x.jsonl.zst", "x.arrow", "corpus/", "crawl"])
def test_a_format_that_cannot_be_written_is_refused_with_those_that_can(serve, crawl, output):
    crawl(serve({"/": reply("Text")}).url)
    message = fastcrawl_in_process("export", "-o", output, status=2).stderr
    assert all(ending in message for ending in (".jsonl", ".csv", ".parquet", ".cdxj"))
    assert os.listdir() == ["crawl"]


def test_large_integers_are_not_rounded(serve, crawl):
    large = 2**53 + 1
    items = [{"mixed": large, "gaps": large, "small": 1, "huge": 2**64}, {"mixed": 0.5, "small": 0.5}]
    job = crawl(serve({"/": reply("Text")}).url, extract=lambda page: items)
    fastcrawl_in_process("export", "--items", "-o", "items.parquet")
    assert pyarrow.parquet.read_table("items.parquet").drop_columns("url").to_pydict() == {
        "mixed": [str(large), "0.5"],
        "gaps": [large, None],
        "small": [1.0, 0.5],
        "huge": [str(2**64), None],
    }
    assert job.to_pandas(items=True)[["mixed", "gaps"]].iloc[0].tolist() == [large, large]
