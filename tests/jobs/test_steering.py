"""`fastcrawl steer`, judged by what the server gets once the command has returned."""

import contextlib
import json
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import fastcrawl
from fastcrawl._engine import suspension
from fastcrawl._engine.engines import Hooks, launch_and_run
from fastcrawl._engine.signals import Signals
from fastcrawl._engine.tracker import Tracker
from fastcrawl._files.folder import Folder
from fastcrawl._model.steering import Steering
from fastcrawl._scheduler.progress import Progress, SeenStats
from fastcrawl._settings.sources import read_options
from support.browser import required_browser
from support.command import fastcrawl_in_process as command
from support.command import status_of, wait_until
from support.engine import in_this_process
from support.politeness import offences
from support.server import links, redirect, reply, tree
from support.shared import ROOT

IN_FLIGHT = 2
"""So many requests may have left before a change, and reach the server after it."""
FIXTURE = ROOT / "tests" / "fixtures" / "steering-1.json"


@contextlib.contextmanager
def crawling(*urls, **options):
    """Runs a crawl on a thread. Gives its job, and the future of its result."""
    given = read_options({"urls": urls, "job": "crawl", "quiet": True} | options)
    signals, is_open = Signals(), threading.Event()
    with in_this_process(), ThreadPoolExecutor(1) as pool:
        result = pool.submit(launch_and_run, given, None, Hooks(is_open.set), signals)
        try:
            wait_until(lambda: is_open.is_set() or (result.done() and result.result()))
            yield fastcrawl.Job("crawl"), result
        finally:
            signals.request_stop()


def test_a_crawl_of_cgit_is_steered_out_of_its_trap(cgit, start):
    def in_trap():
        return [target for _, target in cgit.requests if "id=" in target]

    run = start("run", cgit.url, "--ignore-nofollow", "--rate", 30, "--exclude", "^https?://(?!127)")
    wait_until(in_trap)
    command("steer", "--pause")
    dry_run = command("steer", "--exclude", "[?&]id=", "--dry-run").stdout
    assert int(dry_run.split()[2].replace(",", "")) > 0
    assert "id=" in dry_run.splitlines()[1]
    assert command("steer").stdout == "--pause\n"
    before = len(in_trap())
    said = command("steer", "--exclude", "[?&]id=", "--rate", "inf", "--resume").stderr
    assert "fastcrawl steer crawl --unexclude '[?&]id='" in said
    assert "Steered: --exclude '[?&]id=' --rate inf --resume" in run.finish()
    assert len(in_trap()) <= before + IN_FLIGHT
    status = status_of()
    assert (status["state"], status["queued"], status["complete"]) == ("finished", 0, True)
    assert status["skipped"]["excluded"] > 0
    assert "/tools/plain/" in " ".join(target for _, target in cgit.requests)


def test_changes_outlive_the_embedded_engine_and_reach_leased_requests_on_ray(serve, start):
    pages = {f"/{kind}{number}": links() for number in range(300) for kind in ("good", "first", "second")}
    server = serve({"/": links(*pages), "/late": links(), **pages})
    run = start("run", server.url, "--fetchers", 1, "--rate", 10, "--burst", 1)
    wait_until(lambda: len(server.pages) > 2)
    job = fastcrawl.Job("crawl")
    assert job.steer(exclude="first", pause=True).was_running
    at_pause = len(server.hits)
    run.engine().kill()
    wait_until(lambda: status_of()["engine"] == "ray")
    assert job.steer(rate=20).paused
    assert status_of()["paused"]
    assert len(server.hits) <= at_pause + 1
    job.steer(resume=True)
    wait_until(lambda: len(server.hits) > at_pause + 4)
    job.steer(exclude="second", add=f"{server.url}/late")
    on_ray = len(server.hits)
    job.steer(rate="inf")
    run.finish()
    assert sum("first" in target for target in server.targets[at_pause:]) <= 1
    assert sum("second" in target for target in server.targets[on_ray:]) <= 1
    assert {each for each in pages if "good" in each} <= set(server.pages)
    assert server.pages.index("/late") < server.pages.index("/good299")


def test_a_rate_is_lowered_from_inf_without_a_burst_and_raised_from_a_long_wait(serve):
    server = serve(tree(10**6, latency=0.005))
    with crawling(server.url, rate="inf") as (job, result):
        wait_until(lambda: len(server.pages) > 20)
        job.steer(rate=1e-5)
        before = len(server.hits)
        wait_until(lambda: any(each["until"] for each in job.status().domains))
        assert len(server.hits) <= before + IN_FLIGHT
        job.steer(rate=40)
        wait_until(lambda: len(server.hits) > before + 20)
        job.steer(add=f"{server.url}/999999")
        wait_until(lambda: "/999999" in server.pages)
        job.steer(stop=True)
        assert (result.result().signal, job.status().stop_reason) == (signal.SIGINT, "interrupted")
    assert offences(server.hits[before + IN_FLIGHT :], rate=40, burst=5, connections=2, jitter=0.05) == {}
    assert server.repeats() == 0


def test_a_new_rate_ends_neither_a_retry_after_nor_a_domains_own_rate(serve):
    def route(hit):
        if hit.domain.startswith("127.0.0.1") and hit.target == "/":
            return reply(status=429, retry_after=3600)
        return tree(30)(hit)

    server = serve(route, hosts=3)
    options = {"rate": 1, "ignore_robots": True, "domains": {"127.0.0.2": {"rate": 1e-5, "burst": 1}}}
    with crawling(*server.urls, **options) as (job, _):
        wait_until(lambda: any(each["waiting_for"] == "pause" for each in job.status().domains))
        job.steer(rate="inf")
        wait_until(lambda: sum(hit.domain.startswith("127.0.0.3") for hit in server.hits) == 30)
    assert len(server.hits) == 32


def test_a_redirect_that_was_in_flight_is_not_followed_into_an_exclusion(serve):
    release = threading.Event()
    routes = {"/": links("/a", "/b"), "/a/": links(), "/elsewhere/": links()}
    routes["/a"] = lambda hit: release.wait(60) and redirect("/a/")
    routes["/b"] = lambda hit: release.wait(60) and redirect("/elsewhere/")
    server = serve(routes)
    with crawling(server.url, rate="inf", stall_timeout=90) as (job, result):
        wait_until(lambda: {"/a", "/b"} <= set(server.pages))
        job.steer(exclude="[a-z]/$")
        release.set()
        result.result(60)
    assert sorted(server.pages) == ["/", "/a", "/b"]


def test_a_rendered_page_sends_no_more_requests_that_are_excluded(serve):
    required_browser()
    script = "for (let n = 0; n < 30; n++) fetch('/trap' + n); fetch('/good')"
    server = serve(
        lambda hit: reply(
            f"{'<p>Some words to read.' * 50}<script>{script}</script>" if hit.target == "/" else "x"
        )
    )
    with crawling(server.url, render="always", rate=2, burst=1, ignore_robots=True) as (job, result):
        wait_until(lambda: len(server.pages) > 1)
        job.steer(exclude="trap", rate="inf")
        before = len(server.hits)
        result.result(60)
    assert sum("trap" in target for target in server.targets[before:]) <= 1
    assert ("/good" in server.pages, job.status().fetched) == (True, 1)


def test_several_at_once_lose_nothing_and_an_exclusion_is_undone(serve):
    server = serve(tree(13))
    patterns = [f"/{number}$" for number in range(5, 11)]
    with crawling(server.url, rate=1e-5, burst=1, ignore_robots=True) as (job, result):
        wait_until(lambda: server.pages)
        with ThreadPoolExecutor(len(patterns)) as pool:
            assert all(each.was_running for each in pool.map(lambda each: job.steer(exclude=each), patterns))
        assert sorted(job.steer().exclude) == sorted(patterns)
        job.steer(rate="inf", unexclude="/5$")
        result.result(60)
    assert job.status().skipped == {"excluded": 5}
    assert (
        "it matches --exclude '/6$' of `fastcrawl steer`"
        in command("explain", "crawl", f"{server.url}/6").stdout
    )
    assert "Nothing is running. The change holds" in command("steer", "--unexclude", "/6$").stderr
    assert job.status().state == "stopped"
    command("run")
    assert sorted(server.pages) == sorted(["/", *(f"/{number}" for number in (1, 2, 3, 4, 5, 6, 11, 12))])


def test_a_running_crawl_takes_back_what_it_has_skipped_and_takes_a_refused_link_as_a_seed(serve):
    release = threading.Event()
    routes = {"/a": links(), "/own": links(), "/slow": lambda hit: release.wait(60) and links()}
    server = serve(routes | {"/": links("/slow", "/a", "/own")})
    with crawling(server.url, rate=1e-5, burst=1, ignore_robots=True, exclude="own") as (job, result):
        wait_until(lambda: server.pages)
        job.steer(exclude="/a$", rate="inf")
        wait_until(lambda: job.status().skipped.get("excluded") == 2)
        job.steer(unexclude="/a$", add=f"{server.url}/own")
        release.set()
        result.result(60)
    assert (sorted(server.pages), job.status().skipped) == (["/", "/a", "/own", "/slow"], {})


def test_a_seed_that_is_excluded_is_not_missed_and_a_recrawl_leaves_excluded_pages_alone(serve, crawl):
    server = serve(tree(4))
    job = crawl(server.url, f"{server.url}/9", max_pages=1, per_domain=1)
    job.steer(exclude="/9$")
    command("run", "--max-pages", "none", "--strict")
    job.steer(exclude="/[12]$")
    server.hits.clear()
    command("recrawl", "--all")
    assert (sorted(server.pages), job.status().fetched, job.status().complete) == (["/", "/3"], 4, True)


def test_a_pause_does_not_count_as_time(monkeypatch):
    moments = iter([0.0, 0.5, 1.0, 1.25])
    monkeypatch.setattr(suspension, "time", SimpleNamespace(monotonic=lambda: next(moments)))
    tracker = Tracker(Folder("."), 0, 0, [], is_new=True)
    progress = Progress(0, 0, 0, SeenStats("exact", 0, None, 0.0), {}, [], [])
    tracker.update(progress)
    tracker.confirm(Steering(1, is_paused=True))
    assert tracker.seconds == 0.5
    tracker.confirm(Steering(2))
    assert tracker.seconds == 0.75


def test_the_original_command_keeps_what_was_steered_and_says_so(serve):
    server = serve(tree(9))
    original = ["run", server.url, "--exclude", "/8$", "--rate", "inf"]
    command(*original, "--max-pages", 1)
    command("steer", "--exclude", "/[2-7]$", "--rate", 500)
    assert "it will be skipped" in command("explain", "crawl", f"{server.url}/2").stdout
    said = command(*original, "--max-pages", "none").stderr
    assert "steered with --exclude '/[2-7]$'" in said
    assert "steered to --rate 500, which holds over --rate inf" in said
    assert server.pages == ["/", "/1"]
    assert "--rate 900 replaces the --rate 500" in command("run", "--rate", 900).stderr
    assert fastcrawl.Job("crawl").steer().rate is None


def test_a_file_from_someone_else_neither_adds_seeds_nor_pauses_nor_hurries(serve, crawl):
    server, other = serve(tree(9)), serve(tree(1))
    crawl(server.url, max_pages=1)
    Path("crawl/steering.json").write_text(FIXTURE.read_text().replace("http://127.0.0.1:9", other.url))
    said = command("run", "--rate", 500, "--max-pages", "none").stderr
    assert "--rate 500 replaces the --rate inf" in said
    assert "the last run was paused" in said
    assert (server.pages, other.hits, status_of()["state"]) == (["/", "/1"], [], "finished")


def test_a_planted_seed_does_not_slip_in_with_the_users_own(serve, crawl):
    server, other = serve(tree(1)), serve(tree(1))
    job = crawl(server.url)
    planted = json.loads(FIXTURE.read_text()) | {"run_id": "", "seeds": [other.url]}
    Path("crawl/steering.json").write_text(json.dumps(planted))
    job.steer(add=f"{server.url}/1")
    command("run")
    assert (server.pages, other.hits) == (["/", "/1"], [])


def test_an_added_seed_passes_the_guard_like_any_later_seed(serve, names):
    release = threading.Event()
    server = serve({"/": lambda hit: release.wait(60) and links()})
    by_address, by_name = serve(tree(1)), serve(tree(1))
    names["inside.example"] = ["127.0.0.1"]
    with crawling(server.url, rate="inf", stall_timeout=90) as (job, result):
        job.steer(add=[by_address.url, f"http://inside.example:{by_name.port}/"], add_seeds=True)
        release.set()
        result.result(60)
    assert (by_address.pages, by_name.hits, job.status().skipped) == (["/"], [], {"private_address": 1})


def test_a_dry_run_counts_and_a_seed_waits_for_the_next_run(serve, crawl):
    server = serve(tree(21), hosts=2)
    job = crawl(server.url, max_pages=3, per_domain=1, select={"title": "title"}, extract_on="/1$")
    preview = job.steer(exclude=r"/[125-9]$", dry_run=True).preview
    assert (preview.queued.count, preview.fetched.count, preview.with_items.count) == (5, 2, 1)
    assert not os.path.exists("crawl/steering.json")
    assert not job.steer(add=server.urls[1], add_seeds=True, exclude=r"/\d+$").was_running
    command("run", "--max-pages", "none")
    assert [hit.target for hit in server.hits if hit.domain.startswith("127.0.0.2")] == ["/robots.txt", "/"]


def test_what_cannot_work_is_refused_before_anything_is_written(serve, crawl):
    server = serve(tree(1))
    crawl(server.url, header="Authorization: Bearer abcdef123456", exclude="own")
    for arguments, cause in [
        (["--exclude", "("], "not a regular expression"),
        (["--exclude", ""], "needs a value"),
        (["--exclude", "a", "--rate", "0"], "must be above 0"),
        (["--pause", "--stop"], "only one of"),
        (["--unexclude", "x"], "is not excluded"),
        (["--unexclude", "own"], "only a run can drop it"),
        (["--add", "ftp://example.com/"], "ftp"),
        (["--add", "http://127.0.0.1:1/"], "its headers and credentials"),
        (["--add", server.url.replace("//", "//me:secret@")], "a password"),
        (["--add", f"{server.url}/x", "--exclude", "x$"], "matches a steered exclusion"),
    ]:
        assert cause in command("steer", *arguments, status=2).stderr
    assert not [name for name in os.listdir("crawl") if name.startswith("steering")]
    shutil.rmtree("crawl")
    crawl(server.url)
    assert "--add-seeds" in command("steer", "--add", "http://127.0.0.2/", status=2).stderr
    Path("crawl/steering.json").write_text(json.dumps(json.loads(FIXTURE.read_text()) | {"exclude": ["("]}))
    assert "steering.json is damaged" in command("run", "--header", "", status=1).stderr
    Path("crawl/spider.json").write_text("{}")
    os.remove("crawl/steering.json")
    assert "Scrapy spider" in command("steer", "--pause", status=2).stderr
