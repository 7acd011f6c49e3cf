import scrapy


class RobotsObeyed(scrapy.Spider):
    name = "robots_obeyed"
    custom_settings = {"ROBOTSTXT_OBEY": True}

    async def start(self):
        for path in ("/product/1", "/private/1", "/redirect/302?to=/private/2"):
            yield scrapy.Request(f"http://shop.example{path}", errback=self.failed)
        yield scrapy.Request("http://shop.example/private/3", meta={"dont_obey_robotstxt": True})

    def parse(self, response):
        yield {"url": response.url}

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.type.__name__}
