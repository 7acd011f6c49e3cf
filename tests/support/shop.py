"""A small shop with a paginated list, for the tests of --auto and --paginate."""

from support.server import reply

PER_PAGE = 4
_WOODS = ("Oak", "Ash", "Elm", "Pine", "Birch", "Cedar", "Maple", "Teak")


def name_of(number):
    return f"{_WOODS[number % len(_WOODS)]} stool no. {number}"


def in_layout(content):
    menu = '<nav><a href="/about">About</a> <a href="https://elsewhere.invalid/">Blog</a></nav>'
    return reply(f"<!doctype html><html lang=en><body>{menu}<main>{content}</main>")


class Shop:
    """Lists its products at /list, and shows each at /item/N with related ones. `routes` overrule that."""

    def __init__(self, count=10):
        self.prices = {number: f"{10 + number}.50" for number in range(1, count + 1)}
        self.routes = {}
        self.link_attributes = {}

    def __call__(self, hit):
        if hit.target in self.routes:
            return self.routes[hit.target]
        path, _, query = hit.target.partition("?")
        if path == "/list":
            return self.list_page(int(query.removeprefix("page=") or 1))
        if path.startswith("/item/") and (number := int(path.removeprefix("/item/"))) in self.prices:
            return self.item_page(number)
        return in_layout("<h1>About us</h1>") if path == "/about" else reply(status=404)

    def rows(self):
        return sorted((name_of(number), price) for number, price in self.prices.items())

    def link(self, href, text):
        return f'<a href="{href}" {self.link_attributes.get(href, "")}>{text}</a>'

    def tiles(self, numbers):
        tiles = (
            f'<li class="product"><h3>{self.link(f"/item/{number}", name_of(number))}</h3>'
            f'<p class="price">${self.prices[number]}</p></li>'
            for number in numbers
        )
        return f'<ul class="products">{"".join(tiles)}</ul>'

    def list_page(self, page):
        numbers = list(self.prices)
        pager = self.link(f"/list?page={page - 1}", "Previous") if page > 1 else ""
        if page * PER_PAGE < len(numbers):
            pager += self.link(f"/list?page={page + 1}", "Next")
        tiles = self.tiles(numbers[(page - 1) * PER_PAGE : page * PER_PAGE])
        return in_layout(f'<h1>Stools</h1>{tiles}<div class="pagination">{pager}</div>')

    def item_page(self, number):
        return in_layout(
            f"""<div itemscope itemtype="https://schema.org/Product">
            <h1 itemprop="name">{name_of(number)}</h1>
            <img src="/stool.png"><p itemprop="offers" itemscope itemtype="https://schema.org/Offer">
            $<span itemprop="price">{self.prices[number]}</span></p><button>Add to cart</button></div>
            <h2>Related</h2>{self.tiles(list(self.prices)[-4:])}
            <a rel="next" href="/reviews/{number}?page=2">Next</a>""",
        )
