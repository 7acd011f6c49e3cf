import hashlib

import scrapy

PATHS = """/media/1.pdf /media/1.png /large/12000000 /feed.xml /stock.csv /api/stores /products-0.xml.gz
/untyped /coded/gzip /coded/deflate /coded/identity /coded/chunked /status/204""".split()


class ResponseTypes(scrapy.Spider):
    name = "response_types"
    start_urls = [f"http://shop.example{path}" for path in PATHS]

    def parse(self, response):
        yield {
            "url": response.url,
            "class": type(response).__name__,
            "digest": hashlib.sha1(response.body).hexdigest(),
            "headers": repr(sorted(response.headers.items())),
            "connection": [response.protocol, str(response.ip_address)],
        }
