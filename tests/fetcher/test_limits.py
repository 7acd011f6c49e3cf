"""A page at each limit, and one at ten times the limit, in a process whose memory and CPU time are capped."""

import gzip
import json
import resource
import subprocess
import sys

import pytest

from fastcrawl import _core
from fastcrawl._fetcher.parse.parser import MAX_LINKS, MAX_SITEMAP_URLS
from support.server import reply
from support.shared import ROOT

MEMORY, CPU_SECONDS = 1_000_000_000, 30
VISIT = """
import json, sys
from fastcrawl import _core
from support.visit import visit
url, kind, max_size, transport = sys.argv[1:]
page = visit(url, kind=kind, max_size=int(max_size), transport=transport).result
print(json.dumps([page.error, len(_core.unpack_links(page.links))]))
"""


def numbered(pattern, count):
    return "".join(map(pattern.format, range(count)))


def zipped(text):
    return reply(gzip.compress(text.encode(), 1), content_encoding="gzip")


# A response for a size, the limit, and the error and number of links at the limit and far beyond it.
LIMITS = {
    "size": (lambda n: zipped("<a href=/a>".ljust(n)), 10**7, 1, ["too_large", 1]),
    "elements": (lambda n: zipped("<br>" * (n // 4)), 10**7, 0, ["too_large", 0]),
    "links": (
        lambda n: zipped(numbered("<a href={:x}></a>", n)),
        MAX_LINKS,
        MAX_LINKS,
        ["too_many_links", MAX_LINKS],
    ),
    "url": (lambda n: reply(f"<a href=/{'x' * (n - 30)}><a href=/a>"), _core.MAX_URL_BYTES, 2, [None, 2]),
    "headers": (
        lambda n: reply("<a href=/a>", x="x" * (n - 100)),
        _core.MAX_HEAD_BYTES,
        1,
        ["headers_too_large", 0],
    ),
    "nesting": (lambda n: reply("<div>" * (n - 1) + "<a href=/a>"), 5000, 1, ["too_deep", 0]),
    "attributes": (
        lambda n: reply(f"<a href=/a {numbered('a{} ', n - 1)}>"),
        1000,
        1,
        ["too_many_attributes", 0],
    ),
    "sitemap": (
        lambda n: zipped(numbered("http://a.b/{:x}\n", n)),
        MAX_SITEMAP_URLS,
        MAX_SITEMAP_URLS,
        ["too_many_links", MAX_SITEMAP_URLS],
    ),
}


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))


@pytest.mark.both_transports
@pytest.mark.parametrize("times", [1, 10])
@pytest.mark.parametrize("name", LIMITS)
def test_a_limit(serve, name, times, transport):
    response, limit, links, beyond = LIMITS[name]
    url = serve({"/": response(limit * times)}).url + "/"
    max_size = 10**8 if name == "links" else 10**7
    command = [sys.executable, "-c", VISIT, url, name * (name == "sitemap"), str(max_size), transport]
    output = subprocess.check_output(command, preexec_fn=cap, cwd=ROOT / "tests")
    assert json.loads(output) == ([None, links] if times == 1 else beyond)
