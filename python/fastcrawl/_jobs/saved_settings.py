"""The settings that a job saves for its later runs, and what it notes of the user's code."""

import dataclasses
import hashlib
import os
import shutil
import time
from collections.abc import Callable, Sequence

from fastcrawl._catalog import Catalog
from fastcrawl._files.folder import Folder
from fastcrawl._inputs.extractor import Extractor, UserCode, missing_handlers
from fastcrawl._jobs.commands import Commands
from fastcrawl._jobs.steering import file as steering_file
from fastcrawl._model.times import iso_time
from fastcrawl._settings import OPTIONS, Settings, flag, overrides
from fastcrawl._settings.selection import Selection
from fastcrawl._settings.sources import GivenOptions, as_flags, read_options
from fastcrawl._settings.values import without_userinfo
from fastcrawl.errors import JobError, UsageError

_SELECTING = ("select", "auto", "each", "extract_on")


def load(catalog: Catalog) -> GivenOptions:
    try:
        return read_options(catalog.meta.get("settings", {}), is_saved=True)
    except UsageError as error:
        raise JobError(f"the job in {catalog.folder} has a setting from a newer fastcrawl: {error}") from None


def settings_of(catalog: Catalog) -> Settings:
    """The saved settings, with the exclusions and the rate to which the job has been steered."""
    settings, steering = Settings(**load(catalog)), steering_file.read_if_whole(catalog.folder)
    exclude = settings.exclude + steering.exclude
    return dataclasses.replace(settings, exclude=exclude, rate=steering.rate or settings.rate)


def save(catalog: Catalog, saved: GivenOptions, given: GivenOptions, settings: Settings) -> None:
    """Saves this run's options over the earlier ones, without their secrets."""
    catalog.meta.set("settings", _without_secrets(saved | given))
    if "extract" in given:
        extractor = settings.extract
        function = extractor.name if isinstance(extractor, Extractor) and callable(given["extract"]) else None
        catalog.meta.set("extractor", function)
        catalog.meta.set("runs_no_code", extractor is None)
    catalog.meta.set("extractor_digest", _extractor_digest(settings))
    catalog.meta.set("code_digest", _code_digest(settings))


def replaced(saved: GivenOptions, given: GivenOptions) -> GivenOptions:
    """The saved values that this run drops. Of a list or a table, that is the entries not given again."""
    dropped: GivenOptions = {}
    for name, new in _without_secrets(given).items():
        old = saved.get(name)
        if isinstance(old, tuple):
            old = tuple(value for value in old if value not in new) or None
        elif isinstance(old, dict):
            old = {key: value for key, value in old.items() if key not in (new or {})} or None
        if old is not None and old != new:
            dropped[name] = old
    return dropped


def warn_of_dropped_entries(dropped: GivenOptions, settings: Settings, warn: Callable[[str], None]) -> None:
    """Warns that a list replaces the saved one, since a user may expect that it is added to it."""
    for name, old in dropped.items():
        if name == "select":
            # A field that has got another selector cannot keep its old one too.
            fields = {Selection.parse(text).name for text in settings.select}
            old = tuple(text for text in old if Selection.parse(text).name not in fields) or None
        if isinstance(old, tuple):
            warn(f"{flag(name)} replaces the job's {as_flags({name: old})}; give that too to keep it.")
        elif isinstance(old, dict):
            warn(f"the table {name} replaces the job's, which also had {', '.join(old)}.")


def note_extraction(catalog: Catalog, before: Settings, settings: Settings) -> bool:
    """Notes the time if this run extracts in another way. Gives whether pages have items of the old way."""
    digest = _extractor_digest(settings)
    # A job of an earlier format has no digest, so only the name of its extractor can be compared.
    earlier_name = str(before.extract or catalog.meta.get("extractor", None) or "").rpartition(":")[2]
    name = settings.extract.name if isinstance(settings.extract, Extractor) else ""
    is_same = name == earlier_name and digest == catalog.meta.get("extractor_digest", digest)
    is_same = is_same and all(getattr(before, each) == getattr(settings, each) for each in _SELECTING)
    earlier_code = catalog.meta.get("code_digest", None)
    if is_same and (earlier_code == _code_digest(settings) or (digest and not earlier_code)):
        return False
    catalog.meta.set("extraction_since", iso_time(time.time()))
    # Formats before 8 kept no digest of a function from Python, so it may just as well be the same.
    return bool(earlier_code or not is_same) and catalog.statistics.has_success()


def warn_of_old_items(
    catalog: Catalog, settings: Settings, commands: Commands, warn: Callable[[str], None]
) -> None:
    options = {each: getattr(settings, each) for each in _SELECTING if getattr(settings, each)}
    if isinstance(settings.extract, Extractor) and settings.extract.file:
        options["extract"] = f"{settings.extract.file}:{settings.extract.name}"
    advice = f"To fetch them again: {commands.recrawl(all=True)}"
    if options and catalog.captures.last_id():
        advice += f"\n  To read them from the archive: {commands.on_job('export', '--items', **options)}"
    warn(f"the extraction has changed, and the pages fetched so far keep their old items.\n  {advice}")


def _extractor_digest(settings: Settings) -> str | None:
    """The digest of the extractor's file."""
    extractor = settings.extract
    if isinstance(extractor, Extractor) and extractor.file:
        return hashlib.sha256(extractor.code).hexdigest()
    return None


def _code_digest(settings: Settings) -> str | None:
    return settings.extract.code_digest if isinstance(settings.extract, Extractor) else None


def check_fixed_options(folder: Folder, before: Settings, settings: Settings) -> None:
    for name, option in OPTIONS.items():
        old, new = getattr(before, name), getattr(settings, name)
        if option.fixed and (set(old) != set(new) if isinstance(old, tuple) else old != new):
            raise UsageError(
                f"{flag(name)} is fixed for the life of a job, and the one in {folder} has "
                f"{as_flags({name: old}) or 'none'}. Start another job with --job DIR."
            )


def _without_secrets(options: GivenOptions) -> GivenOptions:
    kept = {name: value for name, value in options.items() if OPTIONS[name].saved}
    if kept.get("domains"):
        kept["domains"] = overrides.without_secrets(kept["domains"])
    if kept.get("proxy"):
        kept["proxy"] = tuple(map(without_userinfo, kept["proxy"]))
    if kept.get("redis"):
        kept["redis"] = without_userinfo(kept["redis"])
    if not isinstance(kept.get("extract"), str):
        kept.pop("extract", None)
    if kept.get("browser"):
        kept["browser"] = shutil.which(kept["browser"]) or kept["browser"]
    for name in filter(kept.get, ("ca_bundle", "proxies", "extract", "browser")):
        kept[name] = os.path.abspath(kept[name])
    return kept


def load_code(settings: Settings, handler_names: Sequence[str] = ()) -> tuple[Settings, UserCode]:
    """Gives the settings with the code in the form that Fetchers take, and the code itself."""
    source = settings.extract
    seeds = [seed for seed in settings.urls if not isinstance(seed, str)]
    handlers = list(dict.fromkeys(each for seed in seeds for each in (seed.handler, seed.errback) if each))
    classes = list({cls for seed in seeds for cls in seed._data_classes})
    if isinstance(source, Extractor):
        return settings, source.load()
    if source is None and not handlers:
        return settings, UserCode.of(None, classes=classes)
    from fastcrawl._inputs.code_digest import code_digest

    captured = Extractor.from_source(source, handlers, handler_names, classes)
    function = captured.load().function if isinstance(source, str) else source
    captured = dataclasses.replace(captured, code_digest=code_digest([function, *handlers]))
    return dataclasses.replace(settings, extract=captured), UserCode.of(function, handlers, classes)


def check_code_is_given(catalog: Catalog, given: GivenOptions, settings: Settings, code: UserCode) -> None:
    """Raises UsageError if the run lacks a function that the job was crawled with, and cannot keep."""
    if "extract" not in given and (function := catalog.meta.get("extractor", None)):
        raise UsageError(
            f"the job in {catalog.folder} was crawled with the Python function {function}, which it cannot "
            "keep. Give it again, or --extract none to go on without."
        )
    names = catalog.request_options.handler_names()
    if isinstance(settings.extract, Extractor):
        if complaint := missing_handlers(code, names, settings.extract.file or "your code"):
            raise UsageError(complaint)
    elif names and "extract" not in given and not catalog.meta.get("runs_no_code", False):
        raise UsageError(
            f"the job in {catalog.folder} was crawled with the handler {names[0]}, which it cannot keep. "
            "Give its seeds again, or --extract none to go on without."
        )
