import scrapy
from scrapy.spidermiddlewares.httperror import HttpError


class HttpErrors(scrapy.Spider):
    name = "http_errors"

    async def start(self):
        for status in (200, 204, 304, 400, 401, 403, 404, 410, 500):
            url = f"http://shop.example/status/{status}"
            yield scrapy.Request(url, errback=self.failed, cb_kwargs={"asked": status})
        yield scrapy.Request("http://shop.example/no-errback")

    def parse(self, response, asked):
        yield {"asked": asked, "status": response.status}

    def failed(self, failure):
        failure.trap(HttpError)
        response, asked = failure.value.response, failure.request.cb_kwargs["asked"]
        yield {"failed": asked, "text": response.text, "retries": response.meta.get("retry_times")}
        if response.status == 410:
            yield response.follow("/product/1", cb_kwargs={"asked": "instead"})
