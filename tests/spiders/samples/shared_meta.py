import scrapy


class SharedMeta(scrapy.Spider):
    """Several requests fill in one dict, and the last of them yields it."""

    name = "shared_meta"
    start_urls = ["http://shop.example/category/tea", "http://shop.example/category/cocoa"]

    def parse(self, response):
        links = response.css("li.product a")
        category = {"name": response.css("h1::text").get(), "expected": len(links), "products": []}
        yield from response.follow_all(links, self.parse_product, meta={"category": category})

    def parse_product(self, response):
        category = response.meta["category"]
        category["products"].append(response.css("h1::text").get())
        if len(category["products"]) == category["expected"]:
            category["products"].sort()
            yield category
