"""Writes one Markdown file for each page, with YAML front matter, laid out by host and path."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from fastcrawl._content.record import METADATA_FIELDS
from fastcrawl._output.export import tree
from fastcrawl._output.export.file_names import RESERVED_ON_WINDOWS
from fastcrawl._store.catalog.exports import Row

MAX_NAME_BYTES = 100
MAX_FOLDERS = 12
FRONT_MATTER = ("url", "title", "fetched_at", "change", *METADATA_FIELDS)
_NOT_FOR_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def path_of(url: str, key_space: str = "") -> list[str]:
    """The folders and the file name. They depend on the request alone, and no two requests share them.

    If the names do not spell out the whole URL in lower case, or the request is not a GET and so has a
    `key_space`, the file's name ends in a hash.
    """
    # The route of a single-page application is laid out like a path.
    parts = urlsplit(re.sub("/?#!?/?", "/", url, count=1))
    port = parts.port or (80 if parts.scheme == "http" else None)
    site = f"{parts.hostname}_{port}" if port or parts.scheme != "https" else str(parts.hostname)
    *folders, last = [site, *parts.path.split("/")[1:]] if parts.path else [site, ""]
    safe_folders = [re.sub(r"(?i)\.md$", "_md", _safe(name)) for name in folders[:MAX_FOLDERS]]
    name = _safe(last or "index")
    is_spelled_out = [*safe_folders, name] == [each.lower() for each in (*folders, last or "index")]
    if (
        key_space
        or not is_spelled_out
        or last == "index"
        or re.search("[?#]", url)
        or parts.username
        or not url.isascii()
    ):
        name = _safe(f"{name}_{parts.query}") if parts.query else name
        name += "~" + hashlib.blake2b(f"{url}{key_space}".encode(), digest_size=6).hexdigest()
    return [*safe_folders, f"{name}.md"]


def _safe(segment: str) -> str:
    name = re.sub(r"[^\w.-]", "_", unicodedata.normalize("NFC", unquote(segment)))
    name = re.sub(r"^[.-]|\.$", "_", name.encode()[:MAX_NAME_BYTES].decode(errors="ignore"))
    return f"_{name}" if not name or RESERVED_ON_WINDOWS.match(name) else name


def front_matter(row: Row) -> str:
    """Each value is written as in JSON, which YAML always reads back as the same text."""
    lines = "".join(
        f"{name}: {json.dumps(row[name], ensure_ascii=False)}\n" for name in FRONT_MATTER if name in row
    )
    escaped = _NOT_FOR_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", lines)
    return f"---\n{escaped}---\n"


def write(rows: Iterable[Row], folder: str) -> int:
    """Gives the number of files. A page without content gets none, and other files in the folder stay."""
    count = 0
    tree.make_root(folder)
    for row in rows:
        if row["markdown"]:
            text = f"{front_matter(row)}\n{row['markdown']}\n"
            tree.write_file(folder, path_of(row["url"], row.get("key_space", "")), [text.encode()])
            count += 1
    return count
