"""The display for pipes and logs, which prints a line of progress now and then."""

import time
from collections.abc import Mapping
from typing import Any, Self, TextIO

from fastcrawl._catalog.recrawls import Recrawl
from fastcrawl._display import formatting
from fastcrawl._display.problems import problem_lines
from fastcrawl._display.recent import Recent
from fastcrawl._display.stderr import print_message
from fastcrawl._display.user_output import UserOutput
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.features import features
from fastcrawl._jobs.opening import OpenedJob
from fastcrawl._jobs.status import Status
from fastcrawl._model.http import PDF_TYPES
from fastcrawl._model.reasons import ProblemKind
from fastcrawl._scheduler.progress import Outage
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import as_flags
from fastcrawl._settings.values import url_of

FIRST_INTERVAL = 5.0
MAX_INTERVAL = 60.0
"""The seconds between lines of progress grow from the first of these to the second."""
MAX_PATTERNS_NAMED = 5


class PlainDisplay:
    """Prints a run's start, progress, warnings and summary. `quiet` leaves warnings, problems and pages."""

    def __init__(self, *, quiet: bool = False, sums_up: bool = True) -> None:
        self._sums_up = sums_up
        self._quiet = quiet
        self._settings = Settings()
        self._commands = Commands(Settings.job)
        self._recrawl: Recrawl | None = None
        self._interval = FIRST_INTERVAL
        self._due_at: float | None = None
        self._is_debugging = False
        self._recent: Recent | None = None
        self._patterns_named: set[str] = set()
        self.user_output = UserOutput(self._write_user_output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def begin(self, opened: OpenedJob) -> None:
        settings = self._settings = opened.settings
        self._commands = opened.commands
        if not self._quiet:
            self._recent = Recent(opened, finds_growth=self._sums_up)
        if not self._sums_up:
            return
        if not opened.is_new:
            per_domain = "per-domain settings" if opened.inherited.get("domains") else None
            inherited = " and ".join(filter(None, [as_flags(opened.inherited), per_domain]))
            self.info(
                f"Resuming the job in {settings.job}" + (f", with its {inherited}" if inherited else "")
            )
            if replaced := as_flags(opened.replaced):
                self.info(f"This run replaces the saved {replaced}")
            self._recrawl = opened.recrawl
            if opened.recrawl:
                self.info(formatting.recrawl_plan(opened.recrawl))
            return
        given_urls = [*map(url_of, settings.urls), *settings.sitemap]
        seeds = given_urls[0] if opened.seeds == 1 and given_urls else f"{opened.seeds:,} seeds"
        workers = f"{settings.workers} workers a node" if settings.address else f"{settings.workers} workers"
        seeds += "".join(f", as {role}," for feature in features() if (role := feature.role(settings)))
        self.info(f"Crawling {seeds} into {settings.job} ({workers}, {formatting.politeness(settings)})")

    def warn(self, text: str) -> None:
        self._print(f"warning: {text}")

    def page(self, url: str, outcome: str) -> None:
        self._print(f"{outcome} {url}")

    def progress(self, status: Status) -> None:
        if self._is_debugging:
            return
        now = time.monotonic()
        if self._recent:
            self._recent.update_growth(status, now)
            if self._recent.keeps_growing(status, now) and len(self._patterns_named) < MAX_PATTERNS_NAMED:
                self._name_growth(self._recent)
        self._show_progress(status, now)

    def _name_growth(self, recent: Recent) -> None:
        """Prints the growing pattern and its command on lines that stay, once for each pattern."""
        if recent.growth and recent.command and recent.growth.pattern not in self._patterns_named:
            self._patterns_named.add(recent.growth.pattern)
            self.info(f"{recent.growth.describe()}. To leave them out:\n{recent.command}")

    def _show_progress(self, status: Status, now: float) -> None:
        self._due_at = self._due_at or now + self._interval
        if now < self._due_at:
            return
        self._interval = min(self._interval * 1.25, MAX_INTERVAL)
        self._due_at = now + self._interval
        parts = [
            formatting.counts(status),
            formatting.speed(status),
            formatting.time_left(status, self._settings),
        ]
        parts += formatting.downloads(status), formatting.cpu_limit(status)
        waiting = [domain for domain in status.domains if domain["until"] or not status.pages_per_second]
        if status.paused:
            parts.append(f"paused; to go on: {formatting.resume_command(self._commands)}")
        elif waiting:
            parts.append(f"{waiting[0]['domain']} waits for {formatting.waiting(waiting[0])}")
        self.info(f"{formatting.duration(status.seconds):>7}  {'; '.join(filter(None, parts))}")

    def set_debugging(self, is_debugging: bool) -> None:
        """Leaves the terminal to a debugger, or takes it back."""
        self._is_debugging = is_debugging
        self.user_output.holds_back = not is_debugging
        self.user_output.flush()

    def outage(self, outage: Outage) -> None:
        subject = f"{outage.sites:,} sites have" if outage.sites > 1 else "a site has"
        fault = f"{subject} stopped answering" if outage.sites else "the network seems to be down"
        left = formatting.duration(max(0.0, outage.gives_up_at - time.time()))
        self.warn(f"{fault} ({outage.example}: {outage.cause}); waiting for up to {left} (--give-up-after).")

    def stopping(self) -> None:
        self.info("Saving. Press Ctrl+C again to exit at once; no saved page is lost.")

    def end(self, status: Status, counts: dict[str, dict[str, int]]) -> None:
        # Someone who has interrupted a quiet run knows that it is unfinished.
        shown = [
            each for each in status.problems if not self._quiet or each["kind"] != ProblemKind.UNFINISHED
        ]
        for line in problem_lines(shown, with_remedies=self._sums_up):
            self._print(line)
        if not self._sums_up:
            return
        took = f"{formatting.duration(status.seconds)}, {formatting.speed(status)}"
        self.info(f"{formatting.state(status)}: {formatting.counts(status)} (this run: {took})")
        errors = {code: count for code, count in status.statuses.items() if code >= 400} | status.errors
        rows: dict[str, Mapping[Any, int]] = {
            "Fetched": formatting.pages_and_assets(status),
            "Problems": errors,
            "Skipped": status.skipped,
            **counts,
        }
        for label, by_name in rows.items():
            if by_name:
                self.info(f"  {label:9}{formatting.breakdown(by_name)}")
        if status.dedup.get("expected_errors", 0) >= 0.005:
            self.info(f"  {'Seen':9}{formatting.seen_set(status)}")
        if status.short_of_cpu:
            self.info(formatting.cpu_advice(status, self._settings))
        self._suggest_commands(status, counts.get("No body", {}))

    def _suggest_commands(self, status: Status, left_out: Mapping[str, int]) -> None:
        commands, reason = self._commands, formatting.stop_reason(status) or ""
        if reason == "max_time":
            self.info(f"To go on: {commands.recrawl() if self._recrawl else commands.run()}")
        elif reason.startswith("max_pages"):
            self.info(f"To go on: {commands.run(**{reason: None})}")
        if any(media_type in PDF_TYPES for media_type in left_out):
            self.info(f"To download the PDFs: {commands.run(documents=True)}")
        if any(media_type not in PDF_TYPES for media_type in left_out):
            self.info(f"To download the bodies of all types: {commands.run(files=True)}")
        if self._recrawl:
            self.info(f"To see what changed: {commands.on_job('export', '--changes')}")
        elif self._settings.check_links:
            self.info(f"To see the broken links: {commands.on_job('export', '--links', '--broken')}")
        elif status.items:
            export = commands.on_job("export", "--items", "-o", "items.csv")
            self.info(f"To get the items of {status.items:,} pages: {export}")
        self.info(f"To see the records: {commands.on_job('export')}")

    def info(self, text: str) -> None:
        if not self._quiet:
            self._print(text)

    def _print(self, text: str) -> None:
        print_message(text)

    def _write_user_output(self, text: str, stream: TextIO) -> None:
        stream.write(text)
        stream.flush()
