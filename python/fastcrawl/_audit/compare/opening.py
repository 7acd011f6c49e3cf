"""Opens the jobs and the mapping of a comparison, runs it, and says what it could not check."""

import contextlib
import os
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from fastcrawl import _core
from fastcrawl._audit.checks.findings import Unchecked
from fastcrawl._audit.compare.comparer import Comparer
from fastcrawl._audit.compare.mapping import AddressMap
from fastcrawl._audit.compare.sites import Site
from fastcrawl._audit.facts.database import open_facts
from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import saved_settings
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.workers import Mapper
from fastcrawl._model.text import counted
from fastcrawl._settings import OPTIONS
from fastcrawl._settings.sources import as_arguments, read_options
from fastcrawl.errors import UsageError

_SHARED_OPTIONS = ("rate", "render", *(name for name, each in OPTIONS.items() if each.group == "Politeness"))
"""The job that requests the old URLs gets these from the new site's job."""


class Inputs(NamedTuple):
    """The arguments of `compare`."""

    old: str
    new: str
    map: Mapping[str, str] | Sequence[str] = ()
    map_file: str | None = None
    exclude: Sequence[str] = ()
    also: str | None = None

    def command(self) -> str:
        pairs = map("=".join, self.map.items()) if isinstance(self.map, Mapping) else self.map
        options = {"map": tuple(pairs), "map_file": self.map_file, "exclude": self.exclude, "also": self.also}
        jobs = (f"./{job}" if job.startswith("-") else job for job in (self.old, self.new))
        flags = as_arguments({name: value for name, value in options.items() if value})
        return shlex.join(["fastcrawl", "compare", *jobs, *flags])


@contextlib.contextmanager
def open_comparison(inputs: Inputs, mapper: Mapper, tell: Callable[[str], None]) -> Iterator[Comparer]:
    """Compares the jobs. `tell` gets the messages for the user."""
    inputs = inputs._replace(exclude=read_options({"exclude": inputs.exclude})["exclude"])

    def warn(text: str) -> None:
        tell(f"warning: {text}")

    with contextlib.ExitStack() as stack:
        paths = [inputs.old, inputs.new, *([inputs.also] if inputs.also else [])]
        catalogs = [stack.enter_context(Catalog.reading(Folder(path))) for path in paths]
        old, *new_sites = (
            Site(catalog, stack.enter_context(open_facts(catalog.folder, mapper, warn=warn)))
            for catalog in catalogs
        )
        for site in (old, new_sites[0]):
            if not any(site.pages()):
                status = Commands.of(site.catalog).on_job("status")
                raise UsageError(
                    f"the job in {site.catalog.folder} has no page to compare; see why: {status}"
                )
        addresses = stack.enter_context(AddressMap(old.origin, new_sites[0].origin))
        addresses.add_prefixes(inputs.map)
        if inputs.map_file:
            addresses.add_file(inputs.map_file)
        if origins := addresses.map_origins():
            tell(f"The pages of {origins[0]} are looked for on {origins[1]}.")
        comparer = stack.enter_context(Comparer(old, new_sites, addresses))
        comparer.run(_core.Rules("any", [], inputs.exclude), mapper)
        for text in addresses.unused():
            warn(text)
        comparer.findings.unchecked += _unchecked(inputs, comparer, old, new_sites[0])
        yield comparer


def _unchecked(inputs: Inputs, comparer: Comparer, old: Site, new: Site) -> Iterator[Unchecked]:
    if not old.facts.is_complete:
        yield Unchecked(
            "the pages that the old job lacks, since its crawl is not complete",
            f"They may be listed as new. To see why: {Commands.of(old.catalog).on_job('status')}",
        )
    if comparer.unread:
        yield Unchecked(
            f"the text of {counted(comparer.unread, 'page')}, of which a job has no body",
            "Crawl both sites without --no-bodies, or run `fastcrawl verify` on a job that had them.",
        )
    if count := sum(1 for _ in comparer.unrequested()):
        yield Unchecked(
            f"what the new site answers for {counted(count, 'URL')} that its crawl did not request",
            f"To request them and compare again: {_command_to_request(inputs, new)}",
        )


def _command_to_request(inputs: Inputs, new: Site) -> str:
    """The command that requests the missing URLs in a job of their own, and then compares again.

    As seeds of the new site's job they would change its click depths, and a redirect to another site would
    bring all of that site into its scope.
    """
    job = inputs.also or os.path.relpath(f"{os.path.abspath(inputs.new)}-old-urls")
    saved = saved_settings.load(new.catalog)
    shared = {name: saved[name] for name in _SHARED_OPTIONS if name in saved}
    run = as_arguments({"seeds": "-", "follow": False, "add_seeds": True, "job": job} | shared)
    # With one seed that answers, the run does not end in an error if all the others are lost.
    seed = next(new.pages()).url
    again = inputs._replace(also=job).command()
    return f"{inputs.command()} --unrequested | {shlex.join(['fastcrawl', 'run', seed, *run])}; {again}"
