"""What the login adds to a job outside the ring: its checks, its problems and its explanations."""

from collections.abc import Iterator
from typing import ClassVar

from fastcrawl._catalog import Catalog, secret_sources
from fastcrawl._catalog.gaps import LEADS_TO_LOGIN, NEEDS_LOGIN, Lack
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._jobs import resuming
from fastcrawl._jobs.features import Feature, Found, JobView
from fastcrawl._jobs.run_report import RunReport
from fastcrawl._model.reasons import Placeholder, ProblemKind, SkipReason, VisitOutcome
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import UsageError

MIN_LOGINS = 3
"""Fewer pages behind a login are a problem only if they are seeds."""


class LoginFeature(Feature):
    problem_words: ClassVar = {
        ProblemKind.REFUSED: ("page", "refused with 401 or 403"),
        ProblemKind.LOGIN: ("page", "behind a login"),
        ProblemKind.LOGIN_VISITS: ("page", "left as before, since the recrawl met a login"),
        ProblemKind.NOT_LOGGED_IN: ("page", "not stored, for looking logged out in a live session"),
    }
    skip_reasons: ClassVar = {
        SkipReason.LOGOUT: "it looks like a link that logs out; if it does not, give it as a seed",
        SkipReason.LOGIN_PAGE: "it is the form of --login",
    }
    seed_skips: ClassVar = {SkipReason.LOGIN_PAGE: "{} is the login page; give a page behind it as the seed"}

    def check_options(self, settings: Settings, given: GivenOptions) -> None:
        if settings.login and not settings.accept_cookies:
            raise UsageError("--login needs the cookies that the site sets; give --accept-cookies.")
        if settings.login_field and not settings.login:
            raise UsageError("--login-field needs --login URL, the page that has the form.")
        if settings.login and not settings.login_field:
            if "login" in given:
                raise UsageError(
                    "--login needs --login-field NAME=VALUE for each field that you would fill in."
                )
            raise UsageError(
                f"the job logs in at {settings.login}, and keeps no passwords. Give --login-field again, "
                "or --login none to go on without."
            )

    def resume(self, catalog: Catalog, before: Settings, settings: Settings) -> None:
        if settings.retry_failed and (settings.cookies or settings.header or settings.login):
            resuming.requeue(catalog, catalog.pages.delete_all(LEADS_TO_LOGIN))
            resuming.requeue(catalog, catalog.pages.delete_all(NEEDS_LOGIN))

    def restart(self, catalog: Catalog) -> None:
        if secret_sources.keys(catalog):
            from fastcrawl._login import renewal

            renewal.repeat_requests(catalog)

    def problems(self, job: JobView, report: RunReport) -> Iterator[Found]:
        gaps, commands = job.catalog.gaps, job.commands
        remedy = "a seed redirects to it; if it does not end the session, give it as a seed"
        yield Found(ProblemKind.SEED_SKIPPED, gaps.skipped_seeds(SkipReason.LOGOUT), remedy)
        advice = "if your account may see them, give a --logged-in that matches them, and then"
        yield Found(ProblemKind.NOT_LOGGED_IN, gaps.of(Lack.NOT_LOGGED_IN), f"{advice} {commands.retry()}")

        cookies = {} if "--cookies" in commands.repeated else {"cookies": "cookies.txt"}
        advice = f"save the cookies of a browser that is logged in {'as cookies.txt' if cookies else 'anew'}"
        if not job.settings.login:
            advice = f"log in with --login, or {advice}"
        log_in = f"{advice}, then {commands.run(**cookies, retry_failed=True)}"
        if job.are_many(refused := gaps.of(Lack.REFUSED)):
            yield Found(ProblemKind.REFUSED, refused, f"ask the site's owner for access, or {log_in}")
        logins = gaps.logins()
        if logins.urls < MIN_LOGINS or not job.are_many(logins):
            logins = gaps.logins(only_seeds=True)
        yield Found(ProblemKind.LOGIN, logins, log_in)
        log_in = f"{advice}, then {commands.recrawl(all=True, **cookies)}"
        yield Found(ProblemKind.LOGIN_VISITS, gaps.visits(VisitOutcome.LOGIN), log_in)

    def why_unchecked(self, job: JobView) -> str | None:
        if job.catalog.gaps.logins(only_seeds=True).urls:
            return "the site asks for a login; give --login or --cookies."
        return None

    def explain_page(self, catalog: Catalog, page: StoredPage) -> tuple[str, str] | None:
        if page.placeholder != Placeholder.LOGIN:
            return None
        if page.is_success:
            return "Login", "it has a password field, and little else"
        return "Login", "it redirects to a login page"
