"""Opens the files to import, undoes their zip and gzip layers, and reads the block of a record again later.

A gzip member is inflated into a temporary file, so no record has to fit in memory. Its bytes stay there only
if it holds several records, since those could not be found again without inflating all before them.
"""

import contextlib
import os
import re
import stat
import struct
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from fastcrawl._files.folder import Folder
from fastcrawl._importer.records import BLOCK_BYTES, Damage, Record, Region, next_content, records_in
from fastcrawl.errors import UsageError

_GZIP = b"\x1f\x8b\x08"
_GZIP_START = re.compile(_GZIP)
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_HEADER = struct.Struct("<26xHH")
"""A member's local header, which ends with the lengths of its name and its extra field."""
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError)
_MAX_EARLY_FAULTS = 1000
"""Faults are held back until a record shows that their file is an archive at all."""
_DEFLATED_BYTES = 16 * 1024
"""So much is inflated at a time. It grows to 17 MB at most."""


class Fault(NamedTuple):
    """A record that an import could not use."""

    file: str
    """The file as it was named. For a WACZ, the name of the WARC file within it follows."""
    offset: int
    """Where in that file the record, or its gzip member, begins."""
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, offset {self.offset}: {self.cause}"


class Address(NamedTuple):
    """Where a record's block can be read again."""

    path: str | None
    """It is None for the temporary file."""
    member: int | None
    """The offset of the gzip member that holds the block. `start` then counts inflated bytes."""
    start: int
    length: int


class Found(NamedTuple):
    """A record, whose block can be read until the next one is found."""

    record: Record
    file: str
    offset: int
    address: Address

    def fault(self, cause: str) -> Fault:
        return Fault(self.file, self.offset, cause)


class _Source(NamedTuple):
    name: str
    path: str | None
    region: Region


def check_file(path: str) -> None:
    """Raises UsageError for what is plainly no archive. A pipe is judged only when it is read."""
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder; name the WARC or WACZ files in it.")
    if os.path.isfile(path) or not os.path.exists(path):
        with _opened(path) as file:
            _check_start(path, file)


@contextlib.contextmanager
def _opened(path: str) -> Iterator[Region]:
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError as error:
        advice = " Download it first." if "://" in path else ""
        raise UsageError(f"cannot read {path}: {str(error.strerror).lower()}.{advice}") from None
    try:
        yield Region(descriptor, 0, os.fstat(descriptor).st_size)
    finally:
        os.close(descriptor)


def _check_start(name: str, file: Region) -> None:
    start = _start_of(file, 0)
    if start.startswith(b"filedesc:"):
        raise UsageError(f"{name} is in the old ARC format; `warcio recompress` converts it to WARC.")
    if start[1:4] == b"\x2a\x4d\x18" or start.startswith(b"\x28\xb5\x2f\xfd"):
        raise UsageError(f"{name} is compressed with zstd; decompress it first.")
    # The first record of a file that has the name of a WARC may be damaged.
    if not start.startswith((b"WARC/", *_ZIP)) and not (file.length and _is_named_warc(name)):
        raise _no_archive(name, file)


def _no_archive(name: str, file: Region) -> UsageError:
    what = "holds no WARC record" if file.length else "is empty"
    return UsageError(f"{name} {what}; import reads WARC files, plain or gzipped, and WACZ files.")


def _is_named_warc(name: str) -> bool:
    return bool(re.search(r"\.warc(\.gz)?(\.open)?$", name.lower()))


def _start_of(file: Region, offset: int) -> bytes:
    """Returns the first bytes at an offset, inflated if a gzip member begins there."""
    start = file.read(offset, 4096)
    if start.startswith(_GZIP):
        with contextlib.suppress(zlib.error):
            start = zlib.decompressobj(wbits=31).decompress(start, 16)
    return start.lstrip(b"\r\n")


class Sources:
    """The files of one import. Use it as a context manager, which deletes its temporary file."""

    def __init__(self, folder: Folder) -> None:
        self._temporary = tempfile.TemporaryFile(dir=folder.path, buffering=0)  # noqa: SIM115
        self._kept = 0
        """The length of what the temporary file has to keep. All after it is written over."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.close()

    def read(self, path: str) -> Iterator[Found | Fault]:
        """Yields the records of a WARC or WACZ file. Raises UsageError if it turns out to be neither."""
        with _opened(path) as file:
            source = _Source(path, path, file)
            if not stat.S_ISREG(os.fstat(file.descriptor).st_mode):
                source = self._copy(path, iter(lambda: os.read(file.descriptor, BLOCK_BYTES), b""))
                _check_start(path, source.region)
            is_zip = source.region.read(0, 4) in _ZIP
            is_archive = not is_zip and _start_of(source.region, 0).startswith(b"WARC/")
            early_faults: list[Fault] = []
            for found in self._in_package(source) if is_zip else self._in_warc(source):
                if not is_archive and isinstance(found, Fault):
                    early_faults = [*early_faults[:_MAX_EARLY_FAULTS], found]
                    continue
                is_archive = True
                yield from (*early_faults, found)
                early_faults = []
            if early_faults and is_zip:
                raise UsageError(f"no WARC record can be read in {early_faults[0]}.")
            if not is_archive:
                raise _no_archive(path, source.region)

    @contextlib.contextmanager
    def block_at(self, address: Address) -> Iterator[Region]:
        """Gives a block again. It can be read until the next one is asked for."""
        with contextlib.ExitStack() as stack:
            file = (
                stack.enter_context(_opened(address.path)) if address.path else self._spooled(0, self._kept)
            )
            if address.member is not None:
                length, _, _ = self._inflate_member(file, address.member, 0)
                file = self._spooled(self._kept, length)
            yield file.part(address.start, address.length)

    def _in_package(self, source: _Source, *, is_nested: bool = False) -> Iterator[Found | Fault]:
        try:
            package = zipfile.ZipFile(source.region.open())
        except _ZIP_ERRORS:
            # The WARC files of a WACZ are stored as they are, so their gzip members can still be found.
            yield Fault(
                source.name, source.region.length, "the zip file is cut short, or its index is damaged"
            )
            yield from self._in_gzip(source, is_salvage=True)
            return
        for info in package.infolist():
            name = f"{source.name}:{info.filename}"
            is_package = info.filename.lower().endswith(".wacz") and not is_nested
            is_wanted = is_package or _is_named_warc(info.filename)
            if not is_wanted or not info.file_size or info.filename.startswith("__MACOSX/"):
                continue
            try:
                member = self._member_of(source, package, info, name)
            except _ZIP_ERRORS as error:
                yield Fault(name, 0, f"it cannot be unpacked ({type(error).__name__})")
                continue
            yield from self._in_package(member, is_nested=True) if is_package else self._in_warc(member)

    def _member_of(
        self, source: _Source, package: zipfile.ZipFile, info: zipfile.ZipInfo, name: str
    ) -> _Source:
        with package.open(info) as member:
            if info.compress_type != zipfile.ZIP_STORED:
                return self._copy(name, iter(lambda: member.read(BLOCK_BYTES), b""))
        lengths = _ZIP_HEADER.unpack(source.region.read(info.header_offset, _ZIP_HEADER.size))
        start = info.header_offset + _ZIP_HEADER.size + sum(lengths)
        return _Source(name, source.path, source.region.part(start, info.file_size))

    def _in_warc(self, source: _Source) -> Iterator[Found | Fault]:
        start = source.region.read(0, 16).lstrip(b"\r\n")
        if start.startswith(_GZIP) or (".gz" in source.name.lower()[-8:] and not start.startswith(b"WARC/")):
            yield from self._in_gzip(source)
            return
        for each in records_in(source.region):
            if isinstance(each, Damage):
                yield Fault(source.name, *each)
            else:
                address = Address(source.path, None, each.block.start, each.block.length)
                yield Found(each, source.name, each.offset, address)

    def _in_gzip(self, source: _Source, *, is_salvage: bool = False) -> Iterator[Found | Fault]:
        """With `is_salvage`, other bytes are expected between the members, and are no damage."""
        file, offset = source.region, 0
        while (offset := next_content(file, offset)) < file.length:
            if is_salvage and (offset := _next_record_member(file, offset)) == file.length:
                return
            members, length, end, error = self._inflate_group(file, offset)
            yield from self._in_group(source, members, length, is_damaged=error is not None)
            offset = end
            if error:
                damaged = members[max(members)]
                offset = _next_record_member(file, damaged + 1)
                yield Fault(source.name, damaged, f"{error}; {offset - damaged:,} bytes are affected")

    def _in_group(
        self, source: _Source, members: dict[int, int], length: int, *, is_damaged: bool
    ) -> Iterator[Found | Fault]:
        """Yields the records of gzip members that have just been inflated. The last may be damaged."""
        plain = self._spooled(self._kept, length)
        sound_length = max(members) if is_damaged else length
        is_kept = False
        for each in records_in(plain):
            offset = members.get(each.offset, each.offset)
            name = source.name if each.offset in members else f"{source.name} (inflated)"
            if isinstance(each, Damage):
                if each.offset < sound_length:
                    yield Fault(name, offset, each.cause)
                continue
            start = each.block.start - plain.start
            end = start + each.block.length
            is_last = next_content(plain, end) == length
            if is_last and end > sound_length:
                # The record that ends a damaged member is the one that the member's own fault names.
                continue
            if is_last and not each.offset and len(members) == 1:
                address = Address(source.path, source.region.start + offset, start, each.block.length)
            else:
                address, is_kept = Address(None, None, each.block.start, each.block.length), True
            yield Found(each, name, offset, address)
        if is_kept:
            self._kept += length

    def _inflate_group(self, file: Region, offset: int) -> tuple[dict[int, int], int, int, str | None]:
        """Inflates a member, and those after it that begin no record, as the blocks of bgzip do.

        Returns the offset of each by where its content begins; the length of that content; the offset that
        follows; and what is wrong with the last one, if anything is.
        """
        members: dict[int, int] = {}
        length = 0
        while True:
            members[length] = offset
            length, offset, error = self._inflate_member(file, offset, length)
            if error or file.read(offset, 3) != _GZIP or _start_of(file, offset).startswith(b"WARC/"):
                return members, length, offset, error

    def _inflate_member(self, file: Region, offset: int, length: int) -> tuple[int, int, str | None]:
        """Adds a member's content to `length` inflated bytes. Returns their length, its end and any error."""
        inflater = zlib.decompressobj(wbits=31)
        while not inflater.eof:
            if not (piece := file.read(offset, _DEFLATED_BYTES)):
                return length, offset, "the file ends within a gzip member"
            before = inflater.copy()
            try:
                length += self._write(self._kept + length, inflater.decompress(piece))
            except zlib.error:
                # An error discards all that its call has inflated, which may be whole records.
                with contextlib.suppress(zlib.error):
                    for start in range(0, len(piece), 16):
                        length += self._write(
                            self._kept + length, before.decompress(piece[start : start + 16])
                        )
                return length, offset, "the gzip member is damaged"
            offset += len(piece) - len(inflater.unused_data)
        return length, offset, None

    def _copy(self, name: str, pieces: Iterable[bytes]) -> _Source:
        start = self._kept
        for piece in pieces:
            self._kept += self._write(self._kept, piece)
        return _Source(name, None, self._spooled(start, self._kept - start))

    def _write(self, offset: int, data: bytes) -> int:
        written = 0
        while written < len(data):
            written += os.pwrite(self._temporary.fileno(), data[written:], offset + written)
        return written

    def _spooled(self, start: int, length: int) -> Region:
        return Region(self._temporary.fileno(), start, length)


def _next_record_member(file: Region, offset: int) -> int:
    """Returns the offset of the next gzip member that begins a record, or else the file's length."""
    while (offset := file.find(_GZIP_START, offset)) < file.length:
        if _start_of(file, offset).startswith(b"WARC/"):
            break
        offset += 1
    return offset
