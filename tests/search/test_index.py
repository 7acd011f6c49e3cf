"""The index follows its job, whatever happens to either."""

import json
import os
import sqlite3
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._files import locks
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.takedown import remove_job
from fastcrawl._search import indexer
from fastcrawl._search.index import SearchIndex
from fastcrawl._search.page_table import PageTable
from support.archive import files_holding, files_of
from support.command import fastcrawl as command
from support.command import fastcrawl_in_process, wait_until
from support.searching import article, crawl_all, paths
from support.server import reply
from support.shared import ROOT

INDEX = Path("crawl/search.index")


@pytest.fixture
def drinks(serve, crawl):
    pages = {f"/{name}": article(name.title(), f"We pour {name}.") for name in ("tea", "coffee", "cocoa")}
    return pages, *crawl_all(serve, crawl, pages)


@pytest.fixture
def read_pages(monkeypatch):
    """The paths of the pages that are read for the index."""
    read, read_page = [], indexer.read_page

    def noting(archive, pending):
        read.append(pending.record_url.rpartition("/")[2])
        return read_page(archive, pending)

    monkeypatch.setattr(indexer, "read_page", noting)
    return read


def test_only_what_a_recrawl_has_changed_is_read_again(drinks, read_pages):
    pages, _, job = drinks
    assert not INDEX.exists()
    assert len(job.search("pour")) == len(job.search("pour")) == len(read_pages) == 3
    pages["/tea"] = article("Tea", "<p>We brew oolong, and <a href=/juice>more</a>.")
    pages["/juice"] = article("Juice", "We squeeze oranges.")
    pages["/coffee"] = reply(status=404)
    fastcrawl.recrawl(all=True)
    read_pages.clear()
    found = {query: paths(job.search(query)) for query in ("pour", "oolong", "oranges", "coffee")}
    assert found == {"pour": ["/cocoa"], "oolong": ["/tea"], "oranges": ["/juice"], "coffee": []}
    assert sorted(filter(None, read_pages)) == ["juice", "tea"]


def test_a_link_that_is_gone_finds_nothing(serve, crawl):
    pages = {"/": article("Home", "<p>See <a href=/a>zeppelins</a>."), "/a": article("Airships", "Light.")}
    _, job = crawl_all(serve, crawl, pages)
    assert len(job.search("zeppelins")) == 2
    pages["/"] = article("Home", "Nothing here.")
    fastcrawl.recrawl(all=True)
    assert job.search("zeppelins") == []


def test_no_file_keeps_a_removed_page(drinks):
    job = drinks[2]
    assert paths(job.search("cocoa")) == ["/cocoa"]
    job.remove("cocoa")
    assert not files_holding("pour cocoa")
    assert not INDEX.exists()
    assert sorted(paths(job.search("pour cocoa"))) == ["/coffee", "/tea"]


def test_it_goes_with_its_job(drinks):
    drinks[2].search("tea")
    remove_job(Folder("crawl"))
    assert not INDEX.exists()


def test_it_is_usable_during_a_crawl(serve, start):
    may_answer = threading.Event()
    pages = {
        "/": article("Home", "<p>We pour tea. <a href=/late>More</a>"),
        "/late": lambda hit: may_answer.wait(60) and article("Late", "We pour coffee."),
    }
    server = serve(pages)
    running = start("run", server.url, "--rate", "inf")
    wait_until(lambda: "/late" in server.pages)
    job = fastcrawl.Job("crawl")
    assert paths(job.search("pour")) == ["/"]
    may_answer.set()
    running.finish()
    assert sorted(paths(job.search("pour"))) == ["/", "/late"]


def test_a_deadline_leaves_pages_for_later(drinks):
    index = SearchIndex(Folder("crawl"))
    with locks.Lock(Folder("crawl"), locks.SEARCH, 0):
        assert (index.update(0), index.search("pour", 9)) == (3, [])
    assert [(index.update(0), len(index.search("pour", 9))) for _ in range(3)] == [(2, 1), (1, 2), (0, 3)]


def test_an_update_that_is_cut_off_between_its_commits_is_done_again(drinks, monkeypatch):
    pages, _, job = drinks
    job.search("tea")
    pages["/tea"] = article("Tea", "We pour oolong.")
    fastcrawl.recrawl(all=True)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(PageTable, "commit", lambda self: exit())
        job.search("tea")
    pages["/tea"] = article("Tea", "We pour sencha.")
    fastcrawl.recrawl(all=True)
    assert [hit.snippet for hit in job.search("tea")] == ["We pour sencha."]


def test_several_searchers_share_one_index(drinks, read_pages):
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: len(fastcrawl.Job("crawl").search("pour")), range(4))
        assert (list(counts), len(read_pages)) == ([3] * 4, 3)


def _spoil(pattern):
    def spoil():
        for path in list(INDEX.glob(pattern)):
            # A thread of tantivy's may still have the file mapped, and would crash if it were cut short.
            path.unlink()
            path.write_bytes(b"spoilt" * 50)

    return spoil


def _link_to_another_file():
    (INDEX / "pages.db").unlink()
    (INDEX / "pages.db").symlink_to(Path("mine.txt").absolute())


@pytest.mark.parametrize(
    "damage",
    [
        _spoil("pages.db"),
        _spoil("meta.json"),
        _spoil("*.term"),
        lambda: [path.unlink() for path in INDEX.glob("*.store")],
        lambda: sqlite3.connect(INDEX / "pages.db").execute("PRAGMA user_version = 99").connection.close(),
        lambda: Folder("crawl").remove_folder(INDEX.name),
        _link_to_another_file,
    ],
)
def test_a_damaged_index_is_built_anew(drinks, damage):
    job = drinks[2]
    hits = job.search("pour")
    Path("mine.txt").write_text("")
    damage()
    assert job.search("pour") == hits
    assert Path("mine.txt").read_text() == ""


def test_a_job_that_cannot_be_written_to_gets_a_temporary_index(drinks, monkeypatch, capsys):
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    assert paths(drinks[2].search("tea")) == ["/tea"]
    assert "index is temporary" in capsys.readouterr().err
    assert not INDEX.exists()


def test_the_index_of_a_private_job_is_private(drinks):
    Folder("crawl").make_private()
    drinks[2].search("tea")
    assert INDEX.stat().st_mode & 0o077 == 0


def test_lost_bodies_are_named_until_they_are_back(drinks, capsys):
    job, (segment,) = drinks[2], files_of()
    archived = segment.read_bytes()
    segment.write_bytes(archived[:-600])
    for _ in range(2):
        assert len(job.search("pour")) == 2
        assert "the index lacks 1 of the pages" in capsys.readouterr().err
    segment.write_bytes(archived)
    assert len(job.search("pour")) == 3
    assert not capsys.readouterr().err


def test_a_job_without_bodies_is_refused(serve, crawl):
    _, job = crawl_all(serve, crawl, {"/": article("Tea", "Green.")}, no_bodies=True)
    with pytest.raises(fastcrawl.JobError, match="--no-bodies"):
        job.search("tea")


def test_the_command(serve, crawl):
    pages = {"/": article("Options", "<h2 id=rate>Pace</h2>", "Give --rate or --json a \x1b[31m number.")}
    server, job = crawl_all(serve, crawl, pages)
    (line,) = command("search", "crawl", "--rate", "--json", "--limit", "1").stdout.splitlines()
    assert json.loads(line) == job.search("--rate")[0].as_dict()
    assert {"url", "title", "headings", "snippet", "score"} < json.loads(line).keys()
    for arguments in (["crawl", "--", "--json"], ["crawl", "a", "number"], ["numbers"]):
        printed = fastcrawl_in_process("search", *arguments).stdout
        assert printed.startswith(f"Options > Pace\n{server.url}/#rate\n    Give --rate")
        assert "\x1b" not in printed
    assert "No page" in fastcrawl_in_process("search", "crawl", "cocoa").stderr
    assert "give a job and a query" in fastcrawl_in_process("search", "crawl", status=2).stderr
    assert "no job in nowhere" in fastcrawl_in_process("search", "nowhere", "tea", status=1).stderr


@pytest.mark.parametrize("version", [2, 6])
def test_the_jobs_of_earlier_releases_can_be_searched(version):
    with tarfile.open(ROOT / "tests" / "fixtures" / f"job-{version}.tar.gz") as archive:
        archive.extractall(filter="data")
    job = fastcrawl.Job("crawl")
    chunk = next(job.chunks(no_link_targets=True))
    assert chunk.markdown in [hit.markdown for hit in job.search(chunk.markdown, limit=100)]
