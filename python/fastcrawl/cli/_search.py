"""`fastcrawl search`: prints the sections of a job that best answer a question."""

import functools
import json
import sys
import textwrap

from fastcrawl._display.stderr import print_message, print_warning, with_progress
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.workers import on_all_cores
from fastcrawl._model.text import printable
from fastcrawl._search.index import Hit, SearchIndex, check_query
from fastcrawl._settings import Settings
from fastcrawl.cli._parser import Parser

DESCRIPTION = """Prints the sections that best answer a question. Any text is a query, even --rate;
put -- before one that is an option of this command. The first search builds an index, and later ones keep it
up to date."""
_WITH_VALUE = ("--limit",)
_SWITCHES = ("--json", "--embeddings", "--help", "-h")


def main(arguments: list[str]) -> int:
    parser = Parser("search", "JOB QUERY [--limit N] [--json] [--embeddings]", DESCRIPTION)
    parser.add_argument("--limit", type=int, default=10, metavar="N", help="the most hits to print (10)")
    parser.add_argument("--json", action="store_true", help="print JSON Lines, with each chunk's Markdown")
    by_meaning = "also compare the meaning of English text, with a small model that is downloaded once"
    parser.add_argument("--embeddings", action="store_true", help=by_meaning)
    options, words = _split(arguments)
    parsed = parser.read(options)
    if not words or (len(words) == 1 and Folder(words[0]).exists("pages.sqlite")):
        parser.error("give a job and a query")
    job, *words = words if len(words) > 1 else (Settings.job, *words)
    query = " ".join(words)
    check_query(query, parsed.limit)
    show_progress = functools.partial(with_progress, redraws=sys.stderr.isatty())
    index = SearchIndex(Folder(job), on_all_cores, show_progress, print_warning, embeddings=parsed.embeddings)
    index.update()
    hits = index.search(query, parsed.limit)
    for hit in hits:
        text = json.dumps(hit.as_dict(), ensure_ascii=False) if parsed.json else printable(_described(hit))
        sys.stdout.buffer.write(f"{text}\n".encode())
    if not hits:
        print_message("No page has any of these words.")
    return 0


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Separates this command's options from the other words, which may look like options too."""
    options: list[str] = []
    words: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            words.extend(remaining)
        elif argument in _WITH_VALUE:
            options += [argument, next(remaining, "")]
        elif argument in _SWITCHES or argument.partition("=")[0] in _WITH_VALUE:
            options.append(argument)
        else:
            words.append(argument)
    return options, words


def _described(hit: Hit) -> str:
    title = " ".join((hit.title or "").split())
    path = [textwrap.shorten(heading, 60, placeholder="…") or heading[:60] for heading in hit.headings]
    if title and not (hit.headings and (hit.headings[0] in title or title in hit.headings[0])):
        path.insert(0, title)
    return f"{' > '.join(path)}\n{hit.url}\n{textwrap.indent(textwrap.fill(hit.snippet, 96), '    ')}\n"
