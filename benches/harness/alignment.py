"""Turns a page's labelled text into a label for each of its blocks."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from harness.labelled import words

_MIN_RUN = 4
_MAX_CANDIDATES = 50


def block_labels(blocks: Sequence[str], truth: str) -> list[float]:
    """The share of each block's words that are main content. Of two equal blocks, only one need be."""
    block_words = [words(text) for text in blocks]
    owners = [number for number, each in enumerate(block_words) for _ in each]
    page, wanted = [word for each in block_words for word in each], words(truth)
    places = _match_runs(page, wanted)
    matched = Counter(owners[place] for place in places.values())
    labels = [matched[number] / max(len(each), 1) for number, each in enumerate(block_words)]

    # A short line that no run has matched goes to the equal block that is nearest to the last match.
    equal_blocks = defaultdict(list)
    for number, each in enumerate(block_words):
        equal_blocks[tuple(each)].append(number)
    at = 0
    last = owners[min(places.values())] if places else 0
    for line in filter(None, map(words, truth.splitlines())):
        found = [owners[places[each]] for each in range(at, at + len(line)) if each in places]
        free = [number for number in equal_blocks[tuple(line)] if labels[number] < 1]
        if len(found) < len(line) and free:
            last = min(free, key=lambda number: abs(number - last))
            labels[last] = 1.0
        elif found:
            last = found[-1]
        at += len(line)
    return labels


def _match_runs(page: list[str], wanted: list[str]) -> dict[int, int]:
    """Maps positions in `wanted` to positions in `page`, taking the longest free run at each step."""
    starts = defaultdict(list)
    for at in range(len(page)):
        starts[tuple(page[at : at + _MIN_RUN])].append(at)
    places: dict[int, int] = {}
    taken: set[int] = set()

    def run_length(at: int, place: int) -> int:
        length = 0
        while at + length < len(wanted) and place + length < len(page):
            if wanted[at + length] != page[place + length] or place + length in taken:
                break
            length += 1
        return length

    at = 0
    while at < len(wanted):
        free = [place for place in starts[tuple(wanted[at : at + _MIN_RUN])] if place not in taken]
        runs = [(run_length(at, place), -place) for place in free[:_MAX_CANDIDATES]]
        length, place = max(runs, default=(0, 0))
        for offset in range(length):
            places[at + offset] = offset - place
            taken.add(offset - place)
        at += max(length, 1)
    return places
