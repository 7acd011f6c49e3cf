"""Which files an export deletes from its folder, and files that are compressed."""

import bz2
import contextlib
import gzip
import json
import lzma
import shutil
import sqlite3
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._export.folder import WrittenFiles
from support.changes import files_in
from support.command import fastcrawl_in_process
from support.server import links, reply

FIXTURES = Path(__file__).parent.parent / "fixtures"
PAGES = ("/stays", "/old/gone", "/removed", "/edited", "/linked")
each_kind = pytest.mark.parametrize(
    "options",
    [{"markdown": True}, {"format": "mirror"}, {"format": "files"}],
    ids=["markdown", "mirror", "files"],
)


@pytest.fixture
def site(serve, crawl):
    server = serve({"/": links(*PAGES)} | {path: reply(f"<p>The page {path}.") for path in PAGES})
    server.job = crawl(server.url)
    return server


def names_in(folder):
    return {Path(path).stem for path in files_in(folder)}


@each_kind
def test_only_the_unedited_files_of_pages_that_have_left_are_deleted(site, crawl, serve, options, capsys):
    site.job.export("out/", **options)
    (host,) = Path("out").iterdir()
    crawl(serve({"/other": reply("<p>Another job.")}).url + "/other", job="other").export("out/", **options)
    (stays,), (edited,), (linked,) = (host.glob(f"{name}*") for name in ("stays", "edited", "linked"))
    shutil.copy(stays, host / "notes.md")
    edited.write_bytes(edited.read_bytes() + b"My note.")
    linked.rename("elsewhere")
    linked.symlink_to(Path("elsewhere").absolute())

    site.routes |= dict.fromkeys(["/old/gone", "/edited", "/linked"], reply(status=404))
    fastcrawl.recrawl(all=True).remove("/removed")
    site.job.export("out/", **options)
    assert names_in("out") == {"index", "stays", "edited", "linked", "notes", "other"}
    assert not (host / "old").exists()
    assert f"edited and so not deleted: {edited}." in capsys.readouterr().err


@each_kind
def test_the_file_of_a_page_whose_body_is_lost_stays(site, options):
    site.job.export("out/", **options)
    before = files_in("out")
    shutil.rmtree("crawl/warc")
    with pytest.raises(fastcrawl.JobError, match="could not be read"):
        site.job.export("out/", **options)
    assert files_in("out") == before


def test_a_folder_may_be_moved_and_the_command_counts_what_it_deletes(site):
    site.job.export("first/", markdown=True)
    Path("first").rename("moved")
    site.job.remove("/removed")
    done = fastcrawl_in_process("export", "--markdown", "-o", "moved/")
    assert "Wrote 5 Markdown files to moved/, and deleted 1 that had left the export" in done.stderr


def test_one_kind_of_export_leaves_the_files_of_another(site):
    site.job.export("out/", format="mirror")
    site.job.export("out/", markdown=True)
    assert len(files_in("out")) == 12


def test_an_export_works_without_a_state_folder(site, monkeypatch, capsys):
    monkeypatch.setenv("XDG_STATE_HOME", "/dev/null")
    assert site.job.export("out/", markdown=True) == 6
    assert capsys.readouterr().err.count("Set XDG_STATE_HOME") == 1


def test_a_list_of_written_files_of_version_1_is_read():
    with contextlib.closing(WrittenFiles("a job", "out")) as written:
        location = written.location
    location.unlink()
    with contextlib.closing(sqlite3.connect(location)) as database:
        database.executescript((FIXTURES / "written-1.sql").read_text())
    with contextlib.closing(WrittenFiles("a job", "out")) as written:
        assert written.earlier_digests("example.com/index.md") == {b"digest"}


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_the_ending_of_a_name_compresses_the_file(site, ending, module):
    for name in ("pages.jsonl", "pages.csv", "index.cdxj"):
        site.job.export(name)
        site.job.export(f"{name}.{ending}")
        assert module.decompress(Path(f"{name}.{ending}").read_bytes()) == Path(name).read_bytes()
    site.job.export(f"named.{ending}", format="jsonl")
    assert (
        json.loads(module.decompress(Path(f"named.{ending}").read_bytes()).splitlines()[0])["status"] == 200
    )


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("-o a.parquet.gz", "leave out .gz"),
        ("-o a.jsonl.zst", ".gz, .bz2 or .xz"),
        ("--format csv -o a.zip", ".gz, .bz2 or .xz"),
        ("-o a.tar.gz", "not .tar"),
    ],
)
def test_a_compression_that_would_not_be_made_is_refused(arguments, remedy):
    assert remedy in fastcrawl_in_process("export", *arguments.split(), status=2).stderr
