from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Self, final, type_check_only

VERSION: str
MAX_DRAIN_BYTES: int
MAX_HEAD_BYTES: int
MAX_ROBOTS_BYTES: int
MAX_SITEMAP_BYTES: int
MAX_URL_BYTES: int

def normalize(
    url: str,
    *,
    drop_params: Sequence[str] = (),
    keep_params: Sequence[str] = (),
    keep_trailing_slash: bool = False,
) -> str: ...
def resolve(href: str, base: str | None = None) -> str: ...
def crc32(data: bytes, initial: int) -> int: ...
def origin_of(url: str) -> str: ...
def host_of(url: str) -> str: ...
def domain_of(url: str) -> str: ...
def root_of(url: str) -> tuple[str, str]:
    """The host and port less `www.`, and the path up to its last slash."""

def decode(body: bytes, label: str | None, is_markup: bool, url: str = "") -> tuple[bytes, str]:
    """The body in UTF-8, and the name of the charset that it was in."""

def decompress(body: bytes, codings: str, max_bytes: int) -> tuple[bytes, str | None]:
    """As much as could be decoded, and the name of the failure that ended it."""

def html_limit_error(html: bytes) -> str | None:
    """The name of the error, if a parser should not be given this page."""

def css_urls(css: str) -> list[str]:
    """Returns the unescaped URLs in a stylesheet or a `style` attribute, in order."""

def main_html(html: bytes) -> bytes:
    """A page in UTF-8, less its navigation, masthead and footer."""

def resolve_all(url: str, hrefs: Sequence[str], base_href: str | None, encoding: str) -> list[str | None]:
    """The fetch URL of each of a page's hrefs, if it has one."""

def fingerprint(body: bytes, form: str) -> bytes:
    """Of "html" or "text" in UTF-8, or of any "bytes". Its first 16 bytes are equal for equal texts."""

def is_copy(fingerprint: bytes, other: bytes, same_domain: bool) -> bool: ...
def shares_key(fingerprint: bytes, other: bytes) -> bool: ...
def warc_digest(payload: bytes) -> str: ...
def warc_id() -> str: ...
def warc_record(
    kind: str, id: str, date: str, content_type: str, fields: dict[str, str], head: bytes, payload: bytes
) -> bytes:
    """Not compressed. The fields for the block's digest and length are added."""

def read_sitemap(body: bytes, codings: str) -> tuple[list[tuple[str, str]], list[str], str | None]:
    """Its pages, each with the text of its date; the sitemaps that it lists; the failure that ended it."""

def sitemaps_in(robots_txt: bytes) -> list[str]: ...
def facets_of(url: str) -> list[tuple[str, str]]:
    """The name and value of each parameter that does not page."""

def unpack_links(packed: bytes) -> list[tuple[bytes, str]]:
    """The key and URL of each packed link."""

@type_check_only
class _Filter:
    def __init__(self, capacity: float, error_rate: float = 0.01) -> None: ...
    def add(self, key: str | bytes) -> bool: ...
    def add_many(self, keys: Iterable[str | bytes]) -> list[bool]: ...
    def __contains__(self, key: str | bytes) -> bool: ...
    def contains_many(self, keys: Iterable[str | bytes]) -> list[bool]: ...
    def __len__(self) -> int: ...
    @property
    def capacity(self) -> int: ...
    @property
    def error_rate(self) -> float: ...
    @property
    def nbytes(self) -> int: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self: ...

@final
class BloomFilter(_Filter): ...

@final
class CountingBloomFilter(_Filter):
    def remove(self, key: str | bytes) -> None: ...

@final
class UrlSet:
    def __init__(
        self,
        mode: str = "auto",
        capacity: float | None = None,
        error_rate: float = 1e-6,
        *,
        drop_params: Sequence[str] = (),
        keep_params: Sequence[str] = (),
        keep_trailing_slash: bool = False,
    ) -> None: ...
    def add(self, url: str) -> bool: ...
    def add_many(self, urls: Iterable[str]) -> list[bool]: ...
    def __contains__(self, url: str) -> bool: ...
    def contains_many(self, urls: Iterable[str]) -> list[bool]: ...
    def __len__(self) -> int: ...
    @property
    def mode(self) -> str: ...
    @property
    def is_exact(self) -> bool: ...
    @property
    def expected_errors(self) -> float: ...
    @property
    def nbytes(self) -> int: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> UrlSet: ...
    def _dedup_lines(self, text: bytes) -> tuple[bytes, int, int, int, list[tuple[int, bytes]]]:
        """The lines with new keys; the counts of lines, URLs and bad lines; the first bad ones by index."""

class Robots:
    def __init__(self, body: bytes, user_agent: str) -> None: ...
    @property
    def crawl_delay(self) -> float | None: ...
    def disallowing_rule(self, url: str) -> tuple[int, str] | None:
        """The number and text of the line that forbids a URL."""

class Rules:
    def __init__(
        self,
        scope: str,
        include: Sequence[str],
        exclude: Sequence[str],
        drop_params: Sequence[str] = (),
        keep_params: Sequence[str] = (),
        keep_trailing_slash: bool = False,
        skip_logout: bool = False,
    ) -> None: ...
    def add_root(self, url: str) -> bool:
        """Opens a seed's scope. True if the scope grew."""

    def refusal(self, url: str) -> str | None:
        """Why scope or filters refuse a fetch URL."""

    def matching_exclude(self, url: str) -> int | None: ...
    def key(self, url: str, space: str = "") -> bytes:
        """The 16-byte hash of a fetch URL's key. In a named space, no page has the same."""

    def pack(self, urls: Sequence[str], space: str = "") -> bytes: ...
    def links(
        self,
        url: str,
        hrefs: Sequence[str | None],
        nofollow: Sequence[str | None] = (),
        base_href: str | None = None,
        encoding: str = "utf-8",
        robots: Robots | None = None,
        max_links: int | None = None,
    ) -> tuple[bytes, bool]:
        """Resolves, filters and packs a page's distinct links. Also returns whether those are all."""

class CopyIndex:
    def __init__(self, path: PathLike[str], last_page: int) -> None: ...
    @property
    def synced(self) -> int:
        """The last page that it surely holds."""

    def candidates(self, fingerprint: bytes) -> list[int]: ...
    def add(
        self, fingerprint: bytes, page: int, candidates: Sequence[int], lapsed: Sequence[int]
    ) -> None: ...
    def commit(self) -> None: ...
    def sync(self, last_page: int) -> None: ...

class Traps:
    def __init__(
        self,
        url_length: int | None,
        repeats: int | None,
        years: tuple[int, int] | None,
        chain: int | None,
        suspects: bool,
    ) -> None: ...

class RecentLinks:
    def __init__(self, slots: int) -> None: ...
    def filter(
        self,
        packed: bytes,
        depth: int,
        rules: Rules,
        traps: Traps | None = None,
        page: str = "",
        grows: bool = False,
    ) -> tuple[bytes, list[tuple[bytes, str, str]]]:
        """Drops recent repeats. Gives the links to follow, and the key, URL and reason of each other."""

class SeenSet:
    def __init__(self, mode: str, capacity: int | None, error_rate: float) -> None: ...
    def stats(self) -> tuple[int, float | None, float]:
        """Its bytes, its fill if it is a filter, and the expected number of its errors so far."""

    def admit(self, packed: bytes) -> list[tuple[str, bytes, str]]:
        """Marks packed links as seen. Gives the origin, key and URL of each that was new."""

    def restore(self, hashes: bytes) -> None: ...
    def __len__(self) -> int: ...

def skim(
    html: bytes,
) -> tuple[str | None, str | None, list[list[str]], list[str], list[str], list[str], bool] | None:
    """The fields of `document.Skim`, or None if only a parser can tell."""

@final
class HeadReader:
    def __init__(self, max_bytes: int) -> None: ...
    def feed(
        self, bytes: bytes
    ) -> tuple[int, int, dict[str, list[str]], list[bytes], int | None, bool, bool] | None:
        """Once the head is whole: how many of these bytes were its, and the fields of `head.Head`.

        Empty bytes end the stream. The arguments of a ValueError are the kind of failure and the details.
        """

@final
class HttpClient:
    def __init__(self, trusted: bytes | None, max_idle: int, name_server: str | None) -> None: ...
    def send(
        self,
        id: int,
        *,
        method: str,
        origin: str,
        target: str,
        headers: Mapping[str, str],
        body: bytes | None,
        addresses: Sequence[str],
        proxy: tuple[str, str | None] | None,
        max_bytes: int,
        timeout: float,
        decompress: bool,
    ) -> None:
        """Queues a request. `proxy` is the proxy's origin and its Proxy-Authorization value."""

    def set_wants_body(self, id: int, wants_body: bool) -> None: ...
    def look_up(self, id: int, host: str, timeout: float) -> None: ...
    def wake(self) -> None: ...
    def wait(self, max_responses: int) -> list[tuple[str, int, Any]]:
        """Events: "head", "response" or "addresses", the number, and the parts."""
