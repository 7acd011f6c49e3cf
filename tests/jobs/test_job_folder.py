"""A job of each format, whole and damaged.

Each fixture is a crawl of `site` with --select name=title --exclude /7$ --checkpoint-pages 20, stopped by
--max-pages at 60 and then at 100. Its queue is long enough to lie partly in frontier.sqlite. That of format
7 has then been given `remove /hr/`.
"""

import sqlite3
import tarfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgpack
import pytest

import fastcrawl
from support.archive import assert_is_sound
from support.command import fastcrawl_in_process
from support.server import links, tree
from support.shared import ROOT

pytestmark = pytest.mark.xdist_group("one port")

PORT, PAGES = 28431, 600
JOB = Path("crawl")


@pytest.fixture(params=range(1, 11), ids="format {}".format)
def site(serve, request):
    with tarfile.open(ROOT / "tests" / "fixtures" / f"job-{request.param}.tar.gz") as archive:
        archive.extractall(filter="data")
    return serve(tree(PAGES, fanout=100), port=PORT)


def snapshot():
    return {path.name: path.read_bytes() for path in JOB.rglob("*.*") if path.suffix != ".lock"}


def spoil(name):
    content = bytearray((JOB / name).read_bytes())
    content[len(content) // 2] ^= 1
    (JOB / name).write_bytes(content)


def assert_resumes_whole(site, crawl):
    job = crawl(max_pages=None)
    assert sorted(record.data["name"] for record in job.records()) == sorted(
        f"Page {number}" for number in range(PAGES) if number != 7
    )
    assert (len(site.pages), job.status().skipped) == (PAGES - 1 - 100, {"excluded": 1})


def test_it_opens_and_resumes(site, crawl):
    status = fastcrawl.Job(JOB).status()
    assert (status.stop_reason, status.fetched, status.queued) == ("max_pages", 100, 499)
    assert status.complete
    assert {record.body for record in fastcrawl.Job(JOB).records()} in ({"stored"}, {"no_bodies"})
    assert fastcrawl_in_process("verify").stdout.startswith("Sound: 100 records")
    assert_resumes_whole(site, crawl)


@pytest.mark.parametrize(
    "damage", [spoil, lambda name: (JOB / name).write_bytes(b"")], ids=["a bit", "empty"]
)
def test_a_damaged_checkpoint_falls_back_and_says_so(site, crawl, capsys, damage):
    damage("checkpoint.msgpack")
    (JOB / "status.json").write_text("[")
    assert_resumes_whole(site, crawl)
    assert "the checkpoint is damaged; resuming from the one before" in capsys.readouterr().err


def from_the_future():
    envelope = {"format": "fastcrawl checkpoint", "version": 9, "checksum": zlib.crc32(b"", 9), "body": b""}
    (JOB / "checkpoint.msgpack").write_bytes(msgpack.packb(envelope))


def newer_database():
    database = sqlite3.connect(JOB / "pages.sqlite")
    database.execute("PRAGMA user_version = 999")
    database.close()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda: [spoil("checkpoint.msgpack"), spoil("checkpoint.previous.msgpack")], "cannot be resumed"),
        (lambda: spoil("seen.log"), "cannot be resumed"),
        (lambda: (JOB / "frontier.sqlite").unlink(), "cannot be resumed"),
        (
            lambda: (JOB / "frontier.sqlite").write_bytes((JOB / "frontier.sqlite").read_bytes()[:20000]),
            "cannot be resumed",
        ),
        (lambda: (JOB / "pages.sqlite").unlink(), "has lost its pages.sqlite"),
        (lambda: (JOB / "pages.sqlite").write_bytes(b"x" * 5000), "is damaged"),
        (from_the_future, "newer fastcrawl"),
        (newer_database, "newer fastcrawl"),
    ],
)
def test_a_job_that_cannot_be_recovered_is_refused_untouched(site, damage, words):
    damage()
    before = snapshot()
    with pytest.raises(fastcrawl.JobError, match=words):
        fastcrawl.crawl(site.url, max_pages=None)
    assert snapshot() == before


def test_it_can_be_recrawled(site, crawl, exported):
    assert len(exported()) == 100
    assert fastcrawl.recrawl(all=True).status().fetched == 100
    assert (len(site.pages), exported("--changes")) == (100, [])


@pytest.mark.parametrize("site", [2, 3, 4, 5, 6, 7], indirect=True)
def test_its_bodies_can_be_read_and_its_archive_goes_on(site, crawl):
    again = crawl(max_pages=None).records(select="name=title")
    assert all(record.data == {"name": record.title} for record in again)
    assert_is_sound()


@pytest.mark.parametrize("site", [7], indirect=True)
def test_its_removed_pattern_still_holds(site):
    assert "fastcrawl remove" in fastcrawl_in_process("explain", JOB, f"{site.url}/hr/1").stdout
    assert "fastcrawl remove" not in fastcrawl_in_process("explain", JOB, f"{site.url}/it/1").stdout


def test_a_shard_with_a_bucket_opens_and_forwards_what_it_holds(serve, crawl, bucket, redis):
    """The fixture is shard 2/2, with a link for the other shard, and its objects in s3://pages/fixture."""
    with tarfile.open(ROOT / "tests" / "fixtures" / "shard-6.tar.gz") as archive:
        archive.extractall(filter="data")
    for path in Path("fixture").rglob("*.gz"):
        bucket.server.store("fixture").put(path.relative_to("fixture").as_posix(), path)
    server = serve(tree(1), port=PORT)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(crawl, redis=redis.url)
        other = crawl(f"{server.url}/", job="other", shard="1/2", scope="any", redis=redis.url)
    assert [record.data for record in first.result().records(select="name=title")] == [{"name": "Seed"}]
    assert sorted(record.url for record in other.records()) == [f"{server.url}/", f"{server.url}/9"]


def folders(hit):
    return links("/docs/", "/a/", "/b/", "/c/?session=1", head=f"<title>{hit.target}</title>")


def test_an_older_job_keeps_the_keys_of_urls_that_have_a_spelling(serve, crawl):
    """The fixture is a crawl of `folders` from /docs/ in format 6, stopped by --max-pages at 2."""
    with tarfile.open(ROOT / "tests" / "fixtures" / "job-6-spellings.tar.gz") as archive:
        archive.extractall(filter="data")
    site = serve(folders, port=PORT)
    job = crawl(f"{site.url}/docs/", max_pages=None)
    assert (sorted(site.pages), job.status().skipped) == (["/b/", "/c/?session=1"], {})
    job = crawl(f"{site.url}/c/?session=2")
    assert (site.pages[2:], job.status().fetched) == (["/c/?session=2"], 5)
