import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._files.folder import Folder
from fastcrawl._spiders.jobs import SpiderRecord
from support.shop_spider import PAGES, SOURCE, Shop

EVERY_PAGE = [f"/{number}" for number in range(PAGES)]
PASSWORD = "tr0ub4dor&3-horse"


@pytest.fixture
def shop(forks, serve):
    yield Shop(forks, serve)
    forks.end_command()


def items_in(path="items.json"):
    return json.loads(Path(path).read_text())


def test_the_same_command_resumes_and_then_crawls_anew(shop):
    assert "crawls/shop-1" in shop.stop_at(2, "SIGINT", "-O", "items.json")
    assert "Resuming the job in crawls/shop-1" in shop.run("-O", "items.json")
    assert "/1" not in shop.requested
    assert "crawls/shop-2" in shop.run("-O", "items.json")
    assert shop.requested == EVERY_PAGE
    assert len(items_in()) == 2 * PAGES


def test_other_arguments_settings_or_code_get_a_job_of_their_own(shop):
    shop.stop_at(2, "SIGINT")
    assert "crawls/shop-2" in shop.stop_at(2, "SIGINT", "-a", "shelf=cocoa")
    assert "crawls/shop-3" in shop.run("-s", "SHOP_COLOUR=red")
    shop.write(('"tea"', '"green tea"'))
    output = shop.run("-O", "items.json", "-a", "shelf=cocoa")
    assert "the spider's code has changed since crawls/shop-2 was interrupted" in output
    assert shop.requested == EVERY_PAGE
    shop.write()
    assert "Resuming the job in crawls/shop-1" in shop.run("-L", "ERROR", "-s", "DOWNLOAD_DELAY=0")


def test_a_named_job_that_has_finished_says_so_and_gives_its_items_once(shop):
    shop.run("-s", "JOBDIR=job", "-o", "items.jsonl")
    first = Path("items.jsonl").read_bytes()
    assert "has already finished" in shop.run("--job", "job", "-o", "items.jsonl", "--quiet")
    assert not shop.requested
    assert Path("items.jsonl").read_bytes() == first


def test_a_job_is_refused_to_other_spiders_arguments_and_commands(shop):
    shop.stop_at(2, "SIGINT", "--job", "job", "-a", "shelf=cocoa")
    assert "was begun with -a shelf=cocoa" in shop.run("--job", "job", status=2)
    shop.write(('"shop"', '"other"'), path="other.py")
    assert "belongs to the spider shop" in shop.run("--job", "job", spider="other.py", status=2)
    for command in (["run", "--job", "job"], ["recrawl", "job"]):
        assert "is a Scrapy spider's" in shop.forks.run("fastcrawl", *command, status=2)
    os.remove("job/spider.json")
    assert "is not a spider's" in shop.run("--job", "job", status=2)
    assert not shop.server.hits


def test_a_record_of_version_1_is_read_and_a_newer_one_is_refused():
    stored = {"version": 1, "name": "shop", "class_name": "Shop", "arguments": {"a": "b c", "token": None}}
    stored |= dict.fromkeys(["code", "salt", "arguments_digest", "settings_digest"], "00")
    stored |= {"began_at": "2026-01-31T08:00:00.000Z", "close_reason": None}
    Path("spider.json").write_text(json.dumps(stored))
    assert SpiderRecord.read(Folder(".")).typed_arguments == "-a 'a=b c' -a token=..."
    Path("spider.json").write_text(json.dumps(stored | {"version": 2}))
    with pytest.raises(fastcrawl.JobError, match="newer fastcrawl"):
        SpiderRecord.read(Folder("."))


def test_secrets_are_not_stored_and_may_change(shop, state_folder):
    shop.write(("Note(number, self.shelf)", "Note(number, self.password)"))
    secrets = ["-a", f"password={PASSWORD}", "-s", f"SHOP_API_KEY={PASSWORD}-2", "--job", "job"]
    secrets += ["-s", "HTTPAUTH_DOMAIN=127.0.0.1"]
    shop.stop_at(
        2, "SIGINT", *secrets, "-s", f"HTTPAUTH_PASS={PASSWORD}", "--logfile", "scrapy.log", "-L", "DEBUG"
    )
    for path in filter(Path.is_file, [*Path().rglob("*"), *Path(state_folder).rglob("*")]):
        assert b"tr0ub4dor" not in path.read_bytes(), path
    assert "changed since the job's last run" in shop.run("--job", "job", "-a", "password=another one")
    assert "/1" not in shop.requested


def test_a_new_project_runs_as_it_is_and_says_once_how_the_pace_differs(shop):
    shop.forks.run("scrapy", "startproject", "store", ".")
    shop.write(path="store/spiders/shop.py")
    os.chdir("store")
    assert "did you mean shop?" in shop.run(spider="shops", status=2)
    assert "takes the place of DOWNLOAD_DELAY" in shop.run("-O", "items.json", spider="shop")
    assert "CÔTE 0" in Path("items.json").read_text()
    output = shop.forks.run("fastcrawl", "spider", "shop", "--max-pages", "1")
    assert "To be polite" not in output
    os.remove("../scrapy.cfg")
    output = shop.forks.run("fastcrawl", "spider", "spiders/shop.py", "--max-pages", "1")
    assert output.count("at most 2 requests a second") == 1


def test_no_port_is_opened(shop):
    shop.write(
        extra="""
    def closed(self, reason):
        print("extensions:", *(type(each).__name__ for each in self.crawler.extensions.middlewares))
"""
    )
    output = shop.run()
    assert "extensions: CoreStats" in output
    assert "Telnet" not in output
    assert "RemoteControl" not in output


ADDON = """
class Addon:
    def update_settings(self, settings):
        settings["DOWNLOAD_HANDLERS"]["http"] = "browser.Handler"

Shop.custom_settings = {"ADDONS": {Addon: 1}}
"""


def test_what_an_addon_sets_is_refused_and_can_be_lifted(shop):
    shop.write(extra=ADDON)
    output = shop.run(status=2)
    assert "browser.Handler in DOWNLOAD_HANDLERS" in output
    assert not shop.server.hits
    assert not os.path.exists("crawls")
    shop.run("-s", output.partition("add -s ")[2].strip().strip("'"))
    assert shop.requested == EVERY_PAGE


@pytest.mark.parametrize(
    ("source", "arguments", "message"),
    [
        ("import scrapy\n1 / 0", [], "ZeroDivisionError: division by zero (shop.py, line 2)"),
        ("import scrapy", [], "shop.py defines no spider"),
        (SOURCE + "scrapy.crawler.CrawlerProcess().crawl(Shop)", [], "starts a crawl of its own"),
        (SOURCE + "    def __init__(self, size): pass", [], "give it with -a size=VALUE"),
        (None, ["-a", "shelf"], "-a takes NAME=VALUE"),
        (None, ["--select", "a=b"], "--select does not apply to a spider"),
        (None, ["--engine", "ray"], "a spider runs in one process"),
        (None, ["-s", "ITEM_PIPELINES=" + json.dumps({"shop.Missing": 1})], "Missing"),
    ],
)
def test_mistakes_get_a_sentence_and_leave_nothing(shop, source, arguments, message):
    if source:
        Path("shop.py").write_text(source)
    output = shop.run(*arguments, status=2)
    assert message in output
    assert "Traceback" not in output
    assert not os.path.exists("crawls")


def test_a_pipeline_that_cannot_open_is_named(shop):
    shop.write(extra="\nclass Saver:\n    def open_spider(self):\n        open('missing/file', 'w')")
    output = shop.run("-s", 'ITEM_PIPELINES={"shop.Saver": 1}', status=1)
    assert "cannot start: FileNotFoundError" in output
    assert "(shop.py, line " in output


def test_a_file_may_have_the_name_of_a_standard_module(shop):
    shop.write(path="email.py")
    shop.run(spider="email.py")
    assert shop.requested == EVERY_PAGE


def test_options_of_run_reach_scrapys_components(shop):
    shop.run("--max-depth", "0", "--user-agent", "Shopper/1", "--contact", "me@shop.example")
    assert shop.requested == ["/0"]
    assert shop.server.hits[-1].headers["user-agent"] == "Shopper/1 (+mailto:me@shop.example)"


def test_python_raises_the_errors_of_its_child(shop):
    with pytest.raises(fastcrawl.UsageError, match="SCHEDULER"):
        fastcrawl.spider(Path("shop.py"), settings={"SCHEDULER": "shop.Scheduler"})


SCRIPT = """
import fastcrawl

class Double:
    def process_item(self, item):
        if isinstance(item, Note):
            item.number *= 2
        return item

options = {"settings": {"ITEM_PIPELINES": {"__main__.Double": 1}}, "output": "items.json", "rate": "inf"}
fastcrawl.spider(Shop, max_pages=2, **options)
fastcrawl.spider(Shop, **options)
"""


def test_a_script_runs_its_own_class_and_resumes_it(shop):
    shop.write(extra=SCRIPT)
    subprocess.run([sys.executable, "shop.py"], check=True)
    assert shop.requested == EVERY_PAGE
    assert [item["number"] for item in items_in()[1::2]] == list(range(0, 2 * PAGES, 2))
    assert items_in()[0]["name"] == "CÔTE 0"
