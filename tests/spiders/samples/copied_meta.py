import scrapy


class CopiedMeta(scrapy.Spider):
    """It changes a request after making it, and passes a response's whole `meta` on."""

    name = "copied_meta"
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        request = response.follow("/redirect/302?to=/product/1", self.first, flags=["mine"])
        request.meta["trail"] = ["home"]
        request.headers["X-Step"] = "1"
        yield request

    def first(self, response):
        response.meta["trail"].append("first")
        yield response.follow("/product/2", self.second, meta=response.meta)
        yield {"flags": response.request.flags, "step": response.request.headers["X-Step"].decode()}

    def second(self, response):
        meta = response.meta
        yield {"keys": sorted(meta), "trail": meta["trail"], "depth": meta["depth"]}
        yield {"has latency": meta["download_latency"] > 0}
