import json
import os
import shutil
from pathlib import Path

import pytest

import fastcrawl
from support.server import redirect, reply
from support.shop_spider import PAGES, Shop, chain
from support.spider_runs import SAMPLES, items_in

MENDED = ("Note(number, self.shelf)", "Note(number, self.shelf + response.css('b::text').get())")


@pytest.fixture
def shop(forks, serve):
    yield Shop(forks, serve)
    forks.end_command()


def export(shop, *arguments, status=0):
    shop.server.hits.clear()
    output = shop.forks.run(
        "fastcrawl", "export", "job", "--items", "-o", "out.jsonl", *arguments, status=status
    )
    assert not shop.server.hits
    return output


def rows():
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


def test_a_mended_spider_runs_over_the_archive_and_counts_what_that_lacks(shop):
    detours = {"/1": redirect("/01"), "/2": reply(status=503)}
    shop.server.routes = lambda hit: detours.pop(hit.target, None) or chain(hit)
    own_feed = '    custom_settings = {"FEEDS": {"feed.json": {"format": "json"}}}'
    shop.write(extra=own_feed)
    shop.run("--job", "job", "-a", "shelf=cocoa")
    feed = Path("feed.json").read_bytes()
    export(shop)
    stored = rows()
    more = "yield response.follow(f'/more/{number}', errback=lambda failure: {'failed': True})"
    shop.write(MENDED, ("yield Note", f"{more}; yield Note"), extra=own_feed)
    output = export(shop, "--spider", "shop.py")
    assert f"the archive lacks {PAGES} of the spider's {2 * PAGES + 1} requests" in output
    assert [row["shelf"] for row in rows()[1::2]] == [f"cocoa{number}0 g" for number in range(PAGES)]
    assert rows()[::2] == stored[::2]
    assert Path("feed.json").read_bytes() == feed


def test_each_session_gets_its_own_answers(both):
    sample = "cookiejars.py"
    both.copy(SAMPLES / sample)
    os.chdir("fastcrawl")
    both.forks.run("fastcrawl", "spider", sample, "--job", "job", "--rate", "inf", status=None)
    stored = fastcrawl.Job("job").export("stored.jsonl", items=True)
    export(both, "--spider", sample)
    assert stored
    assert items_in("out.jsonl") == items_in("stored.jsonl")


def test_a_job_from_elsewhere_does_not_choose_the_arguments_of_the_feed(shop, state_folder):
    shop.run("--job", "job", "-a", "shelf=cocoa", "-O", "feed.xml")
    shutil.rmtree(state_folder)
    command = ["fastcrawl", "export", "job", "--items", "--spider", "shop.py", "-O", "again.xml"]
    assert "ran with -a shelf=cocoa" in shop.forks.run(*command, status=2)
    options = {"spider": "shop.py", "arguments": {"shelf": "cocoa"}, "format": "scrapy"}
    assert fastcrawl.Job("job").export("again.xml", items=True, **options) == 2 * PAGES
    assert Path("again.xml").read_bytes() == Path("feed.xml").read_bytes()
