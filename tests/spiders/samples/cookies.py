import scrapy

STEPS = [
    ("/echo/1", {"cookies": {"currency": "EUR", "store": 12}}),
    ("/set-cookies?one=a%3D1;Path%3D/&two=b%3D2;Path%3D/echo/deep", {}),
    ("/echo/2", {}),
    ("/echo/deep/3", {"cookies": [{"name": "c", "value": "3", "path": "/echo/deep"}]}),
    ("/echo/4", {"meta": {"dont_merge_cookies": True}}),
    ("/echo/5", {"meta": {"dont_merge_cookies": True}, "headers": {"Cookie": "raw=1"}}),
    ("/set-cookies?one=a%3D;Max-Age%3D0;Path%3D/", {}),
    ("/echo/6", {}),
]


class Cookies(scrapy.Spider):
    name = "cookies"
    start_urls = ["http://shop.example/"]

    def parse(self, response, step=0):
        sent = response.json()["cookies"] if response.url[-1].isdigit() else None
        yield {
            "step": step,
            "sent": sent,
            "set": [each.decode() for each in response.headers.getlist("Set-Cookie")],
        }
        if step < len(STEPS):
            path, options = STEPS[step]
            yield response.follow(path, cb_kwargs={"step": step + 1}, **options)
