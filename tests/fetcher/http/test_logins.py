"""Cookies, headers and passwords: where they go, and where they must not."""

import re
import time
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl import UsageError
from fastcrawl._fetcher.http import response_headers as headers
from fastcrawl._inputs.cookies import read_browser_state
from fastcrawl._model.cookies import MAX_COOKIES_PER_DOMAIN, CookieJar
from fastcrawl._model.http import HttpResponse
from support.archive import holders_of
from support.server import links, redirect, reply, tree

pytestmark = pytest.mark.both_transports

COOKIE_FILE = "# Netscape HTTP Cookie File\n#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\tsid\thush\n"


def test_a_domains_cookies_reach_all_its_fetchers_and_no_other_domain(serve, crawl):
    def route(hit):
        if hit.target == "/" and hit.domain == "127.0.0.1":
            return reply("".join(f"<a href=/{n}></a>" for n in range(1, 40)), set_cookie="sid=hush")
        return tree(1, latency=0.01)(hit)

    server = serve(route, hosts=2)
    job = crawl(*server.urls, fetchers=2, per_domain=4)
    later = {(hit.domain, hit.headers.get("cookie")) for hit in server.hits if hit.target[1:].isdigit()}
    assert later == {("127.0.0.1", "sid=hush")}
    assert [hit for hit in server.hits if hit.domain == "127.0.0.2" and "cookie" in hit.headers] == []
    assert holders_of(b"hush", job) == []


@pytest.mark.parametrize(
    ("line", "url", "is_sent"),
    [
        ("a=1", "http://www.a.com/x/z", True),
        ("a=1", "http://www.a.com/", False),
        ("a=1; Path=/x", "http://www.a.com/xy", False),
        ("a=1; Path=/", "http://a.com/", False),
        ("a=1; Path=/; Domain=.A.com", "http://shop.a.com:81/", True),
        ("a=1; Path=/; Domain=com", "http://www.a.com/", False),
        ("a=1; Path=/; Domain=b.com", "http://b.com/", False),
        ("a=1; Path=/; Secure", "http://www.a.com/", False),
        ("a=1; Path=/; Secure", "https://www.a.com/", True),
        ("a=1; Path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT", "http://www.a.com/", False),
        ("a=1; Path=/; Expires=Thu, 01-Jan-1970 00:00:01 GMT; Max-Age=60", "http://www.a.com/", True),
        ("a=1; Path=/; Expires=soon", "http://www.a.com/", True),
    ],
)
def test_where_a_cookie_goes(line, url, is_sent):
    jar, now = CookieJar(), time.time()
    jar.add("a.com", headers.cookies(HttpResponse(200, {"set-cookie": [line]}), "https://www.a.com/x/y", now))
    assert jar.header(url, now) == "a=1" * is_sent


def test_a_site_cannot_fill_the_jar():
    jar = CookieJar()
    for number in range(1000):
        jar.add(
            "a.com",
            headers.cookies(HttpResponse(200, {"set-cookie": [f"c{number}=1"]}), "http://a.com/", number),
        )
    assert [cookie.name for cookie in jar.set_by("a.com")] == [
        f"c{n}" for n in range(1000 - MAX_COOKIES_PER_DOMAIN, 1000)
    ]


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("\t", "    ").encode("utf-8-sig"),
        lambda text: re.sub(r"[^\t\n]+", r'"\g<0>"', text).encode(),
        lambda text: f"{text}\nnonsense\n".encode(),
    ],
)
def test_cookie_files_as_people_save_them(save):
    Path("c.txt").write_bytes(save(COOKIE_FILE))
    assert [cookie[:4] for cookie in read_browser_state("c.txt", print).cookies] == [
        ("127.0.0.1", "/", "sid", "hush")
    ]


def test_a_cookie_file_in_another_format_is_refused_without_being_shown():
    Path("c.txt").write_text('[{"name": "sid", "value": "hush"}]')
    with pytest.raises(UsageError, match="holds no cookie that has a name") as refusal:
        read_browser_state("c.txt", print)
    assert "hush" not in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "login", "header", "lack"),
    [
        ({"header": "X-Token: hush"}, "", "x-token", "Give --header again"),
        ({"cookies": "c.txt"}, "", "cookie", "Give --cookies again"),
        ({}, "me:hush@", "authorization", "Give the seed with it again"),
    ],
)
def test_a_secret_goes_to_its_site_alone(serve, crawl, capsys, options, login, header, lack):
    Path("c.txt").write_text(COOKIE_FILE)
    server = serve({"/a": links()}, hosts=3)
    server.routes["/"] = links("/a", "/away", f"{server.urls[2]}/a", "/account/logout", "/?action=sign_out")
    server.routes["/away"] = redirect(f"{server.urls[1]}/a")
    job = crawl(
        server.url.replace("//", f"//{login}"),
        scope="any",
        allow_address=server.urls,
        verbose=True,
        **options,
    )
    assert {(hit.domain[-1], header in hit.headers) for hit in server.hits} == {
        ("1", True),
        ("2", False),
        ("3", False),
    }
    assert (job.status().skipped, holders_of(b"hush", job)) == ({"logout": 2}, [])
    assert "hush" not in capsys.readouterr().err
    with pytest.raises(fastcrawl.UsageError, match=lack):
        crawl()
    assert crawl(skip_logout=False, header="", cookies="none").status().skipped == {}


def test_a_header_does_not_follow_a_seed_to_another_origin(serve, crawl):
    new = serve(tree(2))
    old = serve({"/": redirect(f"{new.url}/")})
    crawl(old.url, allow_address=new.url, header={"Authorization": "Bearer hush"})
    assert (len(new.pages), [hit for hit in new.hits if "authorization" in hit.headers]) == (2, [])


def test_without_credentials_a_logout_link_is_a_link(serve, crawl):
    server = serve({"/": links("/logout")})
    assert crawl(server.url, header="Accept-Language: de").status().fetched == 2
