"""Trains the model that finds a page's main content, on the labelled pages that are not set aside.

The forest learns from the scores that a vocabulary gave to sites that it had not seen. So the script trains
a model for each fold of the sites, and one on all of them, which it writes. Build the core again afterwards.
"""

import argparse
import json
import tempfile
import zlib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from catboost import CatBoostClassifier
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression

from fastcrawl import _core
from harness import labelled, marked_manuals
from harness.alignment import block_labels

WEIGHTS = Path(__file__).parents[1] / "rust/content/src/model/weights.txt"
HEADER = """\
# Written by benches/train_content.py. It was trained on two thirds of the sites of:
# - the web-content-extraction-benchmark, (c) 2026 Murrough Foley, CC BY 4.0, whose labels were drafted by a
#   model and reviewed by people: https://github.com/Murrough-Foley/web-content-extraction-benchmark
# - Scrapinghub's article-extraction-benchmark, MIT, labelled by its authors:
#   https://github.com/scrapinghub/article-extraction-benchmark
# It was also trained on some of Debian's manuals, whose generators mark the main content.
#
# word WORD NEAR AROUND TEXT    a word's weights in the three lists
# forest BIAS FEATURE...        starts a forest, and names its features
# tree FEATURE>BORDER... LEAF...
"""
FOLDS = 4
MIN_SITES_FOR_A_WORD = 8
"""A rarer word could stand for one site."""
VOCABULARY_STRENGTH = 3.0
BOOSTING = {
    "iterations": 450,
    "depth": 6,
    "learning_rate": 0.05,
    "l2_leaf_reg": 100,
    "border_count": 48,
    "rsm": 0.12,
    "random_strength": 5,
}
SET_WEIGHTS = {"mixed": 1.0, "articles": 2.5, "manuals": 0.7}
RARE_KIND_WEIGHT = 2
"""Most pages are articles, so the forest counts a page of any other kind in `mixed` this many times."""
PAGES_OF_A_MANUAL = 12
MIN_WEIGHT = 0.006
"""Lighter blocks are sampled, to save time."""


class Example(NamedTuple):
    """One page, and the blocks of it that are trained on."""

    page: labelled.Page
    fold: int
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    words: list[list[list[str]]]


def example_of(page: labelled.Page) -> Example:
    """A block weighs about as much as it can change its page's F1."""
    vocabulary, blocks = _core.content_blocks(page.html.encode())
    labels = np.array(block_labels([text for text, _, _ in blocks], page.main_content))
    lengths = np.array([length for _, length, _ in blocks])
    weights = SET_WEIGHTS[page.set] * np.minimum(lengths / max(float(labels @ lengths), 150.0), 0.2)
    # Where most of the labelled text is not on the page, the labels of the blocks cannot be trusted.
    if labels @ lengths < 0.4 * len(labelled.words(page.main_content)) or not page.main_content:
        weights[:] = 0
    chance = np.random.default_rng(zlib.crc32(page.name.encode()))
    rows = np.flatnonzero(chance.random(len(blocks)) * MIN_WEIGHT < weights)
    words = [[[vocabulary[number] for number in each] for each in blocks[row][2]] for row in rows]
    fold = zlib.crc32(page.site.encode()) % FOLDS
    return Example(page, fold, rows, labels[rows], np.maximum(weights[rows], MIN_WEIGHT), words)


def manual_pages() -> Iterator[labelled.Page]:
    """Labels in `mixed` often stop early on a long page. These teach that a manual is content to its end."""
    for manual in marked_manuals.FOR_TRAINING:
        for number, page in enumerate(marked_manuals.pages(manual, PAGES_OF_A_MANUAL)):
            html = page.unmarked_html if number % 2 else page.html
            yield labelled.Page("manuals", page.path, html, f"https://{manual.name}/", page.main_content)


def train_vocabulary(examples: list[Example]) -> str:
    on_sites = {
        (each.page.site, word)
        for each in examples
        for lists in each.words
        for words in lists
        for word in words
    }
    counts = Counter(word for _, word in on_sites)
    common = sorted(word for word, count in counts.items() if count >= MIN_SITES_FOR_A_WORD)
    numbers = {word: number for number, word in enumerate(common)}
    columns, values, row_ends = [], [], [0]
    for lists in (lists for each in examples for lists in each.words):
        for offset, words in enumerate(lists):
            known = [3 * numbers[word] + offset for word in words if word in numbers]
            columns += known
            values += [max(len(known), 1) ** -0.5] * len(known)
        row_ends.append(len(columns))
    matrix = csr_matrix((values, columns, row_ends), shape=(len(row_ends) - 1, 3 * len(common)))
    labels = np.concatenate([each.labels for each in examples]) > 0.5
    weights = np.concatenate([each.weights for each in examples])
    model = LogisticRegression(C=VOCABULARY_STRENGTH, fit_intercept=False, solver="liblinear", random_state=0)
    table = model.fit(matrix, labels, weights).coef_.reshape(-1, 3)
    return "".join(f"word {word} {_numbers(row, 2)}\n" for word, row in zip(common, table, strict=True))


def train_forest(examples: list[Example], tables: list[np.ndarray], names: list[str]) -> str:
    model = CatBoostClassifier(
        loss_function="CrossEntropy", verbose=False, allow_writing_files=False, **BOOSTING
    )
    labels = np.concatenate([each.labels for each in examples])
    weights = np.concatenate([each.weights * _weight_of_kind(each.page) for each in examples])
    model.fit(np.concatenate(tables), labels, sample_weight=weights / weights.mean())
    with tempfile.NamedTemporaryFile("r") as file:
        model.save_model(file.name, format="json")
        saved = json.load(file)
    lines = [f"forest {_numbers(saved['scale_and_bias'][1], 4)} {' '.join(names)}\n"]
    for tree in saved["oblivious_trees"]:
        splits = " ".join(f"{split['float_feature_index']}>{split['border']:.6g}" for split in tree["splits"])
        lines.append(f"tree {splits} {_numbers(tree['leaf_values'], 3)}\n")
    return "".join(lines)


def _weight_of_kind(page: labelled.Page) -> int:
    return RARE_KIND_WEIGHT if page.set == "mixed" and page.kind != "article" else 1


def _numbers(values: list[float], digits: int) -> str:
    return " ".join(f"{round(value, digits) + 0.0:g}" for value in values)


def features(examples: list[Example], models: list[str]) -> tuple[list[str], list[np.ndarray]]:
    """Each page's features come from the model that has not seen its site."""
    loaded = [_core.ContentModel(model) for model in models]
    tables = []
    for each in examples:
        names, values = loaded[each.fold].features(each.page.html.encode())
        tables.append(np.frombuffer(values, np.float32).reshape(len(names), -1).T[each.rows])
    return names, tables


def print_scores(step: str, examples: list[Example], models: list[str]) -> None:
    loaded = [_core.ContentModel(model) for model in models]
    results = [(each.page, loaded[each.fold].read(each.page.html.encode()).text) for each in examples]
    scores = (
        f"{name} {labelled.f1([each for each in results if each[0].set == name]):.4f}" for name in SET_WEIGHTS
    )
    print(f"Cross-validated F1 after {step}: {', '.join(scores)}")
    kinds = sorted({page.kind for page, _ in results if page.set == "mixed"})
    scores = (
        f"{kind} {labelled.f1([each for each in results if each[0].kind == kind]):.4f}" for kind in kinds
    )
    print(f"  The kinds in mixed: {', '.join(scores)}", flush=True)


def train(examples: list[Example]) -> list[str]:
    """Gives the model that leaves out each fold, and last the one that leaves out none."""
    subsets = [[at for at, each in enumerate(examples) if each.fold != fold] for fold in range(FOLDS + 1)]
    models = [HEADER + train_vocabulary([examples[at] for at in subset]) for subset in subsets]
    print_scores("the vocabulary", examples, models)
    names, tables = features(examples, models)
    for fold, subset in enumerate(subsets):
        models[fold] += train_forest([examples[at] for at in subset], [tables[at] for at in subset], names)
    print_scores("the forest", examples, models)
    return models


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=WEIGHTS)
    arguments = parser.parse_args()
    pages = [page for page in labelled.load() if not page.is_set_aside]
    examples = list(map(example_of, [*pages, *manual_pages()]))
    arguments.output.write_text(train(examples)[-1])


if __name__ == "__main__":
    main()
