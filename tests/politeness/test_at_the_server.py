"""Politeness, as a real server's log shows it."""

import contextlib
import email.utils
import itertools
import signal
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from fastcrawl import __version__
from fastcrawl._politeness.token_bucket import MAX_PAUSE
from support.archive import holders_of
from support.command import fastcrawl, fastcrawl_in_process, status_of, wait_until
from support.politeness import by_domain, most_at_once, offences
from support.server import in_turn, links, redirect, reply, tree

pytestmark = pytest.mark.both_transports

DOMAINS, PAGES = 200, 25
JITTER = 0.05
"""In requests. The promise allows one, and a bucket that is charged at the response needs none."""


@contextlib.contextmanager
def saturated_cpu():
    spin = "import time\nend = time.time() + 200\nwhile time.time() < end: pass"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(3)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def broad_crawl(serve, start, *options):
    server = serve(tree(PAGES, latency=0.02, fanout=12), hosts=DOMAINS)
    Path("seeds.txt").write_text("\n".join(server.urls))
    return server, start("run", "--seeds", "seeds.txt", "--workers", "64", "--fetchers", "3", *options)


@pytest.mark.parametrize("trouble", [None, "cpu", "ray::Fetcher", "ray::RateLimiter"])
def test_no_domain_exceeds_its_rate_or_its_connections(serve, start, trouble):
    server, run = broad_crawl(serve, start)
    wait_until(lambda: len(server.hits) > DOMAINS * 6)
    if trouble and trouble != "cpu":
        run.named(trouble)[0].kill()
    with saturated_cpu() if trouble == "cpu" else contextlib.nullcontext():
        errors = run.finish()
    assert (" died" in errors) == str(trouble).startswith("ray")
    assert status_of()["fetched"] == DOMAINS * PAGES
    assert offences(server.hits, rate=2, burst=5, connections=2, jitter=JITTER) == {}
    assert trouble or server.targets.count("/robots.txt") == DOMAINS


def test_the_same_check_fails_with_the_limits_lifted(serve, crawl):
    server = serve(tree(PAGES, latency=0.05, fanout=PAGES), hosts=5)
    crawl(*server.urls, workers=64, per_domain=8)
    assert len(offences(server.hits, rate=2, burst=5, connections=8, jitter=1)) == 5
    assert offences(server.hits, rate=float("inf"), burst=5, connections=2)


def test_five_thousand_domains_share_the_limiters(serve, start):
    server = serve(tree(1), hosts=5000)
    Path("seeds.txt").write_text("\n".join(server.urls))
    run, limiters = start("run", "--seeds", "seeds.txt", "--workers", "64", "--limiters", "3"), set()
    while run.process.poll() is None:
        limiters.update(run.named("ray::RateLimiter"))
        time.sleep(0.5)
    run.finish()
    assert (len(limiters), status_of()["fetched"], len(server.pages)) == (3, 5000, 5000)
    # On a busy machine, the quick first try at a site's robots.txt can time out and be made again.
    assert len({hit.domain for hit in server.hits if hit.target == "/robots.txt"}) == 5000


def test_ports_share_a_domain_and_each_has_its_own_robots_txt(serve, crawl):
    first, second = (
        serve(tree(12, latency=0.05)),
        serve({"/robots.txt": reply("User-agent: *\nDisallow: /1"), "/": links("/1", "/2")}),
    )
    crawl(first.url, second.url, rate=10, burst=1, per_domain=1, fetchers=2)
    assert (len(first.pages), second.targets) == (12, ["/robots.txt", "/", "/2"])
    assert offences(first.hits + second.hits, 10, 1, 1, JITTER) == {}


def test_nothing_is_fetched_or_dropped_while_robots_txt_fails(serve, crawl):
    robots = in_turn(reply(status=503), [], reply("User-agent: *\nDisallow: /b"))
    server = serve({"/robots.txt": robots, "/": links("/a", "/b")})
    crawl(server.url, workers=64, per_domain=8)
    assert server.targets == ["/robots.txt"] * 3 + ["/", "/a"]


def test_a_redirected_robots_txt_binds_only_the_host_that_was_asked(serve, crawl):
    def route(hit):
        if hit.target == "/robots.txt":
            return redirect(f"{server.urls[1]}/hop4") if hit.domain == "127.0.0.1" else reply(status=404)
        if hit.target.startswith("/hop"):
            left = int(hit.target[4:])
            return redirect(f"/hop{left - 1}") if left else reply("User-agent: *\nDisallow: /a")
        return links("/a")

    server = serve(route, hosts=2)
    job = crawl(*server.urls)
    assert {record.url for record in job.records()} == {f"{url}/" for url in server.urls} | {
        f"{server.urls[1]}/a"
    }


def test_a_robots_txt_beyond_five_redirects_is_missing(serve, crawl):
    server = serve(lambda hit: links() if hit.target == "/" else redirect(hit.target + "x"))
    assert (crawl(server.url).status().fetched, len(server.hits)) == (1, 7)


@pytest.mark.parametrize(("crawl_delay", "delay"), [(0.25, 0.6), (0.6, 0.25)])
def test_the_slower_of_crawl_delay_and_delay_holds(serve, crawl, crawl_delay, delay):
    server = serve(
        {"/robots.txt": reply(f"User-agent: *\nCrawl-delay: {crawl_delay}"), "/": links("/a", "/b", "/c")}
    )
    crawl(server.url, delay=delay, fetchers=2)
    assert min(later.arrived - earlier.ended for earlier, later in itertools.pairwise(server.hits)) >= 0.6


def test_retry_after_pauses_that_domain_alone_and_survives_a_kill(serve, start):
    in_an_hour = email.utils.formatdate(time.time() + 3600, usegmt=True)
    asks = {"127.0.0.1": "7200", "127.0.0.2": "99999999999", "127.0.0.3": in_an_hour}
    soon, pages = in_turn(reply(status=503, retry_after="soon"), links()), tree(20)

    def route(hit):
        if hit.target == "/1" and hit.domain in asks:
            return reply(status=429, retry_after=asks[hit.domain])
        return soon(hit) if hit.target == "/19" else pages(hit)

    server = serve(route, hosts=4)
    run = start("run", *server.urls, "--rate", "50", "--per-domain", "1")
    wait_until(lambda: server.hits)
    wait_until(lambda: status_of()["fetched"] == 3 + 20)
    wait_until(lambda: [domain["waiting_for"] for domain in status_of()["domains"]] == ["pause"] * 3)
    run.process.kill()
    run.finish(-signal.SIGKILL)
    assert "Stopped at --max-time" in fastcrawl_in_process("run", "--max-time", "3").stderr
    targets = {domain: [hit.target for hit in hits] for domain, hits in by_domain(server.hits).items()}
    assert [targets[domain] for domain in asks] == [["/robots.txt", "/", "/1"]] * 3
    assert len(server.pages) == 3 * 2 + 20 + 1
    waits = {
        domain["domain"]: datetime.fromisoformat(domain["until"]).timestamp() - time.time()
        for domain in status_of()["domains"]
        if domain["waiting_for"] == "pause"
    }
    assert waits == pytest.approx({"127.0.0.1": 7200, "127.0.0.2": MAX_PAUSE, "127.0.0.3": 3600}, abs=200)
    assert "a pause that it asked for, until" in fastcrawl_in_process("status").stdout
    first, second = [hit for hit in server.hits if hit.target == "/19"]
    assert second.arrived - first.ended >= 1


@pytest.mark.parametrize("failure", [reply(status=500), reply(status=503), None], ids=["500", "503", "down"])
def test_a_site_that_keeps_failing_is_parked_with_its_queue(serve, crawl, capsys, failure):
    pages = tree(200, fanout=200)
    server = serve(lambda hit: pages(hit) if len(server.hits) < 10 else failure)
    if failure is None:
        server.routes = lambda hit: pages(hit) if len(server.hits) < 10 else server.close() or []
    status = crawl(server.url, backoff=0.002, autothrottle=False, give_up_after=1).status()
    assert (status.stop_reason, status.fetched + status.failed + status.queued) == ("parked", 200)
    assert status.held["parked"] == status.queued > 150
    assert f"{server.url} is parked" in capsys.readouterr().err
    server.close()
    serve(pages, port=server.port)
    assert crawl(retry_failed=True).status().fetched == 200


def test_nofollow_is_obeyed_and_noindex_marked(serve, crawl):
    server = serve(
        {
            "/": reply(
                '<a rel="ugc NoFollow" href=/no1></a><a href=/meta></a><a href=/header></a><a href=/other>'
            ),
            "/meta": links("/no2", head='<meta name="ROBOTS" content="none">'),
            "/header": reply('<a href="/no3">', x_robots_tag="fastcrawl: nofollow"),
            "/other": reply('<a href="/pdf">', x_robots_tag="otherbot: noindex, nofollow"),
            "/pdf": reply("%PDF", type="application/pdf", x_robots_tag="max-snippet: 5, noindex"),
        }
    )
    job = crawl(server.url)
    assert {record.url.removeprefix(server.url) for record in job.records() if record.noindex} == {
        "/meta",
        "/pdf",
    }
    assert (job.status().skipped, len(server.pages)) == ({"nofollow": 3}, 5)
    assert crawl(ignore_robots=True).status().fetched == 8


def test_outside_its_hours_a_domain_waits_and_says_until_when(serve, start):
    server = serve(tree(3), hosts=2)
    opens = (datetime.now(UTC) + timedelta(hours=2)).replace(second=0, microsecond=0)
    hours = f"{opens + timedelta(hours=9):%H:%M}-{opens + timedelta(hours=10):%H:%M}"
    Path("fastcrawl.toml").write_text('[domains."127.0.0.2"]\nhours = "00:00-24:00"')
    run = start("run", *server.urls, "--hours", hours, "--timezone", "Asia/Tokyo")
    wait_until(lambda: "127.0.0.1 waits for its hours, until" in run.errors() and len(server.pages) == 3)
    assert {hit.domain for hit in server.hits} == {"127.0.0.2"}
    assert datetime.fromisoformat(status_of()["domains"][0]["until"]) == opens
    run.process.terminate()
    run.finish(143)
    fastcrawl("run", "--hours", "none")
    assert len(server.pages) == 6


def test_contact_goes_to_all_and_a_domains_headers_to_it_alone(serve, crawl):
    server = serve(lambda hit: redirect(f"{server.urls[1]}/b") if hit.target == "/" else links(), hosts=2)
    domains = {"127.0.0.1": {"headers": {"authorization": "Bearer hush"}, "connections": 1}}
    job = crawl(server.url, contact="me@a.test", domains=domains, allow_address=server.urls[1])
    assert {(hit.domain, hit.headers.get("authorization")) for hit in server.hits} == {
        ("127.0.0.1", "Bearer hush"),
        ("127.0.0.2", None),
    }
    assert {hit.headers["user-agent"] for hit in server.hits} == {
        f"fastcrawl/{__version__} (+mailto:me@a.test)"
    }
    assert holders_of(b"hush", job) == []


def test_domains_on_one_server_share_its_connections(serve, crawl, names):
    server = serve(tree(2, latency=0.1))
    names.update({f"shop{number}.test": ["127.0.0.1"] for number in range(40)})
    crawl(*(f"http://{name}:{server.port}/" for name in names), workers=64, fetchers=16, rate=2)
    assert (len(server.pages), len({hit.headers["host"] for hit in server.hits})) == (80, 40)
    assert 3 <= most_at_once(server.hits) <= 8
