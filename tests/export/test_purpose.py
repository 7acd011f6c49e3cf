"""`export --purpose`, and the column `usage`."""

import contextlib
import csv
import gzip
import io
import json
import os
import shutil
import sqlite3
import time
import zipfile
from pathlib import Path

import pyarrow.parquet
import pytest
from warcio.archiveiterator import ArchiveIterator

import fastcrawl
from fastcrawl._archive.archive import Archive
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._model.signals import UNREAD
from fastcrawl._scheduler.site import SiteRobots
from support.changes import files_in, path_of, rows_of
from support.command import fastcrawl_in_process as run
from support.content import prose
from support.opt_outs import article, text
from support.server import in_turn, reply

NO_TRAINING = {"content_signal": "search=yes, ai-train=no"}
SPIDER = """import scrapy

class Site(scrapy.Spider):
    name = "site"
    start_urls = ["{}/"]

    def parse(self, response):
        yield {{"name": response.css("h1::text").get()}}
        yield from response.follow_all(css="a")
"""


def home(*paths):
    return article(0, "Home", tail="".join(f'<a href="{path}">More</a>' for path in paths))


def paths_of(job, **options):
    return sorted(path_of(record.url) for record in job.records(**options))


def warc_records(wacz):
    with zipfile.ZipFile(wacz) as package:
        data = b"".join(package.read(name) for name in package.namelist() if name.startswith("archive/"))
    return [
        (each.rec_type, each.rec_headers, each.raw_stream.read())
        for each in ArchiveIterator(io.BytesIO(data))
    ]


def all_bytes_of(output):
    if output.endswith("/"):
        return b"".join(name.encode() + data for name, data in files_in(output).items())
    if output.endswith(".wacz"):
        with zipfile.ZipFile(output) as package:
            members = {name: package.read(name) for name in package.namelist()}
        return b"".join(gzip.decompress(data) if ".gz" in name else data for name, data in members.items())
    if output.endswith(".parquet"):
        return str(pyarrow.parquet.read_table(output).to_pylist()).encode()
    return Path(output).read_bytes()


@pytest.fixture
def job(serve, crawl):
    refused = article(1, "REFUSED", tail='<a href="/">REFUSED</a>', **NO_TRAINING)
    server = serve({"/": home("/no", "/open"), "/no": refused, "/open": article(2, "Open")})
    return crawl(server.url, check_links=True)


def test_every_export_leaves_out_a_refused_page_and_says_so(job):
    site = next(job.records()).url
    for output, sign, *arguments in (
        ("a.jsonl", "REFUSED"),
        ("a.csv", "REFUSED", "--text"),
        ("a.parquet", "REFUSED", "--markdown", "--indexable"),
        ("chunks.jsonl", "REFUSED", "--chunks"),
        ("items.csv", "REFUSED", "--items", "--select", "name=h1"),
        ("links.csv", "REFUSED", "--links"),
        ("markdown/", "REFUSED", "--markdown"),
        ("files/", "REFUSED", "--format", "files"),
        ("mirror/", "REFUSED", "--format", "mirror"),
        ("a.wacz", "REFUSED"),
        ("llms.txt", "REFUSED"),
        ("a.cdxj", f"{site}no"),
        ("sitemap.xml", f"{site}no", "--format", "sitemap"),
    ):
        run("export", job.path, "-o", output, *arguments, "--purpose", "search")
        assert sign.encode() in all_bytes_of(output), output
        errors = run("export", job.path, "-o", output, *arguments, "--purpose", "ai-train").stderr
        written = all_bytes_of(output)
        assert sign.encode() not in written and b"open" in written, output
        assert "Left out 1 page that refuses ai-train" in errors and "tdmrep.json was never" in errors, output
    assert f'href="{site}no"' in next(Path("mirror").glob("*/index.html")).read_text()


def test_python_takes_a_purpose_too(job, capsys):
    assert paths_of(job, purpose="ai-train") == ["/", "/open"]
    assert "Left out 1 page that refuses ai-train" in capsys.readouterr().err
    assert {chunk.title for chunk in job.chunks(purpose="ai-train")} == {"Home", "Open"}
    assert len(job.to_pandas(purpose="ai-train")) == job.export("a.jsonl", purpose="ai-train") == 2
    with pytest.raises(fastcrawl.UsageError, match="must be search, ai-input, ai-train or none, not 'ai'"):
        job.records(purpose="ai")


def test_a_spider_is_not_given_a_refused_page(job, capsys):
    Path("spider.py").write_text(SPIDER.format(next(job.records()).url.rstrip("/")))
    rows = rows_of(job, items=True, spider="spider.py", purpose="ai-train")
    assert {row["name"] for row in rows} == {"Home", "Open"}
    assert "not given the pages that refuse ai-train (1)" in capsys.readouterr().err


def test_an_export_of_text_says_how_many_of_its_pages_refuse(job):
    for arguments in (["--text"], ["--chunks", "--chunk-size", "200"], ["--format", "llms"]):
        errors = run("export", job.path, *arguments).stderr
        assert (
            "1 of these pages refuses some purpose (ai-train 1)" in errors and "--purpose ai-train" in errors
        )
    for arguments in ([], ["--text", "--status", "404"], ["--text", "--purpose", "none"]):
        assert run("export", job.path, *arguments).stderr == ""


def test_usage_is_a_column_to_filter_on(job):
    refusal = {"search": True, "ai_input": None, "ai_train": False}
    job.export("a.parquet")
    usages = {
        path_of(row["url"]): row["usage"] for row in pyarrow.parquet.read_table("a.parquet").to_pylist()
    }
    assert usages == {path_of(record.url): record.usage for record in job.records()}
    assert usages["/no"].items() > refusal.items() and usages["/no"]["signals"][0]["source"] == "header"
    job.export("chunks.parquet", chunks=True)
    assert refusal in pyarrow.parquet.read_table("chunks.parquet")["usage"].to_pylist()
    for options in ({}, {"chunks": True}, {"items": True, "select": "name=h1", "metadata": True}):
        job.export("a.csv", **options)
        rows = csv.DictReader(io.StringIO(Path("a.csv").read_text("utf-8-sig")))
        assert sorted(row["usage_ai_train"] for row in rows) == ["", "", "false"]
        frame = job.to_pandas(**options)
        assert sorted(map(path_of, frame[frame.usage_ai_train.ne(False)].url)) == ["/", "/open"]
    assert list(rows_of(job, items=True, select="usage=h1")[0]) == ["url", "usage"]
    job.export("markdown/", markdown=True)
    with_usage = [data for data in files_in("markdown").values() if b"usage:" in data]
    assert len(with_usage) == 1 and f"\nusage: {json.dumps(refusal)}\n".encode() in with_usage[0]


def test_one_allowed_copy_stands_in_for_a_refused_original(serve, crawl):
    same, other = (f"<h1>Same</h1><p>{prose(seed, 200)}" for seed in (1, 2))
    routes = {"/a": reply(same, **NO_TRAINING), "/x": reply(other), "/y": reply(other, **NO_TRAINING)}
    server = serve(routes | {"/b": reply(same), "/c": reply(same)})
    crawl(f"{server.url}/a", f"{server.url}/x")
    job = crawl(*(server.url + path for path in ("/c", "/b", "/y")))
    assert paths_of(job, unique=True) == ["/a", "/x"]
    for option in ("unique", "indexable"):
        assert paths_of(job, purpose="ai-train", **{option: True}) == ["/b", "/x"]
    originals = {path_of(each.url): each.duplicate_of for each in job.records(purpose="ai-train")}
    assert originals == {"/x": None, "/b": None, "/c": f"{server.url}/b"}

    job.export("a.wacz", purpose="ai-train")
    records = {
        path_of(fields["WARC-Target-URI"]): (kind, fields["WARC-Refers-To-Target-URI"], body)
        for kind, fields, body in warc_records("a.wacz")
        if kind in ("response", "revisit")
    }
    assert records.keys() == {"/robots.txt", "/b", "/c", "/x"}
    holder, revisit = sorted(["/b", "/c"], key=lambda path: records[path][0])
    assert records[holder] == ("response", None, same.encode())
    assert records[revisit] == ("revisit", server.url + holder, b"")
    with zipfile.ZipFile("a.wacz") as package:
        for line in package.read("indexes/index.cdx").splitlines():
            entry = json.loads(line.split(b" ", 2)[2])
            member = package.read(f"archive/{entry['filename']}")[int(entry["offset"]) :][
                : int(entry["length"])
            ]
            assert f"WARC-Target-URI: {entry['url']}\r\n".encode() in gzip.decompress(member)
    errors = run("export", job.path, "-o", "a.cdxj", "--purpose", "ai-train").stderr
    assert "2 entries are revisits of a refused response" in errors


def test_a_wacz_has_no_version_of_a_page_that_refuses_now_or_did_then(serve, crawl):
    routes = {
        "/": home("/was", "/is"),
        "/was": in_turn(article(1, "REFUSED", '<meta name="robots" content="noai">'), article(2, "Open")),
        "/is": in_turn(article(3, "REFUSED"), article(4, "REFUSED", **NO_TRAINING)),
    }
    job = crawl(serve(routes).url)
    run("recrawl", job.path, "--all")
    assert job.export("a.wacz", purpose="ai-train") == 2
    assert b"REFUSED" not in all_bytes_of("a.wacz") and b"<h1>Open" in all_bytes_of("a.wacz")


def applied(rows, changes, key):
    """An earlier export with the changes applied, by the field that names a row."""
    result = {row[key]: row for row in rows}
    for row in changes:
        if row.pop("change") != "gone":
            result[row[key]] = row
        elif row[key]:
            result.pop(row[key], None)
        else:
            result = {name: each for name, each in result.items() if each["url"] != row["url"]}
    return result


@pytest.mark.parametrize("signal", ["robots.txt", "tdmrep.json"])
def test_the_changes_hold_when_only_a_sites_signal_has_changed(serve, crawl, monkeypatch, signal):
    def unchanged(seed, mark):
        page = article(seed, mark, etag='"1"')
        return lambda hit: reply(status=304) if "if-none-match" in map(str.lower, hit.headers) else page

    rule = "User-agent: *\nContent-Usage: {} train-ai=n\n"
    routes = {"/": home("/a", "/b"), "/a": unchanged(1, "Apples"), "/b": unchanged(2, "REFUSED")}
    routes["/robots.txt"] = text(rule.format("/a") if signal == "robots.txt" else "")
    routes["/.well-known/tdmrep.json"] = text('[{"location": "/b", "tdm-reservation": 1}]')
    job = crawl(serve(routes).url)
    exports = [
        ("url", {"text": True, "unique": True, "purpose": "ai-train"}),
        ("id", {"chunks": True, "purpose": "ai-train"}),
        ("url", {"items": True, "select": "name=h1", "purpose": "ai-train"}),
    ]
    if signal == "robots.txt":
        exports += [("url", {}), ("id", {"chunks": True})]
    earlier = [rows_of(job, **options) for _, options in exports]
    job.export("kept/", markdown=True, purpose="ai-train")
    if signal == "robots.txt":
        routes["/robots.txt"] = text(rule.format("/b"))
        changed_at = time.time()
        monkeypatch.setattr(SiteRobots, "is_fresh", lambda self, *_: self.read_at >= changed_at)
        run("recrawl", job.path, "--all")
    else:
        run("recrawl", job.path, "--all", "--purpose", "ai-train")

    def without_times(rows):
        return {name: row | {"fetched_at": None, "due_at": None} for name, row in rows.items()}

    for (key, options), rows in zip(exports, earlier, strict=True):
        changes = rows_of(job, changes=True, **options)
        if "purpose" in options and "items" not in options:
            assert "REFUSED" not in json.dumps(changes)
        fresh = {row[key]: row for row in rows_of(job, **options)}
        assert changes and without_times(applied(rows, changes, key)) == without_times(fresh), options
    job.export("kept/", markdown=True, purpose="ai-train", changes=True)
    assert sorted(Path(name).name for name in files_in("kept")) == ["a.md", "index.md"]


def make_old(job):
    """Marks the records as the migration to job format 10 does."""
    with contextlib.closing(sqlite3.connect(job.path / "pages.sqlite")) as db, db:
        db.execute("UPDATE pages SET signals = ?", (UNREAD,))


def test_the_command_leaves_the_reading_of_older_records_to_its_workers(job, monkeypatch):
    """If the command itself read from a bucket, the workers that it forks could not."""
    make_old(job)
    command, read_record = os.getpid(), Archive.read_record

    def read_in_worker(archive, place):
        assert os.getpid() != command
        return read_record(archive, place)

    monkeypatch.setattr(Archive, "read_record", read_in_worker)
    result = run("export", job.path, "--text", "--purpose", "ai-train")
    assert [json.loads(line)["title"] for line in result.stdout.splitlines()] == ["Home", "Open"]


def test_the_signals_of_an_older_record_are_read_from_the_archive(job, capsys):
    make_old(job)
    assert [record.usage for record in job.records()] == [None] * 3
    assert paths_of(job, purpose="ai-train") == ["/", "/open"]
    assert [each.title for each in job.records(text=True) if each.usage["ai_train"] is False] == ["REFUSED"]
    assert "neither in their records nor" not in capsys.readouterr().err
    (job.path / "warc").rename("moved")
    assert len(paths_of(job, purpose="ai-train")) == 3
    assert "neither in their records nor in the archive" in capsys.readouterr().err


def test_shards_are_exported_for_one_purpose(job):
    for number, purpose in enumerate(("search", "ai-train"), 1):
        shutil.copytree(job.path, f"shards/{number}")
        with Catalog.open(Folder(f"shards/{number}")) as catalog, catalog.transaction():
            catalog.meta.set("settings", {"shard": f"{number}/2", "purpose": purpose})
    assert "crawled for ai-train and search; choose one" in run("export", "shards", status=2).stderr
    result = run("export", "shards", "--purpose", "ai-train")
    assert "REFUSED" not in result.stdout and result.stderr == "Left out 2 pages that refuse ai-train\n"


def test_a_job_is_exported_for_the_purpose_of_its_crawl(serve, crawl):
    server = serve({"/": home("/no"), "/no": article(1, "REFUSED", **NO_TRAINING)})
    crawl(server.url)
    job = crawl(server.url, purpose="ai-train")
    result = run("export", job.path)
    assert "REFUSED" not in result.stdout and result.stderr == "Left out 1 page that refuses ai-train\n"
    assert paths_of(job) == ["/"]
    assert paths_of(job, purpose="none") == paths_of(job, purpose="search") == ["/", "/no"]
