"""Reads archived responses again, to extract other items, the main content or the structured data."""

import contextlib
import json
import re
import signal
import sys
import threading
import traceback
from typing import NamedTuple

from fastcrawl._content.html_page import Template
from fastcrawl._fetcher.extract import Extraction, ExtractorOutput, ExtractorTimeout
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._inputs.extractor import UserCode, missing_handlers
from fastcrawl._jobs.archived import read_body_unless_lost, read_response
from fastcrawl._model.request import Kind
from fastcrawl._model.spec import Spec
from fastcrawl._output.export.content import ContentOptions, Outcome, add_content
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import check_extraction_options
from fastcrawl._store.bodies.archive import body_store_of
from fastcrawl._store.bodies.body_store import ArchiveDamage
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import ArchivedResponse, Row
from fastcrawl.errors import JobError, UsageError


class Input(NamedTuple):
    row: Row
    response: ArchivedResponse | None
    template: Template | None = None
    original: tuple[ArchivedResponse, int] | None = None
    """The response of which this page is a copy, and its size. Only `--indexable` needs it."""


class Output(NamedTuple):
    row: Row
    trace: str | None = None
    """The extractor's traceback. It is empty if the extractor passed, and None if it was not called."""
    damage: str | None = None
    """Why the archive could not give the page's body, if it should have."""
    content: Outcome = Outcome()


class Reextractor:
    def __init__(self, catalog: Catalog, settings: Settings, content: ContentOptions) -> None:
        """`settings` holds the options of extraction."""
        check_extraction_options(settings.select, settings.each, settings.extract, settings.extract_on)
        if not catalog.captures.last_id() and catalog.exports.has_downloaded_bodies():
            raise JobError(
                f"the job in {catalog.folder} has kept no bodies to read; crawl again, without --no-bodies."
            )
        self._bodies = body_store_of(catalog)
        # The export may be going to standard output, and the extractor's file may print as it is loaded.
        with contextlib.redirect_stdout(sys.stderr):
            self._extraction = Extraction(settings) if settings.select or settings.extract else None
        self._content = content
        self._uses_handlers = bool(self._extraction and _uses_handlers(catalog, self._extraction.code))

    def process(self, given: Input) -> Output:
        row, response = given.row, given.response
        body = damage = None
        is_success = 200 <= (row["status"] or 0) < 300
        if is_success and response:
            try:
                body = Body(response.url, read_response(self._bodies, response, row["size"] or 0))
            except ArchiveDamage as error:
                damage, row["body"] = str(error), "none"
        elif is_success and row["size"] and row["body"] == "none":
            damage = "it has not been fetched again since the archive was repaired"
        outcome = add_content(self._content, row, body, given.template, lambda: self._original(given))
        trace = None if outcome.left_out else self._add_items(row, response, body)
        return Output(row, trace, damage, outcome)

    def _original(self, given: Input) -> Body | None:
        return read_body_unless_lost(self._bodies, *given.original) if given.original else None

    def _add_items(self, row: Row, response: ArchivedResponse | None, body: Body | None) -> str | None:
        """Gives the extractor's traceback."""
        if not self._extraction:
            return None
        row["data"] = row["extract_error"] = None
        if (
            not body
            or not response
            or body.limit_error
            or (response.kind is Kind.ASSET and not body.document)
        ):
            return None
        spec = response.spec if self._uses_handlers else response.spec._replace(handler=None)
        items, trace = self._extraction.select(body), None
        if self._extraction.has_function_for(body.url, spec.handler):
            output = _call_in_time(self._extraction, body, spec)
            items, trace = items.plus(output.items), output.traceback or ""
            row["extract_error"] = output.error
        row["data"] = json.loads(items.to_json() or "null")
        return trace


def _uses_handlers(catalog: Catalog, code: UserCode) -> bool:
    """A function that has nothing to do with the crawl's code gets every page."""
    names = catalog.handovers.handler_names()
    if not names or code.function is None:
        return False
    saved = catalog.meta.get("extractor", None) or catalog.meta.get("settings", {}).get("extract", "")
    is_same_function = re.split("[:.]", saved)[-1] == getattr(code.function, "__name__", None)
    if not is_same_function and not any(map(code.handlers.find, names)):
        return False
    if complaint := missing_handlers(code, names, "the extractor's code"):
        raise UsageError(complaint)
    return True


def _call_in_time(extraction: Extraction, body: Body, spec: Spec) -> ExtractorOutput:
    """Only the main thread gets signals, so on any other thread the call has no time limit."""
    if threading.current_thread() is not threading.main_thread():
        return extraction.call(body, spec)

    def interrupt(*_: object) -> None:
        raise ExtractorTimeout

    earlier_handler = signal.signal(signal.SIGALRM, interrupt)
    earlier_timer = signal.setitimer(signal.ITIMER_REAL, extraction.timeout)
    try:
        try:
            return extraction.call(body, spec)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except ExtractorTimeout as timeout:
        return extraction.timed_out(traceback.extract_tb(timeout.__traceback__))
    finally:
        signal.signal(signal.SIGALRM, earlier_handler)
        signal.setitimer(signal.ITIMER_REAL, *earlier_timer)
