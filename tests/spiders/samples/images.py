import json
from pathlib import Path

import scrapy
from scrapy.pipelines.images import ImagesPipeline


class NamedImages(ImagesPipeline):
    def file_path(self, request, response=None, info=None, *, item=None):
        return f"{item['name']}.jpg"


class Images(scrapy.Spider):
    name = "images"
    start_urls = [f"http://shop.example/product/{number}" for number in range(2)]
    custom_settings = {
        "ITEM_PIPELINES": {NamedImages: 1},
        "IMAGES_STORE": "pictures",
        "IMAGES_THUMBS": {"small": (4, 4)},
    }

    def parse(self, response):
        picture = response.urljoin(response.css("img").attrib["src"])
        yield {"name": response.css("h1::text").get(), "image_urls": [picture]}

    def closed(self, reason):
        Path("notes.json").write_text(json.dumps(sorted(map(str, Path("pictures").rglob("*.jpg")))))
