"""Copies of a job folder share its bucket. None deletes what another needs, and no job locks itself out."""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import threading
import time
from pathlib import Path

import pytest

from fastcrawl import Job, JobError
from fastcrawl._archive.archive import archive_of, label_of
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import ownership
from fastcrawl._jobs.takedown import remove_job
from fastcrawl._model.batch import Batch
from support.archive import files_holding
from support.command import fastcrawl, wait_until
from support.command import fastcrawl_in_process as run
from support.server import tree
from support.shared import ROOT

PAGES = 20
WRITING_COMMANDS = (
    "run --job {} --max-pages none",
    "recrawl {} --all",
    "remove {} nothing",
    "remove {} /2$",
)


class Killed(BaseException):
    pass


@pytest.fixture(autouse=True)
def _quick_heartbeats(monkeypatch):
    monkeypatch.setattr(ownership, "HEARTBEAT_INTERVAL", 0.2)


@pytest.fixture
def site(serve, crawl, bucket):
    """The job in `crawl` has fetched its first five pages."""
    server = serve(tree(PAGES))
    crawl(server.url, archive=bucket.url, max_pages=5)
    return server


def archive_objects(bucket):
    return {each["path"] for each in bucket.store.list().collect() if each["path"].endswith(".gz")}


def marker_of(job):
    with Catalog.reading(Folder(job)) as catalog:
        return f"{label_of(catalog).name}.owner.json"


def assert_verifies(job, records):
    assert run("verify", job).stdout.startswith(f"Sound: {records} records")


def assert_is_refused(job, words="older copy"):
    for command in WRITING_COMMANDS:
        assert words in run(*command.format(job).split(), status=1).stderr
    with pytest.raises(JobError, match=words):
        remove_job(Folder(job))


def upload_without_commit(job):
    with Catalog.reading(Folder(job)) as catalog:
        bodies = archive_of(catalog)
    bodies.write(segment := bodies.create(0), b"never committed")
    bodies.sync(segment)


def leave_as_killed(job):
    with contextlib.suppress(Killed), ownership.held(Folder(job)):
        upload_without_commit(job)
        raise Killed


def make_like_first_release(job, bucket):
    bucket.store.delete(marker_of(job))
    with contextlib.closing(sqlite3.connect(f"{job}/pages.sqlite", isolation_level=None)) as db:
        db.execute("DELETE FROM meta WHERE name IN ('uploader', 'uploader_location', 'marker_tokens')")


def copy_while_running(job, copy):
    """Copies the files as a snapshot of the disk would, without disturbing this process's locks."""
    subprocess.run(["cp", "-r", job, copy], check=True)


@contextlib.contextmanager
def running_until_released(site, crawl):
    """The crawl waits for its last page during the block."""
    route, release, errors = site.routes, threading.Event(), []
    site.routes = lambda hit: (hit.target != f"/{PAGES - 1}" or release.wait(60)) and route(hit)

    def go_on():
        try:
            crawl(max_pages=None)
        except JobError as error:
            errors.append(str(error))

    thread = threading.Thread(target=go_on)
    thread.start()
    try:
        wait_until(lambda: Job("crawl").status().fetched == PAGES - 1)
        yield errors
    finally:
        release.set()
        thread.join()


@pytest.mark.parametrize("has_marker", [True, False])
def test_no_command_on_an_older_copy_harms_the_original(site, crawl, bucket, has_marker):
    shutil.copytree("crawl", "copy")
    crawl(max_pages=None)
    if not has_marker:
        make_like_first_release("crawl", bucket)
        make_like_first_release("copy", bucket)
    before = archive_objects(bucket)
    assert_is_refused("copy")
    for command in (
        "status copy",
        "export copy",
        f"show copy {site.url}/1",
        f"explain copy {site.url}/1",
        "remove copy /2$ --dry-run",
        "verify copy --repair",
    ):
        run(*command.split())
    # These may fork, which a process that has used a bucket cannot do.
    fastcrawl("report", "copy")
    assert "title" in fastcrawl("learn", "copy", f"{site.url}/1", "title=Page 1").stdout
    assert Job("copy").export("copy.wacz") == Job("copy").export("copy.jsonl", markdown=True) == 5
    assert archive_objects(bucket) == before
    assert_verifies("crawl", PAGES)
    assert run("remove", "crawl", "/2$").stdout == f"{site.url}/2\n"
    assert "older copy" in run("verify", "copy", "--repair", status=3).stdout
    crawl()
    assert_verifies("crawl", PAGES - 1)


def test_the_copy_that_goes_on_first_is_the_newer_until_the_other_takes_over(site, crawl, bucket):
    shutil.copytree("crawl", "copy")
    run("remove", "copy", "nothing")
    assert "is a copy of" in run("remove", "copy", "/2$", status=1).stderr
    crawl(job="copy", max_pages=None)
    assert_is_refused("crawl")
    assert_verifies("crawl", 5)
    advice = run("run", status=1).stderr.rpartition("fastcrawl ")[2]
    run(*advice.split())
    crawl(max_pages=None)
    assert_is_refused("copy")
    assert_verifies("crawl", PAGES)
    assert_verifies("copy", PAGES)


def test_a_copy_of_a_running_job_is_refused_then_and_later(site, crawl):
    with running_until_released(site, crawl) as errors:
        copy_while_running("crawl", "copy")
        assert "that is running" in run("run", "--job", "copy", status=1).stderr
    assert errors == []
    assert_is_refused("copy")
    assert_verifies("crawl", PAGES)


def test_a_copy_from_the_middle_of_a_run_that_was_killed_is_refused(site, crawl, bucket):
    with contextlib.suppress(Killed), ownership.held(Folder("crawl")):
        copy_while_running("crawl", "copy")
        with Catalog.open(Folder("crawl")) as catalog:
            catalog.journal.append(Batch(), even_if_empty=True)
            progress = catalog.journal.head
        marker = marker_of("crawl")
        wait_until(lambda: json.loads(bytes(bucket.store.get(marker).bytes()))["progress"] == progress)
        raise Killed
    assert_is_refused("copy")
    assert crawl(max_pages=None).status().fetched == PAGES


def test_a_run_ends_when_a_copy_takes_over(site, crawl, monkeypatch):
    # Without conditional writes, a heartbeat that is under way can overwrite the copy's marker.
    monkeypatch.setattr(ownership, "HEARTBEAT_INTERVAL", 60)
    shutil.copytree("crawl", "copy")
    with running_until_released(site, crawl) as errors:
        run("verify", "copy", "--take-over")
        upload_without_commit("copy")
    assert len(errors) == 1 and "older copy" in errors[0]
    crawl(job="copy", max_pages=None)
    assert_verifies("crawl", PAGES)
    assert_verifies("copy", PAGES)


def test_a_heartbeat_notices_another_owner(site, bucket):
    other = (ROOT / "tests" / "fixtures" / "owner-1.json").read_bytes()
    with pytest.raises(JobError, match="older copy"), ownership.held(Folder("crawl")) as is_lost:
        wait_until(lambda: bucket.store.put(marker_of("crawl"), other) and is_lost.wait(0.3))
    with Catalog.open(Folder("crawl")) as catalog:
        catalog.meta.set("marker_tokens", [json.loads(other)["token"]])
    run("run")


@pytest.mark.parametrize("is_written", [False, True])
def test_no_number_of_kills_locks_a_job_out(site, crawl, bucket, monkeypatch, is_written):
    write, before = ownership._MarkerObject.write, archive_objects(bucket)
    leave_as_killed("crawl")

    def write_and_die(stored, marker):
        if is_written:
            write(stored, marker)
        raise Killed

    with monkeypatch.context() as patch:
        patch.setattr(ownership._MarkerObject, "write", write_and_die)
        patch.setattr(ownership, "TOKENS_KEPT", 2)
        for _ in range(5):
            leave_as_killed("crawl")
    crawl()
    assert archive_objects(bucket) == before


def test_a_killed_job_that_is_renamed_tidies_up(site, crawl, bucket):
    before = archive_objects(bucket)
    leave_as_killed("crawl")
    Path("crawl").rename("moved")
    crawl(job="moved")
    assert archive_objects(bucket) == before


def test_a_killed_job_that_moves_to_another_disk_goes_on_and_keeps_what_is_in_doubt(site, crawl, bucket):
    leave_as_killed("crawl")
    before = archive_objects(bucket)
    shutil.copytree("crawl", "moved")
    shutil.rmtree("crawl")
    assert "objects that belong to no record (1)" in run("run", "--job", "moved").stderr
    assert archive_objects(bucket) == before
    run("remove", "moved", "/2$")
    assert_verifies("moved", 4)


def test_a_killed_job_of_the_first_release_goes_on_but_removes_only_when_told(site, crawl, bucket):
    upload_without_commit("crawl")
    make_like_first_release("crawl", bucket)
    Path("crawl/status.json").unlink()
    before = archive_objects(bucket)
    crawl(max_pages=None)
    assert archive_objects(bucket) > before
    assert "--take-over" in run("remove", "crawl", "/2$", status=1).stderr
    run("verify", "--take-over")
    run("remove", "crawl", "/2$")
    assert_verifies("crawl", PAGES - 1)


def test_a_fresh_copy_of_an_idle_job_of_the_first_release_removes_only_when_told(site, bucket):
    make_like_first_release("crawl", bucket)
    time.sleep(0.05)  # The clock of a file's change may lag by some milliseconds.
    shutil.copytree("crawl", "copy")
    before = archive_objects(bucket)
    assert "--take-over" in run("remove", "copy", "/2$", status=1).stderr
    assert archive_objects(bucket) == before
    assert_verifies("crawl", 5)
    run("verify", "copy", "--take-over")
    run("remove", "copy", "/2$")
    assert_verifies("copy", 4)


def test_a_copy_rewrites_an_inherited_object_and_leaves_it_until_a_removal(site, crawl, bucket):
    with Catalog.open(Folder("crawl")) as catalog:
        for segment, _ in catalog.segments.in_order():
            catalog.segments.note_partly_committed(segment)
    shutil.copytree("crawl", "copy")
    before = archive_objects(bucket)
    crawl(job="copy")
    assert len(archive_objects(bucket)) == 2 * len(before)
    assert_verifies("crawl", 5)
    run("remove", "copy", "/2$")
    assert files_holding("Page 2<", job="copy") == []


def test_deleting_a_job_leaves_nothing_in_its_bucket(site, bucket):
    leave_as_killed("crawl")
    remove_job(Folder("crawl"))
    assert bucket.store.list().collect() == []
