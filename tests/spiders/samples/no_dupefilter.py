import scrapy


class NoDupefilter(scrapy.Spider):
    """It crawls breadth first, one page at a time, and gets each page as often as it is linked."""

    name = "no_dupefilter"
    start_urls = ["http://shop.example/tree/13/0"]
    custom_settings = {
        "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
        "DEPTH_PRIORITY": 1,
        "SCHEDULER_DISK_QUEUE": "scrapy.squeues.PickleFifoDiskQueue",
        "SCHEDULER_MEMORY_QUEUE": "scrapy.squeues.FifoMemoryQueue",
        "CONCURRENT_REQUESTS": 1,
    }
    position = 0

    def parse(self, response):
        self.position += 1
        yield {"position": self.position, "url": response.url}
        for _ in range(2):
            yield from response.follow_all(css="a")
