import scrapy
from scrapy import signals
from scrapy.exceptions import DontCloseSpider


class Idle(scrapy.Spider):
    """It begins each category when the one before has been crawled."""

    name = "idle"
    start_urls = ["http://shop.example/"]

    @classmethod
    def from_crawler(cls, crawler, *args, **kwargs):
        spider = super().from_crawler(crawler, *args, **kwargs)
        crawler.signals.connect(spider.next_category, signals.spider_idle)
        spider.waiting, spider.round = [], 0
        return spider

    def parse(self, response):
        self.waiting = list(response.follow_all(css="nav a", callback=self.parse_category))

    def next_category(self):
        if self.waiting:
            self.round += 1
            self.crawler.engine.crawl(self.waiting.pop())
            raise DontCloseSpider

    def parse_category(self, response):
        yield {"url": response.url, "round": self.round}
        yield from response.follow_all(css="a[rel=next]", callback=self.parse_category)
