"""The pages of the demo's bookshop. It has pagination, cycles, utm_ parameters and robots.txt."""

import itertools
import math
import random
from typing import NamedTuple
from urllib.parse import parse_qs, urlsplit

PAGE_SIZE = 12
CATEGORIES = ("Cookery", "History", "Mystery", "Poetry", "Science", "Travel")
_OPENINGS = ("A Short Guide to", "The Last of", "Letters from", "Beyond", "A Year in", "The Secret of")
_QUALITIES = ("Salt", "Winter", "Copper", "Silent", "Northern")
_PLACES = ("Harbour", "Orchard", "Library", "Valley", "Café", "Lighthouse", "Market", "Garden")

ROBOTS = "User-agent: *\nDisallow: /basket\nDisallow: /*sort=\n"


class Book(NamedTuple):
    number: int
    title: str
    category: str
    cents: int


class Response(NamedTuple):
    status: int
    body: str = ""
    content_type: str = "text/html; charset=utf-8"
    location: str | None = None


def _generate_books() -> list[Book]:
    rng = random.Random(1)
    titles = ["{} the {} {}".format(*words) for words in itertools.product(_OPENINGS, _QUALITIES, _PLACES)]
    rng.shuffle(titles)
    return [
        Book(n, title, rng.choice(CATEGORIES), rng.randrange(1000, 6000)) for n, title in enumerate(titles, 1)
    ]


BOOKS = _generate_books()


def respond(target: str) -> Response:
    """The response to a GET of this path and query."""
    parts = urlsplit(target)
    number = parse_qs(parts.query).get("page", ["1"])[0]
    match parts.path.split("/")[1:]:
        case [""]:
            featured = "".join(_tile(book, "?utm_source=home") for book in BOOKS[:4])
            return _page("The Bookshop", f'<h1>The Bookshop</h1><ul>{featured}</ul><a href="/sale">Sale</a>')
        case ["robots.txt"]:
            return Response(200, ROBOTS, "text/plain")
        case ["sale"]:
            return Response(302, location="/category/poetry/")
        case ["category", name]:
            return Response(301, location=f"/category/{name}/")
        case ["category", name, ""] if name.title() in CATEGORIES and number.isdecimal():
            return _category_page(name.title(), int(number))
        case ["book", number] if number.isdecimal() and 1 <= int(number) <= len(BOOKS):
            return _book_page(BOOKS[int(number) - 1])
    return _page("Not found", "<h1>Not found</h1>")._replace(status=404)


def _category_page(category: str, number: int) -> Response:
    books = [book for book in BOOKS if book.category == category]
    shown = books[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]
    tiles = "".join(_tile(book, note=f' <span class="stock">{book.cents % 23}</span> left') for book in shown)
    links = ['<a href="?sort=price">Cheapest first</a>']
    if number > 1:
        links.append(f'<a rel="prev" href="{f"?page={number - 1}" if number > 2 else "./"}">Previous</a>')
    if number < math.ceil(len(books) / PAGE_SIZE):
        links.append(f'<a rel="next" href="?page={number + 1}">Next</a>')
    return _page(f"{category}, page {number}", f"<h1>{category}</h1><ul>{tiles}</ul>{' '.join(links)}")


def _book_page(book: Book) -> Response:
    related = "".join(
        _tile(BOOKS[(book.number * step) % len(BOOKS)], "?utm_medium=related") for step in (1, 7)
    )
    return _page(
        book.title,
        f"""<p class="breadcrumb"><a href="/">Home</a> /
        <a class="category" href="/category/{book.category.lower()}/">{book.category}</a></p>
        <article class="book"><h1 class="title">{book.title}</h1><p class="price">{_price(book)}</p>
        <a href="/basket?add={book.number}">Buy</a> <a href="#related">More like this</a></article>
        <ul id="related">{related}</ul>""",
    )


def _price(book: Book) -> str:
    return f"${book.cents / 100:.2f}"


def _tile(book: Book, query: str = "", note: str = "") -> str:
    link = f'<a href="/book/{book.number}{query}">{book.title}</a>'
    return f'<li class="tile">{link} <span class="price">{_price(book)}</span>{note}</li>'


def _page(title: str, content: str) -> Response:
    menu = " ".join(f'<a href="/category/{name.lower()}">{name}</a>' for name in CATEGORIES)
    footer = (
        '<a href="mailto:hello@bookshop.example">Write to us</a> <a href="https://news.example/">News</a>'
    )
    return Response(
        200,
        f'<!doctype html><html lang="en"><title>{title}</title>'
        f"<nav>{menu}</nav><main>{content}</main><footer>{footer}</footer></html>",
    )
