import json
from pathlib import Path

import scrapy
from scrapy.exceptions import CloseSpider


class UntilApril(scrapy.Spider):
    name = "close_spider"
    start_urls = ["http://shop.example/calendar/2024/01"]

    def parse(self, response):
        yield {"url": response.url}
        if response.url.endswith("/04"):
            raise CloseSpider("far enough")
        yield from response.follow_all(css="a")

    def closed(self, reason):
        Path("notes.json").write_text(json.dumps({"reason": reason}))
