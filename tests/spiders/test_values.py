"""The stored form of values. Scrapy is imported only in a child process, since it changes the process."""

import subprocess
import sys

SCRIPT = """
import collections, dataclasses, datetime, decimal, enum, json, subprocess, zoneinfo
import attrs, msgpack, pytest, scrapy
from fastcrawl._spiders import values
from fastcrawl._spiders.secrets import Secrets
from fastcrawl._spiders.stored_requests import StoredRequests

class Product(scrapy.Item):
    name = scrapy.Field()

@dataclasses.dataclass(frozen=True, slots=True)
class Price:
    amount: decimal.Decimal

@attrs.define
class Shop:
    products: list

class Size(enum.Enum):
    SMALL = 1

Point = collections.namedtuple("Point", "x y")
noon = datetime.datetime(2024, 3, 1, 12, tzinfo=zoneinfo.ZoneInfo("Asia/Tokyo"))
value = {
    (1, 2): [Shop([Product(name=Price(decimal.Decimal("1.50")))]), Size.SMALL, Point(1, {2})],
    "other": [noon, noon.date(), 2**70, b"\\xff", "\\ud800", collections.defaultdict(list, a=[1])],
}
assert repr(values.unpack(values.pack(value))) == repr(value)

cycle = []
cycle += [cycle, cycle]
for unstorable in (lambda: None, scrapy.Selector(text="<p>"), cycle, collections.defaultdict(lambda: 1)):
    with pytest.raises(values.Unstorable):
        values.pack({"value": unstorable})
    item = {"value": unstorable, "number": float("nan"), "name": "kept"}
    assert values.unpack(values.pack(item, is_item=True), is_item=True)["name"] == "kept"
    assert json.loads(values.item_as_json(item))["number"] is None

# What a job from elsewhere names is neither imported nor made.
for kind in ("fields", "item", "namedtuple"):
    for name in ("subprocess:Popen", "this:s", "scrapy.core.downloader:Slot"):
        stored = msgpack.packb(msgpack.ExtType(1, msgpack.packb([kind, {"args": "true"}, name])))
        with pytest.raises(values.Unstorable):
            values.unpack(stored)
        assert values.unpack(stored, is_item=True) == {"args": "true"}
assert "this" not in __import__("sys").modules

spider = scrapy.Spider("any")
requests = StoredRequests(spider, Secrets(b"salt"), 1, has_cookie_jar=True)
fields = values.unpack(requests.pack(scrapy.Request("https://example.com/"))[0])
assert requests.unpack(values.pack(fields), {})[0].url == "https://example.com/"
for place, tampered in [
    (0, "subprocess:Popen"),
    (1, "__init__"),
    (4, {"referrer_policy": "this.s"}),
    (4, {"proxy": "http://proxy.example"}),
    (8, fields[8] | {"url": "file:///dev/null"}),
]:
    with pytest.raises(values.Unstorable):
        requests.unpack(values.pack([*fields[:place], tampered, *fields[place + 1 :]]), {})
"""


def test_values_keep_their_types_and_reading_them_runs_no_code():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


JOINS = """
import itertools, urllib.parse
from fastcrawl._spiders.caching import _urljoin

bases = ["http://a/b/c;p?q#f", "https://u:p@a:1", "HTTP://A/b/", "file:///b/c", "data:,x", ""]
parts = ["", "/", "//", "http://", "https://", "http:", "..", ".", "b", "?q", "#f", ";p", " ", "\\n"]
for base, link in itertools.product(bases, map("".join, itertools.product(parts, repeat=3))):
    assert _urljoin(base, link) == urllib.parse.urljoin(base, link), (base, link)
"""


def test_a_cached_link_is_resolved_as_any_other():
    done = subprocess.run([sys.executable, "-c", JOINS], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
