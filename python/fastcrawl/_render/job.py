"""What rendering adds to a job outside the ring: its checks, its problems and its explanations."""

from collections.abc import Iterator
from typing import ClassVar

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.gaps import Lack
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._jobs import problems, resuming
from fastcrawl._jobs.features import Feature, Found, JobView
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import Placeholder, ProblemKind
from fastcrawl._render.records import RenderReason
from fastcrawl._settings import Settings
from fastcrawl._settings.rendering import check_render_options
from fastcrawl._settings.sources import GivenOptions

_REASONS: dict[str, str] = {
    RenderReason.ALWAYS: "--render always",
    RenderReason.ROUTE: "only a script knows the route after its #",
    RenderReason.SHELL: "it came empty, with a script to fill it",
    RenderReason.NOT_FOUND: "it came with status 404, and with a script that may build it",
    RenderReason.SAMPLE: "as a sample of {like}",
    RenderReason.LEARNT: "rendering has changed {like}",
    RenderReason.IMPORTED: "the imported archive has its DOM",
    RenderReason.NO_SCRIPT: "it has no script",
    RenderReason.STATIC: "rendering changed none of the samples of {like}",
}


class RenderFeature(Feature):
    problem_words: ClassVar = {
        ProblemKind.SHELLS: ("page", "empty without JavaScript"),
        ProblemKind.PARTLY_RENDERED: ("page", "that may lack a part, since a request of its scripts failed"),
    }

    def check_options(self, settings: Settings, given: GivenOptions) -> None:
        check_render_options(settings, given)
        if settings.may_render and not settings.address:
            from fastcrawl._render.installation import check_browser

            check_browser(settings.browser)

    def resume(self, catalog: Catalog, before: Settings, settings: Settings) -> None:
        if settings.render != "never" and before.render not in (settings.render, "always"):
            resuming.refetch(catalog, catalog.url_patterns.revisit_unrendered())

    def problems(self, job: JobView, report: RunReport) -> Iterator[Found]:
        gaps, recrawl = job.catalog.gaps, job.commands.recrawl(all=True)
        if job.are_many(shells := gaps.of(Lack.SHELL)):
            remedy = f"if they fill later, name their content: {recrawl} --wait-for CSS"
            if job.settings.render == "never":
                remedy = job.commands.run(render="auto")
            yield Found(ProblemKind.SHELLS, shells, remedy)
        remedy = f"explain names the request; --exclude it if the page does not need it, and then: {recrawl}"
        yield Found(ProblemKind.PARTLY_RENDERED, gaps.of(Lack.PARTIAL), remedy)

    def remedy(self, job: JobView, error: str, example: str) -> str | None:
        if error == "render_timeout":
            longer = job.commands.retry(render_timeout=problems.TIMEOUT_FACTOR * job.settings.render_timeout)
            if job.settings.wait_for:
                return f"check that --wait-for matches there, or wait longer: {longer}"
            return longer
        if error == "render_too_large":
            return job.commands.retry(max_size=problems.larger_size(job))
        if error == "render_memory":
            return problems.for_permanent(job, problems.BEYOND_LIMIT, example)
        return None

    def warnings(self, job: JobView) -> Iterator[str]:
        shells = job.catalog.gaps.of(Lack.SHELL)
        if shells.urls and not job.settings.may_render and not job.are_many(shells):
            command = job.commands.run(render="auto")
            yield f"{shells.example} is empty without JavaScript; to render such pages: {command}"

    def why_unchecked(self, job: JobView) -> str | None:
        statistics = job.catalog.statistics
        fetched = sum(outcome.records for outcome in statistics.outcomes() if not outcome.failed)
        if 2 * job.catalog.gaps.of(Lack.SHELL).urls > fetched - statistics.assets()[0]:
            return "most pages are empty until a script fills them; give --render auto."
        return None

    def explain_page(self, catalog: Catalog, page: StoredPage) -> tuple[str, str] | None:
        if noted := catalog.url_patterns.of_page(page.key):
            return "Render", _describe(*noted)
        if page.placeholder == Placeholder.SHELL:
            return "Render", "no; it is empty without JavaScript, which --render auto runs"
        return None


def _describe(is_rendered: bool, stored_reason: str, url_pattern: str | None) -> str:
    """Says whether a page was rendered, and why."""
    reason = RenderReason(stored_reason)
    answer = "yes" if is_rendered else "tried" if reason.needs_browser else "no"
    like = "the site's other pages"
    if (path := (url_pattern or "").partition(" ")[0]).startswith("/"):
        like = f"pages like {path} with the same scripts"
    return f"{answer}; {_REASONS[reason].format(like=like)}"
