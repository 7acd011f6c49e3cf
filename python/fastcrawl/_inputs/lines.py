"""Reads lists of URLs as people save them: in UTF-8 or UTF-16, with any line ending, gzipped or not."""

import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator

from fastcrawl._bucket import Bucket, BucketError, is_bucket_url
from fastcrawl.errors import UsageError

BLOCK_BYTES = 256 * 1024
MAX_LINE_BYTES = 1024 * 1024
"""A longer line is cut to bound memory, and is marked so that it is reported as not being a URL."""
_SPACES = " \x0b\x0c\x1a\xa0\u200b\u3000"
# A table's row that begins with a rank such as #1, or with a spreadsheet's #N/A, is not a comment.
_COMMENT = re.compile(r"\s*#(?!(\d+|N/A|[A-Z/0]+[!?])[,;|\t])")
_GZIP_MAGIC = b"\x1f\x8b"
_UNSUPPORTED_MAGIC = {
    b"PK\x03\x04": "a zip file or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zX": "compressed with xz",
}


def display_name(path: str) -> str:
    return "standard input" if path == "-" else path


def blocks(path: str) -> Iterator[bytes]:
    """Yields blocks of whole lines in UTF-8, as soon as they can be read. `-` is standard input."""
    try:
        with _open(path) as file:
            is_gzip = file.peek(2).startswith(_GZIP_MAGIC)
            yield from _whole_lines(_as_utf8(gzip.GzipFile(fileobj=file) if is_gzip else file, path))
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(f"{display_name(path)} is a gzip file that is damaged or cut short.") from None
    except BucketError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"cannot read {display_name(path)}: {error.strerror}.") from None


def _open(path: str) -> io.BufferedReader:
    if is_bucket_url(path):
        return Bucket(path).open("")
    return open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")


def numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    """Yields the lines that are not blank. Bytes that are not UTF-8 become lone surrogates."""
    lines = (
        line for block in blocks(path) for line in block.decode(errors="surrogateescape").split("\n")[:-1]
    )
    for number, line in enumerate(lines, 1):
        # Tabs stay, since they may separate empty cells.
        line = line.lstrip("\ufeff").strip(_SPACES)
        if line.strip():
            yield number, line


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def _as_utf8(stream: io.BufferedIOBase, path: str) -> Iterator[bytes]:
    """Yields the stream in pieces, converted if a BOM or a zero byte shows that it is in UTF-16."""
    piece = stream.read(4)
    if piece in _UNSUPPORTED_MAGIC:
        raise UsageError(f"{display_name(path)} is {_UNSUPPORTED_MAGIC[piece]}; give it as plain text.")
    encoding = None
    if piece.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif piece[:2].count(0) == 1:
        encoding = "utf-16-le" if piece[0] else "utf-16-be"
    decoder = codecs.getincrementaldecoder(encoding)("replace") if encoding else None
    while piece:
        yield decoder.decode(piece).encode() if decoder else piece
        piece = stream.read1(BLOCK_BYTES)


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Cuts the pieces at line ends, and ends every line with a single line feed."""
    rest = b""
    after_return = False
    for piece in filter(None, pieces):
        if after_return:  # A CRLF may be split between two pieces.
            piece = piece.removeprefix(b"\n")
        after_return = piece.endswith(b"\r")
        if b"\r" in piece:
            piece = piece.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines, end, rest = (rest + piece).rpartition(b"\n")
        if end:
            yield lines + end
        if len(rest) > MAX_LINE_BYTES:
            rest = b"(too long) " + rest[:200].removeprefix(b"(too long) ")
    if rest:
        yield rest + b"\n"
