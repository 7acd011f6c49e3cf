"""`fastcrawl check`, for a site and for a folder."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import fastcrawl
from support.command import fastcrawl_in_process as run
from support.server import links, redirect, reply

GUIDE = '<meta charset=utf-8><h2 id=setup>x</h2><a name=old></a><p id="thé">x</p><input name=field>'
GOOD = ["setup", "old", "th%C3%A9", "thé", "", "top", "TOP", ":~:text=word", "setup:~:text=word", "/route"]
FAST = "--rate", "inf", "--retries", "0"


def write(files):
    for name, text in files.items():
        Path("site", name).parent.mkdir(parents=True, exist_ok=True)
        Path("site", name).write_text(text)


def anchors(*hrefs):
    return "<meta charset=utf-8>" + "".join(f'<a href="{href}">to {href}</a>' for href in hrefs)


def found(*arguments, status=3):
    result = json.loads(run("check", *arguments, "--format", "json", status=status).stdout)
    return [
        {each["target"]: each["error"] or each["status"] for each in result[kind]}
        for kind in ("broken", "unverified")
    ]


def test_the_verdicts_on_a_site(serve):
    other = serve(
        {
            "/challenge": reply(status=503, cf_mitigated="challenge"),
            "/forbidden": reply(status=403, cf_mitigated="challenge"),
            "/999": reply(status=999),
            "/fine": links("/never-asked"),
        }
    )
    outside = [other.url + path for path in ("/challenge", "/forbidden", "/999", "/fine", "/gone")]
    page = anchors(
        *outside, *(f"/guide#{name}" for name in [*GOOD, "Setup", "field"]), "/moved#none", "#here"
    )
    page += anchors("/cdn-cgi/l/email-protection#ab12", "mailto:a@b.example")
    page += "<a rel=nofollow href=/dead>x</a><img src=/lost.png>"
    site = serve({"/": reply(page), "/guide": reply(GUIDE), "/moved": redirect("/guide")})
    broken, unverified = found(site.url, *FAST, "--allow-private")
    assert broken == dict.fromkeys([f"{other.url}/gone", f"{site.url}/dead", f"{site.url}/lost.png"], 404) | {
        site.url + path: "missing_anchor"
        for path in ("/guide#Setup", "/guide#field", "/moved#none", "/#here")
    }
    assert sorted(unverified) == sorted(outside[:3])
    assert "/never-asked" not in other.targets and os.listdir() == []


def test_a_sound_site_passes_and_leaves_a_job_if_asked(serve):
    site = serve({"/": links("/a"), "/a": links("/")})
    done = run("check", site.url, *FAST, "--job", "kept")
    assert (done.stdout, done.stderr) == ("", "Links: 2. Broken targets: 0. Could not be checked: 0.\n")
    assert len(list(fastcrawl.Job("kept").records())) == 2
    assert "old results" in run("check", site.url, "--job", "kept", status=2).stderr


@pytest.mark.parametrize("routes", [{}, {"/robots.txt": reply("User-agent: *\nDisallow: /"), "/": links()}])
def test_a_site_that_cannot_be_read_does_not_pass(serve, routes):
    assert run("check", serve(routes).url, *FAST, status=1).stderr


def test_the_links_within_a_folder():
    good = [
        "guide.html?a=1",
        "docs",
        "docs/",
        "/docs/index.html",
        "a%20b.txt",
        *(f"guide.html#{name}" for name in GOOD),
    ]
    write(
        {
            "index.html": anchors(
                *good, "guide.html#none", "empty/", "Guide.html", "%2E%2E%2Fsecret", "https://a.example/"
            ),
            "guide.html": f"{GUIDE}<img srcset='lost.png 2x'><link rel=stylesheet href=a.css>",
            "docs/index.html": anchors("../guide.html#none", "https://site.example/v1/gone"),
            "empty/a.txt": "",
            "a b.txt": "",
            "a.css": "p { background: url(paper.png) }",
            "../secret": "",
        }
    )
    missing = ["empty/", "Guide.html", "../secret", "lost.png", "paper.png"]
    expected = {f"site/{name}": "missing_file" for name in missing} | {
        "site/guide.html#none": "missing_anchor"
    }
    assert found("site", "--offline") == [expected, {}]
    assert "site/gone" in found("site", "--offline", "--base", "https://site.example/v1")[0]
    assert "site/lost.png" not in found("site", "--offline", "--exclude", "png$")[0]
    assert (
        "Broken: site/guide.html#none (missing anchor)\n"
        '  on site/docs/index.html: "to ../guide.html#none"\n'
        '  on site/index.html: "to guide.html#none"\n'
    ) in run("check", "site", "--offline", status=3).stdout


def test_the_links_that_leave_a_folder(serve):
    other = serve({"/fine": links("/never-asked")})
    write({"index.html": anchors(f"{other.url}/fine", f"{other.url}/gone")})
    broken, unverified = found("site", *FAST, status=0)
    assert (broken, len(unverified), other.hits) == ({}, 2, [])
    assert found("site", *FAST, "--allow-private") == [{f"{other.url}/gone": 404}, {}]
    assert sorted(other.pages) == ["/fine", "/gone"]


def test_each_spelling_of_a_link_that_leaves_a_folder_is_checked(serve):
    good = [*(f"/talk?session={number}" for number in range(8)), "/docs/", "/a"]
    other = serve(dict.fromkeys(good, links()))
    bad = ["/talk?session=99", "/docs", "/a/"]
    write({"index.html": anchors(*(other.url + path for path in (*good, *bad)))})
    assert found("site", *FAST, "--allow-private") == [{other.url + path: 404 for path in bad}, {}]


def test_a_folder_without_outside_links_needs_no_ray():
    write({"index.html": anchors("gone.html")})
    code = "import sys, fastcrawl; print(len(fastcrawl.check('site').broken), 'ray' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1 False\n"


def test_the_json_holds_what_python_is_given():
    write(
        {
            "index.html": anchors("gone.html", "b.html#x"),
            "b.html": anchors("gone.html"),
            "\udcff.html": anchors("c"),
        }
    )
    result = fastcrawl.check("site")
    assert [len(entry["sources"]) for entry in result.broken] == [1, 1, 2]
    assert json.loads(run("check", "site", "--format", "json", status=3).stdout) == vars(result)


def test_text_from_pages_stays_text():
    write({"index.html": '<a href="a&lt;b.html">]]&gt; &lt;x&gt; \x1b[31m</a>'})
    suite = ElementTree.fromstring(run("check", "site", "--format", "junit", status=3).stdout)
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.get("errors") == "0" and float(suite.get("time")) > 0
    assert "]]> <x>" in suite.find("testcase[@name='site/a<b.html']/failure").text
    assert "\x1b" not in run("check", "site", status=3).stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "neither a folder nor a URL"),
        (["."], "holds no HTML file"),
        ([".", "--max-depth", "2"], "--max-depth is for the check of a URL"),
        (["https://a.example/", "--offline"], "--offline is for a folder"),
    ],
)
def test_what_cannot_be_checked(arguments, cause):
    assert cause in run("check", *arguments, status=2).stderr


def test_a_check_says_what_it_missed_and_names_no_job(serve):
    site = serve({"/": links("/a", "/b", "/c"), "/a": reply(status=500)})
    done = run("check", site.url, *FAST, "--max-pages", 2, "--workers", 1, status=3)
    assert "Missing: 1 page failed" in done.stderr and "--job" not in done.stderr
    assert "Could not be checked: 2." in done.stderr


def sitemap_of(*urls):
    entries = "".join(f"<url><loc>{url}</loc></url>" for url in urls)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</urlset>'


def refresh(href):
    return f'<meta http-equiv=refresh content="0; url={href}">'


REFRESHES = {
    "old": refresh("/older"),
    "older": refresh("/guide"),
    "to-part": refresh("/guide#old"),
    "loop": refresh("/loop"),
    "guide": GUIDE,
}
THROUGH_REFRESHES = anchors("/old#setup", "/old#none", "/to-part#any", "/loop#none")
DECLARED = """<link rel=canonical href=/canonical><meta property=og:image content=/card.png>
<link rel=alternate type=application/rss+xml href=/feed.xml><meta name=twitter:image content=/bird.png>
<link rel=prev href=/previous><link rel=preconnect href=/never><meta property=og:image:width content=640>
<iframe srcdoc="<img src=/framed.png>"></iframe><script type=module src=/app.js></script>"""
APP = 'import "./lost.js"; if (!window) import("./only-for-node.js")'
DEAD = ["canonical", "card.png", "feed.xml", "bird.png", "previous", "framed.png", "lost.js"]


def test_a_page_in_a_folder_needs_no_ending():
    hrefs = "/about", "about#setup", "/v1.2?x", "/about#none", "/about/", "/about.html/", "/contact"
    write({"index.html": anchors(*hrefs), "about.html": GUIDE, "about/photo.txt": "", "v1.2.html": ""})
    assert found("site")[0] == {"site/about.html#none": "missing_anchor"} | {
        f"site/{name}": "missing_file" for name in ("about/", "about.html/", "contact")
    }


def test_an_anchor_is_looked_for_where_a_refresh_leads(serve):
    write({f"{name}.html": text for name, text in (REFRESHES | {"index": THROUGH_REFRESHES}).items()})
    assert sorted(found("site")[0]) == ["site/loop.html#none", "site/old.html#none"]
    site = serve({f"/{name}": reply(text) for name, text in (REFRESHES | {"": THROUGH_REFRESHES}).items()})
    assert sorted(found(site.url, *FAST)[0]) == [f"{site.url}/loop#none", f"{site.url}/old#none"]


def test_what_a_page_names_for_programs_is_checked(serve):
    write({"index.html": DECLARED, "app.js": APP, "src/unused.js": 'import "./source"'})
    assert found("site")[0] == {f"site/{name}": "missing_file" for name in DEAD}
    site = serve({"/": reply(DECLARED), "/app.js": reply(APP, type="application/javascript")})
    assert found(site.url, *FAST) == [{f"{site.url}/{name}": 404 for name in DEAD}, {}]
    assert (
        f'/feed.xml (404)\n  on {site.url}/: "feed"\nBroken' in run("check", site.url, *FAST, status=3).stdout
    )


@pytest.mark.parametrize(
    ("start", "path", "is_named"),
    [("/", "/map.xml", True), ("/", "/sitemap.xml", False), ("/docs/", "/docs/sitemap.xml", False)],
)
def test_a_page_that_only_the_sitemap_lists_is_checked(serve, start, path, is_named):
    site = serve({start: links(), "/orphan": links("/from-orphan"), "/moved": redirect("/nowhere")})
    listed = sitemap_of(*(site.url + each for each in (start, "/gone", "/moved", "/orphan")))
    site.routes[path] = reply(listed, type="application/xml")
    if is_named:
        site.routes["/robots.txt"] = reply(f"Sitemap: {site.url}{path}", type="text/plain")
    result = json.loads(run("check", site.url + start, *FAST, "--format", "json", status=3).stdout)
    assert {each["target"]: each["sources"][0]["page"] for each in result["broken"]} == {
        f"{site.url}/gone": site.url + path,
        f"{site.url}/moved": site.url + path,
        f"{site.url}/from-orphan": f"{site.url}/orphan",
    }
    assert found(site.url + start, *FAST, "--max-depth", 0, status=0) == [{}, {}]


def test_a_missing_sitemap_is_broken_only_if_it_is_named(serve):
    site = serve({"/": links(), "/sitemap.xml": redirect("/login"), "/login": reply("<p>Log in")})
    assert run("check", site.url, *FAST).stderr == "Links: 0. Broken targets: 0. Could not be checked: 0.\n"
    site.routes["/robots.txt"] = reply("Sitemap: /map.xml", type="text/plain")
    assert found(site.url, *FAST)[0] == {f"{site.url}/map.xml": 404}


@pytest.mark.parametrize("has_sitemap", [True, False])
def test_a_folder_is_where_its_own_absolute_urls_are_looked_up(has_sitemap):
    base = "https://site.example/docs"
    write(
        {
            "index.html": f"<link rel=canonical href={base}/><a href={base}/another-application>x</a>",
            "new.html": f"<link rel=canonical href={base}/new><meta name=og:image content={base}/lost.png>",
        }
    )
    write({"404.html": anchors("/docs", "/docs/new", "/new")})
    if has_sitemap:
        write({"sitemap.xml": sitemap_of(f"{base}/new", f"{base}/gone")})
    assert sorted(found("site", "--offline")[0]) == [*(["site/gone"] if has_sitemap else []), "site/lost.png"]


def test_a_linked_folder_is_checked_too():
    write({"index.html": "", "../shared/a.html": anchors("gone")})
    Path("site/latest").symlink_to("../shared")
    Path("shared/up").symlink_to("../site")
    assert list(found("site")[0]) == ["site/latest/gone"]


def test_a_check_that_stops_early_does_not_pass(serve):
    site = serve({"/": links("/a", "/b"), "/a": links(), "/b": links()})
    arguments = "check", site.url, *FAST, "--max-pages"
    assert "Incomplete: the check stopped at --max-pages" in run(*arguments, 1, status=3).stdout
    assert json.loads(run(*arguments, 1, "--format", "json", status=3).stdout)["complete"] is False
    suite = ElementTree.fromstring(run(*arguments, 1, "--format", "junit", status=3).stdout)
    assert (suite.get("failures"), len(suite.findall("*/failure"))) == ("1", 1)
    assert run(*arguments, 3).stdout == ""


def test_a_check_that_cannot_read_a_page_does_not_pass(serve):
    site = serve({"/": links("/long"), "/long": links("/gone", head="x" * 5000)})
    done = run("check", site.url, *FAST, "--max-size", "1kB", status=3)
    assert f"the links of {site.url}/long could not all be read" in done.stdout


def test_a_check_that_sees_only_a_login_form_does_not_pass(serve):
    form = "<form method=post><input name=user><input type=password name=password></form>"
    site = serve({"/": redirect("/login?next=/"), "/login?next=/": reply(form)})
    assert "give --login or --cookies" in run("check", site.url, *FAST, status=3).stdout


def test_a_check_that_sees_only_an_empty_shell_does_not_pass(serve):
    shell = '<div id="root"></div><script src="/app.js"></script>'
    site = serve({"/": reply(shell), "/app.js": reply("start()", type="text/javascript")})
    assert "give --render auto" in run("check", site.url, *FAST, status=3).stdout


def test_a_check_that_nofollow_keeps_on_the_start_page_does_not_pass(serve):
    site = serve({"/": links("/a", head="<meta name=robots content=nofollow>"), "/a": links("/")})
    assert "give --ignore-nofollow" in run("check", site.url, *FAST, status=3).stdout
    run("check", site.url, *FAST, "--ignore-nofollow")
    site.routes["/"] = reply("<a rel=nofollow href=/a>x</a>")
    run("check", site.url, *FAST)


def test_a_target_that_many_pages_link_to_takes_a_few_lines():
    write({f"{number:03}.html": anchors("gone") for number in range(538)})
    assert run("check", "site", status=3).stdout.splitlines()[1:] == [
        *(f'  on site/00{number}.html: "to gone"' for number in range(5)),
        "  and 533 more, 538 in all; --format json lists them",
    ]
    assert len(fastcrawl.check("site").broken[0]["sources"]) == 538
