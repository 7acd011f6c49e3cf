"""The display for a terminal: a few lines that are redrawn in place."""

import contextlib
from typing import TextIO

from rich.console import Console
from rich.live import Live
from rich.text import Text

from fastcrawl._display.plain import PlainDisplay
from fastcrawl._display.screen import Screen
from fastcrawl._jobs.opening import OpenedJob
from fastcrawl._jobs.status import Status
from fastcrawl._model.text import printable


class LiveDisplay(PlainDisplay):
    """Draws the progress with Rich. It ignores OSError, since the terminal may close before the job ends."""

    def __init__(self, *, sums_up: bool = True) -> None:
        super().__init__(sums_up=sums_up)
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._live = self._new_live("")

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(OSError):
            self._live.stop()

    def begin(self, opened: OpenedJob) -> None:
        super().begin(opened)
        self._start("Starting…")

    def set_debugging(self, is_debugging: bool) -> None:
        if is_debugging:
            self.__exit__()
        super().set_debugging(is_debugging)
        if not is_debugging:
            self._start("Going on…")

    def _show_progress(self, status: Status, now: float) -> None:
        recent = self._recent
        assert recent
        recent.update_latest(now)
        screen = Screen(self._console, status, self._settings, self._commands, recent)
        if screen.lacks_command:
            self._name_growth(recent)
        with contextlib.suppress(OSError):
            self._live.update(screen.drawn, refresh=True)

    def end(self, status: Status, counts: dict[str, dict[str, int]]) -> None:
        self.__exit__()
        super().end(status, counts)

    def _new_live(self, text: str) -> Live:
        return Live(
            Text(text, "dim"),
            console=self._console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def _start(self, text: str) -> None:
        # One that has been stopped would begin by erasing as many lines as it last had.
        self._live = self._new_live(text)
        with contextlib.suppress(OSError):
            self._live.start(refresh=True)
            # Rich hides the cursor, and after Ctrl+Z the shell would be left without one.
            self._console.show_cursor(True)

    def _write_user_output(self, text: str, stream: TextIO) -> None:
        if self._is_debugging or not stream.isatty():
            super()._write_user_output(text, stream)
        else:
            self._console.print(Text.from_ansi(text.removesuffix("\n")), soft_wrap=True)

    def _print(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._console.print(printable(text), soft_wrap=True)
