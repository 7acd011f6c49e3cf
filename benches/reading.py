"""The CPU time that reading and parsing one page takes, on real pages and on the small pages of a manual."""

import argparse
import statistics
import time

from fastcrawl import _core
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.parse.parser import Parser
from fastcrawl._inputs.access import Access
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._settings import Settings
from harness import nginx, real_web
from harness.measure import machine

HOST = next(iter(real_web.HOSTS))
URL = f"https://{HOST}/articles/page.html"
HEADERS = {
    "content-type": ["text/html"],
    "date": ["Thu, 01 Jan 2026 13:00:00 GMT"],
    "last-modified": ["Thu, 01 Jan 2026 12:00:00 GMT"],
    "etag": ['"69566140-5a3c"'],
}


def time_page(parser: Parser, robots: _core.Robots, response: HttpResponse) -> tuple[float, float, bool]:
    """Gives the seconds in the core and in Python, and whether the core has needed a DOM."""
    request, max_size = Request(b"", URL, 1, None), Settings.max_size
    began = time.thread_time()
    page = parser.reader.read(
        URL, 200, response.headers, response.body, robots, max_size, 0.0, may_be_large=True
    )
    read_at = time.thread_time()
    assert page
    parser.parse(request, response, page, robots, 0.0)
    return read_at - began, time.thread_time() - read_at, page.has_needed_dom


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--runs", type=int, default=5, help="over all pages; each page's best time counts")
    runs = options.parse_args().runs
    real_web.build()
    parser = Parser(Settings(), RequestHeaders(Settings(), Access()))
    robots = _core.Robots(real_web.ROBOTS.encode(), "fastcrawl")
    print(machine())
    for name, paths, headers in (
        ("real, gzipped", (real_web.BUILT / HOST).rglob("*.gz"), HEADERS | {"content-encoding": ["gzip"]}),
        ("small", nginx.POSTGRESQL.glob("*.html"), HEADERS),
    ):
        responses = [HttpResponse(200, headers, path.read_bytes()) for path in paths]
        timings = [[time_page(parser, robots, response) for response in responses] for _ in range(runs)]
        core, python, doms = zip(*map(min, zip(*timings, strict=True)), strict=True)
        print(
            f"{name:14}{1e6 * statistics.mean(core):5.0f} µs in the core, "
            f"{1e6 * statistics.mean(python):3.0f} µs in Python; {sum(doms)} of {len(doms):,} need a DOM"
        )


if __name__ == "__main__":
    main()
