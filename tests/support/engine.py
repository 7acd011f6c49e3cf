"""Runs the embedded engine in the test's own process, where it sees what a test has patched or counts."""

import contextlib
from dataclasses import replace
from unittest import mock

from fastcrawl._engine import engines
from fastcrawl._engine.embedded import EmbeddedDriver
from fastcrawl._engine.plan import Engine, Interruption


class EngineHere:
    """Takes the place of the engine's process. A crash fails the test, where the product would go on."""

    def __init__(self, launch, may_fork=False):
        self.launch = launch
        self.has_reported = True

    def run(self, plan, report, signals, time_left):
        # An engine that is named is never left for want of CPU.
        driver = EmbeddedDriver(plan._replace(settings=replace(plan.settings, engine="embedded")), report)
        ending = driver.run_here(signals, time_left)
        assert ending.reason not in (Interruption.CRASH, Interruption.HANG), ending.error
        return ending

    def close(self):
        pass


@contextlib.contextmanager
def in_this_process():
    """Within this context every crawl is embedded, even with options that would call for Ray."""
    with mock.patch.multiple(engines, EngineProcess=EngineHere, choose_engine=lambda _: Engine.EMBEDDED):
        yield
