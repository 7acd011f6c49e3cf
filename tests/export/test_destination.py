"""No output is written over a file of a job."""

import shutil
from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process as run
from support.server import links, reply


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture
def other(serve, crawl):
    """The files of the job in ./other, which is a copy of ./crawl."""
    list(crawl(serve({"/": links()}).url).records())
    shutil.copytree("crawl", "other")
    return contents("other")


@pytest.mark.parametrize(
    "command",
    ["export crawl --format jsonl -o", "export crawl --format sitemap -o", "report crawl -o"],
)
def test_no_file_of_another_job_is_overwritten(other, command):
    assert {"pages.sqlite", "checkpoint.msgpack", "seen.log"} <= {path.name for path in other}
    yet_to_come = ["pages.sqlite-wal", "stream.json", "unread-seeds.csv", "partial/a.json", "status.json.tmp"]
    for path in [*other, *(f"other/{name}" for name in yet_to_come)]:
        assert "belongs to the job in other" in run(*command.split(), str(path), status=2).stderr
    assert contents("other") == other


def test_a_symbolic_link_does_not_lead_round_that(other):
    Path("out.jsonl").symlink_to("other/pages.sqlite")
    Path("folder").symlink_to("other/warc")
    for path in ("out.jsonl", f"folder/{next(Path('other/warc').iterdir()).name}", "folder/../seen.log"):
        with pytest.raises(fastcrawl.UsageError, match="belongs to the job"):
            fastcrawl.Job("crawl").export(path, format="jsonl")
    assert contents("other") == other


def test_an_archive_outside_its_job_is_not_overwritten(other):
    for path in ("moved-00001.warc.gz", "s3://bucket/job/a-00001.warc.gz"):
        assert "a job's archive" in run("export", "crawl", "--format", "jsonl", "-o", path, status=2).stderr


def test_other_names_in_a_job_and_the_same_names_elsewhere_are_free(other):
    for path in ("other/records.jsonl", "other/records.jsonl", "status.json"):
        assert fastcrawl.Job("crawl").export(path, format="jsonl") == 1


def test_the_files_of_a_site_do_not_replace_those_of_a_job(serve, crawl):
    server = serve({"/": links("/seen.log"), "/seen.log": reply("the site's", type="text/plain")})
    crawl(server.url, files=True).export("first", format="files")
    [site] = Path("first").iterdir()
    shutil.copytree("crawl", site.name)
    errors = run("export", "crawl", "--format", "files", "-o", ".").stderr
    assert f"{server.url}/seen.log was left out" in errors
    assert Path(site.name, "seen.log").read_bytes() == Path("crawl/seen.log").read_bytes()
    assert Path(site.name, "index.html").exists()


def test_a_log_is_not_appended_to_a_file_of_another_job(other, crawl):
    with pytest.raises(fastcrawl.UsageError, match="belongs to the job in other"):
        crawl(log_file="other/pages.sqlite")
    assert contents("other") == other


@pytest.mark.parametrize("make", [fastcrawl.UrlSet, lambda: fastcrawl.BloomFilter(100)])
def test_a_set_is_not_saved_over_a_file_of_a_job(other, make):
    with pytest.raises(fastcrawl.UsageError, match="belongs to the job in other"):
        make().save(Path("other/seen.log"))
    assert contents("other") == other
    make().save("other/my.set")
