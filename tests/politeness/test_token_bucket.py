import math
import random
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcrawl._model.lease import DomainLimits
from fastcrawl._politeness.politeness import Hours
from fastcrawl._politeness.token_bucket import MAX_PAUSE, AutoThrottle, TokenBucket


def after(throttle, latency, times, healthy=True):
    for _ in range(times):
        throttle = throttle.after(latency, healthy=healthy, is_page=True, gap=0.5)
    return throttle


@pytest.mark.parametrize("latency", [0.01, 0.3, 5.0])
def test_a_steady_site_is_not_throttled(latency):
    quick_robots = AutoThrottle().after(0.001, healthy=True, is_page=False, gap=0.5)
    assert after(quick_robots, latency, 50).interval(2) == 0


def test_a_few_cached_pages_do_not_make_the_others_look_slow():
    throttle = AutoThrottle()
    for latency in [0.005, 0.8, 0.8, 0.8] * 30:
        throttle = after(throttle, latency, 1)
        assert throttle.interval(2) == 0


@pytest.mark.parametrize(("latency", "healthy"), [(2.0, True), (0.1, False)])
def test_rising_latency_or_errors_slow_it_and_recovery_is_gradual(latency, healthy):
    calm = after(AutoThrottle(), 0.1, 20)
    worsening = [after(calm, latency, times, healthy).interval(2) for times in (0, 4, 12)]
    assert 0 == worsening[0] < worsening[1] < worsening[2] > 1
    recovering = [after(after(calm, latency, 12, healthy), 0.1, times).interval(2) for times in range(30)]
    assert recovering == sorted(recovering, reverse=True)
    assert recovering[1] > recovering[0] / 2
    assert recovering[-1] == 0


def test_the_slowest_rule_wins():
    bucket, limits = TokenBucket(0.0, 100.0, 100.0, last_sent_at=100.0), DomainLimits(1.0, 5, 0.0, 2, 2, True)
    assert bucket.ready_at(limits, 0) == (101, "rate")
    limits = limits._replace(delay=2.0)
    assert bucket.ready_at(limits, 0) == (102, "delay")
    bucket.throttle = AutoThrottle(latency=3.25, baseline=0.0, pages=9)
    assert bucket.ready_at(limits, 0) == (106, "throttle")
    assert bucket.ready_at(limits._replace(autothrottle=False), 0) == (102, "delay")
    bucket.on_overload(100.0, 60.0, 1.0, random.Random(1))
    assert bucket.ready_at(limits, 0) == (160, "pause")
    assert bucket.ready_at(limits, 1) == (math.inf, "connections")


def test_pauses_double_with_jitter_up_to_the_cap():
    bucket, now, pauses = TokenBucket.empty_since(0.0), 0.0, []
    for _ in range(20):
        bucket.on_overload(now, None, 1.0, random.Random(len(pauses)))
        pauses.append(bucket.paused_until - now)
        now = bucket.paused_until
    assert all(2**strike < pause <= 1.25 * 2**strike for strike, pause in enumerate(pauses[:12]))
    assert pauses[-1] == pytest.approx(MAX_PAUSE)
    bucket.on_overload(now, 99999999999.0, 1.0, random.Random(1))
    assert bucket.paused_until == now + MAX_PAUSE


def moment(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("hours", "now", "is_open", "until"),
    [
        ("01:00-06:00", "2025-01-10T00:59:59+01", False, "2025-01-10T01:00+01"),
        ("01:00-06:00", "2025-01-10T06:00+01", False, "2025-01-11T01:00+01"),
        ("22:00-2:30", "2025-01-10T23:00+01", True, "2025-01-11T02:30+01"),
        ("12:00-13:00, 20:00-24:00", "2025-01-10T13:00+01", False, "2025-01-10T20:00+01"),
        # The clocks go from 02:00 to 03:00.
        ("01:00-06:00", "2025-03-30T01:30+01", True, "2025-03-30T06:00+02"),
        ("02:30-04:00", "2025-03-30T01:30+01", False, "2025-03-30T03:00+02"),
        ("02:15-02:45", "2025-03-29T02:45+01", False, "2025-03-31T02:15+02"),
        # The hour from 02:00 comes twice.
        ("01:00-02:30", "2025-10-26T02:40+02", False, "2025-10-26T02:00+01"),
    ],
)
def test_hours(hours, now, is_open, until):
    assert Hours(hours, "Europe/Berlin").at(moment(now)) == (is_open, moment(until))


@given(st.lists(st.floats(1.7e9, 1.7e9 + 200_000), max_size=8))
def test_hours_do_not_depend_on_earlier_questions(moments):
    hours = Hours("23:00-05:00", "Asia/Kolkata")
    assert [hours.at(now) for now in moments] == [
        Hours("23:00-05:00", "Asia/Kolkata").at(now) for now in moments
    ]
