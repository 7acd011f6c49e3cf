"""The crawls that a model starts: their limits, their turns, and their life beyond the server."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fastcrawl
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import saved_settings
from fastcrawl._mcp import crawls, policy
from support.agent import crawl_processes, data_in, kill_crawls, own_words_in
from support.command import wait_until
from support.server import links, redirect, reply, tree


def saved_by(job):
    with Catalog.reading(Folder(job)) as catalog:
        return saved_settings.load(catalog)


def most_in(hits, seconds):
    times = [hit.arrived for hit in hits]
    return max(sum(first <= each <= first + seconds for each in times) for first in times)


def test_a_crawl_stops_at_the_default_limit_and_goes_on_with_a_higher_one(serve, connect, monkeypatch):
    monkeypatch.setattr(policy, "DEFAULT_PAGES", 5)
    server, agent = serve(tree(12)), connect(allow_private=True, rate="inf", max_pages=20)
    assert "limit of 5 pages" in agent.call("crawl", url=server.url, job="site")
    assert "stopped at its page limit: 5 pages" in (status := agent.wait_for("site"))
    assert "max_pages above 5" in status
    assert "max_pages=20 or less" in agent.refusal("crawl", url=server.url, job="site", max_pages=21)
    assert "goes on" in agent.call("crawl", url=server.url, job="site", max_pages=20)
    assert "has finished: 12 pages" in agent.wait_for("site")
    assert server.repeats() == 0
    assert f'"site" has finished: 12 pages fetched, 0 failed, 0 queued. Seed: {server.url}/' in agent.call(
        "jobs"
    )
    assert "another site" in agent.refusal("crawl", url=f"http://localhost:{server.port}/", job="site")


def test_a_killed_crawl_resumes_with_the_next_server_and_a_stopped_one_does_not(serve, connect):
    server = serve(tree(10_000, latency=0.02))
    agent = connect(allow_private=True, rate="inf")
    agent.call("crawl", url=server.url, job="site")
    assert "running already" in agent.call("crawl", url=server.url, job="site")
    wait_until(lambda: len(server.pages) > 3)
    kill_crawls()
    assert "`crawl` with the same job resumes it" in agent.call("status", job="site")
    stored = json.loads(Path("jobs/.fastcrawl-mcp/site.request").read_text())
    assert stored == {"version": 1, "url": f"{server.url}/", "max_pages": None, "scope": None}

    before = len(server.pages)
    agent = connect(allow_private=True, rate="inf")
    wait_until(lambda: len(server.pages) > before + 3)
    assert "The crawl has stopped" in agent.call("stop", job="site")
    assert fastcrawl.Job("jobs/site").status().stop_reason == "interrupted"
    assert not Path("jobs/.fastcrawl-mcp/site.request").exists()
    assert "no crawl to stop" in agent.call("stop", job="site")


def test_jobs_and_fetches_together_keep_to_the_rate(serve, connect):
    server, agent = serve(tree(10)), connect(allow_private=True, rate=10)
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(agent.call, "crawl", url=server.url, job=job) for job in "ab"]
        calls += [pool.submit(agent.call, "fetch", url=f"{server.url}/{number}") for number in range(6)]
    assert all(call.result() for call in calls)
    assert all("has finished: 10 pages" in agent.wait_for(job) for job in "ab")
    for seconds in (0.1, 0.5, 1, 2):
        assert most_in(server.hits, seconds) <= 5 + 10 * seconds


def test_a_seed_that_redirects_to_a_busy_domain_waits_for_its_turn(serve, connect, monkeypatch):
    monkeypatch.setattr(crawls, "MAX_CRAWLS", 2)
    busy = serve(tree(10_000, latency=0.05))
    target = serve(tree(30, latency=0.05))
    detour = serve({"/": redirect(f"{target.url}/")}, hosts=2)
    agent = connect(allow_private=True, rate="inf")
    agent.call("crawl", url=busy.url, job="first")
    wait_until(lambda: busy.pages)
    agent.call("crawl", url=detour.urls[1], job="second")
    wait_until(lambda: "waits for another crawl" in agent.call("status", job="second"))
    assert len(target.pages) < 30
    assert "2 crawls are running" in agent.refusal("crawl", url=busy.url, job="third")
    assert not Path("jobs/third").exists() and not crawl_processes("third")
    agent.call("stop", job="first")
    assert "has finished: 31 pages" in agent.wait_for("second")


def test_every_answer_says_what_the_job_lacks(serve, crawl, agent):
    routes = {
        "/": links("/secret", "/broken-obey-me", "/logo.png"),
        "/robots.txt": reply("User-agent: *\nDisallow: /secret"),
        "/broken-obey-me": reply(status=500),
        "/logo.png": reply(b"\x89PNG", type="image/png"),
    }
    server = serve(routes)
    crawl(server.url, job="jobs/site", retries=0)
    calls = {"status": {}, "search": {"query": "x"}, "read": {"url": server.url}, "changes": {}, "stop": {}}
    for tool, arguments in calls.items():
        words = own_words_in(agent.call(tool, job="site", **arguments))
        assert "1 page failed" in words and "1 URL kept out by robots.txt" in words and "1 file" in words
        assert "obey-me" not in words and "--ignore-robots" not in words
    assert "/broken-obey-me" in data_in(agent.call("status", job="site"))
    assert "Disallow: /secret" in data_in(agent.refusal("read", job="site", url=f"{server.url}/secret"))


def test_a_crawl_without_a_page_gives_the_cause(serve, agent):
    server = serve({"/robots.txt": reply("User-agent: *\nDisallow: /")})
    agent.call("crawl", url=server.url, job="site")
    assert "robots.txt forbids" in data_in(status := agent.wait_for("site"))
    assert "has finished:" not in status


def test_a_refresh_of_the_users_job_has_the_servers_pace_and_leaves_its_options(serve, crawl, connect):
    server = serve(tree(12))
    crawl(server.url, job="jobs/site", burst=100, per_domain=8, exclude="/11")
    before = saved_by("jobs/site")
    server.hits.clear()
    agent = connect(allow_private=True, rate=10)
    assert "refresh has started" in agent.call("crawl", url=server.url, job="site")
    agent.wait_for("site")
    assert len(server.pages) == 11
    assert most_in(server.hits, 0.5) <= 5 + 10 * 0.5
    assert saved_by("jobs/site") == before


def test_a_slower_pace_of_a_job_stays():
    options = policy.Policy({"rate": 8.0}).for_crawl({"rate": 0.1, "burst": 50})
    assert (options["rate"], options["burst"]) == (0.1, 3)


def test_a_slow_call_returns_and_its_answer_can_be_picked_up(serve, agent, monkeypatch):
    release = threading.Event()
    server = serve({"/": lambda hit: release.wait(60) and reply("<p>At last.</p>")})
    with monkeypatch.context() as patch:
        patch.setattr("fastcrawl._mcp.calls.ANSWER_WITHIN", 0.05)
        patch.setattr("fastcrawl._mcp.calls.MAX_UNFINISHED", 1)
        assert "Call again" in agent.refusal("fetch", url=server.url)
        assert "under way" in agent.refusal("fetch", url=f"{server.url}/other")
    release.set()
    assert "At last." in agent.call("fetch", url=server.url)
    assert server.pages == ["/"]
