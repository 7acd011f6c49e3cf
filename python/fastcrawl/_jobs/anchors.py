"""Reads the links of a job's pages from its archive, for a job that has not kept them with --check-links."""

import dataclasses
from collections.abc import Iterator

from fastcrawl._catalog import Catalog
from fastcrawl._model.result import Result
from fastcrawl._settings import Settings


def has_links(catalog: Catalog, settings: Settings) -> bool:
    """Whether all links of the job can be listed. An import could not have been given --check-links."""
    return settings.check_links or catalog.imports.state() is not None


def anchors_of(catalog: Catalog, settings: Settings) -> Iterator[tuple[str, bytes]]:
    """Yields the URL of each page, and the target and the text of its links in msgpack."""
    if settings.check_links:
        yield from catalog.exports.anchors()
        return
    # These load the HTML parser, which most exports do not need.
    from fastcrawl._fetcher.http.request_headers import RequestHeaders
    from fastcrawl._fetcher.parse.parser import Parser
    from fastcrawl._inputs.access import Access
    from fastcrawl._jobs.archived import ArchivedPages
    from fastcrawl._store.admission.removed import RemovedUrls

    settings = dataclasses.replace(settings, check_links=True)
    parser = Parser(settings, RequestHeaders(settings, Access()))
    pages, removed = ArchivedPages(catalog), RemovedUrls.of(catalog)
    for request, archived in catalog.exports.successes():
        if archived and (body := pages.body_if_any(archived)):
            result = Result(request._replace(redirected_to=archived.url), 0.0)
            if anchors := parser.parse_again(result, body.response, None)[0].anchors:
                yield archived.url, removed.without_anchors(anchors) if removed.patterns else anchors
