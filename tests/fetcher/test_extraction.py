import dataclasses
import datetime
import decimal
import threading
from pathlib import Path

import pytest

from fastcrawl import CrawlError, UsageError
from fastcrawl.cli.main import main
from support.server import by_path, links, redirect, reply, tree

pytestmark = pytest.mark.both_transports

LISTING = "<h1>All</h1><li id=a><a href=/1>One</a><b>1</b></li><li id=b><a href=/2>Two</a></li>"


def test_each_match_is_an_item_and_the_summary_counts_them(serve, crawl, capsys):
    server = serve({"/": reply(LISTING), "/1": reply(LISTING + " ")})
    job = crawl(server.url, each="li", select={"id": "@id", "link": "a@href", "n": "b"}, extract_on="/$")
    assert by_path(job)["/"].data == [
        {"id": "a", "link": f"{server.url}/1", "n": "1"},
        {"id": "b", "link": f"{server.url}/2", "n": None},
    ]
    assert by_path(job)["/1"].data is None
    assert "Matches  id: 2, link: 2, n: 1" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"each": "li"}, "needs --select"),
        ({"each": "li[", "select": "a=b"}, "not a CSS selector"),
        ({"select": "a=xpath://h1["}, "is not valid XPath"),
        ({"select": ["a=b", "a=i"]}, "gives a twice"),
        ({"extract_on": "x"}, "needs --select or --extract"),
        ({"extract": "e.py"}, "must be FILE.py:FUNCTION"),
        ({"extract": "none.py:f"}, "cannot read the extractor"),
        ({"extract": "e.py:g"}, "has no function g; it has f"),
        ({"extract": "bad.py:f"}, "bad.py, line 2: ModuleNotFoundError"),
        ({"extract": lambda page, lock=threading.Lock(): None}, "cannot be sent to the Fetchers"),  # noqa: B008
    ],
)
def test_what_cannot_work_is_refused_before_the_crawl(crawl, options, words):
    Path("e.py").write_text("def f(page): pass")
    Path("bad.py").write_text("\nimport no_such_module")
    with pytest.raises(UsageError, match=words):
        crawl("http://127.0.0.1:9/", **options)
    assert not Path("crawl").exists()


def test_what_an_extractor_may_give(serve, crawl):
    @dataclasses.dataclass
    class Book:
        day: datetime.date
        price: decimal.Decimal

    def halfway():
        yield {"n": 1}
        raise SystemExit("enough")

    def extract(page):
        return {
            "/": lambda: None,
            "/1": lambda: Book(datetime.date(2020, 1, 2), decimal.Decimal("1.10")),
            "/2": lambda: [{"n": float("nan"), "s": "\ud800", 3: {1}}],
            "/3": halfway,
            "/4": lambda: {"node": page.html.css_first("a")},
        }[page.url[page.url.rindex("/") :]]()

    # The extractor has several threads, so the records may be stored in any order.
    records = sorted(crawl(serve(tree(5)).url, extract=extract).records(), key=lambda record: record.url)
    assert [(record.data, record.extract_error) for record in records] == [
        (None, None),
        ({"day": "2020-01-02", "price": "1.10"}, None),
        ([{"n": None, "s": "?", "3": [1]}], None),
        ([{"n": 1}], "SystemExit: enough"),
        (None, "TypeError: an item cannot hold a LexborNode; take its .text()"),
    ]


def hand_over(page):
    for link in page.html.css("b"):
        page.follow(link.text(), {"from": page.url[-1]})
    return page.data


@pytest.mark.parametrize("follow", [True, False])
def test_data_arrives_whichever_link_comes_first(serve, crawl, follow):
    routes = {
        "/": reply("<a href=/early></a><b>/a</b>"),
        "/a": reply("<b>/b</b><b>/moved</b>"),
        "/b": reply("<b>early</b>"),
    }
    server = serve(routes | {"/moved": redirect("/c"), "/c": links(), "/early": links()})
    job = crawl(server.url, extract=hand_over, follow=follow)
    expected = {"/": None, "/a": "/", "/b": "a", "/moved": None, "/c": "a", "/early": "b"}
    assert {path: record.data and record.data["from"] for path, record in by_path(job).items()} == expected
    assert (server.repeats(), job.status().fetched) == (follow, 6)
    assert [each.data for each in job.records(extract=hand_over)] == [each.data for each in job.records()]


def test_an_extractor_that_always_fails_stops_the_run_and_can_be_mended(serve, crawl, capsys):
    server = serve(tree(300, latency=0.02))
    Path("e.py").write_text("def f(page):\n    return {'t': page.html.css_first('h1').text()}")
    with pytest.raises(
        CrawlError, match=r"(?s)each of the first 10 pages.*e.py\", line 2, in f.*AttributeError"
    ):
        crawl(server.url, extract="e.py:f")
    assert len(server.pages) < 300
    main(["explain", server.url])
    assert "line 2, in f" in capsys.readouterr().out
    Path("e.py").write_text("def f(page):\n    return {'t': page.html.css_first('title').text()}")
    assert crawl(per_domain=16).status().items == 300


def test_a_function_must_be_given_again(serve, crawl):
    crawl(serve(tree(3)).url, extract=hand_over, max_pages=1)
    with pytest.raises(UsageError, match="the Python function hand_over"):
        crawl(max_pages=None)
    assert crawl(max_pages=None, extract=None).status().fetched == 3


def test_an_extractor_finds_its_neighbours_in_the_fetchers(serve, start, exported):
    Path("code").mkdir()
    Path("code/helper.py").write_text("KEY = 'word'")
    Path("code/e.py").write_text(
        "from helper import KEY\ndef f(page):\n    print('x')\n    return {KEY: open('w').read()}"
    )
    Path("code/f.toml").write_text("extract = 'e.py:f'")
    Path("w").write_text("first")
    start("run", serve(tree(1)).url, "--config", "code/f.toml", "--trust").finish()
    Path("w").write_text("second")
    assert [
        rows[0]["word"] for rows in (exported("--items"), exported("--items", "--extract", "code/e.py:f"))
    ] == ["first", "second"]


def test_to_pandas(serve, crawl):
    job = crawl(serve({"/": reply(LISTING)}).url)
    frame = job.to_pandas()
    assert (sorted(frame.status), str(frame.fetched_at.dt.tz)) == ([200, 404, 404], "UTC")
    assert list(job.to_pandas(items=True, each="li", select="name=a").name) == ["One", "Two"]
    assert job.to_pandas(items=True).empty


def test_an_extractor_is_given_a_body_that_is_shorter_than_announced(serve, crawl):
    server = serve({"/": links("/short"), "/short": [reply("x" * 100)[:-40]]})
    job = crawl(server.url, extract=lambda page: {"size": len(page.body)}, extract_on="short", retries=0)
    short = by_path(job)["/short"]
    assert (short.error, short.data, job.status().stop_reason) == ("truncated", {"size": 60}, "finished")


def test_an_extractor_that_fails_on_such_a_body_is_named_as_the_cause(serve, crawl):
    server = serve({"/": links("/short"), "/short": [reply("x" * 100)[:-40]]})
    with pytest.raises(CrawlError, match=r"(?s)failed on the only page.*ZeroDivisionError"):
        crawl(server.url, extract=lambda page: 1 / 0, extract_on="short", retries=0)


def test_a_match_gives_its_text_as_a_reader_sees_it(serve, crawl):
    page = "<table><td>Tea<br>4.50<script>x()</script></table>"
    page += "<ul><li>a<li><b>b</b>c<style>p{}</style></ul><p>2<sup>31</sup>"
    job = crawl(serve({"/": reply(page)}).url, select={name: name for name in ("td", "ul", "p", "script")})
    assert by_path(job)["/"].data == {"td": "Tea 4.50", "ul": "a bc", "p": "2^31", "script": "x()"}
