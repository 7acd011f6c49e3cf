import scrapy

PATHS = [
    "/same/page",
    "/same/page/",
    "/same/page/index.html",
    "/same/Page",
    "/same//page",
    "/same/page?utm_source=mail",
    "/same/page?utm_source=feed&fbclid=1",
    "/same/page?PHPSESSID=0123456789abcdef0123456789abcdef",
    "/same/page?PHPSESSID=fedcba9876543210fedcba9876543210",
    "/same/page;jsessionid=0123456789ABCDEF0123456789ABCDEF",
    "/same/page?sort=price&order=asc&view=grid&colour=red&size=1&brand=a&page=1",
    "/same/a/b/a/b/a/b/a/b/a/b/a/b/a/b/a/b/a/b/a/b",
    "/same/" + "long" * 400,
]


class LookalikeUrls(scrapy.Spider):
    """`fastcrawl run` would merge these URLs, or take them for traps."""

    name = "lookalike_urls"
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        yield from response.follow_all(PATHS, self.visited)

    def visited(self, response):
        yield {"url": response.url, "title": response.css("h1::text").get()}
