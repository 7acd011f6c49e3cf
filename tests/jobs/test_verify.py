"""A job whose archive is damaged: what is noticed, what can still be exported, and the repair."""

import gzip
import json
import os
import shlex
from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process
from support.server import links, reply

PAGES = 60


@pytest.fixture
def server(serve, crawl):
    """Every third page has the same body, and so is archived as a revisit of the first of them."""
    pages = {
        f"/{number}": reply(f"<title>Page {number % 3 and number}</title>") for number in range(1, PAGES)
    }
    server = serve(pages | {"/": links(*pages, head="<title>Home</title>")})
    crawl(server.url, max_pages=PAGES)
    server.hits.clear()
    return server


def warc():
    return min(Path("crawl/warc").iterdir())


def cut():
    os.truncate(warc(), warc().stat().st_size // 2)


def overwrite():
    content = bytearray(warc().read_bytes())
    content[1000:5000] = bytes(4000)
    warc().write_bytes(content)


def test_a_whole_job_is_sound(server):
    assert (
        fastcrawl_in_process("verify").stdout == f"Sound: {PAGES} records, {PAGES + 1} archived responses\n"
    )


@pytest.mark.parametrize("damage", [cut, overwrite, lambda: warc().unlink()], ids=["cut", "zeros", "missing"])
def test_export_gives_what_is_readable_and_a_repair_fetches_exactly_the_rest(server, damage):
    damage()
    export = fastcrawl_in_process("export", "--select", "name=title", status=1)
    rows = [json.loads(line) for line in export.stdout.splitlines()]
    lost = sorted(row["url"] for row in rows if row["data"] != {"name": row["title"]})
    assert len(rows) == PAGES
    assert lost == sorted(row["url"] for row in rows if row["body"] == "none")
    assert len(lost) < PAGES or not any(Path("crawl/warc").iterdir())
    assert f"the bodies of {len(lost)} pages could not be read" in export.stderr

    report = fastcrawl_in_process("verify", status=3).stdout.splitlines()
    assert sorted(line.removeprefix("Lost: ") for line in report if line.startswith("Lost")) == lost
    fastcrawl_in_process(*shlex.split(report[-1].partition(": fastcrawl")[2]))
    job = fastcrawl.Job("crawl")
    assert [(each["kind"], each["count"]) for each in job.status().problems] == [
        ("missing_bodies", len(lost))
    ]

    fastcrawl_in_process("run", "--strict")
    assert sorted(server.url + path for path in server.pages) == lost
    assert [record.data == {"name": record.title} for record in job.records(select="name=title")] == [
        True
    ] * PAGES
    assert fastcrawl_in_process("verify").stdout.startswith("Sound")


def test_a_resume_and_the_status_notice_a_cut(server, crawl, capsys):
    cut()
    assert "is cut short" in fastcrawl_in_process("export").stderr
    for _ in range(2):
        (problem,) = crawl().status().problems
        assert (problem["kind"], problem["example"]) == ("damaged_archive", str(warc().absolute()))
        assert "is cut short" in capsys.readouterr().err
    fastcrawl_in_process("verify", "--repair")
    crawl(strict=True)
    for path in Path("crawl/warc").iterdir():
        assert gzip.decompress(path.read_bytes())


def test_records_gives_every_record_before_it_raises(server):
    cut()
    records = []
    with pytest.raises(fastcrawl.JobError, match="could not be read"):
        records.extend(fastcrawl.Job("crawl").records(select="name=title"))
    assert len(records) == PAGES


@pytest.mark.parametrize("name", ["pages.sqlite", "seen.log"])
def test_damage_that_cannot_be_repaired_is_named(server, crawl, name):
    crawl(checkpoint_every=0.01)
    crawl()
    os.truncate(Path("crawl", name), Path("crawl", name).stat().st_size // 2)
    assert "Damaged: " in fastcrawl_in_process("verify", "--repair", status=3).stdout


def test_a_damaged_checkpoint_is_repaired(server):
    Path("crawl/checkpoint.msgpack").write_bytes(b"x")
    fastcrawl_in_process("verify", status=3)
    fastcrawl_in_process("verify", "--repair")
    fastcrawl_in_process("verify")
