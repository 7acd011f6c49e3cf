"""The seen set beside the other Bloom filters that Python can import, and beside w3lib with a set."""

import argparse
import importlib.metadata
import time
from collections.abc import Callable, Iterable
from typing import Any

import abloom
import fastbloom_rs
import numpy
import rbloom
from w3lib.url import canonicalize_url

import fastcrawl
from fastcrawl.cli._bench import BATCH, distinct_urls
from harness.measure import machine

CAPACITY, ERROR_RATE = 100_000_000, 0.01
WARM_UP = 1_000_000
"""Enough insertions to touch every page of a filter's memory before the clock starts."""
SCALES = (1_000_000, 10_000_000, 100_000_000)

Way = Callable[[Any, list[str]], list[bool]]


def by_add(peer: Any, urls: list[str]) -> list[bool]:
    return list(map(peer.add, urls))


def by_test_then_update(peer: Any, urls: list[str]) -> list[bool]:
    """Misses the repeats inside a batch, which favours the peer."""
    new = [url not in peer for url in urls]
    peer.update(urls)
    return new


def by_test_and_add(peer: Any, urls: list[str]) -> list[bool]:
    add = peer.add
    return [url not in peer and not add(url) for url in urls]


def by_add_if_not_contains(peer: Any, urls: list[str]) -> list[bool]:
    add = peer.add_if_not_contains
    return [not add(url) for url in urls]


def by_two_batches(peer: Any, urls: list[str]) -> list[bool]:
    seen = peer.contains_str_batch(urls, check_type=False)
    peer.add_str_batch(urls)
    return [not each for each in seen]


def by_add_many(ours: Any, urls: list[str]) -> list[bool]:
    return ours.add_many(urls)


def by_canonicalize_url(seen: set[str], urls: list[str]) -> list[bool]:
    return [key not in seen and not seen.add(key) for key in map(canonicalize_url, urls)]


PEERS: dict[str, tuple[Callable[[], Any], list[Way]]] = {
    "abloom": (
        lambda: abloom.BloomFilter(CAPACITY, ERROR_RATE, serializable=True),
        [by_add, by_test_then_update],
    ),
    "rbloom": (lambda: rbloom.Bloom(CAPACITY, ERROR_RATE), [by_test_and_add, by_test_then_update]),
    "fastbloom-rs": (
        lambda: fastbloom_rs.BloomFilter(CAPACITY, ERROR_RATE),
        [by_add_if_not_contains, by_two_batches],
    ),
}


def nanoseconds(seen: Any, way: Way, batches: Iterable[list[str]]) -> float:
    """For each URL. Every contender gets strings that are newly made, and must find them new."""
    seconds, urls, new = 0.0, 0, 0
    for batch in batches:
        began = time.perf_counter()
        answers = way(seen, batch)
        seconds += time.perf_counter() - began
        urls, new = urls + len(batch), new + sum(answers)
    assert new >= urls * (1 - ERROR_RATE), way.__name__
    return 1e9 * seconds / urls


def warmed(seen: Any, way: Way, batches: Iterable[list[str]]) -> float:
    nanoseconds(seen, way, distinct_urls(WARM_UP, "warm"))
    return nanoseconds(seen, way, batches)


def untidy_urls(count: int) -> Iterable[list[str]]:
    """Each has a query to sort, a tracking parameter and a fragment, and so misses the fastest path."""
    return ([f"{url}?page=2&utm_source=feed&id=7#top" for url in batch] for batch in distinct_urls(count))


def random_access(nbytes: int) -> float:
    """Nanoseconds for each of many independent reads from a table of this size, on huge pages if offered."""
    table = numpy.ones(nbytes // 8, numpy.uint64)
    batches = numpy.random.default_rng(1).integers(0, len(table), (200, BATCH))
    began = time.perf_counter()
    for places in batches:
        table.take(places)
    return 1e9 * (time.perf_counter() - began) / batches.size


def compare_filters(urls: int) -> dict[str, float]:
    print(f"\nTest and insert: {urls:,} URLs into filters for {CAPACITY:,} at {ERROR_RATE:.0%}")
    costs = {
        "fastcrawl": warmed(fastcrawl.BloomFilter(CAPACITY, ERROR_RATE), by_add_many, distinct_urls(urls))
    }
    print(f"  {'fastcrawl.BloomFilter':24}{costs['fastcrawl']:8,.0f} ns")
    for name, (make, ways) in PEERS.items():
        cost, way = min((warmed(make(), way, distinct_urls(urls)), way.__name__) for way in ways)
        costs[name], label = cost, f"{name} {importlib.metadata.version(name)}"
        print(f"  {label:24}{cost:8,.0f} ns {cost / costs['fastcrawl']:6.1f}×  {way.replace('_', ' ')}")
    return costs


def compare_normalizers(urls: int) -> None:
    print("\nNormalize, test and insert: UrlSet, and w3lib with a set on a twentieth as many URLs")
    for kind, source in (("normal URLs", distinct_urls), ("untidy URLs", untidy_urls)):
        ours = warmed(fastcrawl.UrlSet("bloom", CAPACITY, ERROR_RATE), by_add_many, source(urls))
        theirs = nanoseconds(set(), by_canonicalize_url, source(urls // 20))
        print(f"  {kind:24}{ours:8,.0f} ns {theirs:8,.0f} ns {theirs / ours:6.1f}×")


def compare_scales() -> dict[str, list[float]]:
    print(
        f"\nFilled from empty, at {ERROR_RATE:.0%}\n{'URLs':>14}      MB  BloomFilter     UrlSet  random read"
    )
    costs: dict[str, list[float]] = {"BloomFilter": [], "UrlSet": [], "one random read": []}
    for scale in SCALES:
        bloom = fastcrawl.BloomFilter(scale, ERROR_RATE)
        row = [
            nanoseconds(seen, by_add_many, distinct_urls(scale))
            for seen in (bloom, fastcrawl.UrlSet("bloom", scale, ERROR_RATE))
        ]
        row.append(random_access(bloom.nbytes))
        print(f"  {scale:12,}{bloom.nbytes / 1e6:8.1f}{row[0]:10.0f} ns{row[1]:8.0f} ns{row[2]:10.1f} ns")
        for line, cost in zip(costs.values(), row, strict=True):
            line.append(cost)
    return costs


def draw(path: str, filters: dict[str, float], scales: dict[str, list[float]]) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.fonttype": "none", "axes.spines.top": False, "axes.spines.right": False})
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 3), layout="constrained")
    bars = left.barh(list(filters), list(filters.values()), color=["C0"] + ["0.7"] * len(PEERS))
    left.bar_label(bars, fmt="%.0f", padding=3)
    left.invert_yaxis()
    left.margins(x=0.1)
    left.set(title="Test and insert, sized for 100 million", xlabel="ns for each URL")
    for (name, costs), colour in zip(scales.items(), ("C0", "C1", "0.6"), strict=True):
        right.plot([f"{scale // 10**6} million" for scale in SCALES], costs, "o-", color=colour, label=name)
    right.set(
        title="Cost as the filter grows", ylabel="ns for each URL", ylim=(0, 1.35 * max(scales["UrlSet"]))
    )
    right.legend(frameon=False, ncols=3, loc="upper left", fontsize="small")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=10_000_000, help="for each contender")
    parser.add_argument("--chart", metavar="FILE.svg")
    arguments = parser.parse_args()
    print(f"{machine()}; lists of {BATCH:,} URLs")
    filters = compare_filters(arguments.urls)
    compare_normalizers(arguments.urls)
    scales = compare_scales()
    if arguments.chart:
        draw(arguments.chart, filters, scales)


if __name__ == "__main__":
    main()
