"""Checks the options of an export, which come from the command line or from `Job.export`."""

import contextlib
import difflib
import os
import re
import time
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any, Literal, NamedTuple, TypedDict

from fastcrawl import _core
from fastcrawl._content.selectors import checked_selectors
from fastcrawl._model.times import iso_time, unix_time
from fastcrawl._output.export.content import ContentOptions
from fastcrawl._output.export.destination import is_folder
from fastcrawl._settings import Settings, flag, values
from fastcrawl._settings.keywords import Patterns, Quantity, Strings
from fastcrawl._settings.sources import read_options
from fastcrawl._store.catalog.exports import RecordFilter
from fastcrawl.errors import UsageError

FORMATS = ("jsonl", "csv", "parquet", "cdxj", "wacz", "sitemap", "files", "mirror")
TREES = ("files", "mirror")
FOLDER = "folder"
"""The format of `--markdown -o DIR/`."""
EXTRACTION = ("select", "each", "extract", "extract_on", "extract_timeout")
_LINK_OPTIONS = ("links", "broken")
_ENDINGS = {f".{name}": name for name in ("jsonl", "csv", "parquet", "cdxj", "wacz")}
_ENDINGS |= {".ndjson": "jsonl", ".pq": "parquet"}
_UNSUPPORTED_ENDINGS = re.compile(
    r"\.(tsv|xls[xmb]?|ods|docx?|pdf|epub|md|markdown|x?html?|mhtml?|xml|rss|ya?ml|toml"
    r"|warc|wet|wat|arc|har|zim|cdx|sqlite3?|db|duckdb|sql|msgpack|pkl|pickle"
    r"|arrow|feather|ipc|orc|avro|h5|hdf5|gz|tgz|bz2|xz|zst|lz4|br|zip|7z|rar|tar)"
)
_WRITABLE = "JSON Lines (.jsonl), CSV (.csv), Parquet (.parquet), CDXJ (.cdxj) and WACZ (.wacz)"


class ExportKeywords(TypedDict, total=False):
    """The options of `fastcrawl export`, with underscores."""

    format: Literal["jsonl", "csv", "parquet", "cdxj", "wacz", "sitemap", "files", "mirror"] | None
    items: bool
    item_key: str | None
    text: bool
    markdown: bool
    structured: bool
    metadata: bool
    main: str | None
    drop: str | Iterable[str] | None
    lang: str | Iterable[str] | None
    indexable: bool
    status: int | str | Iterable[int | str] | None
    unique: bool
    changes: bool
    since: str | date | None
    links: bool
    broken: bool
    select: Mapping[str, str] | Strings
    each: str | None
    extract: Callable[[Any], object] | str | None
    extract_on: Patterns
    extract_timeout: Quantity


class ExportOptions(NamedTuple):
    format: str
    extraction: Settings
    """Holds --select and the like, if items are to be extracted anew."""
    content: ContentOptions
    which: RecordFilter
    items: bool
    item_key: str | None
    links: bool
    broken: bool

    @property
    def reads_bodies(self) -> bool:
        return self.content != ContentOptions() or self.extraction != Settings()


def read_export_options(
    output: str, keywords: Mapping[str, Any], warn: Callable[[str], None]
) -> ExportOptions:
    """Raises UsageError for options that cannot be used, or that would have no effect."""
    for name in keywords.keys() - ExportKeywords.__annotations__.keys():
        close = difflib.get_close_matches(name, ExportKeywords.__annotations__, 1)
        raise UsageError(f"export has no option {name!r}" + (f"; did you mean {close[0]}?" if close else "."))
    given = {
        name: value for name, value in keywords.items() if value is not False and value not in (None, (), [])
    }
    format = _format_of(output, given, warn)
    extraction = read_options({name: given[name] for name in EXTRACTION if name in given}, spell=flag)
    _check_combination(format, given)
    statuses = frozenset(code for text in _as_texts(given.get("status")) for code in _parse_statuses(text))
    since = parse_time(given["since"], "--since") if "since" in given else None
    return ExportOptions(
        format=format,
        extraction=Settings(**extraction),
        content=_content_options(given, format),
        which=RecordFilter(statuses, "unique" in given, "changes" in given or bool(since), since),
        items="items" in given,
        item_key=given.get("item_key"),
        links=any(name in given for name in _LINK_OPTIONS),
        broken="broken" in given,
    )


def _format_of(output: str, given: Mapping[str, Any], warn: Callable[[str], None]) -> str:
    if given.get("format") in TREES:
        if output == "-" or os.path.isfile(output):
            raise UsageError(f"--format {given['format']} writes a folder; give -o DIR.")
        return str(given["format"])
    if is_folder(output):
        if "markdown" not in given:
            raise UsageError(
                f"{output} is a folder, and export writes one file: {_WRITABLE}. "
                "For a folder, add --markdown, --format mirror or --format files."
            )
        return FOLDER
    if "format" in given:
        if given["format"] not in FORMATS:
            raise UsageError(f"--format must be one of {', '.join(FORMATS)}, not {given['format']!r}.")
        return str(given["format"])
    ending = os.path.splitext(output)[1].lower()
    if _UNSUPPORTED_ENDINGS.fullmatch(ending):
        hint = " For Markdown files, give --markdown -o DIR/." if ending in (".md", ".markdown") else ""
        hint += " For a sitemap, give --format sitemap." if ending == ".xml" else ""
        raise UsageError(f"export writes {_WRITABLE}, not {ending}; end the name with one of those.{hint}")
    if ending == ".json":
        warn(f"{output} gets JSON Lines: one object on each line, and no array.")
    return _ENDINGS.get(ending, "jsonl")


def _check_combination(format: str, given: Mapping[str, Any]) -> None:
    asked = [name for name in ExportKeywords.__annotations__ if name in given and name != "format"]
    for_links = [name for name in asked if name in _LINK_OPTIONS]
    for_records = [name for name in asked if name not in (*_LINK_OPTIONS, "status")]
    if format == "cdxj" and asked:
        raise UsageError(f"a CDXJ index lists the whole archive; leave out {flag(asked[0])}.")
    if format in ("wacz", *TREES) and asked:
        raise UsageError(f"--format {format} holds the whole archive; leave out {flag(asked[0])}.")
    if format == "sitemap" and (unused := [name for name in asked if name not in ("indexable", "lang")]):
        raise UsageError(f"a sitemap takes only --indexable and --lang; leave out {flag(unused[0])}.")
    if for_links and for_records:
        raise UsageError(
            f"{flag(for_links[0])} gives links and {flag(for_records[0])} pages; export them apart."
        )
    for name in ("format", "items", "text", "structured", *EXTRACTION) if format == FOLDER else ():
        if name in given:
            raise UsageError(
                f"a folder of Markdown files has no place for {flag(name)}; export that to a file."
            )
    if "extract_timeout" in given and not given.get("extract"):
        raise UsageError("--extract-timeout needs --extract, whose calls it limits.")
    if "item_key" in given and not ("items" in given and given["item_key"]):
        raise UsageError("--item-key names a field of the items, and needs --items.")


def _content_options(given: Mapping[str, Any], format: str) -> ContentOptions:
    options = ContentOptions(
        text="text" in given,
        markdown="markdown" in given,
        structured="structured" in given,
        metadata="metadata" in given or format == FOLDER,
        selectors=checked_selectors(given.get("main"), given.get("drop", ()), prefix="--"),
        languages=frozenset(code for text in _as_texts(given.get("lang")) for code in _parse_languages(text)),
        indexable="indexable" in given,
    )
    if any(options.selectors) and not options.needs_content:
        name = "--main" if options.selectors.main else "--drop"
        raise UsageError(f"{name} changes the main content; add --text or --markdown.")
    return options


def _as_texts(value: object) -> list[str]:
    """An option that can be repeated takes one value or several."""
    if isinstance(value, Iterable) and not isinstance(value, str):
        return list(map(str, value))
    return [] if value is None else [str(value)]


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
