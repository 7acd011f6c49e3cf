"""One item for each book: the stock is on the listing, and the rest on the book's own page."""

from fastcrawl import FetchedPage


def book(page: FetchedPage) -> dict[str, object] | None:
    for tile in page.html.css(".tile"):
        if (stock := tile.css_first(".stock")) and (link := tile.css_first("a")):
            page.follow(link.attrs["href"] or "", data={"stock": int(stock.text())})
    if not page.html.css_first(".book"):
        return None
    fields = {"title": ".book .title", "price": ".book .price", "category": ".breadcrumb .category"}
    return {name: page.html.css(css)[0].text() for name, css in fields.items()} | (page.data or {})
