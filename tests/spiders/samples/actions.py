import scrapy

STEPS = ["/same/shop?add-to-cart=3", "/same/item/3/delete?token=c9f0f895fb98ab91", "/logout", "/account"]


class Actions(scrapy.Spider):
    """While it is logged in, it asks for links that `fastcrawl run` would leave alone."""

    name = "actions"

    async def start(self):
        yield scrapy.Request("http://shop.example/account", cookies={"sessionid": "ada-1"}, dont_filter=True)

    def parse(self, response, step=0):
        yield {"step": step, "title": response.css("h1::text").get()}
        if step < len(STEPS):
            yield response.follow(STEPS[step], cb_kwargs={"step": step + 1})
