"""`status --patterns`."""

import json

from support.command import fastcrawl_in_process as run
from support.server import by_path, links, reply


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
    assert job.patterns()[0] == first
    assert first["exclude"] in run("status", "crawl", "--patterns").stdout

    run("run", "--max-pages", "none", "--exclude", first["exclude"])
    assert sorted(by_path(job)) == sorted(["/", *filters[:10], *wanted])
