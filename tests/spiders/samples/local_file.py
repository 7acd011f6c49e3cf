from pathlib import Path

import scrapy


class LocalFile(scrapy.Spider):
    """It reads its list of pages from a file. No site can redirect it to one."""

    name = "local_file"

    async def start(self):
        path = Path("pages.txt").absolute()
        path.write_text("http://shop.example/product/1\nhttp://shop.example/redirect/302?to=file:///dev/null")
        yield scrapy.Request(path.as_uri())

    def parse(self, response):
        for url in response.text.splitlines():
            yield scrapy.Request(url, self.visited, errback=self.failed)

    def visited(self, response):
        yield {"url": response.url}

    def failed(self, failure):
        yield {"status": failure.value.response.status}
