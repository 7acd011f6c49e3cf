import scrapy
from itemloaders.processors import Join, MapCompose, TakeFirst
from scrapy.loader import ItemLoader


class Product(scrapy.Item):
    name = scrapy.Field(input_processor=MapCompose(lambda text: text.upper()), output_processor=TakeFirst())
    facts = scrapy.Field(output_processor=Join("; "))
    price = scrapy.Field(output_processor=TakeFirst())


class LoaderInMeta(scrapy.Spider):
    """A loader and a selector, which cannot be pickled, travel with the request."""

    name = "loader_in_meta"
    start_urls = ["http://shop.example/category/tea"]

    def parse(self, response):
        for row in response.css("li.product"):
            loader = ItemLoader(Product(), selector=row)
            loader.add_css("name", "a::text")
            yield response.follow(row.css("a")[0], self.parse_product, meta={"loader": loader, "row": row})

    def parse_product(self, response):
        loader = response.meta["loader"]
        loader.add_value("facts", response.css("dd::text").getall())
        loader.add_value("price", response.meta["row"].css("b::text").get())
        yield loader.load_item()
