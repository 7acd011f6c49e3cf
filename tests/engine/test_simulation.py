"""Whole crawls of small random webs, under every fault that the ring promises to survive."""

import math
import random
from collections import Counter

import pytest

from support.politeness import offences
from support.simulation import SCHEDULES, Faults, Simulation, Web

RARE_SEED = 1552
"""Few schedules crash just as a damaged checkpoint is replaced by the previous one."""


def hostile(seed, **given):
    chance = random.Random(seed)
    rates = {
        kind: chance.choice([0, 0.03, 0.15]) for kind in ("drop", "repeat", "delay", "crash", "bad_reply")
    }
    faults = Faults(**rates, death=chance.choice([0, 0.3]), damage=0.3)
    given = {
        "rate": chance.choice([1.0, 8.0, math.inf]),
        "burst": chance.choice([1, 3]),
        "per_domain": chance.choice([1, 2, 4]),
        "checkpoint_pages": chance.choice([1, 3, 100]),
        "max_depth": chance.choice([None, None, 2]),
        "per_address": chance.choice([1, 8]),
        "delay": chance.choice([None, None, None, 0.5, 5.0]),
        "limiters": chance.choice([1, 2]),
        "timeout": 1.0,
    } | given
    return Simulation(
        seed,
        Web.random(chance, chance.randint(4, 14)),
        faults,
        max_active_domains=chance.choice([1, 8]),
        **given,
    )


@pytest.mark.timeout(900)
def test_every_schedule_ends_with_exactly_the_reachable_pages_and_is_polite():
    met = Counter()
    for seed in (*range(SCHEDULES), RARE_SEED):
        simulation = hostile(seed)
        simulation.archives_robots = seed % 2 == 1
        settings = simulation.settings
        assert simulation.run() == "finished", seed
        records, expected = simulation.records(), simulation.web.depths(settings.max_depth)
        assert records.keys() == expected.keys(), seed
        assert settings.max_depth is None or records == expected, seed
        assert simulation.query("SELECT count(*) FROM pages") == [(len(expected),)], seed
        assert simulation.archived() == [sorted(expected)] * 2, seed
        assert not offences(simulation.hits, settings.rate, settings.burst, settings.per_domain), seed
        met += simulation.faults.met
    steps = [
        *(
            "commit pages.sqlite",
            "committed pages.sqlite",
            "commit frontier.sqlite",
            "committed frontier.sqlite",
        ),
        *(
            "create warc",
            "write warc",
            "sync warc",
            "truncate warc",
            "write seen.log",
            "sync seen.log",
            "truncate seen.log",
            "write checkpoint.tmp",
            "sync checkpoint.tmp",
        ),
        *(
            "rename checkpoint.msgpack",
            "rename checkpoint.tmp",
            "rename checkpoint.previous.msgpack",
            "sync .",
        ),
    ]
    assert {"drop", "repeat", "delay", "death", "bad_reply", "damage", *steps} - met.keys() == set()


def test_no_fault_loses_a_spelling_that_is_a_page_of_its_own():
    for seed in range(50):
        chance = random.Random(seed)
        endings = ("", "/", "?session=1", "/?session=2")
        urls = [f"http://a.com/p{number}{ending}" for number in range(3) for ending in endings]
        simulation = hostile(seed, max_depth=None)
        simulation.web.pages = {url: chance.sample(urls, 3) for url in ["http://a.com/", *urls]}
        assert simulation.run() == "finished", seed
        assert simulation.records().keys() == simulation.web.depths().keys(), seed


@pytest.mark.parametrize("seed", range(10))
def test_without_faults_nothing_is_requested_twice(seed):
    hosts = [f"s{n}.a.com" for n in range(40)] + [f"d{n}.com" for n in range(10)]
    web = Web.random(random.Random(seed), 400, hosts)
    simulation = Simulation(seed, web, rate=math.inf, max_active_domains=4, checkpoint_pages=50)
    assert simulation.run() == "finished"
    assert simulation.records().keys() == web.depths().keys()
    assert max(Counter(hit.url for hit in simulation.hits).values()) == 1


@pytest.mark.parametrize("seed", range(20))
def test_long_queues_and_many_sites_survive_crashes(seed):
    urls = [f"http://s{n % 20 if n % 3 else 0}.a.com/{n}" for n in range(500)]
    web = Web({"http://a.com/": urls} | {url: [] for url in urls}, ["http://a.com/"])
    faults = Faults(drop=0.005, crash=0.02, damage=0.5, bad_reply=0.005)
    simulation = Simulation(seed, web, faults, rate=math.inf, checkpoint_pages=30, latency=(0.01, 0.05))
    assert simulation.run() == "finished"
    assert simulation.records().keys() == web.depths().keys()


@pytest.mark.parametrize("seed", range(100))
def test_page_limits_are_exact_and_can_be_raised(seed):
    simulation = hostile(seed, max_pages=3, max_depth=None)
    expected = simulation.web.depths()
    simulation.run()
    assert len(simulation.records()) == min(3, len(expected))
    assert simulation.run(max_pages=None) == "finished"
    assert simulation.records().keys() == expected.keys()


@pytest.mark.parametrize("limit", ["max_pages", "max_pages_per_domain"])
@pytest.mark.parametrize("seed", range(25))
def test_a_result_that_comes_after_its_lease_expired_cannot_pass_a_page_limit(seed, limit):
    urls = [f"http://s{number}.a.com/" for number in range(12)]
    web = Web({"http://a.com/": urls} | {url: [] for url in urls}, ["http://a.com/"])
    slow = set(random.Random(seed).sample(urls, 6))

    def latency(url):
        """The first answer for a slow page takes longer than a lease lasts."""
        is_slow = url in slow
        slow.discard(url)
        return 45.0 if is_slow else 4.0

    simulation = Simulation(seed, web, Faults(delay=0.15), latency=latency, timeout=1.0, **{limit: 6})
    simulation.run()
    assert len(simulation.records()) == 6
    assert simulation.run(**{limit: None}) == "finished"
    assert simulation.records().keys() == web.pages.keys()


@pytest.mark.parametrize("seed", range(100))
def test_a_depth_limit_can_be_raised(seed):
    simulation = hostile(seed, max_depth=1)
    for depth in (1, 2, 4):
        assert simulation.run(max_depth=depth) == "finished"
        assert simulation.records() == simulation.web.depths(depth)


@pytest.mark.parametrize("seed", range(20))
def test_however_many_fetchers_die_every_page_has_a_record(seed):
    urls = [f"http://{host}.com/{number}" for host in "abcd" for number in range(30)]
    web = Web({"http://a.com/": urls} | {url: [] for url in urls}, ["http://a.com/"])
    faults = Faults(death=0.4, crash=0.01, budget=25, most_deaths=25)
    simulation = Simulation(seed, web, faults, rate=math.inf, per_domain=4, workers=16, latency=(0.2, 0.6))
    assert simulation.run() == "finished"
    errors = dict(simulation.query("SELECT url, error FROM pages"))
    assert errors.keys() == web.pages.keys()
    assert set(errors.values()) <= {None, "crashed"}


@pytest.mark.parametrize("seed", range(100))
def test_a_recrawl_visits_every_page_once_and_finds_the_new(seed):
    simulation = hostile(seed, max_depth=None)
    web = simulation.web
    simulation.run()
    old, web.edition, simulation.faults.budget = simulation.records(), "second", 12
    web.pages |= {"http://a.com/": [*web.pages["http://a.com/"], "http://b.com/new"], "http://b.com/new": []}
    assert simulation.run(revisit="all") == "finished"
    assert simulation.query("SELECT DISTINCT title FROM pages") == [("second",)]
    expected = [(url, "changed") for url in old] + [("http://b.com/new", "new")]
    assert sorted(simulation.query("SELECT url, outcome FROM visits")) == sorted(expected)


def test_no_schedule_sends_a_request_with_retry_false_twice():
    outcomes = Counter()
    for seed in range(SCHEDULES // 4):
        simulation = hostile(seed, max_depth=None)
        simulation.web.orders = 6
        assert simulation.run() == "finished", seed
        sent = Counter(hit.url for hit in simulation.hits)
        records = simulation.query("SELECT url, error FROM pages WHERE method = 'POST'")
        assert len(records) == 6, seed
        for url, error in records:
            outcomes[error, sent[url]] += 1
    assert outcomes.keys() == {(None, 1), ("outcome_unknown", 0), ("outcome_unknown", 1)}
    assert outcomes[None, 1] > 0.8 * outcomes.total()
