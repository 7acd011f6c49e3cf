"""Reads options from keywords, flags and fastcrawl.toml, and writes them back as flags."""

import difflib
import os
import shlex
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fastcrawl._settings import mistakes, signing, values
from fastcrawl._settings.options import OPTIONS, Option, flag
from fastcrawl._settings.toml_file import TomlFile
from fastcrawl.errors import UsageError

GivenOptions = dict[str, Any]
"""The options that one source sets, by name, with their values parsed and checked."""

CONFIG_FILE = "fastcrawl.toml"
SEED_OPTIONS = ("urls", "seeds", "sitemap")


def read_options(
    raw: Mapping[str, object],
    spell: Callable[[str], str] = str,
    place_of: Callable[[str], str] = lambda _: "",
    *,
    is_saved: bool = False,
) -> GivenOptions:
    """Parses and checks options. An error starts with `place_of` its key, and names that as `spell` does.

    The options that a job has saved are not searched for mistakes, so that the job always opens.
    """
    given: GivenOptions = {}
    for key, value in raw.items():
        name = _option_named(key)
        if not name:
            close = difflib.get_close_matches(key.lower().replace("-", "_"), OPTIONS, 1)
            hint = f"did you mean {close[0]}?" if close else "`fastcrawl run --help` lists the options."
            raise UsageError(f"{place_of(key)}there is no option {key!r}; {hint}")
        if name in given:
            raise UsageError(f"{place_of(key)}{name} is given twice, in different spellings; keep one.")
        try:
            given[name] = _read_value(name, OPTIONS[name], value, is_saved)
        except ValueError as error:
            subject = "the seed" if name == "urls" else spell(key)
            raise UsageError(f"{place_of(key)}{subject} {error}") from None
        if name != key.replace("-", "_"):
            given[name] = not given[name]
    return given


def _option_named(key: str) -> str | None:
    """The name of the option that a key sets. A switch is also set by its `no_` form."""
    name = key.replace("-", "_")
    positive = name.removeprefix("no_")
    if positive in OPTIONS and OPTIONS[positive].read is values.switch:
        return positive
    return name if name in OPTIONS else None


def _read_value(name: str, option: Option, value: object, is_saved: bool) -> object:
    def read(item: object) -> object:
        if not is_saved:
            mistakes.check(name, item)
        return option.read(item)

    if option.default == ():
        if isinstance(value, Mapping) and name == "select":
            value = [f"{field}={css if css == '' else values.text(css)}" for field, css in value.items()]
        if isinstance(value, Mapping) and name == "header":
            value = [f"{field}: {text}" for field, text in value.items()]
        if isinstance(value, Mapping) and name == "login_field":
            if not all(isinstance(text, str | int) for text in value.values()):
                raise ValueError("must give each field a text")
            value = [f"{field}={text}" for field, text in value.items()]
        is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
        items = list(value) if is_collection else [value]  # type: ignore[call-overload]
        # An empty value on the command line clears a list that the job had saved.
        return tuple(read(item) for item in items if item is not None and (item != "" or name == "urls"))
    if option.none_disables and value in (None, "none"):
        return None
    if value is None or (option.default is None and value == "none" and name not in ("config", "seeds")):
        return option.default
    return read(value)


def read_file(path: str) -> GivenOptions:
    """Reads a TOML file of options. A relative path in it starts from the file's folder."""
    file = TomlFile(path)
    given = read_options(file.content, place_of=file.place_of)
    if "config" in given:
        raise UsageError(f"{path}: one file cannot name another; remove the config key.")
    if "trust" in given:
        raise UsageError(f"{path}: a file cannot give itself trust; remove the trust key.")
    for name, value in given.items():
        if (OPTIONS[name].read is values.path or name == "extract") and value not in (None, "-"):
            given[name] = os.path.join(os.path.dirname(path), value)
    return given


def with_file(given: GivenOptions, default_path: str | None) -> GivenOptions:
    """Adds the options of the file that `config` names, or else of the one at `default_path`.

    Those in `given` win, and seeds in `given` replace all the seeds of the file.
    """
    path = given.get("config") or default_path
    from_file = read_file(path) if path else {}
    if any(map(given.get, SEED_OPTIONS)):
        from_file = {
            name: value for name, value in from_file.items() if name not in (*SEED_OPTIONS, "seed_column")
        }
    if "sign" in given and not given["sign"]:
        from_file = {name: value for name, value in from_file.items() if name not in signing.OPTIONS_OF_A_KEY}
    return from_file | given


def as_flags(given: GivenOptions) -> str:
    """The options as they would be typed on the command line."""
    return shlex.join(as_arguments(given))


def as_arguments(given: GivenOptions) -> list[str]:
    """Tables have no flag, and are left out."""
    arguments = []
    for name, value in given.items():
        if isinstance(value, dict) or (value is None and OPTIONS[name].read is values.switch):
            continue
        if isinstance(value, bool):
            arguments.append(flag(name if value else f"no_{name}"))
            continue
        for item in value if isinstance(value, tuple) else [value]:
            text = "none" if item is None else str(item)
            if isinstance(item, float):
                text = text.removesuffix(".0")
            # On its own, a value that begins with a dash would be taken for a flag.
            arguments += [f"{flag(name)}={text}"] if text.startswith("-") else [flag(name), text]
    return arguments
