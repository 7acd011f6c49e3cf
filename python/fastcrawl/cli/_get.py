"""`fastcrawl get`: fetches one page, and prints its body, its content or its items."""

import sys

from fastcrawl._fetcher.extraction.selecting import AutoSelecting, Selecting, item_reader
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._model.items import to_plain
from fastcrawl._model.payment import PAYMENT_STATUS, payment_cause
from fastcrawl._model.text import printable
from fastcrawl._settings import Settings, flag
from fastcrawl._settings.keywords import FetchOptions
from fastcrawl._settings.selection import check_extraction_options
from fastcrawl._settings.sources import read_options
from fastcrawl._single.fetch import fetch_page
from fastcrawl.cli._body import print_body, print_content
from fastcrawl.cli._parser import Parser, options_in
from fastcrawl.errors import FastcrawlError, UsageError

DESCRIPTION = "Fetches one page, with robots.txt and redirects but with no job, and prints its body."


def main(arguments: list[str]) -> int:
    parsed = _parser().read(arguments)
    settings = Settings(**options_in(parsed), **read_options({"urls": [parsed.url]}))
    check_extraction_options(settings)
    for_items = "auto" if settings.auto else "select"
    if len(forms := [name for name in ("text", "markdown", for_items) if getattr(parsed, name, None)]) > 1:
        raise UsageError(f"{flag(forms[0])} and {flag(forms[1])} print different things; choose one.")
    body = fetch_page(settings, _warn)
    if body.response.status == PAYMENT_STATUS:
        raise FastcrawlError(f"{body.url} answered with the status 402: {payment_cause(body.response)}.")
    if not body.response.is_success:
        raise FastcrawlError(f"{body.url} answered with the status {body.response.status}.")
    if reader := item_reader(settings):
        _print_items(body, reader, settings)
    elif forms:
        print_content(body, forms[0])
    else:
        print_body(body)
    return 0


def _warn(text: str) -> None:
    print(f"warning: {printable(text)}", file=sys.stderr)


def _parser() -> Parser:
    parser = Parser(
        "get", "URL [--text | --markdown | --auto KIND | --select NAME=CSS] [OPTION ...]", DESCRIPTION
    )
    parser.add_argument("url", metavar="URL", help="the page")
    parser.add_argument("--text", action="store_true", help="print the main content, as plain text")
    parser.add_argument("--markdown", action="store_true", help="print the main content, as Markdown")
    parser.add_options(("auto", "select", "each"), "Items, as JSON Lines")
    parser.add_options((name for name in FetchOptions.__annotations__ if not name.startswith("no_")), "HTTP")
    return parser


def _print_items(body: Body, reader: Selecting | AutoSelecting, settings: Settings) -> None:
    from fastcrawl._export.tables import write_jsonl

    items = ({name: to_plain(value) for name, value in item.items()} for item in reader.items(body))
    if write_jsonl(items, sys.stdout.buffer):
        return
    if not settings.auto:
        raise FastcrawlError(f"no selector matched on {body.url}.")
    render = "" if settings.may_render else "If scripts build the page, add --render always. "
    raise FastcrawlError(
        f"found no {settings.auto} on {body.url}. {render}--select takes values by selectors."
    )
