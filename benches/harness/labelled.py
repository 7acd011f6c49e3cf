"""Real pages whose main content, product or next link is labelled, and the measures that belong to each set.

The pages are public data and not part of the project; CONTRIBUTING.md says where they come from.
"""

import gzip
import hashlib
import json
import os
import re
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

FOLDER = Path(os.environ.get("FASTCRAWL_PAGES") or Path(__file__).parents[3] / "shared" / "pages")
SETS = ("articles", "mixed")


class Page(NamedTuple):
    set: str
    name: str
    html: str
    url: str
    main_content: str
    kind: str = "news"
    title: str | None = None
    author: str | None = None
    publish_date: str | None = None

    @property
    def site(self) -> str:
        return site_of(self.url)

    @property
    def is_set_aside(self) -> bool:
        return is_set_aside(self.url)


class ItemPage(NamedTuple):
    """A page of `products` or `pagination`. Each label is a list, of which any value is right."""

    name: str
    html: str
    url: str
    labels: dict[str, list[Any]]

    @property
    def is_set_aside(self) -> bool:
        return is_set_aside(self.url)


def site_of(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def is_set_aside(url: str) -> bool:
    """A third of the sites are never trained or tuned on."""
    return hashlib.sha256(site_of(url).encode()).digest()[0] % 3 == 0


def load() -> list[Page]:
    return [Page(name, page, html, **truth) for name in SETS for page, html, truth in _pages_of(name)]


def load_items(name: str) -> list[ItemPage]:
    """Gives the pages of `products` or of `pagination`."""
    return [ItemPage(page, html, truth.pop("url"), truth) for page, html, truth in _pages_of(name)]


def _pages_of(name: str) -> Iterator[tuple[str, str, dict[str, Any]]]:
    folder = FOLDER / name
    if not folder.is_dir():
        sys.exit(f"This needs the labelled pages in {FOLDER}; see CONTRIBUTING.md.")
    for page, truth in sorted(json.loads(_read(folder / "truth.json.gz")).items()):
        yield page, _read(folder / f"{page}.html.gz"), truth


def _read(path: Path) -> str:
    return gzip.decompress(path.read_bytes()).decode(errors="replace")


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def word_f1(found: str, truth: str) -> float:
    """The measure of `mixed` for one page: over words in lower case, counted with repeats."""
    ours, theirs = Counter(words(found)), Counter(words(truth))
    if not ours and not theirs:
        return 1.0
    return 2 * (ours & theirs).total() / (ours.total() + theirs.total())


def shingle_f1(pairs: Iterable[tuple[str, str]]) -> float:
    """The measure of `articles`: the F1 of mean precision and mean recall, over runs of four words."""
    precisions, recalls = [], []
    for found, truth in pairs:
        ours, theirs = _shingles(found), _shingles(truth)
        shared = (ours & theirs).total()
        precisions.append(shared / max(ours.total(), 1))
        recalls.append(shared / max(theirs.total(), 1))
    return statistics.harmonic_mean([statistics.mean(precisions), statistics.mean(recalls)])


def answer_f1(answers: Iterable[tuple[object, Sequence[object]]]) -> float:
    """The measure of `products` and `pagination`, over each page's answer or None, and its right values.

    A wrong answer counts both as a false one and as a miss.
    """
    right = given = wanted = 0
    for answer, truth in answers:
        right += answer is not None and answer in truth
        given += answer is not None
        wanted += bool(truth)
    return 2 * right / (given + wanted) if given + wanted else 1.0


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    tokens = re.findall(r"\w+", text)
    return Counter(tuple(tokens[at : at + 4]) for at in range(max(len(tokens) - 3, bool(tokens))))


def f1(results: Sequence[tuple[Page, str]]) -> float:
    """Scores the texts that were found for pages of one set."""
    pairs = [(found, page.main_content) for page, found in results]
    if results[0][0].set == "articles":
        return shingle_f1(pairs)
    return statistics.mean(word_f1(*pair) for pair in pairs)
