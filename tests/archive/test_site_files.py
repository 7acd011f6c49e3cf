"""robots.txt and tdmrep.json in the archive."""

import gzip
import pickle
import time
from pathlib import Path

import pytest

from fastcrawl._archive.exchanges import as_site_file
from fastcrawl._archive.folder import FolderArchive
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._core import Exchange
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.result import ResultBatch
from fastcrawl._scheduler.site import SiteRobots
from fastcrawl._settings.sources import read_options
from fastcrawl._store.store import Store
from support.archive import assert_is_sound, files_holding, site_files, stored
from support.command import fastcrawl_in_process as run
from support.server import by_path, in_turn, links, redirect, reply

ALLOWS, REFUSES = b"User-agent: *\nAllow: /\n", b"User-agent: *\nContent-Signal: ai-train=no\n"


@pytest.fixture
def recrawl_next_day(monkeypatch):
    def recrawl():
        began_at = time.time()
        monkeypatch.setattr(SiteRobots, "is_fresh", lambda self, *_: (self.read_at or 0) >= began_at)
        run("recrawl", "--all")

    return recrawl


def responses():
    found = [each for each in site_files() if each.kind != "request"]
    return sorted(found, key=lambda each: each.fields["WARC-Date"])


def paths_of(records):
    return ["/" + each.url.split("/", 3)[3] for each in records]


@pytest.mark.both_stores
def test_each_version_is_archived_once_and_can_be_shown(serve, crawl, recrawl_next_day):
    zipped = gzip.compress(ALLOWS)
    answers = [reply(zipped, content_encoding="gzip"), reply(ALLOWS), reply(REFUSES), reply(ALLOWS)]
    server = serve({"/robots.txt": in_turn(*answers), "/": reply("<p>Home")})
    url = f"{server.url}/robots.txt"
    job = crawl(server.url, max_pages=1)
    for _ in answers[1:]:
        recrawl_next_day()
    assert [each.payload for each in responses()] == [zipped, REFUSES, ALLOWS]
    first_request = next(each for each in site_files() if each.kind == "request")
    assert first_request.headers == server.hits[0].headers
    assert list(by_path(job)) == ["/"]
    assert run("verify").stdout.endswith(f" {3 + len(answers)} archived responses\n")
    assert run("show", url).stdout == ALLOWS.decode()
    assert run("show", url, "--at", responses()[1].fields["WARC-Date"]).stdout == REFUSES.decode()
    run("export", "-o", "index.cdxj")
    assert Path("index.cdxj").read_text().count(f'"{url}"') == 3
    run("export", "--format", "mirror", "-o", "mirror")
    assert not list(Path("mirror").rglob("robots*"))


def test_a_missing_file_and_each_redirect_are_archived_once(serve, crawl, recrawl_next_day):
    missing = in_turn(reply("Not here at 1:00", 404), reply("Not here at 2:00", 404))
    server = serve({"/robots.txt": redirect("/rules"), "/rules": missing, "/": reply("<p>Home")})
    crawl(server.url)
    recrawl_next_day()
    assert (server.targets.count("/rules"), paths_of(responses())) == (2, ["/robots.txt", "/rules"])
    assert run("show", f"{server.url}/rules", "--headers").stdout.startswith("HTTP/1.1 404")
    assert_is_sound()


def test_a_page_that_is_served_as_a_sites_file_is_a_page_only_at_its_own_url(serve, crawl):
    server = serve(lambda hit: reply("<html><p>The same for every URL"))
    crawl(server.url, purpose="ai-train")
    types = [each.fields["WARC-Identified-Payload-Type"] for each in responses()]
    assert (paths_of(responses()), types) == (["/robots.txt", "/.well-known/tdmrep.json"], ["text/plain"] * 2)
    assert (responses()[1].payload, responses()[1].fields["WARC-Truncated"]) == (b"", "unspecified")
    assert [each.kind for each in stored()] == ["warcinfo", "response", "request"]


def test_secrets_are_redacted(serve, crawl):
    secret = "s3cr3t-t0ken-0123456789"
    echo = reply(gzip.compress(f"# For {secret}\n".encode()), content_encoding="gzip")
    crawl(serve({"/robots.txt": echo, "/": links()}).url, header=[f"Authorization: Bearer {secret}"])
    (response,) = responses()
    assert response.payload.startswith(b"# For ") and files_holding(secret) == []


def test_remove_takes_the_file_out_for_good(serve, crawl, recrawl_next_day):
    server = serve({"/robots.txt": reply(REFUSES), "/": links("/a"), "/a": links()}, hosts=2)
    crawl(*server.urls)
    run("remove", "crawl", "/a$")
    assert len(responses()) == 2
    run("remove", "crawl", server.urls[0])
    assert [each.url for each in responses()] == [f"{server.urls[1]}/robots.txt"]
    run("remove", "crawl", "/robots.txt")
    recrawl_next_day()
    assert (server.targets.count("/robots.txt"), responses()) == (3, [])
    assert_is_sound()


def test_no_bodies_makes_no_archive(serve, crawl):
    crawl(serve({"/robots.txt": reply(ALLOWS), "/": links()}).url, bodies=False)
    assert not list(Path("crawl").glob("warc/*"))


@pytest.mark.parametrize("is_relayed", [False, True])
def test_late_and_repeated_messages_add_no_version(is_relayed):
    folder = Folder("crawl")
    with opening.open_job(folder, read_options({"urls": ["http://a.com/"]}), print) as opened:
        label = opening.begin_epoch(folder, print, is_restart=False).archive_label
        store = Store(folder, opened.settings)

        def message(now, body):
            """What a new Fetcher sends that has had no answer from the Store."""
            batch, url, head = ResultBatch(), "http://a.com/robots.txt", b"HTTP/1.1 200 OK\r\n\r\n"
            request = b"GET /robots.txt HTTP/1.1\r\n\r\n"
            exchange = Exchange(url, now, request, 200, head, None, body, None, False, None, False)
            batch.add(as_site_file(exchange, HttpResponse(200, body=body)))
            writer = CaptureWriter("fetcher", None if is_relayed else FolderArchive(folder, label))
            return pickle.loads(pickle.dumps(writer.write(batch)))

        first, change = message(2, ALLOWS), message(4, REFUSES)
        for messages in (
            [first, change, first],
            [message(3, ALLOWS), message(1, ALLOWS), change],
            [message(5, REFUSES), message(6, ALLOWS), message(7, ALLOWS)],
        ):
            store.receive(messages, 10)
        store.close()
        opening.end_epoch(folder, print)
    assert [each.payload for each in responses()] == [ALLOWS, REFUSES, ALLOWS]
    assert not [each for each in stored() if each.kind != "warcinfo"]
