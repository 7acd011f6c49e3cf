"""Copy detection: its accuracy beside datasketch and SimHash, a lookup as a job grows, and a crawl's cost."""

import argparse
import contextlib
import hashlib
import html
import itertools
import os
import random
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import datasketch
import numpy

from fastcrawl import _core
from fastcrawl._catalog import Catalog, migrating
from fastcrawl._files.folder import Folder
from fastcrawl._store import copies
from harness import manuals, nginx
from harness.measure import FASTCRAWL, Cost, machine, measure

Finder = Callable[[int, bytes], int | None]
"""Takes pages in the order of their numbers, and gives the earlier one of which each is a copy."""

_SWITCH_OFF = """
import fastcrawl._core
reader = fastcrawl._core.PageReader
fastcrawl._core.PageReader = lambda agent, version=None, *rest: reader(agent, None, *rest)
"""


class Job:
    """The Store's own lookup, with records that hold nothing else."""

    def __init__(self, folder: str) -> None:
        self.db = sqlite3.connect(Path(folder, "pages.sqlite"), isolation_level=None)
        self.db.execute("PRAGMA cache_size = -16384")
        migrating.create(self.db)
        self.copies = copies.CopyDetector(Catalog(Folder(folder), self.db))
        self.seconds = 0.0

    def add(self, number: int, fingerprint: bytes, domain: str) -> int | None:
        self.db.execute(
            "INSERT INTO pages (id, url, key, domain, fingerprint, depth, fetched_at, noindex, failed) "
            "VALUES (?1, ?1, ?1, ?2, ?3, 0, '', 0, 0)",
            (number, domain, fingerprint),
        )
        began = time.perf_counter()
        self.copies.mark_or_index(number, fingerprint, domain)
        if number % 250 == 0:
            self.copies.after_commit()
        self.seconds += time.perf_counter() - began
        (original,) = self.db.execute("SELECT duplicate_of FROM pages WHERE id = ?", (number,)).fetchone()
        return original and int(original)


@contextlib.contextmanager
def fastcrawl() -> Iterator[Finder]:
    with tempfile.TemporaryDirectory() as folder:
        job = Job(folder)
        yield lambda number, page: job.add(number, _core.fingerprint(page, "html"), str(number))


def shingles(page: bytes) -> list[bytes]:
    """The peers get the same main text and the same runs of four words."""
    words = manuals.words(html.unescape(_core.fingerprinted_text(page).decode()))
    return [" ".join(words[at : at + 4]).encode() for at in range(len(words) - 3)]


@contextlib.contextmanager
def datasketch_lsh() -> Iterator[Finder]:
    index, known, blank = datasketch.MinHashLSH(0.5, 128, weights=(0.2, 0.8)), {}, datasketch.MinHash(128)

    def find(number: int, page: bytes) -> int | None:
        sketch = blank.copy()
        sketch.update_batch(shingles(page))
        for other in sorted(index.query(sketch)):
            if sketch.jaccard(known[other]) >= 0.5:
                return int(other)
        index.insert(number, known.setdefault(number, sketch))
        return None

    yield find


@contextlib.contextmanager
def simhash() -> Iterator[Finder]:
    """64 bits, compared with every page. An index can serve a distance of about 3; this allows 12."""
    known, numbers = numpy.zeros(100_000, numpy.uint64), []

    def find(number: int, page: bytes) -> int | None:
        hashes = b"".join(hashlib.blake2b(each, digest_size=8).digest() for each in shingles(page))
        bits = numpy.unpackbits(numpy.frombuffer(hashes, numpy.uint8)).reshape(-1, 64).mean(0) > 0.5
        known[len(numbers)] = mark = numpy.packbits(bits).view(numpy.uint64)[0]
        for near in numpy.flatnonzero(numpy.bitwise_count(known[: len(numbers)] ^ mark) <= 12):
            return int(numbers[near])
        numbers.append(number)
        return None

    yield find


def accuracy() -> None:
    chance, texts = random.Random(1), manuals.texts()
    kinds = {"replaced": slice(1, -1), "added": slice(None)}
    spare = defaultdict(list)
    for text in texts:
        spare[text.language] += text.sentences
    pages = [manuals.page(chance, text.heading, text.sentences) for text in texts]
    for kept, (language, heading, sentences) in itertools.product(kinds.values(), texts):
        first, last = chance.sample(spare[language], 2)
        pages.append(manuals.page(chance, heading, [first, *sentences[kept], last]))
    totals = Counter(text.language for text in texts)
    columns = list(itertools.product(kinds, totals))
    print(f"Texts: {dict(totals)}. Each page is on a domain of its own.")
    print("Reprints found, whose first and last sentence were:")
    print(
        " " * 15 + "".join(f"{' '.join(each):>18}" for each in columns) + "   others called copies   a page"
    )
    for make in (fastcrawl, datasketch_lsh, simhash):
        with make() as find:
            began = time.perf_counter()
            found = [find(number, page) for number, page in enumerate(pages, 1)]
            cost = (time.perf_counter() - began) / len(pages)
        hits: Counter[tuple[str, str]] = Counter()
        for number, (kind, (at, text)) in enumerate(itertools.product(kinds, enumerate(texts)), len(texts)):
            hits[kind, text.language] += found[number] == at + 1
        wrong = sum(map(bool, found[: len(texts)]))
        recall = "".join(f"{hits[each] / totals[each[1]]:18.1%}" for each in columns)
        print(
            f"{make.__name__:15}{recall}{wrong:14} = {wrong / len(texts):.2%}{cost * 1e6:6.0f} µs", flush=True
        )


def lookups(pages: int) -> None:
    sizes, window = (pages // 10, pages), pages // 20
    print(f"\nA lookup and an insert, over the last {window:,} pages before each size")
    for name, shared in (("all different", 0), ("one template", 0.9)):
        chance, costs = random.Random(1), []
        template = " ".join(str(chance.getrandbits(30)) for _ in range(100))
        with tempfile.TemporaryDirectory() as folder:
            job = Job(folder)
            for number in range(1, pages + 1):
                own = chance.randbytes(40).hex(" ", 4) + " "
                text = own + (template if chance.random() < shared else chance.randbytes(400).hex(" ", 4))
                job.add(
                    number, _core.fingerprint(f"<h1>{number}</h1>{text}".encode(), "html"), "shop.example"
                )
                if number in sizes:
                    costs.append(job.seconds / window * 1e6)
                if number + window in sizes:
                    job.seconds = 0.0
            size = Path(folder, copies.FILE).stat().st_size / pages
        figures = ", ".join(f"{cost:.0f} µs at {size:,}" for cost, size in zip(costs, sizes, strict=True))
        print(
            f"{name:16}{figures}: x{costs[1] / costs[0]:.2f}; the index has {size:.0f} bytes a page",
            flush=True,
        )


def crawls(runs: int) -> None:
    """The crawl without has no main text, no fingerprint and no lookup."""
    costs: dict[bool, list[Cost]] = {True: [], False: []}
    with nginx.serving(nginx.ten_hosts()) as server:
        for is_on in ([True, False, False, True] * runs)[: 2 * runs]:
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "sitecustomize.py").write_text(
                    "import fastcrawl._core" if is_on else _SWITCH_OFF
                )
                path = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
                run = [
                    "env",
                    f"PYTHONPATH={path}",
                    *FASTCRAWL,
                    "run",
                    "--workers",
                    "64",
                    "--rate",
                    "inf",
                    "--quiet",
                ]
                costs[is_on].append(cost := measure([*run, *server.seeds], folder))
                print(f"{'with' if is_on else 'without'}: {cost.seconds:.1f} s", file=sys.stderr)
                assert Path(folder, "crawl", copies.FILE).exists() == is_on
    print(f"\nThe manuals on ten hosts, medians of {runs}")
    for name in ("seconds", "cpu_seconds"):
        with_it, without = (
            statistics.median(getattr(cost, name) for cost in each) for each in costs.values()
        )
        print(f"{name:16}{with_it:.1f} with it and {without:.1f} without: {with_it / without - 1:+.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1_000_000, help="for the lookups; 0 skips them")
    parser.add_argument("--runs", type=int, default=5, help="of each crawl; 0 skips them")
    arguments = parser.parse_args()
    print(machine())
    accuracy()
    if arguments.pages:
        lookups(arguments.pages)
    if arguments.runs:
        crawls(arguments.runs)


if __name__ == "__main__":
    main()
