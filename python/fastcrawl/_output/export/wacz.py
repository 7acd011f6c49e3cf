"""Writes the archive as one WACZ 1.1.1 file: the WARC files, their index and a list of the pages."""

import hashlib
import itertools
import json
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from fastcrawl import _core
from fastcrawl._model.capture import Place
from fastcrawl._model.times import iso_time
from fastcrawl._output.export import cdxj
from fastcrawl._store.bodies.archive import body_store_of, read_blocks
from fastcrawl._store.catalog import Catalog
from fastcrawl._store.catalog.exports import RecordFilter


def write(catalog: Catalog, index: Iterable[str], file: BinaryIO) -> int:
    """`index` holds the lines of a CDXJ index. Gives the number of pages."""
    bodies = body_store_of(catalog)
    resources = []
    pages = 0

    def counted(lines: Iterator[bytes]) -> Iterator[bytes]:
        nonlocal pages
        for line in lines:
            pages += 1
            yield line

    with zipfile.ZipFile(file, "w") as package:
        resources.append(_add(package, "indexes/index.cdx", cdxj.in_order(index)))
        header = _line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
        resources.append(
            _add(package, "pages/pages.jsonl", itertools.chain([header], counted(_pages(catalog))))
        )
        # The lengths are read last, so that they cover the index even while a crawl goes on.
        exact = catalog.segments.exact_lengths()
        for segment, least in sorted(catalog.segments.lengths().items()):
            if length := exact.get(segment, max(least, bodies.size(segment) or 0)):
                blocks = read_blocks(bodies, Place(segment, 0, length))
                resources.append(_add(package, f"archive/{bodies.name(segment)}", blocks, zipfile.ZIP_STORED))
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": f"fastcrawl/{_core.VERSION}",
            "created": f"{iso_time(time.time())[:19]}Z",
            "resources": resources,
        }
        entry = _add(package, "datapackage.json", [_line(description)])
        _add(package, "datapackage-digest.json", [_line({"path": entry["path"], "hash": entry["hash"]})])
    return pages


def _pages(catalog: Catalog) -> Iterator[bytes]:
    for row, response in catalog.exports.records(
        RecordFilter(frozenset(range(200, 300))), with_responses=True
    ):
        if (
            response
            and row["method"] == "GET"
            and row["content_type"] in ("text/html", "application/xhtml+xml", None)
        ):
            yield _line({"url": response.url, "ts": row["fetched_at"], "title": row["title"] or response.url})


def _add(
    package: zipfile.ZipFile, path: str, pieces: Iterable[bytes], compression: int = zipfile.ZIP_DEFLATED
) -> dict[str, object]:
    """Gives the file's entry for datapackage.json."""
    info = zipfile.ZipInfo(path, time.gmtime()[:6])
    info.compress_type, info.external_attr = compression, 0o644 << 16
    digest, size = hashlib.sha256(), 0
    with package.open(info, "w", force_zip64=True) as member:
        for piece in pieces:
            member.write(piece)
            digest.update(piece)
            size += len(piece)
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "hash": f"sha256:{digest.hexdigest()}",
        "bytes": size,
    }


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
