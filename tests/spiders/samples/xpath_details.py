import json

import scrapy


class XPathDetails(scrapy.Spider):
    """Each product links to the next, with a fragment, and the last to the first."""

    name = "xpath_details"
    start_urls = ["http://shop.example/category/tea"]

    def parse(self, response):
        for href in response.xpath("//li[has-class('product')]/a/@href").getall():
            yield scrapy.Request(response.urljoin(href), callback=self.parse_product)

    def parse_product(self, response):
        linked = json.loads(response.xpath("//script[@type='application/ld+json']/text()").get())
        yield {
            "sku": linked["sku"],
            "price": response.xpath("normalize-space(//p[@class='price'])").get(),
            "origin": response.xpath("//dt[.=$term]/following-sibling::dd[1]/text()", term="Origin").get(),
        }
        yield from response.follow_all(xpath="//a[.='Related']", callback=self.parse_product)
