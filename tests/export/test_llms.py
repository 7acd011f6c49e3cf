"""`export --format llms`: what it lists, in what order, and that a crawl of it reaches the same pages."""

import re
from html import escape
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import fastcrawl
from support.command import fastcrawl_in_process
from support.server import redirect, reply

SLOGAN = "All about the harbour."


def page(title, *hrefs, description=SLOGAN, head="", text=None):
    text = text or f"This page tells all that there is to know about {title}."
    head += f'<title>{escape(title)} | Harbour</title><meta name=description content="{escape(description)}">'
    navigation = "".join(f'<a href="{escape(href)}">link</a>' for href in hrefs)
    body = f"<nav>{navigation}</nav><main><h1>{escape(title)}</h1><p>{escape(text)}</p></main>"
    return reply(head + body, type="text/html; charset=utf-8")


def written(job, **options):
    job.export("llms.txt", **options)
    return Path("llms.txt").read_text()


def outline(text):
    return re.findall(r"^(?:## |- \[)[^\]\n]*", text, re.MULTILINE)


def test_a_site(serve, crawl):
    hrefs = [
        "/guide/",
        "/tag/boats/",
        "/fees",
        "/old",
        "/gone",
        "/hidden",
        "/copy",
        "/print",
        "/boat-hire/a.md",
    ]
    server = serve(
        {
            "/": page("Home", *hrefs, "/boat-hire/b"),
            "/guide/": page("The guide", "tides", "anchors"),
            "/guide/tides": page("Tides", description="High and low water."),
            "/guide/anchors": page("Anchors", text="Drop the anchor where the ground holds well. " * 9),
            "/boat-hire/a.md": reply(
                "# Canoes\n\nWe hire out *canoes* by the [hour](/fees), all year.", type="text/plain"
            ),
            "/boat-hire/b": page("Yachts", text="Ask us."),
            "/tag/boats/": page("Boats"),
            "/fees": page("Fees", "/copy"),
            "/old": redirect("/fees"),
            "/hidden": page("Hidden", head="<meta name=robots content=noindex>"),
            "/copy": page("Fees", "/copy"),
            "/print": page("Fees to print", head="<link rel=canonical href=/fees>"),
        }
    )
    job = crawl(server.url, workers=1)
    anchors = ("Drop the anchor where the ground holds well. " * 4).strip()
    assert written(job).replace(server.url, "") == (
        f"# Harbour\n\n> {SLOGAN}\n\n"
        "## Pages\n\n"
        "- [Home](/): This page tells all that there is to know about Home.\n"
        "- [Fees](/fees): This page tells all that there is to know about Fees.\n\n"
        "## The guide\n\n"
        "- [The guide](/guide/): This page tells all that there is to know about The guide.\n"
        "- [Tides](/guide/tides): High and low water.\n"
        f"- [Anchors](/guide/anchors): {anchors}\n\n"
        "## Boat hire\n\n"
        "- [Canoes](/boat-hire/a.md): We hire out canoes by the hour, all year.\n"
        "- [Yachts](/boat-hire/b)\n\n"
        "## Optional\n\n"
        "- [Boats](/tag/boats/)\n"
    )
    assert fastcrawl_in_process("export", "--format", "llms").stdout == written(job)


def test_a_book_in_one_folder_is_in_reading_order_and_in_its_parts(serve, crawl):
    parents = {"z": "/", "y": "z", "x": "y", "c": "/", "b": "c", "a": "/"}
    routes = {"/": page("Contents", *"abc", head="<link rel=next href=z>")}
    for (name, parent), following in zip(parents.items(), [*"yxcba", "/"], strict=True):
        routes[f"/{name}"] = page(name, head=f"<link rel=next href={following}><link rel=up href={parent}>")
    expected = ["## Pages", "- [Contents", "- [a", "## z", "- [z", "- [y", "- [x", "## c", "- [c", "- [b"]
    assert outline(written(crawl(serve(routes).url))) == expected


def test_text_stays_text_and_a_crawl_reaches_the_same_pages(serve, crawl):
    texts = {
        "/a_(b)": "a[0] *b* `c` <b> & \\",
        "/a)(?x[]=1&amp;y=\\(": "](https://a.example/x) ![i](j)",
        "/caf%C3%A9?a|b": "One\n\n## Two\u2028- [three](/3)",
        "/optional/": "Optional",
        "/optional/b": "Ends with &#",
    }
    routes = {path: page(text, description=f"{text} at http://a.example/b.") for path, text in texts.items()}
    server = serve(routes | {"/": page("Home", *texts, description="1. # Not a list")})
    text = written(crawl(server.url))
    tokens = MarkdownIt().parse(text)
    blocks = [token.tag for token in tokens if token.nesting == 1 and token.level == 0]
    assert blocks == ["h1", "blockquote", "h2", "ul", "h2", "ul"]
    assert "## Optional (optional)\n" in text
    lines = ["".join(part.content for part in token.children) for token in tokens if token.type == "inline"]
    assert lines[1] == "1. # Not a list"
    for title in (" ".join(each.split()) for each in texts.values()):
        assert f"{title}: {title} at http://a.example/b." in lines

    server.routes["/llms.txt"] = reply(text, type="text/plain")
    again = crawl(sitemap=f"{server.url}/llms.txt", follow=False, job="again")
    assert {record.url for record in again.records()} == {server.url + path for path in ("/", *texts)}
    assert not again.status().skipped


def test_a_job_that_began_at_an_llms_txt_keeps_its_name_and_order(serve, crawl):
    index = "# Harbour\n\n> Tides, moorings and fees for every boat.\n\n## All\n\n- [B](b.md)\n- [A](a.md)\n"
    files = {"/llms.txt": index, "/a.md": "# Anchors", "/b.md": "# Boats"}
    server = serve({path: reply(text, type="text/plain") for path, text in files.items()})
    assert written(crawl(f"{server.url}/llms.txt")).replace(server.url, "") == (
        "# Harbour\n\n> Tides, moorings and fees for every boat.\n\n"
        "## Pages\n\n- [Boats](/b.md)\n- [Anchors](/a.md)\n"
    )


def test_wordpress(wordpress, crawl):
    text = written(crawl(wordpress.url))
    assert text.startswith("# Blog\n\n> The pages of Blog.\n")
    assert re.fullmatch(r"Pages (\d{4} )+Optional", " ".join(re.findall("^## (.*)", text, re.MULTILINE)))
    for title in ("Tides", "Harbour", "How to approve a comment"):
        assert re.search(rf"^- \[{title}]\(\S+\): All there is to say about {title}.$", text, re.MULTILINE)


def test_filters(serve, crawl):
    german = page(
        "Gezeiten", head="<html lang=de>", text="Hier steht alles, was man über die Gezeiten wissen muss."
    )
    server = serve({"/": page("Home", "/de", "/fees"), "/de": german, "/fees": page("Fees")})
    job = crawl(server.url, job="job")
    assert outline(written(job, lang="de")) == ["## Pages", "- [Gezeiten"]
    assert (
        written(job, status=404) == f"# 127.0.0.1:{server.port}\n\n> The pages of 127.0.0.1:{server.port}.\n"
    )
    server.routes |= {"/fees": page("New fees"), "/de": reply(status=404)}
    assert outline(written(fastcrawl.recrawl("job", all=True), changes=True)) == ["## Pages", "- [New fees"]
    with pytest.raises(fastcrawl.UsageError, match="no place for --items"):
        written(job, items=True)
