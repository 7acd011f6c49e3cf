"""What a spider gets back after a kill. Each sends one request at a time, so that the kills are exact."""

import contextlib
import gzip
import json
import os
import signal
import sqlite3
import tarfile
import textwrap
import time
from pathlib import Path

import pytest

import fastcrawl
from support.archive import files_of
from support.command import fastcrawl_in_process, wait_until
from support.server import redirect
from support.shared import ROOT
from support.spider_runs import FLAT_OUT, items_in
from support.spider_site import Site, data, page

HEAD = """
import dataclasses, datetime, decimal, time
import scrapy
from scrapy.loader import ItemLoader

SHOP = "http://shop.example"

@dataclasses.dataclass
class Total:
    day: datetime.date
    prices: list

class Names(scrapy.Item):
    names = scrapy.Field()

class NoRepeats:
    def __init__(self):
        self.seen = set()

    def process_item(self, item):
        if str(item) in self.seen:
            raise scrapy.exceptions.DropItem("seen")
        self.seen.add(str(item))
        return item

class Sample(scrapy.Spider):
    name = "sample"
    custom_settings = {"CONCURRENT_REQUESTS": 1}
    start_urls = [f"{SHOP}/"]
"""
ARGUMENTS = ("spider", "sample.py", "--job", "job", "-O", "items.jsonl", *FLAT_OUT)


class Runs:
    def __init__(self, both):
        self.both, self.site, self.output = both, Site(), ""

    def write(self, methods):
        self.both.write("sample.py", HEAD + textwrap.indent(textwrap.dedent(methods), "    "))

    def kill_at(self, target, after=None):
        """Kills the spider while it waits for this target, once the rest is committed or some time later."""

        def is_the_last_committed():
            with contextlib.closing(sqlite3.connect("fastcrawl/job/pages.sqlite")) as db:
                targets = {url.split("/", 3)[-1] for (url,) in db.execute("SELECT url FROM pages")}
            earlier = [hit.target for hit in hits[:-1] if hit.target != "/robots.txt"]
            return not earlier or earlier[-1][1:] in targets

        def route(hit):
            return [30.0] if hit.target == target else self.site(hit)

        hits = self.both.server.hits
        hits.clear()
        self.both.server.routes = route
        with contextlib.chdir("fastcrawl"):
            process = self.both.forks.start("fastcrawl", *ARGUMENTS)
        wait_until(lambda: target in self.both.server.targets and (after or is_the_last_committed()))
        time.sleep(after or 0)
        os.killpg(process, signal.SIGKILL)
        _, output = self.both.forks.wait()
        assert "Traceback" not in output

    def finish(self, status=0):
        self.both.server.hits.clear()
        self.both.server.routes = self.site
        with contextlib.chdir("fastcrawl"):
            self.output = self.both.forks.run("fastcrawl", *ARGUMENTS, status=status)
        assert "Traceback" not in self.output
        return list(map(json.loads, items_in("fastcrawl/items.jsonl")))

    @property
    def targets(self):
        return [each for each in self.both.server.targets if each != "/robots.txt"]


@pytest.fixture
def runs(both):
    return Runs(both)


def assert_in_no_file(*secrets):
    for path in filter(Path.is_file, Path("fastcrawl/job").rglob("*")):
        content = path.read_bytes()
        if path.name.endswith(".gz"):
            content = gzip.decompress(content)
        assert not [each for each in secrets if each.encode() in content], path


def test_requests_that_share_an_object_still_share_it(runs):
    runs.write("""
        def parse(self, response):
            total = Total(datetime.date(2024, 3, 1), [])
            for number in range(4):
                yield response.follow(f"/product/{number}", self.add, cb_kwargs={"total": total})

        def add(self, response, total):
            total.prices.append(decimal.Decimal(response.css(".price").re_first(r"[0-9.]+")))
            if len(total.prices) == 4:
                yield {"sum": sum(total.prices), "month": total.day.month}
    """)
    runs.kill_at("/product/2")
    runs.kill_at("/product/0")
    assert runs.finish() == [{"sum": "8.00", "month": 3}]
    assert runs.targets == ["/product/0"]


@pytest.mark.parametrize(
    "callback",
    ["self.add, cb_kwargs={'loader': loader}", "lambda response: self.add(response, loader)"],
    ids=["loader", "lambda"],
)
def test_a_request_that_cannot_be_stored_is_made_again_from_the_archive(runs, callback):
    runs.write(f"""
        def parse(self, response):
            yield {{"home": 1}}
            yield response.follow("/redirect/302?to=/category/tea", self.category)

        def category(self, response):
            self.state["pages"] = self.state.get("pages", 0) + 1
            loader = ItemLoader(Names())
            for number in range(3):
                yield response.follow(f"/product/{{number}}", {callback})

        def add(self, response, loader):
            self.state["pages"] += 1
            loader.add_value("names", response.css("h1::text").get())
            yield {{"page": self.state["pages"]}}
            if len(loader.get_collected_values("names")) == 3:
                yield loader.load_item()
    """)
    runs.kill_at("/product/1")
    runs.kill_at("/product/0")
    names = {"names": ["Blend 2", "Blend 1", "Blend 0"]}
    assert runs.finish() == [{"home": 1}, names, {"page": 2}, {"page": 3}, {"page": 4}]
    assert runs.targets == ["/product/0"]


def test_a_request_that_is_not_made_again_is_reported(runs):
    runs.write("""
        def parse(self, response):
            yield {"home": 1}
            if not __import__("os").path.exists("changed"):
                yield response.follow("/product/1", lambda response: {"product": 1})
    """)
    runs.kill_at("/product/1")
    Path("fastcrawl/changed").touch()
    assert runs.finish(status=3) == [{"home": 1}]
    assert "/product/1 is lost" in runs.output
    assert fastcrawl.Job("fastcrawl/job").status().errors == {"not_restored": 1}


@pytest.mark.xdist_group("the port of spider-1")
def test_a_killed_job_of_format_1_goes_on(serve, forks):
    """The fixture has the spider, and its job, which was killed with two of four products to go."""
    with tarfile.open(ROOT / "tests" / "fixtures" / "spider-1.tar.gz") as archive:
        archive.extractall(filter="data")
    server = serve(Site(), port=28432)
    forks.run("fastcrawl", *ARGUMENTS)
    total = {"sum": "8.00", "month": 3, "home": 200}
    assert list(map(json.loads, items_in("items.jsonl"))) == [
        total,
        *({"page": each} for each in range(1, 5)),
    ]
    assert server.pages == ["/product/1", "/product/0"]


def test_a_repair_promises_a_spider_no_new_request(runs):
    runs.write("""
        def parse(self, response):
            yield {"home": 1}
    """)
    runs.finish()
    (segment,) = files_of("fastcrawl/job")
    segment.write_bytes(segment.read_bytes()[:100])
    for options in (["--repair"], []):
        printed = fastcrawl_in_process("verify", "fastcrawl/job", *options).stdout
        assert "run the spider again in a new job" in printed
        assert "queued" not in printed
    assert runs.finish() == [{"home": 1}]


class Members:
    """A site whose form, session and token are new at each login."""

    def __init__(self):
        self.forms = self.logins = 0

    def __call__(self, hit):
        session, token = f"sid=5f2b8c9d1e3a-{self.logins}", f"k7Qw9ZxP4mN2vB8sLr5Tk7Qw9Z-{self.logins}"
        if hit.target == "/robots.txt":
            return page("None", status=404)
        if hit.target == "/":
            self.forms += 1
            form = f'<form method="post" action="/in"><input name="csrf" value="{self.forms}"></form>'
            return page("Sign in", form, set_cookie="shop=north")
        if hit.body == f"csrf={self.forms}&password=open+sesame%21".encode():
            self.logins += 1
            return redirect("/token", set_cookie=f"sid=5f2b8c9d1e3a-{self.logins}")
        if session not in hit.headers.get("cookie", ""):
            return page("Who are you?", status=401)
        if hit.target == "/token":
            return data({"value": token}, set_cookie="lang=de")
        return data({"known": hit.headers["authorization"] == f"Bearer {token}", "page": hit.target})


def test_a_spider_logs_in_again_and_its_job_keeps_no_secret(runs):
    runs.site = Members()
    runs.write("""
        def parse(self, response):
            fields = {"password": "open sesame!"}
            yield scrapy.FormRequest.from_response(response, formdata=fields, callback=self.begin)

        def begin(self, response):
            yield {"logged": "in"}
            self.headers = {"Authorization": f"Bearer {response.json()['value']}"}
            yield response.follow("/page/1", self.read, headers=self.headers)

        def read(self, response):
            yield response.json()
            if (number := int(response.url[-1])) < 3:
                yield response.follow(f"/page/{number + 1}", self.read, headers=self.headers)
    """)
    runs.kill_at("/page/2")
    runs.kill_at("/page/3")
    pages = [{"known": True, "page": f"/page/{number}"} for number in (1, 2, 3)]
    assert runs.finish() == [*pages, {"logged": "in"}]
    assert runs.targets == ["/", "/in", "/token", "/page/3"]
    assert_in_no_file("sesame", "5f2b8c9d1e3a", "k7Qw9ZxP4mN2vB8sLr5T")


def test_attributes_of_the_spider_and_its_pipelines_come_back(runs):
    runs.write("""
        custom_settings = custom_settings | {"ITEM_PIPELINES": {NoRepeats: 1}}
        names = []

        async def start(self):
            self.count = 0
            yield scrapy.Request(f"{SHOP}/")

        def parse(self, response):
            self.home = response.css("h1")
            for number in range(3):
                yield response.follow(f"/product/{number}", self.add)

        def add(self, response):
            self.count += 1
            self.names.append(response.css("h1::text").get())
            yield {"shop": self.home.css("::text").get()}
            if self.count == 3:
                yield {"names": self.names}
    """)
    runs.kill_at("/product/1")
    runs.kill_at("/product/0")
    assert runs.finish() == [{"names": ["Blend 2", "Blend 1", "Blend 0"]}, {"shop": "Shop"}]
    assert runs.targets == ["/product/0"]
    assert "warning" not in runs.output


@pytest.mark.parametrize(
    ("make", "take"),
    [("list(requests)", "self.rest.pop(0) if self.rest else None"), ("requests", "next(self.rest, None)")],
    ids=["list", "iterator"],
)
def test_an_attribute_that_cannot_be_stored_comes_back_by_a_replay_of_all(runs, make, take):
    runs.write(f"""
        async def start(self):
            requests = (scrapy.Request(f"{{SHOP}}/product/{{each}}", dont_filter=True) for each in range(5))
            self.rest = {make}
            yield {take}

        def parse(self, response):
            yield {{"name": response.css("h1::text").get()}}
            yield {take}
    """)
    runs.kill_at("/product/3")
    assert runs.finish() == [{"name": f"Blend {number}"} for number in range(5)]
    assert runs.targets == ["/product/3", "/product/4"]


def test_what_a_callback_has_noted_halfway_is_not_committed(runs):
    runs.write("""
        custom_settings = {"CONCURRENT_REQUESTS": 2}
        seen = set()

        def parse(self, response):
            yield response.follow("/product/1", self.product)

        async def product(self, response):
            if response.url not in self.seen:
                self.seen.add(response.url)
                yield response.follow("/product/2", self.other)
                picture = await self.crawler.engine.download_async(response.follow("/media/1.png"))
                yield {"status": picture.status}

        def other(self, response):
            yield {"other": 1}
    """)
    runs.kill_at("/media/1.png", after=1.5)
    assert runs.finish() == [{"other": 1}, {"status": 200}]


def test_harmless_cookies_are_kept_in_their_jars(runs):
    runs.write("""
        async def start(self):
            for jar in ("north", "south"):
                url = f"{SHOP}/set-cookies?one=shop={jar}"
                yield scrapy.Request(url, meta={"cookiejar": jar}, priority=1)

        def parse(self, response):
            jar = response.meta["cookiejar"]
            yield response.follow(f"/echo/{jar}", self.read, meta={"cookiejar": jar})

        def read(self, response):
            yield response.json()["cookies"]
    """)
    runs.kill_at("/echo/north")
    assert runs.finish() == [{"shop": "north"}, {"shop": "south"}]
    assert not [each for each in runs.targets if "set-cookies" in each]


def test_start_and_idle_handlers_repeat_nothing(runs):
    runs.write("""
        async def start(self):
            self.left = [1, 2, 3]
            self.crawler.signals.connect(self.idle, scrapy.signals.spider_idle)
            yield {"from": "start"}
            yield scrapy.Request(f"{SHOP}/product/0?now={time.time()}", dont_filter=True)

        def idle(self):
            if self.left:
                url = f"{SHOP}/product/{self.left.pop(0)}"
                self.crawler.engine.crawl(scrapy.Request(url, dont_filter=True))

        def parse(self, response):
            yield {"name": response.css("h1::text").get()}
    """)
    runs.kill_at("/product/2")
    assert runs.finish() == [{"from": "start"}, *({"name": f"Blend {number}"} for number in range(4))]
    assert runs.targets == ["/product/2", "/product/3"]
    assert len(runs.finish()) == 5
    assert not runs.both.server.hits
