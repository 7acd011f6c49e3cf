"""Scrapy on the seeds given as arguments: the same records as fastcrawl's, written as JSON Lines.

The settings follow Scrapy's advice for broad crawls. Links come from its LinkExtractor, and a set in the
spider spares it building a Request for a link that it has met, which is what it spends most on otherwise.
"""

import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor

SETTINGS = {
    "CONCURRENT_REQUESTS": 64,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "DOWNLOAD_DELAY": 0,
    "AUTOTHROTTLE_ENABLED": False,
    "COOKIES_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "ROBOTSTXT_OBEY": True,
    "LOG_LEVEL": "ERROR",
    "FEEDS": {"pages.jsonl": {"format": "jsonlines"}},
}


class Manuals(scrapy.Spider):
    name = "manuals"
    start_urls = sys.argv[1:]

    def __init__(self) -> None:
        super().__init__()
        self._met = set(self.start_urls)
        self._hosts = tuple(f"http://{urlsplit(url).netloc}/" for url in self.start_urls)
        self._links = LinkExtractor(process_value=lambda href: href.partition("#")[0], deny_extensions=[])

    def parse(self, response: Response) -> Iterator[Any]:
        is_html = isinstance(response, HtmlResponse)
        title = response.xpath("/html/head/title/text()").get() if is_html else None
        yield {"url": response.url, "status": response.status, "size": len(response.body), "title": title}
        for link in self._links.extract_links(response) if is_html else ():
            if link.url not in self._met and link.url.startswith(self._hosts):
                self._met.add(link.url)
                yield scrapy.Request(link.url)


if __name__ == "__main__":
    process = CrawlerProcess(SETTINGS)
    process.crawl(Manuals)
    process.start()
