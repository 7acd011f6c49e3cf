"""Makes sure that the data, handler and headers which the user's code asks for reach the page they are for.

A plain link may lead to that page first. The page is then fetched again with its options, so that the items
do not depend on the order of the crawl. With `retry=False` it is read from the archive instead.

Two requests with one key are kept apart if they differ in their spelling or in their headers.
"""

import json
from collections.abc import Iterable, Iterator

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.pages import StoredPage
from fastcrawl._catalog.request_options import StoredOptions
from fastcrawl._model.batch import Batch, Done, Links, Outcome
from fastcrawl._model.request import Kind, Request
from fastcrawl._model.request_options import PLAIN, RequestOptions
from fastcrawl._model.result import Result
from fastcrawl._secrets.redactor import PLACEHOLDER
from fastcrawl._store.admission import errbacks
from fastcrawl._store.admission.links import LinkAdmission

_NO_VALIDATORS = (None, None)
"""A revisit with these gets the whole body, which the extractor needs, and never a 304."""
_AS_PLAIN_LINK = (0, 0)
"""This stands for the lease in which a plain link was sent."""
_ERRORS_BEFORE_SENDING = ("dns", "tls")


def admit_all(catalog: Catalog, admission: LinkAdmission, links: Iterable[Links], batch: Batch) -> None:
    """Admits links that may have options."""
    for link in keep_all(catalog, admission, links, batch):
        admission.admit(link, batch)


def keep_all(
    catalog: Catalog, admission: LinkAdmission, links: Iterable[Links], batch: Batch
) -> Iterator[Links]:
    """Keeps the options of requests that were made together, by one call of the user's code or as seeds.

    Gives each link with its final key and options, to be admitted.
    """
    keys: set[bytes] = set()
    recrawl = None
    for link in links:
        if link.options and link.packed:
            recrawl = catalog.recrawls.latest().number if recrawl is None else recrawl
            ((usual_key, url),) = _core.unpack_links(link.packed)
            spelt_key = admission.spellings.key_of_request(usual_key, url)
            key = _key_for_headers(catalog, spelt_key, link, recrawl, is_made_again=spelt_key not in keys)
            keys.add(key)
            link = _keep(catalog, link._replace(packed=_core.with_key(link.packed, key)), recrawl, batch)
            if key != usual_key:
                admission.aliases.set_apart(key, batch)
        yield link


def _key_for_headers(
    catalog: Catalog, key: bytes, link: Links, recrawl: int, *, is_made_again: bool
) -> bytes:
    """Returns the URL's key for its first request, and a variant for one with other headers."""
    assert link.options
    earlier = catalog.request_options.earlier(key)
    if not earlier or dict(earlier.options.headers) == dict(link.options.headers):
        return key
    variant = _core.variant_key(key, json.dumps(sorted(link.options.headers)))
    if is_made_again and _is_renewed(earlier, link, recrawl) and not catalog.request_options.get(variant):
        return key
    return variant


def _is_renewed(earlier: StoredOptions, link: Links, recrawl: int) -> bool:
    """Whether a page, or a later run, makes its earlier request again, with headers such as a new token."""
    assert link.options
    if earlier.source != link.referrer:
        return False
    old, new = (
        PLACEHOLDER.sub("", json.dumps(sorted(each.headers))) for each in (earlier.options, link.options)
    )
    return earlier.recrawl < recrawl or not earlier.options.retry or old == new


def _keep(catalog: Catalog, link: Links, recrawl: int, batch: Batch) -> Links:
    """Stores a link's options, and queues its page again if that was recorded without it.

    Gives the link with the options that hold for its key, which may be an earlier one.
    """
    assert link.options
    ((key, url),) = _core.unpack_links(link.packed)
    earlier = catalog.request_options.get(key) or PLAIN
    is_new = catalog.request_options.put(key, url, link.options, link.referrer, recrawl)
    options = link.options if is_new else earlier
    if is_new and options.errback:
        errbacks.queue_failures(catalog, [key], batch)
    if not options.retry and options.method == "GET":
        if is_new:
            _take_over_record(catalog, key, options, batch)
        if catalog.pages.has_failed(key) is not None and catalog.recrawls.is_hinted(key) is None:
            # The request has ended, so the Scheduler need not watch for it.
            return link._replace(options=None)
    elif is_new and not options.gives_same_items(earlier):
        for request in catalog.recrawls.revisit_unless_error(key):
            batch.requeued.append(request._replace(validators=_NO_VALIDATORS))
    elif link.kind is Kind.FOLLOWED and (page := catalog.pages.get(key)) and _lacks_body(page, page.request):
        for request in catalog.recrawls.revisit_unless_error(key):
            batch.requeued.append(request._replace(validators=_NO_VALIDATORS, kind=Kind.FOLLOWED))
    return link._replace(options=options)


def take_over_records(catalog: Catalog, requests: Iterable[Request], batch: Batch) -> None:
    """Queues again those of the requests just recorded that the user's code has yet to see.

    They are the failures that await their errback, and the plain links whose options say retry=False.
    """
    if catalog.request_options.is_empty():
        return
    recorded = list(requests)
    errbacks.queue_failures(catalog, [each.key for each in recorded], batch)
    for key, options in catalog.request_options.to_send_once([each.key for each in recorded if each.retry]):
        _take_over_record(catalog, key, options, batch)


def requeue_if_options_were_missing(catalog: Catalog, result: Result, batch: Batch) -> bool:
    """Gives True if the request was fetched without the options meant for it, so that its result is void."""
    request = result.request
    options = catalog.request_options.get(request.key)
    if options is None or not options.retry:
        return False
    again = (
        request.restarted().with_options(options)._replace(validators=request.validators and _NO_VALIDATORS)
    )
    if options.gives_same_items(request.options):
        if not _lacks_body(result, request):
            return False
        again = again._replace(kind=Kind.FOLLOWED)
    batch.done.append(Done.of(request, Outcome.SKIPPED))
    batch.requeued.append(again)
    return True


def _lacks_body(page: Result | StoredPage, request: Request) -> bool:
    """Whether a plain link has left out a body of a type that is downloaded only for the user's code."""
    is_link = request.kind in (Kind.PAGE, Kind.LISTED, Kind.NEXT_PAGE, Kind.ITEM) and not request.is_seed
    return is_link and page.is_success and page.size is None


def _take_over_record(catalog: Catalog, key: bytes, options: RequestOptions, batch: Batch) -> None:
    """Counts a plain link's record as the one attempt of a request, and queues it for its handler."""
    page = catalog.pages.get(key)
    if not page or (page.status is None and page.error in _ERRORS_BEFORE_SENDING):
        return
    catalog.request_options.note_sent(key, _AS_PLAIN_LINK)
    is_redirect = page.is_success_or_redirect and not page.is_success
    if is_redirect or (page.is_success and not options.gives_same_items(PLAIN)):
        batch.requeued += catalog.recrawls.revisit_in_archive(page.request.with_options(options))
