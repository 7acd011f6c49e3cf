"""Judges how a run has gone, and puts into words what seems to have gone wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Lack
from fastcrawl._inputs.addresses import Server
from fastcrawl._inputs.extractor import TRIAL_PAGES
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.features import MANY_PAGES, JobView, features
from fastcrawl._jobs.status import Status
from fastcrawl._model.payment import PAYMENT_REQUIRED
from fastcrawl._model.reasons import (
    FOR_ANOTHER_JOB,
    GIVEN_TO_ERRBACK,
    SERIOUS_PROBLEMS,
    ProblemKind,
    SkipReason,
    StopReason,
    VisitOutcome,
)
from fastcrawl._settings import Settings, flag, media_types
from fastcrawl._settings.selection import Selection
from fastcrawl._store.admission.traps import OPTION_FOR_TRAP

MAX_SITES_NAMED = 5

_ERRORS = {
    "timeout": "timed out; --stall-timeout and --timeout allow longer",
    "connection": "closed the connection without an answer",
    "protocol": "did not answer in HTTP",
    "redirect_loop": "redirects in a loop",
    "bad_redirect": "redirects to something that is not an http(s) URL",
    "not_a_sitemap": "is no sitemap, feed or list of URLs, and no Markdown with links",
}
PAGES_PER_FAILURE = 20
"""A crawl falls short if more than one page in so many has failed."""


class Shortfall(NamedTuple):
    """The counts that decide whether a crawl fell short, which makes `run` and `recrawl` exit with 3.

    Most sites have a few pages that fail. Those leave a job incomplete, but give 3 only with `--strict`.
    """

    serious_problems: int = 0
    pages: int = 0
    failed_pages: int = 0
    visits: int = 0
    """The visits of this recrawl, which may be few of the job's pages."""
    failed_visits: int = 0
    refused_visits: int = 0
    assets: int = 0
    failed_assets: int = 0

    @classmethod
    def of(cls, status: Status, visits: Mapping[str, int]) -> Self:
        """Takes the counts from a status, and from a recrawl's `visits` by their outcome."""
        # Without its errback, a refused request would have been skipped.
        refused = sum(status.errors.get(reason, 0) for reason in GIVEN_TO_ERRBACK)
        unpaid = status.errors.get(PAYMENT_REQUIRED, 0)
        return cls(
            serious_problems=sum(problem["kind"] in SERIOUS_PROBLEMS for problem in status.problems),
            pages=status.fetched + status.failed - status.assets - status.failed_assets - refused,
            failed_pages=status.failed - status.failed_assets - refused + unpaid,
            assets=status.assets + status.failed_assets,
            failed_assets=status.failed_assets,
            visits=sum(visits.values()),
            failed_visits=visits.get(VisitOutcome.FAILED, 0),
            refused_visits=sum(visits.get(outcome, 0) for outcome in VisitOutcome if outcome.is_refusal),
        )

    @classmethod
    def total(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def fell_short(self) -> bool:
        return (
            self.serious_problems > 0
            or self.failed_pages * PAGES_PER_FAILURE > self.pages
            or (self.failed_pages + self.failed_assets) * PAGES_PER_FAILURE > self.pages + self.assets
            or (self.failed_visits + self.refused_visits) * PAGES_PER_FAILURE > self.visits
            or self.refused_visits >= MANY_PAGES
        )


def why_empty(catalog: Catalog, status: Status) -> str | None:
    """Why a crawl that ran to its end has not one page to show. It is None for any other crawl."""
    ran_to_its_end = status.stop_reason in (StopReason.FINISHED, StopReason.PARKED)
    if not ran_to_its_end or catalog.statistics.has_success() or SkipReason.CLAIMED in status.skipped:
        return None
    # Items without a page have come from errbacks, by which the user's code has dealt with the failures.
    if status.items or _is_only_a_part(saved_settings.settings_of(catalog)):
        return None
    if catalog.gaps.skipped_seeds(SkipReason.OPTED_OUT).urls:
        # The crawl has done as --purpose asks, and its problems name the seed.
        return None
    if not next(catalog.scope.root_urls(one_per_host=True, limit=1), None):
        # A job without seeds only checks links.
        return None
    causes = [f"{origin}: {cause}" for origin, cause in status.parked.items()] or _sitemap_problems(catalog)
    if causes:
        return causes[0]
    if skipped := catalog.skipped.first():
        if skipped.reason == SkipReason.PRIVATE_ADDRESS:
            return _describe_private(skipped.request.url)
        texts: dict[str, str] = {
            SkipReason.ROBOTS: "robots.txt forbids {}",
            SkipReason.OUT_OF_SCOPE: "{} was skipped as out_of_scope; --add-seeds with that URL takes it in",
        }
        for feature in features():
            texts |= feature.seed_skips
        return texts.get(skipped.reason, "{} was skipped as " + skipped.reason).format(skipped.request.url)
    if last := catalog.statistics.last_record():
        return _describe_failure(*last)
    return "the job holds none"


def warnings(
    catalog: Catalog, status: Status, settings: Settings, matches: dict[str, int], commands: Commands
) -> Iterator[str]:
    """Gives the causes behind the job's problems, and what else looks wrong.

    `matches` gives the number of items in which each --select matched.
    """
    sitemap_problems = _sitemap_problems(catalog)
    yield from (f"{problem}." for problem in sitemap_problems)
    if (
        settings.follow_sitemaps
        and not _is_only_a_part(settings)
        and not settings.check_links
        and not sitemap_problems
        and catalog.sitemaps.is_empty()
    ):
        yield "robots.txt names no sitemap; --sitemap URL gives one."
    if lines := catalog.meta.get("bad_seed_lines", []):
        numbers = ", ".join(map(str, lines))
        yield f"the seed list has lines that are not one URL, and were skipped; see line {numbers}."
    for reason, option in OPTION_FOR_TRAP.items():
        if count := status.skipped.get(reason):
            yield f"{count:,} links were cut as {reason}; {flag(option)} none follows them."
    kinds = [each["kind"] for each in status.problems]
    nofollow = status.skipped.get(SkipReason.NOFOLLOW, 0)
    if (
        nofollow > status.fetched - status.assets
        and settings.follow
        and not settings.paginate
        and ProblemKind.SEED_NOFOLLOW not in kinds
    ):
        yield f"{nofollow:,} links were skipped as nofollow; --ignore-nofollow follows them."
    if status.skipped.get(SkipReason.PRIVATE_ADDRESS) and (
        url := catalog.gaps.of(Lack.PRIVATE_ADDRESS).example
    ):
        yield f"{_describe_private(url)}."
    if url := _listed_out_of_scope(catalog, status):
        yield (
            f"the llms.txt lists only pages outside the scope, such as {url}; if that is the same site, "
            f"add it as a seed: {commands.run(url, add_seeds=True)}"
        )
    if settings.follow and not media_types.is_wanted(settings, "text/html"):
        yield "--content-type leaves out text/html, so no links were read from HTML; add it."
    records = status.fetched + status.failed
    if SkipReason.CLAIMED in status.skipped and not records:
        yield "other jobs have claimed every seed; give this one seeds of its own, or a sitemap."
    for feature in features():
        yield from feature.warnings(JobView(catalog, settings, commands))
    refused = sum(status.statuses.get(code, 0) for code in (401, 403, 429))
    if refused > records / 2:
        yield f"{refused:,} of {records:,} pages were refused (401, 403 or 429): the site may bar crawlers."
    if status.held.get(StopReason.PARKED):
        for origin, cause in list(status.parked.items())[-MAX_SITES_NAMED:]:
            yield f"{origin} is parked: {cause}."
    yield from _extraction_warnings(catalog, status, settings, matches, commands)


def _listed_out_of_scope(catalog: Catalog, status: Status) -> str | None:
    """A link of an llms.txt that was out of scope, if the crawl has got no further than its seeds."""
    if SkipReason.OUT_OF_SCOPE not in status.skipped or status.queued or status.fetched >= MANY_PAGES:
        return None
    return None if catalog.gaps.has_followed_a_link() else catalog.skipped.least_out_of_scope_in("llms.txt")


def _is_only_a_part(settings: Settings) -> bool:
    """Whether other jobs may fetch all the seeds and sitemaps, so that this one is rightly empty."""
    return any(feature.role(settings) for feature in features())


def _extraction_warnings(
    catalog: Catalog, status: Status, settings: Settings, matches: dict[str, int], commands: Commands
) -> Iterator[str]:
    within = f" in --each {settings.each}" if settings.each else ""
    for selection, count in zip(settings.select, matches.values(), strict=True):
        if status.fetched and not count:
            yield f"--select {selection} never matched{within}."
    if not settings.extract:
        return
    failures, url, error = catalog.statistics.recent_extractor_errors()
    if failures:
        yield (
            f"the extractor failed on {failures:,} of the pages, first on {url} with {error}; "
            f"to see its traceback: {commands.on_job('explain', url)}"
        )
    elif status.fetched and not status.items:
        yield "the extractor gave no item."


def _sitemap_problems(catalog: Catalog) -> list[str]:
    failed = [
        f"the sitemap {_describe_failure(each.url, each.status, each.error, each.cause)}"
        for each in catalog.sitemaps.first_failed(MAX_SITES_NAMED)
    ]
    skipped = catalog.skipped.first_sitemaps(MAX_SITES_NAMED)
    skipped = [each for each in skipped if each.reason != FOR_ANOTHER_JOB]
    return failed + [f"the sitemap {each.request.url} was skipped as {each.reason}" for each in skipped]


def _describe_private(url: str) -> str:
    return (
        f"{url} has an address that is not public; if that server is yours, {Server.of(url).flag} allows it"
    )


def _describe_failure(url: str, status: int | None, error: str | None, cause: str | None) -> str:
    if error in _ERRORS:
        return f"{url} {_ERRORS[error]}"
    if cause:
        is_certificate = error == "tls" and "certificate" in cause
        return f"{url}: {cause}" + ("; --ca-bundle or --insecure accepts it" if is_certificate else "")
    return f"{url} failed as {error}" if error else f"{url} gave status {status}"


class ExtractorTrial:
    """Watches the extractor on the first pages of a run. If it fails on all of them, the run should stop."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._last_page = catalog.pages.last_id()
        self._failures: list[tuple[str, str]] = []
        """The URL and the traceback of each."""
        self._has_passed = False

    @property
    def has_failed(self) -> bool:
        return not self._has_passed and len(self._failures) >= TRIAL_PAGES

    def update(self) -> None:
        if self._has_passed or self.has_failed:
            return
        after, self._last_page = self._last_page, self._catalog.pages.last_id()
        wanted = TRIAL_PAGES - len(self._failures)
        for url, error, cause in self._catalog.statistics.extractor_calls(after, self._last_page, wanted):
            if error is None:
                self._has_passed = True
            else:
                # If the download had an error as well, `cause` describes that and is not the traceback.
                self._failures.append((url, cause if cause and error in cause else error))

    def complaint(self, has_items: bool) -> str | None:
        """The error with which the run ends. A few failures count only in a job that has no items at all."""
        self.update()
        if self._has_passed or not self._failures or (has_items and not self.has_failed):
            return None
        url, trace = self._failures[0]
        count = len(self._failures)
        pages = f"each of the first {count} pages" if count > 1 else "the only page"
        return (
            f"the extractor failed on {pages}. On {url}:\n{trace}\nMend it, or keep it to the pages that it "
            "is for with --extract-on; the same command then fetches these again."
        )


def selector_matches(catalog: Catalog, settings: Settings) -> dict[str, int]:
    """Counts for each --select the recent items in which it matched."""
    names = [Selection.parse(text).name for text in settings.select]
    counts = catalog.statistics.recent_field_counts() if names else {}
    return {name: counts.get(name, 0) for name in names}
