"""`fastcrawl remove`: takes pages out of a job and its archive, for good."""

from fastcrawl._display.stderr import print_message, print_warning
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import takedown
from fastcrawl._model.text import first_few, printable
from fastcrawl.cli._parser import Parser

DESCRIPTION = """Takes the URLs that match out of a job for good: their records, every version in the archive,
and what is queued or skipped. No later run fetches a URL that matches. It prints the URLs."""


def main(arguments: list[str]) -> int:
    parser = Parser("remove", "JOB REGEX [--dry-run]", DESCRIPTION)
    parser.add_argument("job", metavar="JOB", help="the job's folder")
    parser.add_argument("pattern", metavar="REGEX", help="matches any part of a URL, as for --exclude")
    parser.add_argument("--dry-run", action="store_true", help="only print what would be removed")
    parsed = parser.read(arguments)
    urls, copies = takedown.remove(
        Folder(parsed.job), parsed.pattern, dry_run=parsed.dry_run, warn=print_warning
    )
    for url in urls:
        print(printable(url))
    print_message(f"{'Would remove' if parsed.dry_run else 'Removed'} {len(urls):,} URLs")
    if copies:
        print_warning(f"{len(copies):,} other URLs have the very same body, and keep it: {first_few(copies)}")
    return 0
