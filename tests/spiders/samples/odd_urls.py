import scrapy

TARGETS = [
    "/echo/a b?c d=e f",
    "/echo/thé?q=thé",
    "/echo/%7Euser/%2f/%c3%a9",
    "/echo/x/../y/./z",
    "/echo/%2E%2E/y",
    "/echo?filter[a]=1&json={\"b\":'c'}&pipe=|^`",
    "/echo/[1]|^{2}",
    "/echo/100%?off=50%",
    "/echo/back\\slash",
    "/echo/empty?",
    "/echo?flag&&a=1+2",
    "/echo/fragment#!/route",
]


class OddUrls(scrapy.Spider):
    name = "odd_urls"
    start_urls = [f"http://shop.example{target}" for target in TARGETS] + ["data:application/json,{}"]

    def parse(self, response):
        yield {"url": response.url, "target": response.json().get("target")}
