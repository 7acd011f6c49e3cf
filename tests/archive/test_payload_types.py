"""The field WARC-Identified-Payload-Type."""

import gzip

import pytest

from support.archive import stored
from support.command import fastcrawl_in_process
from support.server import links, reply

HTML, UNKNOWN = "text/html", "application/octet-stream"
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
CASES = {
    "/page": (reply("<p>Page", type="Text/HTML; charset=utf-8"), HTML),
    "/copy": (reply("<p>Page"), HTML),
    "/xhtml": (reply("<html/>", type="application/xhtml+xml"), "application/xhtml+xml"),
    "/zipped": (reply(gzip.compress(b"<p>Zipped"), type=None, content_encoding="gzip"), HTML),
    "/untyped": (reply("<!doctype html><p>Untyped", type=None), HTML),
    "/words": (reply("Only words", type=None), UNKNOWN),
    "/source": (reply("<html>Source", type="text/plain"), "text/plain"),
    "/pdf": (reply("%PDF-1.4 plain"), "application/pdf"),
    "/zipped-pdf": (reply(gzip.compress(b"%PDF-1.4 zipped"), content_encoding="gzip"), "application/pdf"),
    "/large-pdf": (reply(b"%PDF-1.4" + bytes(3_000_000)), "application/pdf"),
    "/png": (reply(b"\x89PNG\r\n\x1a\n", type="image/jpeg"), "image/png"),
    "/word": (reply(b"PK\x03\x04word", type=WORD), WORD),
    "/zip": (reply(b"PK\x03\x04zip"), "application/zip"),
    "/llms.txt": (reply("# Title"), "text/markdown"),
    "/damaged": (reply(b"\x1f\x8b\x08" + b"\xff" * 30, content_encoding="gzip"), UNKNOWN),
    "/empty": (reply(""), UNKNOWN),
    "/moved": (reply("<html>Moved", 301, location="/page"), UNKNOWN),
    "/missing": (reply("<html>Not found", 404), UNKNOWN),
}


def types(job="crawl"):
    return {
        "/" + each.url.split("/", 3)[3]: each.fields["WARC-Identified-Payload-Type"]
        for each in stored(job)
        if each.kind in ("response", "revisit")
    }


@pytest.mark.both_transports
def test_each_response_has_the_type_that_its_content_was_found_to_be(serve, crawl):
    server = serve({"/": links(*CASES)} | {path: response for path, (response, _) in CASES.items()})
    crawl(server.url, files=True, retries=0, per_domain=1)
    expected = {"/": HTML} | {path: name for path, (_, name) in CASES.items()}
    assert types() == expected

    fastcrawl_in_process("export", "-o", "site.wacz")
    fastcrawl_in_process("import", "site.wacz", "--job", "imported")
    assert types("imported").items() >= expected.items()

    # The revisit becomes a response.
    fastcrawl_in_process("remove", "crawl", "/page$")
    (copy,) = (each for each in stored() if each.kind == "response" and each.url.endswith("/copy"))
    assert copy.fields["WARC-Identified-Payload-Type"] == HTML
