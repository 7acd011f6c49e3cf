import json
from collections import Counter
from pathlib import Path

import scrapy
from scrapy import signals
from scrapy.exceptions import DropItem

SIGNALS = """engine_started spider_opened spider_idle spider_error request_scheduled request_dropped
request_reached_downloader request_left_downloader response_received response_downloaded item_scraped
item_dropped item_error""".split()
STATS = """downloader/request_count downloader/request_method_count/GET downloader/response_count
downloader/response_status_count/200 downloader/response_status_count/404 dupefilter/filtered
httperror/response_ignored_count item_dropped_count item_scraped_count offsite/filtered request_depth_max
response_received_count retry/count scheduler/enqueued scheduler/dequeued spider_exceptions/KeyError
shop/products""".split()


class Picky:
    def process_item(self, item):
        if item["name"] == "Blend 1":
            raise DropItem("out of stock")
        if item["name"] == "Blend 2":
            raise ValueError("a bug in a pipeline")
        return item


class SignalsAndStats(scrapy.Spider):
    name = "signals_and_stats"
    allowed_domains = ["shop.example"]
    start_urls = ["http://shop.example/"]
    custom_settings = {"ITEM_PIPELINES": {Picky: 100}}

    @classmethod
    def from_crawler(cls, crawler):
        spider = super().from_crawler(crawler)
        spider.heard = Counter()
        for name in SIGNALS:
            crawler.signals.connect(spider.listener(name), getattr(signals, name), weak=False)
        return spider

    def listener(self, name):
        return lambda: self.heard.update([name])

    def parse(self, response):
        hrefs = [f"/product/{number}" for number in (0, 1, 2, 3, 3)]
        hrefs += ["/missing", "/flaky/1", "/redirect/301?to=/product/4", "http://other.example/"]
        yield from response.follow_all(hrefs, self.parse_product)

    def parse_product(self, response):
        self.crawler.stats.inc_value("shop/products")
        yield {"name": response.css("h1::text").get()}
        if response.url.endswith("/3"):
            raise KeyError("a bug in a callback")

    def closed(self, reason):
        stats = {name: self.crawler.stats.get_value(name) for name in STATS}
        Path("notes.json").write_text(json.dumps({"reason": reason, "signals": self.heard, "stats": stats}))
