"""Collects the pages whose bodies an export could not read, so that it can go on and name them at its end."""

from fastcrawl._jobs.commands import Commands
from fastcrawl.errors import JobError

MAX_NAMED = 20


class Losses:
    def __init__(self, commands: Commands) -> None:
        self._commands = commands
        self._count = 0
        self._urls: list[str] = []
        self._first_cause = ""

    def add(self, url: str, cause: str) -> None:
        self._count += 1
        self._first_cause = self._first_cause or cause
        if len(self._urls) < MAX_NAMED:
            self._urls.append(url)

    def raise_if_any(self) -> None:
        if complaint := self.complaint():
            raise JobError(complaint)

    def complaint(self) -> str | None:
        if not self._count:
            return None
        repair = self._commands.on_job("verify", "--repair")
        lines = [f"the bodies of {self._count:,} pages could not be read:"]
        lines += [f"  {url}" for url in self._urls]
        if self._count > MAX_NAMED:
            lines.append(f"  and {self._count - MAX_NAMED:,} more")
        lines.append(f"The first: {self._first_cause}.")
        lines.append(f"Put the job's archive back, or list them all and queue them again: {repair}")
        return "\n".join(lines)
