"""The `domains` table: options that hold for one domain, and headers that go to it alone."""

import difflib
from collections.abc import Mapping
from typing import Any

from fastcrawl import _core
from fastcrawl._settings import values

Overrides = dict[str, dict[str, Any]]

_READERS: dict[str, values.Reader] = {
    "rate": values.rate,
    "burst": values.count(1),
    "delay": values.duration,
    "per_domain": values.count(1, 10_000),
    "autothrottle": values.switch,
    "hours": values.hours,
    "timezone": values.timezone,
    "render": values.render_mode,
}
_ALIASES = {"connections": "per_domain", "header": "headers"}


def read(value: object) -> Overrides:
    """Reads the option `domains`. Like the readers in `values`, it raises ValueError."""
    if not isinstance(value, Mapping):
        raise ValueError('must hold a table for each domain, such as [domains."example.com"]')
    overrides: Overrides = {}
    for name, table in value.items():
        domain = _registered_domain(name)
        if not isinstance(table, Mapping):
            raise ValueError(f'must hold a table for each domain, such as [domains."{domain}"]')
        if domain in overrides:
            raise ValueError(f"names {domain} twice; keep one table")
        overrides[domain] = dict(_read_option(name, str(key), each) for key, each in table.items())
    return overrides


def is_for_domains(key: str) -> bool:
    """Whether a domain's table may have this key."""
    return _ALIASES.get(key, key.replace("-", "_")) in (*_READERS, "headers")


def without_secrets(overrides: Overrides) -> Overrides:
    """The overrides without their headers. A header may be a password, so a job saves none."""
    return {
        domain: {name: value for name, value in table.items() if name != "headers"}
        for domain, table in overrides.items()
    }


def _registered_domain(name: object) -> str:
    try:
        url = _core.resolve(str(name) if "://" in str(name) else f"http://{name}")
    except ValueError:
        raise ValueError(f"names {name!r}, which is not a domain") from None
    domain = _core.domain_of(url)
    if url != f"http://{domain}/" or "*" in domain:
        raise ValueError(f'names "{name}", but politeness is by registered domain; write "{domain}"')
    return domain


def _read_option(domain: object, key: str, value: object) -> tuple[str, object]:
    name = _ALIASES.get(key, key.replace("-", "_"))
    known = [*_READERS, "headers"]
    if name not in known:
        if isinstance(value, Mapping) and "." not in str(domain):
            raise ValueError(f'needs quotes round a name with dots, as in [domains."{domain}.{key}"]')
        close = difflib.get_close_matches(name, known, 1)
        hint = f"did you mean {close[0]}?" if close else f"a domain can have {', '.join(known)}"
        raise ValueError(f"has no option {key!r} for {domain}; {hint}")
    try:
        return name, _headers(value) if name == "headers" else _READERS[name](value)
    except ValueError as error:
        raise ValueError(f"has a bad value for {domain}: {key} {error}") from None


def _headers(value: object) -> dict[str, str]:
    """Reads a domain's headers. An error never repeats a value, which may be a password."""
    if isinstance(value, Mapping) and all(isinstance(text, str) for text in value.values()):
        value = [f"{name}: {text}" for name, text in value.items()]
    if not isinstance(value, str | list):
        raise ValueError('must be a table such as { Accept-Language = "de" }')
    lines = map(values.header, [value] if isinstance(value, str) else value)
    return dict(line.split(": ", 1) for line in lines)
