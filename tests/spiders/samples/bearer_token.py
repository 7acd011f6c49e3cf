import scrapy


class BearerToken(scrapy.Spider):
    name = "bearer_token"

    async def start(self):
        fields = {"client_id": "shop", "client_secret": "4c1d9e7b2a6f8035"}
        yield scrapy.FormRequest("http://shop.example/api/token", formdata=fields)

    def parse(self, response):
        self.token = response.json()["access_token"]
        for page in range(3):
            headers = {"Authorization": f"Bearer {self.token}"}
            yield response.follow(f"/api/protected?page={page}", self.parse_page, headers=headers)
        yield response.follow(f"/echo?api_key={self.token}", self.parse_echo)

    def parse_page(self, response):
        yield response.json()

    def parse_echo(self, response):
        yield {"url": response.url, "target": response.json()["target"]}
