"""Crawlee's ParselCrawler on the seeds given as arguments, with the same records as the Scrapy peer.

Its queue is in memory, which is faster than its default of a file for each request, and it starts at its full
concurrency. A set spares it the links that it has met.
"""

import asyncio
import json
import sys
from urllib.parse import urljoin, urlsplit

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def main(seeds: list[str]) -> None:
    met, hosts = set(seeds), {urlsplit(url).netloc for url in seeds}
    crawler = ParselCrawler(
        concurrency_settings=ConcurrencySettings(
            min_concurrency=64, desired_concurrency=64, max_concurrency=64
        ),
        storage_client=MemoryStorageClient(),
        respect_robots_txt_file=True,
        use_session_pool=False,
        configure_logging=False,
        ignore_http_error_status_codes=[404],
    )

    @crawler.router.default_handler
    async def parse(context: ParselCrawlingContext) -> None:
        url, response, page = context.request.url, context.http_response, context.selector
        record = {"url": url, "status": response.status_code, "size": len(await response.read())}
        print(json.dumps(record | {"title": page.xpath("/html/head/title/text()").get()}), file=records)
        hrefs = {href.partition("#")[0].strip() for href in page.xpath("//a/@href|//area/@href").getall()}
        new = {urljoin(url, href) for href in hrefs} - met
        met.update(new)
        if wanted := [link for link in new if urlsplit(link).netloc in hosts]:
            await context.add_requests(wanted)

    with open("pages.jsonl", "w") as records:
        await crawler.run(seeds)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
