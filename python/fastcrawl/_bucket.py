"""Reads and writes the objects of an S3 bucket through obstore, and puts its errors into words.

obstore hangs in a process that was forked from one that has used it. So a process that forks must not make
a request here before it does.
"""

import contextlib
import io
import os
import re
import threading
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import cache, cached_property
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from fastcrawl._settings import values
from fastcrawl._settings.extras import import_extra
from fastcrawl.errors import FastcrawlError, UsageError

if TYPE_CHECKING:
    from obstore.store import S3Store

_KEYS_REFUSED = "it refuses the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_CAUSES = {
    "NoSuchBucket": "there is no such bucket",
    "NoSuchKey": "there is no such object",
    "InvalidAccessKeyId": _KEYS_REFUSED,
    "SignatureDoesNotMatch": _KEYS_REFUSED,
    "ExpiredToken": "the keys have expired",
    "AccessDenied": "the keys do not allow that",
    "AuthorizationHeaderMalformed": "it is in another region; set AWS_REGION",
}
_PART_BYTES = 8 << 20
_MAX_PARTS = 9000
"""S3 allows an object 10,000 parts."""
_SOURCES_OF_KEYS = (
    (("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), ("AWS_SESSION_TOKEN",)),
    (("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"), ("AWS_ROLE_SESSION_NAME", "AWS_ENDPOINT_URL_STS")),
    (("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",), ()),
    (("AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"), ()),
    (("AWS_METADATA_ENDPOINT",), ("AWS_IMDSV1_FALLBACK",)),
)
"""The required and the optional variables of each source, in the order in which they are chosen.

Without a complete one, obstore would ask the cloud's metadata address, which the user has not named.
"""
_ANONYMOUS = "AWS_SKIP_SIGNATURE"
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
_REGIONS = ("AWS_REGION", "AWS_DEFAULT_REGION")
_OPTIONS = (
    "AWS_SERVER_SIDE_ENCRYPTION",
    "AWS_SSE_KMS_KEY_ID",
    "AWS_SSE_BUCKET_KEY_ENABLED",
    "AWS_SSE_CUSTOMER_KEY_BASE64",
    "AWS_REQUEST_PAYER",
    "AWS_VIRTUAL_HOSTED_STYLE_REQUEST",
    "AWS_CHECKSUM_ALGORITHM",
    "AWS_UNSIGNED_PAYLOAD",
    "AWS_S3_EXPRESS",
)
_PROXY = "AWS_PROXY_URL"
_NO_PROXY = {"proxy_url": "http://unused.invalid", "proxy_excludes": "*,0.0.0.0/0,::/0"}
"""The client obeys http_proxy and its kin unless it has a proxy. This one exempts every host."""
_OLDER_NAMES = {"AWS_TOKEN": "AWS_SESSION_TOKEN"}
_SERVER_URL = r"https?://[\w.:\[\]-]+(/[\w.~%/-]*)?"
_ENVIRONMENT_LOCK = threading.Lock()


class BucketError(FastcrawlError):
    """The bucket cannot be reached, or refuses a request. That says nothing about what it holds."""


class NoSuchObject(BucketError):
    """The bucket has answered that it does not hold the object."""


class ObjectInfo(NamedTuple):
    size: int
    etag: str


def is_bucket_url(path: str) -> bool:
    return path[:5].lower() == "s3://"


class Bucket:
    """The objects whose names begin with one prefix. The name "" stands for the object at that prefix."""

    def __init__(self, url: str, variables: Mapping[str, str] | None = None) -> None:
        """`variables` take the place of this process's own. No request is made yet."""
        try:
            self.url = values.bucket_url(url)
        except ValueError as error:
            raise UsageError(f"a place in a bucket {error}.") from None
        self._name, _, self._prefix = self.url.removeprefix("s3://").partition("/")
        self._variables = variables_in_environment() if variables is None else variables

    def location(self, name: str) -> str:
        return f"{self.url}/{name}" if name else self.url

    def check(self, *, reads: bool) -> None:
        """Raises UsageError unless objects can be written and deleted and, if `reads`, read and listed."""
        name = f".fastcrawl-probe-{os.urandom(4).hex()}"
        try:
            with self._translating_errors("use", ""):
                self._store.put(self._key(name), b"probe")
                if reads:
                    self._store.get(self._key(name))
                    next(iter(self._store.list(self._prefix or None)), None)
                self._store.delete(self._key(name))
        except BucketError as error:
            raise UsageError(str(error)) from None

    def put(self, name: str, file: IO[bytes], attributes: dict[str, str] | None = None) -> None:
        """Uploads a whole file. The object appears whole, or not at all.

        `attributes` are its Content-Type, and metadata under any other names.
        """
        size = file.seek(0, os.SEEK_END)
        file.seek(0)
        part_bytes = max(_PART_BYTES, size // _MAX_PARTS)
        with self._translating_errors("write to", ""):
            content = file.read() if size <= 2 * part_bytes else file
            self._store.put(
                self._key(name),
                content,
                attributes=attributes,
                use_multipart=content is file,
                chunk_size=part_bytes,
                max_concurrency=2,
            )

    def read(self, name: str, offset: int, length: int) -> bytes:
        """Reads a range of an object. It gives fewer bytes, or none, if the object ends before."""
        if not length:
            return b""
        with self._translating_errors("read", name):
            try:
                return bytes(self._store.get_range(self._key(name), start=offset, length=length))
            except Exception as error:
                if _error_code(error) != "InvalidRange":
                    raise
                return b""

    def open(self, name: str) -> io.BufferedReader:
        return io.BufferedReader(_ObjectReader(self, name))

    def info(self, name: str) -> ObjectInfo:
        with self._translating_errors("read", name):
            found = self._store.head(self._key(name))
        return ObjectInfo(found["size"], found["e_tag"] or str(found["last_modified"]))

    def attributes(self, name: str) -> Mapping[str, str]:
        with self._translating_errors("read", name):
            return self._store.get(self._key(name), options={"head": True}).attributes

    def sizes(self) -> Iterator[tuple[str, int]]:
        """The name and the size of each object, in the order of their names."""
        with self._translating_errors("list", ""):
            for objects in self._store.list(self._prefix or None, chunk_size=1000):
                for each in objects:
                    yield each["path"].removeprefix(f"{self._prefix}/"), each["size"]

    def delete(self, name: str) -> None:
        with contextlib.suppress(NoSuchObject), self._translating_errors("delete", name):
            self._store.delete(self._key(name))

    def _key(self, name: str) -> str:
        return "/".join(filter(None, [self._prefix, name]))

    @cached_property
    def _store(self) -> "S3Store":
        return _open_store(self._name, self._variables)

    @contextlib.contextmanager
    def _translating_errors(self, verb: str, name: str) -> Iterator[None]:
        if _first_user() != os.getpid():
            raise BucketError("a forked process cannot use a bucket if its parent has; spawn it instead.")
        library_error = import_extra("obstore.exceptions").BaseError
        try:
            yield
        except (library_error, FileNotFoundError) as error:
            code = _error_code(error)
            # The answer to a HEAD request has no body, and so no code.
            is_missing = isinstance(error, FileNotFoundError) and code != "NoSuchBucket"
            cause = _CAUSES.get("NoSuchKey" if is_missing else code) or self._describe(error)
            kind = NoSuchObject if is_missing else BucketError
            raise kind(f"cannot {verb} {self.location(name)}: {cause}.") from None

    def _describe(self, error: BaseException) -> str:
        text = str(error)
        if said := re.search(r"<Message>([^<]+)", text) or re.search(r"status code: ([^:]+)", text):
            return f"it answered: {said[1].rstrip('.')}"
        if "error sending request" in text:
            reasons = re.findall(r'(?:message|error): "([^"]+)"', text)
            reason = f" ({reasons[-1].lower()})" if reasons else ""
            return f"{_endpoint_in(self._variables) or 'S3'} does not answer{reason}"
        return text.partition("\n")[0].removeprefix("Generic S3 error: ").rstrip(".")


class _ObjectReader(io.RawIOBase):
    def __init__(self, bucket: Bucket, name: str) -> None:
        self._bucket = bucket
        self._name = name
        self._offset = 0
        self._buffered = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        """Fills the buffer. It asks the bucket for large parts, however little is read at a time."""
        if count := self._buffered.readinto(buffer):
            return count
        part = self._bucket.read(self._name, self._offset, _PART_BYTES)
        self._offset += len(part)
        self._buffered = io.BytesIO(part)
        return self._buffered.readinto(buffer)


@cache
def _first_user() -> int:
    """The id of the process that has made the first request."""
    return os.getpid()


def _error_code(error: BaseException) -> str:
    match = re.search(r"<Code>(\w+)</Code>", str(error))
    return match[1] if match else ""


def variables_in_environment() -> dict[str, str]:
    """The AWS_* variables that another process needs to reach the same bucket. An empty one is not set."""
    of_keys = [name for required, optional in _SOURCES_OF_KEYS for name in (*required, *optional)]
    names = (*_OLDER_NAMES, *of_keys, _ANONYMOUS, *_ENDPOINTS, *_REGIONS, *_OPTIONS, _PROXY)
    values = {name: os.environ.get(name, "").strip() for name in names}
    return {_OLDER_NAMES.get(name, name): value for name, value in values.items() if value}


def replace_variables(variables: Mapping[str, str]) -> None:
    """Makes another process's result of `variables_in_environment` this process's own."""
    for name in (*variables_in_environment(), *_OLDER_NAMES):
        os.environ.pop(name, None)
    os.environ.update(variables)


def _endpoint_in(variables: Mapping[str, str]) -> str | None:
    return _first_value(variables, _ENDPOINTS)


def _open_store(bucket: str, variables: Mapping[str, str]) -> "S3Store":
    """Makes a client from these variables alone, without a request. Raises UsageError if they cannot work.

    obstore starts from the process's own variables, and lays its configuration over them. On a cluster, a
    node's variables would thus mix with the head's.
    """
    obstore = import_extra("obstore.store")
    config = _keys(bucket, variables) | {name: variables[name] for name in _OPTIONS if name in variables}
    for name, value in config.items():
        if not name.endswith("_FILE") and not (value.isascii() and value.isprintable()):
            raise UsageError(f"{name} must be one line of ASCII.")
    if endpoint := _endpoint_in(variables):
        if not re.fullmatch(_SERVER_URL, endpoint, re.ASCII):
            raise UsageError(
                "AWS_ENDPOINT_URL must be a URL such as https://s3.example:9000, with no password."
            )
        config["AWS_ENDPOINT"] = endpoint.rstrip("/")
    if region := _first_value(variables, _REGIONS):
        if not re.fullmatch(r"[\w.-]+", region, re.ASCII):
            raise UsageError(f"AWS_REGION must be a name such as eu-central-1, not {region!r}.")
        config["AWS_REGION"] = region
    # Objects are deleted one at a time, and not every server has DeleteObjects.
    config["AWS_DISABLE_BULK_DELETE"] = "true"
    proxy = {"proxy_url": variables[_PROXY]} if _PROXY in variables else _NO_PROXY
    with _hiding_other_variables(config):
        store: S3Store = obstore.S3Store(
            bucket,
            config={name.lower(): value for name, value in config.items()},
            client_options={"allow_http": True, "timeout": timedelta(minutes=2), **proxy},
            retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)},
        )
    return store


def _first_value(variables: Mapping[str, str], names: tuple[str, ...]) -> str | None:
    return next((variables[name] for name in names if name in variables), None)


def _keys(bucket: str, variables: Mapping[str, str]) -> dict[str, str]:
    """The variables of the first source of keys that the user has named."""
    if variables.get(_ANONYMOUS, "").lower() in ("1", "true", "on", "yes", "y"):
        return {_ANONYMOUS: "true"}
    for required, optional in _SOURCES_OF_KEYS:
        if required[0] not in variables:
            continue
        if missing := [name for name in required if name not in variables]:
            raise UsageError(f"s3://{bucket} needs keys, and {required[0]} works only with {missing[0]}.")
        return {name: variables[name] for name in (*required, *optional) if name in variables}
    raise UsageError(f"s3://{bucket} needs keys; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.")


@contextlib.contextmanager
def _hiding_other_variables(config: Mapping[str, str]) -> Iterator[None]:
    """Hides from native code the AWS_* variables that `config` does not override. `os.environ` keeps them."""
    with _ENVIRONMENT_LOCK:
        hidden = [name for name in os.environ if name.startswith("AWS_") and name not in config]
        for name in hidden:
            os.unsetenv(name)
        try:
            yield
        finally:
            for name in filter(os.environ.__contains__, hidden):
                os.putenv(name, os.environ[name])
