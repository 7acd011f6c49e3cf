from collections.abc import Sequence

VERSION: str
MAX_ROBOTS_BYTES: int

def normalize(
    url: str,
    *,
    drop_params: Sequence[str] = (),
    keep_params: Sequence[str] = (),
    keep_trailing_slash: bool = False,
) -> str: ...
def resolve(href: str, base: str | None = None) -> str: ...
def origin_of(url: str) -> str: ...
def domain_of(url: str) -> str: ...
def root_of(url: str) -> tuple[str, str]:
    """The host and port less `www.`, and the path up to its last slash."""

def decode(body: bytes, label: str | None, is_markup: bool) -> tuple[bytes, str]:
    """The body in UTF-8, and the name of the charset that it was in."""

def unpack_links(packed: bytes) -> list[tuple[bytes, str]]:
    """The key and URL of each packed link."""

class Robots:
    def __init__(self, body: bytes, user_agent: str) -> None: ...
    @property
    def crawl_delay(self) -> float | None: ...
    def forbidding(self, url: str) -> tuple[int, str] | None:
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
    ) -> None: ...
    def add_root(self, url: str) -> bool:
        """Opens a seed's scope. True if the scope grew."""

    def dump_roots(self) -> bytes: ...
    def load_roots(self, dumped: bytes) -> None: ...
    def judge(self, url: str) -> str | None:
        """Why scope or filters refuse a fetch URL."""

    def excluding(self, url: str) -> int | None: ...
    def key(self, url: str) -> bytes:
        """The 16-byte hash of a fetch URL's key."""

    def pack(self, urls: Sequence[str]) -> bytes: ...
    def links(
        self,
        url: str,
        hrefs: Sequence[str | None],
        nofollow: Sequence[str | None] = (),
        base_href: str | None = None,
        encoding: str = "utf-8",
        robots: Robots | None = None,
    ) -> bytes:
        """A page's links, resolved, judged, keyed and packed."""

class Sieve:
    def __init__(self, slots: int) -> None: ...
    def sift(self, packed: bytes, depth: int, rules: Rules) -> tuple[bytes, list[tuple[bytes, str, str]]]:
        """Drops recent repeats. Gives the links to follow, and the key, URL and reason of each other."""

class Seen:
    def __init__(self) -> None: ...
    def admit(self, packed: bytes) -> list[tuple[str, bytes, str]]:
        """Marks packed links as seen. Gives the origin, key and URL of each that was new."""

    def restore(self, hashes: bytes) -> None: ...
    def __len__(self) -> int: ...
