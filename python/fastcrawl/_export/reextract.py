"""Reads archived responses again, to extract other items, the main content or the structured data."""

import contextlib
import json
import re
import signal
import sys
import threading
import traceback
from types import FrameType
from typing import NamedTuple

from fastcrawl._archive.archive import ArchiveDamage
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import ArchivedResponse, Row
from fastcrawl._content import chunks, responses, structured
from fastcrawl._content.html_page import Template
from fastcrawl._content.record import Content, Wanted
from fastcrawl._export.options import ContentOptions
from fastcrawl._export.records import LeftOut, Outcome, Output
from fastcrawl._fetcher.extraction.items import Extraction, ExtractorOutput, Failed
from fastcrawl._fetcher.extraction.timeouts import ExtractorTimeout
from fastcrawl._fetcher.parse.body import Body
from fastcrawl._inputs.extractor import UserCode, missing_handlers
from fastcrawl._jobs.archived import ArchivedPages, require_bodies
from fastcrawl._model.request import Kind
from fastcrawl._model.request_options import RequestOptions
from fastcrawl._settings import Settings
from fastcrawl._settings.selection import check_extraction_options
from fastcrawl.errors import ContentError, UsageError


class Input(NamedTuple):
    row: Row
    response: ArchivedResponse | None
    template: Template | None = None


class Reextractor:
    """Adds to a record what an export takes from its archived response."""

    def __init__(self, catalog: Catalog, settings: Settings, content: ContentOptions) -> None:
        """`settings` holds the options of extraction."""
        check_extraction_options(settings)
        require_bodies(catalog)
        self._pages = ArchivedPages(catalog)
        # The export may be going to standard output, and the extractor's file may print as it is loaded.
        with contextlib.redirect_stdout(sys.stderr):
            self._extraction = Extraction(settings) if settings.extracts_items else None
        self._content = content
        self.uses_handlers = bool(self._extraction and _uses_handlers(catalog, self._extraction.code))

    def process(self, given: Input) -> Output:
        row, response = given.row, given.response
        failed_options = row.pop("failed_options", None)
        body = damage = None
        is_success = 200 <= (row["status"] or 0) < 300
        if is_success and response:
            try:
                body = self._pages.body(response) if response.may_have_content else None
            except ArchiveDamage as error:
                damage, row["body"] = str(error), "none"
        elif is_success and row["size"] and row["body"] == "none":
            damage = "it has not been fetched again since the archive was repaired"
        outcome = _add_content(self._content, given, body)
        if outcome.left_out:
            trace = None
        elif failed_options:
            trace = self._call_errback(row, response, failed_options)
        else:
            trace = self._add_items(row, response, body)
        return Output(row, trace, damage, outcome)

    def _call_errback(self, row: Row, response: ArchivedResponse | None, options: RequestOptions) -> str:
        """Puts an errback's items into the row of a failure, and gives its traceback."""
        assert self._extraction
        failed = Failed(response.url if response else row["url"], row["status"], row["error"])
        output = _call_in_time(self._extraction, failed, options)
        row["data"], row["extract_error"] = json.loads(output.items.to_json() or "null"), output.error
        return output.traceback or ""

    def _add_items(self, row: Row, response: ArchivedResponse | None, body: Body | None) -> str | None:
        """Extracts a row's items anew, and gives the extractor's traceback."""
        if not self._extraction:
            return None
        row["data"] = row["extract_error"] = None
        if not body or not response or body.limit_error:
            return None
        if response.kind is Kind.ASSET and not body.document:
            return None
        options = response.options if self.uses_handlers else response.options._replace(handler=None)
        try:
            items, trace = self._extraction.select(body, response.kind), None
        except ContentError as error:
            row["extract_error"] = str(error)
            return None
        row["extract_error"] = items.error
        if self._extraction.has_function_for(body.url, options.handler):
            output = _call_in_time(self._extraction, body, options)
            items, trace = items.plus(output.items), output.traceback or ""
            row["extract_error"] = output.error
        row["data"] = json.loads(items.to_json() or "null")
        return trace


def _read(options: ContentOptions, given: Input, body: Body) -> tuple[Content | None, set[str]]:
    """Gives a page's content and the selectors that matched. If chunks are wanted, its row gets `chunks`."""
    if not options.chunk_size:
        parts = responses.read_parts(body, options.selectors, given.template, Wanted(options.no_link_targets))
        return parts.content, parts.matched
    page = chunks.read(
        body,
        given.template,
        selectors=options.selectors,
        size=options.chunk_size,
        link_targets=not options.no_link_targets,
        record_url=given.row["url"],
        key_space=given.response.options.key_space if given.response else "",
    )
    given.row["chunks"] = [chunk.as_dict() for chunk in page.chunks]
    return page.content, page.matched


def _add_content(options: ContentOptions, given: Input, body: Body | None) -> Outcome:
    """Adds the content and the metadata to a row, and applies the filters that need only this page."""
    row = given.row
    content = error = None
    matched: set[str] = set()
    if body and options.needs_content:
        try:
            content, matched = _read(options, given, body)
        except ContentError as raised:
            error = raised
    for name in options.columns:
        if name == "structured":
            row[name] = structured.read(body) if body else None
        elif name == "content_error":
            row[name] = error.name if error else None
        else:
            row[name] = getattr(content, name) if content else None
    left_out = None
    if options.indexable and not (content and content.text):
        left_out = LeftOut.NO_CONTENT
    elif options.indexable and row["noindex"]:
        left_out = LeftOut.NOINDEX
    if options.languages and not left_out and (not content or content.language not in options.languages):
        left_out = LeftOut.LANGUAGE if content and content.text else LeftOut.NO_CONTENT
    canonical = content.canonical if content else None
    return Outcome(left_out, error, matched if body and body.document else None, canonical)


def _uses_handlers(catalog: Catalog, code: UserCode) -> bool:
    """Whether the pages go to the crawl's handlers. A function from other code gets every page."""
    names = catalog.request_options.handler_names()
    if not names or code.function is None:
        return False
    saved = catalog.meta.get("extractor", None) or catalog.meta.get("settings", {}).get("extract", "")
    is_same_function = re.split("[:.]", saved)[-1] == getattr(code.function, "__name__", None)
    if not is_same_function and not any(map(code.handlers.find, names)):
        return False
    if complaint := missing_handlers(code, names, "the extractor's code"):
        raise UsageError(complaint)
    return True


def _call_in_time(extraction: Extraction, given: Body | Failed, options: RequestOptions) -> ExtractorOutput:
    """Calls the extractor within its time limit. That takes a signal, which only the main thread gets."""
    if threading.current_thread() is not threading.main_thread():
        return extraction.call(given, options)

    def interrupt(_: int, frame: FrameType | None) -> None:
        is_at_breakpoint = any(
            each.f_globals.get("__name__") == "bdb" for each, _ in traceback.walk_stack(frame)
        )
        if not is_at_breakpoint:
            raise ExtractorTimeout

    earlier_handler = signal.signal(signal.SIGALRM, interrupt)
    earlier_timer = signal.setitimer(signal.ITIMER_REAL, extraction.timeout)
    try:
        try:
            return extraction.call(given, options)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except ExtractorTimeout as timeout:
        return extraction.timed_out(traceback.extract_tb(timeout.__traceback__))
    finally:
        signal.signal(signal.SIGALRM, earlier_handler)
        signal.setitimer(signal.ITIMER_REAL, *earlier_timer)
