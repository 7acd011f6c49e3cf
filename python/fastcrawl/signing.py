"""`keys`, which makes a key for Web Bot Auth and the directory that publishes it."""

import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from fastcrawl._files.outputs import refuse_job_file
from fastcrawl._settings import flag
from fastcrawl._settings.sources import read_options
from fastcrawl._signing import directory
from fastcrawl._signing.keys import MAX_FILE_BYTES, PrivateKey, create_key_file
from fastcrawl.errors import UsageError

__all__ = ["KeyDirectory", "keys"]

DEFAULT_KEY = "key.pem"
DEFAULT_OUTPUT = "http-message-signatures-directory"


@dataclass(frozen=True)
class KeyDirectory:
    """What `keys` has written. Nothing in it is secret."""

    path: Path
    """The file to serve at /.well-known/http-message-signatures-directory."""
    headers: dict[str, str]
    """The headers of that response."""
    expires: datetime | None
    """When the signature in `headers` ends. It is None if they have none, for want of `signature_agent`."""
    key_ids: dict[str, str]
    """The id of each key, by the path of its file."""
    created: tuple[str, ...]
    """The paths of the keys that are new."""


def keys(
    *files: str | os.PathLike[str],
    signature_agent: str | None = None,
    output: str | os.PathLike[str] = DEFAULT_OUTPUT,
) -> KeyDirectory:
    """Makes an Ed25519 key for `sign`, and writes the directory of public keys that sites look up.

    Args:
        *files: The files of the private keys, by default key.pem. One that does not exist is made, with the
            mode 0600. One that exists is read, and never changed.
        signature_agent: The https:// site that will serve the directory. With it, the response is signed.
        output: The directory's file. It may replace an earlier directory, but no other file.

    Returns:
        The directory's path, and the headers with which to serve it.

    Raises:
        UsageError: A file has no Ed25519 private key or cannot be written, or the URL cannot be used.

    Example:
        headers = fastcrawl.keys("key.pem", signature_agent="https://bot.example.com").headers
    """
    agent = read_options({"signature_agent": signature_agent}, spell=flag)["signature_agent"]
    paths = list(dict.fromkeys(map(_key_path, files or [DEFAULT_KEY])))
    output = Path(output).expanduser()
    found = {path: PrivateKey.read(path) for path in paths if os.path.lexists(path)}
    created = tuple(path for path in paths if path not in found)
    try:
        _check_outputs(output, paths)
        for path in created:
            create_key_file(path)
            found[path] = PrivateKey.read(path)
        published = list(dict.fromkeys(found[path] for path in paths))
        output.write_bytes(directory.directory_of(published))
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or 'a file'}: {error.strerror}.") from None
    headers, expires = {"Content-Type": directory.MEDIA_TYPE}, None
    if agent:
        now = int(time.time())
        headers |= directory.proof_headers(published, agent, now, now + directory.LIFETIME)
        expires = datetime.fromtimestamp(now + directory.LIFETIME, UTC)
    return KeyDirectory(output, headers, expires, {path: found[path].thumbprint for path in paths}, created)


def _key_path(file: str | os.PathLike[str]) -> str:
    path: str | None = read_options({"sign": file}, spell=lambda _: "a key")["sign"]
    if not path or path == "-" or "://" in path:
        raise UsageError(f"a key must be a file, such as {DEFAULT_KEY}; a site goes after --signature-agent.")
    return path


def _check_outputs(output: Path, key_paths: list[str]) -> None:
    """Refuses to write the directory over a key or any other file, and to write over a job's files."""
    for path in (str(output), *key_paths):
        refuse_job_file(path)
    if os.path.realpath(output) in map(os.path.realpath, key_paths):
        raise UsageError(f"{output} cannot be both a key and the directory; give --output another name.")
    if output.exists() and not _holds_directory(output):
        raise UsageError(f"{output} exists, and is not a key directory; give --output another file's name.")


def _holds_directory(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    return directory.is_directory(path.read_bytes())
