"""Real pages whose main content is labelled, and the measures that belong to each set.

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
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple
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
        return (urlsplit(self.url).hostname or "").removeprefix("www.")

    @property
    def is_set_aside(self) -> bool:
        """A third of the sites are never trained or tuned on."""
        return hashlib.sha256(self.site.encode()).digest()[0] % 3 == 0


def load() -> list[Page]:
    if not all((FOLDER / name).is_dir() for name in SETS):
        sys.exit(f"This needs the labelled pages in {FOLDER}; see CONTRIBUTING.md.")
    return [
        Page(name, page, _read(FOLDER / name / f"{page}.html.gz"), **truth)
        for name in SETS
        for page, truth in sorted(json.loads(_read(FOLDER / name / "truth.json.gz")).items())
    ]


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


def _shingles(text: str) -> Counter[tuple[str, ...]]:
    tokens = re.findall(r"\w+", text)
    return Counter(tuple(tokens[at : at + 4]) for at in range(max(len(tokens) - 3, bool(tokens))))


def f1(results: Sequence[tuple[Page, str]]) -> float:
    """Scores the texts that were found for pages of one set."""
    pairs = [(found, page.main_content) for page, found in results]
    if results[0][0].set == "articles":
        return shingle_f1(pairs)
    return statistics.mean(word_f1(*pair) for pair in pairs)
