"""What `page.submit` sends."""

import pytest

import fastcrawl
from support.forms import FORMS
from support.server import links, reply


def submitted(serve, markup, *arguments, charset="utf-8", **keywords):
    server = serve(lambda hit: reply(markup.encode(charset), type=f"text/html; charset={charset}"))
    page = fastcrawl.fetch(f"{server.url}/dir/page?old=1", ignore_robots=True)
    fastcrawl.fetch(page.submit(*arguments, **keywords), ignore_robots=True)
    return server.hits[-1]


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_an_untouched_form(serve, form):
    hit = submitted(serve, form.markup, charset=form.charset)
    assert form.is_what_was_sent(hit), (hit.target, hit.body)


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
