"""The private-address guard. Loopback addresses play the other ranges, so that none is ever contacted."""

from ipaddress import ip_address

import pytest

from fastcrawl import CrawlError
from fastcrawl._fetcher.http import guard, resolver
from fastcrawl._inputs import addresses
from fastcrawl._inputs.addresses import range_of
from support.proxy import Proxy
from support.server import links, redirect, reply

pytestmark = pytest.mark.both_transports

ROLES = {"127.0.0.1": "loopback", "127.0.0.2": "private", "127.0.0.3": "link-local", "127.0.0.4": None}


@pytest.mark.parametrize(
    ("kind", "examples"),
    [
        ("loopback", "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1"),
        ("private", "10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 224.0.0.1 fc00::1 2002:a00:1::"),
        ("link-local", "169.254.1.1 fe80::1 ::ffff:169.254.1.1 fd00:ec2::254"),
        (None, "93.184.215.14 172.32.0.1 2606:2800::1"),
    ],
)
def test_the_range_of_an_address(kind, examples):
    assert {range_of(ip_address(address)) for address in examples.split()} == {kind}


@pytest.fixture
def web(serve, names, monkeypatch):
    """A site in each range, which links to all of them."""
    for module in guard, resolver, addresses:
        monkeypatch.setattr(module, "range_of", lambda address: ROLES[str(address)])
    names.update({f"{role or 'public'}.test": [address] for address, role in ROLES.items()})
    server = serve({})
    server.close()
    server = serve({}, hosts=4, port=server.port)
    server.routes["/"] = links(*(f"http://{name}:{server.port}/" for name in names))
    server.reached = lambda: {ROLES[hit.domain] for hit in server.hits}
    return server


@pytest.mark.parametrize(
    ("seed", "reached"),
    [("public", {None}), ("private", {None, "private"}), ("loopback", {None, "loopback"})],
)
def test_a_seed_opens_its_own_range_and_the_option_all(web, crawl, seed, reached):
    status = crawl(f"http://{seed}.test:{web.port}/", scope="any").status()
    assert (web.reached(), status.skipped) == (reached, {"private_address": 4 - len(reached)})
    assert status.state == "finished"
    assert (crawl(allow_private=True).status().skipped, web.reached()) == ({}, set(ROLES.values()))


def test_a_link_local_seed_opens_nothing(web, crawl):
    with pytest.raises(CrawlError, match="--allow-private"):
        crawl(f"http://link-local.test:{web.port}/")
    assert web.connections == 0


def test_neither_redirects_nor_sitemaps_lead_in(web, crawl):
    inside = f"http://2130706433:{web.port}"
    web.routes = {"/": redirect(f"{inside}/"), "/a": links(), "/robots.txt": reply(f"Sitemap: {inside}/map")}
    job = crawl(*(f"http://public.test:{web.port}{path}" for path in ("/", "/a")), follow_sitemaps=True)
    assert (web.reached(), job.status().skipped) == ({None}, {"private_address": 2})


def test_a_name_is_judged_by_the_address_that_is_connected_to(web, crawl, names, monkeypatch):
    monkeypatch.setattr("fastcrawl._fetcher.http.resolver.ANSWER_LIFETIME", 0.0)
    names["both.test"] = ["127.0.0.1", "127.0.0.4"]
    names["turns.test"] = lambda: [
        "127.0.0.1" if any("turns" in hit.headers["host"] for hit in web.hits) else "127.0.0.4"
    ]
    web.routes = {"/": links(), "/robots.txt": [reply(status=404, connection="close")]}
    job = crawl(f"http://both.test:{web.port}/", f"http://turns.test:{web.port}/")
    assert (web.reached(), job.status().skipped) == ({None}, {"private_address": 1})


def test_a_proxy_is_not_asked_for_an_evidently_private_host(web, crawl):
    web.routes["/"] = links(f"http://127.0.0.2:{web.port}/", f"http://localhost:{web.port}/")
    with Proxy() as proxy:
        job = crawl(f"http://public.test:{web.port}/", scope="any", proxy=proxy.url)
    assert (len(proxy.asked), job.status().skipped) == (2, {"private_address": 2})
