"""Small sites for the tests of search."""

from support.server import reply

FILLER = "The shop opens every morning, and its staff put fresh bread on the shelves before anyone comes."


def article(title, *parts, language="en"):
    """A part that is no markup becomes a paragraph."""
    body = "".join(part if part.startswith("<") else f"<p>{part}</p>" for part in parts)
    head = f"<html lang={language}><meta charset=utf-8><title>{title}</title>"
    return reply(f"{head}<main><h1>{title}</h1>{body}</main>")


def crawl_all(serve, crawl, pages, **options):
    """Crawls each page as a seed. `pages` may be changed later, for a recrawl."""
    server = serve(pages)
    return server, crawl(*(server.url + path for path in pages), **options)


def paths(hits):
    return ["/" + hit.url.split("/", 3)[3] for hit in hits]
