"""What is particular to --archive s3://. The tests marked `both_stores` cover what is not."""

import gzip
import json
import random
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

from fastcrawl import Job, UsageError
from fastcrawl._archive.archive import archive_of, label_of
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._model.result import ResultBatch, Results
from fastcrawl._store.store import Store
from support.archive import assert_is_sound, holders_of, stored
from support.command import fastcrawl, wait_until
from support.command import fastcrawl_in_process as run
from support.content import prose
from support.server import links, reply, tree
from support.servers import SECRET_KEY


def objects(bucket):
    return [each["path"] for each in bucket.store.list().collect()]


def archived_urls():
    return sorted(each.url for each in stored() if each.kind in ("response", "revisit"))


def test_the_job_folder_holds_no_body_and_no_key(serve, crawl, bucket, monkeypatch):
    job = crawl(serve(tree(30)).url, archive=bucket.url)
    assert not Path("crawl/warc").exists()
    assert holders_of(SECRET_KEY.encode(), job) == []
    assert not any(b"s3://" in each.payload for each in stored())
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    assert job.status().complete and len(run("export").stdout.splitlines()) == 30
    assert "needs keys" in run("verify", status=2).stderr


@pytest.mark.parametrize(
    ("variables", "url", "words"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "s3://pages/a", "refuses the keys"),
        ({"AWS_ACCESS_KEY_ID": "wrong"}, "s3://pages/a", "refuses the keys"),
        ({"AWS_ACCESS_KEY_ID": ""}, "s3://pages/a", "needs keys"),
        ({"AWS_ENDPOINT_URL": "http://127.0.0.1:9"}, "s3://pages", "127.0.0.1:9 does not answer"),
        ({"AWS_ENDPOINT_URL": "127.0.0.1:9"}, "s3://pages", "must be a URL"),
        ({}, "s3://other/a", "no such bucket"),
        ({}, "pages/a", "must be like s3://"),
        ({}, "s3://me:wrong@pages/a", "must be like s3://"),
        ({}, "s3://pages/../a", "must be like s3://"),
    ],
)
def test_what_cannot_work_is_refused_before_any_request(
    serve, crawl, bucket, monkeypatch, variables, url, words
):
    server = serve(tree(1))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(UsageError, match=words) as error:
        crawl(server.url, archive=url)
    assert (server.hits, Path("crawl").exists(), "wrong" in str(error.value)) == ([], False, False)


def test_a_resume_removes_only_its_own_unnamed_objects(serve, crawl, bucket, capsys):
    server = serve(tree(30))
    crawl(server.url, archive=bucket.url, max_pages=10)
    crawl(server.url, archive=bucket.url, job="other")
    with Catalog.reading(Folder("crawl")) as catalog:
        name, bodies = label_of(catalog).name, archive_of(catalog)
    bucket.store.put(f"{name}/notes.txt", b"mine")
    bucket.store.put(foreign := f"{name}/{name}-{7:019}.warc.gz", b"of an unknown uploader")
    before = objects(bucket)
    bodies.write(segment := bodies.create(), b"of a Fetcher that was killed")
    bodies.sync(segment)
    assert len(objects(bucket)) == len(before) + 1
    crawl()
    assert objects(bucket) == before
    assert capsys.readouterr().err.count(foreign) == 1
    assert foreign in run("remove", "crawl", "/3$").stderr and foreign in objects(bucket)
    with pytest.raises(UsageError, match="--archive is fixed"):
        crawl(archive=f"{bucket.url}/else")


def test_refused_captures_leave_the_bucket_and_their_copies_stay_whole(serve, crawl, bucket, monkeypatch):
    """The Store misses one result of a batch, which holds the payload of the others. It is fetched again."""
    receive, missed = Store.receive, []

    def lose_an_original(store, messages, now):
        for batch in (each for each in messages if isinstance(each, ResultBatch) and not missed):
            places = [each.capture.payload_place for each in batch.results]
            missed.extend(each for each in batch.results if each.capture.place in places)
            batch.results = Results.of(each for each in batch.results if each not in missed)
        return receive(store, messages, now)

    monkeypatch.setattr(Store, "receive", lose_an_original)
    monkeypatch.setattr("fastcrawl._fetcher.outbox.IDLE_FLUSH_DELAY", 5)
    pages = {f"/{number}": reply("<p>Same") for number in range(8)}
    server = serve({"/": links(*pages)} | pages)
    job = crawl(server.url, archive=bucket.url)
    assert (len(missed), server.repeats()) == (1, 1)
    assert archived_urls() == sorted(record.url for record in job.records())
    assert Counter(record.data for record in job.records(extract=lambda page: page.text))["<p>Same"] == 8
    assert run("verify").stdout == "Sound: 9 records, 10 archived responses\n"
    assert_is_sound()


def test_a_download_that_breaks_off_is_kept_as_far_as_it_came(serve, crawl, bucket):
    server = serve({"/": links("/short", "/a"), "/a": reply("A"), "/short": [reply("x" * 100)[:-40]]})
    job = crawl(server.url, archive=bucket.url, retries=1)
    assert archived_urls() == [f"{server.url}/{path}" for path in ("", "a", "short")]
    assert job.show(f"{server.url}/short").body == b"x" * 60


def test_a_bucket_that_goes_away_pauses_the_crawl(serve, start, bucket):
    noise = random.Random(1).randbytes(400_000)
    pages = [f"/{number}" for number in range(300)]
    is_down = threading.Event()

    def route(hit):
        if hit.target == "/20":
            is_down.wait(60)
        return reply(noise + hit.target.encode(), type="a/b") if hit.target in pages else links(*pages)

    server = serve(route)
    options = "--rate inf --fetchers 1 --per-domain 1 --files"
    command = start("run", server.url, "--archive", bucket.url, *options.split())
    wait_until(lambda: "/20" in server.targets)
    bucket.server.stop()
    try:
        is_down.set()
        wait_until(lambda: "waits for its bucket" in command.errors())
        requests, records = len(server.hits), Job("crawl").status().fetched
        time.sleep(0.5)
        assert requests == len(server.hits) < 100 and records == Job("crawl").status().fetched <= 21
        assert "does not answer" in run("show", "crawl", server.url, status=1).stderr
    finally:
        bucket.server.start()
    command.finish()
    assert server.repeats() == 0
    assert run("verify").stdout == "Sound: 301 records, 302 archived responses\n"


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_lost_object_is_named_and_its_pages_are_fetched_again(serve, crawl, bucket, is_cut):
    server = serve(tree(30, fanout=30))
    job = crawl(server.url, archive=bucket.url)
    largest = max(bucket.store.list().collect(), key=lambda each: each["size"])
    if is_cut:
        bucket.store.put(largest["path"], bucket.store.get(largest["path"]).bytes()[: largest["size"] // 2])
    else:
        bucket.store.delete(largest["path"])
    report = run("verify", status=3).stdout
    assert f"{bucket.url}/{largest['path']} is {'cut short' if is_cut else 'missing'}" in report
    run("verify", "--repair")
    crawl(strict=True)
    assert server.repeats() == report.count("Lost: ") > 0
    assert all(record.data == {"name": record.title} for record in job.records(select="name=title"))
    assert_is_sound()


def test_seeds_come_from_a_bucket_and_exports_go_to_one(serve, crawl, bucket):
    server = serve(lambda hit: reply(f"<h1>{hit.target}</h1><p>{prose(len(hit.target))}"))
    bucket.store.put("top.csv.gz", gzip.compress(f"rank,url\n1,{server.url}/a\n2,{server.url}/bb\n".encode()))
    crawl(seeds=f"{bucket.url}/top.csv.gz", archive=f"{bucket.url}/archive")
    fastcrawl("export", "--text", "-o", f"{bucket.url}/out/pages.jsonl")
    lines = bytes(bucket.store.get("out/pages.jsonl").bytes()).splitlines()
    assert sorted(json.loads(line)["text"].split()[0] for line in lines) == ["/a", "/bb"]
    Job("crawl").export(f"{bucket.url}/out/md/", markdown=True)
    assert [name for name in objects(bucket) if name.startswith("out/")] == [
        f"out/md/127.0.0.1_{server.port}/a.md",
        f"out/md/127.0.0.1_{server.port}/bb.md",
        "out/pages.jsonl",
    ]
    assert "no such bucket" in fastcrawl("export", "-o", "s3://other/a.csv", status=2).stderr
    assert "name a file" in run("export", "-o", "s3://pages", status=2).stderr
    with pytest.raises(UsageError, match=r"none\.txt: there is no such object"):
        crawl(seeds=f"{bucket.url}/none.txt")


def test_a_body_that_is_uploaded_in_parts_comes_back_whole(serve, crawl, bucket):
    noise = random.Random(1).randbytes(20_000_000)
    server = serve({"/": reply(noise, type="a/b")})
    assert crawl(server.url, archive=bucket.url, files=True).show(server.url).body == noise


@pytest.mark.parametrize(
    ("format", "page", "charset"), [("mirror", "a.html", "utf-8"), ("files", "a", "windows-1252")]
)
def test_exported_objects_have_their_content_types(serve, crawl, bucket, format, page, charset):
    routes = {
        "/a": reply(
            b"<img src=/logo><link rel=stylesheet href=/s.css>\xe9", type="text/html; charset=latin1"
        ),
        "/logo": reply(b"\x89PNG", type="image/png"),
        "/s.css": reply("a {}", type="text/css; charset=utf-8"),
    }
    server = serve(routes)
    job = crawl(f"{server.url}/a", assets=True)
    job.export(f"{bucket.url}/site/", format=format)
    job.export(f"{bucket.url}/pages.csv")
    types = {Path(name).name: bucket.store.get(name).attributes["Content-Type"] for name in objects(bucket)}
    assert types == {
        page: f"text/html; charset={charset}",
        "logo": "image/png",
        "s.css": "text/css; charset=utf-8",
        "pages.csv": "text/csv; charset=utf-8",
    }
