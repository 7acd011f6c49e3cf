import scrapy


class Offsite(scrapy.Spider):
    name = "offsite"
    allowed_domains = ["shop.example"]
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        options = {"callback": self.visited, "errback": self.failed}
        yield response.follow("/product/1", **options)
        yield response.follow("http://other.example/product/2", **options)
        yield response.follow("http://other.example/product/3", dont_filter=True, **options)
        yield response.follow("http://other.example/product/4", meta={"allow_offsite": True}, **options)
        yield response.follow("/redirect/302?to=http://other.example/product/5", **options)

    def visited(self, response):
        yield {"url": response.url}

    def failed(self, failure):
        yield {"url": failure.request.url, "error": failure.type.__name__}
