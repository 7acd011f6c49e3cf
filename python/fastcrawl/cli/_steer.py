"""`fastcrawl steer`: changes a crawl while it runs."""

from collections.abc import Iterator

from fastcrawl._catalog import Catalog
from fastcrawl._display.stderr import print_message
from fastcrawl._files.folder import Folder
from fastcrawl._jobs.features import JobView
from fastcrawl._jobs.steering.change import Change
from fastcrawl._jobs.steering.command import Steered, steer
from fastcrawl._jobs.steering.preview import Preview
from fastcrawl._model.text import printable
from fastcrawl._settings import flag
from fastcrawl._settings.sources import as_flags
from fastcrawl.cli._parser import Parser

USAGE = "[JOB] [--exclude REGEX] [--rate R] [--add URL] [--pause | --resume | --stop] [--dry-run]"
DESCRIPTION = """Changes a running crawl, and waits until it has taken the change. Exclusions, the rate and
seeds are saved with the job, also if it is not running. With no option, it prints how the job is steered."""
_LISTS = {
    "exclude": ("REGEX", "request no more URLs that match, whether they are queued or found later"),
    "unexclude": ("REGEX", "undo an --exclude of this command, and queue its URLs again"),
    "add": ("URL", "add a seed"),
}
_SWITCHES = {
    "add_seeds": "let --add name a host that is new to the job",
    "pause": "start no request until --resume",
    "resume": "go on after --pause",
    "stop": "end the run as Ctrl+C would",
    "dry_run": "only print what --exclude would drop",
}


def main(arguments: list[str]) -> int:
    parser = Parser("steer", USAGE, DESCRIPTION)
    parser.add_job_argument()
    for name, (metavar, help) in _LISTS.items():
        parser.add_argument(flag(name), action="append", default=[], metavar=metavar, help=help)
    parser.add_argument("--rate", metavar="R", help="requests per second and domain, or inf")
    for name, help in _SWITCHES.items():
        parser.add_argument(flag(name), action="store_true", help=help)
    parsed = parser.read(arguments)
    folder = Folder(parsed.job)
    change = Change.read({name: getattr(parsed, name) for name in Change._fields}, flag)
    steered = steer(folder, change, dry_run=parsed.dry_run)
    if change == Change():
        print(printable(_as_flags(steered) or "not steered"))
    elif parsed.dry_run:
        for line in _preview_lines(steered.preview) if steered.preview else ():
            print(printable(line))
        print_message("Nothing was changed.")
    else:
        with Catalog.reading(folder) as catalog:
            for line in _outcome_lines(JobView.of(catalog), change, steered):
                print_message(line)
    return 0


def _as_flags(steered: Steered) -> str:
    options = {"exclude": steered.exclude, "rate": steered.rate, "pause": steered.paused}
    return as_flags({name: value for name, value in options.items() if value})


def _preview_lines(preview: Preview) -> Iterator[str]:
    yield f"Would drop {preview.queued.count:,} queued URLs"
    yield from (f"  {url}" for url in preview.queued.samples)
    yield f"{preview.fetched.count:,} fetched pages match, {preview.with_items.count:,} with items; they stay"
    yield from (f"  {url}" for url in preview.with_items.samples or preview.fetched.samples)


def _outcome_lines(job: JobView, change: Change, steered: Steered) -> Iterator[str]:
    commands = job.commands
    if change.exclude:
        undo = commands.on_job("steer", unexclude=change.exclude)
        yield f"URLs that match are skipped from now on. To undo that: {undo}"
    if change.unexclude:
        yield "The URLs that were skipped for that are queued again."
    if change.rate is not None:
        yield f"The rate is now {change.rate:g} requests/s a domain."
        if own := [name for name, table in (job.settings.domains or {}).items() if "rate" in table]:
            yield f"These keep their own: {', '.join(own)}"
    for url in change.add:
        is_fetched = job.catalog.pages.get(job.catalog.key_of(job.settings.rules("any"), url))
        yield f"{url} is a seed" + (", and has been fetched." if is_fetched else ".")
    if not steered.was_running:
        is_saved = change._replace(pause=False, resume=False, stop=False) != Change()
        holds = "The change holds for the next run" if is_saved else "To run it"
        yield f"Nothing is running. {holds}: {job.go_on()}"
    elif change.stop:
        yield f"The crawl has stopped. To go on: {job.go_on()}"
    elif steered.paused:
        yield f"The crawl is paused. To go on: {commands.on_job('steer', '--resume')}"
    else:
        yield "The crawl goes on." if change.resume else "The running crawl has taken the change."
