import asyncio

import scrapy


class AsyncCallbacks(scrapy.Spider):
    name = "async_callbacks"

    async def start(self):
        home = await self.crawler.engine.download_async(scrapy.Request("http://shop.example/"))
        for link in home.css("nav a"):
            await asyncio.sleep(0.02)
            yield home.follow(link)

    async def parse(self, response):
        download = self.crawler.engine.download_async
        pages = await asyncio.gather(*map(download, response.follow_all(css="li.product a")))
        yield {"titles": [page.css("h1::text").get() for page in pages]}
        yield response.follow(response.css("a[rel=next]")[0], self.parse_second)

    async def parse_second(self, response):
        text = await asyncio.to_thread(response.text.upper)
        return [{"url": response.url, "length": len(text)}]
