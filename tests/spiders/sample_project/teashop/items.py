from datetime import date
from decimal import Decimal

import scrapy
from itemloaders.processors import Identity, MapCompose, TakeFirst
from scrapy.loader import ItemLoader


class Product(scrapy.Item):
    name = scrapy.Field()
    category = scrapy.Field()
    price = scrapy.Field(serializer=lambda price: f"GBP {price}")
    added = scrapy.Field()
    facts = scrapy.Field()


class ProductLoader(ItemLoader):
    default_item_class = Product
    default_output_processor = TakeFirst()
    price_in = MapCompose(lambda text: text.strip(" £"), Decimal)
    added_in = MapCompose(date.fromisoformat)
    facts_out = Identity()
