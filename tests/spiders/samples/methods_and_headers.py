import scrapy


class MethodsAndHeaders(scrapy.Spider):
    name = "methods_and_headers"
    start_urls = ["http://shop.example/"]
    custom_settings = {"USER_AGENT": "Shopper/1.0"}

    def parse(self, response):
        url = response.urljoin("/echo")
        for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"):
            yield scrapy.Request(url, self.echoed, method=method)
        yield scrapy.Request(url, self.echoed, body="a GET with a body")
        yield scrapy.Request(url, self.echoed, method="POST", body=bytes(range(256)))
        yield scrapy.Request(f"{url}/1", self.echoed, headers={"User-Agent": "Other", "Accept": None})
        yield scrapy.Request(f"{url}/2", self.echoed, headers={"X-Place": "Café", "X-Empty": ""})
        yield scrapy.FormRequest(url, callback=self.echoed, formdata={"size": ["S", "M"], "q": "thé & co"})
        yield scrapy.FormRequest(url, callback=self.echoed, method="GET", formdata={"q": "a b"})

    def echoed(self, response):
        yield {"method": response.request.method, "echo": response.text and response.json()}
