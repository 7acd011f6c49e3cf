"""HTTPS, proxies, IPv6 and names."""

import resource
import socket
import time
from pathlib import Path

import pytest

from fastcrawl import CrawlError, UsageError
from support.archive import holders_of
from support.command import fastcrawl, status_of
from support.proxy import Proxy
from support.server import by_path, certified, links, tree

pytestmark = pytest.mark.both_transports


def test_a_certificate_is_refused_until_it_is_trusted(serve, crawl):
    server = serve(tree(30), tls=certified("127.0.0.1"))
    with pytest.raises(CrawlError, match=r"certificate was refused .* --ca-bundle or --insecure"):
        crawl(server.url)
    assert not server.hits
    before = server.connections
    assert crawl(server.url, ca_bundle="ca.pem", per_domain=2).status().fetched == 30
    assert server.connections - before <= 2
    assert crawl(server.url, job="other", insecure=True).status().fetched == 30


def test_a_bundle_with_no_certificate_is_refused(crawl):
    Path("ca.pem").write_text("hello")
    with pytest.raises(UsageError, match="holds no valid certificate"):
        crawl("https://127.0.0.1:9/", ca_bundle="ca.pem")


def test_sites_that_cannot_be_reached_get_records_and_the_crawl_finishes(serve, crawl, names):
    untrusted = serve(tree(1), tls=certified("127.0.0.1"))
    job = crawl(serve(tree(1)).url, untrusted.url, "http://nowhere.test/")
    assert (job.status().state, job.status().errors) == ("finished", {"tls": 1, "dns": 1})


def test_a_name_is_looked_up_once_and_its_addresses_are_tried_in_turn(serve, crawl, names):
    server, asked = serve(lambda hit: [tree(20)(hit).replace(b"\r\n", b"\r\nConnection: close\r\n", 1)]), []
    names["a.test"] = lambda: asked.append(time.time()) or ["127.0.0.9", "127.0.0.1"]
    assert crawl(f"http://a.test:{server.port}/", allow_private=True).status().fetched == 20
    assert (len(asked), server.connections) == (1, 21)


def test_ipv6(serve, crawl):
    try:
        server = serve(tree(3), ipv6=True, tls=certified("::1"))
    except OSError:
        pytest.skip("there is no IPv6 loopback")
    assert crawl(server.url, ca_bundle="ca.pem").status().fetched == 3
    assert server.hits[0].headers["host"] == f"[::1]:{server.port}"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_each_domain_keeps_one_of_the_proxies(serve, crawl, names, scheme):
    hosts = [f"shop{number}.test" for number in range(8)]
    server = serve(tree(4), tls=certified(*hosts) if scheme == "https" else None)
    with Proxy() as first, Proxy() as second:
        options = {"ca_bundle": "ca.pem"} if scheme == "https" else {}
        job = crawl(
            *(f"{scheme}://{host}:{server.port}/" for host in hosts), proxy=[first.url, second.url], **options
        )
    used = [{host for host in hosts if any(host in line for line in each.asked)} for each in (first, second)]
    assert (job.status().fetched, sorted([*used[0], *used[1]]), all(used)) == (32, hosts, True)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxys_password_reaches_it_alone(serve, crawl, capsys, scheme):
    server = serve(tree(2), tls=certified("127.0.0.1") if scheme == "https" else None)
    with Proxy(login="Basic bWU6aHVzaA==") as proxy:
        with pytest.raises(CrawlError, match="wants a user name and password"):
            crawl(server.url, proxy=proxy.url, insecure=True, retries=0)
        job = crawl(server.url, proxy=proxy.url.replace("//", "//me:hush@"))
        crawl()
    assert (job.status().fetched, [hit for hit in server.hits if "proxy-authorization" in hit.headers]) == (
        2,
        [],
    )
    errors = capsys.readouterr().err
    assert "give --proxy again" in errors
    assert "hush" not in errors
    assert holders_of(b"hush", job) == []


def test_the_proxy_variables(serve, crawl, monkeypatch):
    server = serve({"/": links("/a%2fb?c")}, hosts=2)
    with Proxy() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        monkeypatch.setenv("no_proxy", "example.org, 127.0.0.2")
        crawl(*server.urls)
        assert len(by_path(crawl(*server.urls, job="direct", proxy="none"))) == 2
    assert proxy.asked == [f"GET {server.url}{path}" for path in ("/robots.txt", "/", "/a%2fb?c")]


def test_a_proxy_that_is_down_is_named(crawl):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(CrawlError, match="the proxy failed: connection refused"):
            crawl("http://a.test/", proxy=f"127.0.0.1:{closed.getsockname()[1]}", retries=0)


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 200))


def test_connections_stay_within_the_limit_on_open_files(serve):
    server = serve(tree(2), hosts=400)
    options = "--fetchers", "1", "--limiters", "1", "--retries", "0"
    refusal = fastcrawl("run", server.url, *options, "--workers", "300", status=2, preexec_fn=few_files)
    assert "ulimit -n" in refusal.stderr
    fastcrawl("run", *server.urls, *options, preexec_fn=few_files)
    assert (status_of()["fetched"], len(server.hits)) == (800, 1200)


def test_a_proxy_that_is_reached_by_tls(serve, crawl):
    tls = certified("127.0.0.1")
    plain, secure = serve(tree(2)), serve(tree(3), tls=tls)
    with Proxy(tls=tls) as proxy:
        assert crawl(plain.url, secure.url, proxy=proxy.url, ca_bundle="ca.pem").status().fetched == 5
    assert {line.split()[0] for line in proxy.asked} == {"GET", "CONNECT"}
