from scrapy.spiders import XMLFeedSpider


class XmlFeed(XMLFeedSpider):
    name = "xml_feed"
    start_urls = ["http://shop.example/feed.xml"]
    namespaces = [("g", "http://base.google.com/ns/1.0")]
    itertag = "item"

    def parse_node(self, response, node):
        entry = {"title": node.xpath("title/text()").get(), "price": node.xpath("g:price/text()").get()}
        return response.follow(node.xpath("link/text()").get(), self.parse_product, cb_kwargs=entry)

    def parse_product(self, response, **entry):
        return entry | {"weight": response.css("dd::text")[-1].get()}
