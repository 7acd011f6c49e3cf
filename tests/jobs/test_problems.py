"""What a job says that it lacks, and that each remedy mends it when it is pasted into a shell."""

import json
import shlex
from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._display.problems import problem_lines
from fastcrawl._model.reasons import ProblemKind
from support.command import fastcrawl_in_process, status_of
from support.server import certified, links, redirect, reply, tree
from support.shared import ROOT

HASTY = ("--rate", "inf", "--backoff", "0.01", "--retries", "0", "--fetchers", "1")
JOB = "-it's a job"
LOGIN_FORM = reply('<title>Sign in</title><form><input name="user"><input type="password"></form>')
SHELL = reply('<title>App</title><div id="root"></div><script src="/app.js"></script>')


def paste(text, *more, status=0):
    arguments = shlex.split(text[text.index("fastcrawl ") :])[1:]
    return fastcrawl_in_process(*arguments, *more, status=status)


def kinds(job="crawl"):
    return [problem["kind"] for problem in status_of(job)["problems"]]


@pytest.mark.parametrize(
    ("kind", "response", "options"),
    [
        ("failed", reply(status=500), []),
        ("cut_bodies", lambda hit: [reply("part", content_length=1000)], []),
        ("too_large", reply("x" * 5000), ["--max-size", "1kB"]),
        ("login", LOGIN_FORM, []),
        ("login", redirect("/login?next=here"), []),
        ("login", redirect("/gate"), []),
        ("refused", reply(status=403), []),
    ],
    ids=["500", "cut", "large", "a form", "to /login", "to a form", "403"],
)
def test_the_summary_leads_with_a_problem_and_its_remedy_mends_it(serve, kind, response, options):
    paths = ["/1", "/2", "/3"]
    server = serve({"/": links(*paths), "/gate": LOGIN_FORM} | dict.fromkeys(paths, response))
    summary = fastcrawl_in_process("run", server.url, f"--job={JOB}", *HASTY, *options, "--strict", status=3)
    status = status_of(f"./{JOB}")
    (problem,) = status["problems"]
    assert (status["complete"], problem["kind"], problem["count"]) == (False, kind, 3)
    assert problem["example"] in [server.url + path for path in paths]
    assert summary.stderr.index("Missing: 3 ") < summary.stderr.index("Ended incomplete: ")
    assert "Finished" not in summary.stderr
    assert problem["remedy"] in summary.stderr

    server.routes |= dict.fromkeys(paths, reply("x" * 5000))
    Path("cookies.txt").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tuser\t1\n")
    assert "Finished: " in paste(problem["remedy"], "--strict").stderr
    assert sum(record.size == 5000 for record in fastcrawl.Job(JOB).records()) == 3


@pytest.mark.parametrize(
    "options", [{}, {"max_pages": 2}, {"max_depth": 0}, {"max_pages_per_domain": 2}, {"exclude": "/1"}]
)
def test_what_the_user_chose_or_the_site_does_not_have_is_no_problem(serve, crawl, options):
    routes = {f"/{number}": links() for number in range(20)} | {
        "/robots.txt": reply("User-agent: *\nDisallow: /private", type="text/plain"),
        "/a.pdf": reply("%PDF-", type="application/pdf"),
        "/account": redirect("/login"),
        "/login": LOGIN_FORM,
        "/admin": reply(status=403),
        "/app": SHELL,
    }
    server = serve(routes | {"/": links(*routes, "/gone", "/private", "http://elsewhere.example/")})
    status = crawl(server.url, strict=True, **options).status()
    assert (status.complete, status.problems) == (True, [])


def test_short_pages_that_each_have_a_form_to_log_in_are_not_one_login_page(serve, crawl):
    pages = {f"/{n}": reply(f'<header><input type="password"></header><p>Product {n}') for n in range(5)}
    assert crawl(serve(pages | {"/": links(*pages)}).url).status().complete


def test_empty_shells_and_unmatched_selectors_are_problems(serve, crawl):
    with pytest.raises(fastcrawl.IncompleteError, match="shells: 1, unmatched_selectors: 1"):
        crawl(serve({"/": SHELL}).url, select={"name": "title", "price": ".price"}, strict=True)
    assert status_of()["problems"][1]["example"] == "price=.price"


def test_a_seed_that_leads_to_a_login_or_is_forbidden_is_a_problem(serve, crawl):
    robots = reply("User-agent: *\nDisallow: /private", type="text/plain")
    server = serve({"/robots.txt": robots, "/": redirect("/login"), "/login": LOGIN_FORM})
    crawl(server.url, f"{server.url}/private")
    assert kinds() == ["seed_skipped", "login"]


def test_extractor_errors_and_failed_sitemaps_are_problems_until_they_are_mended(serve, crawl):
    Path("e.py").write_text("def f(page):\n    assert not page.url.endswith('/a')\n    return 1")
    server = serve({"/": links("/a"), "/a": links()})
    problems = crawl(server.url, sitemap=f"{server.url}/map", extract="e.py:f").status().problems
    assert [each["kind"] for each in problems] == ["sitemaps", "extractor_errors"]
    Path("e.py").write_text("def f(page):\n    return 1")
    server.routes["/map"] = reply(f"{server.url}/a", type="text/plain")
    paste(problems[0]["remedy"], "--strict")


def test_a_parked_site_and_assets_on_a_site_that_is_down_are_fetched_later(serve, crawl):
    down = serve(
        {"/robots.txt": reply(status=500), "/": links(), "/a.png": reply("png", type="image/png")}, hosts=2
    )
    site = serve({"/": reply(f'<img src="{down.urls[1]}/a.png">')})
    problems = crawl(site.url, down.url, assets=True, allow_address=down.urls[1], retries=0).status().problems
    assert [(each["kind"], each["count"]) for each in problems] == [("parked", 1), ("site_down", 1)]
    del down.routes["/robots.txt"]
    paste(problems[1]["remedy"], "--strict")
    assert sorted(down.pages) == ["/", "/a.png"]


def test_a_killed_job_is_not_complete(serve, crawl):
    crawl(serve(tree(5)).url, max_pages=2)
    report = json.loads(Path("crawl/status.json").read_text())
    Path("crawl/status.json").write_text(json.dumps(report | {"stop_reason": None}))
    assert status_of()["problems"] == [
        {"kind": "unfinished", "count": 3, "example": None, "remedy": "fastcrawl run"}
    ]


def test_quiet_still_says_what_is_missing(serve):
    server = serve({"/": links("/a"), "/a": reply(status=500)})
    assert fastcrawl_in_process("run", server.url, *HASTY, "--quiet", status=3).stderr.splitlines() == [
        f"Missing: 1 page failed: {server.url}/a",
        "  To mend it: fastcrawl run --retry-failed",
    ]


@pytest.mark.parametrize("config", ["fastcrawl.toml", "other dir.toml"])
def test_a_suggested_command_is_not_overruled_by_the_file_of_options(serve, config):
    server = serve(tree(9))
    Path(config).write_text("job = 'elsewhere'\nurls = ['http://127.0.0.1:9/']\nexclude = ['/[1-8]$']")
    arguments = [server.url, "--job", "crawl", "--exclude=-none", "--max-pages", "2", "--config", config]
    summary = fastcrawl_in_process("run", *arguments, *HASTY).stderr
    paste(next(line for line in summary.splitlines() if line.startswith("To go on")), "--strict")
    assert status_of()["fetched"] == 9
    assert not Path("elsewhere").exists()


def test_a_python_extractor_gets_advice_that_works_in_python(serve, crawl):
    server = serve({"/": links("/a"), "/a": reply(status=500)})
    (problem,) = crawl(server.url, extract=lambda page: 1, retries=0).status().problems
    assert problem["remedy"] == "call fastcrawl.crawl with the same job and function, and retry_failed=True"


@pytest.mark.parametrize("kind", ProblemKind)
def test_each_kind_has_words_and_is_in_the_manual(kind):
    first, _ = problem_lines([{"kind": kind, "count": 2, "example": "x", "remedy": ""}])
    assert first.startswith("Missing: 2 ")
    assert f"`{kind}`" in (ROOT / "docs" / "completeness.md").read_text()


NOFOLLOW = "<meta name=robots content=nofollow>"


def test_stock_cgit_is_a_problem_until_its_links_may_be_followed(cgit):
    options = ("--assets", "--max-depth", "1", "--exclude", "^https?://(?!127)")
    summary = fastcrawl_in_process("run", cgit.url, *HASTY, *options, status=3).stderr
    status = status_of()
    (problem,) = status["problems"]
    assert (problem["kind"], problem["example"]) == ("seed_nofollow", f"{cgit.url}/")
    assert status["fetched"] - status["assets"] == 1 < status["assets"]
    assert f"assets: {status['assets']}, pages: 1" in summary
    assert "Finished: " in paste(problem["remedy"]).stderr
    assert ("GET", "/tools/") in cgit.requests


@pytest.mark.parametrize(
    ("seed", "options", "expected"),
    [
        (links("/a", head=NOFOLLOW), {}, ["seed_nofollow"]),
        (reply("<a href=/a>a</a>", x_robots_tag="none"), {}, ["seed_nofollow"]),
        (reply("<a href=/a rel=nofollow>a</a>"), {}, ["seed_nofollow"]),
        (redirect("/closed"), {}, ["seed_nofollow"]),
        (links("/a", head=NOFOLLOW), {"follow": False}, []),
        (links("/a", head=NOFOLLOW), {"max_depth": 0}, []),
        (links("/a", head=NOFOLLOW), {"exclude": "/a"}, []),
        (links("/", "mailto:a@b.example", "http://elsewhere.example/", head=NOFOLLOW), {}, []),
        (links("/a", head="<a href=/reply rel=nofollow>Reply</a>"), {}, []),
        (links("/a", head="<a href=/reply rel=nofollow>Reply</a>"), {"max_pages": 1}, []),
        (links("/closed", "/b"), {}, []),
    ],
)
def test_nofollow_is_a_problem_if_it_stops_a_seed(serve, crawl, seed, options, expected):
    crawl(serve({"/": seed, "/closed": links("/a", head=NOFOLLOW), "/a": links()}).url, **options)
    assert kinds() == expected


def test_assets_do_not_hide_that_the_pages_are_missing(serve):
    images = {f"/{number}.png": reply("png", type="image/png") for number in range(40)}
    home = reply(
        "<div id=root></div><script></script><a href=/a></a>"
        + "".join(f"<img src={path}>" for path in images)
    )
    server = serve(images | {"/": home, "/a": reply(status=500), "/0.png": reply(status=500)})
    fastcrawl_in_process("run", server.url, *HASTY, "--assets", status=3)
    assert kinds() == ["failed", "failed_assets", "shells"]


def test_a_page_that_only_redirects_by_script_is_complete_and_leads_on(serve, crawl):
    server = serve({"/": reply('<script>window.location = "/a.pdf"</script>'), "/a.pdf": links()})
    crawl(server.url, strict=True)
    assert server.pages == ["/", "/a.pdf"]


@pytest.mark.parametrize(
    ("extract", "expected"),
    [
        (lambda page: {"file": page.text.split("'")[1]}, []),
        (lambda page: {"url": page.url, "title": "App", "status": page.status}, ["shells"]),
        (lambda page: {"shop": "Harbour", "price": None}, ["shells"]),
    ],
)
def test_a_shell_that_gave_its_item_lacks_nothing(serve, crawl, extract, expected):
    page = reply("<title>App</title><script>var file = '/a.pdf'; window.location = file</script>")
    crawl(serve({"/": page}).url, extract=extract)
    assert kinds() == expected


def price_of(page):
    return {"url": page.url, "price": (node := page.html.css_first(".price")) and node.text()}


def shop(marked, gone=0):
    pages = {
        f"/{number}": reply(f'<h1>Tea {number}</h1><b class="{"price" if number < marked else "cost"}">5</b>')
        for number in range(8 - gone)
    }
    return {"/": links(*(f"/{number}" for number in range(8)))} | pages


@pytest.mark.parametrize(
    "options",
    [{"select": {"name": "h1", "price": ".price"}}, {"extract": price_of}],
    ids=["select", "extract"],
)
def test_a_field_that_most_pages_have_lost_is_a_problem_until_it_is_back(serve, crawl, options):
    server = serve(shop(8))
    crawl(server.url, strict=True, **options)

    def problems_with(routes):
        server.routes = routes
        problems = fastcrawl.recrawl("crawl", all=True, **options).status().problems
        return [(each["kind"], each["count"]) for each in problems]

    assert problems_with(shop(1)) == problems_with(shop(1)) == [("lost_fields", 7)]
    assert problems_with(shop(8)) == problems_with(shop(6)) == problems_with(shop(8, gone=7)) == []


def test_another_selector_mends_a_lost_field(serve, crawl):
    server = serve(shop(8))
    crawl(server.url, select={"price": ".price"})
    server.routes = shop(1)
    summary = fastcrawl_in_process("recrawl", "--all", "--strict", status=3).stderr
    assert (
        f"7 pages whose items have lost a field in a recrawl, such as price=.price on {server.url}/1"
        in summary
    )
    fastcrawl_in_process("recrawl", "--all", "--strict", "--select", "price=b")


def test_a_selector_that_came_after_the_pages_needs_a_recrawl(serve, crawl):
    server = serve(shop(8))
    crawl(server.url)
    (problem,) = crawl(server.url, select={"price": ".price"}).status().problems
    paste(problem["remedy"], "--strict")


def test_a_list_that_is_always_empty_has_matched_nothing(serve, crawl):
    crawl(serve(shop(8)).url, select=["name=h1", "tags[]=.tag"])
    assert kinds() == ["unmatched_selectors"]


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (redirect("/a"), "in a loop"),
        (redirect("/b"), "in a loop"),
        (redirect("ftp://a.example/"), "not an http(s) URL"),
        (reply("<div>" * 6000), "beyond a limit"),
    ],
    ids=["to itself", "in a circle", "to ftp", "too deep"],
)
def test_a_failure_that_would_recur_is_not_sent_to_be_retried(serve, crawl, response, words):
    server = serve({"/": links("/a"), "/a": response, "/b": redirect("/a"), "/c": reply(status=500)})
    lasting, passing = crawl(server.url, f"{server.url}/c", retries=0).status().problems[::-1]
    assert words in lasting["remedy"] and "--retry-failed" not in lasting["remedy"]
    assert f"{server.url}/ (a seed)" in paste(lasting["remedy"]).stdout
    assert passing["remedy"].endswith(" --retry-failed")


def sets_a_cookie_first(hit):
    return links() if "cookie" in hit.headers else redirect("/a", set_cookie="seen=1")


@pytest.mark.parametrize(
    ("response", "options"),
    [
        (sets_a_cookie_first, {"accept_cookies": False}),
        (lambda hit: [0.8, links()], {"timeout": 0.5}),
        (lambda hit: [reply("part", content_length=8), 0.8, b"rest"], {"stall_timeout": 0.5}),
    ],
    ids=["cookie", "slow head", "slow body"],
)
def test_a_remedy_changes_the_option_that_caused_the_failure(serve, crawl, response, options):
    server = serve({"/": links("/a"), "/a": response})
    (problem,) = crawl(server.url, retries=0, **options).status().problems
    paste(problem["remedy"], "--strict")


def test_the_remedy_for_a_certificate_accepts_it(serve, crawl):
    secure = serve({"/": links()}, tls=certified("127.0.0.1"))
    (problem,) = crawl(serve({"/": links()}).url, secure.url).status().problems
    paste(problem["remedy"], "--strict")
    assert secure.pages == ["/"]


def test_the_remedy_for_a_forbidden_sitemap_reads_it(serve, crawl):
    robots = reply("User-agent: *\nDisallow: /map", type="text/plain")
    server = serve({"/robots.txt": robots, "/": links(), "/a": links()})
    server.routes["/map"] = reply(f"{server.url}/a", type="text/plain")
    (problem,) = crawl(server.url, sitemap=f"{server.url}/map").status().problems
    paste(problem["remedy"], "--strict")
    assert "/a" in server.pages


def test_a_recrawl_that_a_page_limit_holds_back_is_not_called_finished(serve, crawl):
    crawl(serve(tree(9)).url, max_pages=3)
    summary = fastcrawl_in_process("recrawl", "--all").stderr
    assert "Stopped at --max-pages: 3 fetched" in summary
    go_on = next(line for line in summary.splitlines() if line.startswith("To go on"))
    assert "Finished: 9 fetched" in paste(go_on).stderr


def test_explain_and_the_summary_do_not_promise_more_than_is_true(serve):
    home = links("/closed", "/gate", head="<link rel=stylesheet href=/a.css>")
    server = serve({"/": home, "/closed": links(*"abcd", head=NOFOLLOW), "/gate": LOGIN_FORM})
    summary = fastcrawl_in_process("run", server.url, *HASTY, "--exclude", "/d$").stderr
    assert "warning: 4 links were skipped as nofollow" in summary
    for path, words in {
        "/a": "--ignore-nofollow follows it",
        "/d": "marked nofollow, and it matches --exclude",
        "/a.css": "looked for only with --assets",
        "/gate": "it has a password field",
    }.items():
        assert words in fastcrawl_in_process("explain", "crawl", server.url + path).stdout
