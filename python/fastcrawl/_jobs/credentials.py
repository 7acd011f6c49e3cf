"""The credentials of a job. It saves none, but notes which it had, and refuses a run that lacks one.

Such a run would store what a site shows to visitors over the pages that it showed to the user.
"""

import dataclasses
from collections.abc import Callable

from fastcrawl import _core
from fastcrawl._catalog import Catalog, secret_sources
from fastcrawl._inputs.access import Access
from fastcrawl._jobs.seeding import Seeder
from fastcrawl._secrets.redactor import name_in
from fastcrawl._settings import Settings, values
from fastcrawl._settings.sources import GivenOptions
from fastcrawl._settings.values import without_userinfo
from fastcrawl.errors import UsageError

MAX_NAMES_NOTED = 20
_REFUSALS = {
    "had_header": ("the header {}", "--header again, or --header ''"),
    "had_cookies": ("the cookies of {}", "--cookies again, or --cookies none"),
    "had_headers": ("headers for {}", "their file again, or `headers = {}` in it"),
    "had_logins": ("a password for {}", "the seed with it again, or --header ''"),
    "had_seed_secrets": ("a seed's {}", "that Request again, or --header ''"),
}
"""By the name of its note: what the job had, and how to give it again or to clear it."""
_WARNINGS = {
    "had_redis": "a job keeps no passwords, so {} gets none; give --redis again.",
    "had_proxy": "a job keeps no passwords, so the proxy {} gets none; give --proxy again.",
}
"""Without one of these, no request succeeds, so no page can be lost."""


def check_and_note(
    catalog: Catalog, given: GivenOptions, seeder: Seeder, warn: Callable[[str], None]
) -> None:
    """Notes which credentials the run has. Raises UsageError if it lacks one that the job had."""
    _check_and_note_signing(catalog, given)
    now = _notes(given, seeder)
    for note in (*_REFUSALS, *_WARNINGS):
        lacking = ", ".join(_lacking(note, catalog.meta.get(note, []), now.get(note), given))
        if lacking and note in _WARNINGS:
            warn(_WARNINGS[note].format(lacking))
        elif lacking:
            what, remedy = _REFUSALS[note]
            raise UsageError(
                f"the job in {catalog.folder} was crawled with {what.format(lacking)}, and keeps no secrets. "
                f"Give {remedy} to go on without."
            )
        if note in now:
            catalog.meta.set(note, now[note][:MAX_NAMES_NOTED])


def _check_and_note_signing(catalog: Catalog, given: GivenOptions) -> None:
    """Refuses to go on unsigned with a job that was signed. A key is no login, so the job is not private."""
    if "sign" in given:
        catalog.meta.set("signed_as", given.get("signature_agent"))
    elif agent := catalog.meta.get("signed_as", None):
        raise UsageError(
            f"the job in {catalog.folder} was crawled with signed requests, as {agent}, and keeps no key. "
            "Give --sign and --signature-agent again, or --sign none to go on without."
        )


def were_given(catalog: Catalog) -> bool:
    """Whether the job's pages were fetched with a credential."""
    has_login = catalog.meta.get("settings", {}).get("login") or _has_secrets_in_requests(catalog)
    return bool(has_login or any(catalog.meta.get(note, []) for note in _REFUSALS))


def for_run(catalog: Catalog, settings: Settings, access: Access, seeder: Seeder) -> tuple[Settings, Access]:
    """Moves the seeds' secrets from the settings to `access`, and says where credentials may go."""
    access = dataclasses.replace(
        access,
        authorizations=seeder.authorizations,
        request_secrets=seeder.request_secrets if _has_secrets_in_requests(catalog) else None,
        job_id=catalog.job_id(),
    )
    settings = dataclasses.replace(
        settings,
        urls=tuple(without_userinfo(values.url_of(seed)) for seed in settings.urls),
        sitemap=tuple(map(without_userinfo, settings.sitemap)),
        login_field=(),
    )
    if settings.header:
        access = dataclasses.replace(access, header_origins=frozenset(catalog.scope.seed_origins()))
    if not access.has_credentials(settings):
        return settings, access
    catalog.folder.make_private()
    named = [*catalog.scope.seed_origins(), *settings.form_urls]
    in_clear = frozenset(_core.domain_of(url) for url in named if url.startswith("http:"))
    return settings.with_credentials(), dataclasses.replace(access, plain_http_domains=in_clear)


def _has_secrets_in_requests(catalog: Catalog) -> bool:
    return bool(secret_sources.keys(catalog)) or catalog.meta.get("has_key_in_seed", False)


def _lacking(note: str, before: list[str], now: list[str] | None, given: GivenOptions) -> list[str]:
    if now is None:
        return before
    if note == "had_headers":
        # A table that is given without its domain, or without `headers`, has not cleared them on purpose.
        tables = given["domains"]
        return [name for name in before if tables and "headers" not in tables.get(name, {})]
    # Whoever gives another in the place of one that is missing has changed it on purpose.
    is_only_fewer = bool(now) and set(now) < set(before) and note in _REFUSALS
    return [name for name in before if name not in now] if is_only_fewer else []


def _notes(given: GivenOptions, seeder: Seeder) -> dict[str, list[str]]:
    """What this run's secrets are for, by the name of their note. An option given empty clears its note."""
    notes = {}
    if "header" in given:
        notes["had_header"] = [line.partition(":")[0] for line in given["header"]]
        if not given["header"] or "Authorization" in notes["had_header"]:
            notes["had_logins"] = []
        if not given["header"]:
            notes["had_seed_secrets"] = []
    if seeder.authorizations:
        notes["had_logins"] = list(seeder.authorizations)
    if seeder.request_secrets:
        notes["had_seed_secrets"] = sorted(set(map(name_in, seeder.request_secrets)))
    if "domains" in given:
        notes["had_headers"] = [
            name for name, table in (given["domains"] or {}).items() if table.get("headers")
        ]
    if "cookies" in given:
        notes["had_cookies"] = [given["cookies"]] if given["cookies"] else []
    if "redis" in given:
        notes["had_redis"] = [without_userinfo(given["redis"])] if "@" in (given["redis"] or "") else []
    if "proxy" in given:
        notes["had_proxy"] = [without_userinfo(proxy) for proxy in given["proxy"] if "@" in proxy]
    return notes
