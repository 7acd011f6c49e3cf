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
BROAD = {
    "CONCURRENT_REQUESTS": 128,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 2,
    # The default queue looks at every host for each request.
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "REACTOR_THREADPOOL_MAXSIZE": 20,
}
"""With `--broad`. It is given no delay between a host's requests."""


class Manuals(scrapy.Spider):
    name = "manuals"
    start_urls = tuple(word for word in sys.argv[1:] if word != "--broad")

    def __init__(self) -> None:
        super().__init__()
        self._met = set(self.start_urls)
        self._hosts = {urlsplit(url).netloc for url in self.start_urls}
        self._links = LinkExtractor(process_value=lambda href: href.partition("#")[0], deny_extensions=[])

    def parse(self, response: Response) -> Iterator[Any]:
        is_html = isinstance(response, HtmlResponse)
        title = response.xpath("/html/head/title/text()").get() if is_html else None
        yield {"url": response.url, "status": response.status, "size": len(response.body), "title": title}
        for link in self._links.extract_links(response) if is_html else ():
            if link.url not in self._met and urlsplit(link.url).netloc in self._hosts:
                self._met.add(link.url)
                yield scrapy.Request(link.url)


if __name__ == "__main__":
    process = CrawlerProcess(SETTINGS | BROAD if "--broad" in sys.argv else SETTINGS)
    process.crawl(Manuals)
    process.start()
