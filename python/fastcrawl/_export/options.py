"""The options of an export, from the command line or from `Job.export`."""

import contextlib
import difflib
import os
import re
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from datetime import date
from typing import Any, Literal, NamedTuple, TypedDict

from fastcrawl import _core
from fastcrawl._catalog.exports import RecordFilter
from fastcrawl._content import chunks
from fastcrawl._content.html_page import Selectors, checked_selectors
from fastcrawl._content.record import METADATA_FIELDS
from fastcrawl._export.destination import is_folder, split_compression
from fastcrawl._export.formats import EXTRACTION, FORMATS, Format, MarkdownFolder
from fastcrawl._export.purposes import NO_PURPOSE
from fastcrawl._export.usage_columns import USAGE, UsageColumn
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._settings import Settings, flag, values
from fastcrawl._settings.keywords import AutoKind, Patterns, Quantity, Strings
from fastcrawl._settings.sources import read_options
from fastcrawl._signals.statements import Purpose
from fastcrawl.errors import UsageError

AUDIT_COLUMNS: dict[str, type] = {
    "click_depth": int, "inlinks": int, "rank": float, "final_url": str, "final_status": int,
    "indexable": bool, "h1": str, "words": int,
}  # fmt: skip
"""The columns that --audit adds to a record, with their types."""
_WITHOUT_AUDIT = ("items", "auto", "chunks", "changes", "since")
_LINK_OPTIONS = ("links", "broken")
_BY_ENDING = {ending: format for format in FORMATS.values() for ending in format.endings}
_UNSUPPORTED_ENDINGS = re.compile(
    r"\.(tsv|xls[xmb]?|ods|docx?|pdf|epub|md|markdown|x?html?|mhtml?|xml|rss|ya?ml|toml"
    r"|warc|wet|wat|arc|har|zim|cdx|sqlite3?|db|duckdb|sql|msgpack|pkl|pickle"
    r"|arrow|feather|ipc|orc|avro|h5|hdf5|gz|tgz|bz2|xz|zst|lz4|br|zip|7z|rar|tar)"
)
_OTHER_COMPRESSIONS = (".zst", ".lz4", ".br", ".zip", ".7z")
_WRITABLE = "JSON Lines (.jsonl), CSV (.csv), Parquet (.parquet), CDXJ (.cdxj) and WACZ (.wacz)"


class ContentOptions(NamedTuple):
    text: bool = False
    markdown: bool = False
    structured: bool = False
    metadata: bool = False
    selectors: Selectors = Selectors()
    languages: frozenset[str] = frozenset()
    indexable: bool = False
    chunk_size: int | None = None
    """It is set if the rows are chunks."""
    no_link_targets: bool = False

    @property
    def needs_content(self) -> bool:
        return any((self.text, self.markdown, self.metadata, self.languages, self.indexable, self.chunk_size))

    @property
    def columns(self) -> tuple[str, ...]:
        """The fields that are added to each record, or to each chunk."""
        asked = [name for name in ("text", "markdown", "structured") if getattr(self, name)]
        metadata = METADATA_FIELDS if self.metadata else ()
        error = ("content_error",) if self.text or self.markdown or self.metadata else ()
        return (*asked, *metadata) if self.chunk_size else (*asked, *metadata, *error)

    @property
    def page_fields(self) -> tuple[str, ...]:
        """The fields of its record that a chunk or an item gets. `usage` comes with any of the content."""
        return (*self.columns, USAGE) if self.chunk_size or self.columns else ()


class ContentKeywords(TypedDict, total=False):
    """The options of `fastcrawl export` that choose the pages, and say how their content is read."""

    markdown: bool
    link_targets: bool
    no_link_targets: bool
    structured: bool
    metadata: bool
    audit: bool
    main: str | None
    drop: str | Iterable[str] | None
    lang: str | Iterable[str] | None
    indexable: bool
    status: int | str | Iterable[int | str] | None
    unique: bool
    purpose: Literal["search", "ai-input", "ai-train", "none"] | None
    changes: bool
    since: str | date | None


class ExportKeywords(ContentKeywords, total=False):
    """The options of `fastcrawl export`, with underscores."""

    format: (
        Literal["jsonl", "csv", "parquet", "scrapy", "cdxj", "wacz", "sitemap", "llms", "files", "mirror"]
        | None
    )
    items: bool
    item_key: str | None
    no_merge: bool
    text: bool
    chunks: bool
    chunk_size: int | str | None
    links: bool
    broken: bool
    auto: AutoKind
    select: Mapping[str, str] | Strings
    each: str | None
    extract: Callable[[Any], object] | str | None
    extract_on: Patterns
    extract_timeout: Quantity
    spider: str | os.PathLike[str] | type | None
    arguments: Mapping[str, Any] | None
    settings: Mapping[str, Any] | None


class SpiderOptions(NamedTuple):
    """A Scrapy spider that is to give the items anew, with its -a and its -s."""

    spider: str | type
    arguments: Mapping[str, Any]
    settings: Mapping[str, Any]


class ExportOptions(NamedTuple):
    """The checked options of an export."""

    format: Format = FORMATS["jsonl"]
    extraction: Settings = Settings()
    """Holds --select and the like, if items are to be extracted anew."""
    content: ContentOptions = ContentOptions()
    which: RecordFilter = RecordFilter()
    changes: bool = False
    since: str | None = None
    """With `changes`, an ISO time. Without one, the changes are those of the last recrawl."""
    items: bool = False
    item_key: str | None = None
    no_merge: bool = False
    links: bool = False
    broken: bool = False
    spider: SpiderOptions | None = None
    audit: bool = False
    purpose: str | None = None
    """As it was given. Without it, the export takes that of the job's crawl."""

    @property
    def usage_column(self) -> UsageColumn | None:
        """The rows' column `usage`, if they have one."""
        if self.links or (self.items and not self.content.page_fields):
            return None
        return UsageColumn(has_signals=not self.items and not self.content.chunk_size)

    @property
    def added_columns(self) -> tuple[str, ...]:
        """The fields that follow those of a record or a chunk."""
        last = ("change",) if self.changes else AUDIT_COLUMNS if self.audit else ()
        first = self.content.page_fields if self.content.chunk_size else self.content.columns
        return (*first, *last)

    @property
    def reads_bodies(self) -> bool:
        return self.content != ContentOptions() or self.extraction != Settings()


def read_export_options(
    output: str, keywords: Mapping[str, Any], warn: Callable[[str], None]
) -> ExportOptions:
    """Reads an export's options. Raises UsageError for one that cannot be used, or has no effect."""
    refuse_unknown("export", keywords, ExportKeywords.__annotations__)
    given = {
        name: value
        for name, value in keywords.items()
        if value is not False and value not in (None, (), [], {})
    }
    given.pop("link_targets", None)
    # Every format and every kind of row takes a purpose, so it is no part of the checks below.
    purpose = given.pop("purpose", None)
    if purpose not in (None, *Purpose, NO_PURPOSE):
        raise UsageError(f"--purpose must be {', '.join(Purpose)} or {NO_PURPOSE}, not {purpose!r}.")
    if keywords.get("link_targets") is False:
        given["no_link_targets"] = True
    format = _format_of(output, given, warn)
    if str(given.get("extract")).endswith(".py"):
        raise UsageError("--extract must be FILE.py:FUNCTION. For a Scrapy spider, give --spider FILE.py.")
    extraction = read_options({name: given[name] for name in EXTRACTION if name in given}, spell=flag)
    if not extraction.get("auto"):
        given.pop("auto", None)
    _check_combination(format, given)
    _check_compression(format, output)
    given |= dict.fromkeys(format.implied, True)
    statuses = frozenset(code for text in _as_texts(given.get("status")) for code in _parse_statuses(text))
    since = parse_time(given["since"], "--since") if "since" in given else None
    return ExportOptions(
        format=format,
        extraction=Settings(**extraction),
        content=_content_options(given, format),
        which=RecordFilter(statuses, "unique" in given),
        changes="changes" in given or bool(since),
        since=since,
        items=_gives_items(given),
        item_key=given.get("item_key"),
        no_merge="no_merge" in given,
        links=any(name in given for name in _LINK_OPTIONS),
        broken="broken" in given,
        spider=_spider_options(given),
        audit="audit" in given,
        purpose=purpose,
    )


def read_row_options(method: str, keywords: Mapping[str, Any], own: Iterable[str]) -> ExportOptions:
    """Reads the options of a method that gives rows. `own` are those that it takes beside the content's."""
    refuse_unknown(method, keywords, [*ContentKeywords.__annotations__, *own])
    if keywords.get("extract_timeout") is not None and not keywords.get("extract"):
        raise UsageError("extract_timeout needs extract, whose calls it limits.")
    # This names a mistake as it is spelled in Python.
    read_options({name: keywords[name] for name in EXTRACTION if keywords.get(name)})
    return read_export_options("-", keywords, warn=lambda _: None)


def refuse_unknown(function: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            advice = f"; did you mean {close[0]}?" if close else "."
            raise UsageError(f"{function} has no option {name!r}{advice}")


def _format_of(output: str, given: Mapping[str, Any], warn: Callable[[str], None]) -> Format:
    named = FORMATS.get(str(given.get("format")))
    if named and named.is_folder:
        if output == "-" or os.path.isfile(output):
            raise UsageError(f"--format {named.name} writes a folder; give -o DIR.")
        return named
    if is_folder(output):
        if "chunks" in given:
            raise UsageError(f"{output} is a folder, and chunks go to one file, such as chunks.jsonl.")
        if "markdown" not in given:
            raise UsageError(
                f"{output} is a folder, and export writes one file: {_WRITABLE}. "
                "For a folder, add --markdown, --format mirror or --format files."
            )
        if "format" in given:
            MarkdownFolder().check_options(["format"])
        return MarkdownFolder()
    if "format" in given:
        if not named:
            raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {given['format']!r}.")
        return named
    name = os.path.basename(split_compression(output)[0]).lower()
    if name == "llms.txt":
        return FORMATS["llms"]
    if name == "llms-full.txt":
        warn(f"{output} gets JSON Lines. For an llms.txt, give --format llms.")
    ending = os.path.splitext(name)[1]
    if _UNSUPPORTED_ENDINGS.fullmatch(ending):
        hint = " For Markdown files, give --markdown -o DIR/." if ending in (".md", ".markdown") else ""
        hint += " For a sitemap, give --format sitemap." if ending == ".xml" else ""
        hint += " To compress it, add .gz, .bz2 or .xz." if ending in _OTHER_COMPRESSIONS else ""
        raise UsageError(f"export writes {_WRITABLE}, not {ending}; end the name with one of those.{hint}")
    if ending == ".json":
        warn(f"{output} gets JSON Lines: one object on each line, and no array.")
    return _BY_ENDING.get(ending, FORMATS["jsonl"])


def _check_compression(format: Format, output: str) -> None:
    if format.is_folder:
        return
    ending = os.path.splitext(output)[1].lower()
    if format.is_compressed and split_compression(output)[1]:
        raise UsageError(f"the format {format.name} is compressed in itself; leave out {ending}.")
    if ending in _OTHER_COMPRESSIONS and (format.name, ending) != ("wacz", ".zip"):
        raise UsageError(f"export cannot compress to {ending}; end the name with .gz, .bz2 or .xz.")


def _check_combination(format: Format, given: Mapping[str, Any]) -> None:
    asked = [name for name in ExportKeywords.__annotations__ if name in given and name != "format"]
    for_links = [name for name in asked if name in _LINK_OPTIONS]
    for_records = [name for name in asked if name not in (*_LINK_OPTIONS, "status")]
    format.check_options(asked)
    if for_links and for_records:
        raise UsageError(
            f"{flag(for_links[0])} gives links and {flag(for_records[0])} pages; export them apart."
        )
    if "chunks" in given and (unused := [name for name in asked if name in ("items", "text", *EXTRACTION)]):
        raise UsageError(f"a chunk has no place for {flag(unused[0])}; export them apart.")
    if "audit" in given and (unused := [name for name in asked if name in _WITHOUT_AUDIT]):
        raise UsageError(f"--audit adds columns to all records; export {flag(unused[0])} apart.")
    if "audit" in given and format.is_folder:
        raise UsageError("--audit adds columns to a table; give -o FILE, such as pages.csv.")
    if "chunk_size" in given and "chunks" not in given:
        raise UsageError("--chunk-size needs --chunks, whose size it limits.")
    if "no_link_targets" in given and not ("markdown" in given or "chunks" in given):
        raise UsageError("--no-link-targets changes the Markdown; add --markdown or --chunks.")
    if "extract_timeout" in given and not given.get("extract"):
        raise UsageError("--extract-timeout needs --extract, whose calls it limits.")
    if "item_key" in given and not (_gives_items(given) and given["item_key"]):
        raise UsageError("--item-key names a field of the items, and needs --items.")
    if "no_merge" in given and (not _gives_items(given) or "item_key" in given):
        raise UsageError("--no-merge keeps every item; it needs --items or --auto, and no --item-key.")


def _gives_items(given: Mapping[str, Any]) -> bool:
    return "items" in given or "auto" in given


def _spider_options(given: Mapping[str, Any]) -> SpiderOptions | None:
    if not (spider := given.get("spider")):
        if "arguments" in given or "settings" in given:
            raise UsageError("-a and -s are for a spider; name it with --spider.")
        return None
    if "items" not in given:
        raise UsageError("--spider gives items; add --items.")
    if unused := [
        name for name in given if name not in ("items", "item_key", "format", *SpiderOptions._fields)
    ]:
        raise UsageError(f"the spider decides what is read; leave out {flag(unused[0])}.")
    spider = spider if isinstance(spider, type) else os.fspath(spider)
    return SpiderOptions(spider, given.get("arguments", {}), given.get("settings", {}))


def _content_options(given: Mapping[str, Any], format: Format) -> ContentOptions:
    options = ContentOptions(
        text="text" in given,
        markdown="markdown" in given and "chunks" not in given,
        structured="structured" in given,
        metadata="metadata" in given or format.is_folder,
        selectors=checked_selectors(given.get("main"), given.get("drop", ()), prefix="--"),
        languages=frozenset(code for text in _as_texts(given.get("lang")) for code in _parse_languages(text)),
        indexable="indexable" in given,
        chunk_size=_parse_chunk_size(given.get("chunk_size", chunks.DEFAULT_SIZE))
        if "chunks" in given
        else None,
        no_link_targets="no_link_targets" in given,
    )
    if any(options.selectors) and not options.needs_content:
        name = "--main" if options.selectors.main else "--drop"
        raise UsageError(f"{name} changes the main content; add --text or --markdown.")
    return options


def _as_texts(value: object) -> list[str]:
    """The values of an option that can be repeated, and so takes one value or several."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(str, value))
    return [] if value is None else [str(value)]


def _parse_chunk_size(value: object) -> int:
    with contextlib.suppress(ValueError):
        if (size := int(str(value))) >= chunks.MIN_SIZE:
            return min(size, chunks.MAX_SIZE)
    raise UsageError(f"--chunk-size must be a number of bytes, at least {chunks.MIN_SIZE}, not {value!r}.")


def _parse_languages(text: str) -> list[str]:
    codes = [_core.settle_language("", tag) for tag in re.split(r"[,;\s]+", text.strip(",; "))]
    if not all(codes):
        raise UsageError(f"--lang must be ISO 639-1 codes such as en,de, not {text!r}.")
    return list(filter(None, codes))


def parse_time(value: object, option: str) -> str:
    """Reads a time, which is in UTC unless it names a zone, or a duration counted back from now."""
    text = str(value)
    with contextlib.suppress(ValueError, OverflowError):
        return iso_time(unix_time(text.strip()))
    with contextlib.suppress(ValueError):
        if text.strip()[-1:].isalpha():
            return iso_time(time.time() - values.duration(text))
    raise UsageError(
        f"{option} must be a time such as 2026-01-31T08:00, or a duration such as 7d, not {text!r}."
    )


def _parse_statuses(text: str) -> list[int]:
    """The status codes that a list such as "404,5xx" covers."""
    patterns = [part.strip().lower() for part in text.split(",")]
    if not all(re.fullmatch("[1-9][0-9x]{2}", pattern) for pattern in patterns):
        raise UsageError(f"--status must be a status such as 404 or 5xx, not {text!r}.")
    return [
        code for code in range(100, 1000) if re.fullmatch("|".join(patterns).replace("x", "."), str(code))
    ]
