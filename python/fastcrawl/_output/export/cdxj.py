"""The archive's index, in the CDXJ form that pywb reads."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterator
from urllib.parse import quote_from_bytes, unquote_to_bytes

from fastcrawl import _core
from fastcrawl._store.bodies.archive import Files

_ROWS = 1000
_SESSION = re.compile(
    r"(?:(?:jsessionid|phpsessid|sid)=[0-9a-z]{32}|aspsessionid[a-z]{8}=[a-z]{24}|cfid=[^&]+&cftoken=[^&]+)(?:&|$)"
)


def entries(db: sqlite3.Connection, files: Files) -> Iterator[str]:
    last, (end,) = 0, db.execute("SELECT max(id) FROM captures").fetchone()
    fields = "id, url, date, status, media_type, digest, file, offset, length, original"
    query = f"SELECT {fields} FROM captures WHERE id > ? AND id <= ? ORDER BY id LIMIT {_ROWS}"
    while rows := db.execute(query, (last, end)).fetchall():
        last = rows[-1][0]
        for _, url, date, status, media_type, digest, file, offset, length, original in rows:
            about = {
                "url": url,
                "mime": "warc/revisit" if original else media_type or "unk",
                "status": str(status),
            }
            about |= {"digest": digest.partition(":")[2], "length": str(length), "offset": str(offset)}
            about["filename"] = files.name(file)
            yield f"{surt(url)} {re.sub('[^0-9]', '', date)[:14]} {json.dumps(about)}\n"


def in_order(lines: Iterator[str]) -> Iterator[str]:
    """Sorted in a temporary file."""
    with contextlib.closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE lines (line)")
        db.executemany("INSERT INTO lines VALUES (?)", zip(lines, strict=True))
        yield from (line for (line,) in db.execute("SELECT line FROM lines ORDER BY line"))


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
