"""What `page.submit` sends."""

from pathlib import Path

import pytest

import fastcrawl
from support.browser import opened
from support.forms import FORMS
from support.random_forms import random_page, sent_by_chromium, sent_by_fastcrawl
from support.server import links, redirect, reply


def submitted(serve, markup, *arguments, charset="utf-8", **keywords):
    server = serve(lambda hit: reply(markup.encode(charset), type=f"text/html; charset={charset}"))
    page = fastcrawl.fetch(f"{server.url}/dir/page?old=1", ignore_robots=True)
    fastcrawl.fetch(page.submit(*arguments, **keywords), ignore_robots=True)
    return server.hits[-1]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_an_untouched_form(serve, form):
    hit = submitted(serve, form.markup, charset=form.charset)
    assert form.is_what_was_sent(hit), (hit.target, hit.body)


def test_random_misnested_forms_send_what_chromium_sends():
    pages = [random_page(seed) for seed in range(400)]
    Path("empty.html").write_text("<body>")
    with opened(Path("empty.html")) as (tab, _):
        expected = sent_by_chromium(tab, pages)
    assert sum(len(entries) > 1 for forms in expected for entries in forms) > 300
    for page, forms in zip(pages, expected, strict=True):
        assert sent_by_fastcrawl(page) == forms, page


def test_a_button_with_a_command_is_not_pressed(serve):
    buttons = "<button name=help commandfor=help command=show-modal></button><button name=go></button>"
    assert submitted(serve, f"<form action=/go>{buttons}</form>").target == "/go?go="


def test_the_direction_is_that_of_the_given_text(serve):
    markup = "<form action=/go><input name=q dir=auto dirname=d></form>"
    assert submitted(serve, markup, fields={"q": "א"}).target == "/go?q=%D7%90&d=rtl"
    assert submitted(serve, markup, fields={"q": "a", "d": "rtl"}).target == "/go?q=a&d=rtl"


def test_a_misnested_form_is_found_by_its_field_and_may_be_edited(serve):
    markup = (
        "<nav><form><input name=q></form></nav><div><form action=/go></div><input name=a><input id=q name=q>"
        "<input name=b></form>"
    )
    page = fastcrawl.fetch(serve(lambda hit: reply(markup.encode())).url, ignore_robots=True)
    page.html.css_first("nav").decompose()
    page.html.css_first("[name=b]").attrs["value"] = "2"
    assert page.submit("#q", {"q": "tea"}).url.endswith("/go?a=&q=tea&b=2")


def test_a_login_sends_all_of_a_misnested_form(serve, crawl):
    form = (
        b"<div><form method=post><input name=user></div><input type=password name=password>"
        b"<input type=hidden name=token value=t><button name=go></button></form><input name=search>"
    )
    server = serve(
        {"/": links("/logout"), "/login": lambda hit: redirect("/") if hit.method == "POST" else reply(form)}
    )
    crawl(server.url, login=f"{server.url}/login", login_field={"user": "ann", "password": "word"})
    assert [hit.body for hit in server.hits if hit.method == "POST"] == [
        b"user=ann&password=word&token=t&go="
    ]


FILLED = """<form method=post><input type=hidden name=token value=t><input name=q value=old>
<input type=hidden name=news value=0><input type=checkbox name=news value=1>
<input type=checkbox name=old checked><select name=tag multiple><option>a<option>b</select>
<button name=do value=save>Save</button>
<button id=x name=do value=delete formaction=/trash>Delete</button></form>"""


@pytest.mark.parametrize(
    ("fields", "keywords", "target", "body"),
    [
        ({"q": "tea", "n": 2}, {}, "/dir/page?old=1", "token=t&q=tea&news=0&old=on&do=save&n=2"),
        (
            {"news": True, "old": False, "token": None},
            {"button": False},
            "/dir/page?old=1",
            "q=old&news=0&news=1",
        ),
        (
            {"tag": ["a", "b"]},
            {"button": "#x"},
            "/trash",
            "token=t&q=old&news=0&old=on&tag=a&tag=b&do=delete",
        ),
        ({"do": "delete"}, {}, "/trash", "token=t&q=old&news=0&old=on&do=delete"),
    ],
)
def test_given_fields_replace_the_forms_own(serve, fields, keywords, target, body):
    hit = submitted(serve, FILLED, "[name=q]", fields, **keywords)
    assert (hit.target, hit.body.decode()) == (target, body)
    assert hit.headers["origin"] == f"http://{hit.headers['host']}"


@pytest.mark.parametrize(
    ("markup", "arguments", "words"),
    [
        (FILLED, {"form": "#search"}, "no form '#search'; it has 1 in all"),
        (FILLED, {"button": "#y"}, "no button '#y'"),
        ('<form action="javascript:go()"></form>', {}, "a script probably handles it"),
    ],
)
def test_a_form_that_cannot_be_sent_says_why(serve, markup, arguments, words):
    with pytest.raises(ValueError, match=words):
        submitted(serve, markup, **arguments)


def test_a_crawl_submits_only_the_forms_that_it_is_told_to(serve, crawl):
    forms = (
        "<form action=/a method=post></form><form action=/b></form><form id=c action=/c method=post></form>"
    )
    server = serve({"/": links(head=forms)})
    crawl(server.url)
    assert server.pages == ["/"]

    def extract(page):
        yield page.submit("#c")

    crawl(server.url, job="told", extract=extract)
    assert (server.pages, server.hits[-1].headers["referer"]) == (["/", "/", "/c"], f"{server.url}/")
