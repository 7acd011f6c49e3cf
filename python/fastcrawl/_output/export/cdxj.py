"""Writes the archive's index in the CDXJ format that pywb reads."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import BinaryIO
from urllib.parse import quote_from_bytes, unquote_to_bytes

from fastcrawl import _core
from fastcrawl._store.bodies.archive import body_store_of
from fastcrawl._store.catalog import Catalog

_SESSION = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def lines(catalog: Catalog) -> Iterator[str]:
    """One line for each response in the archive, in the order of the archive."""
    bodies = body_store_of(catalog)
    for capture in catalog.captures.all():
        fields = {
            "url": capture.url,
            "mime": "warc/revisit" if capture.original else capture.media_type or "unk",
            "status": str(capture.status),
            "digest": capture.digest.partition(":")[2],
            "length": str(capture.length),
            "offset": str(capture.offset),
            "filename": bodies.name(capture.segment),
        }
        timestamp = re.sub("[^0-9]", "", capture.date)[:14]
        yield f"{surt(capture.url)} {timestamp} {json.dumps(fields)}\n"


def write_sorted(lines: Iterable[str], file: BinaryIO) -> int:
    """Gives the number of lines. A temporary database sorts them, so that they need not fit in memory."""
    with contextlib.closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE lines (line)")
        count = db.executemany("INSERT INTO lines VALUES (?)", zip(lines, strict=True)).rowcount
        file.writelines(line.encode() for (line,) in db.execute("SELECT line FROM lines ORDER BY line"))
    return count


def surt(url: str) -> str:
    """The form under which replay tools look a fetch URL up in an index."""
    host, port = _core.host_of(url), re.search(r":\d+$|$", _core.origin_of(url))
    path, _, query = url[url.index("/", 8) :].partition("?")
    labels = re.sub(r"^www\d*\.", "", host.strip("[]").rstrip(".")).split(".")
    pairs = sorted(pair.split("=", 1) for pair in _SESSION.sub("", _plain(query)).split("&"))
    query = "&".join(map("=".join, pairs))
    path = "/" + re.sub("/+", "/", _plain(path)).strip("/")
    return f"{','.join(reversed(labels))}{port[0] if port else ''}){path}{'?' * bool(query)}{query}"


def _plain(part: str) -> str:
    """In lower case, with as few escapes as can be."""
    text = part.encode()
    while (plainer := unquote_to_bytes(text)) != text:
        text = plainer
    return quote_from_bytes(text, "!\"$&'()*+,-./:;<=>?@[\\]^_`{|}~").lower()
