"""--redis-set bloom, against Kvrocks."""

import random
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis as Client

from fastcrawl import Job, UsageError, recrawl
from fastcrawl._redis.bloom_set import BloomSet, Layout, PendingKeys
from support.cluster import free_port
from support.command import wait_until
from support.server import in_turn, links, reply, tree
from support.servers import Kvrocks, Redis


@pytest.fixture
def kvrocks(tmp_path):
    with Kvrocks(tmp_path / "kvrocks") as server:
        server.options = {"redis": server.url, "redis_set": "bloom"}
        server.client = Client.from_url(server.url)
        yield server


def test_no_page_is_fetched_by_two_jobs(serve, crawl, kvrocks):
    server = serve(tree(300, latency=0.005))
    seeds = [f"{server.url}/{number or ''}" for number in range(0, 300, 2)]
    with ThreadPoolExecutor() as pool:
        jobs = list(
            pool.map(lambda step: crawl(*seeds[::step], job=f"job{step}", **kvrocks.options), (1, -1))
        )
    stored = [record.url for job in jobs for record in job.records()]
    assert (len(set(stored)), len(stored), server.repeats()) == (300, 300, 0)
    assert all(job.status().skipped["claimed"] for job in jobs)
    assert kvrocks.client.keys("*pending*") == []


def test_a_kill_between_the_mark_and_the_commit_loses_no_page(serve, start, crawl, kvrocks):
    pages = [f"/{number}" for number in range(20)]
    server = serve({"/": links(*pages)} | {page: [200.0] for page in pages})
    first = start("run", server.url, "--rate", "inf", "--redis", kvrocks.url, "--redis-set", "bloom")
    wait_until(lambda: len(server.pages) > 1)
    first.process.kill()
    first.finish(-signal.SIGKILL)
    marked = server.url + server.pages[1]
    server.routes |= dict.fromkeys(pages, reply("whole"))
    assert crawl(marked, job="other", **kvrocks.options).status().skipped == {"claimed": 1}
    crawl(redis=kvrocks.url)
    assert (Job("crawl").status().fetched, Job("crawl").status().skipped) == (21, {})
    assert kvrocks.client.keys("*pending*") == []


def test_a_job_fetches_its_own_pages_again(serve, crawl, kvrocks):
    server = serve({"/": links("/a"), "/a": in_turn(reply(status=500), reply("old"), reply("new"))})
    assert crawl(server.url, retries=0, **kvrocks.options).status().failed == 1
    job = crawl(retry_failed=True, redis=kvrocks.url)
    assert job.show(f"{server.url}/a").text == "old"
    recrawl(job.path, all=True, redis=kvrocks.url)
    assert (job.show(f"{server.url}/a").text, job.status().skipped) == ("new", {})


@pytest.mark.parametrize("error_rate", [1e-2, 1e-3])
def test_the_error_rate_holds_at_capacity(kvrocks, error_rate):
    capacity, probes = 30_000, 3000
    layout = Layout.for_size(capacity, error_rate)
    keys = [random.Random(number).randbytes(16) for number in range(capacity + probes)]
    own = BloomSet(b"a", layout).claim(kvrocks.client, keys[:capacity])
    assert len(own) >= capacity * (1 - error_rate)
    assert own == set(PendingKeys(b"a").all(kvrocks.client))
    assert BloomSet(b"b", layout).claim(kvrocks.client, keys[:1000]) == set()
    few = keys[capacity:]
    assert len(BloomSet(b"b", layout).claim(kvrocks.client, few)) >= len(few) * (1 - 2 * error_rate)


def test_a_server_that_cannot_be_used_is_named(serve, crawl, redis, kvrocks):
    server = serve(tree(1))
    with pytest.raises(UsageError, match="lacks RedisBloom's commands") as error:
        crawl(server.url, redis=redis.url, redis_set="bloom")
    assert "Redis 8" not in str(error.value)
    with Redis("node", f"--cluster-enabled yes --cluster-port {free_port()}") as node:
        for options in ({}, {"redis_set": "bloom"}, {"shard": "1/2"}):
            with pytest.raises(UsageError, match="a node of a Redis Cluster"):
                crawl(server.url, redis=node.url, **options)
    assert server.hits == []
    crawl(server.url, **kvrocks.options)
    with pytest.raises(UsageError, match="use --redis-set bloom"):
        crawl(server.url, job="other", redis=kvrocks.url)
