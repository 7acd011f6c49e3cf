import scrapy


class MetaRefresh(scrapy.Spider):
    name = "meta_refresh"
    start_urls = [
        "http://shop.example/refresh?to=/product/1",
        "http://shop.example/refresh?to=/product/2&after=5",
        "http://shop.example/refresh?to=/product/3&after=600",
    ]

    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "reasons": response.meta.get("redirect_reasons")}
