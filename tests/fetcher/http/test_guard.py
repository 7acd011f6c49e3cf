"""The private-address guard. Loopback addresses play the other ranges, so that none is ever contacted."""

from ipaddress import ip_address

import pytest

import fastcrawl
from fastcrawl import CrawlError, FetchError, UsageError, fetch
from fastcrawl._fetcher.http import guard
from fastcrawl._inputs import addresses
from fastcrawl._inputs.addresses import range_of
from support.command import fastcrawl_in_process
from support.proxy import Proxy
from support.server import certified, links, redirect, reply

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
    for module in guard, addresses:
        monkeypatch.setattr(module, "range_of", lambda address: ROLES.get(str(address), "loopback"))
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
def test_a_seed_opens_its_own_address_and_the_option_all(web, crawl, seed, reached):
    status = crawl(f"http://{seed}.test:{web.port}/", scope="any").status()
    assert (web.reached(), status.skipped) == (reached, {"private_address": 4 - len(reached)})
    assert status.state == "finished"
    assert (crawl(allow_private=True).status().skipped, web.reached()) == ({}, set(ROLES.values()))


@pytest.mark.parametrize("host", ["loopback.test", "private.test", "127.0.0.1", "127.0.0.2"])
def test_with_no_private_seeds_a_seed_opens_nothing(web, crawl, host):
    url = f"http://{host}:{web.port}/"
    with pytest.raises(FetchError, match="private_address"):
        fetch(url, private_seeds=False)
    status = crawl(url, f"http://public.test:{web.port}/", private_seeds=False, follow=False).status()
    assert (web.reached(), status.skipped) == ({None}, {"private_address": 1})
    assert crawl(allow_address=f"{host}:{web.port}").status().fetched == 2


def test_a_link_local_seed_opens_nothing(web, crawl):
    with pytest.raises(CrawlError, match=f"--allow-address link-local.test:{web.port} "):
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


@pytest.mark.parametrize("role", ["loopback", "private"])
def test_a_local_seed_opens_no_other_address_and_no_other_port(serve, crawl, monkeypatch, role):
    for module in guard, addresses:
        monkeypatch.setattr(module, "range_of", lambda address: role)
    closed = serve({})
    closed.close()
    site, other = serve({}, hosts=2, port=closed.port), serve({"/": reply("x")}, hosts=2)
    targets = [f"{url}/" for url in (*other.urls, site.urls[1])]
    site.routes = {f"/{number}.png": redirect(url) for number, url in enumerate(targets)}
    site.routes["/"] = reply("".join(f"<img src={path}>" for path in site.routes))
    job = crawl(site.url, assets=True)
    assert (job.status().skipped, other.connections) == ({"private_address": 3}, 0)
    assert {hit.domain for hit in site.hits} == {"127.0.0.1"}

    remedy = other.urls[1].removeprefix("http://")
    assert f"--allow-address {remedy} allows" in fastcrawl_in_process("explain", "crawl", targets[1]).stdout
    assert crawl(allow_address=remedy).status().skipped == {"private_address": 2}
    assert {hit.domain for hit in other.hits} == {"127.0.0.2"}


def test_a_seeds_server_may_be_called_by_another_name(serve, crawl, names):
    names.update({"site.test": ["127.0.0.1"], "alias.test": ["127.0.0.1"]})
    site = serve({"/a": links()})
    site.routes["/"] = links(f"http://alias.test:{site.port}/a", f"{site.url}/a")
    status = crawl(f"http://site.test:{site.port}/", scope="any").status()
    assert (status.fetched, status.skipped) == (3, {})


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_local_seed_may_move_to_https_on_its_own_host(serve, crawl, ignore_robots):
    tls = certified("127.0.0.1")
    secure, other = serve({"/a": links("/b"), "/b": links()}, tls=tls), serve({}, tls=tls)
    secure.routes["/"] = links("/a", other.url)
    plain = serve(lambda hit: redirect(secure.url + hit.target))
    options = {"ca_bundle": "ca.pem", "ignore_robots": ignore_robots}
    crawl(plain.url, scope="any", fetchers=2, max_pages=3, **options)
    status = crawl(max_pages=9, **options).status()
    assert (secure.pages, status.skipped, other.connections) == (["/", "/a", "/b"], {"private_address": 1}, 0)
    assert fetch(f"{plain.url}/b", **options).url == f"{secure.url}/b"


def test_fetch_and_check_keep_to_their_own_server(serve, crawl, transport):
    other = serve({"/": reply("x")})
    site = serve({"/": links(f"{other.url}/"), "/away": redirect(other.url)})
    with pytest.raises(FetchError, match=f"--allow-address 127.0.0.1:{other.port} allows it"):
        fetch(f"{site.url}/away")
    result = fastcrawl.check(site.url, transport=transport)
    assert ([each["error"] for each in result.unverified], other.connections) == (["private_address"], 0)


def test_the_login_page_opens_its_server(serve, crawl):
    form = "<form method=post action=/in><input type=password name=word></form>"
    site = serve(lambda hit: reply("<p id=me>" if "cookie" in hit.headers else "<p>"))
    provider = serve({"/": reply(form), "/in": redirect(site.url, set_cookie="id=1")})
    job = crawl(site.url, login=provider.url, login_field="word=sesame", logged_in="#me")
    assert job.status().fetched == 1


@pytest.mark.parametrize(
    "value",
    ["inner.test:{port}", "INNER.test", "http://inner.test:{port}/a", "127.0.0.2:{port}", "127.0.0.0/30"],
)
def test_allow_address_takes_a_server_a_host_or_a_network(serve, names, value):
    names["inner.test"] = ["127.0.0.2"]
    inner = serve({"/": reply("inner")}, hosts=2)
    port = inner.urls[1].rpartition(":")[2]
    site = serve({"/": redirect(f"http://inner.test:{port}/")})
    assert fetch(site.url, allow_address=value.format(port=port)).text == "inner"
    with pytest.raises(FetchError):
        fetch(site.url, allow_address=["inner.test:1", "127.0.0.3", "127.0.1.0/24"])


@pytest.mark.parametrize("value", ["*.corp", "10.0.0.0/40", "host:99999", "me:hush@host:80"])
def test_allow_address_refuses_anything_else(value):
    with pytest.raises(UsageError, match="must be a server such as") as refusal:
        fetch("http://127.0.0.1:1/", allow_address=value)
    assert "hush" not in str(refusal.value)
