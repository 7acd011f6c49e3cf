"""What the sites have in common: their true values, and how they are served and crawled."""

import functools
import tempfile
import threading
from collections.abc import Mapping
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import fastcrawl

Item = dict[str, str | list[str] | None]
Truth = dict[str, list[Item]]
"""The items of each page of one kind, by its URL. A field that a page lacks is None."""
Tasks = dict[str, Truth]
"""The kinds of page that a site has, by name."""


def crawl(job: Path, *seeds: str, **options: object) -> None:
    options = {"exclude": ["^https?://(?!127)"]} | options
    fastcrawl.crawl(seeds, job=job, rate="inf", per_domain=2, quiet=True, **options)


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def crawl_folder(job: Path, folder: Path, tasks: Tasks, seed: str = "") -> Tasks:
    """Serves and crawls a folder. It is given the truth by path, and gives it by URL."""
    handler = functools.partial(_QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}/"
        try:
            crawl(job, root + seed, scope="prefix")
        finally:
            server.shutdown()
    return {
        name: {root + path: [_with_urls(item, root) for item in items] for path, items in truth.items()}
        for name, truth in tasks.items()
    }


def _with_urls(item: Item, root: str) -> Item:
    return {name: f"{root}{value}" if name in ("image", "link") else value for name, value in item.items()}


def crawl_pages(job: Path, pages: Mapping[str, str], tasks: Tasks) -> Tasks:
    """Like `crawl_folder`, for pages by their paths. They are served in the charset of their time."""
    with tempfile.TemporaryDirectory() as folder:
        for path, html in pages.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(html.encode("cp1252", "xmlcharrefreplace"))
        return crawl_folder(job, Path(folder), tasks)
