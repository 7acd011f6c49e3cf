from fastcrawl._model.lease import LEASE_LIFETIME, MAX_WAIT_IN_FETCHER
from fastcrawl._runtime.ray.polling import PollingRate


def test_only_a_slow_crawl_is_polled_less_often():
    rate, intervals = PollingRate(), []
    for now, results in [(60, 1000), (64, 1000), (65, 1010), (70, 2000)]:
        rate.on_progress(results, now)
        intervals.append(rate.interval(0.25))
    assert intervals == [0.25, 0.25, 1.5, 0.25]


def test_a_lease_that_is_dated_from_the_oldest_heartbeat_outlasts_a_wait():
    rate = PollingRate()
    rate.on_progress(0, 0)
    rate.on_progress(0, 100)
    of_fetcher, of_scheduler, of_driver = map(rate.interval, (1.0, 0.15, 0.05))
    assert of_fetcher + of_scheduler + 2 * of_driver + MAX_WAIT_IN_FETCHER < LEASE_LIFETIME
