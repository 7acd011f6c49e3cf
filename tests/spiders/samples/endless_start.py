import itertools

import scrapy


class EndlessStart(scrapy.Spider):
    """It tries one number after another, until a page is missing."""

    name = "endless_start"
    has_ended = False

    async def start(self):
        for number in itertools.count(1):
            if self.crawler.engine.needs_backout():
                await self.crawler.signals.wait_for(scrapy.signals.scheduler_empty)
            if self.has_ended:
                return
            path = f"/product/{number}" if number < 20 else f"/missing/{number}"
            yield scrapy.Request(f"http://shop.example{path}", errback=self.missing)

    def parse(self, response):
        yield {"title": response.css("h1::text").get()}

    def missing(self, failure):
        self.has_ended = True
