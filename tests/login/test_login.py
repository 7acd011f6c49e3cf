"""--login, --login-field and --logged-in."""

import json
import shlex
from pathlib import Path

import pytest

import fastcrawl
from support.archive import holders_of, unpacked
from support.command import fastcrawl_in_process, status_of
from support.members import FIELDS, MARKER, PASSWORD, Members
from support.politeness import excess
from support.server import by_path, certified, in_turn, links, redirect, reply


@pytest.fixture
def log_in(serve, crawl):
    def log_in(site, **options):
        log_in.server = server = serve(site)
        return crawl(
            server.url,
            **{"login": f"{server.url}/login", "login_field": FIELDS, "logged_in": "#logout"} | options,
        )

    return log_in


def assert_is_whole(job, pages):
    titles = [record.title for record in job.records()]
    assert sorted(titles) == sorted(f"Page {number}" for number in range(pages))
    assert b"Sign in" not in unpacked(job.path)
    assert job.status().complete


@pytest.mark.both_transports
@pytest.mark.parametrize(
    ("ending", "logged_in"),
    [
        *((ending, "#logout") for ending in ("redirect", "form", "teaser", "home", 401, 403)),
        *((ending, None) for ending in ("redirect", "form", 401)),
    ],
)
def test_a_site_whose_sessions_end_is_crawled_whole(log_in, ending, logged_in):
    site = Members(ending=ending)
    job = log_in(site, logged_in=logged_in, fetchers=2, per_domain=6)
    assert_is_whole(job, 250)
    assert (site.attempts, job.status().skipped) == (7, {"logout": 1, "login_page": 1})


def test_short_sessions_are_not_taken_for_failed_logins_while_the_queue_is_long(log_in):
    home = links(*(f"/{number}" for number in range(1, 60)), head="<title>Page 0</title>")
    site = Members(pages=60, lifetime=6, own={"/": home})
    assert_is_whole(log_in(site, logged_in=None, per_domain=1), 60)


def test_the_command_keeps_no_secret_and_resumes(serve, start, monkeypatch):
    site = Members(pages=100)
    server = serve(site)
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    fields = ["--login-field", "user=ada", "--login-field", "password=env:SITE_PASSWORD"]
    options = ["--login", f"{server.url}/login", "--logged-in", "#logout", "--rate", "inf", "--verbose"]
    errors = start(
        "run", server.url, *fields, *options, "--max-pages", 60, "--log-file", "crawl/log"
    ).finish()
    assert "Give --login-field again" in fastcrawl_in_process("run", status=2).stderr
    errors += start("run", *fields, "--max-pages", "none", "--log-file", "crawl/log").finish()
    job = fastcrawl.Job("crawl")
    assert_is_whole(job, 100)
    assert "logging in again" in Path("crawl/log").read_text()
    for secret in ("sesame", *site.requests_left):
        assert (holders_of(secret.encode(), job), secret in errors) == ([], False)


@pytest.mark.parametrize("logged_in", ["#logout", None])
@pytest.mark.parametrize(
    ("refusal", "words"), [(None, "answered with the form again"), (reply(status=401), "with status 401")]
)
def test_a_wrong_password_is_tried_once(log_in, crawl, logged_in, refusal, words):
    site = Members(pages=10, own={"refusal": refusal})
    with pytest.raises(fastcrawl.CrawlError, match=f"cannot log in at .*{words}") as caught:
        log_in(site, logged_in=logged_in, login_field=FIELDS | {"password": "hunter2"})
    assert (site.attempts, "hunter2" in str(caught.value)) == (1, False)
    assert_is_whole(crawl(login_field=FIELDS), 10)


@pytest.mark.parametrize(("logged_in", "attempts"), [("#logout", 1), (None, 3)])
def test_a_refusal_that_looks_like_success_does_not_lock_the_account(serve, crawl, logged_in, attempts):
    site = Members(own={"refusal": reply("No.")})
    server = serve(site)
    seeds = [f"{server.url}/{number}" for number in range(30)]
    with pytest.raises(fastcrawl.CrawlError, match="redirected to the login; check"):
        crawl(
            *seeds,
            login=f"{server.url}/login",
            login_field={"user": "x", "password": "y"},
            logged_in=logged_in,
        )
    assert site.attempts == attempts


def test_sessions_that_end_at_once_stop_the_crawl(serve, crawl):
    site = Members(lifetime=1)
    server = serve(site)
    seeds = [f"{server.url}/{number}" for number in range(30)]
    with pytest.raises(fastcrawl.CrawlError, match="after 3 logins in a row"):
        crawl(*seeds, login=f"{server.url}/login", login_field=FIELDS, logged_in="#logout")
    assert site.attempts == 3


def test_pages_that_fail_the_test_in_a_live_session_cost_no_login(log_in):
    own = {
        "/print": reply("<p>No menu"),
        "/admin": redirect("/login"),
        "/staff": reply("No", 403),
        "/old": redirect("/"),
    }
    site = Members(pages=20, lifetime=1000, own=own)
    job = log_in(site)
    records = by_path(job)
    assert [(records[path].status, records[path].error) for path in own] == [
        (200, "not_logged_in"),
        (302, "not_logged_in"),
        (403, None),
        (302, None),
    ]
    assert (site.attempts, b"No menu" in unpacked(), records["/staff"].body) == (1, False, "stored")
    assert [(each["kind"], each["count"]) for each in job.status().problems] == [("not_logged_in", 2)]


def test_a_page_that_ends_the_session_does_not_stop_the_crawl(log_in):
    job = log_in(Members(pages=60, lifetime=1000, own={"/leave": None}), per_domain=1)
    assert [path for path, record in by_path(job).items() if record.error] == ["/leave"]
    assert job.status().fetched == 60


def test_the_suggested_command_names_the_fields_without_their_values(serve, monkeypatch):
    server = serve(Members(pages=3, own={"/print": reply("<p>No menu")}))
    fields = [part for name, value in FIELDS.items() for part in ("--login-field", f"{name}={value}")]
    fastcrawl_in_process(
        "run",
        server.url,
        "--login",
        f"{server.url}/login",
        *fields,
        "--logged-in",
        "#logout",
        "--rate",
        "inf",
        status=3,
    )
    command = shlex.split(status_of()["problems"][0]["remedy"].partition("fastcrawl ")[2])
    assert "the variable LOGIN_USER, which is not set" in fastcrawl_in_process(*command, status=2).stderr
    monkeypatch.setenv("LOGIN_USER", "ada")
    monkeypatch.setenv("LOGIN_PASSWORD", PASSWORD)
    fastcrawl_in_process(*command, "--logged-in", "#logout, p")
    assert status_of()["complete"]


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (Members().form().replace(b"name=user", b"name=mail"), "no field user; it has mail, password"),
        (reply("<div id=app></div>"), "the page has no form"),
        (reply("<form><input name=user><input name=password></form>"), "would put the password in a URL"),
        (reply(status=404), "it gave status 404"),
        (reply(status=500), "/login: status 500"),
        (redirect("/login"), "redirects in a loop"),
    ],
)
def test_a_form_that_cannot_be_filled_in_is_not_sent(log_in, page, words):
    with pytest.raises(fastcrawl.CrawlError, match=words):
        log_in({"/login": page})
    assert {(hit.method, hit.target) for hit in log_in.server.hits} == {
        ("GET", "/robots.txt"),
        ("GET", "/login"),
    }


def test_the_password_goes_nowhere_that_a_browser_would_warn_of(serve, crawl):
    other = serve({}, hosts=2)
    form = "<form method=post action={}><input name=user><input type=password name=password></form>"
    routes = {
        "/plain": reply(form.format(other.url)),
        "/login": reply(form.format("/go")),
        "/go": redirect(other.urls[1].replace("http:", "https:"), 307),
    }
    server = serve(routes, tls=certified("127.0.0.1"))
    for path, words in (("/plain", "without TLS"), ("/login", "would send the password to 127.0.0.2")):
        with pytest.raises(fastcrawl.CrawlError, match=words):
            crawl(server.url, login=server.url + path, login_field=FIELDS, ca_bundle="ca.pem")
    assert not other.connections


def test_a_login_obeys_robots_txt_and_the_rate(log_in):
    with pytest.raises(fastcrawl.CrawlError, match=r"robots.txt forbids it \(Disallow: /login\)"):
        log_in(Members(own={"/robots.txt": reply("User-agent: *\nDisallow: /login")}))
    assert log_in.server.pages == []
    assert_is_whole(log_in(Members(pages=20, lifetime=6), job="paced", rate=30, burst=1), 20)
    assert excess(log_in.server.hits, rate=30, burst=1) <= 1


def test_a_login_may_pass_through_another_domain(serve, crawl):
    form = "<form method=post><input name=user><input type=password name=password></form>"

    def sign_in(hit):
        return redirect(f"{site.urls[0]}/back?ticket=1") if hit.method == "POST" else reply(form)

    def home(hit):
        return links(head=MARKER) if hit.headers.get("cookie") == "id=1" else redirect("/start")

    provider = serve(
        {
            "/": in_turn(reply(status=502), reply('<meta http-equiv=refresh content="0;url=/form">')),
            "/form": sign_in,
        },
        hosts=2,
    )
    site = serve(
        {"/": home, "/start": redirect(provider.urls[1]), "/back?ticket=1": redirect("/", set_cookie="id=1")}
    )
    job = crawl(
        site.url,
        login=f"{site.url}/start",
        login_field=FIELDS,
        logged_in="#logout",
        allow_address=provider.urls[1],
    )
    assert [record.status for record in job.records()] == [200]
    assert provider.targets == ["/robots.txt", "/", "/", "/form", "/form"]


def test_other_domains_are_not_tested(serve, crawl):
    server, public = serve(Members(pages=5)), serve({"/": reply("<title>Public</title>")}, hosts=2)
    job = crawl(
        server.url, public.urls[1], login=f"{server.url}/login", login_field=FIELDS, logged_in="#logout"
    )
    assert (job.status().fetched, job.status().complete) == (6, True)


def test_a_request_with_retry_false_is_not_sent_again_after_a_login(serve, crawl):
    server = serve(Members(pages=1, own={"/leave": None}))
    seeds = fastcrawl.Request(f"{server.url}/leave", json=1, retry=False, priority=1), server.url
    job = crawl(*seeds, login=f"{server.url}/login", login_field=FIELDS, logged_in="#logout", exclude="leave")
    assert (server.pages.count("/leave"), by_path(job)["/leave"].error) == (1, "not_logged_in")
    assert by_path(job)["/"].title == "Page 0"


def test_with_cookies_alone_the_crawl_stops_when_they_expire(serve, crawl):
    site = Members(pages=50)
    server = serve(site)

    def with_session(token):
        site.requests_left[token] = 40
        Path("cookies.json").write_text(
            json.dumps([{"name": "session", "value": token, "domain": "127.0.0.1"}])
        )
        return crawl(server.url, cookies="cookies.json", logged_in="#logout")

    with pytest.raises(fastcrawl.CrawlError, match=r"the session is not live: .* redirected to the login"):
        with_session("first")
    assert_is_whole(with_session("second"), 50)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"login": "http://a.test/"}, "needs --login-field"),
        ({"login_field": "a=hunter2"}, "needs --login URL"),
        ({"login": "http://a.test/", "login_field": "hunter2"}, "must be NAME=VALUE"),
        ({"login": "http://a.test/", "login_field": {"a": None}}, "must give each field a text"),
        ({"login": "http://a:hunter2@a.test/", "login_field": "a=b"}, "must have no password"),
    ],
)
def test_options_that_cannot_work_are_refused(crawl, options, words):
    with pytest.raises(fastcrawl.UsageError, match=words) as caught:
        crawl("http://127.0.0.1:1/", **options)
    assert "hunter2" not in str(caught.value) and not Path("crawl").exists()


def test_without_logged_in_a_page_that_has_lost_its_link_to_log_out_is_noticed(log_in):
    site = Members(pages=60, lifetime=25, ending="teaser")
    assert_is_whole(log_in(site, logged_in=None), 60)
    assert site.attempts >= 3


def test_a_page_that_never_has_a_link_to_log_out_is_kept_with_its_items(log_in):
    site = Members(
        pages=12, lifetime=1000, own={"/print": reply("<title>Plain</title><h1>For printing</h1>")}
    )
    job = log_in(site, logged_in=None, select={"heading": "h1"})
    assert by_path(job)["/print"].data == {"heading": "For printing"}
    assert (site.attempts, log_in.server.pages.count("/print")) == (1, 2)
    assert job.status().complete
