"""Draws docs/report.png: crawls an invented shop that has some faults, and photographs its report.

The shop is served by a proxy on loopback, so that it can have a name and needs no network.
"""

import argparse
import io
import random
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

import fastcrawl
from fastcrawl._render.installation import find_browser

SITE = "http://garden.example"
VIEWPORT = {"width": 1180, "height": 740}
SCALE = 1.5
COLOURS = 256
SHELVES = {
    "/plants/roses/": 64,
    "/plants/herbs/": 38,
    "/plants/trees/": 27,
    "/tools/hand/": 33,
    "/tools/watering/": 18,
    "/guides/spring/": 24,
    "/guides/autumn/": 16,
    "/journal/2025/": 41,
}
ITEMS_LISTED = 12
WORDS = "soil sun water prune seed root leaf bloom frost shade compost spade border hedge mulch sow"
REDIRECTS = {"/sale": "/offers", "/offers": "/plants/"}
ORPHANS = [f"/guides/{name}" for name in ("ponds", "lawns", "bees")]


def page(path: str, links: list[str], head: str = "", content: str = "") -> str:
    name = " ".join(path.replace("-", " ").replace("?page=", " page ").split("/")).strip().title() or "Home"
    text = " ".join(random.Random(path).choices(WORDS.split(), k=260))
    anchors = "".join(f'<li><a href="{link}">{link.strip("/") or "Home"}</a>' for link in ["/", *links])
    return (
        f'<!doctype html><html lang="en"><title>{name} | The Garden Shop</title>{head}'
        '<meta name="viewport" content="width=device-width">'
        f'<meta name="description" content="{name}: what to plant, when to sow, and how to care for it.">'
        f"<main><h1>{name}</h1><p>{text}</p>{content}</main><nav><ul>{anchors}</ul></nav>"
    )


def item(path: str, number: int) -> str:
    """The page of one item. Some have a fault."""
    links = ["/delivery"] if number % 16 == 3 else ["/sale"] if number % 9 == 4 else []
    head = f'<link rel="canonical" href="{SITE}/catalogue">' if number == 30 else ""
    head += '<meta name="robots" content="noindex">' if number == 35 else ""
    html = page(path, links, head, '<img src="/photo.jpg">' if number % 5 == 0 else "")
    return html.replace("h1>", "h2>") if number % 20 == 7 else html


def site() -> dict[str, str]:
    sections = sorted({f"/{shelf.split('/')[1]}/" for shelf in SHELVES})
    pages = {"/": page("/", sections)} | {path: page(path, []) for path in ORPHANS}
    for section in sections:
        pages[section] = page(section, [shelf for shelf in SHELVES if shelf.startswith(section)])
    for shelf, size in SHELVES.items():
        items = [f"{shelf}item-{number}" for number in range(size)]
        pages |= {path: item(path, number) for number, path in enumerate(items)}
        lists = [shelf, *(f"{shelf}page-{number}" for number in range(2, (size - 1) // ITEMS_LISTED + 2))]
        for number, path in enumerate(lists):
            listed = items[number * ITEMS_LISTED : (number + 1) * ITEMS_LISTED]
            pages[path] = page(path, listed + lists[number + 1 : number + 2])
    entries = "".join(f"<url><loc>{SITE}{path}</loc></url>" for path in pages)
    return pages | {"/sitemap.xml": f"<urlset>{entries}</urlset>"}


class Proxy(BaseHTTPRequestHandler):
    pages = site()

    def do_GET(self) -> None:
        path = self.path.removeprefix(SITE)
        self.send_response(301 if path in REDIRECTS else 200 if path in self.pages else 404)
        if path in REDIRECTS:
            self.send_header("Location", REDIRECTS[path])
        self.send_header("Content-Type", "text/xml" if path.endswith(".xml") else "text/html")
        self.end_headers()
        self.wfile.write(self.pages.get(path, "").encode())

    def log_message(self, *_: object) -> None:
        pass


def crawl(folder: str) -> fastcrawl.Job:
    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        proxy = f"http://127.0.0.1:{server.server_port}"
        job = fastcrawl.crawl(SITE, job=folder, proxy=proxy, sitemap=f"{SITE}/sitemap.xml", rate="inf")
        server.shutdown()
    return job


def photograph(report: Path) -> bytes:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_browser(None)) as browser,
    ):
        tab = browser.new_page(viewport=VIEWPORT, device_scale_factor=SCALE)
        tab.goto(report.as_uri())
        return tab.screenshot()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path(__file__).parents[1] / "docs" / "report.png"
    )
    output = parser.parse_args().output
    with tempfile.TemporaryDirectory() as folder:
        picture = Image.open(io.BytesIO(photograph(crawl(f"{folder}/garden").report())))
    picture.convert("RGB").quantize(COLOURS).save(output, optimize=True)
    print(f"Wrote {output}, {output.stat().st_size // 1000} KB")


if __name__ == "__main__":
    main()
