"""Turns the exchanges of results into captures: WARC records in a segment or in a message."""

import itertools
from collections.abc import Callable, Mapping, Sequence

from fastcrawl import _core
from fastcrawl._files import warc
from fastcrawl._model.capture import RELAYED, Capture, Exchange, Place
from fastcrawl._model.result import Report, Result, Retry
from fastcrawl._store.bodies import records
from fastcrawl._store.bodies.segment_writer import SegmentWriter

_BYTES_BESIDE_PAYLOAD = 2000
"""About how much a capture takes for its headers and its request."""

Write = Callable[[list[Exchange]], list[Capture]]
FindOriginals = Callable[[list[bytes]], dict[bytes, tuple[str, str]]]
"""Gives the URL and the date of the response that holds each payload, for the hashes that the archive has."""
_Digests = tuple[str, bytes]
"""A payload's WARC digest, and its hash as in `Capture.payload_hash`."""


def with_captures(
    results: Sequence[Result], redirects: Sequence[Exchange], write: Write, find_originals: FindOriginals
) -> tuple[list[Result], list[Capture]]:
    """Writes all their exchanges together. Gives the results with captures, and those of the redirects."""
    renderings = [each.rendering for each in results if each.rendering]
    distinct = {exchange.identity: exchange for each in renderings for exchange in each.exchanges}
    known = find_originals(list(distinct)) if distinct else {}
    extras = [exchange for identity, exchange in distinct.items() if identity not in known]
    exchanges = [*extras, *redirects, *filter(None, (each.exchange for each in results))]
    captures = iter(write(exchanges) if exchanges else ())
    by_identity = {each.payload_hash: each for each in itertools.islice(captures, len(extras))}
    redirect_captures = list(itertools.islice(captures, len(redirects)))
    captured = [
        each._replace(exchange=None, capture=next(captures)) if each.exchange else each for each in results
    ]
    if renderings:
        captured = [_with_extras(each, by_identity) for each in captured]
    return captured, redirect_captures


def results_in(reports: Sequence[Report]) -> list[Result]:
    """The results that retries hold. These may never be recorded."""
    return [each.result for each in reports if isinstance(each, Retry) and each.result]


def with_results(reports: Sequence[Report], results: Sequence[Result]) -> list[Report]:
    """Puts back what `results_in` gave."""
    remaining = iter(results)
    return [
        each._replace(result=next(remaining)) if isinstance(each, Retry) and each.result else each
        for each in reports
    ]


def append(
    writer: SegmentWriter, exchanges: list[Exchange], find_originals: FindOriginals, *, may_be_moved: bool
) -> list[Capture]:
    """The caller must sync the writer. A payload that is known gets only a revisit record.

    `may_be_moved` says that the Store may have to rebuild the records while the crawl runs.
    """
    digests = _digests(exchanges)
    in_archive = find_originals([payload_hash for _, payload_hash in digests])
    refers_to = _originals(exchanges, digests, in_archive, may_be_moved)
    groups = list(map(_records_of, exchanges, digests, refers_to))
    nbytes = sum(len(response.payload) + _BYTES_BESIDE_PAYLOAD for response, *_ in groups)
    writer.begin(nbytes, exchanges[0].head.date)
    places = _append_groups(writer, groups)
    captures = []
    payload_places: dict[bytes, Place] = {}
    for exchange, (digest, payload_hash), original, (place, request_length) in zip(
        exchanges, digests, refers_to, places, strict=True
    ):
        payload_place = payload_places.get(payload_hash) if original else None
        if not original:
            payload_places[payload_hash] = place
        captures.append(
            Capture(exchange.head, digest, payload_hash, place, request_length, original, payload_place)
        )
    return captures


def relayed(exchanges: Sequence[Exchange]) -> list[Capture]:
    captures = []
    for exchange, digests in zip(exchanges, _digests(exchanges), strict=True):
        members = [b"".join(warc.blocks(each)) for each in _records_of(exchange, digests, None)]
        place, whole = Place(RELAYED, 0, len(members[0])), b"".join(members)
        captures.append(Capture(exchange.head, *digests, place, len(whole) - place.length, records=whole))
    return captures


def _originals(
    exchanges: list[Exchange],
    digests: list[_Digests],
    in_archive: Mapping[bytes, tuple[str, str]],
    may_be_moved: bool,
) -> list[tuple[str, str] | None]:
    """For each exchange, the URL and the date of an earlier response that has the same payload."""
    known = dict(in_archive)
    originals = []
    for exchange, (_, payload_hash) in zip(exchanges, digests, strict=True):
        originals.append(known.get(payload_hash))
        # If the Store refuses an uncommitted original, it has to load that to rebuild the revisits.
        if payload_hash and (isinstance(exchange.payload, bytes) or not may_be_moved):
            known.setdefault(payload_hash, (exchange.head.url, exchange.head.date))
    return originals


def _append_groups(writer: SegmentWriter, groups: list[list[warc.Record]]) -> list[tuple[Place, int]]:
    """Gives the place of each response and the length of its request.

    Spooled payloads go first, because the Store must copy all that follows a capture that it refuses.
    """
    append = writer.append
    places = {}
    for index, (response, *request) in enumerate(groups):
        if not isinstance(response.payload, bytes):
            places[index] = append(warc.blocks(response)), append(warc.compressed(request)).length
    small = [index for index in range(len(groups)) if index not in places]
    members = warc.compressed([record for index in small for record in groups[index]])
    segment, offset, _ = append(members)
    lengths = map(len, members)
    for index in small:
        length, request_length = next(lengths), next(lengths) if len(groups[index]) > 1 else 0
        places[index] = Place(segment, offset, length), request_length
        offset += length + request_length
    return [places[index] for index in range(len(groups))]


def _digests(exchanges: Sequence[Exchange]) -> list[_Digests]:
    found = _core.warc_digests([exchange.payload for exchange in exchanges])
    return [
        (digest, exchange.identity or (payload_hash if exchange.may_be_revisit else b""))
        for exchange, (digest, payload_hash) in zip(exchanges, found, strict=True)
    ]


def _records_of(
    exchange: Exchange, digests: _Digests, refers_to: tuple[str, str] | None
) -> list[warc.Record]:
    if not exchange.head.lines:
        return [records.resource(exchange.head, digests[0], exchange.payload)]
    request = records.request(exchange.head, exchange.request)
    if refers_to:
        return [records.revisit(exchange.head, digests[0], refers_to), request]
    return [records.response(exchange.head, digests[0], exchange.payload, exchange.truncation), request]


def _with_extras(result: Result, by_identity: dict[bytes, Capture]) -> Result:
    if not (rendering := result.rendering):
        return result
    captures = filter(None, (by_identity.get(each.identity) for each in rendering.exchanges))
    return result._replace(rendering=rendering._replace(exchanges=(), captures=tuple(captures)))
