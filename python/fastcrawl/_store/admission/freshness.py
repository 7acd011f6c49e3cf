"""Estimates how often a page changes, and from that when a recrawl should visit it again."""

import math
from collections.abc import Sequence

from fastcrawl._settings import Settings

CHANGES_KEPT = 24
FAST_PAGE_INTERVALS = 4
"""A page that changes too fast to be kept fresh is visited once in this many minimum intervals."""
_INTERVAL_SCALE = 3.35
"""The shortest interval that the formula in `interval` gives, in units of what a visit must gain."""

History = Sequence[float]
"""Seconds, alternately a time without change and an interval that held one. It ends with one without."""


def due_at(settings: Settings, visited_at: float, history: History, depth: int) -> float:
    """A seed is never visited less often because it changes fast, since it leads to the new pages."""
    minimum = min(settings.min_interval, settings.max_interval)
    if not depth and (change_rate(history) or 0) * minimum >= 1:
        return visited_at + minimum
    return visited_at + interval(history, minimum, settings.max_interval)


def after_visit(history: History, elapsed: float, changed: bool) -> History:
    if changed:
        return [*history, max(elapsed, 1e-3), 0.0][-2 * CHANGES_KEPT - 1 :]
    return [*history[:-1], history[-1] + max(elapsed, 0.0)]


def change_rate(history: History) -> float | None:
    """The most likely number of changes a second, given that a visit shows only whether there was any.

    This is Cho and Garcia-Molina's estimator for a Poisson process with irregular visits. Half a change and
    a quarter of an interval without one are added, so that it is finite if no visit or every visit found one.
    """
    quiet, changed = sum(history[::2]), history[1::2]
    if not changed:
        return 0.5 / quiet if quiet > 0 else None
    quiet += 0.25 * min(changed)
    low, high = 0.5 / (quiet + sum(changed)), (len(changed) + 0.5) / quiet
    while high > 1.05 * low:
        guess = math.sqrt(low * high)
        slope = 0.5 / guess + sum(span / math.expm1(min(guess * span, 50.0)) for span in changed) - quiet
        low, high = (guess, high) if slope > 0 else (low, guess)
    return math.sqrt(low * high)


def interval(history: History, minimum: float, maximum: float) -> float:
    """The time to the next visit, chosen so that every visit gains the same time of freshness.

    At rate r, one more visit among visits that are t apart gains (1 - e^-x (1 + x)) / r, where x = rt. So a
    slow page is visited at about the square root of its rate, and one that goes stale at once less often.
    """
    if (rate := change_rate(history)) is None:
        return min(2 * minimum, maximum)
    gain = rate * minimum / _INTERVAL_SCALE
    if gain >= 1:
        return min(FAST_PAGE_INTERVALS * minimum, maximum)
    # Newton's method solves the formula for x.
    x = math.sqrt(2 * gain)
    for _ in range(4):
        x -= (x - math.log1p(x) + math.log1p(-gain)) * (1 + x) / x
    return max(minimum, min(x / rate, maximum))
