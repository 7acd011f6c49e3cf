"""What `learn` has found, and how it is written as TOML and as JSON."""

import json
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from fastcrawl._model.text import counted

_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_MAX_SAMPLE_CHARS = 70
_MAX_SAMPLE_VALUES = 5


class SampleValue(NamedTuple):
    url: str
    value: str | list[str]


@dataclass(frozen=True)
class LearntField:
    """A field's selector, and how it did on the job's pages of the example's kind."""

    name: str
    selector: str
    matched: int
    """The number of those pages on which it gives a value, or with `each` of their records."""
    samples: list[SampleValue]
    """A few different values, each with the `url` of its page."""


@dataclass(frozen=True)
class Learnt:
    """Selectors that were learnt from an example. `Job.records` and `crawl` take the first three fields."""

    select: dict[str, str]
    """The selectors by the names of their fields. The name of a list ends in `[]`."""
    each: str | None
    extract_on: list[str]
    """A pattern of URLs, if the selectors also match on other kinds of page and URLs tell those apart."""
    fields: list[LearntField]
    pages: int
    """The number of stored pages of the example's kind."""
    items: int
    """The number of items that those pages give."""
    other_pages: int
    """The number of pages of other kinds that give an item, without `extract_on`."""

    def as_dict(self) -> dict[str, Any]:
        """Returns what `fastcrawl learn --json` prints."""
        fields = {
            field.name: {"matched": field.matched, "samples": [each._asdict() for each in field.samples]}
            for field in self.fields
        }
        options = {"select": self.select, "each": self.each, "extract_on": self.extract_on}
        counts = {"pages": self.pages, "items": self.items, "other_pages": self.other_pages}
        return options | counts | {"fields": fields}

    def as_toml(self) -> str:
        """Returns what `fastcrawl learn` prints, which works as fastcrawl.toml."""
        lines = []
        if self.each:
            lines += [f"# {counted(self.items, 'record')} on {counted(self.pages, 'page')}"]
            lines += [f"each = {_string(self.each)}"]
        if self.extract_on:
            lines += [f"extract_on = [{', '.join(map(_string, self.extract_on))}]"]
        lines += ["", "[select]"] if lines else ["[select]"]
        total = counted(self.items, "record") if self.each else counted(self.pages, "page")
        for key, field in zip(self.select, self.fields, strict=True):
            samples = ", ".join(_shown(sample.value) for sample in field.samples)
            lines += [f"# {field.matched:,} of {total}" + (samples and f": {samples}")]
            lines += [f"{key if _BARE_KEY.fullmatch(key) else _escaped(key)} = {_string(field.selector)}"]
        return "".join(f"{line}\n" for line in lines)


def _shown(value: str | list[str]) -> str:
    if isinstance(value, list):
        more = ", …" if len(value) > _MAX_SAMPLE_VALUES else ""
        return f"[{', '.join(map(_shown, value[:_MAX_SAMPLE_VALUES]))}{more}]"
    return _escaped(value if len(value) <= _MAX_SAMPLE_CHARS else value[: _MAX_SAMPLE_CHARS - 1] + "…")


def _string(text: str) -> str:
    """Writes a TOML string, without escapes where that is possible."""
    is_literal = text.isprintable() and "'" not in text and ('"' in text or "\\" in text)
    return f"'{text}'" if is_literal else _escaped(text)


def _escaped(text: str) -> str:
    """Writes a TOML string in which no character can end the line or command a terminal."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(each if each.isprintable() else _code_of(each) for each in quoted)


def _code_of(character: str) -> str:
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
