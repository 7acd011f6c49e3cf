"""The types of the Rust extension, which is built from rust/python/src/.

`normalize`, `resolve`, `BloomFilter`, `CountingBloomFilter` and `UrlSet` are public, and their docstrings
are in the Rust source, where `help()` finds them. Everything else is internal.

"Packed links" are bytes that hold, for each link, its refusal if any, the hash of its key, and its fetch URL.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Self, final, type_check_only

from fastcrawl._content.record import Link, RawChunk, Wanted
from fastcrawl._model.result import Result

VERSION: str
MAX_DECODED_BYTES: int
MAX_DRAIN_BYTES: int
MAX_HEAD_BYTES: int
MAX_LINKS: int
MAX_ROBOTS_BYTES: int
MAX_SITEMAP_BYTES: int
MAX_URL_BYTES: int
MIN_TEMPLATE_PAGES: int
FINGERPRINT_VERSION: int
SNIFFED_BYTES: int
GENERIC_TYPES: list[str]
MARKDOWN_TYPES: list[str]
SPINNER_WORDS: list[str]

_Place = tuple[int, int, int]
_RefersTo = tuple[str, str]
_Parameters = tuple[list[str], list[Any]]

def normalize(
    url: str,
    *,
    drop_params: Sequence[str] = (),
    keep_params: Sequence[str] = (),
    keep_trailing_slash: bool = False,
) -> str: ...
def resolve(href: str, base: str | None = None) -> str: ...
def crc32(data: bytes, initial: int) -> int:
    """Returns the same as `zlib.crc32`, faster."""

def origin_of(url: str) -> str: ...
def host_of(url: str) -> str: ...
def domain_of(url: str) -> str:
    """Returns a fetch URL's registered domain, or its IP address."""

def root_of(url: str) -> tuple[str, str]:
    """Returns the host and port without `www.`, and the path up to its last slash."""

def decode(body: bytes, label: str | None, is_markup: bool, url: str = "") -> tuple[bytes, str]:
    """Returns the body in UTF-8 and the name of its charset. `label` is the charset in Content-Type."""

def form_charset(label: str) -> str | None:
    """Returns the name of the charset in which a browser sends a form, or None if the label is unknown."""

def form_elements(html: bytes) -> list[tuple[str, str, int, int | None]]:
    """Returns a page's forms and controls in the order of its DOM.

    Each has its tag, its name, a number that grows with its place in the markup, and the index of its form.
    """

def encode(text: str, charset: str) -> bytes:
    """Encodes a form's text. A character that the charset lacks becomes a reference such as `&#8364;`."""

def decompress(
    body: bytes | Spool, codings: str, max_bytes: int, spooling: tuple[int, str | None]
) -> tuple[bytes | Spool, str | None]:
    """Undoes a Content-Encoding. Returns what could be decoded and the name of the error, if any."""

def css_urls(css: str) -> list[str]:
    """Returns the unescaped URLs in a stylesheet or a `style` attribute, in order."""

def css_url_places(css: str) -> list[tuple[str, int, int]]:
    """Like `css_urls`, with the start and the end in UTF-8 of each one's string or unquoted `url()`."""

_Template = tuple[list[int], list[int], int | None]
_Candidate = tuple[str, str, int]

@final
class Reading:
    """What the core reads from a page.

    A candidate is a short text of the body, the words of its element's class and id, and its distance in
    blocks from the headline.
    """

    text: str
    markdown: str
    title: str
    heading: str | None
    """The text of the block that is most likely the headline."""
    language: str | None
    """The `lang` of the `<html>` element."""
    canonical: str | None
    metas: list[tuple[str, str]]
    json_ld: list[str]
    authors: list[_Candidate]
    dates: list[_Candidate]
    nearby: list[_Candidate]
    chunks: list[RawChunk]
    links: list[Link]

def read_page(
    html: bytes,
    url: str | None,
    encoding: str,
    template: _Template | None = None,
    has_main: bool = False,
    wanted: Wanted | None = None,
) -> Reading:
    """Reads a page in UTF-8. Raises ValueError with the name of a limit that its markup exceeds.

    With `has_main`, the content is the elements that have the attribute `fastcrawl-main`.
    """

def read_markdown(markdown: str, url: str | None, wanted: Wanted) -> tuple[str, list[RawChunk], list[Link]]:
    """Gives the Markdown of a file as it is wanted, its chunks and its links."""

def learn_template(pages: Iterable[bytes]) -> _Template:
    """Returns the hashes of the blocks on many and on all of a site's pages, and that of their container."""

def settle_language(text: str, declared: str | None) -> str | None:
    """Returns the ISO 639-1 code of the declared language, unless the text is clearly in another."""

def markdown_of_text(text: str, is_preformatted: bool) -> str:
    """Returns Markdown that shows plain text as it is, in paragraphs or as a block of code."""

def content_blocks(html: bytes) -> tuple[list[str], list[tuple[str, float, list[list[int]]]]]:
    """For training: the page's words, and each block's text, length and three lists of word numbers."""

@final
class ContentModel:
    """For training: a model of the main content, from the text of its weights."""

    def __new__(cls, weights: str) -> Self: ...
    def features(self, html: bytes) -> tuple[list[str], bytes]:
        """Returns the names and the columns, in float32, of the features that its forest gets."""
    def read(self, html: bytes) -> Reading: ...

def fingerprinted_text(html: bytes) -> bytes:
    """Returns the text that a page's fingerprint covers."""

def resolve_all(url: str, hrefs: Sequence[str], base_href: str | None, encoding: str) -> list[str | None]:
    """Returns the fetch URL of each of a page's hrefs, or None where there is none."""

def fingerprint(body: bytes, form: str, version: int = ...) -> bytes:
    """Returns the fingerprint of a body, whose first 16 bytes are equal for equal texts.

    `form` is "html" or "text" for a body in UTF-8, and "bytes" for any other.
    """

def is_copy(fingerprint: bytes, other: bytes, same_domain: bool) -> bool:
    """Returns whether two fingerprints are of the same text, or nearly."""

def shares_key(fingerprint: bytes, other: bytes) -> bool:
    """Returns whether a `CopyIndex` could find either fingerprint by the other."""

def iso_time(moment: float) -> str:
    """Returns a Unix time as records and WARC files hold it, such as "2026-01-31T12:00:00.000Z"."""

def due_at(visited_at: float, history: Sequence[float], depth: int, intervals: tuple[float, float]) -> float:
    """Returns when a page with this history of changes should be visited again, within two intervals."""

def after_visit(history: Sequence[float], elapsed: float, has_changed: bool) -> list[float]: ...
def change_rate(history: Sequence[float]) -> float | None: ...
def visit_interval(history: Sequence[float], minimum: float, maximum: float) -> float: ...
def archived_request(
    method: str, url: str, headers: Mapping[str, str], body: bytes | None, is_secret: Callable[[str], bool]
) -> bytes:
    """Returns a request as it was on the wire, without the values of the headers that are secret."""

def archived_head(lines: Sequence[bytes], length: int | None, is_secret: Callable[[str], bool]) -> bytes:
    """Returns a response's head without secrets. With a `length`, it is framed for such a payload."""

def payload_hashes(exchanges: Sequence[Exchange]) -> list[bytes]:
    """Returns the hashes under which the archive may already have these exchanges or their payloads."""

def write_captures(
    exchanges: Sequence[Exchange],
    originals: dict[bytes, _RefersTo],
    at: tuple[int, int],
    write: Callable[[bytes], None],
    may_be_moved: bool,
) -> list[Capture]:
    """Passes the records to `write`, which appends them at a segment and offset. Known payloads are left out.

    `may_be_moved` says that the Store may have to rebuild the records while the crawl runs.
    """

def relay_captures(exchanges: Sequence[Exchange], originals: dict[bytes, _RefersTo]) -> list[Capture]:
    """Returns captures that hold their records themselves."""

def rewrite_record(
    header: str,
    head: bytes,
    refers_to: _RefersTo | None,
    payload: bytes | Spool | None,
    write: Callable[[bytes], None],
) -> None:
    """Writes the record with this WARC header and HTTP head again, as a revisit or with a payload."""

def warc_digest(payload: bytes | Spool) -> str: ...
def warc_id() -> str: ...
def warc_record(fields: Sequence[tuple[str, str]], content_type: str, block: bytes) -> bytes:
    """Returns a compressed record. The fields lack their "WARC-" prefix. Its digest and length are added."""

def read_sitemap(body: bytes | Spool, codings: str) -> tuple[list[tuple[str, str]], list[str], str | None]:
    """Returns a sitemap's pages with their dates, the sitemaps that it lists, and its error, if any."""

def sitemap_alternates(body: bytes | Spool, codings: str) -> list[tuple[str, str, str]]:
    """Returns for each translation in a sitemap the href of its page, its language and its own href."""

def diff_hunks(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Returns the lines of a unified diff of two lists of lines, without the two that name the files."""

def sitemaps_in(robots_txt: bytes) -> list[str]: ...
def facets_of(url: str) -> list[tuple[str, str]]:
    """Returns the name and value of each query parameter that is not for pagination."""

def unpack_links(packed: bytes) -> list[tuple[bytes, str]]:
    """Returns the key and URL of each packed link."""

def links_hash(packed: bytes) -> int:
    """Returns a hash of the set of the keys of those packed links that are not refused."""

def with_key(packed: bytes, key: bytes) -> bytes:
    """Returns a packed link with another key."""

def variant_key(key: bytes, difference: str) -> bytes:
    """Returns the key of a request that has `key` too, but is kept apart because of `difference`."""

def first_marks(key: bytes) -> list[bytes]:
    """Returns the entries of which a seen set has one if it has seen the key in any spelling."""

def has_campaign(url: str) -> bool:
    """Returns whether a fetch URL has a parameter such as `utm_source`."""

def shard_of(url: str, shards: int) -> int:
    """Returns the shard, counted from 1, that takes a fetch URL's registered domain."""

def split_by_shard(packed: bytes, shards: int) -> dict[int, bytes]:
    """Returns the packed links that each shard takes. A shard that takes none is left out."""

@final
class Spool:
    """A body in a temporary file that has no name. The file goes when the object does."""

    def __len__(self) -> int: ...
    def __bytes__(self) -> bytes: ...
    def __getitem__(self, part: slice, /) -> bytes: ...

@final
class BodyBuffer:
    """Collects a body in memory or, beyond the size in `spooling`, in the folder that it names."""

    def __init__(self, spooling: tuple[int, str | None], append_to: str | None = None) -> None:
        """With `append_to`, the body is what that file holds, and all that is written goes there too."""

    def write(self, bytes: bytes) -> None: ...
    def take(self) -> bytes | Spool: ...

@final
class Exchange:
    """A request and its response that have yet to be written. It never leaves its Fetcher."""

    id: str
    url: str
    date: str
    request: bytes
    head: bytes
    """The status line and the headers. A resource has neither those nor a request."""
    media_type: str | None
    payload: bytes | Spool
    identity: bytes
    """If this is set, the exchange is archived only once, however many pages bring it along."""

    def __init__(
        self,
        url: str,
        now: float,
        request: bytes,
        status: int,
        head: bytes,
        media_type: str | None,
        payload: bytes | Spool,
        truncation: str | None,
        is_redirect: bool,
        address: str | None,
        is_http2: bool,
    ) -> None: ...
    @staticmethod
    def of_resource(url: str, now: float, content_type: str, content: bytes) -> Exchange: ...
    def identify_as(self, media_type: str) -> None:
        """Sets the type that the payload was found to be, unless it has one. Otherwise it is sniffed."""
    def replace(
        self,
        *,
        url: str = ...,
        request: bytes = ...,
        head: bytes = ...,
        payload: bytes | Spool = ...,
        identity: bytes = ...,
    ) -> Exchange: ...
    def hash_of_payload(self) -> bytes: ...

@final
class Capture:
    """An exchange as WARC records. `rust/warc/src/captures.rs` describes the fields."""

    url: str
    date: str
    digest: str
    payload_hash: bytes
    place: _Place
    request_length: int
    refers_to: _RefersTo | None
    payload_place: _Place | None
    records: bytes

@final
class AcceptedCaptures:
    """The captures that one commit accepts. `rust/warc/src/captures.rs` describes how they get places."""

    last_id: int

    def __init__(self, last_id: int) -> None: ...
    def note_originals(self, originals: dict[bytes, tuple[int, str, str]]) -> None: ...
    def add(self, results: ResultRows) -> list[int | None]: ...
    def add_once(self, capture: Capture, brought_by: bytes | None) -> int: ...
    def keep_in_place(self, segment: int, start: int) -> int: ...
    def keep_uploaded(self) -> tuple[list[tuple[int, int, bool]], list[tuple[int, int]]]: ...
    def unplaced(self) -> list[tuple[int, Capture, _RefersTo | None]]:
        """Returns each capture that has no place yet, with its index and the original that it has."""

    def set_place(self, index: int, place: _Place) -> None: ...
    def parameters(self) -> _Parameters:
        """Returns the columns of `captures` that have a value, and the values of one row after another."""

class ResultRows:
    """The base of `Results`. It is pickled as one msgpack buffer and the details."""

    @staticmethod
    def field_names() -> list[str]: ...
    def __len__(self) -> int: ...
    def add_row(self, result: Result, details: Result | None) -> None: ...
    def extend(self, other: ResultRows, indices: Sequence[int] | None = None) -> None: ...
    def move_last_to(self, index: int) -> None:
        """Replaces a row by the last one."""

    def fields(self, index: int) -> list[dict[str, Any]]:
        """Returns what a row has of its Request and of its Result, each by name."""

    def attachments(self, index: int) -> tuple[Exchange | None, Capture | None, Result | None]: ...
    def detailed_indices(self) -> list[int]: ...
    def exchanges(self) -> list[Exchange]: ...
    def set_captures(self, captures: Sequence[Capture]) -> None:
        """Replaces each of `exchanges()` by its capture."""

    def keys(self) -> list[bytes]: ...
    def domains(self) -> list[str]: ...
    def depths(self) -> list[int]: ...
    def largest_size(self) -> int: ...
    def payload_hashes(self) -> list[bytes]: ...
    def outcomes(self) -> list[tuple[bytes, str, str]]:
        """Returns the key and the domain of each row, with "fetched" or "failed"."""

    def plain_links(self, depths: Sequence[int]) -> list[tuple[bytes, int, str, str | None]]:
        """Returns the links of each row without details, their depth, and the page's URL and referrer."""

    def fingerprints(self, first_id: int) -> list[tuple[int, bytes, str]]:
        """Returns the id, the fingerprint and the domain of each page that may be a copy."""

    def parameters(
        self, depths: Sequence[int], captures: Sequence[int | None], intervals: tuple[float, float]
    ) -> _Parameters:
        """Returns the columns of `pages` that have a value, and the values of one row after another."""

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
        """Adds the URL on each line.

        Returns the lines with new keys; the numbers of lines, URLs and bad lines; and the first few bad
        lines with their indexes.
        """

class Robots:
    """The rules of one robots.txt for one user agent."""

    def __init__(self, body: bytes, user_agent: str) -> None: ...
    @property
    def crawl_delay(self) -> float | None: ...
    def disallowing_rule(self, url: str) -> tuple[int, str] | None:
        """Returns the number and text of the line that disallows a URL, if one does."""

class Rules:
    """A job's scope, its include and exclude patterns, and its options for making keys."""

    def __init__(
        self,
        scope: str,
        include: Sequence[str],
        exclude: Sequence[str],
        drop_params: Sequence[str] = (),
        keep_params: Sequence[str] = (),
        keep_trailing_slash: bool = False,
        skip_logout: bool | None = None,
        follow_actions: bool | None = None,
    ) -> None: ...
    def add_root(self, url: str) -> bool:
        """Adds a seed's host, domain or prefix to the scope. Returns whether the scope grew."""

    def refusal(self, url: str, *, is_requested: bool = False) -> str | None:
        """Returns why a fetch URL is refused, if it is. What the user's code requests may be an action."""

    def note_credentials(self) -> None:
        """From now on, logouts and all actions are refused, unless an option says otherwise."""

    @property
    def skips_all_actions(self) -> bool:
        """Whether all that looks like an action is refused, and not only what any visitor can do."""

    def action(self, url: str) -> str | None:
        """Returns the evidence, as a clause, if a fetch URL is refused as an action."""

    def is_excluded(self, url: str) -> bool: ...
    def matching_exclude(self, url: str) -> int | None:
        """Returns the index of the first exclude pattern that matches. It is slow."""

    def key(self, url: str, space: str = "") -> bytes:
        """Returns the 16-byte hash of a fetch URL's key. A key in a named `space` never equals a page's."""

    def spelling(self, url: str) -> str:
        """Returns what a fetch URL's key leaves out on a guess, such as `/?session=2`. It is mostly empty."""

    def pack(self, urls: Sequence[str], space: str = "") -> bytes:
        """Returns fetch URLs as packed links, none of them refused."""

    def links(
        self,
        url: str,
        hrefs: Sequence[str | None],
        nofollow: Sequence[str | None] = (),
        base_href: str | None = None,
        encoding: str = "utf-8",
        robots: Robots | None = None,
        max_links: int | None = None,
        space: str = "",
        is_requested: bool = False,
    ) -> tuple[bytes, bool]:
        """Resolves, filters and packs a page's distinct links. Also returns whether those are all."""

def tokens_of_page(page: str, urls: Sequence[str], fields: Sequence[tuple[str, str]]) -> list[str]:
    """Returns the session's tokens, as a page's links and the names and values of its fields show them."""

def refuse_actions(packed: bytes, buttons: Sequence[str], tokens: Sequence[str]) -> bytes:
    """Returns packed links with those refused as actions that are among `buttons` or have a token."""

def has_command(url: str) -> bool:
    """Returns whether a fetch URL has a verb in a place where it is a command."""

class CopyIndex:
    """An on-disk index from fingerprints to the earlier pages that they may be copies of."""

    def __init__(self, path: PathLike[str], last_page: int, filter_bytes: int = 0) -> None: ...
    @property
    def synced(self) -> int:
        """The last page whose entries are known to be on disk."""

    def candidates(self, fingerprint: bytes) -> list[int]:
        """Returns the pages that share an index key with the fingerprint, the earliest first."""

    def add(self, fingerprint: bytes, page: int, candidates: Sequence[int], lapsed: Sequence[int]) -> None:
        """Indexes a page under each key that is free or belongs to one of the `lapsed` (stale) pages."""

    def add_unless_similar(self, fingerprint: bytes, page: int) -> bool:
        """Indexes a page, and returns True, if it has no candidates."""

    def commit(self) -> None:
        """Allows the added entries to be written. Call it once their pages are committed."""

    def sync(self, last_page: int) -> None:
        """Makes all entries durable, and records that the index is complete up to `last_page`."""

class Traps:
    """The limits of trap detection. None turns a check off.

    They are the longest URL, the most repeats of a path segment or parameter, the years that a calendar is
    followed through, and the deepest chain of URLs that differ only in numbers. With `suspects`, growing
    paths and faceted searches are reported too.
    """

    def __init__(
        self,
        url_length: int | None,
        repeats: int | None,
        years: tuple[int, int] | None,
        chain: int | None,
        suspects: bool,
    ) -> None: ...

class LinkFilter:
    """The Store's pass over links. It has a cache of fixed size, which drops those handled recently."""

    def __init__(self, slots: int) -> None: ...
    def judge(
        self,
        pages: Sequence[tuple[bytes, int, str | None, str | None]],
        rules: Rules,
        traps: Traps | None = None,
        growing: Sequence[int] = (),
        packs_out_of_scope: bool = False,
    ) -> tuple[
        list[bytes], list[tuple[bytes, str, str, int, str | None]], list[tuple[int, str | None, bytes, str]]
    ]:
        """Returns the packed links to follow for each page, the refused links, and rows for `out_of_scope`.

        `growing` has the places in `pages` of those whose own paths are suspected of growing without end.
        """

class MarkSet:
    """A set of marks, which are given packed. A mark is 8 bytes that stand for a key in one spelling."""

    def __init__(self, marks: bytes = b"") -> None: ...
    def __len__(self) -> int: ...
    def add(self, marks: bytes) -> None: ...
    def among(self, marks: bytes) -> list[bytes]:
        """Returns those of the marks that the set has."""

    def take_buckets(self) -> list[bytes]:
        """Empties the set into 256 sorted buckets."""

def marks_of(urls: Sequence[str], rules: Rules) -> bytes: ...
def merge_marks(one: bytes, other: bytes) -> bytes:
    """Merges two sorted buckets, and drops the repeats."""

class SeenSet:
    """The Scheduler's set of the keys that it has admitted."""

    def __init__(self, mode: str, capacity: int | None, error_rate: float) -> None: ...
    def stats(self) -> tuple[int, float | None, float]:
        """Returns its size in bytes, how full it is (None if exact), and its expected errors so far."""

    def admit(
        self, packed: bytes, rules: Rules
    ) -> tuple[list[tuple[str, bytes, str]], list[tuple[bytes, str]], bytes]:
        """Marks packed links as seen.

        Returns the origin, key and URL of each that was new; the key and URL of each of which only the
        spelling was new; and the marks that it has added.
        """

    def restore(self, hashes: bytes) -> None:
        """Adds concatenated 16-byte keys that are known to be distinct and new."""

    def __len__(self) -> int: ...

_Headers = Mapping[str, list[str]]

@final
class PageReader:
    """Reads a job's responses, each in one call that releases the GIL. Threads can share it.

    `agent` is the name by which robots meta tags address us. Without a version there are no fingerprints, and
    without rules no packed links.
    """

    def __init__(
        self,
        agent: str,
        fingerprint_version: int | None = None,
        rules: Rules | None = None,
        obeys_nofollow: bool = True,
    ) -> None: ...
    def read(
        self,
        url: str,
        status: int | None,
        headers: _Headers,
        body: bytes | Spool | None,
        robots: Robots | None,
        max_bytes: int,
        now: float,
        *,
        may_be_large: bool = False,
    ) -> Page | None:
        """Reads a response as it came. Returns None if its body is missing, damaged or large.

        With `may_be_large`, a body of up to 16 MB is decompressed in memory, and not only one of 2 MB.
        """

    def read_plain(
        self,
        url: str,
        status: int | None,
        headers: _Headers,
        body: bytes | Spool | None,
        robots: Robots | None = None,
        max_bytes: int | None = None,
        now: float = 0.0,
        encoding: str | None = None,
    ) -> Page:
        """Reads a decompressed response. `encoding` is that of its links, if it is not the body's own."""

@final
class Page:
    """What has been read from a response. It holds no copy of the body. Most fields are those of `Result`."""

    content_type: str | None
    encoding: str | None
    size: int | None
    title: str | None
    noindex: bool
    nofollow: bool
    links: bytes
    fingerprint: bytes | None
    validators: tuple[str | None, str | None]
    age: float
    headers_hash: int | None
    signals: str | None
    charset: str | None
    """The label with which to decode the body."""
    limit_error: str | None
    """The name of the limit, if the body is HTML or Markdown but too large or too costly to parse."""
    is_html: bool
    """Whether the body is HTML within the limits."""
    is_markdown: bool
    """Whether the body is Markdown, by its type or its name. Its title and links are read too."""
    is_from_wire: bool
    """Whether it comes from `read`, so that the response's body may be compressed."""
    is_repaired: bool
    """Whether `repair_markup` changes the page."""
    has_needed_dom: bool
    """Whether the token loop has given up, and a full parser has found the title and the links."""
    has_too_many_links: bool
    may_be_placeholder: bool
    """Whether any of the `placeholder_signs` is there."""
    base_href: str | None
    refresh_tags: list[str]
    script_target: str | None
    """Where a small page's only script sends the visitor, if it does nothing else."""

    def hrefs(self) -> list[list[str]]:
        """Returns the hrefs of links without and with nofollow, and those of frames and the like."""

    def links_with(
        self, url: str, more_hrefs: list[str], rules: Rules, obeys_nofollow: bool, robots: Robots | None
    ) -> tuple[bytes, bool]:
        """Packs the page's links and some more. Also returns whether that is all of them."""

def placeholder_signs(html: bytes, fingerprint: bytes) -> tuple[bool, bool, bool]:
    """Returns whether a page with little text has a script, a word for a spinner, and a password field."""

def content_type(headers: _Headers) -> tuple[str | None, str | None]:
    """Returns the media type and the charset's label."""

def content_codings(headers: _Headers) -> str:
    """Returns all the compressions of the body, in the order in which they were applied."""

def validators(headers: _Headers) -> tuple[str | None, str | None]:
    """Returns the ETag and Last-Modified headers. One that could not safely be sent back is left out."""

def age(headers: _Headers, now: float) -> float:
    """Returns the seconds since the page was last modified, or 0 if it does not say."""

def http_date(text: str) -> float | None:
    """Returns the Unix time of a date in a header or a cookie."""

def refresh_target(content: str) -> str | None:
    """Returns the href in a Refresh header or meta tag."""

def file_name(url: str, disposition: str | None) -> str:
    """Returns the name in a Content-Disposition header, or else that in the URL, in lower case."""

def is_markdown_name(name: str) -> bool:
    """Whether a `file_name` is that of Markdown, as `intro.md` and `llms.txt` are."""

def markdown_to_html(utf8: bytes) -> bytes:
    """Renders Markdown without its front matter. Raises ValueError with the name of a limit."""

def is_binary(start: bytes) -> bool:
    """Whether a body begins as a PDF, an image, an archive or the like does."""

def repair_markup(html: bytes, is_xhtml: bool) -> bytes | None:
    """Rewrites what an HTML parser would read differently from a browser. Returns None if nothing is."""

@final
class HeadReader:
    """An incremental parser of an HTTP/1 response's status line and headers."""

    def __init__(self, max_bytes: int) -> None: ...
    def feed(
        self, bytes: bytes
    ) -> tuple[int, int, dict[str, list[str]], list[bytes], int | None, bool, bool] | None:
        """Takes the next bytes, or empty bytes at the end of the stream. Returns None until the head ends.

        Then returns how many of these bytes belonged to the head, the status, the headers, the raw lines, the
        body's length if known, whether the body is chunked, and whether the connection can be reused.
        Raises ValueError with the kind of error and its details as arguments.
        """

@final
class HttpClient:
    """An HTTP client on a thread of its own. `trusted` is PEM certificates, or None to accept any."""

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
        proxy: tuple[str, str | None, tuple[str, str] | None] | None,
        max_bytes: int,
        timeouts: tuple[float, float, float, float, int, float],
        new_connection: bool,
        pool: str,
        is_cancellable: bool,
        spooling: tuple[int, str | None],
        reading: tuple[PageReader, str, Robots | None, int] | None,
    ) -> None:
        """Queues a request. `proxy` is the proxy's origin, and its credentials for HTTP and for SOCKS.

        With `reading`, an HTML page is downloaded without a "head" event, and read on the client's threads.
        """

    def cancel(self, id: int) -> None:
        """Breaks off a cancellable request. An event that is already on its way may still come."""

    def set_wants_body(self, id: int, wants_body: bool, append_to: str | None = None) -> None:
        """Answers a "head" event. The download waits for this while its timeout keeps running."""

    def look_up(self, id: int, host: str, timeout: float) -> None:
        """Starts a DNS lookup, which ends in an "addresses" event."""

    def wake(self) -> None:
        """Makes the current or the next `wait` return. Any thread may call it."""

    def close(self) -> None:
        """Ends the client's thread, and closes every connection."""

    def join(self) -> None:
        """Waits until `close` has taken effect."""

    def wait(self, max_responses: int, timeout: float) -> list[tuple[str, int, Any]]:
        """Blocks until there are events, `wake` is called or the time is up.

        An event is its name, an id and its parts:
        "head": the status, the headers and the raw lines.
        "response": the head's parts; the body; the error's kind and details; whether the connection was made,
        was a reused one and spoke HTTP/2; the latency; and the Page.
        It raises OSError if a body could not be spooled.
        "addresses": the addresses, and whether DNS says that the name does not exist.
        """

def search_terms(texts: Sequence[str], language: str) -> list[str]:
    """Gives the terms of each text for the search index, in their order, each followed by a space."""

def stemmer_language(language: str) -> str:
    """The language whose stemmer `search_terms` uses for this one."""

def pack_term_counts(texts: Sequence[str]) -> bytes:
    """Counts the terms of some results of `search_terms`."""

def term_counts(packed: bytes, terms: Sequence[str]) -> list[int]:
    """Looks terms up in a result of `pack_term_counts`. A count stops at 255."""

@final
class PageFacts:
    """What an audit needs to know of a page. `rust/content/src/facts.rs` describes the fields."""

    title_count: int
    descriptions: list[str]
    first_h1: str | None
    heading_levels: str
    declarations: list[tuple[str, str | None, bool]]
    """The href of each canonical and translation, the latter's language, and whether it is in the head."""
    language: str | None
    metas: list[tuple[str, str]]
    json_ld: list[str]
    images: int
    images_without_alt: list[str]
    resources: list[tuple[str, str]]
    invalid_links: list[tuple[str, str]]
    links: bytes
    """Three lists in msgpack: the links, their fragments, and the hashes of the names of the elements."""
    words: int
    text_hash: bytes | None

def page_facts(html: bytes, url: str, encoding: str) -> PageFacts:
    """Reads a page in UTF-8. Raises ValueError with the name of a limit that its markup exceeds."""

@final
class LinkGraph:
    """The links of a job. A node is the id of a URL. Add all pages, then call `analyse`, and then ask."""

    def __init__(self) -> None: ...
    def add_page(
        self,
        page: int,
        packed: bytes,
        node_of: Callable[[str], int | None],
        is_nofollow: bool,
        has_all_names: bool,
    ) -> tuple[str, list[tuple[int, str]], bytes | None]:
        """Adds the `links` of a page's facts. `node_of` is asked once for each URL, and None drops its links.

        Returns the links as a JSON array, the new texts with their numbers, and the fragments that are not
        yet known to name an element.
        """

    def analyse(
        self, node_count: int, seeds: list[int], pages: list[int], redirects: list[tuple[int, int, int]]
    ) -> None:
        """Measures the graph. Only `pages` get a rank. A redirect is a node, its target and its end."""

    def measures(self, node: int) -> tuple[int | None, int | None, int, int, float | None, int]:
        """Returns the click depth, the parent, the inlinks, the outlinks and the rank, and then the node."""

    def sources(self, node: int) -> str | None:
        """Returns the pages that link straight to a node as a JSON array, if there are any."""

    def missing_fragments(self, unsettled: bytes) -> list[tuple[int, str]]:
        """Returns the target and the fragment of those from `add_page` that name no element."""
