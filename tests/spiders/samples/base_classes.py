import scrapy
from scrapy.http import JsonRequest


class StoreFinder(scrapy.Spider):
    """A base for many spiders, as large projects have. It has no name, so it is not run."""

    offsets = ()

    @classmethod
    def update_settings(cls, settings):
        super().update_settings(settings)
        settings.set("FEED_EXPORT_FIELDS", {"brand": "Brand", "name": "Name"}, priority="spider")

    async def start(self):
        for offset in self.offsets:
            yield JsonRequest(f"http://shop.example/api/stores?offset={offset}")

    def parse(self, response):
        for store in response.json()["stores"]:
            yield from self.finish(store | self.item_attributes)


class NorthernCafes(StoreFinder):
    name = "base_classes"
    item_attributes = {"brand": "Northern"}
    offsets = (0, 4)
    download_delay = 0.01

    def finish(self, store):
        self.logger.info("Found %s", store["name"])
        if store["id"] % 2:
            yield store
