"""`fastcrawl show`: prints one stored response."""

import sys

from fastcrawl._archive.archive import archive_of
from fastcrawl._catalog import Catalog
from fastcrawl._export.options import parse_time
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.templates import PageTemplates
from fastcrawl._model.text import printable
from fastcrawl._recrawl.versions import History
from fastcrawl.cli._body import print_body, print_content
from fastcrawl.cli._parser import Parser
from fastcrawl.errors import FastcrawlError, UsageError

DESCRIPTION = "Prints a page from a job's archive: its body as it came, at the end of its redirects."
_FORMS = {
    "headers": "print the status and the headers of this very URL",
    "text": "print the main content, as plain text",
    "markdown": "print the main content, as Markdown",
    "dom": "print the HTML that the browser made, after --render",
    "screenshot": "print the PNG, after --screenshots",
}


def main(arguments: list[str]) -> int:
    parser = Parser("show", "[JOB] URL [--headers | --markdown | ...] [--at TIME]", DESCRIPTION)
    parser.add_job_argument()
    parser.add_argument("url", metavar="URL", help="the page")
    forms = parser.add_mutually_exclusive_group()
    for name, help in _FORMS.items():
        forms.add_argument(f"--{name}", dest="form", action="store_const", const=name, help=help)
    parser.add_argument(
        "--at", metavar="TIME", help="the version of a time (2026-01-31T08:00, UTC), or so long ago (7d)"
    )
    parsed = parser.read(arguments)
    at = parsed.at and parse_time(parsed.at, "--at")
    with Catalog.reading(Folder(parsed.job)) as catalog:
        history = History(catalog)
        version = (history.version_of if parsed.form == "headers" else history.version)(parsed.url, at)
        if parsed.form == "screenshot":
            if sys.stdout.isatty():
                raise UsageError("a screenshot is not for a terminal; redirect it to a file.")
            if not version.screenshot_place:
                advice = "crawl with --render and --screenshots"
                raise FastcrawlError(f"there is no screenshot of {version.url}; {advice}.")
            sys.stdout.buffer.write(bytes(archive_of(catalog).read_record(version.screenshot_place)[1]))
            return 0
        if parsed.form == "dom" and not version.dom_place:
            raise UsageError(f"{version.url} was not rendered; leave out --dom.")
        body = history.body(version, as_served=parsed.form in (None, "headers"))
        if parsed.form in ("text", "markdown"):
            print_content(
                body, parsed.form, PageTemplates().of(catalog, body.url, at) if body.document else None
            )
            return 0
    if parsed.form == "headers":
        lines = (line.decode("latin-1").rstrip() for line in body.response.head_lines)
        print(printable("\n".join(filter(None, lines))))
    else:
        print_body(body)
    return 0
