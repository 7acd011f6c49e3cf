"""`--files`, and large bodies that break off and go on."""

import json
import shutil
import signal
from pathlib import Path

import pytest

from fastcrawl import Job
from fastcrawl._fetcher.http.resuming import PartialBody
from fastcrawl._files import partial
from fastcrawl._model.http import HttpResponse
from support.archive import assert_is_sound, stored
from support.command import fastcrawl_in_process, status_of, wait_until
from support.large_file import MB, LargeFile
from support.server import links, reply
from support.shared import ROOT

pytestmark = pytest.mark.both_transports
SIZE = 14 * MB
MONDAY, TUESDAY = "Mon, 05 Jan 2026 08:00:00 GMT", "Tue, 06 Jan 2026 08:00:00 GMT"


def assert_is_whole(job, file):
    [record] = job.records()
    assert (record.status, record.error, record.size) == (200, None, len(file.content))
    [response] = [each for each in stored(job.path) if each.kind == "response"]
    assert response.payload == file.content
    assert (
        response.headers["content-length"] == str(len(file.content))
        and "content-range" not in response.headers
    )
    assert list(job.path.glob("partial/*")) == []
    assert_is_sound(job.path)


def test_files_downloads_every_type(serve, crawl):
    server = serve({"/": links("/a.zip"), "/a.zip": reply(b"PK", type="application/zip")})
    assert [each.body for each in crawl(server.url).records()] == ["stored", "content_type"]
    assert [each.body for each in crawl(server.url, files=True).records()] == ["stored", "stored"]


@pytest.mark.parametrize("validators", [{"etag": '"one"'}, {"last_modified": MONDAY, "date": TUESDAY}])
def test_attempts_that_make_progress_are_not_counted(serve, crawl, validators):
    file = LargeFile(SIZE, breaks=[2 * MB] * 5, validators=validators)
    server = serve({"/": file})
    assert_is_whole(crawl(server.url, files=True, retries=0), file)
    assert file.sent == SIZE
    assert (server.hits[-1].headers["range"], server.hits[-1].headers["if-range"]) == (
        f"bytes={10 * MB}-",
        validators.get("etag", MONDAY),
    )


@pytest.mark.parametrize("obeys_if_range", [True, False])
def test_a_file_that_has_changed_starts_again(serve, crawl, obeys_if_range):
    file = LargeFile(SIZE, breaks=[3 * MB], obeys_if_range=obeys_if_range)

    def route(hit):
        if "range" in hit.headers and file.validators["etag"] == '"one"':
            file.change()
        return file(hit)

    assert_is_whole(crawl(serve({"/": route}).url, files=True), file)


@pytest.mark.parametrize(
    "server", [{"has_ranges": False}, {"validators": {}}, {"validators": {"etag": 'W/"a"'}}]
)
def test_a_file_that_cannot_be_continued_starts_again(serve, crawl, server):
    file = LargeFile(SIZE, breaks=[3 * MB], **server)
    assert_is_whole(crawl(serve({"/": file}).url, files=True), file)
    assert file.sent == SIZE + 3 * MB


@pytest.mark.parametrize(
    "server", [{"breaks": [3 * MB] + [10] * 50}, {"breaks": [MB] * 50, "has_ranges": False}]
)
def test_attempts_without_progress_are_counted(serve, crawl, server):
    server = serve({"/": LargeFile(SIZE, **server)})
    job = crawl(server.url, serve({"/": links()}).url, files=True, retries=1)
    assert {record.error for record in job.records()} == {"truncated", None}
    assert len(server.pages) <= 4


@pytest.mark.parametrize("others", [{"date": MONDAY}, {}, {"date": TUESDAY, "etag": 'W/"a"'}], ids=str)
def test_two_versions_with_one_weak_date_are_not_spliced(serve, crawl, others):
    file = LargeFile(3 * MB, breaks=[MB], validators={"last_modified": MONDAY, **others})

    def route(hit):
        if file.sent == MB:
            file.content = file.content[::-1]
        return file(hit)

    assert_is_whole(crawl(serve({"/": route}).url, files=True), file)


def test_a_range_without_the_etag_is_not_trusted_and_is_not_asked_for_without_end(serve, crawl):
    file = LargeFile(3 * MB, breaks=[MB] * 50, obeys_if_range=False)

    def route(hit):
        file.validators = {} if "range" in hit.headers else {"etag": '"one"'}
        return file(hit)

    server = serve({"/": route})
    job = crawl(server.url, serve({"/": links()}).url, files=True, retries=1)
    assert {record.error for record in job.records()} == {"truncated", None}
    assert len(server.pages) <= 8


def test_a_note_of_version_1_with_a_weak_date_is_not_continued():
    body, note = partial.paths_of(Path(), bytes(16))
    body.parent.mkdir()
    body.write_bytes(bytes(2 * MB))
    fields = json.loads((ROOT / "tests" / "fixtures" / "partial-1.json").read_text())
    fields["head"] = fields["head"].replace('ETag: "one"', f"Last-Modified: {MONDAY}\r\nDate: {MONDAY}")
    note.write_text(json.dumps(fields))
    download = PartialBody(Path(), bytes(16), fields["url"], SIZE)
    assert download.resume() == {}
    download.conclude(HttpResponse(503))


def test_a_download_goes_on_after_a_kill(serve, start, crawl, transport):
    file = LargeFile(SIZE, breaks=[6 * MB], stall=100)
    server = serve({"/": file})
    first = start("run", server.url, "--files", "--transport", transport, "--fetchers", 1)
    wait_until(lambda: any(size > 4 * MB for _, size in partial.downloads_in(Path("crawl"))))
    [download] = wait_until(lambda: status_of()["downloads"])
    assert (download["url"], download["size"]) == (f"{server.url}/", SIZE)
    first.kill_all()
    first.finish(-signal.SIGKILL)
    crawl(server.url)
    assert_is_whole(Job("crawl"), file)
    assert file.sent <= 1.1 * SIZE


def test_a_note_of_version_1_is_trusted_as_far_as_it_was_synced_before_a_reboot():
    body, note = partial.paths_of(Path(), bytes(16))
    body.parent.mkdir()
    body.write_bytes(bytes(2 * MB))
    shutil.copy(ROOT / "tests" / "fixtures" / "partial-1.json", note)
    download = PartialBody(Path(), bytes(16), "https://site.example/a.zip", SIZE)
    headers = download.resume()
    download.conclude(HttpResponse(503))
    assert (headers["Range"], headers["If-Range"], body.stat().st_size) == (f"bytes={MB}-", '"one"', MB)


def test_max_size_still_limits_the_html_that_is_read(serve, crawl):
    server = serve({"/": links("/long"), "/long": links("/behind", head="x" * 5000), "/behind": reply("")})
    job = crawl(server.url, files=True, max_size=1000)
    assert [(each.error, each.body) for each in job.records()] == [
        (None, "stored"),
        ("page_too_large", "stored"),
    ]
    assert [each.error for each in crawl(max_size="100MB").records()] == [None] * 3


def test_a_failed_download_is_shown_and_goes_on_when_it_is_retried(serve, crawl):
    file = LargeFile(SIZE, breaks=[3 * MB] + [0] * 50)
    server = serve({"/": file})
    assert crawl(server.url, files=True, retries=0).status().errors == {"truncated": 1}
    assert "3 of 14 MB" in fastcrawl_in_process("status").stdout
    file.breaks.clear()
    job = crawl(retry_failed=True)
    assert ([each.error for each in job.records()], file.sent) == ([None], SIZE)
    assert stored()[-2].payload == file.content
