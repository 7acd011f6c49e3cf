"""The patterns that `fastcrawl remove` has been given. No URL that matches one enters the job again."""

import hashlib
import re
from collections.abc import Sequence
from typing import Self

import msgpack

from fastcrawl import _core
from fastcrawl._catalog import Catalog
from fastcrawl._model.batch import Links, NewRoot
from fastcrawl._model.result import Result

_META = "removed_patterns"
_URL_IN_TEXT = re.compile(r"""https?://[^\s"<>\\]+""")
_PLAIN_CHARACTER = re.compile(r"[^\\^$*+?()\[\]{}|]|\\[^\w<>]")
_PLAIN_PATTERN = re.compile(rf"(\^?)((?:{_PLAIN_CHARACTER.pattern})+)(\$?)")
_LINK_HEADER_BYTES = 21
"""A packed link has a refusal code, a key and a length before its URL."""


def stored_form(pattern: str) -> str:
    """Returns a pattern as the job keeps it. Plain text may itself be the secret, so it is hashed.

    The text may have anchors and dots. `HashedText` in the core describes the form.
    """
    match = _PLAIN_PATTERN.fullmatch(pattern)
    if not match or not pattern.isascii():
        return pattern
    start, characters, end = match[1], _PLAIN_CHARACTER.findall(match[2]), match[3]
    mask = "".join("." if each == "." else "x" for each in characters)
    text = "".join(each[-1] for each in characters if each != ".").encode()
    return f"(?hashed:{start}{mask}{end}:{sum(text) % 256}:{hashlib.sha1(text).hexdigest()})"


class RemovedUrls:
    """Matches URLs against the patterns of removals, in each form in which a job holds them."""

    def __init__(self, catalog: Catalog, patterns: Sequence[str]) -> None:
        self._catalog = catalog
        self.patterns = tuple(patterns)
        self._rules = _core.Rules("any", (), self.patterns)

    @classmethod
    def of(cls, catalog: Catalog) -> Self:
        """Returns the patterns of all the job's removals."""
        return cls(catalog, catalog.meta.get(_META, ()))

    def save(self) -> None:
        """Adds these patterns to the job's."""
        patterns = [*self._catalog.meta.get(_META, ()), *map(stored_form, self.patterns)]
        self._catalog.meta.set(_META, list(dict.fromkeys(patterns)))

    def matches(self, url: str | None) -> bool:
        return bool(url and self.patterns and self._rules.is_excluded(url))

    def refuse(self, packed: bytes) -> bytes:
        """Gives the other links. Each that matches is skipped as `removed`, under its key alone."""
        keys = [key for key, url in _core.unpack_links(packed) if self.matches(url)]
        for key in keys:
            self._catalog.takedown.note_removed(key, was_queued=False)
        return self.without_links(packed) if keys else packed

    def refuse_links(self, links: Links) -> Links:
        return links._replace(packed=self.refuse(links.packed)) if self.patterns else links

    def refuse_in_results(self, results: list[Result]) -> list[Result]:
        """Gives the results without the matching URLs that they link or redirect to."""
        return list(map(self._refuse_in_result, results)) if self.patterns else results

    def purge_links(self, rules: _core.Rules) -> None:
        """Applies a removal to the links that are out of scope, or on their way to other jobs."""
        catalog = self._catalog
        for links in catalog.out_of_scope.take(self.matches):
            for url, _, _ in links:
                catalog.takedown.note_removed(rules.key(url), was_queued=True)
        catalog.takedown.delete_links_out_of_scope()
        catalog.out_of_scope.counter(rules).start_again()
        catalog.forwarding.change_items(self._purged)

    def without_links(self, packed: bytes) -> bytes:
        kept, start = [], 0
        for _, url in _core.unpack_links(packed):
            end = start + _LINK_HEADER_BYTES + len(url.encode())
            if not self.matches(url):
                kept.append(packed[start:end])
            start = end
        return b"".join(kept)

    def without_anchors(self, anchors: bytes) -> bytes:
        packed: bytes = msgpack.packb(
            [each for each in msgpack.unpackb(anchors) if not self.matches(each[0])]
        )
        return packed

    def without_urls(self, text: str) -> str:
        """Puts its site in the place of each matching URL in a text."""
        return _URL_IN_TEXT.sub(lambda match: self._site_if_matching(match[0]), text)

    def _purged(self, item: Links | NewRoot) -> Links | NewRoot | None:
        if isinstance(item, NewRoot):
            return None if self.matches(item.url) else item
        links = self.refuse_links(item)
        if not links.packed:
            return None
        data = links.options and links.options.data and self.without_urls(links.options.data)
        if links.referrer and self._catalog.takedown.is_chosen(links.referrer):
            links, data = links._replace(referrer=f"{_core.origin_of(links.referrer)}/"), None
        return links._replace(options=links.options and links.options._replace(data=data))

    def _site_if_matching(self, url: str) -> str:
        site = "/".join(url.split("/")[:3])
        return f"{site}/" if url != site and self.matches(url) else url

    def _refuse_in_result(self, result: Result) -> Result:
        follows = ((self.refuse(packed), options) for packed, options in result.follows)
        result = result._replace(
            links=self.refuse(result.links),
            anchors=result.anchors and self.without_anchors(result.anchors),
            follows=tuple((packed, options) for packed, options in follows if packed),
            cause=result.cause and self.without_urls(result.cause),
        )
        if not self.matches(result.location):
            return result
        if 300 <= (result.status or 0) < 400:
            # Such a response says little but where it leads.
            result = result._replace(capture=None, size=None)
        return result._replace(location=None, is_redirect=False)
