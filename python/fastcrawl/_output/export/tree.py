"""Writes files below a folder, and never outside it."""

import contextlib
import os
from collections.abc import Iterable, Sequence

from fastcrawl.errors import FastcrawlError

_UNFINISHED = ".fastcrawl-unfinished"


def make_root(root: str) -> None:
    try:
        os.makedirs(root, exist_ok=True)
    except OSError as error:
        raise _cannot_write(root, error) from None


def write_file(root: str, names: Sequence[str], pieces: Iterable[bytes]) -> None:
    """`names` are the folders and the file. No symbolic link below the root is followed."""
    try:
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
                file.writelines(pieces)
            os.replace(_UNFINISHED, names[-1], src_dir_fd=folder, dst_dir_fd=folder)
    except OSError as error:
        raise _cannot_write(os.path.join(root, *names), error) from None


def _cannot_write(path: str, error: OSError) -> FastcrawlError:
    is_in_the_way = isinstance(error, NotADirectoryError | FileExistsError)
    cause = "a file or a symbolic link is where a folder should be" if is_in_the_way else error.strerror
    return FastcrawlError(f"cannot write to {path}: {cause}.")
