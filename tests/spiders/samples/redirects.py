import scrapy


class Redirects(scrapy.Spider):
    name = "redirects"
    custom_settings = {"REDIRECT_MAX_TIMES": 4}

    async def start(self):
        for status in (301, 302, 303, 307, 308):
            url = f"http://shop.example/redirect/{status}?to=/echo/{status}"
            yield scrapy.FormRequest(url, formdata={"a": "1"}, meta={"mine": status})
        yield scrapy.Request("http://shop.example/redirect/301?to=/redirect/302%3Fto%3D/echo/twice")
        yield scrapy.Request("http://shop.example/endless/0", errback=self.failed)

    def parse(self, response):
        kept = ("mine", "redirect_urls", "redirect_reasons", "redirect_times", "redirect_ttl", "depth")
        echo = response.json()
        yield {
            "url": response.url,
            "sent": [echo["method"], echo["body"], echo["headers"].get("content-type")],
            "meta": {key: response.meta.get(key) for key in kept},
        }

    def failed(self, failure):
        yield {"error": failure.type.__name__, "url": failure.request.url}
