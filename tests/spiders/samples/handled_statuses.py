import scrapy


class HandledStatuses(scrapy.Spider):
    name = "handled_statuses"
    handle_httpstatus_list = [404, 301]

    async def start(self):
        for path, meta in (
            ("/status/404", {}),
            ("/status/410", {}),
            ("/status/403", {"handle_httpstatus_list": [403]}),
            ("/status/418", {"handle_httpstatus_all": True}),
            ("/redirect/301?to=/product/1", {}),
            ("/redirect/302?to=/product/2", {}),
            ("/redirect/302?to=/product/3", {"dont_redirect": True, "handle_httpstatus_list": [302]}),
        ):
            yield scrapy.Request(f"http://shop.example{path}", meta=meta)

    def parse(self, response):
        location = response.headers.get("Location", b"").decode()
        yield {"url": response.url, "status": response.status, "location": location}
