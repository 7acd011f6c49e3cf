"""The usage signals that come with a page, in its headers and its meta tags."""

import re
from collections.abc import Iterable, Iterator

from fastcrawl._model.signals import Source
from fastcrawl._signals.mapping import Preferences, statement_of
from fastcrawl._signals.preferences import FIELDS
from fastcrawl._signals.statements import Signal, Statement
from fastcrawl._signals.tdmrep import POLICY, RESERVATION

Fields = Iterable[tuple[str, str]]
"""The names and values of headers, or the names and contents of meta tags."""

_AGENT_PREFIX = re.compile(r"\s*+([a-z0-9_*-]++)\s*+:")
_VALUED_DIRECTIVES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
"""These directives have a colon, which in any other ends the name of an agent."""


def page_statements(source: Source, fields: Fields, agent: str, *, is_image: bool) -> list[Statement]:
    """What the headers or the meta tags say. Of several with the same name and effect, the first is kept."""
    statements: dict[tuple[str, Statement], Statement] = {}
    for name, value in fields:
        key = name.strip().lower()
        for signal, preferences in _read(source, key, value, agent, is_image=is_image):
            statement = statement_of(signal, source, _text_of(source, name, value), preferences)
            statements.setdefault((key, statement._replace(text="")), statement)
    return list(statements.values())


def _read(
    source: Source, name: str, value: str, agent: str, *, is_image: bool
) -> Iterator[tuple[Signal, Preferences]]:
    robots_names = ("x-robots-tag",) if source is Source.HEADER else ("robots", agent)
    if name in FIELDS:
        signal, read = FIELDS[name]
        yield signal, read(value)
    elif name == RESERVATION:
        yield Signal.TDMREP, _read_reservation(value)
    elif name == POLICY:
        yield Signal.TDMREP, {}
    elif name in robots_names:
        directives = _directives(value, agent)
        if "noai" in directives:
            yield Signal.NOAI, {"noai": False}
        if "noimageai" in directives:
            yield Signal.NOIMAGEAI, {"noimageai": False} if is_image else {}


def _read_reservation(value: str) -> Preferences:
    """Reads 1 or 0. A header that was sent twice may arrive as one list."""
    values = {each.strip() for each in value.split(",")}
    if "1" in values:
        return {RESERVATION: False}
    return {RESERVATION: True} if values == {"0"} else {}


def _directives(value: str, agent: str) -> set[str]:
    """The directives for this agent, in a value such as `noindex, otherbot: noai`."""
    directives: set[str] = set()
    is_addressed = True
    for part in value.lower().split(","):
        prefix = _AGENT_PREFIX.match(part)
        start = 0
        if prefix and prefix[1] not in _VALUED_DIRECTIVES:
            is_addressed = prefix[1] in (agent, "*")
            start = prefix.end()
        if is_addressed:
            directives.update(part[start:].replace(";", " ").split())
    return directives


def _text_of(source: Source, name: str, value: str) -> str:
    if source is Source.HEADER:
        return f"{name}: {value}"
    return f'<meta name="{name}" content="{value}">'
