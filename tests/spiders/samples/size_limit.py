import scrapy


class SizeLimit(scrapy.Spider):
    name = "size_limit"
    custom_settings = {"DOWNLOAD_MAXSIZE": 1000}

    async def start(self):
        for path in ("/large/1000", "/large/1010", "/coded/gzip", "/coded/chunked"):
            yield scrapy.Request(f"http://shop.example{path}", errback=self.failed)
        yield scrapy.Request("http://shop.example/large/5000", meta={"download_maxsize": 5000})

    def parse(self, response):
        yield {"url": response.url, "size": len(response.body)}

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.type.__name__}
