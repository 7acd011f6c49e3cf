"""Writes the commands that messages suggest, so that they work when they are pasted into a shell."""

import contextlib
import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple, Self

from fastcrawl._inputs.login_fields import without_values
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl._settings.sources import CONFIG_FILE, GivenOptions, as_arguments, read_file
from fastcrawl._settings.values import url_of, without_login
from fastcrawl._store.catalog import Catalog
from fastcrawl.errors import UsageError

_NEEDED_AGAIN = ("config", "cookies", "address")
"""A job does not save these, and cannot go on in the same way without them."""
_MAY_HOLD_SECRETS = ("proxy", "redis")


def flags_to_repeat(given: GivenOptions) -> list[str]:
    """The arguments that another run needs in order to work as this one does. They hold no secret."""
    repeated = {name: given[name] for name in _NEEDED_AGAIN if given.get(name)}
    from_file: GivenOptions = {}
    with contextlib.suppress(UsageError):
        from_file = read_file(given.get("config") or CONFIG_FILE)
    # A file of options beats what the job has saved, so each flag that has overruled the file is repeated.
    for name, value in from_file.items():
        own = given.get(name, value)
        if own != value and OPTIONS[name].saved and name not in _MAY_HOLD_SECRETS and not callable(own):
            repeated[name] = own
    if given.get("login_field") and given["login_field"] != from_file.get("login_field"):
        repeated["login_field"] = without_values(given["login_field"])
    if given.get("urls") and given["urls"] != from_file.get("urls", given["urls"]):
        return [without_login(url_of(given["urls"][0])), *as_arguments(repeated)]
    return as_arguments(repeated)


class Commands(NamedTuple):
    job: str
    repeated: Sequence[str] = ()
    """What `flags_to_repeat` gave for the job's last run."""
    needs_python: bool = False
    """Whether the job's extractor is a function, which no command line can give."""

    @classmethod
    def of(cls, catalog: Catalog, repeated: Sequence[str] = ()) -> Self:
        job = str(catalog.folder)
        has_file = "extract" in catalog.meta.get("settings", {})
        has_handlers = bool(catalog.handovers.handler_names()) and not catalog.meta.get("runs_no_code", False)
        needs_python = bool(catalog.meta.get("extractor", None)) or (has_handlers and not has_file)
        return cls(f"./{job}" if job.startswith("-") else job, repeated, needs_python)

    def run(self, *urls: str, **options: object) -> str:
        if self.needs_python:
            return _call("crawl", {"urls": urls[0], **options} if urls else options)
        is_default = self.job == Settings.job and not self.repeated and not os.path.lexists(CONFIG_FILE)
        job = [] if is_default else ["--job", self.job]
        return shlex.join(["fastcrawl", "run", *urls, *self.repeated, *job, *as_arguments(options)])

    def recrawl(self, *, all: bool = False, **options: object) -> str:
        if self.needs_python:
            return _call("recrawl", {"all": all, **options})
        flags = self.repeated[1:] if self.repeated and "://" in self.repeated[0] else self.repeated
        return self.on_job("recrawl", *(["--all"] if all else []), *flags, **options)

    def on_job(self, command: str, *arguments: str, **options: object) -> str:
        """Any command that takes the job as its first argument."""
        return shlex.join(["fastcrawl", command, self.job, *arguments, *as_arguments(options)])


def _call(function: str, options: dict[str, object]) -> str:
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"call fastcrawl.{function} with the same job and function" + (keywords and f", and {keywords}")
