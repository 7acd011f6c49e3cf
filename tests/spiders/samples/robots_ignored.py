import scrapy


class RobotsIgnored(scrapy.Spider):
    name = "robots_ignored"
    start_urls = ["http://shop.example/private/1"]
    custom_settings = {"ROBOTSTXT_OBEY": False}

    def parse(self, response):
        yield {"url": response.url}
