"""`export` with the options for content: metadata, filters, templates, PDFs and the folder of Markdown."""

import os
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import fastcrawl
from fastcrawl._export.file_names import markdown_path
from fastcrawl._export.folder import front_matter
from support.command import fastcrawl_in_process
from support.content import locked_pdf, pdf, prose, site_page
from support.server import links, reply

GERMAN = "Der Stadtrat hat am Montag beschlossen, die alte Brücke nach dem Hochwasser zu erneuern. " * 3


def page(seed, head="", **headers):
    return reply(f"<meta charset=utf-8>{head}<p>{prose(seed, 80)}", **headers)


def paths(rows):
    return sorted("/" + row["url"].split("/", 3)[3] for row in rows)


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_text() for path in Path(folder).rglob("*") if path.is_file()
    }


def test_rows_and_extractors_get_the_same_content(serve, crawl, exported):
    html = f"<title>Tea | Shop</title><meta name=author content='Ann Writer'><h1>Tea</h1><p>{prose(1)}"
    server = serve({"/": reply(html, link="</tea>; rel=canonical", content_language="en")})
    [record] = crawl(server.url, extract=lambda page: page.content).records()
    [row] = exported("--text", "--markdown", "--metadata")
    assert record.data == {name: row[name] for name in record.data}
    assert (row["title"], row["headline"], row["author"]) == ("Tea | Shop", "Tea", "Ann Writer")
    assert (row["language"], row["canonical"], row["published"]) == ("en", f"{server.url}/tea", None)


def test_other_types_than_html(serve, crawl, exported):
    routes = {"/a": reply("a *b*\x1b", type="text/plain"), "/b": reply("{}", type="application/json")}
    server = serve(routes)
    crawl(*(server.url + path for path in routes))
    rows = sorted(exported("--text", "--markdown"), key=lambda row: row["url"])
    assert [(row["text"], row["markdown"]) for row in rows] == [("a *b*", "```\na *b*\n```"), (None, None)]


def test_indexable_and_lang(serve, crawl, exported):
    routes = {
        "/a": page(1, "<link rel=canonical href='/a?utm_source=x#top'>"),
        "/copy": page(1),
        "/de": reply(f"<html lang=en><meta charset=utf-8><p>{GERMAN}"),
        "/noindex": page(2, "<meta name=robots content=noindex>"),
        "/elsewhere": page(3, "<link rel=canonical href=/a>"),
        "/by-header": page(4, link="</a>; rel=canonical"),
        "/empty": reply("<title>Nothing</title>"),
        "/variant": page(5, "<link rel=canonical href=/real>"),
        "/real": page(5, "<link rel=canonical href=/real>"),
    }
    server = serve(routes)
    crawl(*(server.url + path for path in [*routes, "/gone"]), workers=1, per_domain=1)
    assert paths(exported("--indexable")) == ["/a", "/de", "/real"]
    assert "Left out: 3 canonical elsewhere, 2 without content, 1 copies, 1 noindex" in exported.errors
    assert paths(exported("--lang", "DE, fr")) == ["/de"]
    assert paths(exported("--lang", "en-US", "--indexable")) == ["/a", "/real"]


def test_main_and_drop(serve, crawl, exported):
    crawl(serve({"/": reply("<p>Out<div id=a>In <a href=/b>ad</a></div>"), "/b": reply("<p>Other")}).url)
    rows = exported("--text", "--main", "#a", "--drop", "a", "--drop", ".x")
    assert [row["text"] for row in rows] == ["In", "Other"]
    assert "--main #a matched nothing on 1 of 2 pages" in exported.errors
    assert "--drop .x never matched" in exported.errors


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--main p", "add --text or --markdown"),
        ("--text --drop p[", "--drop: 'p[' is not a CSS selector"),
        ("--lang english", "ISO 639-1"),
        ("--links --indexable", "export them apart"),
        ("--text -o out/", "add --markdown"),
        ("--markdown --items -o out/", "no place for --items"),
        ("--markdown -o a.md", "--markdown -o DIR/"),
    ],
)
def test_options_that_cannot_work_are_refused(arguments, cause):
    assert cause in fastcrawl_in_process("export", *arguments.split(), status=2).stderr
    assert os.listdir() == []


def test_a_sites_template_is_left_out_whatever_the_filters(serve, crawl, exported):
    appeal = f"<p>{prose('appeal')}</p>"

    def article(number):
        parts = f"<h1>Story {number}</h1><p>{prose(number)}</p>{appeal}"
        parts += f"<h2>Details</h2><p>{prose(number + 50)}</p>"
        return site_page(parts + "<pre>import tea</pre>", head=f"<title>Story {number}</title>")

    routes = {f"/{number}": reply(article(number)) for number in range(8)}
    server, other = serve(routes), serve({"/": reply(article(9))})
    crawl(other.url, *(server.url + path for path in routes), follow=False)
    rows = exported("--markdown")
    texts = {row["url"]: row["markdown"] for row in rows}
    assert texts[f"{server.url}/3"].split("\n\n") == [
        "# Story 3",
        prose(3),
        "## Details",
        prose(53),
        "```\nimport tea\n```",
    ]
    assert prose("appeal") in texts[f"{other.url}/"]
    assert exported("--markdown", "--status", "200") == rows


def test_a_post_that_listings_quote_and_a_common_price_are_no_template(serve, crawl, exported):
    def listing(number):
        return (
            f"<h1>Tag {number}</h1><p>{prose(number)}</p><h2><a href=/post>Tea</a></h2><p>{prose('lead')}</p>"
        )

    pages = {f"/tag/{number}": listing(number) for number in range(4)}
    pages |= {
        f"/item/{number}": f"<h1>Item {number}</h1><p>{prose(number + 10)}</p><p>$9.99</p>"
        for number in range(4)
    }
    pages["/post"] = f"<h1>Tea</h1><p>{prose('lead')}</p><p>{prose('rest')}</p>"
    server = serve({path: reply(f"{html}<p>{prose('appeal')}</p>") for path, html in pages.items()})
    crawl(*(server.url + path for path in pages))
    texts = {row["url"].removeprefix(server.url): row["text"].split("\n\n") for row in exported("--text")}
    assert texts["/post"] == ["Tea", prose("lead"), prose("rest")]
    assert texts["/item/0"] == ["Item 0", prose(10), "$9.99"]


def test_documents(serve, crawl, exported):
    files = {"/a.pdf": pdf("Some text"), "/locked.pdf": locked_pdf(), "/damaged.pdf": b"%PDF-1.4 nonsense"}
    server = serve(
        {"/": links(*files)} | {path: reply(data, type="application/pdf") for path, data in files.items()}
    )
    assert {record.body for record in crawl(server.url).records()} == {"stored", "content_type"}
    crawl(documents=True)
    found = {
        row["url"].removeprefix(server.url): (row["text"], row["content_error"]) for row in exported("--text")
    }
    assert [found[path] for path in files] == [
        ("Some text", None),
        (None, "pdf_locked"),
        (None, "pdf_damaged"),
    ]
    assert (
        f"no content from {server.url}/locked.pdf: the PDF needs a password (pdf_locked)" in exported.errors
    )


def test_a_folder_of_markdown(serve, crawl, exported):
    routes = {
        "/": reply("<title>a: 'b'\n--- #c</title><h1>Home</h1>"),
        "/docs/a.html": page(1),
        "/docs/..%2f..%2f..%2fout": page(2),
        "/empty": reply(""),
    }
    server = serve(routes)
    crawl(*(server.url + path for path in [*routes, "/gone"]))
    exported("--markdown", "-o", "a/b/")
    site, files = server.url.removeprefix("http://").replace(":", "_"), files_in("a/b")
    assert sorted(name.partition("~")[0] for name in files) == [
        f"{site}/docs/_._.._.._out",
        f"{site}/docs/a.html.md",
        f"{site}/index.md",
    ]
    _, matter, markdown = files[f"{site}/index.md"].split("---\n")
    assert (yaml.safe_load(matter)["title"], markdown) == ("a: 'b' --- #c", "\n# Home\n")
    assert "Wrote 3 Markdown files to a/b/" in exported.errors
    exported("--markdown", "-o", "a/b")
    assert files_in("a/b") == files


def test_no_symbolic_link_leads_a_file_out_of_the_folder(serve, crawl, exported):
    server = serve({"/": page(1)})
    crawl(server.url)
    site = Path("out", markdown_path(server.url)[0])
    for folder in (site, Path("elsewhere")):
        folder.mkdir(parents=True)
    (site / "index.md").symlink_to(Path("elsewhere/a").absolute())
    exported("--markdown", "-o", "out/")
    site.rename("moved")
    site.symlink_to(Path("elsewhere").absolute())
    exported("--markdown", "-o", "out/", status=1)
    assert "symbolic link" in exported.errors
    assert os.listdir("elsewhere") == []


SEGMENTS = [
    "",
    "a",
    "A",
    "a.md",
    "a_md",
    "index",
    "index.md",
    "%61",
    "%2e%2e%2f",
    "é",
    "%00",
    "con",
    "a~1",
    "b" * 300,
]
URLS = st.builds(
    lambda origin, segments, query: fastcrawl.resolve(f"{origin}/{'/'.join(segments)}{query}"),
    st.sampled_from(["http://a.test", "https://a.test", "https://a.test:8443", "http://[::1]", "http://.."]),
    st.lists(st.sampled_from(SEGMENTS), max_size=3) | st.just(["a"] * 500),
    st.sampled_from(["", "?", "?a=1", "?a=/../x"]),
)


@given(st.sets(URLS, min_size=20, max_size=60))
def test_file_names_are_safe_and_distinct_in_any_letter_case(urls):
    names = [tuple(name.lower() for name in markdown_path(url)) for url in urls]
    folders = {each[:length] for each in names for length in range(len(each))}
    assert len(set(names) - folders) == len(urls)
    for name in (name for each in names for name in each):
        assert 0 < len(name.encode()) < 255 and name[0] not in ".-" and not set(name) & set('/\\\0:*?"<>|')


@given(
    st.text() | st.sampled_from(["null", "1e3", "2024-01-01", "!!python/object:x", "a\n---\n", "\x85 \ufffe"])
)
def test_any_title_stays_text_in_the_front_matter(title):
    lines = front_matter({"title": title}).splitlines()
    assert (lines[0], yaml.safe_load(lines[1]), lines[2:]) == ("---", {"title": title}, ["---"])
