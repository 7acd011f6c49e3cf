"""The tables and views of `audit.sqlite`. docs/audit-sql.md describes them for users."""

from enum import StrEnum, auto

APPLICATION_ID = int.from_bytes(b"fcau")
VERSION = 1
"""A database of any other version is built again. Raise it when a table or the meaning of a fact changes."""


class State(StrEnum):
    """What the job knows of a URL."""

    FETCHED = auto()
    """It has a record, which may be that of an error or a redirect."""
    CHECKED = auto()
    """`--check-links` has asked for its status."""
    SKIPPED = auto()
    QUEUED = auto()
    """The crawl is unfinished, and may still come to it."""
    UNSEEN = auto()
    """The crawl has finished without it, as when only a canonical names it."""


class NotIndexable(StrEnum):
    """Why a search engine would leave a record out. The first that applies is given."""

    ERROR = auto()
    REDIRECT = auto()
    STATUS = auto()
    NOINDEX = auto()
    CANONICAL = auto()
    TYPE = auto()
    """It is an asset or the answer to a POST, or neither a page nor a document."""


class Relation(StrEnum):
    """How a page refers to a URL other than by a link."""

    CANONICAL = auto()
    HREFLANG = auto()
    REFRESH = auto()
    INSECURE = auto()
    """An https page loads it over http. `value` is the element's tag."""
    NO_ALT = auto()
    """It is an image without an `alt` attribute."""
    ASSET = auto()
    """The page loads it, and the crawl has found it broken. `value` is the element's tag, if known."""
    INVALID = auto()
    """It is a link that is no valid URL. `value` is its text."""
    MISSING_ANCHOR = auto()
    """It is a link whose fragment, which is its `value`, names no element of its target."""


class Origin(StrEnum):
    """Where a reference is written."""

    TAG = auto()
    BODY = auto()
    """It is a <link> after the end of the <head>, where search engines ignore it."""
    HEADER = auto()
    SITEMAP = auto()


TABLES = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};

-- One row. `is_complete` is 0 if the crawl is unfinished, or a limit has kept it from pages of the site.
CREATE TABLE crawl (
    revision TEXT NOT NULL, is_finished INTEGER NOT NULL, is_complete INTEGER NOT NULL,
    has_sitemap INTEGER NOT NULL,  -- whether there is one, and all that the sitemaps list is known
    has_assets INTEGER NOT NULL,  -- whether the crawl has requested what pages load
    checks_links INTEGER NOT NULL,
    unread INTEGER NOT NULL  -- the number of HTML pages whose body is lost, was not kept or is too complex
);

-- Every record, and every other URL that a link, a redirect, a reference or a sitemap names.
CREATE TABLE urls (
    id INTEGER PRIMARY KEY, url TEXT NOT NULL,
    state TEXT NOT NULL,  -- a State
    reason TEXT,  -- why it was skipped
    is_internal INTEGER NOT NULL,  -- whether it is within the crawl's scope
    status INTEGER, error TEXT, cause TEXT,
    location TEXT, location_id INTEGER,  -- the next hop of a redirect
    final_id INTEGER NOT NULL,  -- the end of its redirects, or itself; also itself in a loop
    hops INTEGER NOT NULL DEFAULT 0, is_loop INTEGER NOT NULL DEFAULT 0,
    has_temporary_hop INTEGER NOT NULL DEFAULT 0,
    is_seed INTEGER NOT NULL,
    sitemap TEXT,  -- the first sitemap that lists it
    click_depth INTEGER, parent_id INTEGER,
    inlinks INTEGER, outlinks INTEGER, rank REAL
);

-- The rest of what is known of each record. From `title_count` on, all is NULL unless HTML has been read.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,  -- as in urls, and in pages.sqlite
    referrer TEXT,
    kind TEXT NOT NULL,  -- 'page' or 'asset'
    method TEXT NOT NULL, content_type TEXT, size INTEGER, latency REAL, fetched_at TEXT, duplicate_of TEXT,
    placeholder TEXT, title TEXT, robots_header TEXT,
    noindex INTEGER NOT NULL, nofollow INTEGER NOT NULL,
    not_indexable TEXT,  -- a NotIndexable
    canonical TEXT, canonical_id INTEGER,  -- the one that counts; `refs` has them all
    text_hash BLOB,  -- of the main text without the page's origin, or of another body; no template is used
    is_html INTEGER NOT NULL,  -- whether it is a 2xx HTML page whose body has been read
    title_count INTEGER, description TEXT, description_count INTEGER, h1 TEXT, h1_count INTEGER,
    headings TEXT,  -- their levels in order, such as '12232'
    lang TEXT, viewport TEXT, robots_meta TEXT, words INTEGER, images INTEGER, images_without_alt INTEGER,
    json_ld_count INTEGER, json_ld_error TEXT
);

CREATE TABLE refs (
    page_id INTEGER NOT NULL,
    relation TEXT NOT NULL,  -- a Relation
    origin TEXT NOT NULL,  -- an Origin
    value TEXT,  -- the language of an hreflang, the seconds of a refresh, or a tag
    href TEXT NOT NULL,  -- as it is written
    url TEXT,  -- NULL if it is no web address
    target_id INTEGER  -- only for a canonical, an hreflang, a refresh, an asset or a missing anchor
);

CREATE TABLE sitemaps (url TEXT NOT NULL, status INTEGER, error TEXT, urls INTEGER, failed INTEGER NOT NULL);

-- A row for each link would cost more than all the rest, so a page's links are one JSON array of numbers.
CREATE TABLE packed_links (source_id INTEGER PRIMARY KEY, links TEXT NOT NULL);
CREATE TABLE packed_sources (target_id INTEGER PRIMARY KEY, sources TEXT NOT NULL);
CREATE TABLE link_texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL);

-- Each link in the order of its page. It is fast by `source_id`.
CREATE VIEW edges (source_id, target_id, text_id, nofollow, position) AS
    SELECT source_id, value & 0x3fffffff, value >> 31, value >> 30 & 1, key
    FROM packed_links, json_each(links);

-- The distinct other pages that link straight to a URL. It is fast by `target_id`.
CREATE VIEW sources (target_id, source_id) AS SELECT target_id, value FROM packed_sources, json_each(sources);

CREATE VIEW links AS
    SELECT source.url AS source, target.url AS target, text, nofollow, target.is_internal, target.state,
        target.status, final.url AS final_url, final.status AS final_status, source_id, target_id
    FROM edges JOIN urls AS source ON source.id = source_id JOIN urls AS target ON target.id = target_id
        JOIN urls AS final ON final.id = target.final_id JOIN link_texts ON link_texts.id = text_id;

CREATE VIEW pages AS
    SELECT urls.*, final.url AS final_url, final.status AS final_status,
        not_indexable IS NULL AS indexable, referrer, kind, method, content_type, size, latency, fetched_at,
        duplicate_of, placeholder, title, robots_header, noindex, nofollow, not_indexable, canonical,
        canonical_id, text_hash, is_html, title_count, description, description_count, h1, h1_count, headings,
        lang, viewport, robots_meta, words, images, images_without_alt, json_ld_count, json_ld_error
    FROM records JOIN urls USING (id) JOIN urls AS final ON final.id = urls.final_id;
"""

INDEXES = (
    "CREATE INDEX urls_by_url ON urls (url)",
    "CREATE INDEX urls_by_final_id ON urls (final_id) WHERE hops",
    "CREATE INDEX records_by_text_hash ON records (text_hash)",
    "CREATE INDEX refs_by_page ON refs (page_id, relation)",
    "CREATE INDEX refs_by_target ON refs (target_id) WHERE target_id IS NOT NULL",
)
