"""What only the native transport does. All else is in the tests that are marked `both_transports`."""

import contextlib
import gzip
import socket
import threading
from pathlib import Path

import psutil
import pytest
from h2.errors import ErrorCodes

from fastcrawl._settings import Settings
from support.http2 import Http2Server
from support.server import by_path, certified, in_turn, links, reply, tree
from support.visit import Client, http_get


@pytest.fixture
def transport():
    return "native"


@pytest.fixture
def serve_http2():
    with contextlib.ExitStack() as stack:
        yield lambda routes: stack.enter_context(
            contextlib.closing(Http2Server(routes, certified("127.0.0.1")))
        )


def test_two_thousand_downloads_and_lookups_are_in_flight_with_no_thread_each(names):
    names.update({f"host{number}.test": ["127.0.0.1"] for number in range(2000)})
    threads, replies = [], []

    def answer_when_all_have_asked():
        with contextlib.ExitStack() as stack:
            callers = [stack.enter_context(listener.accept()[0]) for _ in names]
            assert all(caller.recv(4096) for caller in callers)
            threads.append(psutil.Process().num_threads())
            for caller in callers:
                caller.sendall(reply("hello"))

    with socket.create_server(("127.0.0.1", 0), backlog=4096) as listener:
        threading.Thread(target=answer_when_all_have_asked, daemon=True).start()
        before, client = psutil.Process().num_threads(), Client(Settings(transport="native"), 2000)
        for name in names:
            client.transport.start(http_get(f"http://{name}:{listener.getsockname()[1]}/"), replies.append)
        while len(replies) < len(names):
            client.transport.run_callbacks(1.0)
    assert {each.body for each in replies} == {b"hello"}
    assert threads[0] < before + 50


def test_a_crawl_in_http2_shares_one_connection_and_is_archived_for_replay(serve_http2, crawl):
    large = reply(
        gzip.compress(b"<title>Large</title>" + b"x" * 99_999, 0), content_encoding="gzip", set_cookie="a=1"
    )
    server = serve_http2({"/": links("/large?%2f|", *(f"/{n}" for n in range(30))), "/large?%2f|": large})
    job = crawl(server.url, ca_bundle="ca.pem", per_domain=4)
    assert (job.status().fetched, server.connections, by_path(job)["/large?%2f|"].title) == (32, 1, "Large")
    assert {(hit.headers[":authority"], "host" in hit.headers) for hit in server.hits} == {
        (f"127.0.0.1:{server.port}", False)
    }
    archive = gzip.decompress(next(Path(job.path, "warc").iterdir()).read_bytes())
    assert (archive.count(b"WARC-Protocol: h2\r\n") > 1, b"\r\n\r\nHTTP/1.1 200 OK\r\n" in archive) == (
        True,
        True,
    )
    assert [record.data for record in job.records(select=["t=title"]) if record.data] == [{"t": "Large"}]


@pytest.mark.parametrize(
    "refusal",
    [
        lambda peer, stream: peer.reset_stream(stream, ErrorCodes.REFUSED_STREAM),
        lambda peer, stream: peer.close_connection(last_stream_id=stream - 2),
    ],
)
def test_a_request_that_the_server_says_it_has_not_read_costs_no_retry(serve_http2, crawl, refusal):
    server = serve_http2({"/": in_turn(refusal, reply("<title>Here</title>"))})
    assert by_path(crawl(server.url, ca_bundle="ca.pem", retries=0))["/"].title == "Here"


def test_a_stream_that_is_cut_is_truncated(serve_http2, crawl):
    def cut(peer, stream):
        peer.send_headers(stream, [(":status", "200"), ("content-length", "500")])
        peer.send_data(stream, b"<title>Half</title>", end_stream=True)

    server = serve_http2({"/": links("/cut", "/whole"), "/cut": lambda _: cut, "/whole": reply("x")})
    records = by_path(crawl(server.url, ca_bundle="ca.pem", retries=0))
    assert (records["/cut"].error in ("truncated", "protocol"), records["/whole"].error) == (True, None)


def test_a_server_that_fails_at_http2_is_asked_in_http1(serve_http2, crawl):
    def route(hit):
        if ":path" in hit.headers:
            return lambda peer, stream: peer.reset_stream(stream, ErrorCodes.HTTP_1_1_REQUIRED)
        return tree(5)(hit)

    assert crawl(serve_http2(route).url, ca_bundle="ca.pem").status().fetched == 5


def test_an_extractor_that_blocks_holds_up_no_download(serve, crawl):
    server = serve({"/": links("/slow", "/1"), "/slow": reply("x"), "/1": links("/2"), "/2": reply("y")})
    log = Path("last").absolute()

    def wait_for_the_last(page):
        import time

        if page.url.endswith("/2"):
            log.touch()
        for _ in range(1000 * page.url.endswith("/slow")):
            if log.exists():
                return {"overtaken": True}
            time.sleep(0.02)
        return None

    assert by_path(crawl(server.url, extract=wait_for_the_last))["/slow"].data == {"overtaken": True}
