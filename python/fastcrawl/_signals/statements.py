"""One thing that a site says about the use of a page, and the purposes that it can speak of."""

import enum
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from fastcrawl import _core
from fastcrawl._model.signals import SiteFile, Source

MAX_TEXT_CHARS = 500
"""A longer line is read whole, but only its start is quoted, since every record of its site repeats it."""


class Purpose(enum.StrEnum):
    SEARCH = "search"
    AI_INPUT = "ai-input"
    AI_TRAIN = "ai-train"

    @property
    def field(self) -> str:
        """Its name in a record."""
        return _FIELDS[self]


_FIELDS: dict[str, str] = {purpose: purpose.replace("-", "_") for purpose in Purpose}


class Signal(enum.StrEnum):
    CONTENT_SIGNAL = "content-signal"
    AIPREF = "aipref"
    TDMREP = "tdmrep"
    NOAI = "noai"
    NOIMAGEAI = "noimageai"
    TRAINING_CRAWLERS = "training-crawlers"
    RSL = "rsl"


class Statement(NamedTuple):
    """A line of a site's file, a header or a meta tag, with what it allows and refuses for one page."""

    signal: Signal
    source: Source
    line: int | None
    text: str
    search: bool | None = None
    ai_input: bool | None = None
    ai_train: bool | None = None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Statement":
        return cls(**{**data, "signal": Signal(data["signal"]), "source": Source(data["source"])})

    def as_json(self) -> dict[str, Any]:
        return {**self._asdict(), "signal": self.signal.value, "source": self.source.value}

    @property
    def has_answers(self) -> bool:
        return (self.search, self.ai_input, self.ai_train) != (None, None, None)

    def allows(self, purpose: str) -> bool | None:
        """True or False, or None if it says nothing of the purpose."""
        answer: bool | None = getattr(self, _FIELDS[purpose])
        return answer

    def purposes(self, answer: bool) -> list[Purpose]:
        """The purposes for which it gives this answer."""
        return [purpose for purpose in Purpose if self.allows(purpose) is answer]

    def limited_to(self, purposes: Collection[Purpose]) -> "Statement":
        """The statement without its answers for other purposes."""
        others: dict[str, Any] = {purpose.field: None for purpose in Purpose if purpose not in purposes}
        return self._replace(**others)

    def quote(self, url: str) -> str:
        """Its place and its text, given the URL of the page that it is about."""
        match self.source:
            case Source.ROBOTS_TXT:
                place = f"{_core.origin_of(url)}{SiteFile.ROBOTS_TXT}, line {self.line}"
            case Source.TDMREP_JSON:
                place = _core.origin_of(url) + SiteFile.TDMREP
            case Source.HEADER:
                place = "a header of the response"
            case Source.META:
                place = "a meta tag of the page"
        return f"{place}: {self.text}"


def quotable(text: str) -> str:
    """The text on one line, short enough to quote, and without lone surrogates."""
    start = " ".join(text[:MAX_TEXT_CHARS].splitlines()).encode(errors="replace").decode()
    return f"{start}..." if len(text) > MAX_TEXT_CHARS else start
