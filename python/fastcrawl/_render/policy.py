"""--render auto: decides which pages need the browser, from what it did to others of their URL pattern.

A URL pattern is a pattern of URLs together with a set of scripts, since both follow from a site's templates.
"""

import re
import threading
import zlib
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any

from fastcrawl._render.records import MAX_PATTERNS_PER_SITE, MIN_SAMPLES, PatternSamples, RenderReason

SAMPLED_KEYS = 5
"""Of every 256 pages of a static URL pattern, about so many are rendered all the same."""
MAX_SITES = 4096
OTHER_PATTERNS = "other pages"

_SCRIPT = re.compile(rb"<script\b([^<>]{0,2000})>|<body\b[^<>]{0,2000}?\sonload\s*=", re.IGNORECASE)
_SOURCE = re.compile(rb"""\bsrc\s*=\s*["']?([^\s"'?#]*)""", re.IGNORECASE)
_DATA_TYPE = re.compile(
    rb"""\btype\s*=\s*["']?(?:application/(?:ld\+)?json|math/|text/(?:x-|template))""", re.IGNORECASE
)


def scripts_of(html: bytes) -> list[bytes]:
    """The file name of each script that a page runs, and an empty one for each script within it."""
    tags = [match[1] or b"" for match in _SCRIPT.finditer(html)]
    sources = [_SOURCE.search(tag) for tag in tags if not _DATA_TYPE.search(tag)]
    return [source[1].rpartition(b"/")[2] if source else b"" for source in sources]


def pattern_name(url: str, scripts: list[bytes], *, is_short: bool) -> str:
    """Gives a name such as `/blog/*/* short 1a2b3c4d`, whose last part stands for the scripts."""
    path, has_query, _ = url.split("/", 3)[3].partition("?")
    *folders, _ = path.removesuffix("/").split("/")
    pattern = [re.sub(r"\d+", "N", folder[:40]) for folder in folders[:1]] + ["*"] * len(folders[1:4])
    checksum = zlib.crc32(b" ".join(sorted(scripts)))
    return f"/{'/'.join([*pattern, '*'])}{has_query} {'short' if is_short else 'long'} {checksum:08x}"


class RenderPolicy:
    """Decides by a Fetcher's latest samples, and by the committed ones that come with each lease."""

    def __init__(self) -> None:
        self._sites: OrderedDict[str, dict[str, PatternSamples]] = OrderedDict()
        self._lock = threading.Lock()

    def decide(
        self, origin: str, name: str, key: bytes, committed: Mapping[str, Sequence[Any]]
    ) -> tuple[RenderReason, str]:
        """Gives the reason, and the name under which the page counts. A site has only so many patterns."""
        with self._lock:
            own = self._sites.setdefault(origin, {})
            self._sites.move_to_end(origin)
            if len(self._sites) > MAX_SITES:
                self._sites.popitem(last=False)
            if (
                name not in own
                and name not in committed
                and max(len(own), len(committed)) >= MAX_PATTERNS_PER_SITE
            ):
                name = OTHER_PATTERNS
            known = own.setdefault(name, PatternSamples()), PatternSamples(*committed.get(name, ()))
        if any(url_pattern.is_dynamic for url_pattern in known):
            return RenderReason.LEARNT, name
        is_sample = max(url_pattern.samples for url_pattern in known) < MIN_SAMPLES or (
            key and key[0] < SAMPLED_KEYS
        )
        return RenderReason.SAMPLE if is_sample else RenderReason.STATIC, name

    def on_sample(self, origin: str, name: str, has_changed: bool) -> None:
        with self._lock:
            if own := self._sites.get(origin):
                own[name] = own.get(name, PatternSamples()).after_sample(has_changed)
