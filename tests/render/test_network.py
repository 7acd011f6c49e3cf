"""The browser has no network of its own. The servers' logs show it."""

import json
import socket
from pathlib import Path

import pytest

from fastcrawl._model.http import HttpResponse
from fastcrawl._render.cache import HttpCache
from fastcrawl._render.records import Resource
from support.applications import script, scripted, text_of
from support.archive import holders_of
from support.politeness import by_domain, excess, most_at_once
from support.server import by_path, in_turn, redirect, reply

ROBOTS = reply("User-agent: *\nDisallow: /private", type="text/plain")


def test_nothing_gets_round_the_transport(serve, render):
    """`closed` is a server whose robots.txt forbids everything, so it must get no other request."""
    closed = serve({"/robots.txt": reply("User-agent: *\nDisallow: /")}, hosts=2)
    Path("secret.html").write_text("<a href=/leak>file content</a>")
    file, url = Path("secret.html").absolute().as_uri(), closed.urls[1]
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        udp_address = f"127.0.0.1:{udp.getsockname()[1]}"
        attempts = [
            f"fetch('{url}/direct', {{mode: 'no-cors'}})",
            "fetch('/hop', {mode: 'no-cors'})",
            "navigator.serviceWorker.register('/service.js')",
            "new SharedWorker('/service.js')",
            "new Worker('/service.js')",
            f"new WebSocket('ws{url[4:]}/socket')",
            f"new EventSource('{url}/events')",
            f"navigator.sendBeacon('{url}/beacon')",
            f"open('{url}/popup')",
            f"show('<a id=blank target=_blank href={url}/blank></a>'); blank.click()",
            f"new WebTransport('https://{udp_address}/')",
            *(
                f"const c = new {owner}.RTCPeerConnection({{iceServers: [{{urls: 'stun:{udp_address}'}}]}}); "
                "c.createDataChannel('a'); await c.setLocalDescription()"
                for owner in (
                    "window",
                    "(document.body.appendChild(document.createElement('iframe')).contentWindow)",
                )
            ),
            f"show(await (await fetch('{file}')).text())",
            f"open('{file}')",
            "show(await (await fetch('/to-file')).text())",
        ]
        markup = "".join(
            f"<link rel={rel} as=script href={url}/{rel}>"
            for rel in ("prefetch", "preload", "preconnect", "prerender")
        )
        markup += f"<iframe src={file}></iframe><object data={url}/object></object><p>{text_of(1)}"
        rules = {kind: [{"urls": [f"{url}/rule", "/private/rule"]}] for kind in ("prefetch", "prerender")}
        markup += f"<script type=speculationrules>{json.dumps(rules)}</script>"
        source = "".join(f"(async () => {{ {attempt} }})().catch(() => 0);" for attempt in attempts)
        routes = {
            "/robots.txt": ROBOTS,
            "/": scripted(f"{source} setTimeout(() => show('<b>done</b>'), 1500)", markup),
            "/hop": redirect("/hop2", 301),
            "/hop2": redirect(f"{url}/redirected", 301),
            "/to-file": redirect(file),
            "/service.js": script(
                f"fetch('{url}/from-worker', {{mode: 'no-cors'}}); new WebSocket('ws{url[4:]}/w')"
            ),
        }
        server = serve(routes)
        job = render(server.url, select="all=#root", retries=0, allow_address=url)
        assert [(record.data, record.error) for record in job.records()] == [({"all": "done"}, None)]
        assert (closed.targets, closed.connections) == (["/robots.txt"], 1)
        assert set(server.targets) == set(routes)
        with pytest.raises(BlockingIOError):
            udp.recv(1)


@pytest.mark.both_transports
def test_the_guard_judges_each_hop(serve, render, names):
    inner = serve({}, hosts=2)
    names["inner.test"] = ["127.0.0.2"]
    by_name = inner.urls[1].replace("127.0.0.2", "inner.test")
    source = f"Promise.allSettled(['/hop', '{by_name}/a'].map((url) => fetch(url, {{mode: 'no-cors'}})))"
    server = serve({"/": scripted(source), "/hop": redirect(f"{inner.urls[1]}/b")})
    (record,) = render(server.url, ignore_robots=True).records()
    assert (server.pages, inner.connections, record.error) == (["/", "/hop"], 0, "render_incomplete")


def test_the_rate_and_robots_txt_hold_for_sub_requests(serve, crawl_on_ray):
    def route(hit):
        if hit.target == "/robots.txt":
            return ROBOTS
        if not hit.target.startswith("/page"):
            return reply("x", access_control_allow_origin="*")
        urls = [
            f"{origin}/{name}{hit.target}"
            for origin in ("", server.urls[2])
            for name in ("a", "b", "c", "private")
        ]
        return scripted(
            f"Promise.allSettled({urls}.map((url) => fetch(url).then(() => show('x')))); show('{text_of(1)}')"
        )

    server = serve(route, hosts=3)
    seeds = [f"{origin}/page{number}" for origin in server.urls[:2] for number in range(4)]
    job = crawl_on_ray(
        *seeds,
        render="always",
        rate=4,
        burst=2,
        fetchers=2,
        render_timeout=2.5,
        select="text=#root",
        allow_address=server.urls[2],
    )
    assert [record.data["text"][-7:] for record in job.records()] == [".xxxxxx"] * 8
    assert not [target for target in server.targets if target.startswith("/private")]
    for hits in by_domain(server.hits).values():
        assert (excess(hits, rate=4, burst=2) <= 1, most_at_once(hits) <= 2) == (True, True)


def test_a_long_crawl_delay_does_not_count_against_the_page(serve, render):
    api = serve(
        {"/robots.txt": reply("User-agent: *\nCrawl-delay: 3.5"), "/a.js": script("show('late')")}, hosts=2
    )
    page = scripted("", f"<script defer src={api.urls[1]}/a.js></script>")
    job = render(serve({"/": page}).url, render_timeout=2, select="text=#root", allow_address=api.urls[1])
    (record,) = job.records()
    assert (record.data, api.hits[1].arrived - api.hits[0].ended >= 3.5) == ({"text": "late"}, True)


def test_secrets_go_only_where_they_are_for(serve, render):
    def cross(hit):
        return reply("ok", access_control_allow_origin="*", access_control_allow_headers="x-app")

    other = serve(
        lambda hit: (
            scripted(f"show('other'); fetch('{site.url}/as-other', {{credentials: 'include'}})")
            if hit.target == "/"
            else cross(hit)
        ),
        hosts=2,
    )
    source = f"fetch('/hop'); fetch('{other.urls[1]}/api', {{headers: {{'x-app': 'a'}}}})"
    source += ".then((r) => r.text()).then(show)"
    site = serve(
        {
            "/": scripted(source, f"<a href={other.urls[1]}></a>", set_cookie="session=hunter2"),
            "/hop": redirect(f"{other.urls[1]}/target"),
        }
    )
    job = render(
        site.url, header="X-Key: hunter2", scope="any", allow_address=other.urls[1], select="text=#root"
    )
    assert [record.data["text"] for record in job.records()] == ["ok", "other"]
    with_secrets = {
        hit.target: sorted(name for name, value in hit.headers.items() if "hunter2" in value)
        for hit in site.hits
    }
    assert (with_secrets["/hop"], with_secrets["/as-other"]) == (["cookie", "x-key"], [])
    assert ("hunter2" in str(other.hits), holders_of(b"hunter2", job)) == (False, [])


def test_shared_files_come_from_a_cache_that_obeys_http(serve, render):
    def tagged(hit):
        return (
            reply(status=304)
            if "if-none-match" in hit.headers
            else script("show('t')", etag='"1"', cache_control="no-cache")
        )

    scripts = {
        "/fresh.js": script("show('f')", cache_control="max-age=60"),
        "/tagged.js": tagged,
        "/own.js": script("show('o')", cache_control="no-store"),
    }
    page = scripted("", "".join(f"<script defer src={name}></script>" for name in scripts))
    server = serve(lambda hit: each(hit) if callable(each := scripts.get(hit.target, page)) else each)
    job = render(*(f"{server.url}/{number}" for number in range(6)), select="text=#root", tabs=3)
    assert [record.data for record in job.records()] == [{"text": "fto"}] * 6
    assert [server.targets.count(name) for name in scripts] == [1, 6, 6]
    assert sum("if-none-match" in hit.headers for hit in server.hits) == 5


NOW, DATE = 1_700_000_000, "Tue, 14 Nov 2023 22:13:20 GMT"


@pytest.mark.parametrize(
    ("status", "headers", "lifetime"),
    [
        (200, {"cache-control": "public, Max-Age=60", "age": "10", "expires": "0"}, 50),
        (200, {"date": DATE, "expires": "Tue, 14 Nov 2023 22:15:20 GMT"}, 120),
        (200, {"last-modified": "Tue, 14 Nov 2023 21:13:20 GMT"}, 360),
        (200, {"expires": "0", "etag": "1"}, 0),
        (200, {}, None),
        (500, {"last-modified": "Tue, 14 Nov 2023 21:13:20 GMT"}, None),
        (200, {"cache-control": "max-age=60", "vary": "*"}, None),
    ],
)
def test_how_long_a_response_is_fresh(status, headers, lifetime):
    cache = HttpCache()
    cache.put(
        "key", {}, Resource(HttpResponse(status, {name: [value] for name, value in headers.items()})), NOW
    )
    entry = cache.get("key", {})
    assert (entry and entry.fresh_until - NOW) == lifetime


def test_a_response_is_used_only_for_the_headers_that_it_varies_by():
    cache, headers = HttpCache(), {"cache-control": ["max-age=9"], "vary": ["Accept"]}
    cache.put("key", {"accept": "a"}, Resource(HttpResponse(200, headers)), NOW)
    assert (bool(cache.get("key", {"accept": "a"})), cache.get("key", {"accept": "b"})) == (True, None)


def test_a_page_that_lacks_its_data_is_retried_and_then_says_so(serve, render):
    def page(path):
        return scripted(f"fetch('{path}').then((r) => r.ok && r.text()).then((text) => text && show(text))")

    routes = {
        "/robots.txt": ROBOTS,
        "/flaky": in_turn(reply(status=500), reply("ok")),
        "/down": reply(status=502),
        "/huge": reply("x" * 3000),
    }
    pages = {
        "/a": page("/flaky"),
        "/b": page("/down"),
        "/c": page("/private"),
        "/d": page("/huge"),
        "/e": page("/excluded"),
    }
    server = serve(routes | pages)
    job = render(*(server.url + path for path in pages), retries=1, max_size=2000, exclude="excluded")
    assert [by_path(job)[path].error for path in pages] == [None, *["render_incomplete"] * 4]
    assert [server.pages.count(path) for path in pages] == [2, 2, 1, 1, 1]
