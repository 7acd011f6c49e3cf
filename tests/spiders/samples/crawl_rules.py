from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class CrawlRules(CrawlSpider):
    name = "crawl_rules"
    allowed_domains = ["shop.example"]
    start_urls = ["http://shop.example/"]
    rules = (
        Rule(LinkExtractor(allow="/category/", deny="cocoa")),
        Rule(
            LinkExtractor(restrict_css="li.product"),
            callback="parse_product",
            cb_kwargs={"shop": "north"},
            process_links=lambda links: [link for link in links if link.text != "Blend 3"],
            process_request="note_category",
        ),
    )

    def note_category(self, request, response):
        request.meta["category"] = response.css("h1::text").get()
        return request

    def parse_start_url(self, response):
        return [{"start": response.url}]

    def parse_product(self, response, shop):
        yield {"link": response.meta["link_text"], "category": response.meta["category"], "shop": shop}
