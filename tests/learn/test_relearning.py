"""After a layout has changed, a recrawl offers selectors that work when pasted, or none at all."""

import shlex
import threading
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._jobs.commands import Commands
from fastcrawl._learn.relearning import search
from fastcrawl._learn.relearning.unions import joined_each, joined_selections
from support.command import fastcrawl_in_process, status_of
from support.server import links, reply

TEAS = range(8)
OLD = """<h1>{name}</h1><b class=price>{price}</b><img class=photo src=/{name}.jpg>
<ul class=tags><li>{name} leaf<li>dry</ul><p id=code>Code: T{number}0</p>"""
NEW = """<h1>{name}</h1><img src=/logo.png><div class=buy><span class=cost>{price}</span></div>
<figure><img src=/{name}.jpg></figure><nav class=topics><a>{name} leaf</a><a>dry</a></nav>
<dl><dt>Weight<dd>50 g<dt>Article<dd>T{number}0</dl>"""
SELECT = {
    "name": "h1",
    "price": ".price",
    "photo": ".photo@src",
    "tags[]": ".tags li",
    "code": "xpath:substring-after(//p[@id='code'], 'Code: ')",
}
OLD_ROW = "<li class=tea><b>{name}</b> <i class=price>{price}</i>"
NEW_ROW = "<article class=card><b>{name}</b> <span class=cost>{price}</span></article>"


def filled(template, number, dearer=()):
    price = 100 * (number in dearer) + number + 3
    return template.format(name=f"Tea{number}", number=number, price=f"${price}.50", sale=f"${number + 1}.25")


def shop(template, others=None, dearer=()):
    """The first five pages have the template, and so do the rest unless there is another."""
    templates = [template] * 5 + [others or template] * 3
    pages = {f"/{number}": reply(filled(templates[number], number, dearer)) for number in TEAS}
    return {"/": links(*pages)} | pages


def lists(first_row, second_row):
    pages = {
        f"/{page}": reply("<h2>Teas</h2><div>" + "".join(filled(row, 4 * page + at) for at in range(4)))
        for page, row in enumerate([first_row, second_row])
    }
    return {"/": links(*pages)} | pages


def recrawl(server, routes):
    server.routes = routes
    assert "could be learnt" not in fastcrawl_in_process("recrawl", "--all", "--no-strict").stderr
    return status_of()["problems"]


def items():
    return {record.url: record.data for record in fastcrawl.Job("crawl").records()}


def paste(problem):
    command = shlex.split(problem["remedy"][problem["remedy"].index("fastcrawl ") :])
    assert "warning" not in fastcrawl_in_process(*command[1:], "--strict").stderr
    return command


def has_offer(problems):
    return any("learnt" in problem["remedy"] for problem in problems)


def test_one_command_brings_back_text_attributes_lists_and_xpath_also_after_a_second_recrawl(serve, crawl):
    server = serve(shop(OLD))
    crawl(server.url, select=SELECT)
    expected = items()
    expected[f"{server.url}/2"]["price"] = "$105.50"
    recrawl(server, shop(NEW))
    (problem,) = recrawl(server, shop(NEW, dearer=[2]))
    assert "price on 8 of 8 pages" in problem["remedy"]
    assert items()[f"{server.url}/1"]["price"] is None
    assert "name=h1" in paste(problem)
    assert items() == expected


@pytest.mark.parametrize("layouts", [(NEW, OLD), (OLD, NEW)], ids=["most pages", "a few pages"])
def test_the_offer_serves_both_layouts_of_a_site(serve, crawl, layouts):
    server = serve(shop(OLD))
    crawl(server.url, select=SELECT)
    expected = items()
    problems = recrawl(server, shop(*layouts))
    assert [problem["kind"] for problem in problems] == ["lost_fields"] * 4
    paste(problems[0])
    assert items() == expected


@pytest.mark.parametrize(
    "rows",
    [(NEW_ROW, NEW_ROW), (NEW_ROW, OLD_ROW), [OLD_ROW.replace("class=price", "class=cost")] * 2],
    ids=["each", "each on one page", "a field"],
)
def test_the_records_of_lists_come_back(serve, crawl, rows):
    server = serve(lists(OLD_ROW, OLD_ROW))
    crawl(server.url, each=".tea", select={"name": "b", "price": ".price"})
    expected = items()
    assert "name=b" in paste(recrawl(server, lists(*rows))[0])
    assert items() == expected


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (shop(OLD), shop("<h1>{name}</h1><span class=cost>Call us</span>")),
        (shop(OLD), shop(NEW, dearer=range(6))),
        (shop("<b class=price>In stock</b>{name}"), shop("{name}<a class=filter>In stock</a>")),
        (shop("<s class=price>{price}</s><b class=now>{sale}</b>"), shop("<b class=now>{price}</b>")),
    ],
    ids=["gone", "most values are others", "a fixed text", "a sale has ended"],
)
def test_nothing_is_offered_on_weak_evidence(serve, crawl, before, after):
    server = serve(before)
    crawl(server.url, select={"price": ".price"})
    (problem,) = recrawl(server, after)
    assert "--select NAME=CSS" in problem["remedy"]


def test_an_offer_ends_when_the_field_is_back_or_a_page_is_removed(serve, crawl):
    server = serve(shop(OLD))
    crawl(server.url, select={"price": ".price"})
    assert has_offer(recrawl(server, shop(NEW)))
    fastcrawl_in_process("remove", "crawl", f"{server.url}/1")
    assert not has_offer(status_of()["problems"])
    assert b"$4.50" not in Path("crawl/pages.sqlite").read_bytes()
    assert "7 of 7 pages" in recrawl(server, shop(NEW))[0]["remedy"]
    assert recrawl(server, shop(OLD)) == []


def test_a_search_that_fails_or_hangs_is_only_a_warning(serve, crawl, monkeypatch):
    server = serve(shop(OLD))
    crawl(server.url, select={"price": ".price"})
    server.routes = shop(NEW)
    monkeypatch.setattr(search, "learn_selectors", lambda *_, **__: 1 / 0)
    messages = fastcrawl_in_process("recrawl", "--all", "--no-strict").stderr
    assert "no selectors could be learnt for the lost fields: division by zero" in messages
    released = threading.Event()
    monkeypatch.setattr(search, "learn_selectors", lambda *_, **__: released.wait() / 0)
    monkeypatch.setattr(search, "GIVE_UP_SECONDS", 0)
    messages = fastcrawl_in_process("recrawl", "--all", "--no-strict").stderr
    released.set()
    assert "the search took over 0 seconds" in messages
    assert status_of()["stop_reason"] == "finished"


def test_an_offer_does_not_repeat_the_flags_that_it_replaces():
    commands = Commands("job", ["--select", "a=b", "--rate", "2", "--select=-c=d", "--each", "li"])
    assert commands.without("--select", "--each").repeated == ["--rate", "2"]


def test_selectors_of_any_syntax_are_joined():
    assert next(joined_selections("a[]=.x@href", "a[]=p a@href")) == "a[]=.x, p a@href"
    assert next(joined_selections("a=@id", "a=xpath:.//b")) == "a=xpath:(.)/@id | .//b"
    assert list(joined_each("xpath://tr", "li")) == ["xpath://tr | descendant-or-self::li"]
