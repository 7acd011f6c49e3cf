"""The report's findings, in a real browser."""

import re
from pathlib import Path

from support.browser import opened
from support.command import fastcrawl_in_process as run
from support.content import prose
from support.server import links, redirect, reply

TITLE = "<img src=x onerror=alert(1)> Twice"


def test_the_findings_lead_and_each_has_its_full_list(serve, crawl):
    dead = [f"/dead/{number}" for number in range(150)]
    twice = "<title>" + TITLE.replace("<", "&lt;") + "</title>"
    server = serve(
        {
            "/": links("/a#none", "/b", "/copy", "/bare", "/one", *dead, head="<title>Home</title>"),
            "/a": reply(twice + prose(1)),
            "/b": reply(twice + prose(2)),
            "/bare": reply(prose(3)),
            "/copy": redirect("/copy/2"),
            "/copy/2": reply(twice + prose(1)),
            "/one": redirect("/two"),
            "/two": redirect("/b", 301),
            "/orphan": reply("<title>Alone</title>"),
        }
    )
    listed = "".join(f"<url><loc>{server.url}{path}</loc></url>" for path in ("/", "/a", "/orphan"))
    server.routes["/sitemap.xml"] = reply(f"<urlset>{listed}</urlset>", type="text/xml")
    crawl(server.url, sitemap=f"{server.url}/sitemap.xml", check_links=True)
    run("report", "crawl")
    with opened(Path("crawl/report.html")) as (tab, requests):
        shown = {}
        for finding in tab.query_selector_all("details"):
            if not finding.evaluate("element => element.open"):
                finding.query_selector("summary").click()
            rows = [
                row.inner_text().split("\t")[0].removeprefix(server.url)
                for row in finding.query_selector_all("tr:has(td)")
            ]
            shown[finding.query_selector("summary").inner_text().lstrip("0123456789 \n")] = rows
        tab.set_viewport_size({"width": 400, "height": 800})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 400
    assert sorted(shown.pop("Broken links")) == sorted(dead)
    assert shown == {
        "Broken anchors": ["/a#none"],
        "Redirect chains": ["/one"],
        "Pages that only a sitemap knows": ["/orphan"],
        "Pages without a title": ["/bare"],
        "Repeated titles": [TITLE],
        "Pages that have copies": ["/a"],
    }
    assert (len(requests.finished), requests.failed) == (1, [])


def test_a_link_to_one_spelling_does_not_count_for_a_page_with_another(serve, crawl):
    server = serve({"/a": reply(f"{prose(1)}<a href=/a/>on</a>"), "/a/": reply(prose(2))})
    listed = "".join(f"<url><loc>{server.url}{path}</loc></url>" for path in ("/a", "/a/"))
    server.routes["/map"] = reply(f"<urlset>{listed}</urlset>", type="text/xml")
    assert crawl(sitemap=f"{server.url}/map").status().fetched == 2
    page = run("report", "-o", "-").stdout
    orphans = page.partition("only a sitemap knows")[2].partition("</details>")[0]
    assert re.findall('href="([^"]*)"', orphans) == [f"{server.url}/a"]
