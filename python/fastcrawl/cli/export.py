"""`fastcrawl export`."""

import os
import sys

from fastcrawl.cli.parser import Parser
from fastcrawl.errors import FastcrawlError, UsageError
from fastcrawl.job import Job
from fastcrawl.settings import Settings
from fastcrawl.storage.export import replacing, write_jsonl

_OTHER_FORMATS = (".csv", ".tsv", ".parquet", ".cdxj", ".xlsx", ".gz", ".sqlite", ".msgpack")


def main(arguments: list[str]) -> int:
    parser = Parser("export", "[JOB] [-o FILE]", "Writes a job's records, one JSON object a line.")
    parser.add_argument(
        "job", nargs="?", default=Settings.job, metavar="JOB", help="the job's folder (./crawl)"
    )
    parser.add_argument(
        "-o", "--output", default="-", metavar="FILE", help="where to write (standard output)"
    )
    parser.add_argument("--format", choices=["jsonl"], help="the format (jsonl)")
    parsed = parser.read(arguments)
    if not parsed.format and (ending := os.path.splitext(parsed.output)[1].lower()) in _OTHER_FORMATS:
        raise UsageError(f"export writes JSON Lines, not {ending}; give the file the ending .jsonl.")
    rows = (record.as_dict() for record in Job(parsed.job).records())
    try:
        if parsed.output == "-":
            write_jsonl(rows, sys.stdout.buffer)
            sys.stdout.flush()
            return 0
        with replacing(parsed.output) as file:
            count = write_jsonl(rows, file)
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if parsed.output == "-" else parsed.output
        raise FastcrawlError(f"cannot write to {name}: {error.strerror}.") from None
    print(f"Wrote {count:,} records to {parsed.output}", file=sys.stderr)
    return 0
