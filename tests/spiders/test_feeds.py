import json
import os
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.shop_spider import PAGES, Shop

FEEDS = {
    "all.json": {"format": "json", "indent": 2},
    "all.jsonl": {"format": "jsonlines"},
    "all.xml": {"format": "xml", "encoding": "latin-1"},
    "all.pickle": {"format": "pickle"},
    "blends.csv": {"format": "csv", "item_classes": ["shop.Blend"], "encoding": "utf-8-sig"},
    "%(name)s-%(shelf)s.csv": {"format": "csv", "fields": {"number": "No.", "shelf": "Shelf"}},
    "batch-%(batch_id)d.json": {"format": "json", "batch_item_count": 5},
    "all.jsonl.bz2": {"format": "jsonl", "postprocessing": ["scrapy.extensions.postprocessing.Bz2Plugin"]},
}


@pytest.fixture
def shop(forks, serve):
    yield Shop(forks, serve)
    forks.end_command()


def feeds_in(folder):
    return ["-s", "FEEDS=" + json.dumps({f"{folder}/{name}": options for name, options in FEEDS.items()})]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_bytes_are_scrapys_with_and_without_interruptions(shop):
    shop.forks.run("scrapy", "runspider", "shop.py", *feeds_in("theirs"))
    theirs = files_in("theirs")
    assert len(theirs) == len(FEEDS) + 2
    shop.run(*feeds_in("ours"))
    assert files_in("ours") == theirs
    for number, signal in ((1, "SIGKILL"), (2, "SIGINT"), (5, "SIGKILL")):
        shop.stop_at(number, signal, *feeds_in("resumed"))
    shop.run(*feeds_in("resumed"))
    assert "/1" not in shop.requested
    # A pickle depends on which equal strings are one object.
    assert files_in("resumed") | {"all.pickle": b""} == theirs | {"all.pickle": b""}


def test_appending_keeps_what_the_files_held_and_leaves_them_well_formed(shop):
    feeds = ["-o", "a.json", "-o", "a.xml", "-o", "a.jsonl"]

    def shelves():
        in_json = [item.get("shelf") for item in json.loads(Path("a.json").read_text())]
        assert [item.findtext("shelf") for item in ElementTree.parse("a.xml").getroot()] == in_json
        return in_json

    shop.run(*feeds)
    shop.stop_at(2, "SIGTERM", *feeds, "-a", "shelf=cocoa")
    interrupted = shelves()
    assert "cocoa" in interrupted
    shop.stop_at(5, "SIGKILL", *feeds, "-a", "shelf=cocoa")
    assert shelves() == interrupted
    shop.run(*feeds, "-a", "shelf=cocoa")
    assert shelves() == [None, "tea"] * PAGES + [None, "cocoa"] * PAGES
    assert [json.loads(line).get("shelf") for line in Path("a.jsonl").read_text().splitlines()] == shelves()


def test_a_time_in_the_name_stays_that_of_the_first_run(shop):
    shop.stop_at(2, "SIGINT", "-O", "out/%(batch_time)s.json")
    shop.run("-O", "out/%(batch_time)s.json")
    (feed,) = files_in("out").values()
    assert len(json.loads(feed)) == 2 * PAGES


def test_an_item_that_holds_a_given_secret_is_the_same_after_a_resume(shop):
    shop.write(("Note(number, self.shelf)", "Note(number, self.api_key)"))
    arguments = ["-a", "api_key=k3y-0123456789", "-O", "items.json"]
    shop.stop_at(2, "SIGINT", *arguments)
    shop.run(*arguments)
    assert Path("items.json").read_text().count("k3y-0123456789") == PAGES


def test_standard_output_gets_the_whole_feed(shop):
    shop.stop_at(2, "SIGINT", "-o", "-:json")
    assert len(json.loads(shop.run("-o", "-:json", "--quiet"))) == 2 * PAGES


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        (["-o", "items.docx"], "Unrecognized output format"),
        (["-o", "broken.json"], "broken.json does not hold a whole JSON feed"),
        (["-O", "broken.json/items.json"], "cannot make the folder of the feed"),
        (["-O", "%(colour)s.json"], "must be an attribute of the spider"),
        (["-O", "job/status.json", "--job", "job"], "belongs to the job"),
        (["-O", "gopher://shop.example/items.json"], "no feed would be written"),
    ],
)
def test_a_feed_that_cannot_work_is_refused_before_any_request(shop, feed, message):
    Path("broken.json").write_text("[{")
    assert message in shop.run(*feed, status=2)
    assert not shop.server.hits
    assert Path("broken.json").read_text() == "[{"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_after_a_feed_has_failed_the_same_job_writes_it_without_crawling_again(shop):
    assert "Run the same command" in shop.run("-O", "/dev/full:jsonl", status=1)
    shop.run("-O", "items.json")
    assert not shop.requested
    assert len(json.loads(Path("items.json").read_text())) == 2 * PAGES


def test_an_empty_feed_is_reported(shop):
    shop.write(("yield Blend(", "yield 1 / 0 or Blend("))
    assert "gave no item, and 1 of its callbacks raised" in shop.run("-O", "items.json", "--nolog", status=3)
    assert json.loads(Path("items.json").read_text()) == []


def test_an_item_that_an_exporter_rejects_is_reported(shop):
    shop.write(("Note(number, self.shelf)", "Note(number, self.shelf if number else 1j)"))
    assert "a feed lacks 1 of the items" in shop.run("-O", "items.json", status=3)
    assert len(json.loads(Path("items.json").read_text())) == 2 * PAGES - 1
