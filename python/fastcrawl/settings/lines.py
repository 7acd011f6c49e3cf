"""Reads lists of URLs as people save them: in UTF-8 or UTF-16, with any line ending, gzipped or not."""

import codecs
import contextlib
import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from typing import IO, Any

from fastcrawl.errors import UsageError

_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_FILES = {b"PK\x03\x04": "a zip file or a spreadsheet", b"\xd0\xcf\x11\xe0": "a spreadsheet"}


def shown(path: str) -> str:
    return "standard input" if path == "-" else path


@contextlib.contextmanager
def open_text(path: str) -> Iterator[IO[str]]:
    """`-` is standard input. Bytes that are not text come as lone surrogates, which no URL may hold."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            stream: Any = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP_MAGIC) else file
            start = stream.peek(4)[:4]
            if start in _OTHER_FILES:
                raise UsageError(f"{shown(path)} is {_OTHER_FILES[start]}; save it as text, one URL a line.")
            if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
                yield io.TextIOWrapper(stream, "utf-16", "replace")
            elif start[:2].count(0) == 1:
                yield io.TextIOWrapper(stream, "utf-16-le" if start[0] else "utf-16-be", "replace")
            else:
                yield io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(f"{shown(path)} is a gzip file that is damaged or cut short.") from None
    except OSError as error:
        if error.filename is None:
            raise
        raise UsageError(f"cannot read {shown(path)}: {error.strerror}.") from None


def numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    """Without blank lines and comments."""
    with open_text(path) as file:
        for number, line in enumerate(file, 1):
            if (line := line.strip().lstrip("\ufeff")) and not line.startswith("#"):
                yield number, line
