"""Writes the archive as one WACZ 1.1.1 file: the WARC files, their index and a list of the pages."""

import contextlib
import hashlib
import json
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import BinaryIO, NamedTuple

from fastcrawl import _core
from fastcrawl._archive.archive import Archive, archive_of
from fastcrawl._catalog import Catalog
from fastcrawl._catalog.exports import HTML_TYPES, SUCCESSES
from fastcrawl._export import cdxj
from fastcrawl._export.allowed_archive import copy_of_allowed
from fastcrawl._export.purposes import UsageFilter
from fastcrawl._jobs.workers import ShowProgress
from fastcrawl._model.capture import Place
from fastcrawl._model.times import iso_time


class _Contents(NamedTuple):
    """The WARC files of a package, and the lines of their index."""

    archive: Archive
    lengths: Iterable[tuple[int, int]]
    """The number and the length of each segment."""
    index_lines: Iterable[bytes]


def write(job: UsageFilter, file: BinaryIO, spool: str | None, show_progress: ShowProgress) -> int:
    """Writes the package, and gives the number of pages. Temporary files go in the folder `spool`."""
    with _contents(job, spool, show_progress) as contents:
        return _write_package(job, contents, file, spool)


@contextlib.contextmanager
def _contents(job: UsageFilter, spool: str | None, show_progress: ShowProgress) -> Iterator[_Contents]:
    """Gives the job's own WARC files, or with a purpose, a copy of what is allowed in them."""
    if job.purpose:
        with copy_of_allowed(job, spool, show_progress) as copy:
            lines = cdxj.lines_of(copy.archive, copy.captures())
            yield _Contents(copy.archive, copy.archive.sizes(), cdxj.in_order(lines, show_progress))
    else:
        archive = archive_of(job.catalog)
        lines = cdxj.lines_of(archive, job.catalog.captures.all())
        yield _Contents(archive, _lengths(job.catalog, archive), cdxj.in_order(lines, show_progress))


def _lengths(catalog: Catalog, archive: Archive) -> Iterator[tuple[int, int]]:
    exact = catalog.segments.exact_lengths()
    for segment, least in list(catalog.segments.in_order()):
        if length := exact.get(segment, max(least, archive.size(segment) or 0)):
            yield segment, length


def _write_package(job: UsageFilter, contents: _Contents, file: BinaryIO, spool: str | None) -> int:
    archive, lengths, index = contents
    resources = []
    pages = 0

    def page_list() -> Iterator[bytes]:
        nonlocal pages
        yield _line({"format": "json-pages-1.0", "id": "pages", "title": "All Pages"})
        for line in _pages(job):
            pages += 1
            yield line

    with zipfile.ZipFile(file, "w") as package:
        resources.append(_add_lines(package, "indexes/index.cdx", index, spool))
        resources.append(_add_lines(package, "pages/pages.jsonl", page_list(), spool))
        # The lengths are read last, so that they cover the index even while a crawl goes on.
        for segment, length in lengths:
            blocks = archive.read_blocks(Place(segment, 0, length))
            path = f"archive/{archive.name(segment)}"
            resources.append(_add(package, path, blocks, length, zipfile.ZIP_STORED))
        description = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "software": f"fastcrawl/{_core.VERSION}",
            "created": f"{iso_time(time.time())[:19]}Z",
            "resources": resources,
        }
        entry = _add_lines(package, "datapackage.json", [_line(description)], spool)
        digest = _line({"path": entry["path"], "hash": entry["hash"]})
        _add_lines(package, "datapackage-digest.json", [digest], spool)
    return pages


def _pages(job: UsageFilter) -> Iterator[bytes]:
    for row, response, is_refused in job.judged(SUCCESSES):
        if response and not is_refused and row["method"] == "GET" and row["content_type"] in HTML_TYPES:
            yield _line({"url": response.url, "ts": row["fetched_at"], "title": row["title"] or response.url})


def _add_lines(
    package: zipfile.ZipFile, path: str, lines: Iterable[bytes], spool: str | None
) -> dict[str, object]:
    """Adds a compressed file. It is written to a temporary file first, to learn its size."""
    with tempfile.TemporaryFile(dir=spool) as copy:
        copy.writelines(lines)
        size = copy.tell()
        copy.seek(0)
        return _add(package, path, copy, size, zipfile.ZIP_DEFLATED)


def _add(
    package: zipfile.ZipFile, path: str, pieces: Iterable[bytes], size: int, compression: int
) -> dict[str, object]:
    """Adds a file of a known size, and gives its entry for datapackage.json."""
    info = zipfile.ZipInfo(path, time.gmtime()[:6])
    info.compress_type, info.external_attr = compression, 0o644 << 16
    digest = hashlib.sha256()
    # The central entry gets a ZIP64 field only for a large file, and so must the local header. ReplayWeb.page
    # computes where a file begins from its central entry, if that has no extra field.
    with package.open(info, "w", force_zip64=size > zipfile.ZIP64_LIMIT) as member:
        for piece in pieces:
            member.write(piece)
            digest.update(piece)
    return {
        "name": path.rpartition("/")[2],
        "path": path,
        "hash": f"sha256:{digest.hexdigest()}",
        "bytes": info.file_size,
    }


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"
