"""Exports a job in this process, and reads what `recrawl`, `--changes` and `diff` each say has changed."""

import json
import re
from collections import Counter
from pathlib import Path

from support.command import fastcrawl_in_process


def rows_of(job, **options):
    job.export("rows.jsonl", **options)
    return [json.loads(line) for line in Path("rows.jsonl").read_text().splitlines()]


def path_of(url):
    return "/" + url.split("/", 3)[3]


def changes_of(job, **options):
    return {path_of(row["url"]): row["change"] for row in rows_of(job, changes=True, **options)}


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()
    }


def recrawl_and_agree(job, *arguments):
    """Recrawls every page. Gives the changes by path, once the three accounts of them are seen to agree."""
    summary = fastcrawl_in_process("recrawl", job.path, "--all", *arguments).stderr.partition("Visits")[2]
    counted = {name: int(count) for name, count in re.findall(r"\b(new|changed|gone): (\d+)", summary)}
    changes = changes_of(job)
    in_diff = {path_of(url) for url in re.findall(r"^\+\+\+ (\S+)", job.diff(), re.MULTILINE)}
    assert (counted, in_diff) == (Counter(changes.values()), changes.keys()), job.diff()[:3000]
    return changes
