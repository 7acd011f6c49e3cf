"""`export --format files` and `mirror`."""

import json
import os
import string
import unicodedata
from pathlib import Path, PureWindowsPath
from urllib.parse import quote, unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

import fastcrawl
from fastcrawl._export.file_names import FileNames
from support.browser import opened
from support.command import fastcrawl_in_process as run
from support.server import links, redirect, reply

SVG = reply('<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>', type="image/svg+xml")


def files_in(root):
    return sorted(str(path.relative_to(root)) for path in Path(root).rglob("*") if path.is_file())


def mirror_of(job, format="mirror"):
    job.export("out", format=format)
    [site] = Path("out").iterdir()
    return site


def names_of(paths, media_type="text/html"):
    with FileNames(adds_endings=True) as names:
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


def script(source):
    return reply(source, type="application/javascript")


@pytest.mark.parametrize("target", ["/en/start", "{other}/en/start"])
def test_the_mirror_of_a_seed_that_redirects_has_a_start_page(serve, crawl, target):
    other = serve({"/en/start": reply("<title>Start</title>")})
    server = serve(other.routes | {"/": redirect(target.format(other=other.url))})
    crawl(server.url, allow_address=f"127.0.0.1:{other.port}")
    index = Path("out", f"127.0.0.1_{server.port}", "index.html")
    assert f"Open {index} in a browser." in run("export", "crawl", "--format", "mirror", "-o", "out").stderr
    with opened(index) as (tab, _):
        tab.wait_for_url("**/en/start.html")
        assert tab.title() == "Start"


def test_modules_work_from_disk(serve, crawl):
    import_map = {
        "imports": {"name": "/vendor/name", "lib/": "/vendor/lib/", "/js/hashed.js": "/js/hashed-1a2b.js"},
        "scopes": {"/vendor/lib/": {"name": "/vendor/other-name.js"}},
    }
    page = f"""<script type=importmap>{json.dumps(import_map)}</script><script>seen = []</script>
    <link rel=modulepreload href=/js/cycle.js><script type=module src="/moved.js?v=1" crossorigin></script>
    <script type=module>import name from "name"; import "/js/cycle.js"; seen.push("inline " + name)</script>
    <script src=/classic.js></script><img id=picture><a href=/deep/page>next</a>
    <iframe srcdoc="<img src=/in.png><script type=module>import '/js/framed.js'</script>"></iframe>"""
    main = """#!/usr/bin/env node
    import name from "name"; import { inner } from "lib/inner.js"; import "./hashed.js"; import "./cycle.js";
    import data from "./data.json" with { type: "json" }; export * from "./chain/0.js";
    seen.push(name, inner, data.word, (await import("./lazy.js")).default, "</script>é");
    picture.src = new URL("/picture?size=7", import.meta.url);"""
    server = serve(
        {
            "/": reply(page),
            "/deep/page": reply(
                "<script type=module src=../js/framed.js></script><script>seen = []</script>"
            ),
            "/moved.js?v=1": redirect("/js/main.js"),
            "/js/main.js": script(main),
            "/js/cycle.js": script('import "./cycle.js"; seen.push("once")'),
            "/js/hashed-1a2b.js": script('seen.push("hashed")'),
            "/js/data.json": reply('{"word": "json"}', type="application/json"),
            "/js/lazy.js": script('export default "lazy"'),
            "/js/framed.js": script('parent.seen.push("framed")'),
            "/js/chain/9.js": script('seen.push("chain")'),
            "/classic.js": script('import("./js/lazy.js").then(m => seen.push("classic " + m.default))'),
            "/vendor/name": script('export default "mapped"'),
            "/vendor/other-name.js": script('export default "scoped"'),
            "/vendor/lib/inner.js": script('export { default as inner } from "name"'),
            "/picture?size=7": SVG,
            "/in.png": SVG,
        }
        | {f"/js/chain/{number}.js": script(f'import "./{number + 1}.js"') for number in range(9)}
    )
    job = crawl(server.url, assets=True)
    assert {record.status for record in job.records()} == {200, 302} and server.repeats() == 0
    site = mirror_of(job)
    server.close()
    words = "once,hashed,chain,mapped,scoped,json,lazy,</script>é,inline mapped,classic lazy,framed"
    with opened(site / "index.html") as (tab, requests):
        tab.wait_for_function("seen.length == 11 && picture.naturalWidth == 7")
        assert sorted(tab.evaluate("seen")) == sorted(words.split(","))
        assert tab.frames[1].evaluate("document.images[0].naturalWidth") == 7
        tab.click("a")
        tab.wait_for_function("window.seen?.join() == 'framed'")
    assert requests.failed == []


def test_a_router_that_does_not_know_the_file_does_not_erase_the_page(serve, crawl):
    text = " ".join(letter * 3 for letter in string.ascii_lowercase)
    router = script('if (location.pathname != "/") { app.textContent = "Not found"; window.erased = true }')
    page = reply(f"<script type=module src=/router.js></script><div id=app>{text}</div>")
    site = mirror_of(crawl(serve({"/": page, "/router.js": router}).url, assets=True))
    with opened(site / "index.html") as (tab, _):
        tab.wait_for_function("window.erased && app.textContent != 'Not found'")
        assert tab.inner_text("body") == text


def test_what_a_browser_takes_only_from_the_same_origin_looks_as_on_the_site(serve, crawl):
    sprite = """<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink">
    <style>.edge, #dot { stroke: blue; stroke-width: 4px } @media all { rect { opacity: 0.5 } }</style>
    <linearGradient id="paint"><stop stop-color="red"/><stop offset="1" stop-color="lime"/></linearGradient>
    <circle id="dot" r="9" cx="20" cy="20"/><clipPath id="half"><rect width="20" height="40"/></clipPath>
    <symbol id="i" viewBox="0 0 40 40" onload="document.title = 'ran'">
    <script>document.title = 'ran'</script><rect class="edge" width="40" height="40" fill="url(#paint)"/>
    <use xlink:href="#dot"/></symbol></svg>"""
    icon = '<svg width=40 height=40><use {}="/sprite.svg?v=2#{}" /></svg>'
    page = f"""<!doctype html><link rel=stylesheet href=/css/a.css><b id=paint></b>
    {icon.format("href", "i")}{icon.format("xlink:href", "dot")}
    <svg width=40 height=40><rect class=edge width=40 height=40 fill="url(/sprite.svg?v=2#paint)" /></svg>
    <p class=masked></p><p class=by-variable></p><p class=hero style="--hero: url(/disc.svg)"></p>
    <p style="clip-path: url(/sprite.svg?v=2#half)"></p>
    <div><template shadowrootmode=open><img src=/in-shadow>{icon.format("href", "i")}</template></div>
    <object data=/map.svg></object><video hidden><track id=captions default src=/words></video>"""
    css = """p { width: 40px; height: 40px; background: teal } .hero { background: var(--hero) }
    .masked { /* a; */ mask: linear-gradient(red, red) 0 0 / 9px 9px no-repeat, url(../disc.svg) }
    :root { --icon: url("/disc.svg") } .by-variable { -webkit-mask-image: var(--icon) }"""
    disc = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle r="30"/></svg>'
    server = serve(
        {
            "/": reply(page),
            "/css/a.css": reply(css, type="text/css"),
            "/sprite.svg?v=2": reply(sprite, type="image/svg+xml"),
            "/map.svg": reply(
                disc.replace('<circle r="30"/>', '<image href="/disc.svg"/>'), type="image/svg+xml"
            ),
            "/words": reply("WEBVTT\n\n00:00.000 --> 00:01.000\nHello\n", type="text/vtt"),
        }
        | dict.fromkeys(["/disc.svg", "/in-shadow"], reply(disc, type="image/svg+xml"))
    )
    site = mirror_of(crawl(server.url, assets=True))
    with opened(site / "index.html") as (tab, requests):
        from_disk = tab.screenshot()
        assert (tab.evaluate("captions.track.cues[0].text"), tab.title()) == ("Hello", "")
        assert requests.failed == [] and not any(url.startswith("http") for url in requests.finished)
        tab.goto(server.url, wait_until="networkidle")
        assert from_disk == tab.screenshot()


def test_a_script_keeps_its_text_when_its_page_becomes_utf_8(serve, crawl):
    source = reply('document.title = "首页"'.encode("gbk"), type="text/javascript; charset=gbk")
    server = serve({"/": reply("<meta charset=gbk><script src=a.js></script>"), "/a.js": source})
    path = mirror_of(crawl(server.url, assets=True)) / "a.js"
    assert path.read_text("utf-8-sig") == 'document.title = "首页"'


def test_a_download_gets_the_ending_of_its_type():
    assert names_of(["/get.php?id=1", "/a.PDF"], "application/pdf") == [
        "a.example/get.php@id=1.pdf",
        "a.example/a.PDF",
    ]
    assert names_of(["/clip", "/sheet.xlsx"], "application/zip") == [
        "a.example/clip.zip",
        "a.example/sheet.xlsx",
    ]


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


def test_the_answer_to_a_redirected_post_is_among_the_files(serve, crawl):
    server = serve({"/search": redirect("/results", status=303), "/results": reply("the answer")})
    site = mirror_of(crawl(fastcrawl.Request(f"{server.url}/search", method="POST")), "files")
    assert [(site / name).read_text() for name in files_in(site)] == ["the answer"]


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
