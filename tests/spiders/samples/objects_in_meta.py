import enum
import re
from collections import defaultdict, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import scrapy

Point = namedtuple("Point", "lat lon")


class Size(enum.Enum):
    SMALL = "S"


class Gazette(scrapy.Item):
    date = scrapy.Field()
    title = scrapy.Field()


@dataclass
class Offer:
    price: Decimal
    title: str = ""


class ObjectsInMeta(scrapy.Spider):
    name = "objects_in_meta"
    start_urls = ["http://shop.example/"]

    def parse(self, response):
        values = [
            date(2024, 2, 29),
            datetime(2024, 2, 29, 12, tzinfo=UTC),
            datetime(2024, 7, 1, tzinfo=ZoneInfo("America/Chicago")),
            timedelta(days=7),
            Decimal("1.10"),
            (1, ("a", b"\xff")),
            {3},
            {1: "one", (2, 3): None},
            2**80,
            float("inf"),
            Point(1.5, 2.5),
            Size.SMALL,
            defaultdict(list, a=[1]),
            re.compile("a+", re.IGNORECASE),
            range(3),
        ]
        for number, value in enumerate(values):
            yield response.follow(f"/echo/{number}", self.parse_value, meta={"value": value})
        for number, item in enumerate([Gazette(date=date(2020, 1, 2)), Offer(Decimal("2.50"))]):
            yield response.follow(f"/product/{number}", self.complete, cb_kwargs={"item": item})

    def parse_value(self, response):
        yield {"value": repr(response.meta["value"])}

    def complete(self, response, item):
        if isinstance(item, Gazette):
            item["title"] = response.css("h1::text").get()
        else:
            item.title = response.css("h1::text").get()
        yield item
