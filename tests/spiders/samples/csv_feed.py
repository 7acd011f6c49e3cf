from scrapy.spiders import CSVFeedSpider


class CsvFeed(CSVFeedSpider):
    name = "csv_feed"
    start_urls = ["http://shop.example/stock.csv"]
    delimiter = ";"

    def parse_row(self, response, row):
        return row
