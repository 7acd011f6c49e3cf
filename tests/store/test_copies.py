import contextlib
import random
import sqlite3
from pathlib import Path

import pytest

from fastcrawl import _core, recrawl
from support.server import by_path, links, reply

CHANCE = random.Random(1)


def english(count):
    return " ".join(f"w{CHANCE.randrange(5000)}" for _ in range(count)) + "."


def chinese(count):
    return "".join(chr(0x4E00 + CHANCE.randrange(3000)) for _ in range(count)) + "。"


def article(site, headline, text):
    return reply(
        f"<meta charset=utf-8><title>{headline} | {site}</title><header><h1>{site}</h1></header>"
        f"<nav>{english(80)}</nav>"
        f"<h2>{headline}</h2><p>{text}</p><div class=footer>{english(30)}</div>"
    )


def copies(job):
    return {
        path: record.duplicate_of.rpartition("/")[2]
        for path, record in by_path(job).items()
        if record.duplicate_of
    }


def crawl_all(serve, crawl, pages, **options):
    server = serve({"/": links(*pages)} | pages)
    return server, crawl(server.url, per_domain=1, **options)


@pytest.mark.parametrize("words", [english, chinese])
def test_a_reprint_is_a_copy_and_a_product_in_the_same_template_is_not(serve, crawl, exported, words):
    story, terms = words(300), words(500)
    pages = {
        "/story": article("Bugle", "News", words(15) + story + words(15)),
        "/reprint": article("Herald", "News", f"{words(15)}{story}{words(15)}<a href=/behind></a>"),
        "/sequel": article("Bugle", "News", story[: len(story) // 4] + words(300)),
        "/kettle": article("Shop", "Kettle", words(5) + terms),
        "/toaster": article("Shop", "Toaster", words(5) + terms),
        "/short": article("Bugle", "Note", "Closed on Monday and on Friday, all day, until further notice."),
        "/alike": article("Bugle", "Note", "Closed on Monday and on Sunday, all day, until further notice."),
        "/equal": article(
            "Herald", "Note", "Closed on Monday and on Friday,\n all day, until further notice."
        ),
        "/app1": reply("<script src=1.js></script>"),
        "/app2": reply("<script src=2.js></script>"),
    }
    server, job = crawl_all(serve, crawl, pages)
    assert (copies(job), "/behind" in server.pages) == ({"/reprint": "story", "/equal": "short"}, True)
    assert len(exported("--unique")) == job.status().fetched - 2


def test_products_under_the_shops_name_are_told_apart_by_their_titles_or_prices(serve, crawl):
    terms = english(300)

    def product(title, main="", aside=""):
        return reply(
            f"<meta charset=utf-8><title>{title}</title><h1>Shop</h1><p>{main}<p>{terms}<form>{aside}</form>"
        )

    pages = {
        "/kettle": product("Kettle | Shop", "£20"),
        "/toaster": product("Toaster | Shop", "£35"),
        "/same-price": product("Teapot | Shop", "£20"),
        "/same-title": product("Kettle | Shop", "£25"),
        "/rope": product("Shop | Rope", "Rope"),
        "/twine": product("Shop | Twine", "Twine"),
        "/oar": product("Oar", aside="&euro;5"),
        "/mast": product("Mast", aside="&euro;90"),
        "/kettle-again": product("Kettle | Shop", "Seen on television. £20"),
    }
    assert copies(crawl_all(serve, crawl, pages)[1]) == {"/kettle-again": "kettle"}


@pytest.mark.parametrize(
    "damage", [lambda path: None, Path.unlink, lambda path: path.write_bytes(b"x" * 9999)]
)
def test_the_index_lasts_or_is_made_again(serve, crawl, damage):
    texts = [english(100) for _ in range(150)]
    pages = {f"/{n}": article("Site", "A", texts[n % 150] + english(2)) for n in range(300)}
    crawl_all(serve, crawl, pages, max_pages=151)
    damage(Path("crawl/copies.index"))
    assert copies(crawl(max_pages=None)) == {f"/{n + 150}": str(n) for n in range(150)}


@pytest.mark.parametrize(
    "fate", [reply(status=404), article("Site", "A", english(100))], ids=["gone", "changed"]
)
def test_a_copy_takes_the_place_of_its_original(serve, crawl, fate):
    server, _ = crawl_all(serve, crawl, dict.fromkeys(["/a", "/b", "/c"], article("Site", "A", english(100))))
    server.routes["/a"] = fate
    assert copies(recrawl(all=True)) == {"/c": "b"}


def test_jobs_store_fingerprints_so_they_never_change():
    text = " Été 中文. ".join([" ".join(map(str, range(50)))] * 2)
    for version in (1, 2):
        assert _core.crc32(_core.fingerprint(f"<h1>A</h1>{text}".encode(), "html", version), 0) == 1156562355
    offer = f"<title>Tea | Shop</title><h1>A</h1>$5 {text}".encode()
    assert _core.crc32(_core.fingerprint(offer, "html", 3), 0) == 3921510435


def streamed(text):
    return reply(f'<main>Loading<template id="B:0"></template></main><div hidden id="S:0"><p>{text}</div>')


def test_streamed_pages_are_told_apart_by_what_is_streamed(serve, crawl):
    text = english(100)
    _, job = crawl_all(
        serve, crawl, {"/a": streamed(text), "/b": streamed(english(100)), "/c": streamed(text)}
    )
    assert copies(job) == {"/c": "a"}


def test_a_job_keeps_the_version_of_its_fingerprints(serve, crawl, exported, monkeypatch):
    page = reply(f"<p>{english(100)}<div role=tabpanel hidden>{english(100)}</div>")
    with monkeypatch.context() as older:
        older.setattr(_core, "FINGERPRINT_VERSION", 1)
        server, _ = crawl_all(serve, crawl, {"/a": page, "/b": page, "/c": page}, max_pages=3)
    # A job from before fingerprints had versions does not name one.
    with contextlib.closing(sqlite3.connect("crawl/pages.sqlite")) as db, db:
        assert db.execute("DELETE FROM meta WHERE name = 'fingerprint_version'").rowcount == 1
    crawl(max_pages=None)
    assert copies(recrawl(all=True)) == {"/b": "a", "/c": "a"}
    assert (server.targets.count("/a"), exported("--changes")) == (2, [])


def test_the_filter_of_a_large_head_hides_no_entry_of_the_index(tmp_path):
    prints = [_core.fingerprint(english(200).encode(), "text") for _ in range(200)]
    index = _core.CopyIndex(tmp_path / "index", 0)
    for page, fingerprint in enumerate(prints[:100], 1):
        index.add(fingerprint, page, [], ())
    index.sync(100)
    index = _core.CopyIndex(tmp_path / "index", 100, filter_bytes=4096)
    for page, fingerprint in enumerate(prints[100:], 101):
        index.add(fingerprint, page, [], ())
    assert all(page in index.candidates(fingerprint) for page, fingerprint in enumerate(prints, 1))
