"""Chooses the engine of a run, and launches it before the job opens.

This module imports little, so that the engine's process can load while the caller's still does.
"""

import contextlib
import logging
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from fastcrawl import _core
from fastcrawl._engine.plan import Ending, Engine, Interruption, Launch, Plan, Update
from fastcrawl._engine.process import EngineProcess
from fastcrawl._engine.ray.ray_patches import why_not_allowed
from fastcrawl._engine.signals import Signals
from fastcrawl._files.folder import Folder
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._settings.values import url_of
from fastcrawl.errors import FastcrawlError, UsageError

if TYPE_CHECKING:
    from fastcrawl._engine.run import RunResult
    from fastcrawl._jobs.features import Revisit


class Hooks(NamedTuple):
    """What a run calls once its job is locked, and whenever the job may have new records."""

    on_open: Callable[[], None] = lambda: None
    on_progress: Callable[[], None] = lambda: None


def launch_and_run(
    given: GivenOptions,
    revisit: "Revisit" = None,
    hooks: Hooks | None = None,
    signals: Signals | None = None,
    *,
    may_fork: bool = False,
    sums_up: bool = True,
) -> "RunResult":
    """Runs a crawl or a recrawl. Another thread can stop it through `signals`.

    `may_fork` is for the command, whose process holds nothing that the embedded engine must not inherit.
    """
    with contextlib.closing(Engines(given, may_fork)) as engines:
        from fastcrawl._engine.run import run

        return run(given, revisit, engines, signals or Signals(), hooks or Hooks(), sums_up=sums_up)


def has_ray_session() -> bool:
    """Whether the caller has started Ray."""
    ray = sys.modules.get("ray")
    return ray is not None and ray.is_initialized()


def choose_engine(settings: Settings) -> Engine:
    """The engine on which a run begins. Raises UsageError if an option cannot work on it."""
    if settings.engine == Engine.EMBEDDED:
        if settings.address:
            raise UsageError("--engine embedded cannot join a cluster; give --engine ray, or no --address.")
        if (settings.fetchers or 1) > 1:
            raise UsageError("--engine embedded has one Fetcher; give --engine ray, or --fetchers 1.")
        return Engine.EMBEDDED
    return Engine.RAY if settings.calls_for_ray or has_ray_session() else Engine.EMBEDDED


class Engines:
    """Runs each start of a run's ring on the engine whose turn it is."""

    def __init__(self, given: GivenOptions, may_fork: bool) -> None:
        """Launches the first engine."""
        settings = Settings(**_saved_options(given) | given)
        self.current = choose_engine(settings)
        """The engine for the next start of the ring."""
        self._has_hung = False
        self._have_patches_failed = False
        self._launched = None if self._uses_callers_ray() else EngineProcess(self._launch(settings), may_fork)

    def close(self) -> None:
        """Ends an engine that was launched in vain, because the job did not open."""
        if self._launched:
            self._launched.close()

    def run_ring(
        self, plan: Plan, report: Callable[[Update], None], signals: Signals, time_left: Callable[[], float]
    ) -> Ending:
        """Runs the ring once, on the current engine."""
        plan = plan._replace(engine=self.current, follows_hang=self._has_hung)
        if self._uses_callers_ray():
            from fastcrawl._engine.ray.driver import RayDriver

            return RayDriver(plan, report).run_here(signals, time_left)
        process, self._launched = self._launched or EngineProcess(self._launch(plan.settings)), None
        if self.current is Engine.RAY and not plan.settings.address and (reason := why_not_allowed()):
            report(logging.LogRecord("fastcrawl.run", logging.INFO, __file__, 0, reason, (), None))
        ending = process.run(plan, report, signals, time_left)
        if self.current is Engine.RAY:
            # The patches may be why it did not come up, so the rest of the run does without them.
            self._have_patches_failed |= not process.has_reported
        self._has_hung |= ending.reason is Interruption.HANG
        return ending

    def _uses_callers_ray(self) -> bool:
        return self.current is Engine.RAY and has_ray_session()

    def _launch(self, settings: Settings) -> Launch:
        if self.current is Engine.EMBEDDED or settings.address:
            return Launch(self.current, settings.transport, settings.address)
        patch_ray = not self._have_patches_failed and not why_not_allowed()
        domains = {_core.domain_of(url_of(seed)) for seed in settings.urls[:1000]}
        rate_limiters = settings.limiters if settings.seeds else min(settings.limiters, len(domains) or 1)
        actors = 2 + len(settings.workers_per_fetcher()) + rate_limiters
        return Launch(self.current, settings.transport, patch_ray=patch_ray, actors=actors)


def _saved_options(given: GivenOptions) -> GivenOptions:
    """The options that the job has saved. If they cannot be read, opening the job will say why."""
    folder = Folder(given.get("job", Settings.job))
    if folder.exists("pages.sqlite"):
        from fastcrawl._catalog import Catalog
        from fastcrawl._jobs import saved_settings, trust

        with contextlib.suppress(FastcrawlError, OSError):
            trust.check_links(folder, given)
            with Catalog.reading(folder) as catalog:
                saved = saved_settings.load(catalog)
            return {name: value for name, value in saved.items() if OPTIONS[name].saved}
    return {}
