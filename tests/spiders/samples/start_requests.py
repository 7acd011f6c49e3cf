import scrapy


class StartRequests(scrapy.Spider):
    """Scrapy 2.19 no longer calls `start_requests` by itself."""

    name = "start_requests"

    async def start(self):
        yield {"from": "start"}
        for request in self.start_requests():
            yield request

    def start_requests(self):
        for number in (1, 2, 3, 2):
            yield scrapy.Request(f"http://shop.example/product/{number}", cb_kwargs={"number": number})

    def parse(self, response, number):
        return {"number": number, "is_start_request": response.meta["is_start_request"]}
