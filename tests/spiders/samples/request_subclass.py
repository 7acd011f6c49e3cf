import scrapy


class PagedRequest(scrapy.Request):
    attributes = (*scrapy.Request.attributes, "page")

    def __init__(self, *args, page=1, **kwargs):
        super().__init__(*args, **kwargs)
        self.page = page


class PathFingerprinter:
    def fingerprint(self, request):
        return request.url.partition("?")[0].encode()


class RequestSubclass(scrapy.Spider):
    name = "request_subclass"
    start_urls = ["http://shop.example/"]
    custom_settings = {"REQUEST_FINGERPRINTER_CLASS": PathFingerprinter}

    def parse(self, response):
        for page, path in enumerate(["/echo/a?1", "/echo/a?2", "/echo/b?3", "/redirect/302?to=/echo/c"]):
            yield PagedRequest(response.urljoin(path), self.parse_page, page=page)

    def parse_page(self, response):
        yield {"url": response.url, "class": type(response.request).__name__, "page": response.request.page}
