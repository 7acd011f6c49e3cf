import scrapy
from scrapy.downloadermiddlewares.retry import get_retry_request


class Retries(scrapy.Spider):
    name = "retries"
    custom_settings = {"RETRY_TIMES": 3, "RETRY_HTTP_CODES": [500, 403]}

    async def start(self):
        for path, meta in (
            ("/flaky/3", {}),
            ("/flaky/4", {}),
            ("/flaky/5", {"max_retry_times": 5}),
            ("/flaky/1", {"dont_retry": True}),
            ("/status/403", {}),
            ("/status/502", {}),
        ):
            yield scrapy.Request(f"http://shop.example{path}", meta=meta, errback=self.failed)
        yield scrapy.Request("http://shop.example/flaky/2", method="POST", body="order=1")
        yield scrapy.Request("http://shop.example/api/report", self.parse_report)

    def parse(self, response):
        yield {"title": response.css("h1::text").get(), "retries": response.meta["retry_times"]}

    def parse_report(self, response):
        if response.json()["ready"]:
            return {"report": response.meta["retry_times"]}
        return get_retry_request(response.request, spider=self, reason="not ready")

    def failed(self, failure):
        yield {"failed": failure.request.url, "retries": failure.request.meta.get("retry_times")}
