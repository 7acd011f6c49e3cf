import scrapy
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet import defer, task, threads


class Geocoder:
    def process_item(self, item):
        return threads.deferToThread(lambda: item | {"length": len(item["title"])})


class Deferreds(scrapy.Spider):
    """It is written for Twisted, as older spiders are."""

    name = "deferreds"
    start_urls = ["http://shop.example/"]
    custom_settings = {"ITEM_PIPELINES": {Geocoder: 1}}

    async def parse(self, response):
        from twisted.internet import reactor

        self.crawler.engine.pause()
        await maybe_deferred_to_future(task.deferLater(reactor, 0.05, self.crawler.engine.unpause))
        downloads = [self.crawler.engine.download(each) for each in response.follow_all(css="nav a")]
        for page in await maybe_deferred_to_future(defer.gatherResults(downloads)):
            yield {"title": page.css("h1::text").get()}
