import json

import pytest

from fastcrawl import _core
from fastcrawl.policy.messages import Answer, Retry, Task
from support.server import links, redirect, reply


def sift(page):
    """The links to follow, and the reason of each other one."""
    followed, refused = _core.Sieve(64).sift(page.links, 1, _core.Rules("any", [], []))
    return [url for _, url in _core.unpack_links(followed)], [reason for _, _, reason in refused]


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
    ],
)
def test_links(serve, visit, html, targets):
    server = serve({"/x/y": reply(html.encode("latin-1"))})
    assert sift(visit(f"{server.url}/x/y").result) == ([server.url + target for target in targets], [])


def test_bad_links_are_counted_and_the_rest_followed(serve, visit):
    server = serve({"/": links("http://[your-site", "mailto:a@b.c", "/no", "/zip", "/good")})
    page = visit(f"{server.url}/", robots=b"User-agent: *\nDisallow: /no", exclude=("zip$",)).result
    assert sift(page) == ([f"{server.url}/good"], ["invalid_url", "not_http", "robots", "excluded"])


@pytest.mark.parametrize(
    ("content_type", "body", "encoding", "title"),
    [
        ("text/html; charset=gb2312", b"<title>\x87\xf8</title>", "gbk", "國"),
        ("text/html", b'<meta charset="big5"><title>\xa4\xa4\xa4\xe5</title>', "big5", "中文"),
        ("text/html", "<meta charset=utf-8><title>é</title>".encode(), "utf-8", "é"),
        ('text/html;charset="latin1"', b"<meta charset=utf-8><title>\x80</title>", "windows-1252", "€"),
        ("text/html; charset=latin1", "<title>é</title>".encode("utf-16"), "utf-16le", "é"),
        (
            "text/html",
            "<title>これは日本語の文章です</title>".encode("sjis"),
            "shift_jis",
            "これは日本語の文章です",
        ),
        (None, b"<!DOCTYPE html><title> a\n b </title><svg><title>c</title></svg>", "utf-8", "a b"),
    ],
)
def test_a_page_is_decoded_from_its_own_charset(serve, visit, content_type, body, encoding, title):
    page = visit(serve({"/": reply(body, type=content_type)}).url + "/").result
    assert (page.encoding.lower(), page.title) == (encoding, title)


def test_a_body_that_is_not_text_is_not_downloaded(serve, visit):
    server = serve({"/": [reply(type="video/mp4", content_length=10**9), 30]})
    page = visit(f"{server.url}/").result
    assert (page.status, page.content_type, page.size, page.error) == (200, "video/mp4", None, None)


@pytest.mark.parametrize(
    ("location", "target", "error"),
    [
        ("/caf\xe9", "/caf%E9", None),
        ("b#x", "/b", None),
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
    task = visit(url).result
    assert isinstance(task, Task)
    page = visit(url, task=task).result
    assert (page.status, page.location, sift(page)) == (200, f"{url}/", ([f"{url}/a"], []))
    assert visit(url, robots=b"User-agent: *\nDisallow: /team/").result.status == 301
    assert visit(url, exclude=("m/$",)).result.status == 301


@pytest.mark.parametrize(
    ("status", "kind"),
    [(500, "failure"), (504, "failure"), (429, "overload"), (503, "overload"), (404, None), (501, None)],
)
def test_only_failures_that_may_pass_are_retried(serve, visit, status, kind):
    result = visit(serve({"/": reply(status=status)}).url + "/", retries=1).result
    assert (result.kind if isinstance(result, Retry) else None) == kind


def test_a_missing_robots_txt_allows_and_a_failing_one_is_asked_again(serve, visit):
    def ask(response):
        return visit(serve({"/robots.txt": response}).url + "/robots.txt", errand="robots").result

    assert ask(reply("rules", type="application/octet-stream")) == Answer((1, 1), b"rules")
    assert ask(reply("Disallow: /", 403)) == Answer((1, 1), b"")
    assert ask(redirect("http://b.test/r")) == Answer((1, 1), b"", "http://b.test/r")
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
