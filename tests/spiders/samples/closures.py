from functools import partial

import scrapy


def parse_outside(response):
    yield {"by": "function", "title": response.css("h1::text").get()}


class Closures(scrapy.Spider):
    """Its callbacks are not methods, so they have no name to be stored under."""

    name = "closures"
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        home = response.css("h1::text").get()
        yield response.follow("/product/1", lambda page: {"by": "lambda", "home": home, "url": page.url})
        yield response.follow("/product/2", partial(self.parse_product, "partial"))
        yield response.follow("/product/3", parse_outside)
        yield response.follow("/product/4", self.__private)
        yield response.follow("/missing", errback=lambda failure: [{"by": "errback", "home": home}])

    def parse_product(self, by, response):
        yield {"by": by, "title": response.css("h1::text").get()}

    def __private(self, response):
        return self.parse_product("private", response)
