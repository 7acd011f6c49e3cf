import scrapy


class Pagination(scrapy.Spider):
    name = "pagination"
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        yield from response.follow_all(css="nav a", callback=self.parse_category)

    def parse_category(self, response):
        for product in response.css("li.product"):
            yield {"name": product.css("a::text").get(), "price": product.css("b::text").re_first(r"[\d.]+")}
        if next_page := response.css("a[rel=next]::attr(href)").get():
            yield response.follow(next_page, self.parse_category)
