"""The Python that runs for each plain page, in the whole ring. Work for a whole batch does not count."""

import collections
import sys
import threading
from pathlib import Path

import fastcrawl
from support.server import links, reply

PAGES = 1000
MAX_CALLS = 80
MAX_FILES = 20
PACKAGE = str(Path(fastcrawl.__file__).parent)


def site(hit):
    if hit.target == "/robots.txt":
        return reply("User-agent: *\nDisallow: /private", content_type="text/plain")
    number = int(hit.target[1:] or 0)
    children = (f"/{child}" for child in range(40 * number + 1, min(PAGES, 40 * number + 41)))
    text = " ".join(f"word{number}x{each}" for each in range(300))
    return links("/", *children, f"https://other.test/{number}", head=f"<title>{number}</title><p>{text}")


def test_a_plain_page_takes_few_calls_in_few_files(serve, crawl):
    server, calls = serve(site), collections.Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(PACKAGE):
            calls[frame.f_code] += 1

    threading.setprofile(count)
    sys.setprofile(count)
    try:
        job = crawl(server.url, transport="native", insecure=True)
    finally:
        sys.setprofile(None)
        threading.setprofile(None)
    assert job.status().fetched == PAGES
    per_page = {code: round(number / PAGES) for code, number in dict(calls).items() if number >= 0.9 * PAGES}
    listing = sorted(f"{code.co_filename} {code.co_name} {number}" for code, number in per_page.items())
    assert "prepare" in {code.co_name for code in per_page}
    assert sum(per_page.values()) <= MAX_CALLS, listing
    assert len({code.co_filename for code in per_page}) <= MAX_FILES, listing
