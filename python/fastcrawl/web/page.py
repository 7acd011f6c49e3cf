"""The earlier import path of `fastcrawl.FetchedPage`."""

from fastcrawl.page import FetchedPage

__all__ = ["FetchedPage"]
