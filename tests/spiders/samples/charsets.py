import scrapy

PAGES = "header/iso-8859-1 header/shift_jis meta/koi8-r meta/gb18030 bom/utf-8-sig none/utf-8 none/cp1252"


class Charsets(scrapy.Spider):
    name = "charsets"
    start_urls = [f"http://shop.example/charset/{page}" for page in PAGES.split()]

    def parse(self, response):
        item = {"encoding": response.encoding, "title": response.css("h1::text").get()}
        yield from response.follow_all(css="a", callback=self.echoed, cb_kwargs=item, dont_filter=True)

    def echoed(self, response, **item):
        yield item | {"target": response.json()["target"]}
