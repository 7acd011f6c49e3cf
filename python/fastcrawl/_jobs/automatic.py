"""What --auto and --paginate add outside the ring: their problems, warnings and explanations."""

from collections.abc import Iterable, Iterator, Mapping
from typing import ClassVar

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Gap
from fastcrawl._catalog.lists import Lists
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._jobs.features import Feature, Found, JobView
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.items import Auto
from fastcrawl._model.reasons import FOR_ANOTHER_JOB, ListNote, ProblemKind, SkipReason
from fastcrawl._model.request import Kind
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import UsageError

_ASKED_FOR = (
    SkipReason.MAX_DEPTH,
    SkipReason.EXCLUDED,
    SkipReason.ALIAS,
    SkipReason.REMOVED,
    FOR_ANOTHER_JOB,
)
"""A link of a list that is skipped for one of these reasons gets no warning."""
_KINDS = {
    Kind.NEXT_PAGE: "the next page of a list",
    Kind.ITEM: "the page of an item in a list",
}


class AutoFeature(Feature):
    problem_words: ClassVar[Mapping[str, tuple[str, str]]] = {
        ProblemKind.NO_ITEMS: ("page", "on which --auto found no item"),
    }

    def problems(self, job: JobView, report: RunReport) -> Iterable[Found]:
        if not job.settings.auto:
            return
        outcomes = job.catalog.statistics.outcomes()
        if not any(each.records_with_items for each in outcomes):
            pages = sum(each.records for each in outcomes if 200 <= each.status < 300)
            pages = max(0, pages - job.catalog.statistics.assets()[0])
            yield Found(ProblemKind.NO_ITEMS, Gap(pages, None), _for_no_items(job))


def _for_no_items(job: JobView) -> str:
    catalog, commands, auto = job.catalog, job.commands, job.settings.auto
    changed_at = catalog.meta.get("extraction_since", "")
    if changed_at and not catalog.statistics.has_fetched_since(changed_at):
        return f"the pages were fetched before it was given: {commands.recrawl(all=True)}"
    other = Auto.PRODUCT if auto == Auto.LIST else Auto.LIST
    causes = (
        f"they show no {auto}" if job.settings.may_render else f"they show no {auto}, or need --render auto"
    )
    if not catalog.captures.last_id():
        return f"{causes}; give --select, or try: {commands.recrawl(all=True, auto=other.value)}"
    export = commands.on_job("export", auto=other.value)
    return f"{causes}; `fastcrawl learn` finds selectors from an example, or try: {export}"


class PaginateFeature(Feature):
    problem_words: ClassVar[Mapping[str, tuple[str, str]]] = {
        ProblemKind.SEED_WITHOUT_LIST: ("seed", "on which --paginate found no list and no next page"),
    }
    skip_reasons: ClassVar[Mapping[str, str]] = {
        SkipReason.NOT_IN_LIST: "--paginate follows only the next pages of a seed's list, and its items",
    }

    def check_options(self, settings: Settings, given: GivenOptions) -> None:
        if settings.paginate and not settings.follow:
            raise UsageError("--paginate follows a list's links, and --no-follow none; choose one.")

    def resume(self, catalog: Catalog, before: Settings, settings: Settings) -> None:
        if settings.paginate and not before.paginate and catalog.statistics.has_success():
            raise UsageError(
                f"the job in {catalog.folder} has pages that were crawled without --paginate. "
                "Start another job with --job DIR."
            )

    def problems(self, job: JobView, report: RunReport) -> Iterable[Found]:
        if job.settings.paginate:
            seeds = Lists.of(job.catalog).seeds_with(ListNote.NOTHING)
            remedy = f"start from a page that lists the items, or follow all links: {_unpaginated(job)}"
            if not job.settings.may_render:
                remedy = f"a list that scripts build needs --render auto; otherwise {remedy}"
            yield Found(ProblemKind.SEED_WITHOUT_LIST, seeds, remedy)

    def warnings(self, job: JobView) -> Iterable[str]:
        if not job.settings.paginate:
            return
        lists, remedy = Lists.of(job.catalog), f"To follow all links: {_unpaginated(job)}"
        if (gap := lists.seeds_with(ListNote.NO_NEXT_PAGE)).urls:
            yield f"--paginate found no next page on {_pages(gap)}; the list may have no more. {remedy}"
        for gap in (lists.seeds_with(ListNote.NO_LIST), lists.next_pages_without_list()):
            if gap.urls:
                yield f"--paginate found no list on {_pages(gap)}, and so no items. {remedy}"
        yield from _skipped_links(job, lists)

    def explain_page(self, catalog: Catalog, page: StoredPage) -> tuple[str, str] | None:
        text = _KINDS.get(page.request.kind)
        return ("Kind", text) if text else None


def _skipped_links(job: JobView, lists: Lists) -> Iterator[str]:
    for kind, loss in ((Kind.NEXT_PAGE, "a list ends before"), (Kind.ITEM, "a list links to")):
        for reason, gap in lists.skipped(kind).items():
            if reason not in _ASKED_FOR:
                explain = job.commands.on_job("explain", gap.example or "")
                yield f"{loss} {_pages(gap)}, skipped as {reason}. To see the rule: {explain}"


def _unpaginated(job: JobView) -> str:
    return job.commands.run(paginate=False)


def _pages(gap: Gap) -> str:
    return f"{gap.example}" if gap.urls == 1 else f"{gap.example} and {gap.urls - 1:,} more"
