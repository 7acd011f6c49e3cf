import json
from datetime import date, timedelta
from pathlib import Path

import scrapy


class Resumable(scrapy.Spider):
    """The spider that is killed. It counts its pages in `state`, for which Scrapy needs JOBDIR."""

    name = "resumable"
    start_urls = ["http://shop.example/login"]
    orders = 0

    def parse(self, response):
        yield {"node": "login"}
        fields = {"user": "ada", "password": "s3cret pass"}
        yield scrapy.FormRequest.from_response(
            response, formid="login", formdata=fields, callback=self.account
        )

    def account(self, response):
        yield response.follow(
            "/tree/240/0", self.node, cb_kwargs={"day": date(2024, 1, 1)}, meta={"trail": ()}
        )

    def node(self, response, day):
        name = response.css("h1::text").get()
        self.state["nodes"] = self.state.get("nodes", 0) + 1
        trail = (*response.meta["trail"], name)
        yield {"node": name, "day": day, "trail": trail, "depth": response.meta["depth"]}
        arguments = {"day": day + timedelta(days=1)}
        yield from response.follow_all(
            css="a", callback=self.node, cb_kwargs=arguments, meta={"trail": trail}
        )
        if name.endswith("0"):
            yield response.follow("/account/order/1", self.order, cb_kwargs={"name": name}, dont_filter=True)

    def order(self, response, name):
        self.orders += 1
        yield {"node": name, "order": response.css("h1::text").get()}

    def closed(self, reason):
        Path("notes.json").write_text(
            json.dumps({"reason": reason, "state": self.state, "orders": self.orders})
        )
