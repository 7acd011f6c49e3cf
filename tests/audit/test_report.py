"""The report in a real browser. The tests share one crawl, one report and one browser."""

import csv
import html
import io
import re
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect, sync_playwright
from selectolax.lexbor import LexborHTMLParser

import fastcrawl
from fastcrawl._audit.checks.run import CHECKS
from fastcrawl._export.tables import Table, write_csv
from support.browser import required_browser
from support.command import fastcrawl_in_process as run
from support.content import prose
from support.engine import in_this_process
from support.report import packed_columns
from support.server import Server, links, redirect, reply

MARKUP = "</script><!--<script><img src=x onerror=alert(1)>{{7*7}}"
FORMULA = '=HYPERLINK("javascript:alert(1)")'
ITEMS = [f"/shop/items/{number}" for number in range(105)]
VIEWS = ("overview", "findings", "pages", "structure", "crawl")


def page(title, *hrefs):
    anchors = "".join(f'<a href="{href}">{html.escape(MARKUP)}</a>' for href in hrefs)
    return reply(f"<meta charset=utf-8><title>{html.escape(title)}</title><p>{prose(title)}</p>{anchors}")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    server = Server({path: page(f"Item {path}", "/") for path in ITEMS})
    server.routes |= {
        "/": page("Home", "/shop/", "/old", "/evil?a=%3C/script%3E&b='", "/formula", "/gone"),
        "/shop/": page("Shop", *ITEMS),
        "/old": redirect("/docs/a", 301),
        "/docs/a": page("A", "/docs/b", "javascript:alert(1)"),
        "/docs/b": page("B\u202egpj.exe\x1b", "/docs/a"),
        "/evil?a=%3C/script%3E&b=%27": page(MARKUP),
        "/formula": page(FORMULA),
        "/orphan": page(MARKUP, "/"),
        "/map": reply(f"<urlset><url><loc>{server.url}/orphan</loc></url></urlset>", type="text/xml"),
    }
    with in_this_process(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "*")
        patch.setattr("fastcrawl._audit.report.blocks.ROWS_IN_BLOCK", 50)
        folder = tmp_path_factory.mktemp("report") / "crawl"
        job = fastcrawl.crawl(server.url, job=folder, sitemap=f"{server.url}/map", rate="inf")
        server.close()
        return SimpleNamespace(url=server.url, job=job, report=job.report())


@pytest.fixture(scope="module")
def browser():
    program = required_browser()
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as browser:
        yield browser


@pytest.fixture(scope="module")
def shared_tab(browser):
    """A tab, and a list of all that must not happen in it: errors, dialogs and requests for other files."""
    tab, faults = browser.new_page(), []
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
    tab.on("request", lambda request: request.is_navigation_request() or faults.append(request.url))
    return tab, faults


@pytest.fixture
def show(shared_tab, site):
    tab, faults = shared_tab

    def show(view, report=site.report):
        tab.goto("about:blank")
        tab.goto(f"{report.resolve().as_uri()}#{view}")
        tab.wait_for_selector("body[aria-busy=false]")
        return tab

    faults.clear()
    yield show
    assert faults == []


def go(tab, view):
    """Changes the view with no new load, and returns once it is shown."""
    tab.evaluate("view => { history.pushState(null, '', '#' + view); return showView(); }", view.lstrip("#"))


def first_cells(tab):
    return tab.locator(".data tbody td:first-child")


def addresses(tab, selector):
    return tab.eval_on_selector_all(selector, "links => links.map((link) => link.hash)")


def card(tab, title):
    return tab.locator(f".current .card:has(h2:text-is('{title}'))")


def saved_rows(tab):
    with tab.expect_download() as download:
        tab.click("text=Save as CSV")
    return list(csv.DictReader(io.StringIO(Path(download.value.path()).read_text("utf-8-sig"))))


def test_the_overview_ranks_what_to_mend_without_scripts(browser, site):
    with browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(site.report.as_uri())
        severities = tab.locator(".ranking .badge").all_inner_texts()
        text = tab.inner_text("main")
    assert severities == sorted(severities, key=["error", "warning", "notice"].index)
    found = set(packed_columns(site.report)["findings.check"])
    assert "orphan" in found
    assert all(check.advice in text for check in CHECKS if check.name in found)
    assert all(words in text for words in ("/gone", "Records over time", "404", "Slowest domains", " ms"))


def test_the_overview_leads_to_the_findings_that_audit_gives(show, site):
    tab = show("overview")
    tab.click(".ranking h3 a[href$='=orphan']")
    expect(tab.locator(".data .column-url")).to_have_text(["/orphan"])
    tab.get_by_label("Check", exact=True).select_option("")
    expect(first_cells(tab)).to_have_count(100)
    audit = run("audit", site.job.path, "--format", "csv", status=3).stdout.removeprefix("\ufeff")
    names = ("severity", "check", "url", "detail")
    assert saved_rows(tab) == [
        {name: row[name] for name in names} for row in csv.DictReader(io.StringIO(audit))
    ]


def test_the_pages_sort_filter_and_turn_by_keyboard(show):
    tab = show("pages")
    status = tab.get_by_role("status")
    expect(status).to_have_text("1–100 of 114 URLs")
    tab.get_by_role("button", name="Next").press("Enter")
    expect(first_cells(tab)).to_have_count(14)

    tab.get_by_role("button", name="Inlinks").press("Enter")
    expect(tab.locator("[aria-sort=descending] button:focus")).to_have_text("Inlinks")
    expect(first_cells(tab).first).to_have_text("/")
    tab.keyboard.press("Enter")
    expect(tab.locator("[aria-sort=ascending]")).to_have_text("Inlinks")
    expect(first_cells(tab).first).to_have_text("/orphan")

    tab.get_by_label("Search").fill("ITEM /10")
    expect(status).to_have_text("6 URLs")
    tab.get_by_label("Status", exact=True).select_option("4xx")
    expect(first_cells(tab)).to_have_text(["Nothing matches."])
    tab.get_by_label("Search").fill("")
    expect(first_cells(tab)).to_have_text(["/gone"])


def test_a_page_has_its_path_and_inlinks_and_back_returns_to_the_filtered_table(show):
    tab = show("pages")
    tab.get_by_label("Search").fill("docs")
    expect(first_cells(tab)).to_have_count(2)
    tab.click(".data a:text-is('/docs/a')")
    expect(tab.locator("h1:focus")).to_have_text("A")
    expect(card(tab, "Inlinks").locator("a")).to_have_text(["/docs/b", "/old", "/"])
    card(tab, "Inlinks").locator("a").first.click()
    expect(tab.locator(".path a")).to_have_text(["/", "/docs/a", "/docs/b"])
    tab.go_back()
    expect(tab.locator("h1:focus")).to_have_text("A")
    tab.go_back()
    expect(tab.get_by_label("Search")).to_have_value("docs")
    expect(first_cells(tab)).to_have_count(2)


def test_a_page_says_what_it_leaves_out(show, site):
    inlinks = card(show(f"page?url={site.url}/"), "Inlinks")
    expect(inlinks).to_contain_text("These are the first 100 of 106.")
    expect(inlinks.locator("li")).to_have_count(100)
    tab = show(f"page?url={site.url}/orphan")
    expect(card(tab, "Path from the seed")).to_contain_text("No links lead here")
    expect(card(tab, "Findings")).to_contain_text(
        next(check.advice for check in CHECKS if check.name == "orphan")
    )


def test_each_number_of_the_structure_leads_to_so_many_pages(show):
    tab = show("structure")
    expect(tab.locator(".treemap b")).to_have_text(["shop/", "items/", "Other pages", "docs/", "Other pages"])
    expect(tab.locator(".heat-map tbody th")).to_have_text(["shop/", "docs/", "Other pages", "All"])
    numbers = tab.eval_on_selector_all(".heat-map td a", "links => links.map((a) => [a.hash, a.textContent])")
    assert len(numbers) > 10
    for address, count in numbers:
        go(tab, address)
        expect(tab.get_by_role("status")).to_have_text(re.compile(rf"(^| ){count} URLs?$"))


def test_the_text_of_pages_stays_text(show, site):
    tab = show("pages?sort=url")
    titles = tab.locator(".column-title").all_inner_texts()
    assert {MARKUP, FORMULA, "B\ufffdgpj.exe\ufffd"} <= set(titles)
    assert {MARKUP, f"'{FORMULA}"} <= {row["title"] for row in saved_rows(tab)}
    tab.click(".data a:has-text('/evil')")
    expect(tab.locator("h1:focus")).to_have_text(MARKUP)
    assert tab.locator("img").count() == 0
    tab = show("page?url=javascript:alert(1)")
    assert tab.locator("a:not([href^='#'])").count() == 0
    assert "\u202e" not in site.report.read_text()
    assert "unsafe" not in tab.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")


def test_csv_cells_are_those_of_an_export(show):
    formulas = ["=1", " +a", "-5", "-5.5%", "-5-5", "@a", "＝1", "\tx"]
    values = [*formulas, "a\x00b", 'a"b\n', "", None, -3, 0.5, "x" * 40_000]
    file = io.BytesIO()
    write_csv(Table([{"a": value} for value in values], {}, None), file, lambda _: None)
    lines = show("overview").evaluate("values => values.map((value) => csvLine([value]))", ["a", *values])
    assert "".join(lines) == file.getvalue().decode("utf-8-sig")


def test_every_view_fits_a_narrow_screen_and_can_be_dark(browser, site):
    with browser.new_context(viewport={"width": 360, "height": 700}, color_scheme="dark") as context:
        tab = context.new_page()
        tab.goto(site.report.as_uri())
        for view in (*VIEWS, f"page?url={site.url}/orphan"):
            go(tab, view)
            assert tab.evaluate("document.documentElement.scrollWidth") <= 360, view
        colour = tab.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", colour))) < 50


def shows_every_view(tab):
    headings = []
    for view in VIEWS:
        go(tab, view)
        headings.append(tab.inner_text(".current h1").lower())
    return tuple(headings) == VIEWS


def test_a_job_without_bodies_has_its_pages_and_says_what_is_unchecked(show, serve, crawl):
    server = serve({"/": links("/gone", head="<title>Home</title>")})
    tab = show("overview", crawl(server.url, bodies=False).report("other.html"))
    expect(card(tab, "Not checked")).to_contain_text("--no-bodies")
    assert shows_every_view(tab)
    assert packed_columns("other.html")["pages.status"] == [200, 404]
    go(tab, f"page?url={server.url}/gone")
    expect(card(tab, "Inlinks")).to_contain_text("does not have the links of all pages")


def test_a_job_without_records_has_every_view(show, serve, crawl):
    with pytest.raises(fastcrawl.CrawlError):
        crawl(serve({"/robots.txt": reply("User-agent: *\nDisallow: /", type="text/plain")}).url)
    assert shows_every_view(show("overview", fastcrawl.Job("crawl").report()))


def test_requests_that_share_a_url_have_a_view_each(show, serve, crawl):
    server = serve(lambda hit: page(hit.body.decode() or "Form"))
    posts = [fastcrawl.Request(f"{server.url}/", method="POST", body=body) for body in ("One", "Two")]
    tab = show("pages?sort=title", crawl(server.url, *posts).report())
    for address, title in zip(addresses(tab, ".column-url a"), ("Form", "One", "Two"), strict=True):
        go(tab, address)
        assert tab.inner_text(".current h1") == title


def test_the_command_writes_the_same_report_to_standard_output(site):
    reports = run("report", site.job.path, "-o", "-").stdout, site.report.read_text()
    printed, written = (LexborHTMLParser(each).css_first("#view-overview").text() for each in reports)
    assert printed == written
