"""Reads a response's Link header."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from requests.utils import parse_header_links

from fastcrawl import _core

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body


def link_in_header(body: "Body", relation: str) -> str | None:
    """Gives the fetch URL of the first link with some `rel`, such as "canonical" or "next"."""
    return next((url for _, url in links_in_header(body, relation)), None)


def links_in_header(body: "Body", relation: str) -> Iterator[tuple[dict[str, str], str | None]]:
    """Yields the parameters and the fetch URL of each link with some `rel`. `url` is its href."""
    for value in body.response.headers.get("link", ()):
        for link in parse_header_links(value):
            if relation in link.get("rel", "").lower().split():
                yield link, _core.resolve_all(body.url, [link["url"]], None, "utf-8")[0]
    return None
