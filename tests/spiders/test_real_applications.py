"""Spiders for a real shop and a real blog give the same items under both engines."""

import pytest

from support.spider_runs import FLAT_OUT
from support.web_apps.base import PASSWORD

BASKET = """
import scrapy

class Basket(scrapy.Spider):
    name = "basket"
    start_urls = ["{url}/catalogue/"]

    def parse(self, response):
        yield from response.follow_all(css=".product_pod h3 a", callback=self.parse_product)
        yield from response.follow_all(css=".next a")

    def parse_product(self, response):
        yield {{"name": response.css("h1::text").get(), "price": response.css(".price_color::text").get()}}
        if response.css("#add_to_basket_form"):
            meta = {{"cookiejar": response.url}}
            yield response.request.replace(callback=self.add, meta=meta, dont_filter=True)

    def add(self, response):
        meta = {{"cookiejar": response.meta["cookiejar"]}}
        yield scrapy.FormRequest.from_response(
            response, formid="add_to_basket_form", callback=self.added, meta=meta, dont_filter=True
        )

    def added(self, response):
        meta = {{"cookiejar": response.meta["cookiejar"]}}
        yield response.follow("/basket/", self.parse_basket, meta=meta, dont_filter=True)

    def parse_basket(self, response):
        yield {{"basket": response.css(".basket-items h3 a::text").getall()}}
"""
BLOG = """
import scrapy
from scrapy.spiders import SitemapSpider

class Blog(SitemapSpider):
    name = "blog"
    sitemap_urls = ["{url}/robots.txt"]
    sitemap_follow = ["posts-post"]
    custom_settings = {{"ROBOTSTXT_OBEY": False}}

    async def start(self):
        async for request in super().start():
            yield request
        yield scrapy.Request("{url}/wp-json/wp/v2/posts?per_page=2&page=1", self.parse_api)
        yield scrapy.Request("{url}/wp-login.php", self.log_in, meta={{"cookiejar": "admin"}})

    def parse(self, response):
        yield {{"public": response.css("h1.entry-title::text").get()}}

    def parse_api(self, response, page=1):
        yield from ({{"slug": post["slug"]}} for post in response.json())
        if page < int(response.headers["X-WP-TotalPages"]):
            page += 1
            yield response.follow(f"?per_page=2&page={{page}}", self.parse_api, cb_kwargs={{"page": page}})

    def log_in(self, response):
        fields = {{"log": "admin", "pwd": "{password}", "redirect_to": "{url}/wp-admin/edit.php"}}
        yield scrapy.FormRequest.from_response(
            response, formdata=fields, callback=self.parse_posts, meta={{"cookiejar": "admin"}}
        )

    def parse_posts(self, response):
        for row in response.xpath("//tr[has-class('status-private')]"):
            link = row.css(".view a")[0]
            yield response.follow(link, self.parse_private, meta={{"cookiejar": "admin"}})

    def parse_private(self, response):
        yield {{"private": response.css("h1.entry-title::text").get()}}
"""


@pytest.mark.parametrize(
    ("fixture", "source", "expected"),
    [("oscar", BASKET, '{"basket": ["'), ("wordpress", BLOG, '{"private": "Private: Plans"}')],
    ids=["oscar", "wordpress"],
)
def test_a_spider(both, request, fixture, source, expected):
    application = request.getfixturevalue(fixture)
    both.write(f"{fixture}_spider.py", source.format(url=application.url, password=PASSWORD))
    theirs = both.scrapy(f"{fixture}_spider.py")
    assert any(item.startswith(expected) for item in theirs.items), theirs.output
    application.reset()
    ours = both.fastcrawl(f"{fixture}_spider.py", *FLAT_OUT)
    assert ours.items == theirs.items
