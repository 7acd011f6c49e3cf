"""Reads the lines of a list that a user has saved, with any line ending, gzipped or not."""

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator

from fastcrawl._bucket import Bucket, BucketError, is_bucket_url
from fastcrawl._settings import text_files
from fastcrawl.errors import UsageError

BLOCK_BYTES = 256 * 1024
MAX_LINE_BYTES = 1024 * 1024
"""A longer line is cut to bound memory, and is marked so that it is reported as not being a URL."""
_SPACES = " \x0b\x0c\x1a\xa0\u200b\u3000"
# A table's row that begins with a rank such as #1, or with a spreadsheet's #N/A, is not a comment.
# A comment of JavaScript and the fence of a code block come with lists that were pasted.
_COMMENT = re.compile(r"\s*(#(?!(\d+|N/A|[A-Z/0]+[!?])[,;|\t])|//\s|```\w*$)")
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
    name = display_name(path)
    try:
        with _open(path) as file:
            is_gzip = file.peek(2).startswith(_GZIP_MAGIC)
            texts = text_files.decoded(_pieces(gzip.GzipFile(fileobj=file) if is_gzip else file, name), name)
            yield from _whole_lines(text.encode(errors="surrogateescape") for text in texts)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise UsageError(f"{name} is a gzip file that is damaged or cut short.") from None
    except BucketError as error:
        raise UsageError(str(error)) from None
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}.") from None


def _open(path: str) -> io.BufferedReader:
    if is_bucket_url(path):
        return Bucket(path).open("")
    return open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-")


def text_blocks(path: str) -> Iterator[bytes]:
    """Does what `blocks` does, and refuses a file whose first line shows that it is not text."""
    for index, block in enumerate(blocks(path)):
        if index == 0:
            text_files.check_is_text(block.partition(b"\n")[0].decode(errors="replace"), display_name(path))
        yield block


def numbered_lines(path: str) -> Iterator[tuple[int, str]]:
    """Yields the lines that are not blank. Bytes that are not UTF-8 become lone surrogates."""
    lines = (
        line
        for block in text_blocks(path)
        for line in block.decode(errors="surrogateescape").split("\n")[:-1]
    )
    for number, line in enumerate(lines, 1):
        # Tabs stay, since they may separate empty cells.
        line = line.lstrip("\ufeff").strip(_SPACES)
        if line.strip():
            yield number, line


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def _pieces(stream: io.BufferedIOBase, name: str) -> Iterator[bytes]:
    piece = stream.read(4)
    if piece in _UNSUPPORTED_MAGIC:
        raise UsageError(f"{name} is {_UNSUPPORTED_MAGIC[piece]}; give it as plain text.")
    while piece:
        yield piece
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
