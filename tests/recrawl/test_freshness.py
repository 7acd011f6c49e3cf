import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import freshness as bench
from fastcrawl import _core


@pytest.mark.parametrize("changes_a_visit", [0.1, 1, 2])
def test_the_rate_allows_for_changes_between_visits(changes_a_visit):
    chance, estimates = random.Random(1), []
    for _ in range(50):
        history = [0.0]
        for _ in range(300):
            elapsed = chance.uniform(50, 150)
            history = _core.after_visit(history, elapsed, chance.expovariate(changes_a_visit / 100) < elapsed)
        estimates.append(_core.change_rate(history) * 100)
    assert sorted(estimates)[25] == pytest.approx(changes_a_visit, rel=0.15)


@given(
    st.lists(st.tuples(st.floats(-10, 1e9), st.booleans()), max_size=60),
    st.floats(1e-3, 1e6),
    st.floats(1, 1e3),
)
def test_an_interval_is_within_its_bounds(visits, least, times):
    history = [0.0]
    for visit in visits:
        history = _core.after_visit(history, *visit)
    assert least <= _core.visit_interval(history, least, least * times) <= least * times


def test_it_is_fresher_than_a_fixed_interval_and_than_nutch():
    ours, *others = (
        bench.within(each, 40 * 365, 40, bench.YEAR)[0]
        for each in (bench.fastcrawl, bench.fixed, bench.nutch)
    )
    assert ours > max(others)
