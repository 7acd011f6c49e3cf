"""Which pages count as empty until a script fills them."""

import gzip
import json

import pytest

from fastcrawl._fetcher.http.request_headers import RequestHeaders
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._fetcher.parse.parser import Parser
from fastcrawl._inputs.access import Access
from fastcrawl._model.http import HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._settings import Settings
from harness import labelled

SCRIPT = "<script src=/app.js></script>"
MENU = "<nav><a href=/>Home</a> <a href=/about>About us</a></nav>"
HIDDEN_LOGIN = '<form style="display: none;"><input name=user><input type=password></form>'
SPLASH = '<section id=d-splash><div class="dots"></div></section>'


def placeholder(html):
    parser = Parser(Settings(), RequestHeaders(Settings(), Access()))
    request = Request(b"", "https://a.example/", 1, None)
    result, _ = parser.parse(
        request, HttpResponse(200, {"content-type": ["text/html"]}, html), None, None, 0.0
    )
    return result.placeholder


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (f"<div id=root></div>{SCRIPT}", "shell"),
        (f"{SPLASH}<section id=main></section>{HIDDEN_LOGIN}{SCRIPT}", "shell"),
        (f"{SPLASH}{MENU}<section id=main></section>{HIDDEN_LOGIN}", "shell"),
        (f"{MENU}<div id=app><div class=spinner><img src=logo.svg></div></div>{SCRIPT}", "shell"),
        (f"{MENU}<main><p>Loading...</p></main>{SCRIPT}", "shell"),
        (f"<h1>Please enable JavaScript to use this site.</h1>{SCRIPT}", "shell"),
        ("<script>document.cookie = 'seen=1'; location = '/en'</script>", "shell"),
        (f"<div id=root></div><form><input type=password></form>{SCRIPT}", "login"),
        ("<script>window.location = '/a.pdf'</script>", None),
        ("<title>Blank</title><body><div></div>", None),
        (f"{MENU}<main><p>We are closed today.</p></main>{SCRIPT}", None),
        (f"{MENU}<main><img src=comic.png loading=lazy class=loading></main>{SCRIPT}", None),
        (f"{MENU}<main><p>Loading bay 4 is closed.</p></main>{SCRIPT}", None),
        (f"{MENU}<div id=content></div><p>{'The tide turns at noon. ' * 4}{SCRIPT}", None),
        (f"<main hidden><p>{'The tide turns at noon. ' * 4}</main>{SCRIPT}", None),
    ],
)
def test_shells_and_pages_that_are_only_short(html, expected):
    assert placeholder(html.encode()) == expected


@pytest.mark.skipif(
    not labelled.FOLDER.exists(), reason="the labelled pages are missing; set FASTCRAWL_PAGES"
)
def test_the_shells_among_real_pages():
    """These three have at most six words. All the other pages have their content."""

    names = json.loads(gzip.decompress((labelled.FOLDER / "mixed/truth.json.gz").read_bytes()))
    pages = (
        (name, gzip.decompress((labelled.FOLDER / f"mixed/{name}.html.gz").read_bytes())) for name in names
    )
    assert sorted(name for name, html in pages if placeholder(html) == "shell") == ["4278", "4607", "4871"]


@pytest.mark.parametrize(
    ("script", "target"),
    [
        ('window.location = "/a.pdf"', "/a.pdf"),
        ("\n location.href='/it\"s';\n", '/it"s'),
        ('top.location.replace("https:\\/\\/b.example\\/" + location.hash);', "https://b.example/"),
        ("if (isPhone) location = '/mobile'", None),
        ("location = '/' + language", None),
        ("location == '/a'", None),
    ],
)
def test_the_target_of_a_script_that_only_redirects(script, target):
    response = HttpResponse(200, {"content-type": ["text/html"]}, f"<script>{script}</script>".encode())
    assert Body("https://a.example/", response).page.script_target == target
