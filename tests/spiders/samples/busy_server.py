import scrapy


class BusyServer(scrapy.Spider):
    name = "busy_server"
    custom_settings = {"RETRY_TIMES": 1}

    async def start(self):
        for status in (429, 503, 200):
            yield scrapy.Request(f"http://shop.example/status/{status}", errback=self.failed)

    def parse(self, response):
        yield {"status": response.status}

    def failed(self, failure):
        yield {"failed": failure.value.response.status}
