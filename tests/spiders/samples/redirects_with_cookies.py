import scrapy


class RedirectsWithCookies(scrapy.Spider):
    """/consent sets a cookie and redirects to itself, which only a `dont_filter` request survives."""

    name = "redirects_with_cookies"
    start_urls = ["http://shop.example/consent"]

    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "via": response.meta["redirect_urls"]}
        yield response.follow("/redirect/302?to=/echo&cookie=region%3Dnorth;Path%3D/", self.echoed)

    def echoed(self, response):
        yield response.json()["cookies"]
        yield response.follow("/redirect/301?to=/echo", self.echoed_again)
        yield response.follow("/consent", self.echoed_again, meta={"cookiejar": "empty"})

    def echoed_again(self, response):
        yield {"not filtered": response.url}
