"""Reads the records of an uncompressed WARC file, and finds the next record after one that is damaged.

warcio stops at a bad gzip member or a wrong length, and refuses a file that is gzipped as a whole.
"""

import base64
import hashlib
import io
import os
import re
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

BLOCK_BYTES = 1 << 20
MAX_HEADER_BYTES = 256 * 1024
_VERSION = re.compile(rb"WARC/\d\.\d+\r?\n")
_LONGEST_MATCH = 64
_ALGORITHMS = ("sha1", "sha256", "sha512", "md5")


class Region(NamedTuple):
    """A range of bytes in an open file. Any number of regions can share the descriptor."""

    descriptor: int
    start: int
    length: int

    def part(self, start: int, length: int | None = None) -> "Region":
        rest = max(0, self.length - start)
        return Region(self.descriptor, self.start + start, rest if length is None else min(length, rest))

    def read(self, start: int, length: int) -> bytes:
        if not 0 <= start < self.length:
            return b""
        return os.pread(self.descriptor, min(length, self.length - start), self.start + start)

    def pieces(self) -> Iterator[bytes]:
        return (self.read(start, BLOCK_BYTES) for start in range(0, self.length, BLOCK_BYTES))

    def open(self) -> BinaryIO:
        return io.BufferedReader(_RegionFile(self))

    def find(self, pattern: re.Pattern[bytes], start: int) -> int:
        """Returns the offset of the first match from `start` on, or else the region's length."""
        window = io.DEFAULT_BUFFER_SIZE
        while start < self.length:
            match = pattern.search(self.read(start, window + _LONGEST_MATCH))
            if match and match.start() < window:
                return start + match.start()
            start, window = start + window, min(2 * window, BLOCK_BYTES)
        return self.length


class _RegionFile(io.RawIOBase):
    def __init__(self, region: Region) -> None:
        self._region = region
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + (0, self._position, self._region.length)[whence]
        if position < 0:
            raise ValueError("an offset lies before the start of the file")
        self._position = position
        return self._position

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._region.read(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)


class Record(NamedTuple):
    """A WARC record whose length is right, and whose block has its digest if it declares one."""

    offset: int
    fields: dict[str, str]
    """The named fields, in lower case and without their "WARC-" prefix."""
    block: Region
    is_verified: bool
    """Whether a digest has shown that the block is as it was written."""

    @property
    def kind(self) -> str:
        return self.fields["type"].lower()

    def uri(self, name: str) -> str:
        """Returns a field that holds a URI, without the angle brackets that wget puts round any."""
        return self.fields.get(name, "").removeprefix("<").removesuffix(">")


class Damage(NamedTuple):
    """A record that cannot be read."""

    offset: int
    cause: str


class _BadRecord(Exception):
    pass


_NOT_BLANK = re.compile(rb"[^\r\n\0]")


def records_in(file: Region) -> Iterator[Record | Damage]:
    offset = 0
    while (offset := next_content(file, offset)) < file.length:
        try:
            fields, block = _read_frame(file, offset)
        except _BadRecord as error:
            yield Damage(offset, str(error))
            offset = file.find(_VERSION, offset + 1)
            continue
        # wget gives a revisit record the digest of another block.
        is_revisit = fields["type"].lower() == "revisit"
        digest = None if is_revisit else Digest.parse(fields.get("block-digest", ""))
        if digest and not digest.is_of(block.pieces()):
            yield Damage(offset, "its WARC-Block-Digest does not match")
        else:
            yield Record(offset, fields, block, is_verified=digest is not None)
        offset = block.start + block.length - file.start


def next_content(file: Region, offset: int) -> int:
    """Returns the offset of what follows the line breaks between two records, and any padding."""
    return file.find(_NOT_BLANK, offset)


def _read_frame(file: Region, offset: int) -> tuple[dict[str, str], Region]:
    with file.part(offset, MAX_HEADER_BYTES).open() as header:
        if not _VERSION.fullmatch(header.readline(_LONGEST_MATCH)):
            raise _BadRecord("no WARC record begins here")
        fields = _read_fields(header)
        start = offset + header.tell()
    if "type" not in fields or not re.fullmatch("[0-9]{1,18}", fields.get("content-length", "")):
        raise _BadRecord("it has no valid WARC-Type or Content-Length")
    length = int(fields["content-length"])
    if start + length > file.length:
        raise _BadRecord("it is cut short, or its Content-Length is too large")
    rest = file.read(start + length, _LONGEST_MATCH)
    if not rest.startswith(b"\r\n\r\n") and rest.lstrip(b"\r\n")[:5] not in (b"", b"WARC/"):
        raise _BadRecord("it does not end where its Content-Length says")
    return fields, file.part(start, length)


def _read_fields(header: BinaryIO) -> dict[str, str]:
    fields: dict[str, str] = {}
    name = ""
    while (line := header.readline()) not in (b"\r\n", b"\n"):
        if not line.endswith(b"\n") or (_VERSION.search(line) and b":" not in line):
            raise _BadRecord("its header is cut short")
        # A byte that is not UTF-8 gets the form that it has in a URL.
        text = re.sub("[\udc80-\udcff]", _escaped, line.decode(errors="surrogateescape"))
        if text[0] in " \t" and name:
            fields[name] = f"{fields[name]} {text.strip()}".strip()
        else:
            name, _, value = text.partition(":")
            name = name.strip().lower().removeprefix("warc-")
            if name == "type" and name in fields:
                raise _BadRecord("its header is cut short")
            fields[name] = value.strip()
    return fields


def _escaped(byte: re.Match[str]) -> str:
    return f"%{ord(byte[0]) & 0xFF:02X}"


class Digest(NamedTuple):
    """The value of a field such as WARC-Payload-Digest."""

    algorithm: str
    value: bytes

    @classmethod
    def parse(cls, field: str) -> "Digest | None":
        """Reads a digest in Base32, hexadecimal or Base64. Returns None if its algorithm is unknown."""
        label, _, text = field.partition(":")
        if (algorithm := label.lower().replace("-", "")) not in _ALGORITHMS:
            return None
        size, text = hashlib.new(algorithm, usedforsecurity=False).digest_size, text.strip().rstrip("=")
        try:
            if len(text) == 2 * size:
                return cls(algorithm, bytes.fromhex(text))
            if len(text) == (8 * size + 4) // 5:
                return cls(algorithm, base64.b32decode(text + "=" * (-len(text) % 8), casefold=True))
            return cls(algorithm, base64.urlsafe_b64decode(f"{text}=="))
        except ValueError:
            return cls(algorithm, b"")

    def is_of(self, pieces: Iterator[bytes]) -> bool:
        hasher = hashlib.new(self.algorithm, usedforsecurity=False)
        for piece in pieces:
            hasher.update(piece)
        return hasher.digest() == self.value

    def __str__(self) -> str:
        """Returns the form that our own archive uses, whichever the field had."""
        return f"{self.algorithm}:{base64.b32encode(self.value).decode()}"
