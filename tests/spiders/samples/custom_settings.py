import scrapy


class CustomSettings(scrapy.Spider):
    name = "custom_settings"
    start_urls = ["http://shop.example/echo", "http://shop.example/set-cookies?one=a%3D1"]
    custom_settings = {
        "USER_AGENT": "Mozilla/5.0 (X11; Linux x86_64) Shopper/1.0",
        "DEFAULT_REQUEST_HEADERS": {"Accept": "application/json", "X-Requested-With": "XMLHttpRequest"},
        "COOKIES_ENABLED": False,
        "REFERER_ENABLED": False,
        "CONCURRENT_REQUESTS": 1,
        "DOWNLOAD_DELAY": 0.02,
        "DOWNLOAD_TIMEOUT": 20,
        "URLLENGTH_LIMIT": 100,
    }

    def parse(self, response):
        if "echo" in response.url:
            yield response.json()
        else:
            yield response.follow("/echo/after")
            yield response.follow("/echo/" + "long" * 30)
