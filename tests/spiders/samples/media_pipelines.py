import json
from pathlib import Path

import scrapy


class MediaPipelines(scrapy.Spider):
    name = "media_pipelines"
    start_urls = [f"http://shop.example/product/{number}" for number in range(3)]
    custom_settings = {
        "ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1},
        "FILES_STORE": "downloads",
        "MEDIA_ALLOW_REDIRECTS": True,
    }

    def parse(self, response):
        hrefs = response.css("a.leaflet::attr(href), img::attr(src)").getall()
        hrefs += ["/redirect/302?to=/media/9.pdf", "/media/missing.pdf"]
        yield {"url": response.url, "file_urls": [response.urljoin(href) for href in hrefs]}

    def closed(self, reason):
        sizes = {path.name: path.stat().st_size for path in Path("downloads/full").iterdir()}
        Path("notes.json").write_text(json.dumps(sizes))
