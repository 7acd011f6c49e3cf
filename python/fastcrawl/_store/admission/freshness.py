"""When to look at a page again."""

import math
from collections.abc import Sequence

CHANGES_KEPT = 24
_TURN = 3.35
"""The shortest interval that the rule of `interval` gives, in units of what a visit must buy."""
MOST_NEGLECT = 4
"""In least intervals, for a page that is too quick to be kept fresh."""

History = Sequence[float]
"""In seconds: a time with no change, then an interval that held one, and so on, ending with a quiet time."""


def after_visit(history: History, elapsed: float, changed: bool) -> History:
    if changed:
        return [*history, max(elapsed, 1e-3), 0.0][-2 * CHANGES_KEPT - 1 :]
    return [*history[:-1], history[-1] + max(elapsed, 0.0)]


def rate(history: History) -> float | None:
    """Changes a second: the likeliest for a Poisson process, of which a visit shows only "none" or "some".

    This is Cho and Garcia-Molina's estimator for irregular visits, with half a change and a quarter of a
    quiet interval added, so that it is finite when no visit or every visit has found a change.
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


def interval(history: History, least: float, greatest: float) -> float:
    """Spends visits where each buys as much time of freshness as any other.

    At rate r, one more visit among those t apart buys (1 - e^-x (1 + x)) / r, where x = rt. So slow pages
    are visited at about the square root of their rate, and pages that go stale again at once less often.
    """
    if (changes := rate(history)) is None:
        return min(2 * least, greatest)
    worth = changes * least / _TURN
    if worth >= 1:
        return min(MOST_NEGLECT * least, greatest)
    x = math.sqrt(2 * worth)
    for _ in range(4):
        x -= (x - math.log1p(x) + math.log1p(-worth)) * (1 + x) / x
    return max(least, min(x / changes, greatest))
