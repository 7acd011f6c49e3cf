from scrapy import Spider
from scrapy.http import JsonRequest


class Stores(Spider):
    name = "json_api"

    def page(self, offset):
        return JsonRequest(f"http://shop.example/api/stores?offset={offset}", cb_kwargs={"offset": offset})

    async def start(self):
        yield self.page(0)

    def parse(self, response, offset):
        yield from response.json()["stores"]
        if offset + 4 < response.jmespath("total").get():
            yield self.page(offset + 4)
