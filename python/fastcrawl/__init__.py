"""A fast, polite web crawler that never loses a page."""

from typing import TYPE_CHECKING

from fastcrawl._core import VERSION as __version__
from fastcrawl._core import BloomFilter, CountingBloomFilter, UrlSet, normalize, resolve
from fastcrawl.errors import (
    ContentError,
    CrawlError,
    FastcrawlError,
    FetchError,
    IncompleteError,
    JobError,
    UsageError,
)

if TYPE_CHECKING:
    from fastcrawl._items.products.record import Product
    from fastcrawl._model.failure import Failure
    from fastcrawl._model.user_request import Request
    from fastcrawl._settings.keywords import CrawlOptions
    from fastcrawl.api import Stream, crawl, recrawl, spider, stream
    from fastcrawl.checking import CheckResult, check
    from fastcrawl.comparing import Comparison, compare
    from fastcrawl.content import Content, read
    from fastcrawl.fetching import Client, fetch
    from fastcrawl.importing import ImportResult, import_archives
    from fastcrawl.job import Chunk, Job, Record, Status
    from fastcrawl.page import FetchedPage
    from fastcrawl.signing import KeyDirectory, keys

__all__ = [
    "BloomFilter",
    "CheckResult",
    "Chunk",
    "Client",
    "Comparison",
    "Content",
    "ContentError",
    "CountingBloomFilter",
    "CrawlError",
    "CrawlOptions",
    "Failure",
    "FastcrawlError",
    "FetchError",
    "FetchedPage",
    "ImportResult",
    "IncompleteError",
    "Job",
    "JobError",
    "KeyDirectory",
    "Product",
    "Record",
    "Request",
    "Status",
    "Stream",
    "UrlSet",
    "UsageError",
    "__version__",
    "check",
    "compare",
    "crawl",
    "fetch",
    "import_archives",
    "keys",
    "normalize",
    "read",
    "recrawl",
    "resolve",
    "spider",
    "stream",
]

_LAZY_MODULES = {
    "crawl": "api",
    "recrawl": "api",
    "spider": "api",
    "stream": "api",
    "Stream": "api",
    "fetch": "fetching",
    "Client": "fetching",
    "import_archives": "importing",
    "ImportResult": "importing",
    "check": "checking",
    "CheckResult": "checking",
    "compare": "comparing",
    "Comparison": "comparing",
    "keys": "signing",
    "KeyDirectory": "signing",
    "read": "content",
    "Content": "content",
    "CrawlOptions": "_settings.keywords",
    "Chunk": "job",
    "Job": "job",
    "Record": "job",
    "Failure": "_model.failure",
    "Request": "_model.user_request",
    "Status": "job",
    "FetchedPage": "page",
    "Product": "_items.products.record",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Imports the crawler on first use, so that the core alone loads in a few milliseconds."""
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module 'fastcrawl' has no attribute {name!r}")
        import importlib

        return getattr(importlib.import_module(f"fastcrawl.{_LAZY_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
