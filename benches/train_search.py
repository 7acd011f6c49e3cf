"""Fits the weights of search's features to the development questions, and prints them for ranking.py.

The model is a softmax over each question's candidates, whose mass should lie on the right pages. Each manual
is also scored with weights that were fitted to the other manuals alone. Judge a change by that figure.
"""

import argparse
import contextlib
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from fastcrawl._files.folder import Folder
from fastcrawl._search import features, ranking
from fastcrawl._search.index import SearchIndex
from harness.questions import Question, read_questions
from search import HITS, job_of, path_of, reciprocal_rank

REGULARIZATION = 0.005


class Example(NamedTuple):
    question: Question
    candidates: list[ranking.Candidate]
    features: np.ndarray
    is_right: np.ndarray


def examples_in(folder: Path, embeddings: bool) -> Iterator[Example]:
    for question in read_questions("development"):
        index = SearchIndex(Folder(job_of(question.manual, folder).path), embeddings=embeddings)
        index.update()
        _, candidates = index.candidates(question.question, HITS)
        is_right = [path_of(each.chunk.url) in question.pages for each in candidates]
        rows = [each.features for each in candidates]
        if embeddings:
            weights = [ranking.WEIGHTS[name] for name in features.NAMES]
            rows = [(np.dot(weights, each.features), each.similarity) for each in candidates]
        yield Example(question, candidates, np.array(rows), np.array(is_right))


def fit(examples: Sequence[Example]) -> np.ndarray:
    examples = [each for each in examples if each.is_right.any()]
    rows = np.vstack([each.features - each.features.mean(0) for each in examples])
    is_right = np.concatenate([each.is_right for each in examples])
    sizes = np.array([len(each.is_right) for each in examples])
    starts = np.cumsum(sizes) - sizes
    spread = rows.std(0) + 1e-9
    rows /= spread

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = rows @ weights
        mass = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        total, right = np.add.reduceat(mass, starts), np.add.reduceat(mass * is_right, starts) + 1e-30
        errors = mass / np.repeat(total, sizes) - mass * is_right / np.repeat(right, sizes)
        loss = np.log(total / right).mean() + REGULARIZATION * weights @ weights
        return loss, rows.T @ errors / len(examples) + 2 * REGULARIZATION * weights

    return minimize(loss_and_gradient, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x / spread


def score(example: Example, weights: np.ndarray) -> float:
    scores = example.features @ weights if example.candidates else []
    hits = ranking.in_order(list(zip(scores, example.candidates, strict=True)))[:HITS]
    return reciprocal_rank(example.question, [candidate.chunk.url for _, candidate in hits])


def cross_validate(examples: Sequence[Example]) -> dict[str, list[float]]:
    scores = {}
    for manual in dict.fromkeys(each.question.manual for each in examples):
        weights = fit([each for each in examples if each.question.manual != manual])
        scores[manual] = [score(each, weights) for each in examples if each.question.manual == manual]
    return scores | {"all": [each for some in scores.values() for each in some]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=Path, help="as for benches/search.py")
    parser.add_argument("--embeddings", action="store_true", help="fit only SIMILARITY_WEIGHT")
    arguments = parser.parse_args()
    jobs = arguments.jobs
    with contextlib.nullcontext(jobs) if jobs else tempfile.TemporaryDirectory() as folder:
        examples = list(examples_in(Path(folder), arguments.embeddings))
    print(f"A right page is among the candidates for {np.mean([e.is_right.any() for e in examples]):.1%}.")
    for manual, scores in cross_validate(examples).items():
        print(f"{manual:12}{statistics.fmean(scores):.3f}")
    weights = fit(examples)
    if arguments.embeddings:
        print(f"SIMILARITY_WEIGHT = {weights[1] / weights[0]:.1f}")
    else:
        for name, weight in zip(features.NAMES, weights, strict=True):
            print(f'    "{name}": {weight:.2f},')


if __name__ == "__main__":
    main()
