"""Tells a model how far a job has come, and what it lacks. It suggests tools, and never commands."""

from collections.abc import Iterator

from fastcrawl._catalog import Catalog
from fastcrawl._display import formatting
from fastcrawl._display.problems import problem_lines
from fastcrawl._jobs import diagnosis, saved_settings
from fastcrawl._jobs.problems import Problem
from fastcrawl._jobs.status import read_status
from fastcrawl._mcp.answers import MAX_URL_CHARS, one_line
from fastcrawl._mcp.crawl_files import CrawlFiles
from fastcrawl._model.reasons import ProblemKind, SkipReason, StopReason
from fastcrawl._model.text import counted

MAX_PROBLEMS = 8
MAX_SITES = 3
_LIMITS = (SkipReason.MAX_PAGES, SkipReason.MAX_PAGES_PER_DOMAIN)
_SKIPS = {
    SkipReason.ROBOTS: "kept out by robots.txt",
    SkipReason.OPTED_OUT: "whose site refuses the use that the job is for",
    SkipReason.PRIVATE_ADDRESS: "at private addresses, which the crawl may not reach",
    SkipReason.NOFOLLOW: "marked nofollow",
    SkipReason.MAX_DEPTH: "beyond the job's depth",
}
"""These leave a job complete, but a model would otherwise take the pages for not existing."""


class JobState:
    """A job as it is now, with what the server knows of its crawl."""

    def __init__(self, job: str, catalog: Catalog, files: CrawlFiles) -> None:
        self._job = job
        self._catalog = catalog
        self._files = files
        # This is asked first, so that a crawl which ends meanwhile is not called finished with old counts.
        has_process = files.is_running
        self.status = read_status(catalog)
        self.is_running = has_process or self.status.state == "running"
        self._settings = saved_settings.settings_of(catalog)
        self._error = None if self.is_running else files.read_error()
        self._is_at_limit = not self.is_running and formatting.stop_reason(self.status) in _LIMITS

    @property
    def headline(self) -> str:
        status = self.status
        counts = f"{counted(status.fetched - status.assets, 'page')} fetched, {status.failed:,} failed"
        return f'Job "{self._job}" {self._state()}: {counts}, {status.queued:,} queued.'

    def summary(self) -> str:
        """The lines with which every answer about the job begins. No site has a word in them."""
        return "\n".join([self.headline, *self._advice(), *self._lacks()])

    def facts(self) -> Iterator[str]:
        """What only `status` says, in the server's own words."""
        status, settings = self.status, self._settings
        limit = f"{settings.max_pages:,}" if settings.max_pages else "none"
        yield f"Page limit: {limit}. Scope: {settings.scope}."
        if self.is_running and (left := formatting.time_left(status, settings)):
            yield f"At {formatting.speed(status)}, the known URLs take {left.removesuffix(' left')}."
        if waits := {formatting.waiting(each) for each in status.domains[:MAX_SITES] if self.is_running} - {
            ""
        }:
            yield f"It is waiting for {one_line(' and '.join(sorted(waits)))}."
        if status.statuses:
            yield f"HTTP statuses: {one_line(formatting.breakdown(status.statuses))}."
        if status.skipped:
            yield f"Links not followed: {one_line(formatting.breakdown(status.skipped))}."
        if (recrawl := self._catalog.recrawls.latest()).number:
            yield f"The latest refresh began at {recrawl.began_at}. `changes` gives what it has found."

    def details(self) -> Iterator[str]:
        """The seed, examples and causes, which a site may have written."""
        if seed := seed_of(self._catalog):
            yield f"Seed: {one_line(seed, MAX_URL_CHARS)}"
        if cause := self._error or diagnosis.why_empty(self._catalog, self.status):
            yield f"Cause of the failure: {one_line(cause, MAX_URL_CHARS)}"
        for origin, cause in list(self.status.parked.items())[-MAX_SITES:]:
            yield one_line(f"{origin} kept failing: {cause}")
        with_examples = [problem for problem in self._problems() if problem["example"]]
        yield from map(one_line, problem_lines(with_examples, with_remedies=False))

    def _state(self) -> str:
        if self._files.is_waiting:
            return "is running, but waits for another crawl of the same domain to end"
        if self.is_running:
            return "is running a refresh" if self._catalog.recrawls.latest().is_open else "is running"
        if self._error or self.status.stop_reason == StopReason.ERROR:
            return "has stopped with an error"
        if self._is_at_limit:
            return "has stopped at its page limit"
        if self.status.state != "finished":
            return "has stopped before its end"
        return "has finished" if self._catalog.statistics.has_success() else "has finished without a page"

    def _advice(self) -> Iterator[str]:
        if self.is_running:
            yield "Pages may be missing or out of date until it ends. `search` and `read` work meanwhile."
        elif self._is_at_limit:
            yield (
                "Missing: the pages beyond the limit. To go on, call `crawl` with a max_pages above "
                f"{self._catalog.pages.count()}."
            )
        elif self._error:
            yield "`status` gives the cause, and `crawl` tries again."
        elif self.status.state != "finished":
            yield "Pages are missing or out of date. `crawl` with the same job resumes it."

    def _lacks(self) -> Iterator[str]:
        without_examples = [problem | {"example": None} for problem in self._problems()]
        yield from (f"{line}." for line in problem_lines(without_examples, with_remedies=False))
        for reason, words in _SKIPS.items():
            if count := self.status.skipped.get(reason):
                yield f"Missing: {counted(count, 'URL')} {words}."
        if count := sum(gap.urls for gap in self._catalog.gaps.left_out().values()):
            yield f"Not downloaded: {counted(count, 'file')} of other types, such as PDFs or images."
        if count := self._catalog.exports.count_without_bodies():
            yield f"Missing: the text of {counted(count, 'page')}, since the job keeps no bodies."

    def _problems(self) -> list[Problem]:
        """The problems, except for the queue, which the headline has."""
        return [each for each in self.status.problems if each["kind"] != ProblemKind.UNFINISHED][
            :MAX_PROBLEMS
        ]


def seed_of(catalog: Catalog) -> str | None:
    """A URL with which `crawl` continues a job."""
    first = next((row["url"] for _, row in catalog.exports.next_records(0) if not row["depth"]), None)
    return first or next(catalog.scope.root_urls(one_per_host=True, limit=1), None)
