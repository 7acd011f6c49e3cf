import gzip
import itertools
import socket
import ssl
import subprocess
import time
import zlib

import brotli
import pytest
import trustme
import zstandard

from fastcrawl._model.result import Failure
from fastcrawl._settings import Settings
from support.server import reply
from support.visit import Client, http_get

pytestmark = pytest.mark.both_transports

PAGE = b"<title>Hello</title>" + bytes(range(32, 127)) * 40
HEAD = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"


def raw_deflate(data):
    return zlib.compress(data, wbits=-15)


@pytest.mark.parametrize(
    "target", ["/view?print", "/tag/c%23/x", "/50%25", "/a%2fb", "/%7e?q=[a|b]%", "//x", "/?", "/^?`{\\}"]
)
def test_the_target_goes_on_the_wire_as_it_is(serve, visit, target):
    server = serve({})
    visit(server.url + target)
    assert server.targets == [target]


def test_request_headers(serve, visit):
    server = serve({})
    visit(server.url.replace("//", "//me:p%40ss@") + "/", user_agent="bot/1")
    headers = server.hits[0].headers
    assert (headers["user-agent"], headers["host"]) == ("bot/1", f"127.0.0.1:{server.port}")
    assert headers["authorization"] == "Basic bWU6cEBzcw=="


def test_connections_are_kept_alive_past_bodies_that_are_not_wanted(serve, transport):
    server = serve({"/": reply(PAGE)})
    client = Client(Settings(transport=transport))
    bodies = [client.send(http_get(f"{server.url}/", wants_body=w)).body for w in (True, False, True)]
    assert (bodies, server.connections) == ([PAGE, None, PAGE], 1)


@pytest.mark.parametrize(
    "response",
    [
        reply(gzip.compress(PAGE), content_encoding="gzip"),
        reply(gzip.compress(PAGE[:9]) + gzip.compress(PAGE[9:]), content_encoding="GZIP"),
        reply(gzip.compress(gzip.compress(PAGE)), content_encoding="gzip, gzip"),
        reply(zlib.compress(PAGE), content_encoding="deflate"),
        reply(raw_deflate(PAGE), content_encoding="deflate"),
        reply(brotli.compress(PAGE), content_encoding="br"),
        reply(zstandard.compress(PAGE), content_encoding="zstd"),
        reply(brotli.compress(gzip.compress(PAGE)), content_encoding="x-gzip, br"),
        reply(gzip.compress(PAGE) + b"\n<!-- cached -->", content_encoding="gzip"),
        reply(PAGE, content_encoding="gzip"),
        [b"HTTP/1.0 200\nContent-Type: text/html\n\n", PAGE],
        reply(PAGE).replace(b"\r\n", b"\r\nno colon here\r\nBad Name: 1\r\n", 1),
        reply(PAGE, **{f"x_{number}": 1 for number in range(500)}),
        reply(PAGE, content_length=f"{len(PAGE)}, {len(PAGE)}"),
        [reply(PAGE, content_length="many")],
        reply(PAGE, content_encoding="UTF-8"),
        HEAD + b"Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE),
        [HEAD + b"\r\n", PAGE],
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n" + reply(PAGE),
    ],
    ids=itertools.count(),
)
def test_every_framing_gives_the_same_page(serve, visit, response):
    page = visit(serve({"/": response}).url + "/").result
    assert (page.status, page.error, page.size, page.title) == (200, None, len(PAGE), "Hello")


FAULTS = {
    "silence": ([30], None, "timeout"),
    "trickling headers": (lambda _: itertools.chain([HEAD], [b"x", 0.1] * 300), None, "timeout"),
    "trickling body": (lambda _: itertools.chain([HEAD + b"\r\n"], [b"x", 0.1] * 300), 200, "timeout"),
    "endless body": (lambda _: itertools.chain([HEAD + b"\r\n"], [PAGE] * 100_000), 200, "too_large"),
    "bomb": (reply(gzip.compress(b"0" * 10**7), content_encoding="gzip"), 200, "too_large"),
    "brotli bomb": (reply(brotli.compress(b"0" * 10**7, quality=1), content_encoding="br"), 200, "too_large"),
    "zstd bomb": (reply(zstandard.compress(b"0" * 10**7), content_encoding="zstd"), 200, "too_large"),
    "endless interim responses": (
        lambda _: [b"HTTP/1.1 100 Go on\r\n\r\n" * 10**5],
        None,
        "headers_too_large",
    ),
    "short chunks": ([HEAD + b"Transfer-Encoding: chunked\r\n\r\nffff\r\n" + PAGE], 200, "truncated"),
    "damaged gzip": (
        reply(gzip.compress(PAGE)[:10] + b"\xff" * 99, content_encoding="gzip"),
        200,
        "compression",
    ),
    "two lengths": (reply(PAGE, content_length="5, 6"), None, "protocol"),
    "short body": ([reply(PAGE)[:-40]], 200, "truncated"),
    "short gzip": (reply(gzip.compress(PAGE)[:-40], content_encoding="gzip"), 200, "truncated"),
    "hang-up": ([], None, "connection"),
    "not HTTP": ([b"SSH-2.0\r\n"], None, "protocol"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_has_its_name(serve, visit, fault):
    response, status, error = FAULTS[fault]
    timeout = 1.0 if error == "timeout" else 30.0
    page = visit(serve({"/": response}).url + "/", timeout=timeout, max_size=100_000).result
    assert (page.status, page.error, page.failed) == (status, error, True)
    assert error != "truncated" or page.title == "Hello"
    assert error != "too_large" or page.size == 100_000


def test_a_refused_connection_is_the_fault_of_the_site_and_not_the_page(visit):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        retry = visit(f"http://127.0.0.1:{closed.getsockname()[1]}/").result
    assert (retry.failure, retry.cause) == (Failure.UNREACHABLE, "connection refused")


@pytest.mark.parametrize(
    ("code", "failure", "cause"),
    [
        (socket.EAI_NONAME, Failure.PERMANENT, "the host name was not found"),
        (socket.EAI_AGAIN, Failure.LOCAL, "the name server gave no answer"),
    ],
)
def test_a_name_that_does_not_resolve(visit, names, code, failure, cause):
    def look_up():
        raise socket.gaierror(code, "no")

    names["nowhere.test"] = look_up
    retry = visit("http://nowhere.test/").result
    assert (retry.failure, retry.cause) == (failure, cause)


@pytest.mark.parametrize(
    ("trusted", "name", "works"),
    [(True, "127.0.0.1", True), (False, "127.0.0.1", False), (True, "a.test", False)],
)
def test_certificates_are_verified(serve, visit, monkeypatch, trusted, name, works):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(context)
    (authority if trusted else trustme.CA()).cert_pem.write_to_path("ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "ca.pem")
    server = serve({"/": reply(PAGE)}, tls=context)
    result = visit(f"{server.url}/").result
    if works:
        assert result.title == "Hello"
    else:
        assert (result.failure, server.hits) == (Failure.PERMANENT, [])
        assert "certificate" in result.cause


def test_a_self_signed_certificate_can_be_trusted(serve, visit, monkeypatch):
    for name in ("own", "other"):
        making = (
            f"openssl req -x509 -newkey ec -pkeyopt group:P-256 -nodes -keyout {name}.key -out {name}.pem"
        )
        subject = ["-subj", "/CN=x", "-addext", "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*making.split(), *subject], check=True, capture_output=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain("own.pem", "own.key")
    server = serve({"/": reply(PAGE)}, tls=context, hosts=2)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "own.pem")
    assert visit(f"{server.url}/").result.title == "Hello"
    assert visit(f"{server.urls[1]}/").result.failure == Failure.PERMANENT
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "other.pem")
    assert visit(f"{server.url}/").result.failure == Failure.PERMANENT


def test_a_large_body_that_is_not_wanted_is_not_downloaded(serve, visit):
    pieces = iter([b"HTTP/1.1 200 OK\r\nContent-Type: video/mp4\r\n\r\n", *[b"x" * 100_000] * 5000])
    page = visit(serve({"/": lambda _: pieces}).url + "/").result
    assert (page.status, page.error, page.size) == (200, None, None)
    assert next(pieces, None)


def test_a_connection_that_the_server_has_closed_is_replaced(serve, transport):
    server, client = serve({"/": [reply(PAGE)]}), Client(Settings(transport=transport))
    for _ in range(3):
        assert client.send(http_get(f"{server.url}/")).body == PAGE
        time.sleep(0.2)
    assert (len(server.hits), server.connections) == (3, 3)


def test_a_request_that_the_server_may_have_read_is_not_repeated(serve, transport):
    server, client = serve({"/": reply(PAGE), "/drop": []}), Client(Settings(transport=transport))
    errors = [client.send(http_get(server.url + path)).error for path in ("/", "/drop")]
    assert (errors, server.targets) == ([None, "connection"], ["/", "/drop"])


@pytest.mark.parametrize("value", ["a\r\nX-Smuggled: 1", "\ud800"])
def test_a_header_that_cannot_be_sent_is_a_failure(serve, transport, value):
    server = serve({})
    answer = Client(Settings(transport=transport)).send(http_get(f"{server.url}/", X=value))
    assert (answer.error is not None, server.hits) == (True, [])


def test_limits_beyond_any_need_are_taken(serve, visit):
    assert visit(serve({"/": reply(PAGE)}).url + "/", timeout=1e8, max_size=10**15).result.title == "Hello"
