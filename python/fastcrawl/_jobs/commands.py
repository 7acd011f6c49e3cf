"""Writes the commands that messages suggest, so that they work when they are pasted into a shell."""

import contextlib
import itertools
import os
import shlex
from collections.abc import Sequence
from typing import NamedTuple, Self

from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import SPIDER_FILE
from fastcrawl._inputs.access import secrets_to_repeat
from fastcrawl._settings import OPTIONS, Settings
from fastcrawl._settings.sources import CONFIG_FILE, GivenOptions, as_arguments, read_file
from fastcrawl._settings.values import url_of, without_userinfo
from fastcrawl.errors import UsageError

_NEEDED_AGAIN = ("config", "cookies", "address", "sign", "signature_agent", "signature_agent_form")
"""A job does not save these, and cannot go on in the same way without them."""
_MAY_HOLD_SECRETS = ("proxy", "redis")
_FOR_THE_QUEUE = {"max_pages", "max_time", "exclude"}
"""The options that act on what a spider has yet to request. Any other needs a new crawl to take effect."""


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
    repeated |= secrets_to_repeat(given, from_file)
    if given.get("urls") and given["urls"] != from_file.get("urls", given["urls"]):
        return [without_userinfo(url_of(given["urls"][0])), *as_arguments(repeated)]
    return as_arguments(repeated)


class Commands(NamedTuple):
    job: str
    repeated: Sequence[str] = ()
    """What `flags_to_repeat` gave for the job's last run."""
    needs_python: bool = False
    """Whether the job's extractor is a function, which no command line can give."""
    is_spider: bool = False
    """Whether a Scrapy spider makes the job, which then does not know its own command."""

    @classmethod
    def of(cls, catalog: Catalog, repeated: Sequence[str] = ()) -> Self:
        job = str(catalog.folder)
        has_file = "extract" in catalog.meta.get("settings", {})
        has_handlers = bool(catalog.request_options.handler_names()) and not catalog.meta.get(
            "runs_no_code", False
        )
        needs_python = bool(catalog.meta.get("extractor", None)) or (has_handlers and not has_file)
        is_spider = catalog.folder.exists(SPIDER_FILE)
        return cls(f"./{job}" if job.startswith("-") else job, repeated, needs_python, is_spider)

    def without(self, *flags: str) -> Self:
        """Gives commands that do not repeat these flags, each of which takes a value."""
        kept = [
            argument
            for previous, argument in itertools.pairwise(["", *self.repeated])
            if previous not in flags and argument.partition("=")[0] not in flags
        ]
        return self._replace(repeated=kept)

    def run(self, *urls: str, **options: object) -> str:
        if self.is_spider:
            return self._spider_again(options, is_new_crawl=not options.keys() <= _FOR_THE_QUEUE)
        if self.needs_python:
            return _call("crawl", {"urls": urls[0], **options} if urls else options)
        is_default = self.job == Settings.job and not self.repeated and not os.path.lexists(CONFIG_FILE)
        job = [] if is_default else ["--job", self.job]
        return shlex.join(["fastcrawl", "run", *urls, *self.repeated, *job, *as_arguments(options)])

    def retry(self, **options: object) -> str:
        return self.run(retry_failed=True, **options)

    def recrawl(self, *, all: bool = False, **options: object) -> str:
        if self.is_spider:
            return self._spider_again(options, is_new_crawl=True)
        if self.needs_python:
            return _call("recrawl", {"all": all, **options})
        flags = self.repeated[1:] if self.repeated and "://" in self.repeated[0] else self.repeated
        return self.on_job("recrawl", *(["--all"] if all else []), *flags, **options)

    def on_job(self, command: str, *arguments: str, **options: object) -> str:
        """Writes any command that takes the job as its first argument."""
        return shlex.join(["fastcrawl", command, self.job, *arguments, *as_arguments(options)])

    def _spider_again(self, options: GivenOptions, *, is_new_crawl: bool) -> str:
        flags = as_arguments({name: value for name, value in options.items() if name != "retry_failed"})
        if is_new_crawl:
            return "run the spider again in a new job" + (f", with {shlex.join(flags)}" if flags else "")
        return f"repeat your spider's command, with {shlex.join(['--job', self.job, *flags])}"


def _call(function: str, options: dict[str, object]) -> str:
    keywords = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"call fastcrawl.{function} with the same job and function" + (keywords and f", and {keywords}")
