"""Our own network's faults are waited out and never recorded. Dead hosts never keep a run from ending."""

import math
import os
import random
import shutil
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from support.server import certified, links, tree
from support.shared import ROOT
from support.simulation import SCHEDULES, START, Faults, Simulation, Web

HOSTS = ("a.com", "x.a.com", "b.com", "c.com", "d.com")


def troubled(seed):
    """A web with outages, with dead hosts and pages, with both or with neither."""
    chance = random.Random(seed)
    web = Web.random(chance, chance.randint(6, 24), HOSTS)
    for _ in range(chance.choice([0, 1, 1, 2])):
        start = chance.choice([0, 1, 2, 4, 8, 120]) * chance.uniform(0.5, 1.5)
        length = chance.choice([3, 20, 100, 100, 2000])
        web.outages.append((start, start + length, chance.choice(["no route", "no name server", "silence"])))
    for host in chance.sample(HOSTS[1:], chance.choice([0, 0, 1, 2])):
        web.dead[host] = (
            chance.choice([0, 0, 3]),
            chance.choice(["silence", "no such name", "refused", "mute"]),
        )
    for url in chance.sample(sorted(web.pages), chance.choice([0, 0, 0, 1])):
        web.dead[url] = 0, "mute"
    faults = Faults(**{kind: chance.choice([0, 0, 0.03]) for kind in ("drop", "repeat", "delay", "crash")})
    return Simulation(
        seed,
        web,
        faults,
        max_active_domains=chance.choice([1, 8]),
        retries=chance.choice([0, 1, 3]),
        rate=chance.choice([1.0, math.inf]),
        timeout=chance.choice([1.0, 30.0]),
        give_up_after=300.0,
    )


def may_hide_in_one_timeout(simulation):
    """With no retries, an outage that is over before a request has timed out leaves no sign of itself."""
    settings, outages = simulation.settings, simulation.web.outages
    return not settings.retries and any(end - start < settings.max_silence + 3 for start, end, _ in outages)


@pytest.mark.timeout(900)
def test_a_job_is_complete_only_if_every_reachable_page_is_stored():
    met = Counter()
    for seed in range(SCHEDULES // 2):
        simulation = troubled(seed)
        web = simulation.web
        simulation.run()
        status = simulation.status()
        is_whole = simulation.records().keys() == web.depths().keys()
        assert is_whole if status.complete else web.dead or not is_whole, seed
        failed = [url for (url,) in simulation.query("SELECT url FROM pages WHERE failed")]
        false_failures = [url for url in failed if url not in web.dead and url.split("/")[2] not in web.dead]
        assert not false_failures or may_hide_in_one_timeout(simulation), seed
        met.update(problem["kind"] for problem in status.problems)
        met["whole after an outage"] += status.complete and any(
            START + start < simulation.now and end - start >= 20 for start, end, _ in web.outages
        )

        web.outages, web.dead = [], {}
        assert simulation.run(retry_failed=True) == "finished", seed
        assert simulation.status().complete, seed
        assert simulation.records().keys() == web.depths().keys(), seed
    assert min(met[kind] for kind in ("parked", "failed", "whole after an outage")) > SCHEDULES // 40, met


@pytest.mark.parametrize("way", ["no route", "no name server", "silence", "mute"])
@pytest.mark.parametrize("seed", range(25))
def test_an_outage_in_the_middle_of_a_crawl_costs_nothing(seed, way):
    chance = random.Random(seed)
    web = Web.random(chance, 80, HOSTS)
    start = chance.uniform(1, 8)
    web.outages = [(start, start + (length := chance.choice([15, 100, 600])), way)]
    retries = chance.choice([0, 3]) if length > 15 else 1
    simulation = Simulation(seed, web, max_active_domains=8, retries=retries)
    assert simulation.run() == "finished"
    assert simulation.status().complete
    assert simulation.records().keys() == web.depths().keys()
    assert simulation.now - START < start + length + 150, "the crawl must be back at its pace soon"


def test_an_outage_that_outlasts_the_limit_ends_the_run_with_the_queue_kept():
    web = Web.random(random.Random(1), 80, HOSTS)
    web.outages = [(3, math.inf, "no route")]
    simulation = Simulation(1, web, max_active_domains=8, retries=3, give_up_after=120.0)
    assert simulation.run() == "parked"
    assert 120 < simulation.now - START < 200
    status = simulation.status()
    assert (status.failed, sum(each["count"] for each in status.problems)) == (0, status.queued)


def test_more_mute_hosts_than_fit_in_memory_are_given_up():
    seeds = [f"http://host{number}.com/" for number in range(620)]
    web = Web({seed: [] for seed in seeds}, seeds)
    web.dead = {seed.split("/")[2]: (0, "mute") for number, seed in enumerate(seeds) if number % 31}
    options = {"workers": 26, "timeout": 1.0, "retries": 2, "backoff": 35.0, "per_address": 26}
    simulation = Simulation(1, web, max_active_domains=200, **options)
    assert simulation.run(seconds=1500) == "parked"
    assert (len(simulation.records()), simulation.status().held) == (20, {"parked": 600})


@pytest.mark.both_transports
def test_a_blip_of_dns_breaks_no_link_and_moves_no_bare_domain_to_http(serve, crawl, names, tmp_path):
    def flaky():
        if time.monotonic() < blip.setdefault("until", time.monotonic() + 1.5):
            raise socket.gaierror(socket.EAI_AGAIN, "try again")
        return ["127.0.0.1"]

    blip = {}
    hosts = [f"site{number}.org" for number in range(6)]
    names.update(dict.fromkeys(hosts, flaky))
    secure = serve({"/": links()}, tls=certified(*hosts))
    home = serve({"/": links(*(f"https://{host}:{secure.port}/" for host in [*hosts[:3], "gone.org"]))})
    (tmp_path / "seeds").write_text("\n".join([home.url, *(f"{host}:{secure.port}" for host in hosts[3:])]))
    status = crawl(
        seeds="seeds", ca_bundle="ca.pem", scope="any", retries=1, allow_address=secure.url
    ).status()
    assert (status.statuses, status.errors, status.skipped) == ({200: 7}, {"dns": 1}, {})


@pytest.mark.both_transports
def test_a_site_that_comes_back_is_waited_for_and_the_run_says_so(serve, crawl, monkeypatch, capsys):
    def route(hit):
        if hit.target == "/5" and not restart.is_alive() and not restart.finished.is_set():
            restart.start()
            server.close()
        return site(hit)

    monkeypatch.setattr("fastcrawl._scheduler.progress.OUTAGE_AFTER", 0.5)
    site = tree(20)
    server = serve(route)
    restart = threading.Timer(2, serve, [site], {"port": server.port})
    status = crawl(server.url, retries=0, per_domain=1).status()
    assert (status.complete, status.fetched) == (True, 20)
    assert "a site has stopped answering" in capsys.readouterr().err


@pytest.mark.waits
def test_five_sites_whose_route_is_gone_for_100_seconds_end_whole():
    in_namespace = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if os.geteuid() or not shutil.which("ip"):
        pytest.skip("it needs root and iproute2, to change the routes in a network namespace of its own")
    trial = [sys.executable, ROOT / "benches" / "outages.py", "route", "--only", "requests"]
    done = subprocess.run([*in_namespace, *trial], capture_output=True, text=True, timeout=230)
    assert done.returncode == 0, done.stderr
    assert "waiting for up to" in done.stderr
