"""Markdown files and PDFs under any media type, and bodies that the user's code has asked for."""

from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process
from support.content import pdf
from support.server import by_path, links, redirect, reply

MARKDOWN = "# Tides\n\nHigh *water* is at [noon](noon.md).\n\n```sh\ntide --today\n```"
TEXT = "Tides\n\nHigh water is at noon.\n\ntide --today"
BINARY = "application/octet-stream"


def test_markdown_is_passed_through_whatever_it_is_served_as(serve, crawl, exported):
    files = {
        "/a": reply(MARKDOWN, type="text/markdown; charset=utf-8"),
        "/b.md": reply(MARKDOWN.replace("\n", "\r\n"), type="text/plain"),
        "/c.md?raw=1": reply(f"\ufeff{MARKDOWN}\n", type=BINARY),
        "/d": reply(MARKDOWN, type="text/x-markdown"),
        "/e.markdown": reply(MARKDOWN, type=None),
    }
    server = serve(files | {"/": links(*files)})
    job = crawl(server.url, extract=lambda page: page.content.markdown)
    assert [by_path(job)[path].data for path in files] == [MARKDOWN] * 5
    rows = exported("--text", "--markdown", "--metadata", "--status", "200")[1:]
    assert [(row["markdown"], row["text"], row["headline"]) for row in rows] == [
        (MARKDOWN, TEXT, "Tides")
    ] * 5
    assert fastcrawl_in_process("get", f"{server.url}/b.md", "--markdown").stdout == f"{MARKDOWN}\n"
    fastcrawl_in_process("export", "--markdown", "-o", "corpus/")
    assert next(Path("corpus").glob("*/a.md")).read_text().endswith(f"---\n\n{MARKDOWN}\n")


def test_front_matter_becomes_metadata():
    front = "---\ntitle: 'Tides: a guide'\nauthors: [Ann, Bo]\ndate: 2024-02-29\nlang: en-GB\n---\n"
    content = fastcrawl.read(front + MARKDOWN, "https://a.example/tides.md")
    assert content == fastcrawl.Content(TEXT, MARKDOWN, "Tides: a guide", "Ann, Bo", "2024-02-29", "en")


@pytest.mark.parametrize(
    "source", ["---\nA line between rules\n---\nMore", "---\na: [\n---", "<p>Logo</p>\n\n*a*"]
)
def test_what_only_looks_like_front_matter_or_html_stays(source):
    assert fastcrawl.read(source, "https://a.example/README.md").markdown == source


def test_a_page_that_shows_a_markdown_file_is_html():
    html = "<!doctype html><h1>Tides</h1><p>At noon.</p>"
    assert fastcrawl.read(html, "https://a.example/README.md").markdown == "# Tides\n\nAt noon."


@pytest.mark.both_transports
@pytest.mark.parametrize("is_added_later", [False, True])
def test_documents_are_known_by_their_name_or_their_first_bytes(serve, crawl, exported, is_added_later):
    documents = {
        "/tides.pdf": reply(pdf("Tides"), type=BINARY),
        "/get.bin": reply(
            pdf("Tides"), type="binary/octet-stream", content_disposition='inline; filename="a.PDF"'
        ),
        "/download.php?id=7": reply(pdf("Tides"), type="application/force-download"),
    }
    others = {"/a.zip": reply("PK", type=BINARY), "/blob": reply("x" * 5000, type=BINARY)}
    server = serve(documents | others | {"/": links(*documents, *others)})
    if is_added_later:
        crawl(server.url)
    job = crawl(server.url, documents=True, max_size=2000, strict=True)
    assert [by_path(job)[path].body for path in others] == ["content_type"] * 2
    texts = {row["url"].removeprefix(server.url): row["text"] for row in exported("--text")}
    assert [texts[path] for path in documents] == ["Tides"] * 3
    server.hits.clear()
    crawl(server.url, strict=True)
    assert server.pages == []


def measure(page):
    return {"size": len(page.body)}


def ask_for_files(page):
    if page.url.endswith("/list"):
        page.follow("/moved", handler=measure)
        page.follow("/linked.zip", handler=measure)
        page.follow("/followed.zip")
    return measure(page) if page.url.endswith(".zip") else None


@pytest.mark.both_transports
def test_a_body_that_is_meant_for_the_users_code_is_downloaded(serve, crawl):
    wanted = ["/seed.zip", "/handled.zip", "/linked.zip", "/followed.zip"]
    routes = dict.fromkeys([*wanted, "/other.zip"], reply("PK123", type="application/zip"))
    routes |= {
        "/": links("/linked.zip", "/other.zip", "/list"),
        "/list": links(),
        "/moved": redirect("/handled.zip"),
    }
    server = serve(routes)
    records = by_path(crawl(server.url, f"{server.url}/seed.zip", extract=ask_for_files))
    assert [records[path].data for path in wanted] == [{"size": 5}] * 4
    assert records["/other.zip"].body == "content_type"


def test_extract_on_asks_for_the_bodies_that_it_matches(serve, crawl):
    files = dict.fromkeys(["/a.zip", "/b.tgz"], reply("PK123", type=BINARY))
    records = by_path(crawl(serve(files | {"/": links(*files)}).url, extract=measure, extract_on=r"\.zip$"))
    assert (records["/a.zip"].data, records["/b.tgz"].body) == ({"size": 5}, "content_type")


def link_first(page):
    if page.url.endswith("/list"):
        page.follow("/late.zip", handler=measure)


def test_a_handler_gets_a_file_that_was_already_queued_as_a_plain_link(serve, crawl):
    routes = {
        "/": links("/list", "/late.zip"),
        "/list": links(),
        "/late.zip": reply("PK", type="application/zip"),
    }
    server = serve(routes)
    crawl(server.url, extract=link_first, max_pages=2)
    assert by_path(crawl(server.url, extract=link_first, max_pages=None))["/late.zip"].data == {"size": 2}


@pytest.mark.parametrize("pages_before", [2, 3], ids=["queued", "recorded"])
def test_so_does_the_extractor(serve, crawl, pages_before):
    def extract(page):
        if page.url.endswith("/list"):
            page.follow("/late.zip")
        return measure(page) if page.url.endswith(".zip") else None

    hrefs = ["/list", "/late.zip"] if pages_before == 2 else ["/late.zip", "/list"]
    server = serve({"/": links(*hrefs), "/list": links(), "/late.zip": reply("PK", type="application/zip")})
    crawl(server.url, extract=extract, max_pages=pages_before, per_domain=1, rate=20, burst=1)
    assert by_path(crawl(server.url, extract=extract, max_pages=None))["/late.zip"].data == {"size": 2}


def test_a_secret_is_kept_out_of_text_that_has_a_generic_type(serve, crawl, exported):
    server = serve({"/me.md": reply("Your key is k3y-8f14e45fceea167a.", type=BINARY)})
    crawl(f"{server.url}/me.md", header="X-Api-Key: k3y-8f14e45fceea167a")
    (text,) = (row["text"] for row in exported("--text"))
    assert text.startswith("Your key is ") and "8f14e45fceea167a" not in text
