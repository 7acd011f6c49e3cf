"""How well `Job.search` ranks the pages that answer questions about Debian's manuals, beside untuned FTS5.

A question scores 1/n if the first right page is hit n of five, and 0 if there is none. Several hits of one
page each take a place. The figures are the means of these scores: the mean reciprocal rank (MRR).
"""

import argparse
import contextlib
import random
import re
import sqlite3
import statistics
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

import fastcrawl
from harness.questions import MANUALS, SETS, Question, crawl_folder, read_questions

HITS = 5
RESAMPLES = 2000
OURS, CHUNKS, PAGES = "fastcrawl", "FTS5, chunks", "FTS5, pages"

Scores = dict[str, list[float]]
"""For each system, the score of each question."""


class PlainIndex:
    """FTS5 as it comes: the porter tokenizer, the question's words joined by OR, and bm25."""

    def __init__(self, urls_and_texts: Iterable[tuple[str, str]]) -> None:
        self._database = sqlite3.connect(":memory:")
        self._database.execute("CREATE VIRTUAL TABLE texts USING fts5(url UNINDEXED, text, tokenize=porter)")
        self._database.executemany("INSERT INTO texts VALUES (?, ?)", urls_and_texts)

    def search(self, question: str) -> list[str]:
        query = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", question))
        rows = self._database.execute("SELECT url FROM texts(?) ORDER BY rank LIMIT ?", (query, HITS))
        return [url for (url,) in rows]


def path_of(url: str) -> str:
    """Gives a URL's page as the labels name it: "http://host/en/#top" gives "en/index.html"."""
    path = unquote(urlsplit(url).path)
    return (path + "index.html" if path.endswith("/") else path).removeprefix("/")


def reciprocal_rank(question: Question, urls: Sequence[str]) -> float:
    return next((1 / rank for rank, url in enumerate(urls, 1) if path_of(url) in question.pages), 0.0)


def interval(scores: Sequence[float]) -> str:
    """Gives the 95% bootstrap interval of the mean."""
    chance = random.Random(0)
    means = [statistics.fmean(chance.choices(scores, k=len(scores))) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(means, n=40)
    return f"{low:.3f} to {high:.3f}"


def job_of(manual: str, folder: Path) -> fastcrawl.Job:
    """Opens the manual's job in the folder, and first crawls the manual if there is none."""
    if not (folder / manual).exists():
        site = MANUALS[manual]
        site.require()
        crawl_folder(site.root, site.seeds, folder / manual)
    return fastcrawl.Job(folder / manual)


def score_search(job: fastcrawl.Job, questions: list[Question], arguments: argparse.Namespace) -> list[float]:
    options = {"embeddings": True} if arguments.embeddings else {}
    scores = []
    for question in questions:
        urls = [hit.url for hit in job.search(question.question, limit=HITS, **options)]
        scores.append(reciprocal_rank(question, urls))
        if arguments.misses and not scores[-1]:
            print(f"  {question.question}\n    wanted {' '.join(question.pages)}")
            print(f"    got    {' '.join(map(path_of, urls))}")
    return scores


def score_baselines(job: fastcrawl.Job, questions: list[Question]) -> Scores:
    pages = {page.url: f"{page.title or ''}\n{page.text}" for page in job.records(text=True) if page.text}
    paths = set(map(path_of, pages))
    if unanswerable := sum(paths.isdisjoint(question.pages) for question in questions):
        print(f"{job} has no text of any right page for {unanswerable} questions.", file=sys.stderr)
    chunks = (
        (chunk.url, "\n".join([chunk.title or "", *chunk.headings, chunk.markdown]))
        for chunk in job.chunks(link_targets=False)
    )
    indexes = {CHUNKS: PlainIndex(chunks), PAGES: PlainIndex(pages.items())}
    return {
        system: [reciprocal_rank(question, index.search(question.question)) for question in questions]
        for system, index in indexes.items()
    }


def print_row(name: str, count: object, cells: Iterable[str]) -> None:
    print(f"{name:14}{count:>10}" + "".join(f"{cell:>18}" for cell in cells), flush=True)


def print_means(name: str, scores: Scores) -> None:
    print_row(name, len(scores[OURS]), (f"{statistics.fmean(each):.3f}" for each in scores.values()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", choices=SETS, default="development", help="the questions (development)")
    parser.add_argument("--manual", choices=MANUALS, action="append", help="only this one; may be repeated")
    parser.add_argument(
        "--jobs",
        type=Path,
        help="keep the jobs in this folder, by their manuals' names, and use those it has",
    )
    parser.add_argument("--embeddings", action="store_true", help="search with embeddings=True")
    parser.add_argument("--no-baselines", action="store_true", help="leave out FTS5, which takes a minute")
    parser.add_argument("--misses", action="store_true", help="list the development questions that score 0")
    arguments = parser.parse_args()
    if arguments.misses and arguments.set != "development":
        parser.error("--misses would show the questions that are set aside")

    by_manual = defaultdict(list)
    for question in read_questions(arguments.set):
        if question.manual in (arguments.manual or MANUALS):
            by_manual[question.manual].append(question)
    if not by_manual:
        parser.error(f"the {arguments.set} set has no questions on that manual")

    print(f"MRR of a right page among {HITS} hits, on the model-labelled {arguments.set} questions")
    baselines = [] if arguments.no_baselines else [CHUNKS, PAGES]
    print_row("", "questions", [OURS, *baselines])
    total: Scores = defaultdict(list)
    with (
        contextlib.nullcontext(arguments.jobs) if arguments.jobs else tempfile.TemporaryDirectory() as folder
    ):
        for manual, questions in by_manual.items():
            job = job_of(manual, Path(folder))
            scores = {OURS: score_search(job, questions, arguments)}
            if baselines:
                scores |= score_baselines(job, questions)
            print_means(manual, scores)
            for system in scores:
                total[system] += scores[system]
    print_means("all", total)
    print_row("95% interval", "", map(interval, total.values()))
    for system in baselines:
        gains = [ours - theirs for ours, theirs in zip(total[OURS], total[system], strict=True)]
        print(f"Gain over {system}: {statistics.fmean(gains):.3f} ({interval(gains)})")


if __name__ == "__main__":
    main()
