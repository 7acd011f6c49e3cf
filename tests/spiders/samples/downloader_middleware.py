import scrapy
from scrapy.exceptions import IgnoreRequest
from scrapy.http import TextResponse


class Gateway:
    def process_request(self, request):
        request.headers["X-Signature"] = str(len(request.url))
        if request.url.endswith("/unwanted"):
            raise IgnoreRequest
        if request.url.endswith("/canned"):
            return TextResponse(request.url, body=b'{"canned": true}')
        return None

    def process_response(self, request, response):
        if response.status == 404:
            return request.replace(url="http://shop.example/echo/instead")
        return response.replace(body=response.body.replace(b"GET", b"got"))

    def process_exception(self, request, exception):
        if request.url.endswith("/hang-up"):
            return TextResponse(request.url, body=b'{"rescued": true}')
        return None


class DownloaderMiddleware(scrapy.Spider):
    name = "downloader_middleware"
    start_urls = [f"http://shop.example/{path}" for path in ("echo", "unwanted", "canned", "gone", "hang-up")]
    custom_settings = {
        "USER_AGENT": "Shopper/1.0",
        "DOWNLOADER_MIDDLEWARES": {Gateway: 543, "scrapy.downloadermiddlewares.retry.RetryMiddleware": None},
    }

    def parse(self, response):
        yield response.json()
