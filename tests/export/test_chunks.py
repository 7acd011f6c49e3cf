"""`export --chunks`, and the same content from `export`, from `Job` and from `show`."""

import csv
import json
from pathlib import Path

import pyarrow.parquet
import pytest

import fastcrawl
from fastcrawl.cli.main import main
from support.changes import rows_of
from support.content import prose
from support.server import reply

APPEAL = prose("appeal")


def page(number, green="It is mild.", more="<h2 id=black>Black</h2><p>It is strong.</p>"):
    return reply(
        f"<html lang=en><title>Tea {number}</title><main><h1>Tea {number}</h1>"
        f"<p>{prose(number)} <a href=/0>First</a><h2 id=green>Green</h2><p>{green} {prose(number + 50)}</p>"
        f"{more.replace('.</p>', f' {number}.</p>')}"
        f"<div>{APPEAL}</div></main>"
    )


@pytest.fixture
def site(serve, crawl):
    """Six pages with a template, a 404, and their job."""
    pages = {f"/{number}": page(number) for number in range(6)}
    server = serve(lambda hit: pages.get(hit.target) or reply(status=404))
    return pages, server.url, crawl(*(f"{server.url}/{number}" for number in range(7)), follow=False)


def test_every_format_has_the_same_chunks(site, capsys):
    _, url, job = site
    for name in ("c.jsonl", "c.csv", "c.parquet"):
        assert main(["export", str(job.path), "--chunks", "--chunk-size", "500", "-o", name]) == 0
    assert "Wrote 18 chunks to c.csv" in capsys.readouterr().err
    rows = [json.loads(line) for line in Path("c.jsonl").read_text().splitlines()]
    assert list(rows[0]) == ["id", "url", "title", "headings", "markdown", "hash", "usage"]
    assert [row["headings"] for row in rows if row["url"] == f"{url}/2#green"] == [["Tea 2", "Green"]]
    assert pyarrow.parquet.read_table("c.parquet").to_pylist() == rows
    with Path("c.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = list(csv.DictReader(file))
    for written, row in zip(cells, rows, strict=True):
        usage = {f"usage_{purpose}": "" for purpose in row.pop("usage")}
        assert written | {"headings": json.loads(written["headings"])} == row | usage


def test_python_and_show_give_what_export_gives(site, capsys):
    _, url, job = site
    shapes = [{}, {"no_link_targets": True, "metadata": True}, {"main": "main", "drop": "h1", "lang": "en"}]
    for options in [*shapes, {"indexable": True, "structured": True, "unique": True, "status": 200}]:
        records, chunks = (
            rows_of(job, text=True, markdown=True, **options),
            rows_of(job, chunks=True, **options),
        )
        assert [each.as_dict() for each in job.records(text=True, markdown=True, **options)] == records
        assert [each.as_dict() for each in job.chunks(**options)] == chunks
        assert job.to_pandas(chunks=True, **options).markdown.tolist() == [row["markdown"] for row in chunks]
        frame = job.to_pandas(text=True, markdown=True, **options)
        columns = [name for name in frame.columns if not name.startswith("usage_")]
        assert columns == [name for name in records[0] if name != "usage"]
        assert frame.markdown.dropna().tolist() == [row["markdown"] for row in records if row["markdown"]]

    (record,) = (each for each in job.records(text=True, markdown=True) if each.url == f"{url}/3")
    assert APPEAL not in record.markdown
    content = job.show(record.url).content
    assert (content.text, content.markdown) == (record.text, record.markdown)
    capsys.readouterr()
    assert main(["show", str(job.path), record.url, "--markdown"]) == 0
    assert capsys.readouterr().out == f"{record.markdown}\n"
    assert "\n\n".join(each.markdown for each in job.chunks() if each.title == "Tea 3") == record.markdown
    assert "[First](" in record.markdown
    assert not any("](" in each.markdown for each in job.chunks(link_targets=False))


def test_changes_name_only_the_chunks_that_differ(site):
    pages, url, job = site
    ids = {chunk.url: chunk.id for chunk in job.chunks()}
    pages["/1"] = page(1, green="It is grassy.")
    pages["/2"] = page(2, more="<h2 id=white>White</h2><p>It is rare.</p>")
    del pages["/3"]
    fastcrawl.recrawl(all=True)
    changes = list(job.chunks(changes=True))
    assert {chunk.url.removeprefix(url): chunk.change for chunk in changes} == {
        "/1#green": "changed",
        "/2#white": "new",
        **dict.fromkeys(["/2#black", "/3", "/3#green", "/3#black"], "gone"),
    }
    assert all(chunk.id == ids[chunk.url] for chunk in changes if chunk.change != "new")
    assert [chunk.as_dict() for chunk in changes] == rows_of(job, chunks=True, since="1h")


def test_changes_replace_a_page_whose_earlier_version_is_lost(site):
    pages, url, job = site
    earlier_segments = list((job.path / "warc").iterdir())
    for number in range(6):
        pages[f"/{number}"] = page(number, green="It is grassy.")
    fastcrawl.recrawl(all=True)
    for segment in earlier_segments:
        segment.unlink()
    gone, *new = (chunk for chunk in job.chunks(changes=True) if chunk.url.startswith(f"{url}/1"))
    assert (gone.id, gone.url, gone.change) == (None, f"{url}/1", "gone")
    assert [chunk.change for chunk in new] == ["new"] * 3


def test_show_follows_a_template_that_has_changed(site):
    pages, url, job = site
    assert APPEAL not in job.show(f"{url}/0").content.text
    for number in range(1, 6):
        del pages[f"/{number}"]
    fastcrawl.recrawl(all=True)
    assert APPEAL in job.show(f"{url}/0").content.text


def test_options_that_cannot_be_used(site):
    *_, job = site
    for output, options, message in [
        ("c.jsonl", {"chunk_size": 500}, "--chunk-size needs --chunks"),
        ("c.jsonl", {"chunks": True, "chunk_size": 0}, "at least 100, not 0"),
        ("c.jsonl", {"chunks": True, "chunk_size": "big"}, "at least 100, not 'big'"),
        ("c.jsonl", {"chunks": True, "items": True}, "no place for --items"),
        ("c.jsonl", {"text": True, "no_link_targets": True}, "add --markdown or --chunks"),
        ("c/", {"chunks": True, "markdown": True}, "chunks go to one file"),
        ("c.wacz", {"chunks": True}, "leave out --chunks"),
    ]:
        with pytest.raises(fastcrawl.UsageError, match=message):
            job.export(output, **options)
    with pytest.raises(fastcrawl.UsageError, match="records has no option 'markdwon'; did you mean markdown"):
        job.records(markdwon=True)
    with pytest.raises(fastcrawl.UsageError, match="records has no option 'chunks'"):
        job.records(chunks=True)
