"""Shards that request one domain keep to its limits together, as its server sees it."""

import itertools
import math
import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fastcrawl import CrawlError, _core
from fastcrawl._model.lease import SUBREQUEST_LEASE, DomainLimits, Lease
from fastcrawl._model.request import Kind, Request
from fastcrawl._politeness.rate_limiter import LoanReturn
from fastcrawl._settings import Settings
from fastcrawl._shards import turns
from fastcrawl._shards.folder_store import FolderStore
from fastcrawl._shards.rate_limiter import ShardRateLimiter
from support.applications import script, scripted
from support.browser import required_browser
from support.politeness import by_domain, offences
from support.server import reply

LIMITS = DomainLimits(rate=4, burst=4, delay=1, connections=2, share=2)
SCRIPT = "http://scripts.example/a.js"
OWNER = _core.shard_of(SCRIPT, 2)
OTHER = 3 - OWNER


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture(params=["folder", "redis"])
def redis_url(request):
    return request.getfixturevalue("redis").url if request.param == "redis" else None


def render_in_two_shards(serve, crawl, *, scripts, robots="", own_pages=0, **options):
    """Each shard renders a page that loads its scripts from a third host. Gives the hits of that host."""
    required_browser()

    def route(hit):
        if hit.target == "/robots.txt":
            return reply(robots if hit.domain == "127.0.0.1" else "", type="text/plain")
        if hit.target == "/":
            sources = (f"{server.url}/{hit.domain}/{number}.js" for number in range(scripts))
            return scripted("", "".join(f"<script defer src={source}></script>" for source in sources))
        time.sleep(0.1)
        return script("show('x')")

    server = serve(route, hosts=8)
    sites = {_core.shard_of(url, 2): url for url in server.urls[1:]}
    seeds = [*sites.values(), *(f"{server.url}/own/{number}" for number in range(own_pages))]

    options["allow_address"] = server.url

    def run(number):
        job = crawl(
            *seeds, job=str(number), shard=f"{number}/2", render="always", select="x=#root", **options
        )
        return [record.data for record in job.records() if record.rendered]

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, (1, 2))) == [[{"x": "x" * scripts}]] * 2
    return by_domain(server.hits)["127.0.0.1"]


def test_the_rate_and_the_connections_hold_while_one_shard_also_crawls_the_host(serve, crawl, redis_url):
    limits = {"rate": 6, "burst": 2, "per_domain": 1}
    hits = render_in_two_shards(serve, crawl, scripts=6, own_pages=12, redis=redis_url, **limits)
    assert sum(hit.target != "/robots.txt" for hit in hits) == 24
    assert offences(hits, rate=6, burst=2, connections=1) == {}


def test_the_crawl_delay_holds(serve, crawl):
    hits = render_in_two_shards(serve, crawl, scripts=3, robots="User-agent: *\nCrawl-delay: 0.4")
    gaps = [b.arrived - a.ended for a, b in itertools.pairwise(hits) if b.target != "/robots.txt"]
    assert (len(gaps), min(gaps) >= 0.39) == (6, True)


def limiter(number, redis=None):
    return ShardRateLimiter("limiter", Settings(shard=f"{number}/2", render="always", redis=redis), -math.inf)


def lease(url=SCRIPT, limits=LIMITS):
    request = Request(key=b"", url=url, depth=0, referrer="http://page.example/", kind=Kind.RESOURCE)
    return Lease(SUBREQUEST_LEASE, "scripts.example", "fetcher", math.inf, limits, (request,))


def give_back(limiter, permit, now, **changes):
    for name, value in changes.items():
        setattr(permit.bucket, name, value)
    message = LoanReturn("scripts.example", "fetcher", permit.loan, permit.serial, permit.bucket)
    return limiter.receive([message], now)


def test_a_busy_shard_hands_on_its_turn_with_the_pause_and_the_delay(redis_url):
    first, second = limiter(OWNER, redis_url), limiter(OTHER, redis_url)
    ((_, permit),) = first.receive([lease()], 0)
    robots = lease("http://scripts.example/robots.txt", LIMITS._replace(delay=0))
    assert second.receive([robots], 500) == []
    assert first.receive([lease()], 3) == []
    assert give_back(first, permit, 4, paused_until=3600) == []
    ((_, handed_on),) = second.tick(501)
    assert (3500 < handed_on.bucket.paused_until <= 3600, handed_on.lease.limits.delay >= 1) == (True, True)
    assert first.tick(5) == []


def test_the_turn_of_a_dead_shard_expires_with_an_empty_bucket(redis_url, monkeypatch):
    monkeypatch.setattr(turns, "PLACE_LIFETIME", 0.05)
    assert len(limiter(OWNER, redis_url).receive([lease()], 0)) == 1
    time.sleep(0.1)
    ((_, permit),) = limiter(OTHER, redis_url).receive([lease()], 0)
    assert (permit.bucket.tokens, permit.bucket.counted_at) == (0, pytest.approx(0, abs=1e-3))


def test_while_redis_is_away_only_the_shard_that_crawls_a_domain_requests_it(redis):
    owner, other = limiter(OWNER, redis.url), limiter(OTHER, redis.url)
    redis.stop()
    assert (len(owner.receive([lease()], 0)), other.receive([lease()], 0)) == (1, [])


def test_shards_on_two_machines_without_redis_divide_the_limits(tmp_path, monkeypatch):
    for number in (1, 2):
        monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(dir=tmp_path))
        ((_, permit),) = limiter(number).receive([lease()], 0)
        assert permit.lease.limits == DomainLimits(rate=2, burst=2, delay=2, connections=1, share=1)


def test_shards_on_one_machine_have_the_whole_limits():
    limiter(OTHER).tick(0)
    ((_, permit),) = limiter(OWNER).receive([lease()], 0)
    assert permit.lease.limits == LIMITS


def test_expired_files_are_deleted(tmp_path):
    def write(entry, lifetime):
        entry.value, entry.expires_at = b"value", entry.now + lifetime

    store = FolderStore()
    store.update("old", lambda entry: write(entry, -1))
    store.update("new", lambda entry: write(entry, 600))
    FolderStore().update("new", lambda entry: write(entry, 600))
    assert len(list(tmp_path.glob("fastcrawl-1-turns-*/*"))) == 1


def test_a_link_in_the_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / f"fastcrawl-1-turns-{os.geteuid()}").symlink_to("elsewhere")
    with pytest.raises(CrawlError, match="Set TMPDIR"):
        limiter(OWNER).receive([lease()], 0)
    assert list((tmp_path / "elsewhere").iterdir()) == []
