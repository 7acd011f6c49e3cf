"""Writes one Markdown file for each page, with YAML front matter, laid out by host and path."""

import contextlib
import hashlib
import json
import os
import re
import unicodedata
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

from fastcrawl._content.record import METADATA_FIELDS
from fastcrawl._store.catalog.exports import Row
from fastcrawl.errors import FastcrawlError

MAX_NAME_BYTES = 100
MAX_FOLDERS = 12
FRONT_MATTER = ("url", "title", "fetched_at", "change", *METADATA_FIELDS)
_UNFINISHED = ".fastcrawl-unfinished"
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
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
    return f"_{name}" if not name or _RESERVED_ON_WINDOWS.match(name) else name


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
    names: list[str] = []
    try:
        os.makedirs(folder, exist_ok=True)
        for row in rows:
            if row["markdown"]:
                names = path_of(row["url"], row.get("key_space", ""))
                _write_file(folder, names, f"{front_matter(row)}\n{row['markdown']}\n")
                count += 1
    except OSError as error:
        is_in_the_way = isinstance(error, NotADirectoryError | FileExistsError)
        cause = "a file or a symbolic link is where a folder should be" if is_in_the_way else error.strerror
        raise FastcrawlError(f"cannot write to {os.path.join(folder, *names)}: {cause}.") from None
    return count


def _write_file(root: str, names: list[str], text: str) -> None:
    """Follows no symbolic link below the root, so nothing is written outside it."""
    with contextlib.ExitStack() as stack:
        folder = os.open(root, os.O_DIRECTORY)
        stack.callback(os.close, folder)
        for name in names[:-1]:
            with contextlib.suppress(FileExistsError):
                os.mkdir(name, dir_fd=folder)
            folder = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            stack.callback(os.close, folder)
        with contextlib.suppress(FileNotFoundError):
            os.unlink(_UNFINISHED, dir_fd=folder)
        descriptor = os.open(_UNFINISHED, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        with open(descriptor, "wb") as file:
            file.write(text.encode())
        os.replace(_UNFINISHED, names[-1], src_dir_fd=folder, dst_dir_fd=folder)
