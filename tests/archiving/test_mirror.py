"""`export --format files` and `mirror`."""

import contextlib
import os
import unicodedata
from pathlib import Path, PureWindowsPath
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

import fastcrawl
from fastcrawl._output.export.file_names import FileNames
from support.browser import opened
from support.server import links, redirect, reply

SVG = reply('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', type="image/svg+xml")


def files_in(root):
    return sorted(str(path.relative_to(root)) for path in Path(root).rglob("*") if path.is_file())


def mirror_of(job, format="mirror"):
    job.export("out", format=format)
    [site] = Path("out").iterdir()
    return site


def names_of(paths, media_type="text/html"):
    with contextlib.closing(FileNames(adds_endings=True)) as names:
        for path in paths:
            names.reserve_folders(f"https://a.example{path}")
        for path in paths:
            names.assign(path.encode(), f"https://a.example{path}", media_type)
        return [names.path_of(path.encode()) for path in paths]


def test_a_mirror_works_in_a_browser_without_its_site(serve, crawl):
    page = """<meta charset=gbk><base href=/deep/><link rel=stylesheet href="style?v=1" integrity=sha256-AAAA>
    <title>首页</title><img id=plain src=/moved><img id=set srcset="/a,b.svg 1x, /large 2x">
    <p style="background: url('/inline')">x</p><style>i { background: url(/block) }</style><i>x</i>
    <a id=next href="/old#part">next</a><a id=away href="/missing?a=1&amp;b">away</a>"""
    server = serve(
        {
            "/": reply(page.encode("gbk")),
            "/deep/style?v=1": reply('@import "../more.css";', type="text/css"),
            "/more.css": reply("body { color: rgb(1, 2, 3); background: url(paper) }", type="text/css"),
            "/moved": redirect("/large"),
            "/old": redirect("/docs/"),
            "/docs/": reply("<title>Docs</title><a href=/>home</a>"),
        }
        | dict.fromkeys(["/a,b.svg", "/large", "/inline", "/block", "/paper"], SVG)
    )
    site = mirror_of(crawl(server.url, assets=True))
    server.close()
    with opened(site / "index.html") as (tab, requests):
        assert tab.title() == "首页"
        assert tab.evaluate("plain.naturalWidth == 7 && set.naturalWidth > 0")
        assert tab.evaluate("getComputedStyle(document.body).color") == "rgb(1, 2, 3)"
        assert tab.evaluate("away.href") == f"{server.url}/missing?a=1&b"
        tab.click("#next")
        tab.wait_for_url("**/docs/index.html#part")
        assert tab.title() == "Docs"
    assert requests.failed == []
    assert {"paper.svg", "inline.svg", "block.svg"} <= {url.rpartition("/")[2] for url in requests.finished}


def test_every_link_leads_to_its_own_page(serve, crawl):
    paths = [
        "/a/b",
        "/a",
        "/A",
        "/a?x=1",
        "/a?x=2",
        "/con",
        "/a.html",
        "/%2E%2E%2Fup",
        "/caf%C3%A9",
        "/100%25",
    ]
    paths += ["/" + "x" * 300, "/" + "x" * 301, "/index.html?", "/a%23b", "/copy"]
    routes = {path: reply(f"<title>{path}</title>") for path in paths} | {"/": links(*paths)}
    routes["/copy"], routes["/index.html"] = routes["/a"], routes["/index.html?"]
    site = mirror_of(crawl(serve(routes).url))
    hrefs = [node.attrs["href"] for node in LexborHTMLParser((site / "index.html").read_text()).css("a")]
    titles = [
        LexborHTMLParser((site / unquote(href)).read_text()).css_first("title").text() for href in hrefs
    ]
    assert titles == [*paths[:-1], "/a"]
    assert sorted(os.listdir()) == ["crawl", "out"]


def test_files_are_the_bodies_as_they_came(serve, crawl):
    routes = {
        "/": links("/a", "/a/b.zip", "/gone"),
        "/a": reply(b"\xff<a href=/>"),
        "/a/b.zip": reply(b"PK", type="x/y"),
    }
    site = mirror_of(crawl(serve(routes).url, files=True), "files")
    assert sorted((site / name).read_bytes() for name in files_in(site)) == sorted(
        each.partition(b"\r\n\r\n")[2] for each in routes.values()
    )


def test_nothing_is_written_through_a_symbolic_link(serve, crawl):
    server = serve({"/": links("/sub/a"), "/sub/a": links()})
    job = crawl(server.url)
    Path("elsewhere").mkdir()
    site = Path("out", f"127.0.0.1_{server.port}")
    site.mkdir(parents=True)
    (site / "sub").symlink_to(Path("elsewhere").resolve())
    with pytest.raises(fastcrawl.FastcrawlError, match="symbolic link"):
        job.export("out", format="mirror")
    assert files_in("elsewhere") == []


def test_names_stay_readable():
    assert names_of(["/", "/a", "/a/", "/b.html", "/b?page=2", "/caf%C3%A9"]) == [
        f"a.example/{name}"
        for name in ("index.html", "a.html", "a/index.html", "b.html", "b@page=2.html", "café.html")
    ]


PARTS = st.sampled_from(
    ["a", "A", "..", ".", "", "nul", "COM1.txt", "a.", "a ", "é", "e\u0301", "a.html", "字" * 99]
)
SEGMENTS = (PARTS | st.text(max_size=4)).map(lambda text: quote(text, safe=""))
PATHS = st.builds(
    lambda segments, query: "/" + "/".join(segments) + query,
    st.lists(SEGMENTS, max_size=4),
    st.sampled_from(["", "?a", "?A=/.."]),
)


@given(st.lists(PATHS, min_size=1, max_size=8, unique=True), st.sampled_from(["text/html", "image/png"]))
def test_names_work_on_every_system(paths, media_type):
    names = names_of(paths, media_type)
    folded = [unicodedata.normalize("NFD", name).casefold() for name in names]
    assert len(set(folded)) == len(paths)
    assert not [name for name in folded if any(other.startswith(f"{name}/") for other in folded)]
    for part in (part for name in names for part in name.split("/")):
        assert 0 < len(part.encode()) <= 255 and not part.endswith((".", " "))
        assert not set(part) & set('<>:"\\|?*\0') and not PureWindowsPath(part).is_reserved()
