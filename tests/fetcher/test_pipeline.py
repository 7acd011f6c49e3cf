import json

import pytest

from fastcrawl import _core
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.result import Failure, Retry, SiteCheck
from support.server import links, redirect, reply

pytestmark = pytest.mark.both_transports


def split_links(page):
    """The links to follow, and the reason of each other one."""
    rules = _core.Rules("any", [], [])
    (followed,), refused, _ = _core.LinkFilter(64).judge([(page.links, 1, None, None)], rules)
    return [url for _, url in _core.unpack_links(followed)], [reason for _, _, reason, *_ in refused]


@pytest.mark.parametrize(
    ("html", "targets"),
    [
        ('<base href="/docs/"><a href="p">', ["/docs/p"]),
        ('<a href=" /b\n"><a href="/b#x"><a name="none">', ["/b"]),
        ('<map><area href="/a"></map><iframe src="/i"></iframe>', ["/a", "/i"]),
        ('<frameset><frame src="/f"></frameset>', ["/f"]),
        ('<link rel="stylesheet" href="/s"><link rel="Next" href="/n"><img src="/i">', ["/n"]),
        ("<meta http-equiv=Refresh content=\"0; URL='/r'\">", ["/r"]),
        ('<meta http-equiv=refresh content="30">', []),
        ('<!-- <a href="/c"> --><script>"<a href=/s>"</script><A HREF=/u?a&amp;b>', ["/u?a&b"]),
        ('<meta charset=windows-1252><a href="/\xe9?q=\xe9">', ["/%C3%A9?q=%E9"]),
        ('<meta charset=gbk><a href="/\xd6\xd0?q=\xd6\xd0">', ["/%E4%B8%AD?q=%D6%D0"]),
        ('<a href="?q=&#x4e2d;">', ["/x/y?q=%26%2320013%3B"]),
        ('<a href="..\\a\\b"><a href="/c\n\td e"><a href="/../../f">', ["/a/b", "/cd%20e", "/f"]),
        ('<a href="?a=1&copy=2&region=3">', ["/x/y?a=1&copy=2&region=3"]),
        ('<base href="/1/"><base href="/2/"><a href="p">', ["/1/p"]),
        ('<base target=_top><a href="p"><base href="/late/">', ["/late/p"]),
        ('<base href="http://["><a href="p">', ["/x/p"]),
        ('<meta http-equiv=refresh content="5;/r?a=1;b">', ["/r?a=1;b"]),
        ('<noscript><a href="/n"></a></noscript><textarea><a href="/t"></textarea>', ["/n"]),
        ('<svg><a href="/s"></a></svg></html><a href=/after>', ["/s", "/after"]),
    ],
)
def test_links(serve, visit, html, targets):
    server = serve({"/x/y": reply(html.encode("latin-1"))})
    assert split_links(visit(f"{server.url}/x/y").result) == ([server.url + target for target in targets], [])


def test_bad_links_are_counted_and_the_rest_followed(serve, visit):
    server = serve({"/": links("http://[your-site", "mailto:a@b.c", "/no", "/zip", "/good")})
    page = visit(f"{server.url}/", robots=b"User-agent: *\nDisallow: /no", exclude=("zip$",)).result
    assert split_links(page) == ([f"{server.url}/good"], ["invalid_url", "not_http", "robots", "excluded"])


def test_content_type_chooses_the_bodies(serve, visit):
    url = serve({"/png": reply("123", type="Image/PNG"), "/html": links("/a")}).url
    sizes = [visit(url + path, content_type=("image/*",)).result.size for path in ("/png", "/html")]
    assert sizes == [3, None]


def test_a_refresh_header_is_a_link(serve, visit):
    server = serve({"/": reply("<p>", refresh="0;url=/next")})
    assert split_links(visit(f"{server.url}/").result) == ([f"{server.url}/next"], [])


def test_a_body_that_is_not_text_is_not_downloaded(serve, visit):
    server = serve({"/": [reply(type="video/mp4", content_length=10**9), 30]})
    page = visit(f"{server.url}/").result
    assert (page.status, page.content_type, page.size, page.error) == (200, "video/mp4", None, None)


@pytest.mark.parametrize(
    ("location", "target", "error"),
    [
        ("/caf\xe9", "/caf%E9", None),
        ("b#x", "/b", None),
        ("/caf\xc3\xa9 au lait", "/caf%C3%A9%20au%20lait", None),
        ("?q=%2f", "/a?q=%2f", None),
        ("ftp://a.test/", None, "bad_redirect"),
        ("http://[oops", None, "bad_redirect"),
        ("/a", "/a", "redirect_loop"),
    ],
)
def test_redirects(serve, visit, location, target, error):
    server = serve({"/a": redirect(location)})
    page = visit(f"{server.url}/a").result
    assert (page.status, page.location, page.error) == (302, target and server.url + target, error)


def test_a_redirect_to_the_same_key_is_followed_unless_a_rule_forbids_it(serve, visit):
    server = serve({"/team": redirect("/team/", 301), "/team/": links("a")})
    url = f"{server.url}/team"
    request = visit(url).result
    assert isinstance(request, Request)
    page = visit(url, request=request).result
    assert (page.status, page.location, split_links(page)) == (200, f"{url}/", ([f"{url}/a"], []))
    assert visit(url, robots=b"User-agent: *\nDisallow: /team/").result.status == 301
    assert visit(url, exclude=("m/$",)).result.status == 301


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (500, Failure.TEMPORARY),
        (504, Failure.TEMPORARY),
        (429, Failure.OVERLOAD),
        (503, Failure.OVERLOAD),
        (404, None),
        (501, None),
    ],
)
def test_only_failures_that_may_pass_are_retried(serve, visit, status, kind):
    result = visit(serve({"/": reply(status=status)}).url + "/", retries=1).result
    assert (result.failure if isinstance(result, Retry) else None) == kind


def test_a_missing_robots_txt_allows_and_a_failing_one_is_asked_again(serve, visit):
    def ask(response):
        result = visit(serve({"/robots.txt": response}).url + "/robots.txt", kind=Kind.ROBOTS).result
        return result._replace(fetched_at=0.0) if isinstance(result, SiteCheck) else result

    assert ask(reply("rules", type="application/octet-stream")) == SiteCheck((1, 1), b"rules")
    assert ask(reply("Disallow: /", 403)) == SiteCheck((1, 1), b"")
    assert ask(redirect("http://b.test/r")) == SiteCheck((1, 1), b"", "http://b.test/r")
    assert isinstance(ask(reply(status=501)), Retry)
    assert isinstance(ask([reply("Disallow: /a")[:-1]]), Retry)


def test_select(serve, visit):
    html = '<base href="/d/"><h1> A\n<b>book</b> </h1><h1>2</h1><a href="p#q" data-n="7" download>'
    server = serve({"/": reply(html), "/empty": reply("<p>")})
    select = ("name=h1", "link=a@href", "n=a[href]@data-n", "flag=a@download", "none=h2", "absent=a@title")
    item = json.loads(visit(f"{server.url}/", select=select).result.data)
    assert item == {
        "name": "A book",
        "link": f"{server.url}/d/p#q",
        "n": "7",
        "flag": "",
        "none": None,
        "absent": None,
    }
    assert visit(f"{server.url}/empty", select=select).result.data is None


def test_a_requests_method_headers_and_body_are_sent_and_archived(serve, visit):
    server = serve({"/search": reply("<title>Found</title>")})
    url = f"{server.url}/search"
    request = Request(b"key", url, 1, None, method="POST", headers=[("X-Page", "2")], body=b"q=a\xff")
    result = visit(url, request=request).result
    (hit,) = server.hits
    assert (hit.method, hit.headers["x-page"], hit.body, result.title) == ("POST", "2", b"q=a\xff", "Found")
    head, _, payload = result.exchange.request.partition(b"\r\n\r\n")
    assert head.startswith(b"POST /search HTTP/1.1\r\n")
    assert (b"X-Page: [redacted]\r\n" in head, payload) == (True, b"q=a\xff")


def test_the_answer_to_head_has_no_body_to_wait_for(serve, visit):
    server = serve({"/": reply(content_length=100)})
    url = f"{server.url}/"
    result = visit(url, request=Request(b"key", url, 1, None, method="HEAD"), timeout=5).result
    assert (server.hits[0].method, result.status, result.error) == ("HEAD", 200, None)
