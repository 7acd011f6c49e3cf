"""Whole crawls, judged by their records and by the server's log."""

import itertools
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import fastcrawl
from support.server import by_path, in_turn, links, redirect, reply, tree


def test_a_site_is_crawled_breadth_first_and_once(serve, crawl_on_ray, ray_session):
    server = serve(tree(200))
    job = crawl_on_ray(server.url, per_domain=1, select="name=title")
    assert server.targets == ["/robots.txt", "/", *(f"/{number}" for number in range(1, 200))]
    record = by_path(job)["/5"]
    assert abs(datetime.fromisoformat(record.fetched_at) - datetime.now(UTC)) < timedelta(minutes=5)
    assert (record.status, record.depth, record.referrer, record.error) == (200, 2, f"{server.url}/1", None)
    assert (record.title, record.data, record.content_type) == ("Page 5", {"name": "Page 5"}, "text/html")
    status = job.status()
    assert (status.state, status.fetched, status.queued, status.seen) == ("finished", 200, 0, 200)
    assert ray_session.is_initialized()


def test_every_link_has_an_account_and_wider_settings_let_it_in(serve, crawl):
    elsewhere = serve({"/": links()})
    front = [
        "/a",
        "/a/?utm_source=x",
        "/b.zip",
        "/private",
        "/away",
        "mailto:x",
        "http://[",
        "/a?drop&session=1",
    ]
    server = serve(
        {
            "/robots.txt": reply("User-agent: *\nDisallow: /private"),
            "/": links(*front),
            "/a": links("/deep"),
            "/away": redirect(f"{elsewhere.url}/"),
        }
    )
    job = crawl(server.url, exclude=["zip$", "drop"], max_depth=1)
    assert (sorted(server.pages), elsewhere.hits) == (["/", "/a", "/away"], [])
    assert by_path(job)["/away"].location == f"{elsewhere.url}/"
    expected = {
        "excluded": 2,
        "robots": 1,
        "out_of_scope": 1,
        "not_http": 1,
        "invalid_url": 1,
        "max_depth": 1,
        "alias": 1,
    }
    assert job.status().skipped == expected

    job = crawl(exclude="drop", max_depth=None, scope="any", ignore_robots=True, allow_address=elsewhere.url)
    assert (sorted(server.pages[3:]), elsewhere.targets) == (["/b.zip", "/deep", "/private"], ["/"])
    assert job.status().skipped == {"excluded": 1, "not_http": 1, "invalid_url": 1, "alias": 1}


def test_a_refused_spelling_does_not_mark_its_key(serve, crawl):
    server = serve({"/docs/": links("/docs/a/", "/docs/b", "/blog/b"), "/docs/b": links("/docs/a")})
    crawl(f"{server.url}/docs/", scope="prefix", include="[ab]$")
    assert server.pages == ["/docs/", "/docs/b", "/docs/a"]


def test_the_scope_follows_a_seed_that_redirects(serve, crawl):
    new = serve({"/home": links("/team"), "/team": redirect("/team/", 301), "/team/": links("ann")})
    old = serve({"/": redirect(f"{new.url}/home", 301)})
    records = by_path(crawl(old.url, allow_address=new.url))
    assert new.targets == ["/robots.txt", "/home", "/team", "/team/", "/team/ann"]
    assert {path: (record.status, record.depth) for path, record in records.items()} == {
        "/": (301, 0),
        "/home": (200, 0),
        "/team": (200, 1),
        "/team/ann": (404, 2),
    }


def test_an_endless_chain_of_redirects_ends(serve, crawl):
    server = serve(lambda hit: redirect(hit.target + "x") if hit.target.startswith("/x") else links("/x"))
    job = crawl(server.url)
    assert (job.status().errors, len(server.pages)) == ({"redirect_loop": 1}, 22)


def test_retries_back_off_and_a_page_that_keeps_failing_gets_a_record(serve, crawl):
    flaky = in_turn(reply(status=500), [], links("/behind"))
    server = serve({"/": links("/flaky", "/broken"), "/flaky": flaky, "/broken": reply(status=502)})
    job = crawl(server.url, backoff=0.2)
    records = by_path(job)
    assert (records["/flaky"].status, records["/broken"].status, job.status().failed) == (200, 502, 1)
    assert "/behind" in records
    times = [hit.arrived for hit in server.hits if hit.target == "/broken"]
    gaps = [later - earlier for earlier, later in itertools.pairwise(times)]
    assert all(gap >= least for gap, least in zip(gaps, (0.2, 0.4, 0.8), strict=True))

    server.routes["/broken"], before = links("/new"), len(server.hits)
    job = crawl(retry_failed=True)
    assert (server.targets[before:], job.status().failed, job.status().fetched) == (["/broken", "/new"], 0, 5)


def test_the_page_limit_is_exact_and_can_be_raised(serve, crawl):
    server = serve(tree(300), hosts=2)
    for limit in (37, 150):
        status = crawl(*server.urls, max_pages=limit, fetchers=2, per_domain=8).status()
        assert (status.state, status.stop_reason) == ("stopped", "max_pages")
        assert status.fetched == len(server.pages) == limit
    assert crawl(max_pages=None).status().fetched == len(server.pages) == 600


def test_the_page_limit_of_a_domain(serve, crawl):
    server = serve(tree(60), hosts=3)
    status = crawl(*server.urls, max_pages_per_domain=10).status()
    assert (status.stop_reason, [domain["pages"] for domain in status.domains]) == (
        "max_pages_per_domain",
        [10] * 3,
    )
    assert crawl(max_pages_per_domain=None).status().fetched == len(server.pages) == 180


def test_the_time_limit_stops_a_crawl_that_would_not_end(serve, crawl_on_ray):
    server = serve(tree(10**9, latency=0.05))
    status = crawl_on_ray(server.url, max_time=1).status()
    assert (status.state, status.stop_reason) == ("stopped", "max_time")
    assert status.fetched == len(server.pages)


def test_a_seed_file_without_following(serve, crawl, capsys):
    server = serve(tree(100))
    Path("seeds.txt").write_text(
        f"# mine\n{server.url}/3\n\nnot a url\n {server.url}/4 \n{server.url}/3\n", "utf-16"
    )
    job = crawl(seeds="seeds.txt", follow=False, verbose=True)
    assert (sorted(server.pages), job.status().skipped) == (["/3", "/4"], {"invalid_url": 1})
    errors = capsys.readouterr().err
    assert "seeds.txt, line 4" in errors
    assert f"200 {server.url}/3\n" in errors


def test_seeds_on_a_new_host_need_add_seeds(serve, crawl):
    server = serve(tree(3), hosts=2)
    crawl(server.url)
    with pytest.raises(fastcrawl.UsageError, match="--add-seeds"):
        crawl(server.urls[1])
    assert crawl(server.urls[1], add_seeds=True).status().fetched == len(server.pages) == 6


def test_the_summary_warns_of_what_looks_wrong(serve, crawl, capsys):
    server = serve(lambda hit: reply(status=403) if hit.target[1:].isdigit() else links("/1", "/2"))
    crawl(server.url, select=["link=a", "price=.price"], quiet=True)
    assert capsys.readouterr().err.splitlines()[:2] == [
        "warning: 2 of 3 pages were refused (401, 403 or 429): the site may bar crawlers.",
        "warning: --select price=.price never matched.",
    ]


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({"/robots.txt": reply("User-agent: *\nDisallow: /")}, "robots.txt forbids"),
        ({"/robots.txt": reply(status=500)}, "robots.txt: status 500"),
        ({}, "gave status 404"),
    ],
)
def test_a_crawl_with_no_page_fails_and_is_tried_afresh(serve, crawl, routes, cause):
    server = serve(routes)
    with pytest.raises(fastcrawl.CrawlError, match=f"no seed could be fetched: .*{cause}"):
        crawl(server.url)
    server.routes = tree(2)
    assert crawl(server.url).status().fetched == 2


def test_key_options_are_fixed_for_the_life_of_a_job(serve, crawl):
    server = serve({"/": links("/a", "/a/", "/a?ref=1", "/a?session=1")})
    crawl(server.url, drop_param="ref", keep_param="session", keep_trailing_slash=True)
    assert sorted(server.pages) == ["/", "/a", "/a/", "/a?session=1"]
    with pytest.raises(fastcrawl.UsageError, match=r"--drop-param is fixed .* has --drop-param ref"):
        crawl(drop_param="other")


def test_the_status_accounts_for_a_bloom_filter(serve, crawl):
    server = serve({"/": links(*(f"/{number}" for number in range(5000)))})
    status = crawl(server.url, dedup="bloom", capacity=5000, error_rate=0.2, max_pages=1).status()
    lost, expected = 5001 - status.seen, status.dedup["expected_errors"]
    assert (status.dedup["kind"], status.queued) == ("bloom", status.seen - 1)
    assert 0.9 < status.dedup["fill"] < 1
    assert lost > 100
    assert expected == pytest.approx(lost, rel=0.3)
    later = crawl(dedup="exact", max_pages=2).status()
    assert (later.dedup["kind"], later.dedup["expected_errors"], later.seen) == (
        "exact",
        expected,
        status.seen,
    )


def test_a_thousand_patterns(serve, crawl):
    server = serve({"/": links("/part-7/a/1", "/part-999/b/22", "/part-999/b/x", "/part-1000/c/3")})
    job = crawl(server.url, exclude=[rf"/part-{number}/\w+/\d+$" for number in range(1000)])
    assert (sorted(server.pages), job.status().skipped) == (
        ["/", "/part-1000/c/3", "/part-999/b/x"],
        {"excluded": 2},
    )
