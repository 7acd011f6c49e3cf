"""`fastcrawl.Client`, judged by what its servers have logged."""

import asyncio
import gc
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from fastcrawl import Client, FetchError, Request, UsageError
from fastcrawl._fetcher import pipeline
from fastcrawl._fetcher.http import resolver
from fastcrawl._single import domain_gate, robots_cache
from support.cluster import free_port
from support.command import wait_until
from support.politeness import most_at_once, offences
from support.server import certified, in_turn, redirect, reply, tree
from support.web_apps.base import PASSWORD

HANGS = [100]
both_transports = pytest.mark.both_transports


@pytest.fixture
def client(transport):
    """Makes clients with no rate limit and short back-offs, and closes them after the test."""
    clients = []

    def make(**options):
        defaults = {"transport": transport, "rate": "inf", "backoff": 0.01, "autothrottle": False}
        clients.append(Client(**defaults | options))
        return clients[-1]

    yield make
    for each in clients:
        each.close()


def error_of(client, url):
    with pytest.raises(FetchError) as raised:
        client.fetch(url)
    return raised.value.name


def gather(client, urls):
    async def main():
        return await asyncio.gather(*map(client.afetch, urls), return_exceptions=True)

    return asyncio.run(main())


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.005)


def run_script(script):
    done = subprocess.run(
        [sys.executable, "-W", "error::ResourceWarning", "-c", f"if True:{script}"],
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@both_transports
@pytest.mark.parametrize("is_secure", [False, True])
def test_twenty_calls_make_21_requests_on_one_connection(serve, client, is_secure):
    server = serve(tree(20), tls=certified("127.0.0.1") if is_secure else None)
    own = client(ca_bundle="ca.pem" if is_secure else None)
    pages = [own.fetch(f"{server.url}/{number}") for number in range(10)]
    pages += [asyncio.run(own.afetch(f"{server.url}/{number}")) for number in range(10, 20)]
    assert [page.html.css_first("title").text() for page in pages] == [f"Page {n}" for n in range(20)]
    assert (len(server.hits), server.connections) == (21, 1)


@both_transports
def test_a_thousand_tasks_keep_each_domains_limits_on_few_threads(serve, client, transport):
    threads, site = [], tree(1)
    server = serve(lambda hit: threads.append(threading.active_count()) or site(hit), hosts=10)
    urls = [f"{server.urls[number % 10]}/{number}" for number in range(1000)]
    before = threading.active_count()
    assert [page.url for page in gather(client(rate=200, workers=4), urls)] == urls
    assert (len(server.hits), offences(server.hits, 200, burst=5, connections=2)) == (1010, {})
    # The server has a thread for each connection.
    assert max(threads) - before - server.connections <= 5
    assert most_at_once(server.hits) <= 4


def test_two_clients_and_their_threads_keep_one_rate_and_take_turns(serve, client):
    server = serve(tree(1, latency=0.005))
    first, second = client(rate=50, user_agent="first"), client(rate=50, user_agent="second")
    with ThreadPoolExecutor(9) as pool:
        many = pool.submit(gather, first, [server.url] * 60)
        wait_until(lambda: server.hits)
        list(pool.map(second.fetch, [server.url] * 4))
        assert {page.status for page in many.result()} == {200}
    assert (len(server.hits), offences(server.hits, 50, burst=5, connections=2)) == (66, {})
    assert server.hits[-1].headers["user-agent"] == "first"


@both_transports
def test_a_domain_that_waits_or_hangs_holds_up_no_other_and_no_event_loop(serve, client):
    slow_rules = reply("User-agent: *\nCrawl-delay: 100", type="text/plain")
    waiting, hanging = serve({"/robots.txt": slow_rules}, hosts=2), serve({"/": HANGS}, hosts=3)
    quick = serve(tree(1))

    async def main():
        async with client(workers=3) as own:
            urls = [waiting.urls[1], hanging.urls[2]] * 50
            held = [asyncio.create_task(own.afetch(url)) for url in urls]
            await until(lambda: len(hanging.pages) == 2 and waiting.hits)
            await asyncio.gather(*map(own.afetch, [quick.url] * 10))
            # The calls that are under way do not depend on this loop, which is now blocked.
            assert own.fetch(quick.url).status == 200
            assert not any(task.done() for task in held)
        return await asyncio.gather(*held, return_exceptions=True)

    assert {error.name for error in asyncio.run(main())} == {"closed"}
    assert (waiting.pages, len(hanging.pages)) == ([], 2)


@both_transports
def test_cancelled_calls_send_nothing_more_and_free_their_places(serve, client, monkeypatch):
    monkeypatch.setattr(domain_gate, "ABANDONED_SECONDS", 0.2)
    is_cancelled = threading.Event()
    routes = {"/hangs": HANGS, "/fails": reply(status=500), "/": reply("x")}
    server = serve(routes | {"/moves": lambda hit: is_cancelled.wait(60) and redirect("/target")})

    async def main():
        own = client(backoff=0.3, workers=2)
        failing = asyncio.create_task(own.afetch(f"{server.url}/fails"))
        await until(lambda: server.pages)
        paths = ["/hangs", "/moves", *["/queued"] * 300]
        calls = asyncio.gather(failing, *(own.afetch(server.url + path) for path in paths))
        await until(lambda: {"/hangs", "/moves"} <= set(server.pages))
        server.hits.clear()
        calls.cancel()
        is_cancelled.set()
        with pytest.raises(asyncio.CancelledError):
            await calls
        await asyncio.sleep(0.5)
        await asyncio.gather(*map(own.afetch, [server.url] * 2))

    asyncio.run(main())
    assert server.pages == ["/", "/"]


def test_a_cancelled_request_still_counts_towards_its_domain(serve, client, monkeypatch):
    monkeypatch.setattr(domain_gate, "ABANDONED_SECONDS", 100.0)
    server = serve({"/": HANGS})

    async def main():
        own = client(ignore_robots=True, per_domain=1)
        first = asyncio.create_task(own.afetch(server.url))
        await until(lambda: server.hits)
        first.cancel()
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(own.afetch(server.url), 0.2)

    asyncio.run(main())
    assert len(server.hits) == 1


@both_transports
def test_a_call_that_is_cancelled_while_it_connects_never_sends(client):
    async def main(listener):
        url = f"https://127.0.0.1:{listener.getsockname()[1]}/"
        call = asyncio.create_task(client(insecure=True, ignore_robots=True).afetch(url))
        connection, _ = await asyncio.to_thread(listener.accept)
        with connection:
            connection.settimeout(10)
            assert await asyncio.to_thread(connection.recv, 10_000)
            call.cancel()
            assert await asyncio.to_thread(connection.recv, 10_000) == b""

    with socket.create_server(("127.0.0.1", 0)) as listener:
        asyncio.run(main(listener))


def test_another_call_reads_robots_txt_if_the_first_is_cancelled(serve, client):
    server = serve({"/robots.txt": in_turn(HANGS, reply(status=404)), "/": reply("x")})

    async def main():
        own = client()
        first, second = (asyncio.create_task(own.afetch(server.url)) for _ in range(2))
        await until(lambda: server.hits)
        first.cancel()
        return await second

    assert (asyncio.run(main()).text, server.targets) == ("x", ["/robots.txt", "/robots.txt", "/"])


def test_calls_that_wait_for_one_robots_txt_fail_together_and_a_later_one_tries_again(serve, client):
    server = serve({"/robots.txt": reply(status=500), "/": reply("x")})
    own = client(retries=1, backoff=1)
    assert {error.name for error in gather(own, [server.url] * 50)} == {"robots_unreachable"}
    del server.routes["/robots.txt"]
    assert (own.fetch(server.url).text, len(server.hits)) == ("x", 4)


def test_robots_txt_expires(serve, client, monkeypatch):
    server = serve({"/": reply("x")})
    own = client()
    own.fetch(server.url)
    server.routes["/robots.txt"] = reply("User-agent: *\nDisallow: /", type="text/plain")
    assert own.fetch(server.url).text == "x"
    monkeypatch.setattr(robots_cache, "time", SimpleNamespace(time=lambda: time.time() + 86_401))
    assert error_of(own, server.url) == "robots"


def setting(*cookies):
    lines = "".join(f"Set-Cookie: {cookie}\r\n" for cookie in cookies)
    return f"HTTP/1.1 200 OK\r\n{lines}Content-Length: 0\r\n\r\n".encode()


def test_cookies_follow_their_domain_path_scheme_and_expiry(serve, client, names, monkeypatch):
    names |= {name: ["127.0.0.1"] for name in ("shop.test", "www.shop.test", "other.test")}
    cookies = ["host=1", "all=1; Domain=shop.test", "path=1; Path=/a", "tls=1; Secure", "brief=1; Max-Age=99"]
    routes = {"/set": setting(*cookies, "history=1", "foreign=1; Domain=other.test")}
    routes["/unset"] = setting("host=; Max-Age=0")
    plain, secure = serve(routes), serve(routes, tls=certified("shop.test"))
    own = client(ca_bundle="ca.pem")

    def sent_to(host, path, server=plain):
        own.fetch(server.url.replace("127.0.0.1", host) + path)
        return {pair.partition("=")[0] for pair in server.hits[-1].headers.get("cookie", "").split()}

    assert sent_to("shop.test", "/set", secure) == set()
    assert sent_to("shop.test", "/a/b", secure) == {"host", "all", "path", "tls", "brief", "history"}
    monkeypatch.setattr(pipeline, "time", SimpleNamespace(time=lambda: time.time() + 100))
    assert sent_to("shop.test", "/ab") == {"host", "all", "history"}
    assert (sent_to("www.shop.test", "/"), sent_to("other.test", "/")) == ({"all"}, set())
    sent_to("shop.test", "/unset")
    assert sent_to("shop.test", "/") == {"all", "history"}


def test_deleted_cookies_do_not_push_out_a_login(serve, client):
    deleted = setting(*(f"nonce{number}=; Max-Age=0" for number in range(200)))
    server = serve({"/login": setting("session=1"), "/deletes": deleted})
    own = client()
    for path in ("/login", "/deletes", "/"):
        own.fetch(server.url + path)
    assert server.hits[-1].headers["cookie"] == "session=1"


def test_clients_share_no_cookies_or_credentials(serve, client):
    server = serve({"/": setting("session=1")})
    first = client(header={"Authorization": "Bearer 1"})
    for own in (first, first, client()):
        own.fetch(server.url)
    credentials = [{"cookie", "authorization"} & hit.headers.keys() for hit in server.hits[2:]]
    assert credentials == [{"cookie", "authorization"}, set(), set()]


def test_headers_and_a_password_go_only_to_the_origin_of_their_own_call(serve, client):
    other = serve({"/": reply("x")})
    server = serve({"/away": redirect(other.url)})
    own = client(header={"X-Key": "1"}, allow_address=other.url, ignore_robots=True)
    for url in (other.url.replace("//", "//ann:secret@"), other.url, f"{server.url}/away"):
        own.fetch(url)
    credentials = [{"x-key", "authorization"} & hit.headers.keys() for hit in other.hits]
    assert credentials == [{"x-key", "authorization"}, {"x-key"}, set()]


def test_after_a_login_no_redirect_leads_to_an_action(serve, client):
    server = serve({"/link": redirect("/logout")})
    own = client()
    own.fetch(Request(f"{server.url}/login", form={"user": "ann", "password": "secret"}))
    assert error_of(own, f"{server.url}/link") == "logout"
    own.fetch(f"{server.url}/logout")
    assert server.pages == ["/login", "/link", "/logout"]


@both_transports
@pytest.mark.parametrize("host", ["127.0.0.1", "intranet.test"])
def test_a_call_for_a_local_url_opens_it_to_no_other_call(serve, client, names, host):
    names["intranet.test"] = ["127.0.0.1"]
    inner = serve({"/": reply("secret")})
    url = inner.url.replace("127.0.0.1", host)
    outer = serve({"/": redirect(f"{url}/stolen")})
    own = client()
    assert own.fetch(url).text == "secret"
    assert error_of(own, outer.url) == "private_address"
    results = gather(own, [outer.url, url] * 5)
    assert [getattr(each, "name", None) for each in results] == ["private_address", None] * 5
    assert set(inner.pages) == {"/"}


@both_transports
def test_a_connection_is_not_reused_once_its_name_has_another_address(serve, client, names, monkeypatch):
    monkeypatch.setattr(resolver, "ANSWER_LIFETIME", 0.0)
    first = serve({"/": reply("x")}, hosts=2, port=free_port())
    url = f"http://moves.test:{first.port}/"
    outer = serve({"/": redirect(url)})
    own = client(allow_address="127.0.0.2", ignore_robots=True)
    names["moves.test"] = ["127.0.0.1"]
    own.fetch(url)
    names["moves.test"] = ["127.0.0.2"]
    own.fetch(outer.url)
    assert [hit.domain for hit in first.hits] == ["127.0.0.1", "127.0.0.2"]


@both_transports
def test_a_connection_that_the_server_has_closed_is_replaced(serve, client):
    # The server closes after its first answer, and later as soon as it has read a request.
    server = serve({"/": in_turn([reply("a")], reply("b"), [], reply("c"))})
    own = client(retries=0, ignore_robots=True)
    assert ([own.fetch(server.url).text for _ in range(3)], server.connections) == (["a", "b", "c"], 3)


@both_transports
def test_closing_leaves_no_thread_and_no_descriptor(serve, transport):
    server = serve({"/": reply("x"), "/hangs": HANGS})
    script = f"""
        import asyncio, gc, os, time, fastcrawl
        def resources():
            return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
        async def main():
            before = resources()
            async with fastcrawl.Client(transport={transport!r}) as client:
                hanging = asyncio.create_task(client.afetch("{server.url}/hangs"))
                await client.afetch("{server.url}")
            for _ in range(500):  # The kernel lists a thread for a moment after it was joined.
                if resources() != before:
                    time.sleep(0.01)
            print(resources() == before, (await asyncio.gather(hanging, return_exceptions=True))[0].name)
            fastcrawl.Client(transport={transport!r}).fetch("{server.url}")
            while resources() != before:
                time.sleep(0.01)
        gc.disable()
        asyncio.run(main())
        left_open = fastcrawl.Client(transport={transport!r})
        left_open.fetch("{server.url}")"""
    assert run_script(script) == "True closed\n"


def test_a_closed_client_says_so(serve, client):
    url = serve({}).url
    with client() as own:
        own.fetch(url)
    own.close()
    for use in (lambda: own.fetch(url), lambda: asyncio.run(own.afetch(url)), own.__enter__):
        with pytest.raises(UsageError, match="is closed"):
            use()


@both_transports
def test_a_forked_child_has_the_cookies_and_leaves_its_parent_the_connections(serve, transport):
    server = serve({"/login": setting("session=1"), "/slow": [1.0, reply("slow")], "/": reply("x")})
    script = f"""
        import os, sys, threading, time, warnings, fastcrawl
        warnings.simplefilter("ignore")
        with fastcrawl.Client(transport={transport!r}, rate="inf") as client:
            client.fetch("{server.url}/login")
            slow = threading.Thread(target=lambda: print(client.fetch("{server.url}/slow").text))
            slow.start()
            time.sleep(0.1)
            if not os.fork():
                sys.exit(client.fetch("{server.url}/").text != "x")
            status = os.wait()[1]
            slow.join()
        print(status)"""
    assert run_script(script) == "slow\n0\n"
    assert sorted(server.targets) == ["/", "/login", "/robots.txt", "/slow"]
    assert ({hit.headers["cookie"] for hit in server.hits[2:]}, server.connections) == ({"session=1"}, 2)


def test_memory_does_not_grow_with_the_domains(serve, client, monkeypatch):
    monkeypatch.setattr(robots_cache, "MAX_BYTES", 10_000)
    monkeypatch.setattr(domain_gate, "MIN_DOMAINS_TO_SWEEP", 16)
    monkeypatch.setattr(domain_gate, "HISTORY_LIFETIME", 0.0)
    monkeypatch.setattr(domain_gate, "shared", domain_gate.DomainGate())
    proxy = serve(lambda hit: reply("x"))
    own = client(proxy=proxy.url)

    def objects_after(numbers):
        for number in numbers:
            own.fetch(f"http://site{number}.test/")
        proxy.hits.clear()
        gc.collect()
        return len(gc.get_objects())

    before = objects_after(range(300))
    assert objects_after(range(300, 500)) - before < 200


@both_transports
def test_a_failure_of_the_transport_ends_only_the_calls_that_are_under_way(serve, client, monkeypatch):
    server = serve({"/large": reply(bytes(3_000_000), type="image/png"), "/": setting("session=1")})
    own = client()
    own.fetch(server.url)
    monkeypatch.setenv("TMPDIR", os.path.abspath("missing"))
    with pytest.raises(OSError):
        own.fetch(f"{server.url}/large")
    own.fetch(server.url)
    assert server.hits[-1].headers["cookie"] == "session=1"


def test_bad_arguments_are_named():
    with pytest.raises(UsageError, match="no effect on a client"):
        Client(max_pages=3)
    with pytest.raises(UsageError, match="needs --render"):
        Client(tabs=3)
    with Client() as client, pytest.raises(UsageError, match="did you mean https://example"):
        client.fetch("example.com")
    with pytest.raises(TypeError, match="one in each process"):
        pickle.dumps(client)


def test_logging_in_to_dokuwiki(dokuwiki, client):
    own, private = client(), f"{dokuwiki.url}/doku.php?id=private:accounts"
    denied = own.fetch(private)
    assert dokuwiki.texts[-1] not in denied.text
    answer = own.fetch(denied.submit("form#dw__login", {"u": "admin", "p": PASSWORD}))
    assert dokuwiki.texts[-1] in answer.text
    assert dokuwiki.texts[-1] in asyncio.run(own.afetch(private)).text
    assert dokuwiki.texts[-1] not in client().fetch(private).text
