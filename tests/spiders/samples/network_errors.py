import scrapy


class NetworkErrors(scrapy.Spider):
    name = "network_errors"
    custom_settings = {"RETRY_TIMES": 1}

    async def start(self):
        yield scrapy.Request("http://closed.example/", errback=self.failed)
        yield scrapy.Request("http://shop.example/hang-up", errback=self.failed)
        yield scrapy.Request("http://shop.example/cut-short", errback=self.failed)
        meta = {"download_timeout": 0.5, "dont_retry": True}
        yield scrapy.Request("http://shop.example/silent", errback=self.failed, meta=meta)
        meta = {"download_fail_on_dataloss": False}
        yield scrapy.Request("http://shop.example/cut-short?anyway", errback=self.failed, meta=meta)
        yield scrapy.Request("http://shop.example/", errback=self.failed)

    def parse(self, response):
        yield {"url": response.url, "title": response.css("h1::text").get(), "flags": response.flags}

    def failed(self, failure):
        request = failure.request
        yield {"url": request.url, "error": failure.type.__name__, "retries": request.meta.get("retry_times")}
