import scrapy


class Polling(scrapy.Spider):
    name = "polling"
    start_urls = ["http://shop.example/api/report"]

    def parse(self, response, attempt=1):
        yield {"attempt": attempt, **response.json()}
        if not response.json()["ready"]:
            yield response.request.replace(dont_filter=True, cb_kwargs={"attempt": attempt + 1})
