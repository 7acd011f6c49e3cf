"""`fastcrawl learn`: finds the selectors that give some values of a page, and checks them on the job."""

import functools
import json
import sys

from fastcrawl._archive.archive import bucket_of
from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_message, print_warning, with_progress
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.workers import in_this_process, on_all_cores
from fastcrawl._learn.checking import learn_in_job
from fastcrawl._learn.given import meanings_of
from fastcrawl._learn.learnt import Learnt
from fastcrawl._model.text import counted
from fastcrawl._recrawl.versions import History
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import as_arguments
from fastcrawl.cli._parser import Parser

DESCRIPTION = """Finds the selectors that give these values on a stored page, checks them on every page of
that kind, and prints the best as TOML for fastcrawl.toml. For a list, write NAME[]=VALUE or give the name
twice. On a page with many records, give the values of one or two."""


def main(arguments: list[str]) -> int:
    parser = Parser("learn", "JOB URL NAME=VALUE... [--json]", DESCRIPTION)
    parser.add_argument("words", nargs="*", metavar="NAME=VALUE", help="a field, and its text on the page")
    parser.add_argument("--json", action="store_true", help="print JSON with select, each and the counts")
    parsed = parser.read(arguments)
    words = [Settings.job, *parsed.words] if parsed.words and "://" in parsed.words[0] else parsed.words
    if len(words) < 3:
        parser.error("give a job, the URL of one of its pages, and at least one NAME=VALUE")
    job, url, *values = words
    meanings = meanings_of(values)
    show_progress = functools.partial(with_progress, redraws=sys.stderr.isatty())
    with Catalog.reading(Folder(job)) as catalog:
        # The example is read here, and a process that has used a bucket cannot fork.
        mapper = in_this_process if bucket_of(catalog) else on_all_cores
        learnt = learn_in_job(catalog, History(catalog).latest_body(url), meanings, mapper, show_progress)
        commands = Commands.of(catalog)
    text = json.dumps(learnt.as_dict()) + "\n" if parsed.json else learnt.as_toml()
    sys.stdout.buffer.write(text.encode())
    sys.stdout.flush()
    _report(learnt, commands)
    return 0


def _report(learnt: Learnt, commands: Commands) -> None:
    if learnt.pages <= 1:
        print_warning("the job has no other page of this kind, on which the selectors could be checked.")
    if learnt.other_pages:
        remedy = "; extract_on is there to leave them out" if learnt.extract_on else ""
        print_warning(
            f"the selectors also match on {counted(learnt.other_pages, 'page')} of other kinds{remedy}."
        )
    options = {
        "each": tuple(filter(None, [learnt.each])),
        "select": tuple(f"{name}={selector}" for name, selector in learnt.select.items()),
        "extract_on": tuple(learnt.extract_on),
    }
    command = commands.on_job("export", "--items", *as_arguments(options), "-o", "items.csv")
    print_message(f"To export the {counted(learnt.items, 'item')}: {command}")
