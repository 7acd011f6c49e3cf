import scrapy


class Stamping:
    async def process_start(self, start):
        async for request in start:
            yield request
        yield scrapy.Request("http://shop.example/category/cocoa")

    def process_spider_input(self, response):
        response.meta["size"] = len(response.body)

    async def process_spider_output(self, response, result):
        async for each in result:
            if isinstance(each, dict):
                yield each | {"source": response.url, "size": response.meta["size"]}
            elif "page=3" not in each.url:
                yield each

    def process_spider_exception(self, response, exception):
        return [{"source": response.url, "exception": repr(exception)}]


class SpiderMiddleware(scrapy.Spider):
    name = "spider_middleware"
    start_urls = ["http://shop.example/category/tea", "http://shop.example/"]
    custom_settings = {"SPIDER_MIDDLEWARES": {Stamping: 543}}

    def parse(self, response):
        yield {"first": response.css("li.product a::text").getall()[0]}
        yield from response.follow_all(css="a[rel=next]")
