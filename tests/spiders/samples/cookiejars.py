import scrapy


class Cookiejars(scrapy.Spider):
    """Three users are logged in at once."""

    name = "cookiejars"

    async def start(self):
        for user in ("ada", "bo", "cy"):
            yield scrapy.Request("http://shop.example/login", meta={"cookiejar": user}, dont_filter=True)

    def parse(self, response):
        user = response.meta["cookiejar"]
        yield scrapy.FormRequest.from_response(
            response,
            formnumber=1,
            formdata={"user": user, "password": "s3cret pass"},
            meta={"cookiejar": user},
            callback=self.account,
            dont_filter=True,
        )

    def account(self, response):
        meta = {"cookiejar": response.meta["cookiejar"]}
        yield from response.follow_all(css=".orders a", callback=self.order, meta=meta, dont_filter=True)

    def order(self, response):
        yield {"jar": response.meta["cookiejar"], "title": response.css("h1::text").get()}
