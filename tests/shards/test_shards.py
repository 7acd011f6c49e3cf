"""--shard, with and without --redis."""

import functools
import itertools
import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from redis import Redis

from fastcrawl import CrawlError, Job, UsageError, _core, recrawl
from support.archive import holders_of
from support.command import fastcrawl_in_process as run
from support.command import wait_until
from support.politeness import offences
from support.server import links, redirect, reply

HOSTS = 12


@pytest.fixture
def crawl(crawl):
    """The sites of these tests link to each other."""
    return functools.partial(crawl, allow_address="127.0.0.0/8")


@pytest.fixture
def web(serve):
    """Each site has three pages, and can be reached only from the last page of another."""

    def route(hit):
        site = int(hit.domain.rpartition(".")[2]) - 1
        further = [f"{url}/" for url in server.urls[2 * site + 1 : 2 * site + 3]]
        pages = {"/": links("/a", "/b"), "/a": links("/", f"{server.url}/b"), "/b": links(*further)}
        return server.extra.get((site, hit.target)) or pages.get(hit.target, reply(status=404))

    server = serve(route, hosts=HOSTS)
    server.extra = {}
    return server


def together(function, total=3, folder="all"):
    """Calls the function for each shard at once, with its folder and its --shard."""
    with ThreadPoolExecutor(total) as pool:
        numbers = range(1, total + 1)
        return list(pool.map(lambda number: function(f"{folder}/{number}", f"{number}/{total}"), numbers))


def urls(*jobs):
    return sorted(record.url for job in jobs for record in job.records())


def other_shards_url(web, url, total=3):
    return next(each for each in web.urls if _core.shard_of(each, total) != _core.shard_of(url, total))


def test_a_domain_always_falls_to_the_same_shard():
    hosts = ["example.com", "www.example.com:8080", "a.b.example.com", "example.co.uk", "127.0.0.1"]
    assert [_core.shard_of(f"https://{host}/", 100) for host in hosts] == [48, 48, 48, 12, 65]
    shards = [_core.shard_of(f"http://site{number}.example/", 4) for number in range(4000)]
    assert all(900 < shards.count(shard) < 1100 for shard in (1, 2, 3, 4))


@pytest.mark.parametrize("options", [{}, {"max_depth": 4}], ids=str)
def test_shards_give_the_pages_of_one_job(web, crawl, redis, options):
    whole = crawl(web.url, scope="any", job="one", **options)
    web.hits.clear()
    jobs = together(
        lambda job, shard: crawl(web.url, scope="any", job=job, shard=shard, redis=redis.url, **options)
    )
    assert (urls(*jobs), web.repeats()) == (urls(whole), 0)
    for number, job in enumerate(jobs, 1):
        assert {_core.shard_of(url, 3) for url in urls(job)} == {number}
        assert holders_of(b"hush", job) == []

    status = json.loads(run("status", "all", "--json").stdout)
    assert (status["state"], status["complete"], status["fetched"]) == ("finished", True, len(urls(whole)))
    exported = run("export", "all/3", "all/1", "all/2", "--select", "link=a@href").stdout.splitlines()
    assert {row["url"]: row["data"] for row in map(json.loads, exported)} == {
        record.url: record.data for record in whole.records(select="link=a@href")
    }
    assert Redis.from_url(redis.url).keys() == [b"fastcrawl:1:shards"]


def test_a_later_round_waits_for_every_shard(web, crawl, redis):
    options = {"scope": "any", "redis": redis.url}
    together(lambda job, shard: crawl(web.url, job=job, shard=shard, **options))
    new = f"{other_shards_url(web, web.url)}/new"
    web.extra[0, "/a"] = links(new)
    last = f"all/{_core.shard_of(web.url, 3)}"

    def revisit(job, _):
        if job == last:
            wait_until(lambda: len(web.pages) > before + 10)
        return recrawl(job, all=True, redis=redis.url)

    before = len(web.pages)
    assert new in urls(*together(revisit))
    # The same Redis then serves another crawl.
    again = together(lambda job, shard: crawl(web.url, job=job, shard=shard, **options), 2, "again")
    assert len(urls(*again)) == 3 * HOSTS + 1


def test_scope_sitemaps_and_requests_cross_shards(serve, crawl, redis):
    def handle(page):
        if page.url.endswith("/home"):
            yield page.follow(f"{third}/asked", data={"from": "home"})
        yield {"data": page.data}

    web = serve(lambda hit: pages.get(hit.target, reply("<p>")), hosts=HOSTS)
    first, second, third = ({_core.shard_of(url, 3): url for url in web.urls}[number] for number in (1, 2, 3))
    pages = {
        "/old": redirect(f"{second}/home"),
        "/seed": links(f"{second}/linked"),
        "/robots.txt": reply(f"Sitemap: {third}/map.txt", type="text/plain"),
        "/map.txt": reply(f"{first}/listed", type="text/plain"),
    }
    seeds = f"{first}/old", f"{third}/seed"
    options = {"redis": redis.url, "follow_sitemaps": True, "extract": handle}
    jobs = together(lambda job, shard: crawl(*seeds, job=job, shard=shard, **options))
    assert urls(*jobs) == sorted(
        [*seeds, f"{first}/listed", f"{second}/home", f"{second}/linked", f"{third}/asked"]
    )
    assert [{"data": {"from": "home"}}] in [record.data for record in jobs[2].records()]
    assert web.repeats() == 0


def test_without_redis_a_link_is_skipped_and_can_be_forwarded_later(web, crawl, redis):
    owner = _core.shard_of(web.url, 3)
    jobs = together(lambda job, shard: crawl(web.url, scope="any", job=job, shard=shard))
    assert {_core.shard_of(url, 3) for url in urls(*jobs)} == {owner}
    assert all(job.status().skipped["other_shard"] and job.status().complete for job in jobs)
    assert f"belongs to shard {owner}/3" in run("explain", f"all/{owner % 3 + 1}", f"{web.url}/a").stdout
    jobs = together(lambda job, _: crawl(job=job, redis=redis.url))
    assert (len(urls(*jobs)), web.repeats(), [job.status().skipped for job in jobs]) == (
        3 * HOSTS,
        0,
        [{}] * 3,
    )


def test_a_kill_and_a_redis_that_forgets_lose_nothing(web, start, redis):
    def shard(number):
        options = f"--scope any --rate 4 --burst 1 --fetchers 1 --limiters 1 --shard {number}/2"
        options += " --allow-address 127.0.0.0/8"
        return start("run", web.url, "--job", f"all/{number}", "--redis", redis.url, *options.split())

    victim, other = shard(1), shard(2)
    wait_until(lambda: len({_core.shard_of(f"http://{hit.domain}/", 2) for hit in web.hits}) == 2)
    victim.process.kill()
    victim.finish(-signal.SIGKILL)
    redis.stop()
    wait_until(lambda: "waiting for Redis" in other.errors())
    shutil.rmtree(redis.folder / "appendonlydir")
    redis.start()
    shard(1).finish()
    other.finish()
    stored = urls(Job("all/1"), Job("all/2"))
    assert len(stored) == len(set(stored)) == 3 * HOSTS
    assert offences(web.hits, rate=4, burst=1, connections=2, jitter=0.05) == {}


def test_a_shard_that_runs_alone_says_what_it_lacks(web, crawl, redis, monkeypatch, capsys):
    monkeypatch.setattr("fastcrawl._shards.exchange.SILENT_AFTER", 0.1)
    owner = _core.shard_of(web.url, 2)
    web.extra[0, "/"] = links(other_shards_url(web, web.url, 2))
    options = {"scope": "any", "redis": redis.url, "max_time": 1}
    job = crawl(web.url, job="all/a", shard=f"{owner}/2", **options)
    assert f"shard {3 - owner}/2 is not running" in capsys.readouterr().err
    assert [(each["kind"], each["count"]) for each in job.status().problems] == [("not_forwarded", 1)]
    assert "1 shard not among the folders" in run("status", "all").stdout
    assert "lacks the shards" in run("export", "all").stderr
    with pytest.raises(CrawlError, match="of another crawl"):
        crawl(web.url, job="all/b", shard=f"{owner}/2", **options)
    assert "not of one crawl" in run("status", "all", status=2).stderr
    with pytest.raises(CrawlError, match="give all shards the same"):
        crawl(web.url, job="c", shard=f"{3 - owner}/2", drop_param="x", **options)


def test_a_folder_that_was_restored_alone_is_refused(web, crawl, redis):
    def shard(job, shard, **options):
        return crawl(web.url, job=job, shard=shard, scope="any", redis=redis.url, **options)

    together(lambda *place: shard(*place, max_depth=0), 2)
    shutil.copytree("all/1", "older")
    together(lambda *place: shard(*place, max_depth=None), 2)
    with pytest.raises(CrawlError, match="an older copy"):
        shard("older", "1/2")


def test_a_removed_url_leaves_the_links_that_wait(web, crawl, redis):
    web.extra[0, "/SECRET"] = links(other_shards_url(web, web.url, 2))
    options = {"scope": "any", "redis": redis.url, "max_time": 1}
    job = crawl(f"{web.url}/SECRET", shard=f"{_core.shard_of(web.url, 2)}/2", **options)
    job.remove("SECRET")
    assert [each["kind"] for each in job.status().problems] == ["not_forwarded"]
    assert not any(b"SECRET" in path.read_bytes() for path in job.path.iterdir() if path.is_file())


def test_jobs_that_are_no_shards_are_not_read_together(web, crawl):
    for job in "ab":
        crawl(web.url, job=job, max_pages=1)
    assert "is no shard" in run("export", "a", "b", status=2).stderr
    assert "there is no job in ." in run("status", ".", status=1).stderr


@pytest.mark.parametrize(
    ("options", "words"),
    [
        *zip(
            ({"shard": text} for text in ("0/4", "5/4", "4", "1/257", "a/b")), itertools.repeat("must be K/N")
        ),
        ({"shard": "1/2", "check_links": True}, "leave out --shard"),
        ({"redis_set": "bloom"}, "give --redis URL too"),
    ],
)
def test_options_that_cannot_work(crawl, options, words):
    with pytest.raises(UsageError, match=words):
        crawl("http://127.0.0.1:9/", **options)
    assert not Path("crawl").exists()
