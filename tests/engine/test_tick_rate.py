from fastcrawl._engine.handles import TickRate
from fastcrawl._model.lease import LEASE_LIFETIME, MAX_WAIT_IN_FETCHER


def test_only_a_slow_crawl_gets_fewer_ticks():
    rate, intervals = TickRate(), []
    for now, results in [(60, 1000), (64, 1000), (65, 1010), (70, 2000)]:
        rate.on_progress(results, now)
        intervals.append(rate.interval(0.25))
    assert intervals == [0.25, 0.25, 1.5, 0.25]


def test_a_lease_that_is_dated_from_the_oldest_heartbeat_outlasts_a_wait():
    rate = TickRate()
    rate.on_progress(0, 0)
    rate.on_progress(0, 100)
    of_fetcher = of_scheduler = rate.interval(1.0)
    assert of_fetcher + of_scheduler + MAX_WAIT_IN_FETCHER < LEASE_LIFETIME
