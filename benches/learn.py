"""How many values are right on a site's other pages, after `fastcrawl learn` has been shown one page.

Only the printed `select` and `each` are applied. A value counts if the page has it or the export gives it, so
one that is given where the page has none is wrong. A list must be right as a whole.
"""

import argparse
import contextlib
import difflib
import functools
import io
import itertools
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

import fastcrawl
from fastcrawl.cli.main import main as run_command
from harness.learning import real_shops
from harness.learning.apache import apache
from harness.learning.applications import APPLICATIONS
from harness.learning.old_shops import SHOPS, Shop
from harness.learning.set_aside_shops import SET_ASIDE_SHOPS
from harness.learning.sites import Item, Tasks, Truth, crawl_pages

TYPED_RECORDS = 2
TYPED_LIST_VALUES = 3
"""A user types the beginning of a long list, and not all of it."""


def _crawl_shop(shop: Callable[[Random], Shop], job: Path, random: Random) -> Tasks:
    return crawl_pages(job, *shop(random))


SITES = {site.__name__: site for site in (*APPLICATIONS, apache)}
SITES |= {shop.__name__: functools.partial(_crawl_shop, shop) for shop in (*SHOPS, *SET_ASIDE_SHOPS)}
REAL_SHOPS = "real_shops"
NAMES = [*SITES, REAL_SHOPS]


@dataclass
class Score:
    right: Counter[str] = field(default_factory=Counter)
    counted: Counter[str] = field(default_factory=Counter)
    mistakes: dict[str, str] = field(default_factory=dict)
    """The first of each field."""

    def add(self, url: str, true: Item, found: Item) -> None:
        for name in true | found:
            wanted, given = _normalized(true.get(name)), _normalized(found.get(name))
            self.counted[name] += bool(wanted or given)
            self.right[name] += bool(wanted) and wanted == given
            if wanted != given:
                self.mistakes.setdefault(name, f"{url}: {given!r:.100} and not {wanted!r:.100}")


def _normalized(value: object) -> object:
    """A user cannot tell kinds of space apart."""
    if isinstance(value, list):
        return [_normalized(each) for each in value] or None
    return " ".join(str(value).split()) or None if value is not None else None


def prepare(name: str, folder: Path) -> Tasks:
    """Crawls a site into the folder, unless an earlier run has."""
    saved = folder / f"{name}.json"
    if not saved.exists():
        saved.write_text(json.dumps(SITES[name](folder / name, Random(name))))
    return json.loads(saved.read_text())


def examples(truth: Truth, count: int) -> list[tuple[str, list[Item]]]:
    """Pages with their first items that show every field, as a user would choose them."""
    needed = min(TYPED_RECORDS, max(map(len, truth.values())))
    complete = {url: [item for item in items if all(item.values())] for url, items in truth.items()}
    usable = [(url, items[:needed]) for url, items in complete.items() if len(items) >= needed]
    Random(0).shuffle(usable)
    return usable[:count]


def typed(items: list[Item]) -> Iterator[str]:
    for item in items:
        for name, value in item.items():
            if isinstance(value, list):
                yield from (f"{name}[]={each}" for each in value[:TYPED_LIST_VALUES])
            else:
                yield f"{name}={value}"


def learn(job: Path, url: str, items: list[Item]) -> dict:
    """Gives what the command prints. If it fails, there are no selectors."""
    printed, messages = io.TextIOWrapper(io.BytesIO(), "utf-8"), io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(messages):
        run_command(["learn", str(job), url, *typed(items), "--json"])
    printed.seek(0)
    return json.loads(printed.read() or "null") or {"select": {}, "error": messages.getvalue()}


def exported(job: Path, learnt: dict) -> dict[str, list[Item]]:
    if not learnt["select"]:
        return {}
    records = fastcrawl.Job(job).records(select=learnt["select"], each=learnt.get("each"))
    found = {record.url: record.data for record in records if record.data}
    return {url: data if isinstance(data, list) else [data] for url, data in found.items()}


def aligned(true: list[Item], found: list[Item]) -> Iterator[tuple[Item, Item]]:
    """Pairs a page's items by their first field, so that one extra item does not spoil all after it."""
    first = next(iter(true[0])) if true else ""
    keys = ([str(_normalized(item.get(first))) for item in items] for items in (true, found))
    for _, start, end, found_start, found_end in difflib.SequenceMatcher(None, *keys, False).get_opcodes():
        yield from itertools.zip_longest(true[start:end], found[found_start:found_end], fillvalue={})


def score(job: Path, truth: Truth, example: str, learnt: dict) -> Score:
    found, result = exported(job, learnt), Score()
    for url in sorted(truth.keys() - {example}):
        for true_item, found_item in aligned(truth[url], found.get(url, [])):
            result.add(url, true_item, found_item)
    return result


def print_mistakes(example: str, learnt: dict, result: Score) -> None:
    selectors = {name.removesuffix("[]"): selector for name, selector in learnt["select"].items()}
    if result.mistakes:
        print(f"  from {example}, each={learnt.get('each')} {learnt.get('error', '')}")
    for name, mistake in result.mistakes.items() if selectors else ():
        print(
            f"    {name} {result.right[name]}/{result.counted[name]} = {selectors.get(name)}\n      {mistake}"
        )


def measure(job: Path, kind: str, truth: Truth, options: argparse.Namespace) -> float:
    """Prints the line of one kind of page, and gives the share of its values that are right."""
    scores, seconds = [], 0.0
    for url, items in examples(truth, options.examples):
        began = time.process_time()
        learnt = learn(job, url, items)
        seconds += time.process_time() - began
        scores.append(score(job, truth, url, learnt))
        if options.mistakes:
            print_mistakes(url, learnt, scores[-1])
    right, counted = sum(each.right.total() for each in scores), sum(each.counted.total() for each in scores)
    worst = min(each.right.total() / each.counted.total() for each in scores)
    print(
        f"{f'{job.name}: {kind}':24}{len(truth):6}{len(scores):9}{counted:8}{right / counted:8.1%}"
        f"{worst:8.1%}{seconds / len(scores):8.1f}",
        flush=True,
    )
    return right / counted


def measure_real_shops(folder: Path, options: argparse.Namespace) -> None:
    """Prints the line of the labelled shops. Most have two pages, so `learn` has one page to check on."""
    total, pages = Score(), 0
    for job, shown in real_shops.jobs_in(folder):
        pages += len(shown)
        for url, page in shown.items():
            learnt, result = learn(job, url, [page.typed]), Score()
            found = exported(job, learnt)
            for other in shown.keys() - {url}:
                compared = shown[other].compared(found.get(other, [{}])[0], page.typed)
                result.add(other, *compared)
                total.add(other, *compared)
            if options.mistakes:
                print_mistakes(url, learnt, result)
    share = total.right.total() / total.counted.total()
    fields = ", ".join(f"{name} {total.right[name]}/{count}" for name, count in total.counted.items())
    print(f"{REAL_SHOPS:24}{pages:6}{pages:9}{total.counted.total():8}{share:8.1%}   {fields}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=NAMES, help=f"some of {', '.join(NAMES)}")
    parser.add_argument("--examples", type=int, default=5, help="the pages to learn from, one at a time")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the crawls for later runs")
    parser.add_argument("--mistakes", action="store_true", help="show the selectors that gave wrong values")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        print(f"{'':24}{'pages':>6}{'examples':>9}{'values':>8}{'right':>8}{'worst':>8}{'CPU s':>8}")
        shares = [
            measure(folder / name, kind, truth, options)
            for name in options.sites
            if name != REAL_SHOPS
            for kind, truth in prepare(name, folder).items()
        ]
        if shares:
            print(f"{'mean':47}{sum(shares) / len(shares):8.1%}")
        if REAL_SHOPS in options.sites:
            measure_real_shops(folder, options)


if __name__ == "__main__":
    main()
