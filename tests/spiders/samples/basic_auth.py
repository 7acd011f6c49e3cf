from urllib.parse import urlsplit

import scrapy


class BasicAuth(scrapy.Spider):
    name = "basic_auth"
    start_urls = ["http://shop.example/api/protected", "http://other.example/echo"]
    custom_settings = {
        "HTTPAUTH_USER": "clerk",
        "HTTPAUTH_PASS": "open sesame",
        "HTTPAUTH_DOMAIN": urlsplit(start_urls[0]).netloc,
        "USER_AGENT": "Shopper/1.0",
    }

    def parse(self, response):
        yield {"url": response.url, **response.json()}
