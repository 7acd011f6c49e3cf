"""`status --patterns`."""

import dataclasses
import json
import shlex

from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.patterns import whole_job
from support.command import fastcrawl_in_process as run
from support.server import by_path, links, reply


def rows_of(job):
    """The rows by their patterns, without the host."""
    return {"/" + row["pattern"].partition("/")[2]: row for row in job.patterns()}


def test_the_largest_pattern_comes_with_the_exclude_that_stops_it(serve, crawl):
    filters = [f"/search?colour={colour}&size={size}" for colour in range(20) for size in range(10)]
    wanted = [*(f"/product/{number}" for number in range(30)), "/search", "/about"]
    server = serve(
        lambda hit: links(*wanted[:9], *filters, *wanted) if hit.target == "/" else reply(hit.target)
    )
    job = crawl(server.url, max_pages=20, workers=1)
    first, second, *_ = json.loads(run("status", "crawl", "--patterns", "--json").stdout)
    host = server.url.removeprefix("http://")
    assert (first["pattern"], first["records"], first["queued"]) == (f"{host}/search?colour&size", 10, 190)
    assert (second["pattern"], second["records"], second["queued"]) == (f"{host}/product/N", 9, 21)
    assert job.patterns()[0]["exclude"] == first["exclude"]
    assert first["command"] and not second["command"]
    assert rows_of(job)["/**?size="]["exclude"] in run("status", "crawl", "--patterns").stdout

    run("run", "--max-pages", "none", "--exclude", first["exclude"])
    assert sorted(by_path(job)) == sorted(["/", *filters[:10], *wanted])


def test_the_suggested_command_keeps_the_items_and_the_earlier_excludes(serve, crawl, monkeypatch):
    name = "filter[$(id);`id`!*]"
    products = [f"/product/{number}" for number in range(6)]

    def route(hit):
        if hit.target == "/":
            facets = [f"/?{name}={number}" for number in range(30)]
            return links(*products[:3], "/?page=2", "/private", *facets)
        if hit.target == "/?page=2":
            return links(*products[3:])
        return reply(f"<h1>{hit.target}</h1>" if hit.target in products else "")

    server = serve(route)
    job = crawl(server.url, max_pages=8, workers=1, select={"name": "h1"}, exclude=["private"])
    rows = rows_of(job)
    assert (rows["/product/N"]["verdict"], rows["/product/N"]["exclude"]) == ("items", None)
    (offer,) = [row for row in rows.values() if row["command"] and row["kind"] == "parameter"]
    assert (offer["records"], offer["queued"]) == (3, 27)

    with Catalog.reading(Folder("crawl")) as catalog:
        running = whole_job.find_patterns(catalog, dataclasses.replace(job.status(), state="running"))
        commands = [shlex.split(row["command"]) for row in running if row["command"]]
        assert ["fastcrawl", "steer", "crawl", "--exclude", offer["exclude"]] in commands
        # A sample of a large job may lack the very page that gives an item.
        assert whole_job._wanted_after_all(catalog, ["/product/1", "page"]) == {"/product/1": "items"}

    run(*shlex.split(offer["command"])[1:], "--max-pages", "none")
    assert {path for path, record in by_path(job).items() if record.data} == set(products)
    assert job.status().skipped == {"excluded": 28}
