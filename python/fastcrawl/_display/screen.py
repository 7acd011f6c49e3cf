"""Lays out one picture of the live display, so that it fits the terminal."""

from collections.abc import Sequence

from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from fastcrawl._display import formatting
from fastcrawl._display.recent import Recent
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.status import Status
from fastcrawl._model.text import printable
from fastcrawl._settings import Settings

DOMAINS_SHOWN = 8
MIN_TABLE_WIDTH = 50
"""A narrower terminal has no room for what a domain is waiting for."""
_GROWTH_LINES = 2
_LABEL_WIDTH = len("growing  ")


class Screen:
    """The lines go to the headline first, then to the growing pattern, the domains and the latest URLs."""

    def __init__(
        self, console: Console, status: Status, settings: Settings, commands: Commands, recent: Recent
    ) -> None:
        self._width = console.width
        head = [_headline(status, settings)]
        if status.paused:
            head.append(self._pause(commands))
        # One line is left free, since the terminal would scroll when the display ends.
        room = console.height - 1 - sum(len(line.wrap(console, self._width)) for line in head)
        command = self._command(recent.command) if recent.command else []
        if _GROWTH_LINES + len(command) > room:
            command = []
        self.lacks_command = bool(recent.command) and not command
        """Whether there is a command that does not fit. It is never cut, so it must be printed above."""
        growth = self._growth(recent)[: max(0, room)]
        room -= len(growth) + len(command)
        domains = min(len(status.domains), DOMAINS_SHOWN, room - 1)
        table = [self._table(status, domains)] if domains > 0 else []
        room -= domains + 1 if table else 0
        latest = self._latest(recent.latest[-room:], len(status.domains) == 1) if room > 0 else []
        gap = [Text()] if table and latest and room > len(latest) else []
        self.drawn: RenderableType = Group(*head, *table, *gap, *latest, *growth, *command)

    def _pause(self, commands: Commands) -> Text:
        line = Text(printable(f"Paused. To go on: {formatting.resume_command(commands)}"), "yellow")
        return line if line.cell_len <= self._width else Text("Paused.", "yellow")

    def _table(self, status: Status, count: int) -> Table:
        is_wide = self._width >= MIN_TABLE_WIDTH
        domains = status.domains[:count]
        table = Table(box=None, header_style="dim", pad_edge=False)
        longest = min(36, self._width // 3 if is_wide else self._width - 18)
        table.add_column("domain", no_wrap=True, max_width=max(longest, 1), min_width=min(16, longest))
        table.add_column("pages", justify="right", no_wrap=True, min_width=7)
        table.add_column("queued", justify="right", no_wrap=True, min_width=7)
        if is_wide:
            table.add_column("waiting for")
        for domain in domains:
            cells: list[str | Text] = [domain["domain"], f"{domain['pages']:,}", f"{domain['queued']:,}"]
            waiting = Text(formatting.waiting(domain), no_wrap=True, overflow="ellipsis")
            table.add_row(*cells, *([waiting] if is_wide else []))
        return table

    def _latest(self, latest: Sequence[tuple[str, str | int]], has_one_domain: bool) -> list[Text]:
        lines = []
        for index, (url, outcome) in enumerate(latest):
            is_bad = isinstance(outcome, int) and outcome >= 400
            start = Text.assemble(
                _label("" if index else "latest"), (f"{outcome} ", "red" if is_bad else "dim")
            )
            address = url.partition("://")[2]
            if has_one_domain and start.cell_len + len(address) > self._width:
                address = f"…/{address.partition('/')[2]}"
            lines.append(self._line(start, address))
        return lines

    def _growth(self, recent: Recent) -> list[Text]:
        if not (growth := recent.growth):
            return []
        start = Text.assemble(_label("growing"), (f"{growth.share:.0%} of new links: ", "dim"))
        line = self._line(start, growth.pattern, "yellow" if growth.exclude else "")
        if not growth.exclude:
            return [line]
        hint = (
            "see the command above"
            if self.lacks_command
            else f"{growth.verdict.describe()}; to leave them out:"
        )
        return [line, self._line(_label(""), hint, "dim")]

    def _command(self, command: str) -> list[Text]:
        """Gives the command on one line, or on two as a shell continues it, or else not at all."""
        start, flag, pattern = printable(command).rpartition(" --exclude ")
        for lines in ([f"{start}{flag}{pattern}"], [f"{start} \\", f"{flag}{pattern}"]):
            texts = [Text(line, "cyan") for line in lines]
            if all(text.cell_len <= self._width for text in texts):
                return texts
        return []

    def _line(self, start: Text, text: str, style: str = "") -> Text:
        """Makes one line. A long text is cut in its middle, since URLs often differ only at their ends."""
        room = max(2, self._width - start.cell_len)
        if len(text) > room:
            kept = room // 2
            text = f"{text[:kept]}…{text[len(text) - (room - kept - 1) :]}"
        return Text.assemble(start, (printable(text), style), no_wrap=True, overflow="ellipsis")


def _label(name: str) -> Text:
    return Text.assemble((name.ljust(_LABEL_WIDTH), "dim"))


def _headline(status: Status, settings: Settings) -> Text:
    times = filter(
        None,
        [
            formatting.duration(status.seconds),
            formatting.time_left(status, settings),
            formatting.downloads(status),
            formatting.cpu_limit(status),
        ],
    )
    return Text.assemble(
        (formatting.speed(status), "bold"),
        (f"   {status.fetched:,} fetched", "green"),
        f"   {status.queued:,} queued",
        (f"   {status.failed:,} failed", "red" if status.failed else "dim"),
        (f"   {', '.join(times)}", "dim"),
    )
