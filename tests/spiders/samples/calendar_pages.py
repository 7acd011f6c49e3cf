import scrapy


class CalendarPages(scrapy.Spider):
    """It follows `nofollow` links through five years of empty months."""

    name = "calendar_pages"
    start_urls = ["http://shop.example/calendar/2098/01"]

    def parse(self, response):
        yield {"url": response.url}
        if "/2102/12" not in response.url:
            yield from response.follow_all(css="a")
