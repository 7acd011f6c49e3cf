import scrapy


class OtherHosts(scrapy.Spider):
    """Without `allowed_domains` a spider may go anywhere. Its credentials do not follow a redirect there."""

    name = "other_hosts"
    start_urls = ["http://shop.example/set-cookies?one=a%3D1"]
    custom_settings = {"USER_AGENT": "Shopper/1.0", "DEFAULT_REQUEST_HEADERS": {"X-Shopper": "yes"}}

    def parse(self, response):
        headers = {"Authorization": "Bearer 4c1d9e7b2a6f8035"}
        yield response.follow("http://other.example/echo/direct", self.echoed, headers=headers)
        yield response.follow("/redirect/302?to=http://other.example/echo/led", self.echoed, headers=headers)

    def echoed(self, response):
        yield {"url": response.url, "headers": response.json()["headers"]}
