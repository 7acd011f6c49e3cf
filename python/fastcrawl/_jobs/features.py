"""The seam through which an optional feature takes part in opening a job, and in explaining one.

Every feature is asked even if it is off, since a job may lack pages for that very reason. So a feature's
`job` module must be quick to import.
"""

import functools
import pkgutil
from collections.abc import Iterable, Mapping
from typing import ClassVar, Literal, NamedTuple, Self

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Gap
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._jobs import saved_settings, trust
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import ProblemKind
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._store.admission.links import LinkAdmission, LinkRouter

_FEATURES = (
    "fastcrawl._shards.job:ShardFeature",
    "fastcrawl._recrawl.job:RecrawlFeature",
    "fastcrawl._login.job:LoginFeature",
    "fastcrawl._render.job:RenderFeature",
    "fastcrawl._purpose.job:PurposeFeature",
    "fastcrawl._importer.job:ImportFeature",
    "fastcrawl._jobs.automatic:AutoFeature",
    "fastcrawl._jobs.automatic:PaginateFeature",
)
"""They build on this package, so they are named here and not imported."""

MANY_PAGES = 20
MANY_SHARE = 0.2
"""Most sites have a few pages that are refused or empty. So many are a problem."""

Revisit = Literal["due", "all"] | None
"""The pages that a recrawl visits again. It is None for a run that is not a recrawl."""


class Found(NamedTuple):
    """A problem that a search has found. It counts only if its gap has URLs."""

    kind: ProblemKind
    gap: Gap
    remedy: str


class JobView(NamedTuple):
    """A job's catalog, with its settings and the commands that messages about it suggest."""

    catalog: Catalog
    settings: Settings
    commands: Commands

    @classmethod
    def of(cls, catalog: Catalog, report: RunReport | None = None) -> Self:
        """Views a job as its last run has left it."""
        flags = (report or RunReport.read(catalog.folder) or RunReport()).repeated_flags
        commands = Commands.of(catalog, trust.safe_to_suggest(catalog, flags))
        return cls(catalog, saved_settings.settings_of(catalog), commands)

    def go_on(self) -> str:
        """The command that continues the last run."""
        return self.commands.recrawl() if self.catalog.recrawls.latest().is_open else self.commands.run()

    def count_pages(self) -> int:
        """Counts the records that are not assets."""
        return self.catalog.pages.count() - sum(self.catalog.statistics.assets())

    def are_many(self, gap: Gap) -> bool:
        return gap.urls >= MANY_PAGES or gap.urls >= MANY_SHARE * self.count_pages()


class Feature:
    """What a feature adds to a job outside the ring. It overrides only the parts that it needs."""

    problem_words: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """For each of its kinds of problem: what is counted, and what is wrong with it."""
    skip_reasons: ClassVar[Mapping[str, str]] = {}
    """For each of its reasons to skip a URL: what `explain` says."""
    seed_skips: ClassVar[Mapping[str, str]] = {}
    """For some of those: why a crawl is empty if its seed, which replaces `{}`, was skipped."""

    def check_options(self, settings: Settings, given: GivenOptions) -> None:
        """Raises UsageError for options that cannot work."""

    def link_router(self, settings: Settings) -> LinkRouter | None:
        """Gives what decides where the job's links go, if not all are its own."""
        return None

    def resume(self, catalog: Catalog, before: Settings, settings: Settings) -> None:
        """Applies the settings of a resumed run to the records that the job has."""

    def restart(self, catalog: Catalog) -> None:
        """Queues what gets back the state that was only in memory, before a ring goes on with a job."""

    def begin_run(self, catalog: Catalog, revisit: Revisit) -> None:
        """Queues what a resumed run is to fetch after all else that resuming has queued."""

    def role(self, settings: Settings) -> str | None:
        """Names the job's part in a crawl of several jobs, if it is only a part."""
        return None

    def problems(self, job: JobView, report: RunReport) -> Iterable[Found]:
        """Finds what the job lacks."""
        return ()

    def remedy(self, job: JobView, error: str, example: str) -> str | None:
        """Says what mends the requests that have failed with an error, if the error is the feature's."""
        return None

    def warnings(self, job: JobView) -> Iterable[str]:
        """Says at the end of a run what looks wrong, but is no problem."""
        return ()

    def why_unchecked(self, job: JobView) -> str | None:
        """Says why a link check has not seen most of its site, if it has not."""
        return None

    def explain_page(self, catalog: Catalog, page: StoredPage) -> tuple[str, str] | None:
        """Gives the label and the text of a line that `explain` adds for a record."""
        return None

    def explain_absence(self, settings: Settings, url: str) -> tuple[str, str] | None:
        """Gives the outcome and its cause, if the feature is why the job has never met a URL."""
        return None


@functools.cache
def features() -> list[Feature]:
    return [pkgutil.resolve_name(name)() for name in _FEATURES]


def link_admission(catalog: Catalog, settings: Settings) -> LinkAdmission:
    """Makes the admission for the seeds and links that are judged while a job opens."""
    routers = (feature.link_router(settings) for feature in features())
    return LinkAdmission(catalog, settings, router=next(filter(None, routers), None))
