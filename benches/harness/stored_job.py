"""Makes a job through the real Store, with no crawl."""

import itertools
from collections.abc import Iterable
from pathlib import Path

from fastcrawl._archive.archive import archive_of
from fastcrawl._archive.exchanges import exchange_of
from fastcrawl._archive.writer import CaptureWriter
from fastcrawl._catalog import Catalog
from fastcrawl._fetcher.http import timeouts
from fastcrawl._files.folder import Folder
from fastcrawl._jobs import opening
from fastcrawl._model.batch import Poll
from fastcrawl._model.http import HttpRequest, HttpResponse
from fastcrawl._model.request import Request
from fastcrawl._model.result import Result, ResultBatch
from fastcrawl._settings.sources import read_options
from fastcrawl._store.store import Store

HEAD = [b"HTTP/1.1 200 OK", b"Content-Type: text/html"]

Page = tuple[str, bytes, dict[str, object]]
"""A URL, its body, and further fields of its Result."""


def store_pages(path: Path, pages: Iterable[Page], **options: object) -> None:
    folder, remaining = Folder(path), iter(pages)
    with opening.open_job(folder, read_options(options), print) as opened:
        store, rules = Store(folder, opened.settings), opened.settings.rules()
        usual = timeouts.usual(opened.settings)
        with Catalog.open(folder) as catalog:
            writer = CaptureWriter("fetcher", archive_of(catalog))
        while some := list(itertools.islice(remaining, 2000)):
            results = ResultBatch()
            for url, body, fields in some:
                exchange = exchange_of(
                    HttpRequest(url, {}, 0, bool, usual), HttpResponse(200, body=body, head_lines=HEAD), 1e9
                )
                page = Result(Request(rules.key(url), url, 1, url), 1e9, 200, size=len(body))
                results.add(page._replace(exchange=exchange, **fields))
            ((_, answer),) = store.receive([writer.query(results)], 1e9)
            ((_, commits),) = store.receive([writer.write(results, answer)], 1e9)
            store.receive([Poll(cursor=commits.head, trim=commits.head, idle=False)], 1e9)
        store.close()
