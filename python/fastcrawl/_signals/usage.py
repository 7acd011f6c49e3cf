"""A page's `usage`: what its site's files, its headers and its meta tags say that it may be used for."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from fastcrawl._model.robots import product_token
from fastcrawl._model.signals import Source
from fastcrawl._signals.page import Fields, page_statements
from fastcrawl._signals.robots import RobotsSignals
from fastcrawl._signals.statements import Purpose, Signal, Statement
from fastcrawl._signals.tdmrep import TdmrepFile


@dataclasses.dataclass(frozen=True, slots=True)
class Usage:
    """All that was said about one page. Any refusal wins."""

    statements: tuple[Statement, ...] = ()

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Usage":
        return cls(tuple(map(Statement.from_json, data["signals"])))

    def __bool__(self) -> bool:
        return bool(self.statements)

    def allows(self, purpose: str) -> bool | None:
        """True or False, or None if nothing was said of the purpose."""
        answer = None
        for statement in self.statements:
            said = statement.allows(purpose)
            if said is False:
                return False
            answer = answer or said
        return answer

    def refusal(self, purpose: str) -> Statement | None:
        """The first statement that refuses the purpose."""
        return next((each for each in self.statements if each.allows(purpose) is False), None)

    def as_json(self) -> dict[str, Any]:
        return {
            "search": self.allows(Purpose.SEARCH),
            "ai_input": self.allows(Purpose.AI_INPUT),
            "ai_train": self.allows(Purpose.AI_TRAIN),
            "signals": [statement.as_json() for statement in self.statements],
        }


class SiteSignals:
    """One version of a site's robots.txt and tdmrep.json, parsed once in order to be asked about many URLs.

    It is false if the files say nothing about usage. No content makes it raise.
    """

    def __init__(self, user_agent: str, robots_txt: bytes = b"", tdmrep: bytes = b"") -> None:
        self._agent = product_token(user_agent)
        files = (RobotsSignals(robots_txt, self._agent), TdmrepFile(tdmrep))
        self._files = [file for file in files if file]

    def __bool__(self) -> bool:
        return bool(self._files)

    def usage(
        self, url: str, headers: Fields = (), meta: Fields = (), content_type: str | None = None
    ) -> Usage:
        """The usage of a URL of this site. Headers and meta tags that are not signals are ignored."""
        statements = [statement for file in self._files for statement in file.statements(url)]
        if headers or meta:
            is_image = (content_type or "").lower().startswith("image/")
            statements += page_statements(Source.HEADER, headers, self._agent, is_image=is_image)
            statements += page_statements(Source.META, meta, self._agent, is_image=is_image)
            statements = _supersede_reservations(statements)
        return Usage(tuple(statements))


def _supersede_reservations(statements: list[Statement]) -> list[Statement]:
    """Applies TDMRep's own order: a header supersedes the file, and a meta tag supersedes both.

    The statements are given in that order. One that is superseded stays in the list, with no answers.
    """
    sources = [each.source for each in statements if each.signal is Signal.TDMREP and each.has_answers]
    if not sources:
        return statements
    return [
        each.limited_to(()) if each.signal is Signal.TDMREP and each.source is not sources[-1] else each
        for each in statements
    ]
