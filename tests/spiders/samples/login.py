import scrapy


class Login(scrapy.Spider):
    name = "login"
    start_urls = ["http://shop.example/account"]

    def parse(self, response):
        yield {"token": response.css("[name=csrf]::attr(value)").get()}
        fields = {"user": "ada", "password": "s3cret pass"}
        yield scrapy.FormRequest.from_response(
            response, formid="login", formdata=fields, callback=self.account
        )

    def account(self, response):
        yield {"title": response.css("h1::text").get(), "cookie": response.request.headers["Cookie"].decode()}
        yield from response.follow_all(css=".orders a", callback=self.order)

    def order(self, response):
        yield {"title": response.css("h1::text").get()}
