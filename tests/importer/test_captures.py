"""What becomes of the records in other tools' archives."""

import base64
import gzip
import hashlib
import itertools
import json
import tarfile
from pathlib import Path

import brotli
import pytest

import fastcrawl
from fastcrawl._importer import importer, linking
from support.archive import assert_is_sound, files_holding, stored
from support.command import fastcrawl_in_process, status_of
from support.server import links, redirect, reply
from support.shared import ROOT
from support.warcs import SITE, html, imported, page, record, sha1, shown, titles, write

BODY = html("tides").encode()
SAME = "http://netpreserve.org/warc/1.0/revisit/identical-payload-digest"
NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"


def chunked(body):
    return b"5\r\n" + body[:5] + b"\r\n%x;a=b\r\n" % len(body[5:]) + body[5:] + b"\r\n0\r\n\r\n"


IN_CHUNKS = {"content_length": None, "transfer_encoding": "chunked"}
MESSAGES = {
    "chunked": reply(chunked(BODY), **IN_CHUNKS),
    "chunked gzip": reply(chunked(gzip.compress(BODY)), content_encoding="gzip", **IN_CHUNKS),
    "brotli": reply(brotli.compress(BODY), content_encoding="br"),
    "stale chunking": reply(BODY, **IN_CHUNKS),
    **{
        f"stale {coding}": reply(BODY, content_encoding=coding, content_length=length)
        for coding, length in (("gzip", 40), ("br", 900), ("deflate", 40), ("zstd", 40))
    },
    "two lengths": reply(BODY, content_length="1\r\nContent-Length: 2"),
    "HTTP/2": b"HTTP/2 200\r\ncontent-type: text/html\r\n\r\n" + BODY,
    "interim": b"HTTP/1.1 100 Continue\r\n\r\n" + reply(BODY),
    "bare line feeds": b"HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + BODY,
}


def test_a_body_is_read_as_it_is_stored_whatever_its_headers_say():
    names = list(MESSAGES)
    result = imported(*(record("response", f"/{names.index(name)}", each) for name, each in MESSAGES.items()))
    for name, each in zip(names, result.job.records(), strict=True):
        assert (each.error, each.size, each.fetched_at) == (None, len(BODY), "2020-01-01T12:00:00.000Z"), name
        assert shown(each.url) == BODY.decode(), name
    assert_is_sound()


def test_a_truncated_body_is_kept_as_partial():
    result = imported(
        record("response", "/said", reply(BODY), truncated="length"),
        record("response", "/short", reply(BODY, content_length=9000)),
        record("response", "/chunks", reply(chunked(BODY)[:-20], **IN_CHUNKS)),
    )
    assert not result.faults
    assert [(each.error, each.body, each.title) for each in result.job.records()] == [
        ("truncated", "partial", "tides")
    ] * 3
    assert "about tides" in shown("/said", "--markdown")


def test_records_that_are_no_pages_are_counted_and_left_out():
    digest = f"sha256:{hashlib.sha256(BODY).hexdigest()}"
    result = imported(
        record("response", "dns:site.example", b"20200101 site.example. A 192.0.2.1"),
        record("resource", "urn:pageinfo:https://site.example/", b"{}"),
        record("resource", "<metadata://gnu.org/software/wget/warc/wget.log>", b"log"),
        record("metadata", "/", b"outlink: a"),
        record("resource", "/file", BODY, content_type="text/html", payload_digest=digest),
        record("response", f"<{SITE}/old>", reply(BODY), version="1.0"),
    )
    assert result.records == {"response": 2, "resource": 3, "metadata": 1} and not result.faults
    assert titles() == {"/file": "tides", "/old": "tides"}


def test_no_url_is_merged_or_refused():
    paths = ["/a", "/a/", "/a?utm_source=x", "/a?utm_source=y", "/a?PHPSESSID=1", "/b?x=1&y=2", "/b?y=2&x=1"]
    paths += ["/logout", "/x/x/x/x/x/x", "/calendar/1850/01", "/" + "long" * 1100, "http://10.0.0.1/"]
    imported(*(page(path, f"page {number}") for number, path in enumerate(paths)))
    assert titles() == {path: f"page {number}" for number, path in enumerate(paths)}
    for number, path in enumerate(paths):
        assert f"<title>page {number}<" in shown(path)
    assert fastcrawl.import_archives("one.warc.gz").added == 0


def test_a_redirect_to_another_spelling_is_a_record_of_its_own():
    moved = {"/a": "/a/", "/b?utm_source=x": "/b", "/gone?utm_source=x": "/gone"}
    redirects = (record("response", url, redirect(target, 301)) for url, target in moved.items())
    records = imported(*redirects, page("/a/"), page("/b")).job.records()
    assert sorted((each.status, each.error) for each in records) == [(200, None)] * 2 + [(301, None)] * 3
    assert "<title>/a/<" in shown("/a") and "<title>/b<" in shown("/b?utm_source=x")


RAW = chunked(BODY)
ORIGINAL = record("response", "/a", reply(RAW, **IN_CHUNKS), record_id="<urn:a>", payload_digest=sha1(RAW))
AS_HEX = f"sha1:{base64.b32decode(sha1(BODY)[5:]).hex()}"
REVISITS = {
    "wget": record("revisit", "/a", reply(**IN_CHUNKS), 2, profile=SAME, payload_digest=sha1(RAW)),
    "other URL": record("revisit", "/b", reply(), 2, profile=SAME, payload_digest=AS_HEX),
    "no head": record(
        "revisit", "/b", b"", 2, refers_to_target_uri=f"{SITE}/a", refers_to_date="2020-01-01T12:00:00Z"
    ),
    "not modified": record("revisit", "/a", reply(status=304), 2, profile=NOT_MODIFIED, refers_to="<urn:a>"),
    "plain 304": record("response", "/a", reply(status=304), 2),
}


@pytest.mark.parametrize("runs", [[["new.warc", "old.warc"]], [["old.warc"], ["new.warc"]]])
@pytest.mark.parametrize("kind", REVISITS)
def test_a_revisit_gets_the_payload_of_its_original(kind, runs):
    write("old.warc", ORIGINAL)
    write("new.warc", REVISITS[kind])
    for files in runs:
        result = fastcrawl.import_archives(files)
    latest = max(result.job.records(), key=lambda each: each.fetched_at)
    assert (result.faults, latest.status, latest.fetched_at[:10]) == ([], 200, "2020-01-02")
    assert shown(latest.url) == BODY.decode()
    assert [each.kind for each in stored() if each.payload == BODY] == ["response"]


def test_a_revisit_of_an_empty_payload_needs_no_original():
    result = imported(record("revisit", "/a", redirect("/b"), profile=SAME, payload_digest=sha1(b"")))
    assert [each.location for each in result.job.records()] == [f"{SITE}/b"] and not result.faults


def test_the_work_grows_no_faster_than_the_files(monkeypatch):
    steps, pair_requests = [], linking.pair_requests

    def counting(staging):
        staging.db.set_progress_handler(lambda: steps.append(1), 1000)
        pair_requests(staging)

    def steps_for(pages):
        steps.clear()
        for number in range(pages):
            request = record("request", f"/{number}", b"GET / HTTP/1.1\r\n\r\n")
            revisit = record("revisit", f"/{number}/", reply(), payload_digest=sha1(BODY))
            write(f"{number}.warc", request, page(f"/{number}", "tides"), revisit)
        fastcrawl.import_archives([f"{number}.warc" for number in range(pages)], job=f"job{pages}")
        return len(steps)

    monkeypatch.setattr(linking, "pair_requests", counting)
    assert steps_for(400) < 4.6 * steps_for(100)


def test_a_revisit_without_an_original_is_named():
    offsets = write("a.warc", page("/a"), REVISITS["wget"])
    errors = fastcrawl_in_process("import", "a.warc", status=3).stderr
    assert f"a.warc, offset {offsets[1]}: the revisit of {SITE}/a has no original" in errors
    assert [each["kind"] for each in status_of()["problems"]] == ["unresolved_revisits"]


def write_three_crawls():
    write("1.warc", page("/a", "one"), page("/same"), page("/gone"))
    write(
        "2.warc",
        page("/a", "two", 2),
        page("/same", day=2),
        record("response", "/gone", reply(status=404), 2),
    )
    write("3.warc", page("/new", day=3), page("/a", "three", 3))


@pytest.mark.parametrize("is_one_run", [True, False])
@pytest.mark.parametrize("order", ["123", "321", "231"])
def test_the_latest_capture_is_the_record_and_the_others_are_versions(order, is_one_run):
    write_three_crawls()
    files = [f"{number}.warc" for number in order]
    for some in [files] if is_one_run else files:
        fastcrawl.import_archives(some)
    assert titles() == {"/a": "three", "/same": "/same", "/gone": None, "/new": "/new"}
    for day, title in enumerate(["one", "two", "three"], 1):
        assert f"<title>{title}<" in shown("/a", "--at", f"2020-01-0{day}T13:00")
    archive = stored()
    again = fastcrawl.import_archives(files)
    assert (again.added, again.repeated, stored()) == (0, 8, archive)


def changes(*options):
    rows = fastcrawl_in_process("export", "--changes", *options).stdout.splitlines()
    return {row["url"].removeprefix(SITE): row["change"] for row in map(json.loads, rows)}


def test_the_changes_have_the_times_of_the_archive():
    write_three_crawls()
    fastcrawl.import_archives(["3.warc", "1.warc", "2.warc"])
    whole = fastcrawl_in_process("diff").stdout
    assert (
        "-This page is about one" in whole and "+This page is about three" in whole and "/same" not in whole
    )
    assert "-This page is about two" in fastcrawl_in_process("diff", f"{SITE}/a").stdout
    assert changes() == {"/a": "changed", "/gone": "gone", "/new": "new"}
    rows = fastcrawl_in_process("export", "--since", "2020-01-03").stdout.splitlines()
    assert {json.loads(row)["url"] for row in rows} == {f"{SITE}/a", f"{SITE}/new"}


def test_a_later_import_is_logged_like_a_recrawl():
    write_three_crawls()
    fastcrawl.import_archives(["1.warc", "2.warc"])
    fastcrawl.import_archives("3.warc")
    assert changes() == {"/a": "changed", "/new": "new"}


def test_many_versions_of_a_page_are_all_kept():
    imported(*(page("/a", f"day {day}", day) for day in range(28, 0, -1)))
    assert titles() == {"/a": "day 28"}
    assert all(f"day {day}<" in shown("/a", "--at", f"2020-01-{day:02}T13:00") for day in (1, 2, 5, 20))


def test_a_range_does_not_replace_the_whole_file():
    part = reply(b"12", 206, "video/mp4", content_range="bytes 0-1/4")
    imported(
        record("response", "/film", reply(b"1234", type="video/mp4")), record("response", "/film", part, 2)
    )
    assert shown("/film") == "1234"


@pytest.mark.parametrize("commits", [0, 1, 4])
def test_an_import_that_was_stopped_can_be_run_again(commits, monkeypatch):
    write_three_crawls()
    files, calls, commit = ["1.warc", "2.warc", "3.warc"], itertools.count(), importer._commit

    def stop_after_the_write(store, writer, batch):
        if next(calls) == commits:
            writer.write(batch)
            raise KeyboardInterrupt
        commit(store, writer, batch)

    monkeypatch.setattr(importer, "RESULTS_PER_COMMIT", 2)
    monkeypatch.setattr(importer, "_commit", stop_after_the_write)
    fastcrawl_in_process("import", *files, status=130)
    (remedy,) = [each["remedy"] for each in status_of()["problems"]]
    fastcrawl_in_process(*remedy.split()[1:])
    assert status_of()["complete"] and changes() == {"/a": "changed", "/gone": "gone", "/new": "new"}
    assert sum(each.kind in ("response", "revisit") for each in stored()) == 8


def test_what_was_removed_does_not_come_back():
    imported(page("/a"), page("/hr/pay", "salaries"), page("/hr/pay", "wages", 2))
    fastcrawl_in_process("remove", "crawl", "/hr/")
    assert fastcrawl.import_archives("one.warc.gz").removed == 2
    assert list(titles()) == ["/a"] and not files_holding("salaries", "wages", "/hr/pay")


def test_links_are_checked_against_the_archive():
    imported(
        record("response", "/", links("/a#nowhere", "/dead", "/absent", "https://other.example/")),
        page("/a"),
        record("response", "/dead", reply(status=404)),
    )
    Path("one.warc.gz").unlink()
    result = fastcrawl.check("crawl")
    assert {each["target"] for each in result.broken} == {f"{SITE}/dead", f"{SITE}/a#nowhere"}
    rows = map(json.loads, fastcrawl_in_process("export", "--links").stdout.splitlines())
    assert [(row["verdict"], row["error"]) for row in rows] == [
        ("ok", None),
        ("broken", None),
        ("unverified", "not_archived"),
        ("unverified", "not_fetched"),
    ]
    assert status_of()["skipped"] == {"not_archived": 1, "out_of_scope": 1}
    assert "the imported files lack it" in fastcrawl_in_process("explain", "crawl", f"{SITE}/absent").stdout
    fastcrawl_in_process("report", "crawl")
    assert "Broken links" in Path("crawl/report.html").read_text()
    assert "Sound: 3 records" in fastcrawl_in_process("verify").stdout


def test_search_and_chunks_follow_the_imports_and_leave_out_robots_txt():
    robots_txt = record("response", "/robots.txt", reply("User-agent: walrus", type="text/plain"))
    job = imported(page("/a", "otters"), robots_txt).job
    assert [hit.url for hit in job.search("otters")] == [f"{SITE}/a"]
    imported(page("/a", "walrus", 2))
    assert [hit.url for hit in job.search("walrus")] == [f"{SITE}/a"] and not job.search("otters")
    assert [chunk.title for chunk in job.chunks()] == ["walrus"]


def test_an_imported_job_of_format_9_takes_more_files():
    """The fixture has a.warc, with two pages, and the job that was made of it."""
    with tarfile.open(ROOT / "tests" / "fixtures" / "import-1.tar.gz") as archive:
        archive.extractall(filter="data")
    write("b.warc", page("/a", "waves", day=2))
    assert "Added 1 capture" in fastcrawl_in_process("import", "a.warc", "b.warc").stderr
    assert titles() == {"/a": "waves", "/b": "winds"}
    assert_is_sound()
