"""`run --purpose` requests nothing that a site's files refuse, and keeps no page that refuses by itself."""

import contextlib
import gzip
import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

import fastcrawl
from support.command import export, fastcrawl_in_process, status_of
from support.server import by_path, in_turn, links, redirect, reply

TDMREP = "/.well-known/tdmrep.json"
HASTY = ("--rate", "inf", "--backoff", "0.01", "--retries", "1")
NOAI = '<meta name="robots" content="noai">'


def robots(*lines):
    return reply("\n".join(["User-agent: *", *lines]), type="text/plain")


def reserving(*locations):
    rules = [{"location": location, "tdm-reservation": 1} for location in locations]
    return reply(json.dumps(rules), type="application/json")


def opted_out(job="crawl"):
    """The line that decided, by the path of each URL that was skipped as opted_out."""
    with contextlib.closing(sqlite3.connect(Path(job, "pages.sqlite"))) as db:
        rows = db.execute("SELECT url, detail FROM skipped_urls WHERE reason = 'opted_out'").fetchall()
    return {"/" + url.split("/", 3)[3]: detail for url, detail in rows}


def archived_bytes():
    return b"".join(gzip.decompress(path.read_bytes()) for path in Path("crawl").rglob("*.warc.gz"))


def mixed_site():
    paths = ["/open", "/reserved/a", "/private/a", "/header", "/meta", "/closed", "/moved", "/slash"]
    return {
        "/robots.txt": robots("Content-Usage: /private/ train-ai=n"),
        TDMREP: reserving("/reserved/", "/slash/"),
        "/": links(*paths, head='<img src="/reserved/picture.png">'),
        "/open": reply("<title>Open</title>"),
        "/header": reply("<title>Unwilling</title>", tdm_reservation=1),
        "/meta": links("/behind", head=f'<title>Unwilling</title>{NOAI}<img src="/own.png">'),
        "/closed": links("/unfollowed", head='<meta name="robots" content="noai, nofollow">Unwilling'),
        "/behind": reply("<title>Behind</title>"),
        "/moved": redirect("/reserved/target"),
        "/slash": redirect("/slash/"),
    }


@pytest.mark.both_transports
def test_what_is_refused_is_not_requested_or_not_kept(serve, crawl):
    server = serve(mixed_site())
    job = crawl(server.url, purpose="ai-train", assets=True, select={"title": "title"})

    assert server.targets[:3] == ["/robots.txt", TDMREP, "/"]
    requested = {"/open", "/header", "/meta", "/closed", "/behind", "/moved", "/slash"}
    assert sorted(server.targets[3:]) == sorted(requested)
    assert set(by_path(job)) == {"/", "/open", "/behind", "/moved"}
    lines = opted_out()
    by_file = {"/reserved/a", "/reserved/target", "/reserved/picture.png", "/slash"}
    assert set(lines) == by_file | {"/private/a", "/header", "/meta", "/closed"}
    assert all("tdmrep.json" in lines[path] for path in by_file)
    assert "Content-Usage: /private/ train-ai=n" in lines["/private/a"]
    assert "tdm-reservation: 1" in lines["/header"]
    assert lines["/meta"] in fastcrawl_in_process("explain", "crawl", f"{server.url}/meta").stdout
    assert b"Behind" in archived_bytes()
    assert b'tdm-reservation": 1' in archived_bytes()
    assert b"Unwilling" not in archived_bytes()
    assert not any(b"Unwilling" in path.read_bytes() for path in Path("crawl").glob("pages.sqlite*"))
    assert job.status().problems == []


def test_a_crawl_without_it_requests_no_further_file_and_imports_nothing_of_it(serve, crawl):
    server = serve(mixed_site())
    assert {"/header", "/meta", "/reserved/a"} <= set(by_path(crawl(server.url)))
    assert TDMREP not in server.targets
    code = "import sys, fastcrawl._engine.wiring; print([name for name in sys.modules if '_purpose' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_resume_keeps_the_file_and_judges_the_skips_again_for_another_purpose(serve, crawl):
    server = serve(mixed_site())
    crawl(server.url, purpose="ai-train", max_pages=1)
    crawl(max_pages="none")
    assert server.targets.count(TDMREP) == 1
    assert {"/reserved/a", "/private/a", "/header"} <= set(opted_out())

    crawl(purpose="ai-input")
    assert "/private/a" in server.targets
    assert "/reserved/a" in opted_out()

    job = crawl(purpose="none")
    assert opted_out() == {}
    assert {"/reserved/a", "/header", "/meta", "/slash"} <= set(by_path(job))


def test_no_file_is_no_refusal(serve, crawl):
    answers = [
        reply(status=404),
        reply("<html>Home</html>"),
        reply('[{"location": "/", "tdm-reservation": 1', type="application/json"),
        redirect(TDMREP),
    ]
    servers = [serve({TDMREP: answer, "/": reply("Text")}) for answer in answers]
    job = crawl(*(server.url for server in servers), purpose="ai-train")
    assert job.status().fetched == len(answers)
    assert [server.targets.count(TDMREP) for server in servers] == [1, 1, 1, 6]
    assert b"Home" not in archived_bytes()


def test_a_failure_is_no_consent(serve, crawl):
    # The second server never answers.
    too_large = reserving(*(f"/{number}" for number in range(20_000)))
    failing = [serve({TDMREP: each, "/": reply("Text")}) for each in (reply(status=500), [5.0], too_large)]
    recovering = serve({TDMREP: in_turn(reply(status=500), reserving("/a")), "/": links("/a")})
    urls = [server.url for server in (*failing, recovering)]
    job = crawl(*urls, purpose="ai-train", retries=1, stall_timeout=0.3, autothrottle=False, per_domain=4)
    assert not any("/" in server.targets for server in failing)
    assert job.status().parked[failing[0].url] == "tdmrep.json: status 500"
    assert set(opted_out()) == {"/a"}


def test_the_way_to_the_file_obeys_robots_txt(serve, crawl):
    other = serve({"/robots.txt": robots("Disallow: /hidden"), "/rules": reserving("/a")})
    site = {"/": links("/a"), "/a": reply("Text")}
    moved = serve(site | {TDMREP: redirect(f"{other.url}/rules")})
    hidden = serve(site | {TDMREP: redirect(f"{other.url}/hidden")})
    forbidding = serve(site | {"/robots.txt": robots("Disallow: /.well-known/")})
    crawl(moved.url, hidden.url, forbidding.url, purpose="ai-train", allow_private=True)
    assert other.pages == ["/rules"]
    assert moved.pages == [TDMREP, "/"]
    assert hidden.pages == [TDMREP, "/", "/a"]
    assert forbidding.pages == ["/", "/a"]


def test_a_redirect_of_the_file_is_guarded(serve, crawl, names):
    inner = serve({"/rules": reserving("/a")})
    names["site.example"] = names["inner.example"] = ["127.0.0.1"]
    outer = serve({TDMREP: redirect(f"http://inner.example:{inner.port}/rules"), "/": reply("Text")})
    with pytest.raises(fastcrawl.CrawlError):
        crawl(f"http://site.example:{outer.port}/", purpose="ai-train", retries=0)
    assert inner.targets == []
    assert "/" not in outer.targets


def test_a_refused_seed_is_named_and_ignore_robots_does_not_lift_it(serve):
    server = serve({"/robots.txt": robots("Content-Signal: ai-train=no"), "/": reply("Text")})
    run = fastcrawl_in_process(
        "run", server.url, "--purpose", "ai-train", "--ignore-robots", *HASTY, status=3
    )
    assert f"1 seed skipped: {server.url}/" in run.stderr
    assert "--purpose" not in run.stderr
    assert "/" not in server.targets
    assert [each["kind"] for each in status_of()["problems"]] == ["seed_skipped"]


def test_a_page_that_refuses_in_a_recrawl_leaves_the_exports(serve):
    paths = ["/file", "/meta", "/unmodified", "/same"]
    site = {"/": links(*paths)} | {path: reply(f"<p>The page {path}", etag='"1"') for path in paths}
    server = serve(site)
    fastcrawl_in_process("run", server.url, "--purpose", "ai-train", *HASTY)
    assert len(export()) == 5

    site[TDMREP] = reserving("/file")
    site["/meta"] = reply(f"{NOAI}<p>The page")
    site["/unmodified"] = reply(status=304, tdm_reservation=1)
    fastcrawl_in_process("recrawl", "--all")
    assert sorted(row["url"] for row in export()) == [f"{server.url}/", f"{server.url}/same"]
    assert server.targets.count("/file") == 1
    assert set(opted_out()) == set(paths[:3])
    changes = map(json.loads, fastcrawl_in_process("export", "crawl", "--changes").stdout.splitlines())
    assert {row["url"]: row["change"] for row in changes} == {server.url + path: "gone" for path in paths[:3]}
    assert (status_of()["fetched"], status_of()["queued"]) == (2, 0)
    fastcrawl_in_process("verify", "crawl")


def test_a_page_that_was_held_to_test_the_session_is_judged_too(serve, crawl):
    form = '<title>Unwilling</title><form><input name="user"><input type="password"></form>'
    server = serve({"/": links("/password", "/logout"), "/password": reply(NOAI + form)})
    crawl(server.url, purpose="ai-train", header=["Cookie: session=abcdefgh"])
    assert set(opted_out()) == {"/password"}
    assert b"Unwilling" not in archived_bytes()


def test_what_cannot_honour_it_refuses_it():
    for command in (
        ("spider", "quotes.py"),
        ("get", "http://127.0.0.1:1/"),
        ("check", "http://127.0.0.1:1/"),
    ):
        assert "--purpose" in fastcrawl_in_process(*command, "--purpose", "search", status=2).stderr
    with pytest.raises(fastcrawl.UsageError, match="purpose"):
        fastcrawl.fetch("http://127.0.0.1:1/", purpose="search")
