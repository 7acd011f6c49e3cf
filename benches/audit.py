"""The time and peak memory of `audit` and of `report` from cold, beside a Markdown export of the same job.

The jobs are crawls of two of Debian's manuals, and of harness/generated_manual.py. The last is kept under
target/search-speed/, which search_speed.py shares.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from fastcrawl._files.folder import AUDIT_DATABASE
from harness.measure import FASTCRAWL, Cost, machine, measure
from harness.questions import MANUALS, crawl_folder
from search_speed import KEPT, make_job

EXPORT = "export job --markdown -o out.jsonl"
COMMANDS = ("audit job --format json", "report job")
FOUND_ERRORS = 3


def cost_from_cold(command: str, folder: str) -> Cost:
    Path(folder, "job", AUDIT_DATABASE).unlink(missing_ok=True)
    quietly = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh", *FASTCRAWL, *command.split()]
    return measure(quietly, folder, statuses=(0, FOUND_ERRORS), sample_every=0.25)


def measure_job(name: str, job: Path) -> None:
    print(f"{name:20}{'time':>10}{'CPU':>10}{'peak memory':>13}{'time / export':>15}{'CPU / export':>14}")
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(job, Path(folder, "job"))
        export = cost_from_cold(EXPORT, folder)
        print_cost("export --markdown", export, export)
        for command in COMMANDS:
            print_cost(command.split()[0], cost_from_cold(command, folder), export)
        print(f"  {AUDIT_DATABASE} has {Path(folder, 'job', AUDIT_DATABASE).stat().st_size / 1e6:.0f} MB")


def print_cost(name: str, cost: Cost, export: Cost) -> None:
    figures = f"{cost.seconds:8.1f} s{cost.cpu_seconds:8.1f} s{cost.megabytes:10.0f} MB"
    ratios = f"{cost.seconds / export.seconds:15.2f}{cost.cpu_seconds / export.cpu_seconds:14.2f}"
    print(f"  {name:18}{figures}{ratios}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", type=Path, help="measure copies of these jobs instead")
    parser.add_argument("--pages", type=int, default=100_000, help="in the generated manual (100,000)")
    arguments = parser.parse_args()
    print(machine())
    for job in arguments.jobs:
        measure_job(job.name, job)
    if arguments.jobs:
        return
    for name in ("postgresql", "python"):
        MANUALS[name].require()
        with tempfile.TemporaryDirectory() as folder:
            crawl_folder(MANUALS[name].root, ["index.html"], job := Path(folder, name))
            measure_job(name, job)
    if not (large := KEPT / str(arguments.pages)).exists():
        make_job(large, arguments.pages)
    measure_job(f"{arguments.pages:,} pages", large)


if __name__ == "__main__":
    main()
