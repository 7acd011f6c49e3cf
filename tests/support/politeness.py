"""Judges politeness as a server would, from its own log. A hit has `domain`, `arrived` and `ended`."""

import math
from collections import defaultdict


def by_domain(hits):
    domains = defaultdict(list)
    for hit in sorted(hits, key=lambda hit: hit.arrived):
        domains[hit.domain].append(hit)
    return domains


def excess(hits, rate, burst):
    """The most by which any window of T seconds holds more than burst + rate × T requests."""
    worst, least = -math.inf, math.inf
    for number, hit in enumerate(hits):
        level = number - rate * (hit.arrived - hits[0].arrived)
        least = min(least, level)
        worst = max(worst, level - least + 1 - burst)
    return worst


def most_at_once(hits):
    most = now = 0
    for _, change in sorted([(hit.arrived, 1) for hit in hits] + [(hit.ended, -1) for hit in hits]):
        now += change
        most = max(most, now)
    return most


def offences(hits, rate, burst, connections, jitter=1e-3):
    """What each wronged domain has to complain of."""
    found = {}
    for domain, own in by_domain(hits).items():
        if rate < math.inf and (over := excess(own, rate, burst)) > jitter:
            found[domain] = f"{over:.2f} requests over its rate"
        elif (count := most_at_once(own)) > connections:
            found[domain] = f"{count} requests at once"
    return found
