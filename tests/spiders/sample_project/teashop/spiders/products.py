import scrapy

from ..items import ProductLoader


class Products(scrapy.Spider):
    name = "products"
    allowed_domains = ["shop.example"]
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        yield from response.follow_all(css="nav a, a[rel=next]")
        meta = {"category": response.css("h1::text").get()}
        yield from response.follow_all(css="li.product a", callback=self.parse_product, meta=meta)

    def parse_product(self, response):
        loader = ProductLoader(response=response)
        loader.add_css("name", "h1::text")
        loader.add_value("category", response.meta["category"])
        loader.add_css("price", ".price::text")
        loader.add_xpath("added", "//time/@datetime")
        loader.nested_css("dl").add_xpath("facts", "dd/text()")
        return loader.load_item()
