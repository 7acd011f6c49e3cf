"""Runs a sample spider under Scrapy and under fastcrawl, against one server."""

import contextlib
import json
import socket
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from support.shared import ROOT
from support.spider_site import Site

SAMPLES = ROOT / "tests" / "spiders" / "samples"
PROJECT = ROOT / "tests" / "spiders" / "sample_project"
FLAT_OUT = ("--rate", "inf", "--backoff", "0.01", "--no-autothrottle")


class Outcome(NamedTuple):
    items: list[str]
    """As sorted lines of JSON."""
    notes: object
    """What the spider has written to notes.json, if anything."""
    requests: Counter
    output: str


def items_in(path):
    lines = Path(path).read_text().splitlines()
    return sorted(json.dumps(json.loads(line), sort_keys=True, ensure_ascii=False) for line in lines)


def notes_in(folder):
    path = Path(folder, "notes.json")
    return json.loads(path.read_text()) if path.exists() else None


class Comparison:
    """The folders `scrapy` and `fastcrawl`, each with a copy of a spider, and the server that both crawl."""

    def __init__(self, forks, serve):
        self.forks, self.server = forks, serve(Site(), hosts=2)
        # A port that is bound, but does not listen, refuses connections.
        self._closed = socket.socket()
        self._closed.bind(("127.0.0.1", 0))

    def close(self):
        self.forks.end_command()
        self._closed.close()

    def copy(self, source):
        """Copies a file or a project, with the server's addresses in place of the example domains."""
        files = [source] if source.is_file() else [*source.rglob("*.py"), source / "scrapy.cfg"]
        for file in files:
            self.write(file.name if source.is_file() else file.relative_to(source), file.read_text())

    def write(self, name, text):
        addresses = {
            "http://shop.example": self.server.urls[0],
            "http://other.example": self.server.urls[1],
            "http://closed.example": f"http://127.0.0.1:{self._closed.getsockname()[1]}",
            "shop.example": "127.0.0.1",
        }
        for example, address in addresses.items():
            text = text.replace(example, address)
        for engine in ("scrapy", "fastcrawl"):
            path = Path(engine, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def scrapy(self, spider, *arguments):
        command = "runspider" if spider.endswith(".py") else "crawl"
        return self._run("scrapy", command, spider, "-L", "INFO", *arguments)

    def fastcrawl(self, spider, *arguments, status=0):
        return self._run("fastcrawl", "spider", spider, *arguments, status=status)

    def _run(self, engine, *arguments, status=0):
        self.server.routes = Site()
        self.server.hits.clear()
        with contextlib.chdir(engine):
            output = self.forks.run(engine, *arguments, "-O", "items.jsonl", status=status)
        hits = [hit for hit in self.server.hits if not hit.target.endswith("/robots.txt")]
        requests = Counter((hit.domain, hit.method, hit.target, hit.body) for hit in hits)
        return Outcome(items_in(f"{engine}/items.jsonl"), notes_in(engine), requests, output)
