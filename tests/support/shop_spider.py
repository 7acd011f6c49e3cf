"""A spider that walks a chain of pages, for the tests of the command, its feeds and its replay."""

import os
import signal
import threading

from support.server import reply

PAGES = 6
SOURCE = """
import dataclasses, datetime, decimal
import scrapy

class Blend(scrapy.Item):
    number = scrapy.Field()
    name = scrapy.Field(serializer=str.upper)
    price = scrapy.Field()
    day = scrapy.Field()
    tags = scrapy.Field()

@dataclasses.dataclass
class Note:
    number: int
    shelf: str

class Shop(scrapy.Spider):
    name = "shop"
    shelf = "tea"
    start_urls = ["http://shop.example/0"]

    def parse(self, response, number=0):
        yield Blend(
            number=number,
            name=response.css("h1::text").get(),
            price=decimal.Decimal(f"{number}.50"),
            day=datetime.datetime(2024, 3, number + 1, 8, 30),
            tags=("a", "é"),
        )
        yield Note(number, self.shelf)
        yield from response.follow_all(css="a", cb_kwargs={"number": number + 1})
"""


def chain(hit):
    if hit.target == "/robots.txt":
        return reply(status=404)
    number = int(hit.target[1:])
    link = f'<a href="/{number + 1}">Next</a>' if number + 1 < PAGES else ""
    return reply(f"<h1>Côte {number}</h1><b>{number}0 g</b>{link}", type="text/html; charset=utf-8")


class Shop:
    """Runs the spider in the working folder, under either engine."""

    def __init__(self, forks, serve):
        self.forks, self.server = forks, serve(chain)
        self.write()

    def write(self, *changes, extra="", path="shop.py"):
        """Writes the spider, with each (old, new) of `changes` replaced, and `extra` in its class."""
        text = SOURCE + extra
        for old, new in (*changes, ("http://shop.example", self.server.urls[0])):
            text = text.replace(old, new)
        with open(path, "w") as file:
            file.write(text)

    def run(self, *arguments, status=0, spider="shop.py"):
        self.server.hits.clear()
        return self.forks.run("fastcrawl", "spider", spider, "--rate", "inf", *arguments, status=status)

    def stop_at(self, page, signal_name, *arguments):
        """Runs the spider, and sends it a signal while it waits for that page."""
        has_asked, has_ended = threading.Event(), threading.Event()

        def slowly(hit):
            if hit.target == f"/{page}":
                has_asked.set()
            if has_asked.is_set():
                has_ended.wait(0.3)
            return chain(hit)

        self.server.routes = slowly
        pid = self.forks.start("fastcrawl", "spider", "shop.py", "--rate", "inf", *arguments)
        assert has_asked.wait(60)
        os.kill(pid, signal.Signals[signal_name])
        status, output = self.forks.wait()
        has_ended.set()
        self.server.routes = chain
        assert status == {"SIGKILL": -9, "SIGINT": 130, "SIGTERM": 143}[signal_name], output
        return output

    @property
    def requested(self):
        return [hit.target for hit in self.server.hits if hit.target != "/robots.txt"]
