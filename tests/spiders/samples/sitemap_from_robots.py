from scrapy.spiders import SitemapSpider


class SitemapFromRobots(SitemapSpider):
    name = "sitemap_from_robots"
    sitemap_urls = ["http://shop.example/robots.txt"]
    sitemap_rules = [(r"/product/\d+$", "parse_product"), ("/category/", "parse_category")]

    def parse_product(self, response):
        yield {"product": response.css("h1::text").get()}

    def parse_category(self, response):
        yield {"category": response.css("h1::text").get()}
