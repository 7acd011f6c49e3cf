import scrapy


class Depth(scrapy.Spider):
    name = "depth"
    start_urls = ["http://shop.example/redirect/302?to=/tree/100/0"]
    custom_settings = {"DEPTH_LIMIT": 2, "DEPTH_PRIORITY": 1}

    def parse(self, response):
        yield {"url": response.url, "depth": response.meta["depth"], "priority": response.request.priority}
        yield from response.follow_all(css="a")
