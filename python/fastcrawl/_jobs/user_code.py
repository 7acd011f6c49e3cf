"""Loads the user's extractor and handlers for a job, and checks that they are all that the job needs."""

import dataclasses
from collections.abc import Sequence

from fastcrawl._inputs.extractor import Extractor, UserCode, missing_handlers
from fastcrawl._settings import Settings
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._store.catalog import Catalog
from fastcrawl.errors import UsageError


def load(settings: Settings, handler_names: Sequence[str] = ()) -> tuple[Settings, UserCode]:
    """Gives the settings with the code in the form that Fetchers take, and the code itself."""
    source = settings.extract
    of_seeds = (seed.handler for seed in settings.urls if not isinstance(seed, str) and seed.handler)
    handlers = list(dict.fromkeys(of_seeds))
    if isinstance(source, Extractor):
        return settings, source.load()
    if source is None and not handlers:
        return settings, UserCode.of(None)
    captured = Extractor.from_source(source, handlers, handler_names)
    function = captured.load().function if isinstance(source, str) else source
    return dataclasses.replace(settings, extract=captured), UserCode.of(function, handlers)


def check_is_given(catalog: Catalog, given: GivenOptions, settings: Settings, code: UserCode) -> None:
    """A Python function cannot be saved, and going on without it would lose the pages that it leads to."""
    if "extract" not in given and (function := catalog.meta.get("extractor", None)):
        raise UsageError(
            f"the job in {catalog.folder} was crawled with the Python function {function}, which it cannot "
            "keep. Give it again, or --extract none to go on without."
        )
    names = catalog.handovers.handler_names()
    if isinstance(settings.extract, Extractor):
        if complaint := missing_handlers(code, names, settings.extract.file or "your code"):
            raise UsageError(complaint)
    elif names and "extract" not in given and not catalog.meta.get("runs_no_code", False):
        raise UsageError(
            f"the job in {catalog.folder} was crawled with the handler {names[0]}, which it cannot keep. "
            "Give its seeds again, or --extract none to go on without."
        )
