"""A job keeps no secret. It keeps which it was given, to say so when a later run lacks one."""

import os
import sqlite3
from collections.abc import Callable, Mapping

from fastcrawl._settings import OPTIONS, overrides, values
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._store.catalog.catalog import get_meta, set_meta

NAMES_KEPT = 20


def saved(given: GivenOptions) -> GivenOptions:
    """The options that later runs inherit."""
    kept = {name: value for name, value in given.items() if OPTIONS[name].saved}
    if kept.get("domains"):
        kept["domains"] = overrides.without_secrets(kept["domains"])
    if kept.get("proxy"):
        kept["proxy"] = tuple(map(values.without_login, kept["proxy"]))
    if kept.get("redis"):
        kept["redis"] = values.without_login(kept["redis"])
    if not isinstance(kept.get("extract"), str):
        kept.pop("extract", None)
    for name in filter(kept.get, ("ca_bundle", "extract")):
        kept[name] = os.path.abspath(kept[name])
    return kept


def note(
    db: sqlite3.Connection, given: GivenOptions, logins: Mapping[str, str], warn: Callable[[str], None]
) -> None:
    """An option that is given again, even empty, takes the place of the note."""

    def compare(meta: str, is_given: bool, names: list[str], lack: str) -> None:
        if is_given:
            set_meta(db, meta, names[:NAMES_KEPT])
        elif had := get_meta(db, meta, []):
            warn(f"a job keeps no {lack.format(', '.join(had))}")

    tables = given.get("domains") or {}
    domains = [domain for domain, table in tables.items() if table.get("headers")]
    compare(
        "had_headers",
        "domains" in given,
        domains,
        "headers, so those for {} are not sent; give their file again.",
    )
    headers = [line.partition(":")[0] for line in given.get("header", ())]
    compare("had_header", "header" in given, headers, "headers, so {} is not sent; give --header again.")
    files = [given["cookies"]] if given.get("cookies") else []
    compare(
        "had_cookies",
        "cookies" in given,
        files,
        "cookies, so those of {} are not sent; give --cookies again.",
    )
    servers = [values.without_login(given["redis"])] if "@" in (given.get("redis") or "") else []
    compare("had_redis", "redis" in given, servers, "passwords, so {} gets none; give --redis again.")
    proxies = [values.without_login(proxy) for proxy in given.get("proxy", ()) if "@" in proxy]
    compare(
        "had_proxy", "proxy" in given, proxies, "passwords, so the proxy {} gets none; give --proxy again."
    )
    compare(
        "had_logins", bool(logins), list(logins), "passwords, so {} gets none; give the seed with it again."
    )
