"""The settings that a job saves for its later runs.

A job saves no secret. It notes which secrets it was given, so that it can warn a later run that lacks one.
"""

import hashlib
import os
import time
from collections.abc import Callable, Mapping

from fastcrawl._files.folder import Folder
from fastcrawl._inputs.extractor import Extractor
from fastcrawl._jobs.commands import Commands
from fastcrawl._model.times import iso_time
from fastcrawl._settings import OPTIONS, Settings, flag, overrides
from fastcrawl._settings.sources import GivenOptions, as_flags, read_options
from fastcrawl._settings.values import without_login
from fastcrawl._store.catalog import Catalog
from fastcrawl.errors import JobError, UsageError

MAX_NAMES_NOTED = 20
_SELECTING = ("select", "each", "extract_on")
_WARNINGS = {
    "had_headers": "a job keeps no headers, so those for {} are not sent; give their file again.",
    "had_header": "a job keeps no headers, so {} is not sent; give --header again.",
    "had_cookies": "a job keeps no cookies, so those of {} are not sent; give --cookies again.",
    "had_redis": "a job keeps no passwords, so {} gets none; give --redis again.",
    "had_proxy": "a job keeps no passwords, so the proxy {} gets none; give --proxy again.",
    "had_logins": "a job keeps no passwords, so {} gets none; give the seed with it again.",
}


def load(catalog: Catalog) -> GivenOptions:
    try:
        return read_options(catalog.meta.get("settings", {}))
    except UsageError as error:
        raise JobError(f"the job in {catalog.folder} has a setting from a newer fastcrawl: {error}") from None


def save(
    catalog: Catalog,
    saved: GivenOptions,
    given: GivenOptions,
    settings: Settings,
    logins: Mapping[str, str],
    warn: Callable[[str], None],
) -> None:
    """Saves this run's options over the earlier ones, and warns of each secret that it no longer has."""
    catalog.meta.set("settings", _without_secrets(saved | given))
    if "extract" in given:
        extractor = settings.extract
        function = extractor.name if isinstance(extractor, Extractor) and callable(given["extract"]) else None
        catalog.meta.set("extractor", function)
        catalog.meta.set("runs_no_code", extractor is None)
    catalog.meta.set("extractor_digest", _extractor_digest(settings))
    secrets = _secrets_given(given, logins)
    for note, warning in _WARNINGS.items():
        if note in secrets:
            catalog.meta.set(note, secrets[note][:MAX_NAMES_NOTED])
        elif names := catalog.meta.get(note, []):
            warn(warning.format(", ".join(names)))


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


def warn_of_dropped_entries(dropped: GivenOptions, warn: Callable[[str], None]) -> None:
    """A list that is given replaces the saved one, where a user may expect that it is added to it."""
    for name, old in dropped.items():
        if isinstance(old, tuple):
            warn(f"{flag(name)} replaces the job's {as_flags({name: old})}; give that too to keep it.")
        elif isinstance(old, dict):
            warn(f"the table {name} replaces the job's, which also had {', '.join(old)}.")


def note_extraction(
    catalog: Catalog, before: Settings, settings: Settings, commands: Commands, warn: Callable[[str], None]
) -> None:
    """If this run extracts in another way, it notes from when, and says that earlier items stay."""
    digest = _extractor_digest(settings)
    # A job of an earlier format has no digest, so only the name of its extractor can be compared.
    earlier_name = str(before.extract or catalog.meta.get("extractor", None) or "").rpartition(":")[2]
    name = settings.extract.name if isinstance(settings.extract, Extractor) else ""
    is_same = name == earlier_name and digest == catalog.meta.get("extractor_digest", digest)
    if is_same and all(getattr(before, each) == getattr(settings, each) for each in _SELECTING):
        return
    catalog.meta.set("extraction_since", iso_time(time.time()))
    if catalog.statistics.has_success():
        options = {each: getattr(settings, each) for each in _SELECTING if getattr(settings, each)}
        if isinstance(settings.extract, Extractor) and settings.extract.file:
            options["extract"] = f"{settings.extract.file}:{name}"
        advice = f"To fetch them again: {commands.recrawl(all=True)}"
        if options and catalog.captures.last_id():
            advice += f"\n  To read them from the archive: {commands.on_job('export', '--items', **options)}"
        warn(f"the extraction has changed, and the pages fetched so far keep their old items.\n  {advice}")


def _extractor_digest(settings: Settings) -> str | None:
    """Only a file has one, since the same function is not always pickled to the same bytes."""
    extractor = settings.extract
    if isinstance(extractor, Extractor) and extractor.file:
        return hashlib.sha256(extractor.code).hexdigest()
    return None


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
        kept["proxy"] = tuple(map(without_login, kept["proxy"]))
    if kept.get("redis"):
        kept["redis"] = without_login(kept["redis"])
    if not isinstance(kept.get("extract"), str):
        kept.pop("extract", None)
    for name in filter(kept.get, ("ca_bundle", "proxies", "extract", "browser")):
        kept[name] = os.path.abspath(kept[name])
    return kept


def _secrets_given(given: GivenOptions, logins: Mapping[str, str]) -> dict[str, list[str]]:
    """What each secret was for, by the name of its note. An option that is given empty clears its note."""
    secrets = {"had_logins": list(logins)} if logins else {}
    if "domains" in given:
        secrets["had_headers"] = [
            name for name, table in (given["domains"] or {}).items() if table.get("headers")
        ]
    if "header" in given:
        secrets["had_header"] = [line.partition(":")[0] for line in given["header"]]
    if "cookies" in given:
        secrets["had_cookies"] = [given["cookies"]] if given["cookies"] else []
    if "redis" in given:
        secrets["had_redis"] = [without_login(given["redis"])] if "@" in (given["redis"] or "") else []
    if "proxy" in given:
        secrets["had_proxy"] = [without_login(proxy) for proxy in given["proxy"] if "@" in proxy]
    return secrets
