import scrapy


class ReusedItem(scrapy.Spider):
    """It yields odd values, and changes a dict after it has yielded it."""

    name = "reused_item"
    start_urls = ["http://shop.example/category/tea"]
    custom_settings = {"CONCURRENT_ITEMS": 1}

    def parse(self, response):
        item = {"url": "not a URL", "password": "on the page", "token": "Blend", "api_key": None}
        for name in response.css("li.product a::text").getall():
            item["name"] = name
            yield item
        yield None
        yield {}
        yield {"same": 1}
        yield {"same": 1}
        yield {"values": [float("nan"), 2**70, "\x00\u2028", {1}, (1, 2), {3: 4}], "page": response}
