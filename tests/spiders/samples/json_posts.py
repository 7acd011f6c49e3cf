from scrapy import Spider
from scrapy.http import JsonRequest


class Search(Spider):
    """All its requests have one URL, and differ only in their bodies."""

    name = "json_posts"

    def search(self, term, cursor=None):
        query = {"term": term, "cursor": cursor}
        return JsonRequest("http://shop.example/api/search", data=query, meta={"term": term})

    async def start(self):
        for term in ("thé", "mate", "mate"):
            yield self.search(term)

    def parse(self, response):
        found = response.json()
        items = [{"hit": hit} for hit in found["hits"]]
        return [*items, self.search(response.meta["term"], found["cursor"])] if found["cursor"] else items
