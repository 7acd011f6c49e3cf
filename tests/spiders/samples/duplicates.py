import scrapy


class Duplicates(scrapy.Spider):
    """Scrapy sorts the query and drops the fragment. It does not remember a `dont_filter` request."""

    name = "duplicates"
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        for href in ("/", "/", "/echo?b=2&a=1", "/echo?a=1&b=2", "/echo?a=1&b=2#end", "/echo?a=1"):
            yield response.follow(href, self.visited, cb_kwargs={"href": href})
        for href in ("/echo?a=1", "/echo?a=1"):
            yield response.follow(href, self.visited, cb_kwargs={"href": href}, dont_filter=True)

    def visited(self, response, href):
        yield {"href": href, "url": response.url}
