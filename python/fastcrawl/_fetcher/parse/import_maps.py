"""Resolves the specifiers of modules through a page's import map, by section 8.1.5 of the HTML standard."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from fastcrawl import _core

_URL_STARTS = ("/", "./", "../", "http://", "https://")
_EVERYWHERE = ""
"""The scope of a map's `imports`."""


class Rule(NamedTuple):
    """One entry of an import map, for the scripts whose URLs are in its scope."""

    scope: str
    specifier: str
    """A bare name or an absolute URL. If it ends with a slash, it is a prefix."""
    target: str


class ImportMap(NamedTuple):
    """The rules by which a page's modules find what they import."""

    rules: tuple[Rule, ...] = ()
    """The rules of narrower scopes come first, and within a scope the longer specifiers."""

    @classmethod
    def parse(cls, texts: Iterable[str], base: str) -> Self:
        """Merges the maps of a page. As in a browser, what is invalid is ignored and the first rule wins."""
        rules: dict[tuple[str, str], Rule] = {}
        for text in texts:
            for rule in _rules_in(text, base):
                rules.setdefault((rule.scope, rule.specifier), rule)
        return cls(tuple(sorted(rules.values(), reverse=True)))

    @classmethod
    def from_json(cls, text: str) -> Self:
        return cls(tuple(map(Rule._make, json.loads(text))))

    def to_json(self) -> str:
        return json.dumps(self.rules)

    @property
    def targets(self) -> list[str]:
        """The URLs of the modules that the map names one by one."""
        return [rule.target for rule in self.rules if not rule.specifier.endswith("/")]

    @property
    def has_only_names(self) -> bool:
        """Whether `targets` has all that the map can lead to, and no URL stands for another."""
        return not any(
            rule.specifier.endswith("/") or rule.specifier.startswith(_URL_STARTS) for rule in self.rules
        )

    def resolve(self, specifier: str, importer: str) -> str | None:
        """Gives the URL that the script at `importer` gets for a specifier, or None for an unknown name."""
        url = url_of_specifier(specifier, importer)
        specifier = url or specifier
        for scope, key, target in self.rules:
            if _covers(key, specifier) and (scope == _EVERYWHERE or _covers(scope, importer)):
                return _absolute(target + specifier.removeprefix(key), importer)
        return url


def url_of_specifier(specifier: str, base: str) -> str | None:
    """Gives the absolute form of `./a.js`, `/a.js` and the like, or None for a bare name such as `lit`."""
    return _absolute(specifier, base) if specifier.startswith(_URL_STARTS) else None


def _absolute(href: str, base: str) -> str | None:
    """Resolves a URL. A data: URL stays as it is, since a map may hold a whole module in that way."""
    return href if href.startswith("data:") else _core.resolve_all(base, [href], None, "utf-8")[0]


def _covers(key: str, text: str) -> bool:
    return text == key or (key.endswith("/") and text.startswith(key))


def _rules_in(text: str, base: str) -> Iterator[Rule]:
    try:
        found = _as_dict(json.loads(text))
    except (ValueError, RecursionError):
        return
    scopes = {_absolute(href, base): each for href, each in _as_dict(found.get("scopes")).items()}
    for scope, entries in (scopes | {_EVERYWHERE: found.get("imports")}).items():
        for key, value in _as_dict(entries).items():
            if scope is None or not key or not isinstance(value, str):
                continue
            if target := value if value.startswith("data:") else url_of_specifier(value, base):
                yield Rule(scope, url_of_specifier(key, base) or key, target)


def _as_dict(value: object) -> dict[str, object]:
    """Gives a JSON object's entries, but none with a lone surrogate, which no URL can hold."""
    if not isinstance(value, dict):
        return {}
    return {
        key: each
        for key, each in value.items()
        if key.isprintable() and (not isinstance(each, str) or each.isprintable())
    }
