"""Crawlee's PlaywrightCrawler. The arguments are the browser, the number of tabs and the seed.

It keeps each page's DOM, blocks images and fonts as fastcrawl does, and waits only for the load event, or for
the article of a page that a script builds. Its queue is in memory, and it starts at its full concurrency.
"""

import asyncio
import json
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext, PlaywrightPreNavCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def main(browser: str, tabs: int, seed: str) -> None:
    crawler = PlaywrightCrawler(
        browser_launch_options={"executable_path": browser, "chromium_sandbox": False},
        fingerprint_generator=None,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=tabs, desired_concurrency=tabs, max_concurrency=tabs
        ),
        storage_client=MemoryStorageClient(),
        respect_robots_txt_file=True,
        use_session_pool=False,
        configure_logging=False,
    )

    @crawler.pre_navigation_hook
    async def block_media(context: PlaywrightPreNavCrawlingContext) -> None:
        await context.block_requests(url_patterns=[".png", ".svg", ".gif", ".jpg", ".woff"])

    @crawler.router.default_handler
    async def read(context: PlaywrightCrawlingContext) -> None:
        if "/app/" in context.request.url:
            await context.page.wait_for_selector("article")
        print(json.dumps({"url": context.request.url, "html": await context.page.content()}), file=records)
        await context.enqueue_links(strategy="same-origin")

    with open("pages.jsonl", "w") as records:
        await crawler.run([seed])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], int(sys.argv[2]), sys.argv[3]))
