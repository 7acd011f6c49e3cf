"""Where `export` and `report` write: a file, standard output, or a bucket."""

import bz2
import contextlib
import gzip
import json
import lzma
import mimetypes
import os
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, BinaryIO

from fastcrawl._bucket import Bucket
from fastcrawl._files.outputs import refuse_job_file
from fastcrawl._files.temporary import temporary_folder
from fastcrawl.errors import FastcrawlError, UsageError

_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb"),  # noqa: SIM115
}
_TYPES_BY_ENDING = {
    ".bz2": "application/x-bzip2",
    ".cdxj": "text/plain; charset=utf-8",
    ".csv": "text/csv; charset=utf-8",
    ".gz": "application/gzip",
    ".jsonl": "application/jsonl",
    ".md": "text/markdown; charset=utf-8",
    ".parquet": "application/vnd.apache.parquet",
    ".wacz": "application/wacz",
    ".xz": "application/x-xz",
}


def split_compression(output: str) -> tuple[str, str]:
    """Splits off the ending of a compression: "a.csv.gz" gives "a.csv" and ".gz". It is "" without one."""
    name, ending = os.path.splitext(output)
    return (name, ending.lower()) if ending.lower() in _COMPRESSORS else (output, "")


def is_folder(output: str) -> bool:
    """Whether the name is that of a folder, even of one that does not exist."""
    return output != "-" and (os.path.basename(output) in ("", ".", "..") or os.path.isdir(output))


@contextlib.contextmanager
def open_output(output: str) -> Iterator[BinaryIO]:
    """Opens `output`, which must be no file of a job. `-` is standard output. Its ending may compress it."""
    if is_folder(output):
        raise UsageError(f"{output} is a folder; name a file.")
    refuse_job_file(output)
    try:
        if output == "-":
            yield sys.stdout.buffer
            sys.stdout.flush()
        else:
            compressor = _COMPRESSORS.get(split_compression(output)[1], contextlib.nullcontext)
            with replacing(output) as file, compressor(file) as compressed:
                yield compressed
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if output == "-" else output
        raise FastcrawlError(f"cannot write to {name}: {error.strerror}.") from None


@contextlib.contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Turns SIGTERM into an exception, so that a command removes its unfinished file."""
    previous_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous_handler)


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


class Upload:
    """An export into a bucket. It is written to a temporary folder, and uploaded once it is whole."""

    _types: IO[str]
    """The noted types wait in this file, since a mirror can have millions."""

    def __init__(self, url: str, *, is_folder: bool) -> None:
        self._prefix, self._name = Bucket(url).url, ""
        if not is_folder:
            self._prefix, _, self._name = self._prefix.rpartition("/")
            if self._prefix == "s3:/":
                raise UsageError(f"{url} is a whole bucket; name a file in it.")

    def check(self) -> None:
        """Raises UsageError if the upload would be refused."""
        Bucket(self._prefix).check(reads=False)

    def note_type(self, name: str, content_type: str) -> None:
        """Sets the Content-Type of the file that has this path in the export. It works within `staged`."""
        print(json.dumps([name, content_type]), file=self._types)

    @contextlib.contextmanager
    def staged(self) -> Iterator[str]:
        """Gives the path to write to. Files that are written beside it, as a sitemap's are, go along.

        A file whose type is not noted gets the one that its name suggests.
        """
        bucket = Bucket(self._prefix)
        with (
            temporary_folder(tempfile.gettempdir(), "fastcrawl-export-") as folder,
            open(Path(folder, "types"), "w+") as self._types,
        ):
            root = Path(folder, "files")
            root.mkdir()
            yield os.path.join(root, self._name)
            self._types.seek(0)
            for name, content_type in map(json.loads, self._types):
                # Of several jobs, more than one may have written this file.
                if (root / name).exists():
                    _move(bucket, root, name, content_type)
            for path in filter(Path.is_file, root.rglob("*")):
                _move(bucket, root, path.relative_to(root).as_posix(), _type_by_name(path))


def _move(bucket: Bucket, root: Path, name: str, content_type: str) -> None:
    # A site chooses the type, and it becomes a header.
    if not (content_type.isascii() and content_type.isprintable()):
        content_type = _type_by_name(root / name)
    with open(root / name, "rb") as file:
        bucket.put(name, file, {"Content-Type": content_type})
    (root / name).unlink()


def _type_by_name(path: Path) -> str:
    return _TYPES_BY_ENDING.get(path.suffix) or mimetypes.guess_type(path)[0] or "application/octet-stream"
