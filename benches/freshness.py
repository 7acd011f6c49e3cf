"""How fresh three schedules keep a copy, with the same number of requests, on a fake clock."""

import argparse
import math
import random
from collections.abc import Callable, Generator

from fastcrawl import _core

HOUR, DAY, YEAR = 3600.0, 86400.0, 365 * 86400.0
GREATEST = 90 * DAY

Schedule = Callable[[float], Generator[float, bool, None]]
"""Given its one knob, it yields each interval and is told whether the visit found a change."""


def fixed(interval: float) -> Generator[float, bool, None]:
    while True:
        yield interval


def nutch(least: float) -> Generator[float, bool, None]:
    interval = 2 * least
    while True:
        interval = max(least, min(interval * (0.8 if (yield interval) else 1.4), GREATEST))


def fastcrawl(least: float) -> Generator[float, bool, None]:
    history = [0.0]
    while True:
        interval = _core.visit_interval(history, least, GREATEST)
        history = _core.after_visit(history, interval, (yield interval))


def simulate(schedule: Schedule, knob: float, pages: int, seconds: float) -> tuple[float, int]:
    """The share of the time in which a page's copy is current, and the number of requests."""
    fresh, requests = 0.0, 0
    for page in range(pages):
        chance, rate = random.Random(page), 1 / (HOUR * (YEAR / HOUR) ** ((page + 0.5) / pages))
        visits, now = schedule(knob), 0.0
        interval = next(visits)
        while now < seconds:
            lasts = chance.expovariate(rate)
            fresh += min(lasts, interval, seconds - now)
            now, requests = now + interval, requests + 1
            interval = visits.send(lasts < interval)
    return fresh / pages / seconds, requests


def within(schedule: Schedule, budget: float, pages: int, seconds: float) -> tuple[float, int, float]:
    """Turns the knob until the requests are just within the budget."""
    knob = pages * seconds / budget
    for _ in range(30):
        fresh, requests = simulate(schedule, knob, pages, seconds)
        if 0.99 * budget <= requests <= budget:
            break
        knob *= requests / (0.995 * budget)
    return fresh, requests, knob


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=300, help="their rates spread from hourly to yearly")
    pages, seconds = parser.parse_args().pages, 2 * YEAR
    print(
        f"{pages} pages, two years\n"
        f"{'a visit every':15}{'schedule':11}{'requests':>10}{'fresh':>8}   least interval"
    )
    for days in (1, 3, 7, 30):
        budget = pages * math.ceil(seconds / DAY / days)
        for schedule in (fastcrawl, fixed, nutch):
            fresh, requests, knob = within(schedule, budget, pages, seconds)
            print(
                f"{f'{days} days':15}{schedule.__name__:11}{requests:10,}{fresh:8.1%}{knob / HOUR:12.1f} h",
                flush=True,
            )


if __name__ == "__main__":
    main()
