import scrapy


class OwnState(scrapy.Spider):
    """It gathers its results in attributes, and gives them when the last page has come."""

    name = "own_state"
    start_urls = ["http://shop.example/"]
    pending = 0
    names = set()

    def parse(self, response):
        self.names.update(response.css("li.product a::text").getall())
        for request in response.follow_all(css="nav a, a[rel=next]"):
            self.pending += 1
            yield request
        if response.url != self.start_urls[0]:
            self.pending -= 1
        if not self.pending:
            yield {"names": sorted(self.names)}
