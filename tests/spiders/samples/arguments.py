import scrapy


class Arguments(scrapy.Spider):
    name = "arguments"

    def __init__(self, category, label="none", **kwargs):
        super().__init__(**kwargs)
        self.start_urls = [f"http://shop.example/category/{category}"] * 2
        self.label = label

    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "label": self.label, "vat": self.settings["SHOP_VAT"]}
