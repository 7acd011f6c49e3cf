"""The time of a query on a large job, and the time and peak memory of indexing beside a Markdown export.

The job is a crawl of harness/generated_manual.py. It is kept under target/search-speed/ for later runs.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import fastcrawl
from harness.generated_manual import GeneratedManual
from harness.measure import FASTCRAWL, Cost, machine, measure
from harness.questions import crawl_folder, read_questions

KEPT = Path(__file__).resolve().parents[1] / "target" / "search-speed"


def make_job(path: Path, pages: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as site, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        GeneratedManual(pages).write(Path(site))
        # When root starts nginx, its worker runs as another user.
        Path(site).chmod(0o755)
        crawl_folder(Path(site), ["index.html"], job := Path(folder, "job"))
        stored = sum(record.status == 200 for record in fastcrawl.Job(job).records())
        if stored != pages:
            sys.exit(f"The crawl stored {stored:,} of {pages:,} pages.")
        job.rename(path)


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def print_cost(name: str, cost: Cost, written: float) -> None:
    figures = f"{cost.seconds:8.1f} s{cost.cpu_seconds:8.1f} s{cost.megabytes:10.0f} MB{written:7.0f} MB"
    print(f"{name:18}{figures}", flush=True)


def measure_indexing(job: Path) -> None:
    """Exports and then indexes a job that has no index yet, each in a new process."""
    print(f"{'':18}{'time':>10}{'CPU':>10}{'peak memory':>13}{'written':>10}")
    with tempfile.TemporaryDirectory(dir=job.parent) as folder:
        command = [*FASTCRAWL, "export", str(job), "--markdown", "-o", "out.jsonl"]
        export = measure(command, folder, sample_every=0.25)
        print_cost("export --markdown", export, megabytes_in(Path(folder)))
    before = megabytes_in(job)
    indexing = measure([*FASTCRAWL, "search", str(job), "--", "---"], str(job), sample_every=0.25)
    print_cost("indexing", indexing, megabytes_in(job) - before)
    ratios = f"{indexing.seconds / export.seconds:10.2f}{indexing.cpu_seconds / export.cpu_seconds:10.2f}"
    print(f"{'ratio':18}{ratios}")


def measure_queries(path: Path) -> None:
    """Asks each development question once, so that no answer can come from a cache."""
    job, milliseconds = fastcrawl.Job(path), []
    without_hits, cpu_before = 0, time.process_time()
    for question in read_questions("development"):
        began = time.perf_counter()
        hits = job.search(question.question)
        milliseconds.append((time.perf_counter() - began) * 1000)
        without_hits += not hits
    cpu_milliseconds = (time.process_time() - cpu_before) * 1000 / len(milliseconds)
    first, *later = milliseconds
    print(f"{len(milliseconds)} queries, {without_hits} without a hit. The first took {first:.1f} ms.")
    print(
        f"The others: median {statistics.median(later):.1f} ms, "
        f"95th percentile {statistics.quantiles(later, n=20)[-1]:.1f} ms, slowest {max(later):.1f} ms"
    )
    print(f"CPU for a query, on average: {cpu_milliseconds:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000, help="in the job (100,000)")
    parser.add_argument("--queries-only", action="store_true", help="use the index of the last run")
    arguments = parser.parse_args()
    crawled, indexed = KEPT / str(arguments.pages), KEPT / f"{arguments.pages}-indexed"
    if arguments.queries_only and not indexed.exists():
        parser.error("there is no index of so many pages yet: run once without --queries-only")
    print(f"{machine()}, {arguments.pages:,} pages", flush=True)
    if not arguments.queries_only:
        if not crawled.exists():
            make_job(crawled, arguments.pages)
        shutil.rmtree(indexed, ignore_errors=True)
        shutil.copytree(crawled, indexed)
        measure_indexing(indexed)
    measure_queries(indexed)


if __name__ == "__main__":
    main()
