"""A Fetcher's writer and the Store, with the messages between them delivered by hand."""

import gzip
import pickle
import re
from pathlib import Path

import pytest

from fastcrawl._archive.folder import FolderArchive
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._core import Exchange
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result, ResultBatch
from fastcrawl._settings.sources import read_options
from fastcrawl._store.store import Store
from support.archive import assert_is_sound, files_of, stored


class Job:
    def __init__(self, folder, settings):
        self.folder, self.rules = folder, settings.rules()
        self.label = opening.begin_epoch(folder, print, is_restart=False).archive_label
        self.store = Store(folder, settings)

    def writer(self):
        return CaptureWriter("fetcher", FolderArchive(self.folder, self.label))

    def written(self, writer, bodies, *, is_answered=True):
        """Writes a page for each name, with its body, and returns the message for the Store."""
        batch = ResultBatch()
        for name, body in bodies.items():
            url = f"http://a.com/{name}"
            head = b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % len(body)
            request = b"GET / HTTP/1.1\r\n\r\n"
            exchange = Exchange(url, 1e9, request, 200, head, None, body, None, False, None, False)
            batch.add(Result(Request(self.rules.key(url), url, 1, None), 1e9, 200, exchange=exchange))
        ((_, answer),) = self.store.receive([writer.query(batch)], 1e9)
        return pickle.loads(pickle.dumps(writer.write(batch, answer if is_answered else None)))

    def commit(self, *messages):
        self.store.receive(list(messages), 1e9)

    def archived(self):
        """The name and the kind of each response in the files, once the run has ended."""
        self.store.close()
        opening.end_epoch(self.folder, print)
        assert_is_sound()
        return sorted((each.url[13:], each.kind) for each in stored() if each.kind in ("response", "revisit"))


@pytest.fixture
def job():
    folder = Folder("crawl")
    with opening.open_job(folder, read_options({"urls": ["http://a.com/"]}), print) as opened:
        yield Job(folder, opened.settings)


def names_in(path):
    return re.findall(
        r"Type: request.*?URI: http://a.com/(\w+)", gzip.decompress(path.read_bytes()).decode(), re.S
    )


def test_the_answer_cuts_off_what_the_store_has_refused(job):
    writer = job.writer()
    job.commit(job.written(writer, {"a": b"A"}))
    job.commit(job.written(writer, {"b": b"B", "a": b"again", "c": b"C"}))
    job.commit(job.written(writer, {"d": b"A"}))
    assert list(map(names_in, files_of())) == [["a", "b", "d"], ["c"]]
    assert job.archived() == [("a", "response"), ("b", "response"), ("c", "response"), ("d", "revisit")]


def test_a_write_that_follows_a_lost_one_is_copied(job):
    writer = job.writer()
    job.commit(job.written(writer, {"a": b"A"}))
    late = job.written(writer, {"lost": b"L"})
    job.commit(job.written(writer, {"b": b"B"}))
    job.commit(job.written(writer, {"c": b"C"}), late)
    assert list(map(names_in, files_of())) == [["a", "c"], ["b"]]
    assert job.archived() == [(name, "response") for name in "abc"]


def test_a_payload_is_stored_once_even_if_no_answer_comes(job):
    writer = job.writer()
    job.commit(job.written(writer, {"a": b"same"}, is_answered=False))
    job.commit(job.written(writer, {"b": b"same", "c": b"C"}, is_answered=False))
    job.commit(job.written(writer, {"d": b"D"}, is_answered=False))
    assert job.archived() == [("a", "response"), ("b", "revisit"), ("c", "response"), ("d", "response")]


@pytest.mark.parametrize("together", [True, False], ids=["one commit", "two commits"])
def test_two_fetchers_that_were_both_told_a_payload_is_new_store_it_once(job, together):
    messages = [job.written(job.writer(), {name: b"same"}) for name in "ab"]
    for group in [messages] if together else zip(messages, strict=True):
        job.commit(*group)
    assert job.archived() == [("a", "response"), ("b", "revisit")]


def test_the_number_of_a_segment_that_was_moved_away_is_not_used_again(job):
    job.commit(job.written(job.writer(), {"a": b"A"}))
    (first,) = files_of()
    first.rename(Path("elsewhere"))
    job.commit(job.written(job.writer(), {"b": b"B"}))
    assert files_of() != [first]
    job.store.close()
