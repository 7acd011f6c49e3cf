"""`fastcrawl.fetch` and `fastcrawl get`."""

import gzip
import itertools
import json
import math
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from fastcrawl import FetchError, UsageError, fetch
from fastcrawl._fetcher.outcome import DownloadOutcome
from fastcrawl._model.lease import DomainLimits
from fastcrawl._model.request import Request
from fastcrawl._single import domain_gate, robots_cache
from support.command import fastcrawl, fastcrawl_in_process, wait_until
from support.politeness import offences
from support.server import in_turn, redirect, reply, tree

PAGE = "<nav>Menu</nav><h1>Tea</h1><ul><li>Green<li>Black</ul>"


def error_of(url, **options):
    with pytest.raises(FetchError) as raised:
        fetch(url, **{"backoff": 0.01, "rate": "inf"} | options)
    return raised.value


def test_a_page_with_no_ray_and_no_job(serve):
    server = serve({"/": reply(gzip.compress(PAGE.encode()), content_encoding="gzip")})
    script = f"import sys, fastcrawl; page = fastcrawl.fetch({server.url!r})\n"
    script += "print(page.content.markdown, 'ray' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert (output, server.targets, os.listdir()) == (
        "# Tea\n\n- Green\n- Black False\n",
        ["/robots.txt", "/"],
        [],
    )


def test_any_status_and_any_type_is_a_page(serve):
    server = serve({"/a.png": reply(b"\x89PNG\r\n", type="image/png")})
    assert (fetch(f"{server.url}/a.png").body, fetch(f"{server.url}/gone").status) == (b"\x89PNG\r\n", 404)


def test_redirects_keep_cookies_and_keep_credentials_at_home(serve):
    other = serve({"/end": reply(PAGE)})
    server = serve({"/a": redirect("/a/", set_cookie="k=v; Path=/"), "/a/": redirect(f"{other.url}/end")})
    page = fetch(
        server.url.replace("//", "//ann:secret@") + "/a", header={"X-Key": "1"}, allow_address=other.url
    )
    assert (page.url, other.targets) == (f"{other.url}/end", ["/robots.txt", "/end"])
    at_home, away = server.hits[-1].headers, other.hits[-1].headers
    assert (at_home["cookie"], at_home["x-key"], at_home["authorization"]) == (
        "k=v",
        "1",
        "Basic YW5uOnNlY3JldA==",
    )
    assert not {"x-key", "authorization"} & away.keys()


def test_robots_txt_holds_at_every_hop(serve):
    rules = reply("User-agent: *\nDisallow: /private", type="text/plain")
    routes = {
        "/robots.txt": redirect("/rules"),
        "/rules": rules,
        "/": redirect("/private"),
        "/private": reply("x"),
    }
    server = serve(routes)
    assert error_of(server.url).name == "robots"
    assert "/private" not in server.targets
    assert fetch(server.url, ignore_robots=True).text == "x"
    assert error_of(serve({"/robots.txt": reply(status=500)}).url).name == "robots_unreachable"


def test_retries_and_a_site_that_asks_for_a_long_wait(serve):
    routes = {
        "/": in_turn(reply(status=503), reply(status=500), reply("x")),
        "/busy": reply(status=429, retry_after=3600),
    }
    server = serve(routes)
    assert (fetch(server.url, backoff=0.01).text, fetch(f"{server.url}/busy").status) == ("x", 429)
    refusal = error_of(server.url)
    assert (refusal.name, "seconds are left" in str(refusal)) == ("paused", True)
    assert server.targets[-2:] == ["/", "/busy"]


def gaps(hits):
    return [later.arrived - earlier.ended for earlier, later in itertools.pairwise(hits)]


def test_calls_share_one_robots_txt_and_its_delay_also_in_threads_and_redirects(serve):
    rules = reply("User-agent: *\nCrawl-delay: 0.1", type="text/plain")
    server = serve({"/robots.txt": rules, "/old": redirect("/"), "/": reply("x")})
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(lambda path: fetch(server.url + path, rate="inf"), ["/", "/old"] * 3))
    assert ([page.text for page in pages], server.targets.count("/robots.txt")) == (["x"] * 6, 1)
    assert min(gaps(server.hits)) >= 0.1


@pytest.mark.parametrize(("options", "rate"), [({}, 2), ({"rate": "inf"}, math.inf)])
def test_threads_keep_to_the_rate_and_the_connections_of_a_domain(serve, options, rate):
    servers = serve(tree(1, latency=0.05)), serve(tree(1, latency=0.05))
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda server: fetch(server.url, **options), servers * 3))
    hits = servers[0].hits + servers[1].hits
    assert (len(hits), offences(hits, rate, burst=5, connections=2)) == (8, {})


def test_retry_after_holds_for_the_next_call(serve):
    server = serve({"/busy": reply(status=429, retry_after=0.5), "/": reply("x")})
    assert [fetch(server.url + path, retries=0).status for path in ("/busy", "/")] == [429, 200]
    assert gaps(server.hits)[-1] >= 0.5


def test_a_child_of_a_fork_keeps_the_limits_and_waits_for_no_thread_of_its_parent(serve):
    rules = reply("User-agent: *\nCrawl-delay: 0.3", type="text/plain")
    server = serve({"/robots.txt": rules, "/hangs": [100], "/": reply("x")})
    script = f"""if True:
        import os, sys, threading, fastcrawl
        threading.Thread(target=fastcrawl.fetch, args=["{server.url}/hangs"], daemon=True).start()
        sys.stdin.readline()
        if os.fork():
            os.wait()
        else:
            print(fastcrawl.fetch("{server.url}/").text, flush=True)
        os._exit(0)"""
    with subprocess.Popen([sys.executable, "-c", script], stdin=PIPE, stdout=PIPE, text=True) as process:
        wait_until(lambda: "/hangs" in server.targets)
        assert process.communicate("\n")[0] == "x\n"
    assert server.targets == ["/robots.txt", "/hangs", "/"]
    assert server.hits[2].arrived - server.hits[1].arrived >= 0.3


def test_rested_domains_and_old_robots_txt_files_are_forgotten_and_a_pause_is_not(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(domain_gate, "time", SimpleNamespace(monotonic=lambda: next(clock) / 2))
    gate, cache = domain_gate.DomainGate(), robots_cache.RobotsCache()
    limits, request = DomainLimits(2.0, 5, 0.0, 2, 2), Request(b"", "http://a.test/", 0, None)
    pause = DownloadOutcome(request, overloaded=True, retry_after=20_000)

    async def download():
        return bytes(20_000)

    for number in range(5000):
        name, waiter = f"{number}.test", domain_gate.Waiter()
        assert gate.try_to_enter(name, limits, waiter)[0] == 0
        gate.withdraw(name, waiter)
        if number % 2:
            gate.abandon(name)
        else:
            gate.leave(name, limits, request, DownloadOutcome(request) if number else pause, 1.0)
        with pytest.raises(StopIteration):
            cache.get(f"http://{name}", download, None).send(None)
    assert (len(gate._domains) <= 1024, gate.has_long_pause("0.test")) == (True, True)
    assert 700 < len(cache._files) < 800


def test_failures_have_the_names_that_records_give_them(serve):
    server = serve({"/a": redirect("/b"), "/b": redirect("/a"), "/large": reply("x" * 2000)})
    assert error_of(f"{server.url}/a").name == "redirect_loop"
    assert error_of(f"{server.url}/large", max_size=1000).name == "too_large"
    server.close()
    assert error_of(server.url).name == "connection"


def test_a_redirect_cannot_reach_a_kind_of_address_that_the_url_is_not_in(serve):
    inner = serve({"/": reply("secret")})
    outer = serve(lambda hit: redirect(inner.url))
    # The second server is a proxy, behind which the name counts as public.
    assert error_of("http://public.test/", proxy=outer.url, ignore_robots=True).name == "private_address"
    assert inner.hits == []


@pytest.mark.parametrize(
    ("url", "options", "cause"),
    [
        ("example.com", {}, "did you mean https://example.com"),
        (None, {}, "takes a URL"),
        ("http://a.test/", {"workers": 2}, "no effect on one page"),
        ("http://a.test/", {"timeut": 2}, "did you mean timeout"),
    ],
)
def test_bad_arguments_are_named(url, options, cause):
    with pytest.raises(UsageError, match=cause):
        fetch(url, **options)


def test_the_command(serve):
    url = serve({"/": reply(PAGE), "/data": reply("{}", type="application/json")}).url
    assert fastcrawl("get", url).stdout == PAGE
    assert fastcrawl_in_process("get", url, "--text").stdout == "Tea\n\nGreen\nBlack\n"
    assert fastcrawl_in_process("get", url, "--markdown").stdout.startswith("# Tea\n")
    output = fastcrawl_in_process("get", url, "--select", "name=h1", "--select", "kinds[]=li").stdout
    assert json.loads(output) == {"name": "Tea", "kinds": ["Green", "Black"]}
    for arguments, status, cause in [
        ([f"{url}/gone"], 1, "the status 404"),
        ([f"{url}/data", "--text"], 1, "has no main content"),
        ([url, "--select", "a=table"], 1, "no selector matched"),
        ([url, "--text", "--markdown"], 2, "choose one"),
    ]:
        done = fastcrawl_in_process("get", *arguments, status=status)
        assert (done.stdout, cause in done.stderr) == ("", True)
