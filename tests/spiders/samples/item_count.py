import json
from pathlib import Path

import scrapy


class ItemCount(scrapy.Spider):
    """Only the limit ends it. How many pages it gets after the last item depends on timing."""

    name = "item_count"
    start_urls = ["http://shop.example/calendar/2024/01"]
    custom_settings = {"CLOSESPIDER_ITEMCOUNT": 5}

    def parse(self, response):
        if response.meta["depth"] < 5:
            yield {"url": response.url}
        if response.meta["depth"] < 100:
            yield from response.follow_all(css="a")

    def closed(self, reason):
        Path("notes.json").write_text(json.dumps({"reason": reason}))
