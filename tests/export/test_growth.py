"""Work and memory that must not grow faster than a page, or with a job.

An input that is not measured is so large that quadratic work would exceed the general timeout.
"""

import json
import os
import tracemalloc
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._audit.checks.audit import audited
from fastcrawl._audit.checks.formats import write_findings
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._audit.link_check.faults import FORMATS, LinkFaults, pieces
from fastcrawl._audit.link_check.folder import FolderCheck
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.workers import in_this_process
from fastcrawl._settings import Settings
from harness.faulty_site import make_folder, make_job
from support.server import reply


def test_a_srcset_of_commas(serve, crawl):
    server = serve({"/": reply(f'<img srcset="a.png 1x, b,c.png{", " * 10}{"," * 2_000_000}">')})
    crawl(server.url, assets=True).export("mirror", format="mirror")
    assert {hit.target for hit in server.hits} == {"/robots.txt", "/", "/a.png", "/b,c.png"}


def test_many_titles_and_names_of_the_site():
    pair = '<meta property=og:title content="Tides | Day {0}"><meta property=og:site_name content="Port {0}">'
    metas = map(pair.format, range(50_000))
    assert fastcrawl.read("".join(metas)).headline == "Tides"


def test_many_references_to_one_long_name():
    graph = [{"@id": "a", "name": "word " * 400}, {"@type": "Article", "author": [{"@id": "a"}] * 20_000}]
    page = f'<script type="application/ld+json">{json.dumps(graph)}</script>'
    assert peak_bytes(lambda: fastcrawl.read(page)) < 20_000_000


def test_the_diff_of_a_long_table_with_every_other_row_changed(serve, crawl):
    def table(price):
        rows = (f"<tr><td>Item {n}<td>{price if n % 2 else 0}" for n in range(60_000))
        return reply(f"<table><tr><th>Name<th>Price{''.join(rows)}</table>")

    server = serve({"/": table(1)})
    job = crawl(server.url)
    server.routes["/"] = table(2)
    fastcrawl.recrawl(all=True)
    changes = [line for line in job.diff().splitlines() if line.startswith(("-|", "+|"))]
    odd = range(1, 60_000, 2)
    assert changes == [line for n in odd for line in (f"-| Item {n} | 1 |", f"+| Item {n} | 2 |")]


def peak_bytes(function):
    """The most memory that Python's objects took during a call."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_job_with_facts(path, pages):
    make_job(path, pages)
    with open_facts(Folder(path)):
        pass


def audit(path):
    with audited(Folder(path), None, ()) as findings, open(os.devnull, "wb") as file:
        assert sum(group.findings for group in findings.groups()) >= 400
        for format in ("text", "json", "junit"):
            write_findings(findings, format, "fastcrawl audit", file)


def check(path):
    with LinkFaults() as faults, FolderCheck(str(path), None, Settings().offsite_rules()) as folder:
        faults.add(folder.broken_links(in_this_process))
        for format in FORMATS:
            assert sum(piece.count("missing") for piece in pieces(faults, format, 0.0)) >= 400


@pytest.mark.parametrize(("make", "read"), [(make_job_with_facts, audit), (make_folder, check)])
def test_memory_does_not_grow_with_the_number_of_pages(make, read, monkeypatch):
    monkeypatch.setattr("fastcrawl._export.links.CACHED_TARGETS", 100)
    monkeypatch.setattr("fastcrawl._audit.link_check.folder.CACHED_TARGETS", 100)
    make(Path("small"), 400)
    make(Path("large"), 1000)
    # The first reading also fills Python's own free lists and tables.
    large = min(peak_bytes(lambda: read(Path("large"))) for _ in range(2))
    small = peak_bytes(lambda: read(Path("small")))
    assert large - small < 200 * 600
