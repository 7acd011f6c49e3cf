"""What a query finds, and in which order."""

import random

import pytest

from fastcrawl import UsageError
from support.searching import FILLER, article, crawl_all, paths
from support.server import reply


def test_a_hit_is_the_section_that_answers(serve, crawl):
    returns = f"{FILLER} {FILLER} {FILLER} You may send <b>orders</b> back within 30 days."
    pages = {
        "/help": article("Help", "<h2 id=hours>Hours</h2>", FILLER, "<h2 id=returns>Returns</h2>", returns),
        "/about": article("About", "We took our first order in 1990."),
    }
    _, job = crawl_all(serve, crawl, pages)
    hits = job.search("How do I return an order?")
    assert paths(hits) == ["/help#returns", "/about"]
    assert (hits[0].title, hits[0].headings) == ("Help", ["Help", "Returns"])
    assert hits[0].snippet.startswith("… The shop")
    assert hits[0].snippet.endswith("You may send orders back within 30 days.")
    assert hits[0].score > hits[1].score
    exported = {chunk.id: chunk.markdown for chunk in job.chunks(no_link_targets=True)}
    assert exported[hits[0].id] == hits[0].markdown
    assert job.search("How do I return an order?", limit=1) == hits[:1]


def test_a_snippet_is_plain_text(serve, crawl):
    parts = "<ul><li><em>Tea</em> is 2*3, or <code>a*b</code></ul>", "<pre># brew\nf(*cups)</pre>"
    _, job = crawl_all(serve, crawl, {"/": article("Sums", *parts)})
    assert job.search("tea")[0].snippet == "Tea is 2*3, or a*b # brew f(*cups)"


def test_names_languages_and_synonyms(serve, crawl):
    pages = {
        "/dumps": article("One", "Call <code>json.dumps(value)</code> to get text."),
        "/words": article(
            "Two", "JSON dumps: the dump of JSON is a dump, at any rate. The rate is max size."
        ),
        "/rate": article("Three", "Give <code>--rate</code> a number, or set max_size."),
        "/arrow": article("Four", "The operator <code>-&gt;&gt;</code> gives text in C++."),
        "/zh": article("网络", "如何设置网络接口的固定地址。", language="zh"),
        "/ja": article("設定", "ファイアウォールの設定方法を説明します。", language="ja"),
        "/de": article("Hilfe", "Alle Bestellungen werden noch am selben Tag verschickt.", language="de"),
        "/fr": article("Aide", "Les écoles sont fermées pendant les vacances.", language="fr"),
        "/mkdir": article("Five", "This makes a directory."),
        "/notes.md": reply("# Notes\n\nThe kettle boils.", type="text/markdown"),
    }
    _, job = crawl_all(serve, crawl, pages)
    expected = {
        "json.dumps": "/dumps",
        "--rate": "/rate",
        "MAX_SIZE": "/rate",
        "->>": "/arrow",
        "c++": "/arrow",
        "固定地址": "/zh",
        "网": "/zh",
        "ﾌｧｲｱｳｫｰﾙ": "/ja",
        "Bestellung": "/de",
        "ecole": "/fr",
        "folders": "/mkdir",
        "boiling": "/notes.md",
    }
    assert {query: paths(job.search(query))[0].partition("#")[0] for query in expected} == expected


def test_any_text_is_a_query(serve, crawl):
    _, job = crawl_all(serve, crawl, {"/": article("Tea", "Green tea, and not coffee.")})
    for query in ('"tea', "tea AND (", "NOT tea*", "title:tea^2", "tea\0\ud800", "tea " * 100_000, "and"):
        assert paths(job.search(query)) == ["/"], query[:20]
    for query in ("", " ", "***", "\\", "😀", "x" * 100_000, "cocoa"):
        assert job.search(query) == [], query[:20]
    chance = random.Random(1)
    for _ in range(100):
        noise = "".join(chance.choices("aZ9_-.:+#`'’\\ é\u0301İßガ中\u0e01\x01\n", k=12))
        assert paths(job.search(f"{noise} tea")) == ["/"], noise
    for query, limit in ((None, 1), ("tea", 0), ("tea", 1001), ("tea", "3")):
        with pytest.raises(UsageError, match="must be"):
            job.search(query, limit)


def test_the_text_of_links_finds_a_page_and_a_section(serve, crawl):
    pages = {
        "/": article("Index", "<ul><li><a href=/a/>Zeppelins</a><li><a href=/b#second>walrus</a></ul>"),
        "/a/": article("Airships", "They are lighter than air."),
        "/b": article("Syntax", FILLER, "<h2 id=second>Assignment</h2>", "It names a value."),
    }
    _, job = crawl_all(serve, crawl, pages)
    assert set(paths(job.search("zeppelin"))) == {"/", "/a/"}
    assert next(path for path in paths(job.search("walrus")) if path != "/") == "/b#second"


def test_of_equal_pages_the_one_with_more_inlinks_is_first(serve, crawl):
    pages = {f"/{name}": article("Tea", f"Green tea, number {name}.") for name in "bcd"}
    pages |= {f"/{number}": article(f"P{number}", f"<p><a href=/c>More</a> {number}") for number in range(3)}
    assert paths(crawl_all(serve, crawl, pages)[1].search("green tea"))[0] == "/c"


def test_copies_give_one_hit_and_hide_nothing(serve, crawl):
    text = " ".join(f"Leaf{number} of tea is picked by hand." for number in range(40))
    pages = {f"/copy/{number}": article("Tea", text) for number in range(170)}
    pages["/near"] = article("Tea", text, "<h2 id=more>More</h2>", "Oolong is rolled.")
    pages["/other"] = article("Drinks", f"<p><a href=/copy/7>More</a> {FILLER} Tea is sold too.")
    _, job = crawl_all(serve, crawl, pages)
    assert paths(job.search("tea"))[:2] == ["/copy/7", "/near#more"]
    assert len(job.search("tea")) == 3
    assert paths(job.search("oolong")) == ["/near#more"]


def test_the_same_text_is_found_on_the_page_that_the_query_names(serve, crawl):
    pages = {
        f"/{name}": reply(f"<title>{name}</title><p>It ships in a day.") for name in ("Kettle", "Teapot")
    }
    _, job = crawl_all(serve, crawl, pages)
    assert [paths(job.search(f"when does the {path[1:]} ship")) for path in pages] == [
        ["/Kettle"],
        ["/Teapot"],
    ]


def test_a_section_comes_before_the_table_of_contents_that_names_it(serve, crawl):
    names = ["Disk images", "Encrypted data", *(f"Other matter {number}" for number in range(8))]
    contents = "<ul>" + "".join(f"<li>{name}" for name in names) + "</ul>"
    section = "<h2 id=how>How</h2>", "A disk can be encrypted with a passphrase.", FILLER
    _, job = crawl_all(serve, crawl, {"/": article("Tips", FILLER[:30], contents, *section)})
    assert paths(job.search("encrypted disk")) == ["/#how", "/"]


def test_one_page_does_not_hide_the_others(serve, crawl):
    sections = (f"<h2 id=s{number}>Part {number}</h2><p>Brew tea {number}." for number in range(9))
    pages = {"/long": article("Guide", *sections), "/short": article("Note", "Brew tea slowly.")}
    hits = paths(crawl_all(serve, crawl, pages)[1].search("brew tea", limit=20))
    assert "/short" in hits[:3]
    assert len(hits) == 10
