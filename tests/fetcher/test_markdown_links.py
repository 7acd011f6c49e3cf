"""Crawls that follow the links of an llms.txt and of Markdown pages."""

import functools
import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process
from support.server import by_path, links, reply

LLMS = """# Harbour

> Tides and moorings.

## Guides

- [Tides](tides.md): High and low
- [Fees](/fees)
- [Private](/private/b.md)
- [Elsewhere](https://elsewhere.example/a.md)
- [Mail](mailto:a@b.example)
"""


def markdown(text, **headers):
    return reply(text, type="text/markdown", **headers)


def skipped():
    with closing(sqlite3.connect(next(Path().glob("**/pages.sqlite")))) as db:
        return {
            url.rpartition("/")[2]: reason for url, reason in db.execute("SELECT url, reason FROM skipped")
        }


@pytest.fixture
def site(serve):
    return serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /private", type="text/plain"),
            "/": links("/docs/llms.txt"),
            "/docs/llms.txt": reply(gzip.compress(LLMS.encode()), type="text/plain", content_encoding="gzip"),
            "/docs/tides.md": reply(
                "# Tides\n\n![Chart](chart.png) [Moon](moon)", type="application/octet-stream"
            ),
            "/docs/moon": markdown(
                "---\ntitle: The moon\n---\n[Gone](gone.md) [Fees](/fees#none) [Up](tides.md#any)"
            ),
            "/docs/chart.png": reply(b"\x89PNG\r\n", type="image/png"),
            "/fees": reply("<title>Fees</title>"),
        }
    )


PAGES = {"/docs/tides.md": "Tides", "/docs/moon": "The moon", "/docs/gone.md": None, "/fees": "Fees"}


@pytest.mark.both_transports
@pytest.mark.parametrize("given_as", ["seed", "sitemap", "link"])
def test_an_llms_txt_is_followed(site, crawl, given_as):
    url = f"{site.url}/docs/llms.txt"
    job = crawl(sitemap=url) if given_as == "sitemap" else crawl(url if given_as == "seed" else site.url)
    own = {"seed": {"/docs/llms.txt": "Harbour"}, "link": {"/": None, "/docs/llms.txt": "Harbour"}}
    assert {path: record.title for path, record in by_path(job).items()} == PAGES | own.get(given_as, {})
    assert sorted(skipped().values()) == ["not_http", "out_of_scope", "robots"]
    explained = fastcrawl_in_process("explain", f"{site.url}/docs/tides.md").stdout
    assert url in explained


def test_the_prefix_is_the_folder_of_the_llms_txt(site, crawl):
    crawl(f"{site.url}/docs/llms.txt", scope="prefix")
    assert skipped()["fees"] == "out_of_scope"


def test_an_llms_txt_that_lists_another_host_says_how_to_reach_it(serve, crawl, capsys):
    server = serve({"/a.md": markdown("# A"), "/b.md": markdown("# B")}, hosts=2)
    server.routes["/llms.txt"] = markdown(f"[A]({server.urls[1]}/a.md) [B]({server.urls[1]}/b.md)")
    crawl(f"{server.url}/llms.txt")
    assert f"add it as a seed: fastcrawl run {server.urls[1]}/a.md --add-seeds" in capsys.readouterr().err
    assert by_path(crawl(f"{server.urls[1]}/a.md", add_seeds=True)).keys() == {"/llms.txt", "/a.md", "/b.md"}
    assert "add it as a seed" not in capsys.readouterr().err


def test_a_later_run_finds_the_links_and_images_in_the_archive(site, crawl):
    crawl(f"{site.url}/docs/llms.txt", f"{site.url}/docs/tides.md", follow=False, job="job")
    job = crawl(follow=True, assets=True, job="job")
    assert by_path(job).keys() == {*PAGES, "/docs/llms.txt", "/docs/chart.png"}
    assert not site.repeats()


@pytest.mark.parametrize("option", ["urls", "sitemap"])
def test_nofollow_and_actions_hold(serve, crawl, option):
    text = (
        "# A\n[a](/plain) [b](/logout) [c](/post/1/delete) [d](/quiet.md) <a href=/marked rel=nofollow>e</a>"
    )
    text += " <a href=/button data-method=post>f</a>"
    server = serve(
        {"/llms.txt": markdown(text), "/quiet.md": markdown("[a](/hidden)", x_robots_tag="nofollow")}
    )
    url = f"{server.url}/llms.txt"
    crawl_as = functools.partial(crawl, header="Authorization: Bearer abc123xyz")
    if option == "urls":
        crawl_as(url)
    else:
        crawl_as(sitemap=url)
    assert sorted(server.pages) == ["/llms.txt", "/plain", "/quiet.md"]
    actions = {"logout": "logout", "delete": "action", "button": "action"}
    assert skipped() == {"marked": "nofollow", "hidden": "nofollow", **actions}


@pytest.mark.parametrize("type", ["text/plain", "text/html"])
def test_a_sitemap_of_any_name_is_known_by_its_heading(serve, crawl, type):
    server = serve({"/index": reply("# A\n\n- [a](/a)", type=type), "/a": reply("a")})
    assert list(by_path(crawl(sitemap=f"{server.url}/index"))) == ["/a"]


@pytest.mark.parametrize("answer", [links("/a"), reply("# No links", type="text/plain")])
def test_a_sitemap_that_is_no_llms_txt_is_named(serve, crawl, answer):
    server = serve({"/llms.txt": answer})
    with pytest.raises(fastcrawl.CrawlError, match="is no sitemap"):
        crawl(sitemap=f"{server.url}/llms.txt")


def test_a_check_knows_the_links_and_their_texts(site, crawl):
    del site.routes["/docs/chart.png"]
    options = {"rate": "inf", "exclude": "elsewhere", "job": "job"}
    broken = fastcrawl.check(f"{site.url}/docs/llms.txt", **options).broken
    found = {each["target"].removeprefix(site.url): each["sources"][0]["text"] for each in broken}
    assert found == {"/docs/gone.md": "Gone", "/fees#none": "Fees", "/docs/chart.png": ""}
    rows = map(json.loads, fastcrawl_in_process("export", "job", "--links").stdout.splitlines())
    assert (f"{site.url}/docs/llms.txt", "Tides", "ok") in [
        (r["source"], r["text"], r["verdict"]) for r in rows
    ]


def test_a_check_of_a_folder_reads_its_llms_txt():
    Path("index.html").write_text("<title>A</title>")
    Path("llms.txt").write_text("# A\n\n- [Home](index.html)\n- [Gone](/gone.md)")
    assert [each["target"] for each in fastcrawl.check(".", offline=True).broken] == ["./gone.md"]


def test_a_recrawl_follows_a_new_link(site, crawl):
    crawl(f"{site.url}/docs/llms.txt", job="job")
    site.routes["/docs/llms.txt"] = reply(f"{LLMS}- [New](new.md)\n", type="text/plain")
    site.routes["/docs/new.md"] = markdown("# New")
    assert by_path(fastcrawl.recrawl("job", all=True))["/docs/new.md"].title == "New"
