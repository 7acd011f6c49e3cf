"""The size and the error rate of --redis-set bloom, in Kvrocks, beside the formula for a Bloom filter."""

import argparse
import math
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator

import redis

from fastcrawl import _core
from fastcrawl._redis.bloom_set import BloomSet, Layout, PendingKeys
from harness.servers import running

PORT = 16666
URLS_AT_A_TIME = 2_000_000


def keys_by_filter(layout: Layout, name: str, urls: int) -> Iterator[tuple[int, list[bytes]]]:
    """Kvrocks rewrites a filter for each command, so the keys of one are sent together."""
    rules = _core.Rules("any", [], [])
    for start in range(0, urls, URLS_AT_A_TIME):
        groups = defaultdict(list)
        for number in range(start, min(urls, start + URLS_AT_A_TIME)):
            key = rules.key(f"https://site{number % 9973}.example/{name}/{number}")
            groups[layout.filter_of(key)].append(key)
        yield from groups.items()


def fill(client: redis.Redis, layout: Layout, urls: int) -> int:
    """Claims and releases new URLs as a crawl does. Gives the number that were taken for visited."""
    visited, pending, errors = BloomSet(b"job", layout), PendingKeys(b"job"), 0
    for _, keys in keys_by_filter(layout, "added", urls):
        errors += len(keys) - len(visited.claim(client, keys))
        pending.release(client, keys)
    return errors


def false_positives(client: redis.Redis, layout: Layout, urls: int) -> int:
    """It asks the filters itself, since a claim would add the URLs."""
    errors = 0
    for number, keys in keys_by_filter(layout, "absent", urls):
        for layer, name in enumerate(layout.names(number), 1):
            if keys:
                found = client.execute_command("BF.MEXISTS", name, *(b"%d%s" % (layer, key) for key in keys))
                keys = [key for key, exists in zip(keys, found, strict=True) if exists]
        errors += len(keys)
    return errors


def claims_per_second(client: redis.Redis, layout: Layout) -> float:
    """In leases of 32 pages, whose keys fall to any filter."""
    visited, began = BloomSet(b"job", layout), time.perf_counter()
    for _ in range(100):
        visited.claim(client, [random.randbytes(16) for _ in range(32)])
    return 3200 / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--urls", type=int, default=10_000_000)
    parser.add_argument("--probes", type=int, default=20_000_000)
    parser.add_argument("--error-rate", type=float, default=1e-6)
    arguments = parser.parse_args()
    layout = Layout.for_size(arguments.urls, arguments.error_rate)
    command = f"kvrocks --bind 127.0.0.1 --port {PORT} --dir . --log-dir ."
    with tempfile.TemporaryDirectory() as folder, running(command, ("127.0.0.1", PORT), folder):
        client = redis.Redis(port=PORT)
        lost = fill(client, layout, arguments.urls)
        names = [name for number in range(layout.filters_per_layer) for name in layout.names(number)]
        size = sum(client.execute_command("BF.INFO", name)[3] for name in names)
        errors = false_positives(client, layout, arguments.probes)
        speed = claims_per_second(client, layout)
    formula = -arguments.urls * math.log(arguments.error_rate) / math.log(2) ** 2 / 8
    print(f"{arguments.urls:,} URLs at {arguments.error_rate:g}, in {len(names):,} filters")
    print(
        f"Size: {size / 1e6:.1f} MB, which is {size / formula:.2f} times the formula's {formula / 1e6:.1f} MB"
    )
    print(f"Taken for visited while it filled: {lost}")
    print(f"And once it was full: {errors} of {arguments.probes:,}, or {errors / arguments.probes:.1e}")
    print(f"Claims from one client: {speed:,.0f} a second")


if __name__ == "__main__":
    main()
