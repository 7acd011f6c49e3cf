import scrapy


class HttpCache(scrapy.Spider):
    name = "http_cache"
    start_urls = ["http://shop.example/flaky/0"]
    custom_settings = {"HTTPCACHE_ENABLED": True}

    def parse(self, response, visit=1):
        yield {"visit": visit, "title": response.css("h1::text").get(), "flags": response.flags}
        if visit == 1:
            yield response.request.replace(cb_kwargs={"visit": 2})
