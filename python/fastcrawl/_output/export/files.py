"""Writes JSON Lines, and replaces an output file atomically."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import BinaryIO

from fastcrawl._files.temporary import temporary_folder

_UNSAFE_CHARACTERS = re.compile("[\x7f-\x9f\u2028\u2029]")
"""JSON allows these raw, but terminals take some as commands, and line readers take others as line ends."""


def write_jsonl(rows: Iterable[Mapping[str, object]], file: BinaryIO) -> int:
    """Returns the number of rows written."""
    count = 0
    encode = json.JSONEncoder(ensure_ascii=False).encode
    for row in rows:
        file.write(
            _UNSAFE_CHARACTERS.sub(lambda match: f"\\u{ord(match[0]):04x}", encode(row)).encode() + b"\n"
        )
        count += 1
    return count


@contextlib.contextmanager
def replacing(path: str) -> Iterator[BinaryIO]:
    """Opens a file that replaces `path` only once it is complete. A device or pipe is written directly."""
    if os.path.exists(path) and not os.path.isfile(path):
        with open(path, "wb") as file:
            yield file
        return
    path = os.path.realpath(path)
    with temporary_folder(os.path.dirname(path), ".fastcrawl-") as folder:
        with open(os.path.join(folder, "export"), "wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if os.path.exists(path):
            os.chmod(file.name, os.stat(path).st_mode)
        os.replace(file.name, path)
