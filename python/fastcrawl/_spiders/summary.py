"""What a run of a spider says when it has ended."""

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Lack
from fastcrawl._catalog.spiders import SpiderTables
from fastcrawl._display import formatting
from fastcrawl._display.plain import PlainDisplay
from fastcrawl._display.problems import problem_lines
from fastcrawl._display.stderr import print_message
from fastcrawl._inputs.addresses import Server
from fastcrawl._jobs.diagnosis import Shortfall
from fastcrawl._jobs.status import Status
from fastcrawl._model.reasons import ProblemKind, SkipReason

_THE_SPIDERS_OWN = (ProblemKind.FAILED, ProblemKind.REFUSED, ProblemKind.LOGIN, ProblemKind.CUT_BODIES)


def shortfall_of(status: Status) -> Shortfall:
    """Counts a page as failed if its callback has raised an exception, since it may have lost items."""
    shortfall = Shortfall.of(status, {})
    raised = sum(each["count"] for each in status.problems if each["kind"] == ProblemKind.EXTRACTOR_ERRORS)
    return shortfall._replace(failed_pages=shortfall.failed_pages + raised)


def sum_up(
    catalog: Catalog, status: Status, reason: str, display: PlainDisplay, *, asks_for_robots: bool
) -> None:
    """`asks_for_robots` says that the spider obeys robots.txt under Scrapy too."""
    tables = SpiderTables.of(catalog)
    for problem in status.problems:
        # The usual remedies for these name options that a spider's own code and settings replace.
        is_the_spiders = problem["kind"] in _THE_SPIDERS_OWN and "--ca-bundle" not in problem["remedy"]
        if problem["count"]:
            for line in problem_lines([problem], with_remedies=not is_the_spiders):
                print_message(line)
    if failure := tables.last_failure():
        print_message(f"The last failure: {failure[0]}: {failure[1]}")
    if reason == "start_error":
        display.warn("the spider's start has failed, so it may not have made all its requests.")
    items = tables.count_items()
    counts = f"{items:,} item{'' if items == 1 else 's'}; {formatting.counts(status)}"
    display.info(f"{formatting.state(status)}: {counts}, in {catalog.folder}")
    if status.skipped:
        display.info(f"  Skipped  {formatting.breakdown(status.skipped)}")
    if not asks_for_robots and (url := tables.example_of_skip(SkipReason.ROBOTS)):
        display.warn(
            f"robots.txt forbids {status.skipped[SkipReason.ROBOTS]:,} of the requests, such as {url}, which "
            "Scrapy would have sent. If you may send them, set dont_obey_robotstxt in their meta, or give "
            "-s ROBOTSTXT_OBEY=False for a new crawl."
        )
    if url := catalog.gaps.of(Lack.PRIVATE_ADDRESS).example:
        display.warn(f"{url} is not public; if that server is yours, {Server.of(url).flag} allows it.")
