"""`fastcrawl learn` and `Job.learn`, on an imported shop."""

import csv
import json
import shlex
import tomllib
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._learn.given import meanings_of
from fastcrawl._settings.sources import read_file
from support import warcs
from support.command import fastcrawl_in_process
from support.server import redirect, reply

SITE = "http://shop.example"
NAMES = ["Kettle", 'Toaster\x1b[2J "x"\u2028urls = 1', "Teapot", "Lantern"]
KETTLE = f"{SITE}/item/0"


def product(at):
    maker = f"<tr><th>Maker's name:</th><td>Quay {'ABCD'[at]}</td></tr>" if at != 2 else ""
    return f"""<h1>{NAMES[at]}</h1><form><input name=count><font color=red>£{at + 5}.50</font></form>
        <table>{maker}<tr><th>Tags:</th><td><a href=/>tin</a> <a href=/>{"abcd"[at]}x</a></td></tr></table>"""


@pytest.fixture
def job():
    cards = "".join(f"<li class=card><a href=/item/{at}>Item {at}</a><i>£{at}.00</i>" for at in range(4))
    pages = {f"/item/{at}": reply(product(at), type="text/html; charset=utf-8") for at in range(4)}
    pages["/all"] = reply(f"<h1>All</h1><ul>{cards}</ul>", type="text/html; charset=utf-8")
    pages |= {"/old": redirect("/item/0"), "/gone": reply("<h1>Gone</h1>", 404)}
    pages["/a.txt"] = reply("Kettle", type="text/plain")
    warcs.imported(*(warcs.record("response", SITE + path, page) for path, page in pages.items()))
    return fastcrawl.Job("crawl")


def learn(*arguments, status=0):
    return fastcrawl_in_process("learn", "crawl", *arguments, status=status)


def test_the_toml_is_a_file_of_options_and_the_suggested_export_works(job):
    done = learn(f"{SITE}/old", "name=kettle", "price=5.50", "maker=Quay A", "tags[]=tin")
    Path("learnt.toml").write_text(done.stdout)
    assert read_file("learnt.toml")["extract_on"] == ("/item/",)
    assert list(tomllib.loads(done.stdout)["select"]) == ["name", "price", "maker", "tags[]"]
    assert '# 3 of 4 pages: "Quay B", "Quay D", "Quay A"' in done.stdout
    assert done.stdout.replace("\n", "").isprintable()

    fastcrawl_in_process(*shlex.split(done.stderr.partition("items: fastcrawl ")[2]))
    with open("items.csv", encoding="utf-8-sig", newline="") as file:
        rows = [(row["price"], row["maker"]) for row in csv.DictReader(file)]
    assert rows == [("5.50", "Quay A"), ("6.50", "Quay B"), ("7.50", ""), ("8.50", "Quay D")]


def test_json_and_python_give_the_same_records(job):
    printed = json.loads(learn(f"{SITE}/all", "name=Item 1", "price=£1.00", "--json").stdout)
    learnt = job.learn(f"{SITE}/all", {"name": "Item 1", "price": "£1.00"})
    assert printed == learnt.as_dict()
    assert list(printed)[:2] == ["select", "each"]
    assert (learnt.each, learnt.items, learnt.fields[0].matched) == (".card", 4, 4)
    [items] = [record.data for record in job.records(select=learnt.select, each=learnt.each) if record.data]
    assert items == [{"name": f"Item {at}", "price": f"£{at}.00"} for at in range(4)]


def test_extract_on_leaves_out_other_kinds_where_no_selector_can():
    pages = {f"/blog/{name}": f"<h1>{name}</h1><p>Text</p>" for name in ("one", "two", "three")}
    pages |= {f"/shop/{at}": "<h1>Shop</h1><form><select name=a></select><hr></form>" for at in range(2)}
    warcs.imported(*(warcs.record("response", SITE + path, reply(page)) for path, page in pages.items()))
    job = fastcrawl.Job("crawl")
    learnt = job.learn(f"{SITE}/blog/one", {"title": "one"})
    assert (learnt.extract_on, learnt.pages, learnt.other_pages) == (["/blog/"], 3, 2)
    records = job.records(select=learnt.select, extract_on=learnt.extract_on)
    assert [record.data["title"] for record in records if record.data] == ["one", "two", "three"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([KETTLE, "name=Ketle"], 1, "the closest text there is 'Kettle'"),
        ([f"{SITE}/none", "name=Kettle"], 1, "the job has no record of"),
        ([f"{SITE}/gone", "name=Gone"], 1, "the status 404"),
        ([f"{SITE}/a.txt", "name=Kettle"], 1, "is not an HTML page"),
        ([KETTLE, "name=Blue", "Kettle"], 2, "'Kettle' is not NAME=VALUE"),
        ([KETTLE, "name= "], 2, "name has no value"),
        ([KETTLE, "a[1]=Kettle"], 2, "cannot name a field"),
        ([KETTLE], 2, "at least one NAME=VALUE"),
    ],
)
def test_a_mistake_is_named(job, arguments, status, message):
    done = learn(*arguments, status=status)
    assert message in done.stderr
    assert not done.stdout


def test_a_job_without_bodies_is_refused(crawl, serve):
    server = serve({"/": reply("<h1>Kettle</h1>")})
    crawl(server.url, bodies=False)
    assert "kept no bodies" in learn(server.url, "name=Kettle", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "meaning"),
    [
        ("a=1 b=x=y", {"a": "1", "b": "x=y"}),
        ("a[]=1", {"a": ["1"]}),
        ("a=1 b=2 a=3", {"a": ["1", "3"], "b": "2"}),
        ("a=1 b=2 a=3 b=4", [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]),
        ("a=1 a=3 b=2 b=4", [{"a": "1", "b": "2"}, {"a": "3", "b": "4"}]),
    ],
)
def test_repeated_names_are_a_list_or_records(arguments, meaning):
    assert meanings_of(arguments.split())[0] == meaning
