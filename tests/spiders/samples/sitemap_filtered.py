from scrapy.spiders import SitemapSpider


class SitemapFiltered(SitemapSpider):
    name = "sitemap_filtered"
    sitemap_urls = ["http://shop.example/index.xml"]
    sitemap_follow = [r"\.gz$"]

    def sitemap_filter(self, entries):
        for entry in entries:
            if entry.get("lastmod", "9999") >= "2020":
                yield entry

    def parse(self, response):
        yield {"url": response.url, "referer": response.request.headers["Referer"].decode()}
