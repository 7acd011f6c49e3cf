"""What a resumed run or a recrawl does about the settings and the pages that have changed."""

import shlex
import time
from pathlib import Path

import pytest

import fastcrawl
from support.command import fastcrawl_in_process
from support.server import by_path, links, redirect, reply

LOGIN_FORM = reply('<title>Sign in</title><h1>Sign in</h1><input type="password">')


def validated(body, **options):
    """Answers 304 to any conditional request."""
    whole = reply(body, etag='"1"', **options)
    return lambda hit: reply(status=304) if "if-none-match" in hit.headers else whole


def bodies(job):
    return {path: record.body for path, record in by_path(job).items()}


@pytest.mark.both_transports
def test_widening_fetches_the_bodies_that_were_left_out(serve, crawl, capsys):
    routes = {
        "/a.pdf": validated("%PDF-", type="application/pdf"),
        "/b.zip": validated("PK", type="application/zip"),
        "/large": lambda hit: [reply("x" * 5000, content_length=None)],
        "/moved": redirect("/"),
    }
    server = serve(routes | {"/": links(*routes)})
    first = {"/": "stored", "/a.pdf": "content_type", "/b.zip": "content_type", "/large": "partial"}
    assert bodies(crawl(server.url, max_size=1000, max_pages=5)) == first | {"/moved": "none"}
    assert "application/pdf: 1" in capsys.readouterr().err
    server.hits.clear()
    job = crawl(content_type="text/*,application/pdf", max_size="1MB", strict=True)
    assert bodies(job) == first | {"/a.pdf": "stored", "/large": "stored", "/moved": "none"}
    assert sorted(server.pages) == ["/a.pdf", "/large"]
    assert not any(record.changed_at for record in job.records())


def test_a_body_that_could_not_be_had_is_a_problem_and_keeps_its_record(serve, crawl):
    server = serve({"/": links("/a.pdf"), "/a.pdf": (pdf := reply("%PDF-", type="application/pdf"))})
    crawl(server.url, retries=0)
    server.routes["/a.pdf"] = reply(status=500)
    status = crawl(content_type="*/*").status()
    assert ([each["kind"] for each in status.problems], status.statuses) == (["missing_bodies"], {200: 2})
    server.routes["/a.pdf"] = pdf
    assert bodies(crawl(strict=True))["/a.pdf"] == "stored"


@pytest.mark.parametrize("keeps_bodies", [True, False])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [({}, {"assets": True}, {"/s.css", "/i.png", "/f.woff"}), ({"follow": False}, {"follow": True}, {"/a"})],
)
def test_assets_and_links_are_found_in_pages_that_the_job_has(
    serve, crawl, before, after, expected, keeps_bodies
):
    server = serve(
        {
            "/": validated('<link rel="stylesheet" href="/s.css"><a href="/a"></a>'),
            "/a": validated('<img src="/i.png">'),
            "/s.css": reply("@font-face { src: url(f.woff) }", type="text/css"),
        }
    )
    earlier = set(by_path(crawl(server.url, bodies=keeps_bodies, **before)))
    server.hits.clear()
    assert set(by_path(crawl(**after))) == earlier | expected
    assert set(server.pages) == (expected if keeps_bodies else earlier | expected)


@pytest.mark.parametrize(("keeps_bodies", "conditional"), [(True, ["/"]), (False, [])])
def test_no_conditional_request_goes_out_for_a_body_that_the_job_lacks(
    serve, crawl, keeps_bodies, conditional
):
    server = serve(
        {"/": validated('<a href="/a.pdf">'), "/a.pdf": validated("%PDF-", type="application/pdf")}
    )
    assert bodies(crawl(server.url, bodies=keeps_bodies))["/"] == ("stored" if keeps_bodies else "no_bodies")
    job = fastcrawl.recrawl(all=True)
    assert [hit.target for hit in server.hits if "if-none-match" in hit.headers] == conditional
    assert not any(record.changed_at for record in job.records())


def test_a_run_says_which_saved_settings_it_replaces(serve, crawl, capsys):
    crawl(serve({"/": links()}).url, exclude=["/a", "-b"], max_depth=3, include="/")
    capsys.readouterr()
    crawl(exclude=["/a", "/c"], max_depth=4, include=["/", "/d"])
    assert [line for line in capsys.readouterr().err.splitlines() if "replaces" in line] == [
        "warning: --exclude replaces the job's --exclude=-b; give that too to keep it.",
        "This run replaces the saved --exclude=-b --max-depth 3",
    ]


@pytest.mark.parametrize("change", [{"select": "name=h2"}, {"extract": "e.py:new"}, {"extract": "e.py:old"}])
def test_another_extraction_is_announced_and_both_remedies_give_its_items(serve, crawl, capsys, change):
    Path("e.py").write_text("old = lambda page: {'name': 'old'}")
    first = {"select": "name=h1"} if "select" in change else {"extract": "e.py:old"}
    crawl(serve({"/": validated("<h1>old</h1><h2>new</h2>")}).url, **first)
    crawl(**first)
    assert "keep their old items" not in capsys.readouterr().err
    Path("e.py").write_text("old = new = lambda page: {'name': 'new'}")
    job = crawl(**change)
    lines = capsys.readouterr().err.splitlines()
    recrawl, export = (
        shlex.split(line.partition(": fastcrawl")[2]) for line in lines if line.startswith("  To")
    )
    assert '"name": "new"' in fastcrawl_in_process(*export).stdout
    fastcrawl_in_process(*recrawl)
    (record,) = job.records()
    assert (record.data, record.changed_at) == ({"name": "new"}, None)


def test_a_recrawl_reports_a_change_in_the_selected_data_alone(serve, crawl, exported):
    page = "<main><h1>Tea</h1><p>Green.</p></main><footer><b>{}</b></footer>".format
    server = serve({"/": reply(page(4))})
    crawl(server.url, select="price=b")
    server.routes["/"] = reply(page(5))
    fastcrawl.recrawl(all=True)
    assert [(row["change"], row["data"]) for row in exported("--changes")] == [("changed", {"price": "5"})]


@pytest.mark.parametrize(
    "wall",
    [LOGIN_FORM, redirect("https://sso.example/start"), redirect("/gate"), redirect("/way-to-gate")],
    ids=["in place", "by its address", "by its form", "after two redirects"],
)
def test_a_recrawl_that_meets_a_login_keeps_the_good_records(serve, crawl, exported, wall):
    pages = {f"/{number}": reply(f"<h1>Item {number}</h1>") for number in range(6)}
    server = serve(pages | {"/": links(*pages), "/gate": LOGIN_FORM, "/way-to-gate": redirect("/gate")})
    before = {path: record.data for path, record in by_path(crawl(server.url, select="name=h1")).items()}
    server.routes |= dict.fromkeys(pages, wall)
    for _ in range(2):
        job = fastcrawl.recrawl(all=True)
        assert before.items() <= {path: record.data for path, record in by_path(job).items()}.items()
        assert (
            sum(record.data is not None for record in job.records(select="name=h1", extract_on=r"/\d$")) == 6
        )
        assert {each["kind"]: each["count"] for each in job.status().problems}["login_visits"] == 6
        assert {row["change"] for row in exported("--changes")} <= {"new"}
    server.routes |= pages
    assert "login_visits" not in str(fastcrawl.recrawl(all=True).status().problems)


def test_a_page_that_has_moved_is_still_a_change(serve, crawl, exported):
    server = serve({"/": links("/a"), "/a": reply("Text"), "/b": reply("Text")})
    crawl(server.url)
    server.routes["/a"] = redirect("/b")
    assert by_path(fastcrawl.recrawl(all=True, strict=True))["/a"].status == 302
    assert sorted(row["change"] for row in exported("--changes")) == ["changed", "new"]


@pytest.mark.parametrize("late", ["/", "/map"])
def test_depths_do_not_depend_on_whether_the_sitemap_or_the_links_come_first(serve, crawl, late):
    def route(hit):
        time.sleep(0.7 if hit.target == late else 0)
        chain = {"/": links("/a"), "/a": links("/b"), "/b": links("/c"), "/c": links()}
        return (chain | {"/map": reply(f"{server.url}/b", type="text/plain")}).get(
            hit.target, reply(status=404)
        )

    server = serve(route)
    job = crawl(server.url, sitemap=f"{server.url}/map", per_domain=4)
    assert {path: record.depth for path, record in by_path(job).items()} == {
        "/": 0,
        "/a": 1,
        "/b": 0,
        "/c": 1,
    }
