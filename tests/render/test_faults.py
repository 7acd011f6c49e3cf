"""Pages that misbehave in a browser, and browsers and crawls that die."""

import contextlib
import sys

import psutil
import pytest

import fastcrawl
from fastcrawl._render import renderer
from support.applications import application, scripted
from support.archive import assert_is_sound, stored
from support.command import kill_each, wait_until
from support.server import by_path, reply


def browsers_under(process):
    found = []
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if child.name().startswith(("chrom", "headless")):
                found.append(child)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_fault_costs_its_page_an_error_and_keeps_its_unrendered_record(serve, render):
    faults = {
        "render_timeout": "while (true);",
        "render_memory": "const all = []; while (true) all.push(new Uint8Array(3e7).fill(1));",
        "render_dialog": "while (true) alert('Hello');",
        "render_download": "show('<a id=file download href=data:,x></a>'); file.click()",
        "render_too_large": "show('x'.repeat(2e5))",
    }
    pages = {f"/{name}": scripted(source, f"<a href=/after-{name}></a>") for name, source in faults.items()}
    server = serve(lambda hit: pages.get(hit.target) or scripted("document.title = 'Good'; show('text')"))
    job = render(*(server.url + path for path in pages), render_timeout=5, max_size="100kB")
    found = {path: (each.error, each.title, each.rendered, each.body) for path, each in by_path(job).items()}
    assert found == {
        **{f"/{name}": (name, "Shell", False, "stored") for name in faults},
        **{f"/after-{name}": (None, "Good", True, "stored") for name in faults},
    }
    assert sum(each["count"] for each in job.status().problems if each["kind"] == "failed") == 5


def test_a_missing_playwright_is_named_by_its_own_name(monkeypatch):
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(fastcrawl.UsageError, match=r"needs Playwright: pip install playwright$"):
        fastcrawl.fetch("http://127.0.0.1:9/", render="always")


def test_a_browser_that_dies_is_replaced(serve, render):
    def kill(hit):
        kill_each(browsers_under(psutil.Process()))
        return reply()

    routes = {
        "/": scripted("fetch('/kill')", "<a href=/next></a>"),
        "/kill": kill,
        "/next": scripted("show('text')"),
    }
    records = by_path(render(serve(routes).url))
    assert (records["/"].error, records["/next"].rendered) == ("render_crashed", True)


def test_browsers_start_when_they_are_needed_and_are_recycled(serve, crawl, monkeypatch):
    monkeypatch.setattr(renderer, "PAGES_PER_BROWSER", 3)
    earlier, seen = set(browsers_under(psutil.Process())), []

    def route(hit):
        browsers = browsers_under(psutil.Process())
        seen.append({each for each in browsers if each.parent() not in browsers} - earlier)
        return (
            scripted(f"fetch('/data{hit.target}').then(() => show('text'))")
            if len(hit.target) == 2
            else reply("text")
        )

    server = serve(route)
    crawl(server.url, render="auto", job="static")
    assert seen == [set(), set()]
    job = crawl(*(f"{server.url}/{number}" for number in range(7)), render="auto")
    assert (sum(record.rendered for record in job.records()), len(set().union(*seen))) == (7, 3)
    wait_until(lambda: all(map(is_gone, set().union(*seen))), seconds=20)


def test_kills_lose_no_page_and_leave_no_browser(serve, start):
    server = serve(application("react", 24))
    command = ["run", server.url, "--render", "always", "--rate", "inf", "--fetchers", "1"]
    for engine, victim in [("embedded", "the command"), ("ray", "the command"), ("ray", "ray::Fetcher")]:
        run = start(*command, "--engine", engine)
        goal = len(server.hits) + 15
        wait_until(lambda goal=goal: len(server.hits) >= goal)
        browsers = browsers_under(psutil.Process(run.process.pid))
        assert browsers
        (run.process if victim == "the command" else run.named(victim)[0]).kill()
        wait_until(lambda browsers=browsers: all(map(is_gone, browsers)), seconds=20)
    run.finish()
    assert sorted(record.title for record in fastcrawl.Job("crawl").records()) == sorted(
        f"Chapter {n}" for n in range(24)
    )
    assert_is_sound()
    urls = [each.url for each in stored() if each.kind in ("response", "revisit", "resource")]
    assert len(urls) == len(set(urls)) == 3 * 24 + 3
