"""Reads lists of URLs as people save them: in UTF-8 or UTF-16, with any line ending, gzipped or not."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator

from fastcrawl.errors import UsageError

BLOCK = 256 * 1024
LONGEST_LINE = 1024 * 1024
"""A longer line is cut and spoiled, so that it is reported as no URL and memory stays bounded."""
_SPACES = " \x0b\x0c\x1a\xa0\u200b\u3000"
# A row of a table may begin with a rank such as #1, or with a spreadsheet's #N/A.
_COMMENT = re.compile(r"\s*#(?!(\d+|N/A|[A-Z/0]+[!?])[,;|\t])")
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_FILES = {
    b"PK\x03\x04": "a zip file or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
}


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


def blocks(path: str) -> Iterator[bytes]:
    """Whole lines in UTF-8, each with a line feed, as soon as they can be read. `-` is standard input."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            is_gzip = file.peek(2).startswith(_GZIP_MAGIC)
            yield from _whole_lines(_in_utf8(gzip.GzipFile(fileobj=file) if is_gzip else file, path))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(f"{display_name(path)} is a gzip file that is damaged or cut short.") from None
    except OSError as error:
        raise UsageError(f"cannot read {display_name(path)}: {error.strerror}.") from None


def numbered_lines(path: str, *, with_comments: bool = False) -> Iterator[tuple[int, str]]:
    """Without blank lines and comments. Bytes that are not UTF-8 come as lone surrogates."""
    lines = (
        line for block in blocks(path) for line in block.decode(errors="surrogateescape").split("\n")[:-1]
    )
    for number, line in enumerate(lines, 1):
        # Tabs stay, since they may separate empty cells.
        line = line.lstrip("\ufeff").strip(_SPACES)
        if line.strip() and (with_comments or not _COMMENT.match(line)):
            yield number, line


def _in_utf8(stream: io.BufferedIOBase, path: str) -> Iterator[bytes]:
    piece = stream.read(4)
    if piece in _OTHER_FILES:
        raise UsageError(f"{display_name(path)} is {_OTHER_FILES[piece]}; give it as plain text.")
    encoding = None
    if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif piece[:2].count(0) == 1:
        encoding = "utf-16-le" if piece[0] else "utf-16-be"
    decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
    while piece:
        yield decoder.decode(piece).encode() if decoder else piece
        piece = stream.read1(BLOCK)


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    rest, after_return = b"", False
    for piece in filter(None, pieces):
        piece, after_return = piece.removeprefix(b"\n" * after_return), piece.endswith(b"\r")
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines, end, rest = (rest + piece).rpartition(b"\n")
        if end:
            yield lines + end
        if len(rest) > LONGEST_LINE:
            rest = b"(too long) " + rest[:200].removeprefix(b"(too long) ")
    if rest:
        yield rest + b"\n"
