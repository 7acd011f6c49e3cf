"""What the core's PageReader makes of a response's headers and of its body as it came."""

import email.utils
import gzip
import random
import zlib
from datetime import UTC, datetime

import pytest

from fastcrawl import _core
from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.parse.parser import Parser
from fastcrawl._inputs.access import Access
from fastcrawl._model.http import LARGE_BODY_BYTES, HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._settings import Settings
from support.server import reply

URL = "https://a.example/docs/"
HTML = "<title>Caf\xe9</title><a href=next>next</a> <a href=/private>no</a>".encode("latin-1")
HEADERS = {"content-type": ["text/html; charset=latin1"]}
ROBOTS = _core.Robots(b"User-agent: *\nDisallow: /private", "fastcrawl")


@pytest.fixture
def parser():
    return Parser(Settings(), RequestHeaders(Settings(), Access()))


def read(headers, body=None):
    return _core.PageReader("fastcrawl").read_plain(URL, 200, headers, body)


@pytest.mark.parametrize(
    ("coding", "compress"),
    [
        ("identity", bytes),
        ("gzip", gzip.compress),
        ("gzip", lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
        ("deflate", zlib.compress),
    ],
)
def test_a_body_as_it_came_gives_the_result_of_the_decompressed_one(parser, coding, compress):
    request = Request(b"key", URL, 1, None)
    received = HttpResponse(200, HEADERS | {"content-encoding": [coding]}, compress(HTML))
    # A longer page has been in the buffer before.
    parser.reader.read(URL, 200, received.headers, compress(HTML + b"<a href=stale>"), ROBOTS, 1000, 0.0)
    page = parser.reader.read(URL, 200, received.headers, received.body, ROBOTS, 1000, 0.0)
    result, body = parser.parse(request, received, page, ROBOTS, 0.0)
    assert result == parser.parse(request, HttpResponse(200, HEADERS, HTML), None, ROBOTS, 0.0)[0]
    assert (result.title, result.size, len(_core.unpack_links(result.links))) == ("Caf\xe9", len(HTML), 2)
    assert (body.content, body.document.tree.css_first("title").text()) == (HTML, "Caf\xe9")


@pytest.mark.parametrize(
    ("body", "max_bytes"),
    [
        (gzip.compress(HTML)[:-9], 1000),
        (gzip.compress(HTML), len(HTML) - 1),
        (zlib.compress(HTML), len(HTML) - 1),
        (HTML, len(HTML) - 1),
        (gzip.compress(bytes(LARGE_BODY_BYTES + 1)), 10**9),
        (zlib.compress(bytes(LARGE_BODY_BYTES + 1)), 10**9),
    ],
    ids=range(6),
)
def test_a_body_that_is_damaged_or_large_is_left_to_the_caller(parser, body, max_bytes):
    headers = HEADERS | {"content-encoding": ["gzip"]}
    assert parser.reader.read(URL, 200, headers, body, None, max_bytes, 0.0) is None


def test_a_large_page_is_read_in_memory_only_on_request(parser):
    headers, body = HEADERS | {"content-encoding": ["gzip"]}, gzip.compress(HTML.ljust(LARGE_BODY_BYTES + 1))
    page = parser.reader.read(URL, 200, headers, body, None, 10**7, 0.0, may_be_large=True)
    assert (page.title, page.size) == ("Caf\xe9", LARGE_BODY_BYTES + 1)


def test_the_reader_learns_of_credentials_from_its_rules(parser):
    def links():
        return parser.reader.read_plain(URL, 200, HEADERS, b"<a href=/logout>").links

    before = links()
    parser.rules.note_credentials()
    assert before != links() == parser.rules.links(URL, ["/logout"])[0]


def test_the_hash_of_the_headers_is_the_one_that_jobs_have_stored():
    chance = random.Random(1)
    for _ in range(500):
        link, language = ("".join(chance.choices("'\"\\\t\x01\x7f\xa0\xad\xe9a ", k=3)) for _ in range(2))
        headers = {"link": ["<a>; rel=next", f"{link}; rel=Canonical"], "content-language": [language]}
        assert read(headers).headers_hash == zlib.crc32(repr([headers["link"][1], language]).encode())
    assert (read({"link": ["<a>"]}).headers_hash, read({}).headers_hash) == (zlib.crc32(b"[]"), None)


@pytest.mark.parametrize(
    "form",
    [
        "%a, %d %b %Y %H:%M:%S GMT",
        "%A, %d-%b-%y %H:%M:%S GMT",
        "%a, %d-%b-%Y %H:%M:%S UTC",
        "%a %b %e %H:%M:%S %Y",
        "%a %b %d %H:%M:%S EST %Y",
        "%a,%d %B %Y %H:%M -0130",
        "%b %d, %Y %H.%M.%S+0200",
        "%a %b %d %Y %H:%M:%S GMT+0000 (UTC)",
        "%a, 31 %b %Y %H:%M:%S GMT",
        "%a, 29 Feb %Y %H:%M:%S GMT",
        "%a, %d %b %Y 24:%M:%S GMT",
        "%a, %d %b %Y",
        "%Y-%m-%d %H:%M:%S",
        "-1",
    ],
)
def test_a_date_is_read_as_the_standard_library_reads_it(form):
    chance = random.Random(1)
    for _ in range(200):
        text = datetime.fromtimestamp(chance.randrange(-(10**9), 10**10), UTC).strftime(form)
        try:
            moment = email.utils.parsedate_to_datetime(text)
            expected = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except ValueError:
            expected = None
        assert _core.http_date(text) == expected, text


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0; URL = '/a b'c", "/a b"),
        (" 1.5 ,/a", "/a"),
        ("3 url.html", "url.html"),
        ("5", None),
        ("0; url=", None),
        ("; url=/a", None),
    ],
)
def test_the_target_of_a_refresh(content, target):
    assert _core.refresh_target(content) == target


def test_a_meta_tag_without_a_name_addresses_no_agent():
    page = _core.PageReader("").read_plain(URL, 200, HEADERS, b"<meta property=robots:kind content=none>")
    assert not page.noindex


@pytest.mark.both_transports
def test_a_crawl_reads_the_pages_that_the_reader_first_declines(serve, crawl):
    large = gzip.compress(b"<title>Large</title><a href=/cut>next</a>".ljust(LARGE_BODY_BYTES + 1))
    cut = gzip.compress(b"<title>Cut</title>")[:-8]
    server = serve({"/": reply(large, content_encoding="gzip"), "/cut": reply(cut, content_encoding="gzip")})
    job = crawl(server.url + "/")
    found = {(record.title, record.error) for record in job.records()}
    assert found == {("Large", None), ("Cut", "truncated")}
