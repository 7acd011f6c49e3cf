import scrapy


class Proxied(scrapy.Spider):
    """The second server is its proxy, and answers for itself."""

    name = "proxied"

    async def start(self):
        proxy = "http://other.example".replace("//", "//clerk:sesame@")
        yield scrapy.Request("http://shop.example/echo/far", meta={"proxy": proxy})
        yield scrapy.Request("http://shop.example/echo/near")
        yield scrapy.Request("http://shop.example/echo/named", headers={"Host": "shop.test"})

    def parse(self, response):
        echo = response.json()
        yield {"target": echo["target"], "credentials": echo["headers"].get("proxy-authorization")}
        yield {"host": echo["host"]}
