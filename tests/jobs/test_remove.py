"""`fastcrawl remove`."""

import os
import shutil
import signal
import tarfile
from pathlib import Path

import pytest

from fastcrawl import Job
from fastcrawl._archive.rewriting import Rewriter
from fastcrawl._catalog import Catalog
from fastcrawl._jobs import takedown
from fastcrawl._scheduler.disk import spill_store
from fastcrawl._scheduler.disk.storage import DiskStorage
from fastcrawl._scheduler.frontier import Frontier
from support.archive import assert_is_sound, files_holding
from support.command import fastcrawl_in_process as run
from support.content import prose
from support.server import by_path, links, reply
from support.shared import ROOT


def leak(word):
    return reply(
        f"<title>{word}</title><h1>{word}</h1><p>{prose(1)}<a href=/child>{word}</a><a href=#none>{word}</a>",
        x_note=word,
    )


@pytest.fixture
def site(serve):
    pages = {f"/{number}": reply(f"<h1>{number}</h1><p>{prose(number)}") for number in range(2, 8)}
    return serve({"/": links("/leak", *pages), "/leak": leak("SECRET-ONE"), "/child": reply("child")} | pages)


def bodies_of(job):
    return {record.url: record.data for record in job.records(extract=lambda page: page.text)}


@pytest.mark.both_stores
def test_every_version_leaves_every_file(site, crawl):
    job = crawl(site.url, select={"heading": "h1"}, check_links=True)
    site.routes["/leak"] = leak("SECRET-TWO")
    run("recrawl", "crawl", "--all")
    job.report()
    before = bodies_of(job)
    assert run("remove", "crawl", "/leak", "--dry-run").stdout == f"{site.url}/leak\n"
    assert files_holding("SECRET-ONE") and bodies_of(job) == before

    assert run("remove", "crawl", "/leak").stdout == f"{site.url}/leak\n"
    assert files_holding("SECRET") == []
    del before[f"{site.url}/leak"]
    assert bodies_of(job) == before
    run("verify", "crawl")
    assert_is_sound()
    assert "remove" in run("explain", "crawl", f"{site.url}/leak").stdout

    site.hits.clear()
    run("recrawl", "crawl", "--all")
    crawl(site.url, f"{site.url}/leak", retry_failed=True)
    assert "/leak" not in site.targets and "/child" in site.targets
    run("verify", "crawl")


def test_a_secret_in_a_url_leaves_an_unfinished_job(serve, crawl):
    children = [f"/{number}" for number in range(30)]
    server = serve(lambda hit: links(*children) if "SECRET" in hit.target else reply(hit.target))
    job = crawl(f"{server.url}/?key=SECRET", max_pages=5)
    job.remove("key=")
    assert files_holding("SECRET") == []
    run("run", "--max-pages", "none")
    assert sorted(by_path(job)) == sorted(children)
    run("verify", "crawl")


@pytest.mark.both_stores
def test_a_copy_stays_whole_and_is_named(site, crawl):
    site.routes["/child"] = site.routes["/leak"]
    job = crawl(site.url)
    assert job.remove("/leak") == ([f"{site.url}/leak"], [f"{site.url}/child"])
    assert "SECRET-ONE" in job.show(f"{site.url}/child").text
    assert by_path(job)["/child"].duplicate_of is None
    run("verify", "crawl")
    assert_is_sound()
    job.remove("/child")
    assert files_holding("SECRET") == []


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (Rewriter, "rewrite"),
        (takedown, "_commit"),
        (Frontier, "filter"),
        (DiskStorage, "save"),
        (spill_store, "rewrite"),
        (Catalog, "erase_free_pages"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_after_any_step_loses_nothing_else(site, crawl, owner, step):
    job = crawl(site.url)
    others = {url: body for url, body in bodies_of(job).items() if "leak" not in url}
    if (child := os.fork()) == 0:
        real = getattr(owner, step)
        setattr(owner, step, lambda *arguments: (real(*arguments), os.kill(os.getpid(), signal.SIGKILL)))
        try:
            job.remove("/leak")
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
    assert bodies_of(job).items() >= others.items()
    shutil.copytree("crawl", "resumed")
    resumed = crawl(site.url, job="resumed")
    assert bodies_of(resumed).items() >= others.items()
    assert bool(files_holding("SECRET", job="resumed")) == ("/leak" in by_path(resumed))
    job.remove("/leak")
    assert (bodies_of(job), files_holding("SECRET")) == (others, [])
    run("verify", "crawl")
    run("verify", "resumed")


@pytest.mark.parametrize(
    "fixture", sorted((ROOT / "tests" / "fixtures").glob("job-*.tar.gz")), ids=lambda path: path.name
)
def test_a_job_of_any_format(fixture):
    with tarfile.open(fixture) as archive:
        archive.extractall("old", filter="data")
    job = Job(next(Path("old").rglob("pages.sqlite")).parent)
    urls = [record.url for record in job.records()]
    assert job.remove(f"^{urls[1]}$".replace("?", r"\?")).urls == [urls[1]]
    assert [record.url for record in job.records()] == [url for url in urls if url != urls[1]]
    if (job.path / "warc").exists():
        assert_is_sound(job.path)


def test_a_bad_pattern_removes_nothing(site, crawl):
    job = crawl(site.url)
    for pattern in ("(", ""):
        assert "pattern" in run("remove", "crawl", pattern, status=2).stderr
    assert run("remove", "crawl", "nothing").stderr == "Removed 0 URLs\n"
    assert len(by_path(job)) == 9
