"""The file of a feed, in which a job can find again what its earlier runs wrote.

Each run writes all the items of its job, so it first takes the earlier output away. That cannot be a plain
truncation: with `-o` the file may hold older items, and other spiders may have appended to it meanwhile.
"""

import contextlib
import enum
import fcntl
import hashlib
import io
import itertools
import json
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

from fastcrawl._export.destination import replacing
from fastcrawl._files.folder import SPIDER_FEEDS, Folder
from fastcrawl.errors import JobError

VERSION = 1
_BLOCK_BYTES = 1 << 20
_MAX_CANDIDATES = 100
"""A piece that has moved is looked for at no more than so many lines that equal its first."""


class Notes:
    """What a job remembers of its feeds. A note is found by its subject, and never names a path to write."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def read(self, subject: str, parse: Callable[[Any], Any]) -> Any:
        """Gives what `parse` makes of the note, or None if there is none."""
        name = self._name_of(subject)
        if (text := self.folder.read(name)) is None:
            return None
        with contextlib.suppress(ValueError, TypeError, KeyError):
            if (note := json.loads(text))["version"] == VERSION:
                return parse(note["value"])
        raise JobError(f"{self.folder.path / name} is damaged, or is from a newer fastcrawl.")

    def write(self, subject: str, value: object) -> None:
        self.folder.make_folder(SPIDER_FEEDS)
        self.folder.replace(self._name_of(subject), json.dumps({"version": VERSION, "value": value}).encode())

    def _name_of(self, subject: str) -> str:
        return f"{SPIDER_FEEDS}/{hashlib.sha256(os.fsencode(subject)).hexdigest()[:32]}.json"


class State(enum.StrEnum):
    WRITTEN = "written"
    APPENDING = "appending"
    """The file may have any beginning of the piece."""
    REPLACING = "replacing"
    """The file has all of the piece, or none."""


class Piece(NamedTuple):
    """Adjacent bytes that the job has put in the file. They are noted before they are written."""

    offset: int
    length: int
    digest: str
    first_line: str
    """The digest of its first line, by which it can be found if it has moved."""
    state: State

    @property
    def end(self) -> int:
        return self.offset + self.length


class Document(NamedTuple):
    """The frame around the items of a format in which one feed cannot follow another."""

    opening_end: bytes
    closing: bytes
    separator: bytes

    def items_in(self, file: BinaryIO) -> range | None:
        """The positions of the items, without the white space after them. It is None for another format."""
        size = file.seek(0, os.SEEK_END)
        head = b"".join(_blocks(file, range(4096)))
        tail_start = max(0, size - 4096)
        tail = b"".join(_blocks(file, range(tail_start, size))).rstrip()
        if self.opening_end not in head or not tail.endswith(self.closing):
            return None
        start = head.index(self.opening_end) + len(self.opening_end)
        return range(start, tail_start + len(tail.removesuffix(self.closing).rstrip()))


class FeedFile:
    """One file that a job's runs write to."""

    def __init__(self, path: str, notes: Notes, warn: Callable[[str], None]) -> None:
        self._name = path
        self._path = os.path.realpath(path)
        self._notes = notes
        self._warn = warn
        self._pieces: list[Piece] = notes.read(self._path, _parse_pieces) or []
        self._last_piece_hash = hashlib.sha256()

    def append(self, data: bytes) -> None:
        """Adds whole lines. A run first calls `rewrite`."""
        with self._locked(), open(self._path, "a+b") as file:
            offset = file.seek(0, os.SEEK_END)
            if offset and os.pread(file.fileno(), 1, offset - 1) not in b"\n\r\0":
                data = b"\n" + data
            piece = _piece_of(io.BytesIO(data), range(len(data)), State.APPENDING)._replace(offset=offset)
            self._note([*self._pieces, piece])
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if self._pieces and self._pieces[-1].end == offset:
            earlier = self._pieces.pop()
            piece = earlier._replace(length=earlier.length + len(data))
        else:
            self._last_piece_hash = hashlib.sha256()
        self._last_piece_hash.update(data)
        self._pieces.append(piece._replace(digest=self._last_piece_hash.hexdigest(), state=State.WRITTEN))

    def settle(self) -> None:
        """Notes that every piece is in the file."""
        self._note(self._pieces)

    def rewrite(self, feed: BinaryIO, *, overwrite: bool, document: Document | None = None) -> None:
        """Puts a feed in the place of the job's earlier output, or of all the content, in one step.

        If the file holds another `document`, the feed's items are added to that.
        """
        with self._locked(), self._opened(is_empty=overwrite) as old:
            earlier = [] if overwrite else list(self._locate(old))
            kept = _gaps_between(earlier, old.seek(0, os.SEEK_END))
            added, separator = range(feed.seek(0, os.SEEK_END)), b""
            if not (overwrite or earlier or added) and os.path.exists(self._path):
                self._pieces = []
                return
            with replacing(self._path) as new:
                for part in kept:
                    new.writelines(_blocks(old, part))
                new.flush()
                with open(new.name, "rb", buffering=0) as copy:
                    closing = b""
                    if document and (others := document.items_in(copy)) is not None:
                        added = document.items_in(feed) or range(0)
                        separator = document.separator if others and added else b""
                        closing = b"".join(_blocks(copy, range(others.stop, new.tell())))
                        new.seek(others.stop)
                    offset = new.tell()
                    new.writelines(itertools.chain([separator], _blocks(feed, added)))
                    written = range(offset, new.tell())
                    new.write(closing)
                    new.flush()
                    pieces = [_piece_of(copy, written, State.WRITTEN)] if written else []
                self._note([piece._replace(state=State.REPLACING) for piece in (*earlier, *pieces)])
            Folder(os.path.dirname(self._path)).sync()
            self._pieces = pieces
            self.settle()

    def can_take(self, document: Document) -> bool:
        """Whether the file is empty, or holds a whole document to which items can be added."""
        with self._opened(is_empty=False) as file:
            return not file.seek(0, os.SEEK_END) or document.items_in(file) is not None

    def _locate(self, file: BinaryIO) -> Iterator[Piece]:
        """The pieces that are in the file, where they are now."""
        size = file.seek(0, os.SEEK_END)
        shift, has_lost_one = 0, False
        offsets: dict[str, deque[int]] = {}
        for noted in self._pieces:
            piece = noted._replace(offset=noted.offset + shift)
            if _is_at(file, piece):
                yield piece
            elif piece.state is State.APPENDING and piece.offset < size < piece.end:
                torn = _piece_of(file, range(piece.offset, size), piece.state)
                if torn.first_line in (piece.first_line, torn.digest):
                    yield torn
            elif piece.state is State.WRITTEN:
                offsets = offsets or _offsets_of_first_lines(file, self._pieces)
                candidates = (piece._replace(offset=offset) for offset in offsets[piece.first_line])
                if moved := next((each for each in candidates if _is_at(file, each)), None):
                    shift = moved.offset - noted.offset
                    yield moved
                else:
                    has_lost_one = True
        if has_lost_one and size:
            self._warn(
                f"{self._name} has changed since this job wrote to it, so all the job's items are added "
                "again, and some may be there twice. -O writes the file anew."
            )

    def _opened(self, *, is_empty: bool) -> BinaryIO:
        return io.BytesIO() if is_empty or not os.path.exists(self._path) else open(self._path, "rb")

    def _note(self, pieces: list[Piece]) -> None:
        self._notes.write(self._path, pieces)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        """Keeps other runs from the file. The lock is on its folder, since the file may be replaced."""
        os.makedirs(os.path.dirname(self._path), exist_ok=True)
        descriptor = os.open(os.path.dirname(self._path), os.O_RDONLY)
        try:
            # Some network file systems cannot lock a folder.
            with contextlib.suppress(OSError):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)


def _parse_pieces(rows: list[list[Any]]) -> list[Piece]:
    return [
        Piece(abs(int(at)), abs(int(size)), whole, first, State(state))
        for at, size, whole, first, state in rows
    ]


def _blocks(file: BinaryIO, part: range) -> Iterator[bytes]:
    for offset in range(part.start, part.stop, _BLOCK_BYTES):
        file.seek(offset)
        if not (block := file.read(min(_BLOCK_BYTES, part.stop - offset))):
            return
        yield block


def _piece_of(file: BinaryIO, part: range, state: State) -> Piece:
    whole, first_line = hashlib.sha256(), hashlib.sha256()
    is_first_line = True
    for block in _blocks(file, part):
        whole.update(block)
        if is_first_line:
            line, newline, _ = block.partition(b"\n")
            first_line.update(line + newline)
            is_first_line = not newline
    return Piece(part.start, len(part), whole.hexdigest(), first_line.hexdigest(), state)


def _is_at(file: BinaryIO, piece: Piece) -> bool:
    return _piece_of(file, range(piece.offset, piece.end), piece.state).digest == piece.digest


def _offsets_of_first_lines(file: BinaryIO, pieces: Iterable[Piece]) -> dict[str, deque[int]]:
    """Where each piece may be now, if another job has taken its own output from before it."""
    offsets: dict[str, deque[int]] = {piece.first_line: deque(maxlen=_MAX_CANDIDATES) for piece in pieces}
    offset = file.seek(0)
    for line in file:
        if (digest := hashlib.sha256(line).hexdigest()) in offsets:
            offsets[digest].appendleft(offset)
        offset += len(line)
    return offsets


def _gaps_between(pieces: Iterable[Piece], size: int) -> list[range]:
    """The parts of a file that belong to no piece. The pieces may overlap."""
    gaps, position = [], 0
    for piece in sorted(pieces):
        gaps.append(range(position, piece.offset))
        position = max(position, piece.end)
    return [*gaps, range(position, size)]
