"""Reads the usage signals of responses from the archive, for the records that are too old to hold them."""

import functools
from collections.abc import Iterable

from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import ArchivedResponse
from fastcrawl._fetcher.parse.parser import agent_name
from fastcrawl._files.temporary import Scratch
from fastcrawl._jobs.archived import ArchivedPages
from fastcrawl._jobs.saved_settings import settings_of
from fastcrawl._jobs.workers import Mapper
from fastcrawl._model.signals import combined


class ArchivedSignals:
    """The signals of one job's responses. Each response is read once."""

    def __init__(self, catalog: Catalog) -> None:
        self._pages = ArchivedPages(catalog, agent_name(settings_of(catalog)))
        self._known = Scratch("CREATE TABLE known (place TEXT PRIMARY KEY, signals TEXT)")
        self.has_lost_any = False
        """Whether the archive lacks a response that was asked for."""

    def read_ahead(self, responses: Iterable[ArchivedResponse], mapper: Mapper) -> None:
        """Has the workers read these responses. A process that has read from a bucket could not fork."""
        unknown = (each for each in responses if not self._look_up(each))
        for outcome in mapper(self._read, unknown, lambda response: response.size):
            self._note(*outcome)

    def of(self, response: ArchivedResponse) -> str | None:
        if known := self._look_up(response):
            return known[0]
        place, signals, is_lost = self._read(response)
        self._note(place, signals, is_lost)
        return signals

    def _read(self, response: ArchivedResponse) -> tuple[str, str | None, bool]:
        """Gives a response's place, its signals with those of its DOM, and whether either is lost."""
        versions = [response._replace(dom_place=None), response] if response.dom_place else [response]
        bodies = [body for each in versions if (body := self._pages.body_if_any(each))]
        signals = functools.reduce(combined, (body.page.signals for body in bodies), None)
        return _place_of(response), signals, len(bodies) < len(versions)

    def _look_up(self, response: ArchivedResponse) -> tuple[str | None] | None:
        query = "SELECT signals FROM known WHERE place = ?"
        row: tuple[str | None] | None = self._known.db.execute(query, (_place_of(response),)).fetchone()
        return row

    def _note(self, place: str, signals: str | None, is_lost: bool) -> None:
        self._known.db.execute("INSERT OR IGNORE INTO known VALUES (?, ?)", (place, signals))
        self.has_lost_any |= is_lost


def _place_of(response: ArchivedResponse) -> str:
    """The routes of an application share one response, and differ in their DOM."""
    return str((*response.place, *(response.dom_place or ())))
