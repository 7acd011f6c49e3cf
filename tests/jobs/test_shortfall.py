"""`run` and `recrawl` exit with 3 if the crawl as a whole fell short."""

from pathlib import Path

import pytest

import fastcrawl
from fastcrawl._jobs.diagnosis import Shortfall
from support.command import fastcrawl_in_process, status_of
from support.server import links, redirect, reply

HASTY = ("--rate", "inf", "--backoff", "0.01", "--retries", "0", "--fetchers", "1")
LOGIN_FORM = reply('<title>Sign in</title><form><input name="user"><input type="password"></form>')


def site_of_twenty(bad_pages=0, response=None):
    paths = [f"/{number}" for number in range(19)]
    good = {path: reply(f"<p>Page {path}") for path in paths}
    return {"/": links(*paths)} | good | dict.fromkeys(paths[:bad_pages], response)


def kinds():
    return [problem["kind"] for problem in status_of()["problems"]]


@pytest.mark.parametrize(
    ("bad_pages", "response", "kind", "status"),
    [
        (1, reply(status=500), "failed", 0),
        (2, reply(status=500), "failed", 3),
        (5, redirect("/login"), "login", 3),
        (5, reply(status=403), "refused", 3),
        (19, reply('<div id="root"></div><script src="/app.js"></script>'), "shells", 0),
    ],
)
def test_strict_exits_with_3_for_any_problem_and_no_strict_for_none(serve, bad_pages, response, kind, status):
    server = serve(site_of_twenty(bad_pages, response))
    fastcrawl_in_process("run", server.url, *HASTY, status=status)
    assert kinds() == [kind]
    fastcrawl_in_process("run", "--strict", status=3)
    fastcrawl_in_process("run", "--no-strict", status=0)
    fastcrawl_in_process("run", status=status)


def test_a_seed_that_is_kept_out(serve):
    server = serve(
        site_of_twenty() | {"/robots.txt": reply("User-agent: *\nDisallow: /7", type="text/plain")}
    )
    fastcrawl_in_process("run", server.url, *HASTY, status=0)
    fastcrawl_in_process("run", server.url, f"{server.url}/7", *HASTY, "--job", "other", status=3)


def test_a_queue_that_is_left_for_a_site_that_is_down(serve):
    down = serve({"/robots.txt": reply(status=500)})
    fastcrawl_in_process("run", serve(site_of_twenty()).url, down.url, *HASTY, status=3)
    assert kinds() == ["parked"]


def test_a_time_limit_that_ends_the_wait_for_an_outage(serve, monkeypatch):
    server = serve(site_of_twenty())
    fastcrawl_in_process("run", server.url, *HASTY, "--max-pages", "5", status=0)
    server.close()
    monkeypatch.setattr("fastcrawl._scheduler.progress.OUTAGE_AFTER", 0.0)
    monkeypatch.setattr("fastcrawl._scheduler.network.OUTAGE_AFTER", 0.0)
    fastcrawl_in_process("run", "--max-pages", "none", "--max-time", "2s", status=3)
    assert (status_of()["stop_reason"], kinds()) == ("max_time", ["network"])


def test_a_damaged_archive(serve):
    fastcrawl_in_process("run", serve(site_of_twenty()).url, *HASTY, status=0)
    next(Path("crawl/warc").iterdir()).unlink()
    fastcrawl_in_process("run", status=3)


@pytest.mark.parametrize("response", [reply(status=500), LOGIN_FORM], ids=["500", "login"])
def test_a_recrawl_is_judged_by_its_visits(serve, response):
    server = serve(site_of_twenty())
    fastcrawl_in_process("run", server.url, *HASTY, status=0)
    server.routes |= site_of_twenty(1, response)
    fastcrawl_in_process("recrawl", "--all", status=0)
    server.routes |= site_of_twenty(2, response)
    fastcrawl_in_process("recrawl", "--all", status=3)


def test_python_raises_only_with_strict(serve, crawl):
    assert crawl(serve(site_of_twenty(2, reply(status=500))).url, retries=0).status().failed == 2
    with pytest.raises(fastcrawl.IncompleteError, match="failed: 2"):
        crawl(strict=True)


def test_shards_are_judged_together():
    small, large = Shortfall(pages=2, failed_pages=1), Shortfall(pages=98)
    assert small.fell_short
    assert not Shortfall.total([small, large]).fell_short
    assert Shortfall.total([small._replace(failed_pages=2), large._replace(failed_pages=4)]).fell_short
