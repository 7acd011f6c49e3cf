"""--redis and --metrics-port."""

import signal
import threading

import pytest
import requests
from prometheus_client.parser import text_string_to_metric_families
from redis import Redis

from fastcrawl import Job, UsageError
from support.archive import holders_of
from support.cluster import free_port
from support.command import wait_until
from support.server import tree


def urls(*jobs):
    return sorted(record.url for job in jobs for record in Job(job).records())


def test_no_page_is_fetched_by_two_jobs(serve, crawl, redis, capsys):
    server = serve(tree(600, latency=0.005))
    seeds = [f"{server.url}/{number or ''}" for number in range(0, 600, 2)]
    jobs = [
        threading.Thread(target=crawl, args=seeds[::step], kwargs={"job": job, "redis": redis.url})
        for job, step in (("a", 1), ("b", -1))
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, jobs))
    assert (len(set(urls("a", "b"))), len(urls("a", "b")), server.repeats()) == (600, 600, 0)
    assert all(Job(job).status().fetched and Job(job).status().skipped["claimed"] for job in "ab")
    assert crawl(server.url, job="c", redis=redis.url).status().skipped == {"claimed": 1}
    assert "claimed every seed" in capsys.readouterr().err
    assert holders_of(b"hush", Job("a")) == []
    assert crawl(job="c", redis=None).status().fetched == 600


@pytest.mark.parametrize("options", [{}, {"shard": "1/2"}])
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (":hush@", ":wrong@", "refuses the password"),
        (":hush@", "nobody:hush@", "refuses the password or the user name"),
        (":hush@", "", "needs a password"),
        ("/0", "/99", "no database of that number"),
    ],
)
def test_a_url_that_redis_turns_down_ends_the_run(serve, crawl, redis, options, old, new, words):
    server = serve(tree(1))
    with pytest.raises(UsageError, match=words) as error:
        crawl(server.url, redis=redis.url.replace(old, new), **options)
    assert not server.hits and "hush" not in str(error.value) and "wrong" not in str(error.value)


def test_a_percent_encoded_password_works(serve, crawl, redis):
    Redis.from_url(redis.url).config_set("requirepass", "a/b#c?")
    job = crawl(serve(tree(3)).url, redis=redis.url.replace("hush", "a%2Fb%23c%3F"))
    assert job.status().fetched == 3


def test_a_kill_loses_no_claim_and_a_crawl_waits_for_redis(serve, start, redis):
    server = serve(tree(300, latency=0.03))
    command = "run", server.url, "--rate", "inf", "--redis", redis.url, "--fetchers", "1"
    first = start(*command)
    wait_until(lambda: len(server.pages) > 40)
    first.process.kill()
    first.finish(-signal.SIGKILL)
    redis.stop()
    second = start(*command)
    wait_until(lambda: "waiting for Redis at redis://127.0.0.1" in second.errors())
    assert Job("crawl").status().fetched < 300
    redis.start()
    assert "hush" not in second.finish()
    assert (len(urls("crawl")), Job("crawl").status().skipped) == (300, {})


def test_metrics(serve, crawl):
    def route(hit):
        if hit.target == "/20":
            texts.append(wait_until(lambda: 'class="2xx"' in (text := requests.get(url).text) and text))
        return tree(21)(hit)

    texts, url = [], f"http://127.0.0.1:{(port := free_port())}/metrics"
    server = serve(route)
    crawl(server.url, metrics_port=port)
    samples = [each for family in text_string_to_metric_families(texts[0]) for each in family.samples]
    values = {(each.name, *each.labels.values()): each.value for each in samples}
    assert values["fastcrawl_records", "fetched"] == values["fastcrawl_responses", "2xx"] > 0
    assert values[("fastcrawl_queued",)] > 0 and "127.0.0.1" not in texts[0]
    with pytest.raises(UsageError, match="cannot serve metrics"):
        crawl(metrics_port=server.port)
