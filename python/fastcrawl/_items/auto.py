"""Calls the finders of products, lists, tables and next pages. Each is imported when it is first needed."""

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from fastcrawl._model.items import Auto
from fastcrawl.errors import FastcrawlError

if TYPE_CHECKING:
    from fastcrawl._fetcher.parse.body import Body

MAX_ERROR_CHARS = 500


class FinderError(FastcrawlError):
    """A finder has raised an exception on one page."""


@contextlib.contextmanager
def finding(what: str) -> Iterator[None]:
    """Turns any exception into a FinderError that names what was looked for."""
    try:
        yield
    except Exception as error:
        raise FinderError(f"the search for the {what} failed: {error!r}"[:MAX_ERROR_CHARS]) from error


def auto_items(auto: Auto, body: "Body") -> list[dict[str, Any]]:
    """Gives the items of --auto on one page. Raises FinderError."""
    if not body.document:
        return []
    with finding(auto):
        if auto is Auto.PRODUCT:
            return _product_items(body)
        if auto is Auto.LIST:
            return body.item_list.items if body.item_list else []
        from fastcrawl._items.tables import table_rows

        return table_rows(body)


def _product_items(body: "Body") -> list[dict[str, Any]]:
    """The product, with the canonical URL by which an export knows it on another of its pages."""
    from fastcrawl._items.products.reading import read_product

    if (product := read_product(body)) is None:
        return []
    assert body.document
    link = body.document.tree.css_first("link[rel~=canonical i][href]")
    href = link and link.attributes["href"]
    return [product.as_item() | {"canonical": body.resolve([href])[0] if href else None}]
