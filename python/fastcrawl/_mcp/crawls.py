"""Starts, resumes, refreshes and stops the server's crawls."""

import logging
import threading
import time
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple

from fastcrawl._catalog import FILE, Catalog
from fastcrawl._display import formatting
from fastcrawl._files import locks
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.features import Revisit
from fastcrawl._jobs.status import read_status
from fastcrawl._mcp import detached
from fastcrawl._mcp.answers import Refusal
from fastcrawl._mcp.crawl_files import CrawlFiles, CrawlRequest, count_running, requested_jobs
from fastcrawl._mcp.job_folders import JobFolders, is_valid_name
from fastcrawl._mcp.policy import PACE, Policy, web_url
from fastcrawl._model.reasons import StopReason
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl.errors import FastcrawlError, JobError

MAX_CRAWLS = 4
SCOPES = ("host", "prefix")
START_WAIT = 3.0
"""`crawl` waits at most this long for the job to open, so that it can report a failure to do so."""
STOP_WAIT = 10.0

log = logging.getLogger("fastcrawl.mcp")


class Action(Enum):
    """What a call of `crawl` does."""

    START = "start"
    RESUME = "resume"
    REFRESH = "refresh"
    NOTHING = "nothing"
    """The job is running already."""


class _Plan(NamedTuple):
    action: Action
    page_limit: int
    saved: GivenOptions
    stored: dict[str, Any]
    """The saved options as the job stores them."""


class Crawls:
    """The crawls of one folder. All their state is in files, so any server can take them over."""

    def __init__(self, folders: JobFolders, policy: Policy) -> None:
        self._folders = folders
        self._policy = policy
        self._starting = threading.Lock()

    def files(self, job: str) -> CrawlFiles:
        self._folders.folder(job)
        return CrawlFiles(self._folders.own_folder(), job)

    def names(self) -> list[str]:
        """The names of the crawls that have yet to end. A new one may not have made its job."""
        return list(filter(is_valid_name, requested_jobs(self._folders.own_folder())))

    def is_running(self, job: str) -> bool:
        return self.files(job).is_running or locks.is_held(self._folders.folder(job), locks.RUN)

    def start(
        self, job: str, request: CrawlRequest, *, only_if_wanted: bool = False
    ) -> tuple[Action, int | None]:
        """Gives what it has begun, and the page limit. With `only_if_wanted`, a `stop` meanwhile wins."""
        files, folder = self.files(job), self._folders.folder(job)
        request = request._replace(url=web_url(request.url))
        if request.scope not in (None, *SCOPES):
            raise Refusal('The scope must be "host" or "prefix".')
        self._policy.check_address(request.url)
        with self._starting:
            plan = self._plan(job, request)
            if self.is_running(job) or (only_if_wanted and not files.is_wanted):
                return Action.NOTHING, None
            if count_running(files.folder) >= MAX_CRAWLS:
                raise Refusal(
                    f"{MAX_CRAWLS} crawls are running, which is the limit. `jobs` shows them. "
                    "Wait for one to end, or `stop` one."
                )
            self._launch(job, request, plan)
        _wait_for(lambda: not files.folder.exists(files.opening) or not files.is_running, START_WAIT)
        if not folder.exists(FILE) and (error := files.read_error()):
            raise FastcrawlError(error)
        return plan.action, plan.page_limit

    def stop(self, job: str) -> bool:
        """Stops a crawl, and keeps it from being resumed. Gives whether it was running."""
        files = self.files(job)
        with self._starting:
            was_running = files.is_running
            if not was_running and self.is_running(job):
                raise Refusal("The user has started this run outside the server, so only they can stop it.")
            if files.is_wanted:
                files.folder.remove(files.request)
        _wait_for(lambda: not files.is_running, STOP_WAIT)
        return was_running

    def resume_interrupted(self) -> None:
        """Goes on with the crawls whose processes were killed, as by a restart of the machine."""
        try:
            jobs = self.names()
        except (Refusal, OSError) as error:
            log.warning("no crawl is resumed: %s", error)
            return
        for job in jobs:
            try:
                files = self.files(job)
                if not files.is_running and (request := files.read_request()):
                    self.start(job, request, only_if_wanted=True)
            except (Refusal, FastcrawlError, OSError) as error:
                log.warning("the crawl %r is not resumed: %s", job, error)

    def _plan(self, job: str, request: CrawlRequest) -> _Plan:
        if not self._folders.folder(job).exists(FILE):
            self._folders.check_is_free(job)
            return _Plan(Action.START, self._policy.page_limit(request.max_pages, None, 0), {}, {})
        with self._folders.reading(job) as catalog:
            self._policy.check_can_run(catalog)
            if not catalog.scope.has_root_on_host_of(request.url):
                raise Refusal(f'The job "{job}" is of another site. Choose a new job name for this URL.')
            saved = saved_settings.load(catalog)
            # A job that was steered to a slower rate keeps that too.
            saved["rate"] = saved_settings.settings_of(catalog).rate
            limit = self._policy.page_limit(request.max_pages, saved.get("max_pages"), catalog.pages.count())
            has_new_scope = request.scope not in (None, Settings(**saved).scope)
            is_done = not has_new_scope and _is_done(catalog, request.url, limit)
            action = Action.REFRESH if is_done else Action.RESUME
            return _Plan(action, limit, saved, catalog.meta.get("settings", {}))

    def _launch(self, job: str, request: CrawlRequest, plan: _Plan) -> None:
        files = self.files(job)
        of_server = self._policy.for_crawl(plan.saved) | {"max_pages": plan.page_limit}
        chosen = {name: value for name, value in request._asdict().items() if value and name != "url"}
        options = of_server | chosen
        options |= {"urls": (request.url,), "job": str(self._folders.folder(job)), "quiet": True}
        # A new job keeps its limits and what it may reach. Any other keeps only what the model has chosen.
        unsaved = {*PACE, "proxy"} if plan.action is Action.START else of_server.keys() - chosen.keys()
        revisit: Revisit = "all" if plan.action is Action.REFRESH else None
        try:
            files.folder.path.mkdir(exist_ok=True)
            with locks.Lock(files.folder, files.lock, timeout=0.5) as lock:
                files.folder.remove(files.error)
                files.folder.remove(files.waiting)
                files.folder.write(files.opening, b"")
                files.write_request(request)
                detached.start(detached.Run(files, options, revisit, frozenset(unsaved), plan.stored), lock)
        except JobError:
            raise Refusal("Another server has just started this job. `status` shows it.") from None
        except OSError as error:
            raise Refusal(
                f"The server cannot write to its folder: {error.strerror}. Ask the user to start it with "
                "another, as in `fastcrawl mcp ~/crawls`."
            ) from None


def _is_done(catalog: Catalog, url: str, page_limit: int) -> bool:
    """Whether a job has this seed, and all the pages that a run with this limit would fetch."""
    settings = saved_settings.settings_of(catalog)
    seed = catalog.key_of(settings.rules("any"), settings.page_url(url))
    is_full = catalog.pages.count() >= page_limit
    if not catalog.statistics.has_success() or not (is_full or catalog.pages.get(seed)):
        return False
    reason = formatting.stop_reason(read_status(catalog))
    return is_full or reason in (StopReason.FINISHED, StopReason.MAX_PAGES_PER_DOMAIN)


def _wait_for(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.03)
