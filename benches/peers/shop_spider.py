"""An ordinary spider, which `benches/spider.py` runs under both engines. `-a shop=URL` names the site."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

import scrapy
from scrapy.http import Response


class Shop(scrapy.Spider):
    name = "shop"
    shop: str

    async def start(self) -> AsyncIterator[Any]:
        yield scrapy.Request(self.shop)

    def parse(self, response: Response) -> Iterator[Any]:
        yield from response.follow_all(css=".categories a", callback=self.parse_category)

    def parse_category(self, response: Response) -> Iterator[Any]:
        category = {"category": response.css("h1::text").get()}
        yield from response.follow_all(css=".product h3 a", callback=self.parse_product, cb_kwargs=category)
        yield from response.follow_all(css="a[rel=next]", callback=self.parse_category)

    def parse_product(self, response: Response, category: str) -> Iterator[Any]:
        yield {
            "url": response.url,
            "category": category,
            "name": response.css("h1::text").get(),
            "price": response.css(".price::text").re_first(r"[\d.]+"),
            "sku": response.xpath("//th[.='SKU']/following-sibling::td/text()").get(),
            "description": " ".join(response.css(".description p::text").getall()),
        }
