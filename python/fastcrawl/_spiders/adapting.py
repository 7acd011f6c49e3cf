"""The two ways in which a spider runs otherwise than under Scrapy 2.19 itself, apart from its engine."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import scrapy
from scrapy.downloadermiddlewares import cookies
from scrapy.spiders import SitemapSpider
from tldextract import TLDExtract


def adapt(spider: scrapy.Spider) -> None:
    """Prepares a spider for its run. It changes Scrapy for the whole process."""
    # Scrapy would download the list of public suffixes. The one that comes with the library will do.
    cookies._split_domain = TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
    has_own_start = not type(spider).start.__module__.startswith("scrapy.")
    if hasattr(spider, "start_requests") and not has_own_start:
        _start_with_start_requests(spider)


def _start_with_start_requests(spider: Any) -> None:
    """Calls `start_requests`, as Scrapy did before it had `start`. Scrapy 2.19 ignores that method."""

    async def start() -> AsyncIterator[Any]:
        for each in spider.start_requests() or ():
            yield each

    spider.start = start
    # The spider's method may call the one that it has overridden.
    scrapy.Spider.start_requests = _from_start_urls  # type: ignore[attr-defined]
    SitemapSpider.start_requests = _from_sitemap_urls  # type: ignore[attr-defined]


def _from_start_urls(spider: scrapy.Spider) -> Iterator[scrapy.Request]:
    return (scrapy.Request(url, dont_filter=True) for url in spider.start_urls)


def _from_sitemap_urls(spider: SitemapSpider) -> Iterator[scrapy.Request]:
    return (scrapy.Request(url, spider._parse_sitemap) for url in spider.sitemap_urls)
