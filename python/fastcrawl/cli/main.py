"""Chooses the subcommand, and turns errors into sentences and exit statuses."""

import atexit
import contextlib
import difflib
import gc
import importlib
import os
import shlex
import sys
from collections.abc import Callable, Iterator

from fastcrawl import __version__
from fastcrawl.errors import FastcrawlError, UsageError

_GC_THRESHOLD = 50_000
_GROUPS = {
    "Crawl": {
        "run": "crawl from URLs, or resume a job",
        "recrawl": "revisit the pages that are due, and find what changed",
        "spider": "run a Scrapy spider as a job, or resume it",
        "get": "fetch one page, and print it or its main content",
        "check": "find the broken links of a site or a folder",
        "import": "make a job of WARC or WACZ files",
        "steer": "change a running crawl: exclude URLs, set the rate, add a seed, pause or stop",
        "submit": "run a crawl on a Ray cluster",
    },
    "Read a job": {
        "status": "show its counts, and what it waits for or spends itself on",
        "export": "write its records, items, content, links or files",
        "search": "find the sections that best answer a question",
        "learn": "find the selectors that give some values of one page",
        "show": "print one stored page",
        "diff": "print what has changed in its pages",
        "compare": "say what a migration lost or changed, from two jobs",
        "explain": "say what became of a URL, and why",
        "audit": "find what to mend: links, canonicals, hreflang, sitemaps, titles and more",
        "report": "write an HTML report of the site and its faults",
    },
    "Maintain a job": {
        "verify": "check its files, and queue again what was lost",
        "remove": "take pages out of it for good",
    },
    "Other": {
        "mcp": "serve a folder of jobs to a model, which can crawl, search and read",
        "keys": "make a key for signed requests, and the directory that publishes it",
        "demo": "crawl a generated bookshop, with no network",
        "dedup": "print each URL of a list whose key is new",
        "bench": "measure the dedup core on this machine",
    },
}
COMMANDS = {name: summary for group in _GROUPS.values() for name, summary in group.items()}


def main(arguments: list[str] | None = None) -> int:
    """Runs the command line `arguments`, by default those of the process, and returns the exit status."""
    if arguments is None:
        arguments = sys.argv[1:]
        # Searching the modules for garbage, as they load and at the exit, is a tenth of a small crawl's time.
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)
    return report_errors(lambda: _dispatch(arguments))


def report_errors(command: Callable[[], int]) -> int:
    """Runs a command. An error becomes one line on standard error, and an exit status."""
    try:
        status = command()
        sys.stdout.flush()
        return status
    except FastcrawlError as error:
        return report_error(error)
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        _discard_output()
        return 0


@contextlib.contextmanager
def until_pipe_closes() -> Iterator[None]:
    """Ends the block if the reader of the output has left, so that a command can still give its verdict."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()


def _discard_output() -> None:
    """Keeps Python's flush at exit from failing once the reader has closed the pipe, as `| head` does."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def report_error(error: FastcrawlError) -> int:
    """Prints an error on standard error, and returns its exit status."""
    from fastcrawl._model.text import printable

    print(f"fastcrawl: {printable(str(error))}", file=sys.stderr)
    return 2 if isinstance(error, UsageError) else 1


def _dispatch(arguments: list[str]) -> int:
    name, *rest = arguments or [""]
    if name == "--version":
        print(f"fastcrawl {__version__}")
        return 0
    if name in ("", "-h", "--help", "help"):
        print(_overview(), file=sys.stdout if name else sys.stderr)
        return 0 if name else 2
    if name not in COMMANDS:
        close = (
            [f"run {shlex.quote(name)}"] if "://" in name else difflib.get_close_matches(name, COMMANDS, 1)
        )
        hint = f"did you mean `fastcrawl {close[0]}`?" if close else "`fastcrawl --help` lists them."
        raise UsageError(f"there is no command {name!r}; {hint}")
    status: int = importlib.import_module(f"fastcrawl.cli._{name}").main(rest)
    return status


def _overview() -> str:
    commands = "\n".join(
        f"{title}:\n" + "\n".join(f"  {name:9}{summary}" for name, summary in group.items())
        for title, group in _GROUPS.items()
    )
    return f"""usage: fastcrawl COMMAND [OPTION ...]

A fast, polite web crawler that never loses a page.

{commands}

`fastcrawl COMMAND --help` describes a command; --version gives the version."""
