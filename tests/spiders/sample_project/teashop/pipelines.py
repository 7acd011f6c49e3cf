import json
import sqlite3
from pathlib import Path

from itemadapter import ItemAdapter
from scrapy.exceptions import DropItem


class MinimumPrice:
    def __init__(self, minimum):
        self.minimum = minimum

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler.settings.getint("MINIMUM_PRICE"))

    def process_item(self, item, spider):
        if ItemAdapter(item)["price"] < self.minimum:
            raise DropItem(f"too cheap for {spider.name}")
        return item


class Database:
    """SQLite refuses a connection that is used by a second thread."""

    def open_spider(self, spider):
        self.database = sqlite3.connect(":memory:")
        self.database.execute("CREATE TABLE products (name PRIMARY KEY)")

    async def process_item(self, item, spider):
        self.database.execute("INSERT INTO products VALUES (?)", [item["name"]])
        return item

    def close_spider(self, spider):
        names = self.database.execute("SELECT name FROM products ORDER BY name").fetchall()
        Path("notes.json").write_text(json.dumps(names))
        self.database.close()
