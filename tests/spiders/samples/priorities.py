import scrapy
from scrapy import signals
from scrapy.exceptions import DontCloseSpider


class Priorities(scrapy.Spider):
    """Its requests are queued all at once, and downloaded one at a time."""

    name = "priorities"
    start_urls = ["http://shop.example/"]
    custom_settings = {"CONCURRENT_REQUESTS": 1}
    position = 0

    def parse(self, response):
        self.crawler.signals.connect(self.enqueue, signals.spider_idle)

    def enqueue(self):
        self.crawler.signals.disconnect(self.enqueue, signals.spider_idle)
        for number, priority in enumerate([0, 5, -3, 1000, 2, -1000, 1]):
            url = f"http://shop.example/product/{number}"
            self.crawler.engine.crawl(scrapy.Request(url, self.parse_product, priority=priority))
        raise DontCloseSpider

    def parse_product(self, response):
        self.position += 1
        yield {"position": self.position, "priority": response.request.priority}
